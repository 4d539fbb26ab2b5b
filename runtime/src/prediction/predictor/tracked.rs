//! The history of one predicted entity, and how the server's word is checked against it.

use std::collections::VecDeque;

use glam::{Quat, Vec3};

use super::AuthoritativeState;
use crate::{
    clock::Tick,
    prediction::{
        corrections::Difference,
        set::{Manner, Member, Motion},
    },
    protocol::AnyId,
    wire::Malformed,
    world::{RowPacker, SlotIndex, World},
};

/// An entity after one tick.
#[derive(Debug)]
pub(super) struct Snapshot {
    pub(super) tick: Tick,
    pub(super) fields: RowPacker,
    is_hidden: bool,
    pub(super) motion: Motion,
}

#[derive(Debug)]
pub(super) struct Tracked {
    pub(super) id: AnyId,
    pub(super) slot: SlotIndex,
    /// Whether the client is sent it as its owner.
    pub(super) is_own: bool,
    /// Whether its steps are run, and its predicted fields kept.
    pub(super) has_fields: bool,
    /// Set while it is a member of the set.
    pub(super) manner: Option<Manner>,
    /// Never empty. The first is where a replay starts: the server's state, or a predicted spawn.
    pub(super) history: VecDeque<Snapshot>,
    /// The tick of the last state of the server's that its fields were checked against.
    pub(super) checked: Option<Tick>,
    /// During a replay from before that tick: those fields, which it takes on reaching it.
    pinned: Option<Snapshot>,
    /// Whether it has just come under another rule, so that a difference is no fault.
    pub(super) is_new: bool,
    /// The values that its change hooks last saw.
    pub(super) announced: RowPacker,
    /// The values that it was last drawn with, before they were restored.
    pub(super) drawn: RowPacker,
    /// Its pose in the view, as of this update.
    pub(super) behind: (Vec3, Quat),
}

pub(super) enum Verdict {
    Right,
    Wrong(Vec<Difference>),
    /// There was no prediction for the tick of the server's state, or it differs in what is no fault.
    Unknown,
}

impl Tracked {
    pub(super) fn new(world: &mut World, id: AnyId, slot: SlotIndex, tick: Tick) -> Self {
        let mut entity = Self {
            id,
            slot,
            is_own: true,
            has_fields: true,
            manner: None,
            history: VecDeque::new(),
            checked: None,
            pinned: None,
            is_new: false,
            announced: world.packed_exactly(id.kind, slot),
            drawn: world.packed_exactly(id.kind, slot),
            behind: Default::default(),
        };
        entity.save(world, tick);
        entity
    }

    pub(super) fn newest(&self) -> &Snapshot {
        self.history.back().expect("a history is never empty")
    }

    /// Whether its pose comes from its motion, and not from its fields.
    pub(super) fn is_moved(&self) -> bool {
        matches!(self.manner, Some(Manner::Simulated | Manner::Drifting))
    }

    /// It has become the client's own, or has stopped being so.
    pub(super) fn change_hands(&mut self, world: &mut World) {
        (self.is_own, self.is_new, self.checked) = (!self.is_own, true, None);
        world.pack(self.id.kind, self.slot, true, &mut self.announced);
    }

    pub(super) fn step(&self, world: &mut World) {
        if self.has_fields {
            world.step(self.id);
        } else if self.manner == Some(Manner::Drifting) {
            let Motion {
                position,
                rotation,
                velocity,
                spin,
                ..
            } = self.newest().motion;
            let turned = (Quat::from_scaled_axis(spin * world.dt()) * rotation).normalize();
            world.set_pose(
                self.id,
                position + velocity * world.dt(),
                (spin != Vec3::ZERO).then_some(turned),
            );
        }
    }

    /// Keeps its values as those of the world's tick.
    pub(super) fn end_tick(&mut self, world: &mut World) -> Result<(), Malformed> {
        match self.pinned.take_if(|it| it.tick <= world.tick) {
            Some(pinned) => self.take_pinned(world, pinned),
            None => {
                self.save(world, world.tick);
                Ok(())
            }
        }
    }

