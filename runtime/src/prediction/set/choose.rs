//! Chooses a client's set: what it owns, what the game marks, and what is bound to those.

use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use glam::Vec3;

use super::{Bond, Manner, Member, Motion, Predict, frame::MAX_MEMBERS};
use crate::{
    clock::Tick,
    prediction::Prediction,
    protocol::{AnyId, PeerId, Place, each_slot},
    world::World,
};

/// How far a meeting is foreseen beyond the round trip, so that an entity has crossed over in time.
const FORESIGHT: Duration = Duration::from_millis(350);
const MAX_FORESIGHT: Duration = Duration::from_secs(1);
/// How long a member stays once nothing calls for it.
const LINGER: Duration = Duration::from_secs(1);

/// What is remembered of an entity from one frame to the next.
#[derive(Clone, Copy)]
struct Seen {
    tick: Tick,
    motion: Motion,
    /// When and why it was last called for.
    wanted: Option<(Tick, Bond)>,
}

/// The server's choice for one client.
#[derive(Default)]
pub(super) struct Chooser {
    seen: BTreeMap<AnyId, Seen>,
    /// When the set last held more than the client's own fields.
    needed_on: Option<Tick>,
}

/// One client, on one send.
pub(super) struct Viewer<'a> {
    pub(super) world: &'a World,
    pub(super) peer: PeerId,
    pub(super) round_trip: Duration,
    pub(super) is_told_of: &'a dyn Fn(AnyId) -> bool,
}

impl Chooser {
    /// The members, the most needed first, for as long as each `fits`. It is empty if the client would
    /// predict nothing but its own fields.
    pub(super) fn choose(
        &mut self,
        viewer: &Viewer<'_>,
        mut fits: impl FnMut(&Member) -> bool,
    ) -> Vec<Member> {
        let (world, now) = (viewer.world, viewer.world.tick);
        let (before, linger) = (
            std::mem::take(&mut self.seen),
            world.registry.rate.ticks(LINGER),
        );
        let mut lingering = before.iter().filter_map(|(&id, seen)| {
            let (tick, bond) = seen.wanted.filter(|it| now.since(it.0) as f64 <= linger)?;
            Some((id, bond, tick))
        });
        let mut queue = VecDeque::from_iter(viewer.seeds().map(|id| (id, Bond::Touch, now)));
        let mut members = BTreeMap::new();
        while let Some((id, bond, wanted)) = queue.pop_front().or_else(|| lingering.next()) {
            let Some(manner) = viewer
                .manner_of(id, bond)
                .filter(|_| !members.contains_key(&id))
            else {
                continue;
            };
            let mut motion = world.motion_of(id);
            let seen = self.seen.entry(id).or_insert(Seen {
                tick: now,
                motion,
                wanted: None,
            });
            if manner != Manner::Simulated {
                (motion.velocity, motion.spin) = before
                    .get(&id)
                    .map_or_else(Default::default, |it| it.velocities(world, &motion));
            }
            // Ground that stands still needs no prediction.
            let is_still = manner == Manner::Drifting
                && motion.velocity == Vec3::ZERO
                && motion.spin == Vec3::ZERO;
            let wanted = match before.get(&id).and_then(|it| it.wanted) {
                _ if !is_still => wanted,
                Some((tick, _)) if now.since(tick) as f64 <= linger => tick,
                _ => continue,
            };
            let Some(member) = viewer.member(id, manner, motion) else {
                continue;
            };
            if members.len() == MAX_MEMBERS || !fits(&member) {
                break;
            }
            seen.wanted = Some((wanted, bond));
            members.insert(id, member);
            // One that only lingers calls for nothing that it is near.
            let foresight =
                (viewer.round_trip + FORESIGHT).min(MAX_FORESIGHT) * u32::from(wanted == now);
            let (speed, seconds) = (motion.velocity.length(), foresight.as_secs_f32());
            for (other, bond) in world
                .mechanics()
                .iter()
                .flat_map(|it| it.bonds(world, id, speed, seconds))
            {
                match (bond, manner) {
                    // A rider and its carrier must be drawn together, even if others are left out.
                    (Bond::Rider, _) | (Bond::Carrier, Manner::Stepped | Manner::Simulated) => {
                        queue.push_front((other, bond, wanted))
                    }
                    (_, Manner::Stepped | Manner::Simulated) if wanted == now => {
                        queue.push_back((other, bond, now))
                    }
                    _ => {}
                }
            }
        }
        let ids = Vec::from_iter(members.keys().copied());
        for member in members.values_mut() {
            member.motion.carrier.take_if(|it| !ids.contains(it));
            member.motion.is_seated &= member.motion.carrier.is_some();
        }
        members.retain(|_, it| it.manner != Manner::Carried || it.motion.carrier.is_some());
        let is_plain = |it: &Member| it.manner == Manner::Stepped && it.fields.is_none();
        if !members.values().all(is_plain) {
            self.needed_on = Some(now);
        }
        // A member that has become the client's own is not that in its view yet.
        match self
            .needed_on
            .is_none_or(|it| now.since(it) as f64 > linger)
        {
            true => Vec::new(),
            false => members.into_values().collect(),
        }
    }
}

