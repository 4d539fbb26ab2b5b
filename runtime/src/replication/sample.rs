//! Finds the two rows between which an entity lies at a fractional tick.
//!
//! A client draws by this, and the server rewinds by it, so both get the same answer from the same
//! frames.

use super::{BlockHistory, BlockSnapshot};
use crate::{
    clock::Tick,
    protocol::{Layout, RowRef},
    world::{Blend, Blender},
};

/// A point between two rows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sample<'a> {
    pub(crate) from: RowRef<'a>,
    pub(crate) to: RowRef<'a>,
    pub(crate) fraction: f32,
}

impl<'a> Sample<'a> {
    fn at(row: RowRef<'a>) -> Self {
        Self {
            from: row,
            to: row,
            fraction: 0.0,
        }
    }

    /// Runs `write` with a blender for the fields that `layout` does not leave to the client.
    pub(crate) fn blend<R>(&self, layout: &Layout, write: impl FnOnce(&mut Blender<'_>) -> R) -> R {
        self.blend_where(layout, |field| !layout.fields[field].is_local(), write)
    }

    /// Runs `write` with a blender for the interpolated fields that it `includes`.
    pub(super) fn blend_where<R>(
        &self,
        layout: &Layout,
        includes: impl Fn(usize) -> bool,
        write: impl FnOnce(&mut Blender<'_>) -> R,
    ) -> R {
        let from = |field| includes(field).then(|| layout.field(self.from, field));
        let to = |field| Some(layout.field(self.to, field));
        let blend = Blend::Mix(self.fraction);
        write(&mut Blender::new(layout, &from, &to, blend))
    }
}

/// The rows that one occupant of a slot has had.
#[derive(Clone, Copy)]
pub(crate) struct Trail<'a> {
    pub(crate) layout: &'a Layout,
    pub(crate) history: &'a BlockHistory,
    pub(crate) slot: usize,
    pub(crate) epoch: u32,
    /// A row from before its first frame, which a client has from the spawn or a dropped frame.
    pub(crate) origin: Option<(Tick, RowRef<'a>)>,
    /// If so, a frame that lacks its row does not mean that it stood still.
    pub(crate) has_moved_since_spawn: bool,
}

impl<'a> Trail<'a> {
    /// The rows with their ticks, newest first, and the frames that they are in.
    pub(super) fn rows(
        self,
    ) -> impl Iterator<Item = (Tick, RowRef<'a>, Option<&'a BlockSnapshot>)> {
        let frames = self.history.frames().iter().rev();
        (frames.take_while(move |frame| self.origin.is_none_or(|(tick, _)| frame.tick > tick)))
            .filter_map(move |frame| {
                let row = frame.row_of(self.slot, self.epoch)?;
                Some((frame.tick, row, Some(frame)))
            })
            .chain(self.origin.map(|(tick, row)| (tick, row, None)))
    }

    /// Where the entity is at `position`. Before its first row and after its last, it stands still.
    /// It also stays at a row from which it teleported.
    pub(crate) fn sample(self, position: f64) -> Option<Sample<'a>> {
        let mut later = None;
        for (tick, row, frame) in self.rows() {
            if tick > Tick::reached_at(position) {
                later = Some((tick, row, frame));
                continue;
            }
            let Some((end, to, Some(next_frame))) = later else {
                return Some(Sample::at(row));
            };
            if self.layout.has_teleported(row, to) {
                return Some(Sample::at(row));
            }
            // It stood still for as long as its block did, or as frames went by without it.
            let mut start = tick.max(next_frame.moving_since);
            if frame.is_none() && !self.has_moved_since_spawn {
                let before = self.history.frames().iter().rfind(|frame| frame.tick < end);
                start = before.map_or(start, |frame| frame.tick.max(start));
            }
            let fraction = (position - start.position()) / end.since(start).max(1) as f64;
            let (from, fraction) = (row, fraction.max(0.0) as f32);
            return Some(Sample { from, to, fraction });
        }
        later.map(|(_, row, _)| Sample::at(row))
    }

    /// Carries on to `position`, if the entity was moving when its block was last heard on `heard`.
    pub(super) fn extrapolate(self, heard: Tick, position: f64) -> Option<Sample<'a>> {
        let mut rows = self.rows();
        let (end, to, frame) = rows.next().filter(|newest| newest.0 == heard)?;
        let (start, from, _) = rows.next()?;
        // How long it took from an earlier row is not known, and so neither is its speed.
        if start < frame?.moving_since {
            return None;
        }
        let fraction = ((position - start.position()) / end.since(start).max(1) as f64) as f32;
        (!self.layout.has_teleported(from, to)).then_some(Sample { from, to, fraction })
    }
}
