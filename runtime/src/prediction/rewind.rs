//! Lag compensation: the server's view of the world as a player saw it.

use std::{any::Any, fmt, sync::Arc};

use thiserror::Error;

use super::{Prediction, set::Ahead};
use crate::{
    clock::Tick,
    protocol::{AnyId, PeerId, Place, SLOTS, each_slot},
    replication::{
        Archive, BlockSnapshot, Knowledge, Rewindable, Spell, Trail, blend_last_leg, lag_of,
    },
    world::{AnyEntity, GameCode, Id, Networked, Part, ServerCx, World},
};

/// What physics knows of a past moment, which this folder cannot name.
pub(crate) type Scene = Arc<dyn Any + Send + Sync>;

/// What a player was looking at.
#[derive(Clone, Debug, Default)]
pub(crate) struct ViewTimestamp {
    /// Who was looking. The server's own code, which sees everything, is `None`.
    pub(crate) viewer: Option<PeerId>,
    /// The position of their view, in ticks.
    pub(crate) view: f64,
    /// The entity types that they draw with a delay of its own, and how far behind the view that is.
    pub(crate) lags: Arc<[(u16, f64)]>,
}

/// The error of [`ServerCx::rewind`] outside a `with_input` RPC or a predicted step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Error)]
#[error("nothing here says what a player saw: rewind in a `with_input` RPC or a predicted step")]
#[non_exhaustive]
pub struct NoStamp;

/// The world as one player saw it, rebuilt from what observers were sent. It borrows nothing.
///
/// It holds only the entities that the player had been told of at that moment. Each has its
/// replicated fields, blended as they were drawn. Its other fields, those that go `to = Owner`, and
/// those that a `visible_if` hid from the player, are their defaults. One in the player's predicted set
/// is as it was last sent, or between the two while it glides into that set or out of it.
///
/// ```
/// # use tickwire::{prelude::*, testing::Sim};
/// # #[net_entity] struct Door { #[replicated] open: bool }
/// # #[net_game(schema = "doc-examples/door.toml")] struct House;
/// #[net_game]
/// impl House {
///     #[rpc(to = Server, with_input, require_owner = false)]
///     fn shoot_through(&mut self, cx: &mut ServerCx<Self>, door: Id<Door>) {
///         let seen = cx.rewind().unwrap().get(door);
///         cx.emit(seen.is_some_and(|door| door.open));
///     }
/// }
/// # fn main() {
/// # let mut sim = Sim::new(House, 1, Link::perfect());
/// # let door = sim.server.with_server(|_, cx| cx.spawn(Door { open: true })).unwrap();
/// # sim.run(std::time::Duration::from_secs(1));
/// // The door shuts as the player fires, and the shot still counts.
/// sim.server.with(door, |door, _| door.open = false).unwrap();
/// sim.clients[0].with_client(|house, cx| house.shoot_through(cx, door));
/// sim.run_until(|sim| sim.server.drain::<bool>().eq([true]));
/// # }
/// ```
#[derive(Clone)]
pub struct Past {
    pub(crate) code: Arc<GameCode>,
    /// The entity whose handler asked.
    caller: AnyId,
    archive: Option<Arc<Archive>>,
    stamp: ViewTimestamp,
    /// The view before it was clamped. A type's own delay counts from it.
    seen: f64,
    /// The earliest position that may be looked at.
    limit: f64,
    /// What the player had been told of. `None` for the server's own code.
    knowledge: Option<Knowledge>,
    /// What they drew ahead of their view, and the tick on which they did.
    ahead: (Ahead, Tick),
    #[cfg_attr(
        not(feature = "physics"),
        expect(dead_code, reason = "only physics has one")
    )]
    pub(crate) scene: Option<Scene>,
}