impl Seen {
    fn velocities(&self, world: &World, now: &Motion) -> (Vec3, Vec3) {
        let time = world.tick.since(self.tick) as f32 * world.dt();
        let turn = now.rotation * self.motion.rotation.inverse();
        let turn = match now.rotation == self.motion.rotation {
            true => Vec3::ZERO,
            false => (turn * turn.w.signum()).to_scaled_axis(),
        };
        match now.teleports == self.motion.teleports {
            true => ((now.position - self.motion.position) / time, turn / time),
            false => Default::default(),
        }
    }
}

impl Viewer<'_> {
    fn seeds(&self) -> impl Iterator<Item = AnyId> {
        let world = self.world;
        let own = world
            .all_owned_by(self.peer)
            .filter(|id| world.registry.kind(id.kind).is_predicted);
        let marked = world
            .state::<Prediction>()
            .marks
            .iter()
            .filter(|(_, mark)| match mark {
                Predict::By(peers) => peers.contains(&self.peer),
                _ => **mark == Predict::Always,
            });
        own.chain(marked.map(|it| *it.0))
    }

    /// Whether the client has the input that an entity's steps are run with.
    fn can_step(&self, id: AnyId) -> bool {
        let (world, kind) = (self.world, self.world.registry.kind(id.kind));
        match world.owner_of(id) {
            Some(owner) if owner == self.peer => kind.is_predicted,
            Some(_) => kind.has_step && world.code.share_input.is_some(),
            None => kind.has_step,
        }
    }

    /// Whether those steps are what moves it.
    fn is_stepped(&self, id: AnyId) -> bool {
        let mut fields = self.world.registry.protocol.entities[usize::from(id.kind)]
            .fields
            .iter();
        self.can_step(id) && fields.all(|it| !it.is_position || it.predicted.is_some())
    }

    fn is_marked_never(&self, id: AnyId) -> bool {
        self.world.state::<Prediction>().marks.get(&id) == Some(&Predict::Never)
    }

    fn manner_of(&self, id: AnyId, bond: Bond) -> Option<Manner> {
        let world = self.world;
        if !(self.is_told_of)(id) || self.is_partly_hidden(id)? {
            return None;
        }
        let (owner, fields) = (
            world.owner_of(id),
            &world.registry.protocol.entities[usize::from(id.kind)].fields,
        );
        let position = fields.iter().find(|it| it.is_position);
        let can_foresee = |other| self.is_stepped(other) && !self.is_marked_never(other);
        let is_refused = self.is_marked_never(id)
            || (world.mechanics())
                .is_some_and(|it| it.lacks_support(world, id, self.is_told_of, &can_foresee));
        let has_body = world.mechanics().is_some_and(|it| it.has_body(world, id));
        let is_stepped = self.is_stepped(id);
        // What its owner writes is that client's own, and no prediction may replace it.
        let is_written = position.is_some_and(|it| it.is_owner_written)
            || (has_body
                && (world.registry.kind(id.kind).view(true).pose.iter())
                    .any(|&it| fields[it].is_owner_written));
        Some(match bond {
            _ if owner == Some(self.peer) && is_written => {
                return None;
            }
            _ if owner == Some(self.peer) && is_stepped && !has_body => Manner::Stepped,
            _ if has_body && !is_refused => Manner::Simulated,
            // Another player may reach what this one is near.
            Bond::Near if owner.is_none() => return None,
            _ if is_stepped && !is_refused => Manner::Stepped,
            Bond::Carrier => Manner::Drifting,
            Bond::Rider => Manner::Carried,
            Bond::Touch | Bond::Near => return None,
        })
    }

    /// Whether the client may not know its pose, or a `visible_if` hides a predicted field. `None` if it is absent.
    fn is_partly_hidden(&self, id: AnyId) -> Option<bool> {
        let (world, kind) = (self.world, self.world.registry.kind(id.kind));
        let (slot, layout) = (
            world.find(id)?,
            kind.view(world.owner_of(id) == Some(self.peer)),
        );
        let hidden = match layout.conditional.is_empty() {
            true => 0,
            false => world.hidden_fields(id.kind, slot, self.peer),
        };
        let is_needed = |field: usize| {
            layout.pose.contains(&field) || kind.view(true).fields[field].is_predicted
        };
        Some(
            each_slot(hidden).any(|it| is_needed(layout.conditional[it]))
                || (layout.pose.iter())
                    .any(|&it| matches!(layout.fields[it].place, Place::Withheld)),
        )
    }

    fn member(&self, id: AnyId, manner: Manner, motion: Motion) -> Option<Member> {
        let (world, mut fields) = (self.world, None);
        if matches!(manner, Manner::Stepped | Manner::Simulated)
            && self.can_step(id)
            && world.owner_of(id) != Some(self.peer)
        {
            let mut packed = crate::world::RowPacker::new(world.registry.field_rules().limits);
            world.pack(id.kind, world.find(id)?, true, &mut packed);
            let words = |field| packed.words_of(field);
            fields = Some(
                Member::fields_of(&world.registry, id.kind, words)
                    .filter(|_| !packed.is_refused())?,
            );
        }
        let bare = Motion {
            carrier: motion.carrier,
            is_seated: motion.is_seated,
            ..Motion::default()
        };
        let motion = match manner {
            Manner::Stepped => bare,
            Manner::Simulated => motion,
            Manner::Drifting => Motion {
                carrier: None,
                rest: 0.0,
                ..motion
            },
            Manner::Carried => Motion {
                position: world.motion_of(motion.carrier?).to_local(motion.position),
                ..bare
            },
        };
        motion.is_sound().then_some(Member {
            id,
            manner,
            fields,
            motion,
        })
    }
}
