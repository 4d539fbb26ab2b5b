//! Interpolates a client's entities, and reads the server's newest state of them.

use super::{Replica, Shown};
use crate::{
    clock::Tick,
    protocol::{AnyId, RowRef},
    replication::{Sample, Trail},
    wire::Malformed,
    world::{Entity, World},
};

/// The moment to draw.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ViewTime<'a> {
    /// In ticks.
    pub(crate) position: f64,
    /// The entity types that are drawn behind that, and by how much.
    pub(crate) lags: &'a [(u16, f64)],
    /// The newest tick that anything has been heard of. Beyond it, entities carry on as they were.
    pub(crate) heard: Tick,
    /// For at most this many ticks.
    pub(crate) max_extrapolation: f64,
}

/// How far behind the view an entity type is drawn.
pub(crate) fn lag_of(lags: &[(u16, f64)], kind: u16) -> f64 {
    lags.iter().find(|lag| lag.0 == kind).map_or(0.0, |it| it.1)
}

impl Replica {
    /// Writes the values to draw into every interpolated field that is not being predicted.
    pub(crate) fn draw(&self, world: &mut World, time: ViewTime<'_>) -> Result<(), Malformed> {
        for (kind, entities) in (0..).zip(&self.shown) {
            let layout = &self.code.registry.kind(kind).observer_view;
            if layout.interpolated.is_empty() {
                continue;
            }
            let furthest = time.heard.position() + time.max_extrapolation;
            let position = (time.position - lag_of(time.lags, kind)).min(furthest);
            let is_beyond = position > time.heard.position();
            for (slot, shown) in entities.iter().enumerate() {
                let Some(shown) = shown else { continue };
                let Some(trail) = self.trail(shown) else {
                    continue;
                };
                let carried_on = is_beyond.then(|| trail.extrapolate(time.heard, position));
                let Some(sample) = carried_on.flatten().or_else(|| trail.sample(position)) else {
                    continue;
                };
                let is_blended = sample.from != sample.to || sample.from != shown.row.as_ref();
                let entry = &mut world.table_mut(kind).slots[slot];
                if let Some(field) = trail.layout.teleports
                    && !trail.layout.fields[field].is_predicted
                {
                    entry.teleports = trail.layout.field(sample.from, field)[0];
                }
                if std::mem::replace(&mut entry.is_blended, is_blended) || is_blended {
                    sample.blend(trail.layout, |blender| world.blend(kind, slot, blender))?;
                }
            }
        }
        Ok(())
    }

    /// The server's values that an entity holds, and their tick, if they are in the owner's view.
    pub(crate) fn owned_state(&self, world: &World, id: AnyId) -> Option<(Tick, RowRef<'_>)> {
        let shown = self.shown(world, id)?;
        let is_owned = shown.block.is_owners() && shown.handle.block.is_owners();
        is_owned.then(|| (shown.tick, shown.row.as_ref()))
    }

    /// An entity made from its two newest rows, `fraction` of the way from the older to the newer.
    pub(crate) fn blend_newest<T: Entity>(
        &self,
        world: &World,
        id: AnyId,
        fraction: f32,
    ) -> Option<T> {
        let shown = self.shown(world, id)?;
        let mut trail = self.trail(shown)?;
        // The row shown may have come with a change, or from the row that the entity had before.
        if trail.rows().next().is_none_or(|it| it.0 < shown.latest) {
            let layout = shown.block.layout(&self.code.registry);
            return layout.build(shown.row.as_ref());
        }
        let is_in_view = shown.block.is_owners() == shown.handle.block.is_owners();
        if is_in_view && trail.origin.is_none() {
            trail.origin = Some((shown.tick, shown.row.as_ref()));
        }
        let mut rows = trail.rows().map(|(_, row, _)| row);
        let (layout, to) = (trail.layout, rows.next()?);
        let mut entity: T = layout.build(to)?;
        if let Some(from) = rows.next()
            && fraction != 1.0
            && !layout.has_teleported(from, to)
        {
            let sample = Sample { from, to, fraction };
            (sample.blend_where(layout, |_| true, |blender| entity.blend(blender))).ok()?;
        }
        Some(entity)
    }

    fn shown(&self, world: &World, id: AnyId) -> Option<&Shown> {
        let entities = self.shown.get(usize::from(id.kind))?;
        entities.get(world.find(id)?)?.as_ref()
    }

    fn trail<'a>(&'a self, shown: &'a Shown) -> Option<Trail<'a>> {
        let block = self.blocks.get(shown.handle.block)?;
        let origin = (shown.origin.as_ref()).map(|(tick, row)| (*tick, row.as_ref()));
        let dropped = (block.dropped_row(shown.handle))
            .filter(|dropped| origin.is_some_and(|origin| origin.0 < dropped.0));
        Some(Trail {
            layout: shown.handle.block.layout(&self.code.registry),
            history: &block.history,
            slot: shown.handle.slot,
            epoch: shown.handle.epoch,
            origin: dropped.or(origin),
            has_moved_since_spawn: dropped.is_some(),
        })
    }
}