impl<T: Networked> ServerCx<'_, T> {
    /// The world as the player saw it when they gave the input, or made the call, that is running.
    ///
    /// It goes back no further than [`Config::max_rewind`](crate::Config::max_rewind). For a call
    /// or step of the server's own, it is the world as it was last sent, with nothing hidden.
    ///
    /// # Errors
    ///
    /// Outside a `with_input` RPC or a predicted step.
    pub fn rewind(&self) -> Result<Past, NoStamp> {
        let world = &*self.0.world;
        let (prediction, caller) = (world.state::<Prediction>(), self.id().into());
        let mut stamp = prediction.stamp.clone().ok_or(NoStamp)?;
        let (seen, limit) = (stamp.view.min(world.tick.position()), world.rewind_limit());
        stamp.view = seen;
        let scene = (prediction.capture_scene).map(|capture| capture(world, caller, &stamp));
        stamp.view = seen.max(limit);
        let knowledge = stamp.viewer.map(|viewer| {
            let disclosures = world.peer_state(viewer).and_then(Option::clone);
            Knowledge::new(disclosures, stamp.view, seen)
        });
        let ahead = stamp.viewer.and_then(|it| world.peer_state::<Ahead>(it));
        Ok(Past {
            ahead: (ahead.cloned().unwrap_or_default(), world.tick),
            code: world.code.clone(),
            caller,
            archive: world.state::<Rewindable>().archive.clone(),
            scene,
            stamp,
            seen,
            limit,
            knowledge,
        })
    }
}

impl World {
    /// The stamp of the server's own code, which sees the present.
    pub(crate) fn present_stamp(&self) -> ViewTimestamp {
        ViewTimestamp {
            view: self.tick.position(),
            ..ViewTimestamp::default()
        }
    }

    /// Runs `work`, in which a rewind goes to what `stamp` says that the player saw.
    pub(crate) fn as_seen<R>(
        &mut self,
        stamp: Option<ViewTimestamp>,
        work: impl FnOnce(&mut Self) -> R,
    ) -> R {
        self.prediction().stamp = stamp;
        let result = work(self);
        self.prediction().stamp = None;
        result
    }
}

impl Past {
    /// The moment that it shows, in ticks.
    pub fn fractional_tick(&self) -> f64 {
        self.stamp.view
    }

    /// An entity or part as it was, if the player had it then.
    pub fn get<T: Networked>(&self, id: Id<T>) -> Option<T> {
        let (ahead, now) = &self.ahead;
        if let Some((_, share)) = ahead.shares(self.seen, *now).find(|it| it.0 == id.into()) {
            let position = self.seen + share * (now.position() - self.seen);
            return self
                .at(position.max(self.limit), self.knowledge.clone())
                .get(id);
        }
        let (first, id) = (self.code.registry.site_of(id)?.first_field, AnyId::from(id));
        let (number, slot) = (id.index as usize / SLOTS, id.index as usize % SLOTS);
        let frames = self.frames(id.kind, number)?;
        let registry = &self.code.registry;
        let layout = &registry.kind(id.kind).observer_view;
        let mut spell = match &self.knowledge {
            Some(knowledge) => knowledge.spell(id)?,
            None => Spell::default(),
        };
        (frames.iter().flatten()).find_map(|frame| frame.row_of(slot, id.generation))?;

        // The player had no row from outside the spell to blend with.
        let (drawn, interval) = (self.position(id.kind), registry.send_interval as f64);
        let last = (spell.until).map_or(f64::INFINITY, |until| until.position() - interval);
        let position = drawn.min(last).max(spell.since.position());
        let (history, slot, epoch) = self.archive.as_ref()?.frames_of(id, position)?;
        let trail = Trail {
            layout,
            history,
            slot,
            epoch,
            origin: None,
            has_moved_since_spawn: false,
        };
        if let Some(knowledge) = self.knowledge.as_ref().filter(|_| drawn != self.stamp.view)
            && !layout.conditional.is_empty()
        {
            spell.hidden = knowledge.at(position).spell(id).unwrap_or(spell).hidden;
        }
        let sample = trail.sample(position)?;
        let mut row = sample.from.to_row();
        row.conceal(layout, spell.hidden);
        let mut entity: T = layout.build(row.as_ref(), first)?;
        let is_shown = |field| !each_slot(spell.hidden).any(|it| layout.conditional[it] == field);
        let blended = trail.blend((sample, position), registry.send_interval, is_shown, |it| {
            entity.blend(it.starting_at(first))
        });
        blended.ok()?;

        let next = history
            .frames()
            .iter()
            .find(|it| it.tick > Tick::reached_at(drawn));
        if let Some((end, last)) =
            next.and_then(|it| Some((it.tick.position(), it.last_row_of(slot, epoch)?)))
        {
            let is_kept =
                |it: usize| is_shown(it) && matches!(layout.fields[it].place, Place::Lanes(_));
            let (rows, at) = ([sample.from, last], (end - interval..end, drawn));
            blend_last_leg(trail, rows, at, is_kept, |it| {
                entity.blend(it.starting_at(first))
            })
            .ok()?;
        }
        Some(entity)
    }