    /// Ends a replay. The server's state may be of a later tick than the client has reached.
    pub(super) fn catch_up(&mut self, world: &mut World) -> Result<(), Malformed> {
        self.pinned
            .take()
            .map_or(Ok(()), |it| self.take_pinned(world, it))
    }

    fn take_pinned(&mut self, world: &mut World, mut pinned: Snapshot) -> Result<(), Malformed> {
        pinned.motion = world.motion_of(self.id);
        self.write(world, &pinned)?;
        if let Some(mechanics) = world.mechanics() {
            mechanics.reseat(world, self.present_id(world));
        }
        pinned.motion = world.motion_of(self.id);
        self.history.push_back(pinned);
        Ok(())
    }

    /// A replay has spawned it again.
    pub(super) fn start_again(&mut self, world: &mut World) {
        self.history.clear();
        self.save(world, world.tick);
    }

    /// Adds the entity's present values as those of `tick`. Values that break a limit are not kept.
    fn save(&mut self, world: &mut World, tick: Tick) {
        let fields = world.packed_exactly(self.id.kind, self.slot);
        let is_hidden = world.table(self.id.kind).slots[self.slot].is_hidden;
        let mut motion = world.motion_of(self.id);
        if let Some(last) = self
            .history
            .back()
            .filter(|_| self.manner == Some(Manner::Drifting))
        {
            (motion.velocity, motion.spin) = (last.motion.velocity, last.motion.spin);
        }
        match self.history.back_mut().filter(|_| fields.is_refused()) {
            Some(last) => (last.tick, last.motion) = (tick, motion),
            None => self.history.push_back(Snapshot {
                tick,
                fields,
                is_hidden,
                motion,
            }),
        }
    }

    pub(super) fn write(&self, world: &mut World, snapshot: &Snapshot) -> Result<(), Malformed> {
        world.set_hidden(self.id.kind, self.slot, snapshot.is_hidden);
        if self.has_fields && !snapshot.fields.is_refused() {
            world.write_predicted(self.id.kind, self.slot, &snapshot.fields, None)?;
        }
        if self.is_moved() {
            world.table_mut(self.id.kind).slots[self.slot].teleports = snapshot.motion.teleports;
            world.set_pose(
                self.id,
                snapshot.motion.position,
                Some(snapshot.motion.rotation),
            );
        }
        Ok(())
    }

    /// Goes back to its first snapshot, for a replay.
    pub(super) fn go_back(&mut self, world: &mut World) -> Result<(), Malformed> {
        for snapshot in self.history.drain(1..) {
            match Some(snapshot.tick) == self.checked {
                true => self.pinned = Some(snapshot),
                false => world.spare_packers.push(snapshot.fields),
            }
        }
        self.write(world, self.newest())?;
        if !self.is_moved() {
            // The server may have corrected the fields that it comes from.
            let motion = &mut self.history[0].motion;
            (motion.position, motion.rotation) = world.pose_of(self.id).unwrap_or_default();
        }
        Ok(())
    }

    pub(super) fn forget_before(&mut self, world: &mut World, tick: Tick) {
        while self.history.len() > 1 && self.history[0].tick < tick {
            let old = self.history.pop_front().map(|snapshot| snapshot.fields);
            world.spare_packers.extend(old);
        }
    }

    /// The snapshot of `tick`, and whether there was one. Only those from it, or from the `floor`, are kept.
    fn seek(
        &mut self,
        world: &mut World,
        tick: Tick,
        floor: Option<Tick>,
    ) -> (&mut Snapshot, bool) {
        let is_there = self.history.iter().any(|it| it.tick == tick);
        self.forget_before(
            world,
            floor.filter(|_| is_there).map_or(tick, |it| it.min(tick)),
        );
        let index = self.history.iter().position(|it| it.tick == tick);
        let snapshot = &mut self.history[index.unwrap_or(0)];
        snapshot.tick = tick;
        // It may have been predicted before the server named an entity that it holds the id of.
        world.translate_row(self.id.kind, true, &mut snapshot.fields);
        (snapshot, is_there && !std::mem::take(&mut self.is_new))
    }

