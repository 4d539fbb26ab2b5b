//! Interpolates a client's entities, and reads the server's newest word on them.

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

impl Replica {
    /// Writes the values to draw into every interpolated field that is not being predicted.
    pub(crate) fn draw(&self, world: &mut World, time: ViewTime<'_>) -> Result<(), Malformed> {
        for (kind, entities) in (0..).zip(&self.shown) {
            if self
                .code
                .registry
                .kind(kind)
                .observer_view
                .interpolated
                .is_empty()
            {
                continue;
            }
            let lag = time
                .lags
                .iter()
                .find(|lag| lag.0 == kind)
                .map_or(0.0, |lag| lag.1);
            let position =
                (time.position - lag).min(time.heard.position() + time.max_extrapolation);
            let is_beyond = position > time.heard.position();
            for (slot, shown) in entities.iter().enumerate() {
                let Some((shown, trail)) = shown
                    .as_ref()
                    .and_then(|shown| Some((shown, self.trail(shown)?)))
                else {
                    continue;
                };
                let carried_on = is_beyond
                    .then(|| trail.extrapolate(time.heard, position))
                    .flatten();
                let Some(sample) = carried_on.or_else(|| trail.sample(position)) else {
                    continue;
                };
                let is_blended = sample.from != sample.to || sample.from != shown.row.as_ref();
                let entry = &mut world.table_mut(kind).slots[slot];
                if let Some(field) = trail
                    .layout
                    .teleports
                    .filter(|&field| !trail.layout.fields[field].is_predicted)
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

    /// The server's values that an entity holds, and their tick.
    pub(crate) fn word(&self, world: &World, id: AnyId) -> Option<(Tick, RowRef<'_>)> {
        let shown = self
            .shown(world, id)
            .filter(|shown| shown.block.is_owners() && shown.handle.block.is_owners())?;
        Some((shown.tick, shown.row.as_ref()))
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
            return shown
                .block
                .layout(&self.code.registry)
                .build(shown.row.as_ref());
        }
        let is_in_view = shown.block.is_owners() == shown.handle.block.is_owners();
        if is_in_view && trail.origin.is_none() {
            trail.origin = Some((shown.tick, shown.row.as_ref()));
        }
        let mut rows = trail.rows().map(|(_, row, _)| row);
        let (layout, to) = (trail.layout, rows.next()?);
        let mut entity: T = layout.build(to)?;
        if let Some(from) = rows
            .next()
            .filter(|&from| fraction != 1.0 && !layout.has_teleported(from, to))
        {
            let sample = Sample { from, to, fraction };
            sample
                .blend_all(layout, |blender| entity.blend(blender))
                .ok()?;
        }
        Some(entity)
    }

    fn shown(&self, world: &World, id: AnyId) -> Option<&Shown> {
        self.shown
            .get(usize::from(id.kind))?
            .get(world.find(id)?)?
            .as_ref()
    }

    fn trail<'a>(&'a self, shown: &'a Shown) -> Option<Trail<'a>> {
        let block = self.blocks.get(shown.handle.block)?;
        let origin = (shown.origin.as_ref()).map(|(tick, row)| (*tick, row.as_ref()));
        let dropped = (block.dropped_row(shown.handle))
            .filter(|dropped| origin.is_some_and(|origin| origin.0 < dropped.0));
        Some(Trail {
            layout: shown.handle.block.layout(&self.code.registry),
            track: &block.track,
            slot: shown.handle.slot,
            epoch: shown.handle.epoch,
            origin: dropped.or(origin),
            has_moved_since_spawn: dropped.is_some(),
        })
    }
}