    /// Every entity of a type that the player had then, as it was. Some may have despawned since.
    pub fn iter<T: AnyEntity>(&self) -> impl Iterator<Item = (Id<T>, T)> {
        self.all()
    }

    /// Every part of a type that the player had then, whatever held it, as it was.
    pub fn parts<P: Part>(&self) -> impl Iterator<Item = (Id<P>, P)> {
        self.all()
    }

    fn all<T: Networked>(&self) -> impl Iterator<Item = (Id<T>, T)> {
        let sites = self.code.registry.sites.of::<T>().iter();
        let ids = sites.flat_map(|site| self.ids(site.kind).map(|id| id.part(site.part)));
        ids.filter_map(|id| Some((id, self.get(id)?)))
    }

    /// The entities of a kind that the player may have had.
    fn ids(&self, kind: u16) -> impl Iterator<Item = AnyId> {
        let blocks = (0..).map_while(move |number| Some((number, self.frames(kind, number)?)));
        blocks.flat_map(move |(number, frames)| {
            let filled = frames
                .iter()
                .flatten()
                .fold(0, |all, frame| all | frame.filled);
            each_slot(filled).flat_map(move |slot| {
                let [first, second] = frames.map(|frame| frame?.epoch(slot));
                let epochs = first.into_iter().chain(second.filter(|_| second != first));
                let index = (number * SLOTS + slot) as u32;
                epochs.map(move |generation| AnyId {
                    kind,
                    index,
                    generation,
                })
            })
        })
    }

    /// The world at another position, with every type alike.
    fn at(&self, position: f64, knowledge: Option<Knowledge>) -> Self {
        Self {
            stamp: ViewTimestamp {
                view: position,
                ..ViewTimestamp::default()
            },
            seen: position,
            limit: position,
            knowledge,
            ahead: Default::default(),
            ..self.clone()
        }
    }

    /// The tick of the send from which the player drew a type's entities, and how anyone saw them then and
    /// just before the next. `None` if players may see that type differently.
    #[cfg(feature = "physics")]
    pub(crate) fn span_of(&self, kind: u16) -> Option<(Tick, impl Iterator<Item = Self>)> {
        let registry = &self.code.registry;
        let is_alike = self.position(kind) == self.stamp.view
            && registry.kind(kind).observer_view.conditional.is_empty();
        let interval = registry.send_interval;
        let start = Tick(Tick::reached_at(self.stamp.view).0 / interval * interval);
        let ends = [0.0, interval as f64 - 1.0 / super::VIEW_STEPS].into_iter();
        is_alike.then(|| {
            (
                start,
                ends.map(move |it| self.at(start.position() + it, None)),
            )
        })
    }

    /// Where the player drew the entities of a type, in ticks.
    fn position(&self, kind: u16) -> f64 {
        (self.seen - lag_of(&self.stamp.lags, kind)).max(self.limit)
    }

    /// The frames of a block whose entities the player had, if it had them yet. An entity came with
    /// the view, and went once it had been drawn to its end.
    fn frames(&self, kind: u16, number: usize) -> Option<[Option<&BlockSnapshot>; 2]> {
        let history = self.archive.as_ref()?.history(kind, number)?;
        let frames = [self.position(kind).min(self.stamp.view), self.stamp.view].map(|position| {
            (history.frames().iter()).rfind(|frame| frame.tick <= Tick::reached_at(position))
        });
        Some(frames)
    }
}

impl fmt::Debug for Past {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Past")
            .field("fractional_tick", &self.stamp.view)
            .field("caller", &self.caller)
            .finish_non_exhaustive()
    }
}