    /// Compares the server's state with what was predicted for its tick, and puts that right.
    pub(super) fn check(
        &mut self,
        world: &mut World,
        (tick, row): AuthoritativeState<'_>,
        floor: Option<Tick>,
    ) -> Verdict {
        if self.checked >= Some(tick) {
            return Verdict::Right;
        }
        self.checked = Some(tick);
        let (registry, kind, is_moved) = (world.registry.clone(), self.id.kind, self.is_moved());
        let (layout, (snapshot, was_predicted)) = (
            registry.kind(kind).view(true),
            self.seek(world, tick, floor),
        );
        let mut verdict = Verdict::Unknown;
        if was_predicted {
            let fields = (0..layout.fields.len()).map(|it| (it, layout.field(row, it)));
            match snapshot.differences(world, kind, is_moved, fields) {
                none if none.is_empty() => return Verdict::Right,
                all => verdict = Verdict::Wrong(all),
            }
        }
        snapshot.is_hidden = false;
        snapshot.fields.copy_row(layout, row);
        verdict
    }

    /// The same for its state in the frame of `tick`.
    pub(super) fn check_member(
        &mut self,
        world: &mut World,
        tick: Tick,
        member: &Member,
        is_member: impl Fn(AnyId) -> bool,
    ) -> Verdict {
        // The server's row of a later tick, or the client's own spawn, is where such a history starts.
        if self.is_own && self.history[0].tick > tick && !self.is_moved() {
            return Verdict::Right;
        }
        let (registry, kind, is_moved, is_own) = (
            world.registry.clone(),
            self.id.kind,
            self.is_moved(),
            self.is_own,
        );
        // Its own row has the last word on its fields, and has yet to find it new.
        let stays_new = self.is_new && is_own;
        let (snapshot, was_predicted) = self.seek(world, tick, Some(tick));
        let fields = || member.each_field(&registry).filter(|_| !is_own);
        let mut differences = match is_own {
            true => Vec::new(),
            false => snapshot.differences(world, kind, is_moved, fields()),
        };
        let mut is_same = was_predicted && differences.is_empty();
        if !is_same && !snapshot.fields.is_refused() {
            fields().for_each(|(field, words)| snapshot.fields.replace_field(field, words));
        }
        let motion = &mut snapshot.motion;
        if motion.carrier.filter(|&it| is_member(it)) != member.motion.carrier {
            (motion.carrier, motion.is_seated) = (member.motion.carrier, member.motion.is_seated);
            is_same = false;
        }
        if is_moved {
            let actual = Motion {
                carrier: motion.carrier,
                is_seated: motion.is_seated,
                ..member.motion
            };
            if member.manner == Manner::Simulated {
                differences.extend(Difference::of_body([motion, &actual]));
            }
            is_same &= std::mem::replace(motion, actual) == actual;
        }
        self.is_new = stays_new;
        match is_same {
            true => Verdict::Right,
            false if was_predicted && !differences.is_empty() => Verdict::Wrong(differences),
            false => Verdict::Unknown,
        }
    }
}

impl Snapshot {
    /// The predicted fields that are not as in `fields`. The pose of an entity that `is_moved` is left to its motion.
    fn differences<'a>(
        &self,
        world: &World,
        kind: u16,
        is_moved: bool,
        fields: impl Iterator<Item = (usize, &'a [u32])>,
    ) -> Vec<Difference> {
        let layout = world.registry.kind(kind).view(true);
        if self.is_hidden {
            return vec![Difference(
                "(despawned)".to_owned(),
                [true.into(), false.into()],
            )];
        }
        let differing = fields.filter(|&(n, words)| {
            layout.fields[n].is_predicted
                && !(is_moved && layout.pose.contains(&n))
                && !layout.fields[n].is_same(self.fields.words_of(n), words)
        });
        differing
            .map(|(n, words)| {
                Difference::of_field(&world.registry, kind, n, [self.fields.words_of(n), words])
            })
            .collect()
    }
}
