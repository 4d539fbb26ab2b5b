//! Interpolates a client's entities, and reads the server's newest state of them.

use super::{Replica, Shown};
use crate::{
    clock::Tick,
    protocol::AnyId,
    replication::{Sample, Trail, blend_last_leg, coding::handle::BlockId, sample::Bracket},
    wire::Malformed,
    world::{Blender, Id, Networked, World},
};

/// The moment to draw.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ViewTime {
    /// In ticks.
    pub(crate) position: f64,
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
    /// Has a block drawn, until all its entities stand still.
    pub(super) fn stir(&mut self, id: BlockId) {
        if !id.layout(&self.code.registry).interpolated.is_empty()
            && !std::mem::replace(&mut self.blocks.entry(id).is_restless, true)
        {
            self.restless.push(id);
        }
    }

    /// Writes the values to draw into every interpolated field that is not being predicted.
    pub(crate) fn draw(&mut self, world: &mut World, time: ViewTime) -> Result<(), Malformed> {
        for kind in 0..self.shown.len() {
            for slot in world.table_mut(kind as u16).disturbed.drain(..) {
                if let Some(Some(shown)) = self.shown[kind].get(slot) {
                    self.stir(shown.handle.block);
                }
            }
        }
        let mut index = 0;
        while let Some(&id) = self.restless.get(index) {
            if self.draw_block(world, id, time)? {
                index += 1;
            } else {
                self.restless.swap_remove(index);
                self.blocks.entry(id).is_restless = false;
            }
        }
        (self.upcoming.ids()).try_for_each(|id| self.draw_last_leg(world, id, time))
    }

    /// Returns whether the block may look different on a later frame, with no more news of it.
    fn draw_block(
        &self,
        world: &mut World,
        id: BlockId,
        time: ViewTime,
    ) -> Result<bool, Malformed> {
        let Some(block) = self.blocks.get(id) else {
            return Ok(false);
        };
        let (kind, send_interval) = (id.kind, self.code.registry.send_interval);
        let (layout, position) = (id.layout(&self.code.registry), self.position_of(kind, time));
        let (entities, is_beyond) = (
            &self.shown[usize::from(kind)],
            position > time.heard.position(),
        );
        let mut is_restless = (block.history.newest())
            .is_some_and(|it| it.tick >= time.heard.min(Tick::reached_at(position)));
        let bracket = Bracket::new(layout, &block.history, position).filter(|_| !is_beyond);
        let counts_teleports = layout
            .teleports
            .is_some_and(|it| !layout.fields[it].is_predicted);
        for slot in block.occupants.iter().map(|it| it.1 as usize) {
            let Some(shown) = &entities[slot] else {
                continue;
            };
            let (handle, origin) = (shown.handle, shown.origin.as_ref().map(|it| it.0));
            let sample = bracket.and_then(|it| it.sample(handle.slot, handle.epoch, origin));
            let Some(sample) = sample.or_else(|| {
                let trail = block.trail(layout, shown);
                let carried_on = is_beyond.then(|| trail.extrapolate(time.heard, position));
                carried_on.flatten().or_else(|| trail.sample(position))
            }) else {
                continue;
            };
            let is_blended = sample.from != sample.to
                || sample.from != shown.row.as_ref()
                || !layout.slow.is_empty();
            is_restless |= is_blended;
            let entry = &mut world.table_mut(kind).slots[slot];
            if counts_teleports {
                entry.teleports = layout.jumps(sample.from).0;
            }
            if std::mem::replace(&mut entry.is_blended, is_blended) || is_blended {
                let is_drawn =
                    |field: usize| !(layout.has_local && layout.fields[field].is_local());
                let write = |blender: &mut Blender<'_>| world.blend(kind, slot, blender);
                match layout.slow.is_empty() {
                    true => sample.blend_where(layout, is_drawn, write)?,
                    false => (block.trail(layout, shown)).blend(
                        (sample, position),
                        send_interval,
                        is_drawn,
                        write,
                    )?,
                }
            }
        }
        Ok(is_restless)
    }

    /// Moves an entity that is about to despawn from where its frames end to where it did.
    fn draw_last_leg(&self, world: &mut World, id: AnyId, time: ViewTime) -> Result<(), Malformed> {
        let Some((leg, (slot, shown))) = self.upcoming.last_leg(id).zip(self.shown(world, id))
        else {
            return Ok(());
        };
        let is_alike = |block: BlockId| block.is_owners() == shown.is_owners;
        let trail = self
            .trail(shown)
            .filter(|_| is_alike(leg.handle.block) && is_alike(shown.handle.block));
        let Some(trail) = trail else { return Ok(()) };
        let (layout, position) = (shown.layout(&self.code), self.position_of(id.kind, time));
        let is_drawn = |field: usize| !layout.fields[field].is_local();
        let rows = [shown.row.as_ref(), leg.row];
        world.table_mut(id.kind).disturb(slot);
        blend_last_leg(trail, rows, (leg.span, position), is_drawn, |it| {
            world.blend(id.kind, slot, it)
        })
    }

    fn position_of(&self, kind: u16, time: ViewTime) -> f64 {
        let furthest = time.heard.position() + time.max_extrapolation;
        (time.position - lag_of(&self.lags, kind)).min(furthest)
    }

    /// An entity made from its two newest rows, `fraction` of the way from the older to the newer.
    pub(crate) fn blend_newest<T: Networked>(
        &self,
        world: &World,
        id: Id<T>,
        fraction: f32,
    ) -> Option<T> {
        let (first, id) = (world.registry.site_of(id)?.first_field, AnyId::from(id));
        let (_, shown) = self.shown(world, id)?;
        let mut trail = self.trail(shown)?;
        // The row shown may have come with a change, or from the row that the entity had before.
        if trail.rows().next().is_none_or(|it| it.0 < shown.latest) {
            return shown.layout(&self.code).build(shown.row.as_ref(), first);
        }
        if shown.is_owners == shown.handle.block.is_owners() && trail.origin.is_none() {
            trail.origin = Some((shown.tick, shown.row.as_ref()));
        }
        let mut rows = trail.rows().map(|(_, row, _)| row);
        let (layout, to) = (trail.layout, rows.next()?);
        let mut entity: T = layout.build(to, first)?;
        if let Some(from) = rows.next()
            && fraction != 1.0
            && !layout.has_teleported(from, to)
        {
            let sample = Sample { from, to, fraction };
            (sample.blend_where(
                layout,
                |_| true,
                |blender| entity.blend(blender.starting_at(first)),
            ))
            .ok()?;
        }
        Some(entity)
    }

    fn trail<'a>(&'a self, shown: &'a Shown) -> Option<Trail<'a>> {
        let block = self.blocks.get(shown.handle.block)?;
        Some(block.trail(shown.handle.block.layout(&self.code.registry), shown))
    }
}
