//! Runs change hooks, once all the state and the events that came before them have taken effect.

use super::{Replica, lag_of};
use crate::{
    protocol::{AnyId, MAX_WAIT},
    replication::coding::handle::grown,
    wire::Malformed,
    world::World,
};

impl Replica {
    /// Runs the change hooks that are due, now that so many `events` have run.
    pub(crate) fn announce(&mut self, world: &mut World, events: u64) -> Result<(), Malformed> {
        let mut ids = std::mem::take(&mut self.unannounced);
        let mut result = Ok(());
        ids.retain(|&id| {
            let must_wait = self.must_wait(world, id, events);
            if !must_wait {
                result = result.and(self.announce_one(world, id));
            }
            must_wait
        });
        self.unannounced = ids;
        result
    }

    /// Readies the entities that a call is about to read: its own, the game and those that it names.
    /// The change hooks of the first run before it, unless they wait for later events.
    pub(crate) fn prepare_call(
        &mut self,
        world: &mut World,
        ids: &[AnyId],
        events: u64,
    ) -> Result<(), Malformed> {
        for &id in ids {
            if let Some((slot, shown)) = self.shown(world, id)
                && let slow = &shown.layout(&self.code).slow
                && !slow.is_empty()
            {
                shown.rewrite(world, &self.code, slot, |field| slow.contains(&field))?;
            }
        }
        (ids.first()).map_or(Ok(()), |&id| self.announce_if_due(world, id, events))
    }

    pub(super) fn announce_if_due(
        &mut self,
        world: &mut World,
        id: AnyId,
        events: u64,
    ) -> Result<(), Malformed> {
        match self.must_wait(world, id, events) {
            true => Ok(()),
            false => self.announce_one(world, id),
        }
    }

    pub(super) fn announce_one(&mut self, world: &mut World, id: AnyId) -> Result<(), Malformed> {
        let Some(slot) = world.find(id) else {
            return Ok(());
        };
        let shown = grown(&mut self.shown[usize::from(id.kind)], slot).as_mut();
        shown.map_or(Ok(()), |it| it.announce(world, &self.code, slot))
    }

    fn must_wait(&self, world: &World, id: AnyId, events: u64) -> bool {
        let Some((_, shown)) = self.shown(world, id) else {
            return false;
        };
        let Some(changes) = &shown.unannounced else {
            return false;
        };
        // A hook that is passed an id may read an entity of any type.
        let layout = shown.layout(&self.code);
        let names_any = || layout.watched.iter().any(|it| layout.links.contains(it));
        let lags = self
            .lags
            .iter()
            .filter(|it| it.0 == AnyId::GAME.kind || names_any());
        let lag = lags.fold(lag_of(&self.lags, id.kind).max(0.0), |most, it| {
            it.1.max(most)
        });
        let is_early = self.moment < changes.since.position() + lag;
        let deadline = changes.since.position() + lag + self.code.registry.rate.ticks(MAX_WAIT);
        (is_early && self.has_lags()) || (events < changes.events && self.moment < deadline)
    }
}
