//! Turns what an owner writes on its frames into values for its ticks.
//!
//! Frames and ticks do not line up, so the newest write is a different age on each tick, and a steady
//! motion would reach the others in uneven steps. While an interpolated field changes on frame after
//! frame, each tick is sent its value between the two frames on either side. A lone write goes as it is.

use rustc_hash::FxHashMap;

use crate::{
    protocol::{AnyId, Layout},
    world::{Blend, Blender, RowPacker, RowReader, World},
};

/// An entity at the two ends of this frame, each with the position of the client's clock.
#[derive(Debug)]
struct Frame {
    start: (f64, RowPacker),
    /// Only if this update's ticks are to be blended.
    end: Option<RowPacker>,
    position: f64,
    /// Whether the game wrote to it between the last two updates, and whether it did the time before too.
    is_moving: bool,
    is_steady: bool,
}

/// Linear resampling, from the frame rate to the tick rate.
#[derive(Debug, Default)]
pub(super) struct Resampler(FxHashMap<AnyId, Frame>);

impl Resampler {
    pub(super) fn begin_frame(&mut self, world: &mut World, owned: &[AnyId], position: f64) {
        let registry = world.registry.clone();
        self.0.retain(|&id, _| world.owns(id));
        for &id in owned {
            let layout = registry.kind(id.kind).view(true);
            let Some(slot) = world.find(id).filter(|_| blended(layout).next().is_some()) else {
                continue;
            };
            let fields = world.packed_exactly(id.kind, slot);
            let Some(frame) = self.0.get_mut(&id) else {
                let frame = Frame {
                    start: (position, fields),
                    end: None,
                    position,
                    is_moving: false,
                    is_steady: false,
                };
                self.0.insert(id, frame);
                continue;
            };
            // A host updates its player twice at the same time.
            if position > frame.position {
                let differs = |field| frame.start.1.words_of(field) != fields.words_of(field);
                let is_moving = blended(layout).any(differs);
                let has_jumped = layout
                    .links
                    .iter()
                    .chain(&layout.teleports)
                    .any(|&it| differs(it));
                let was_moving = std::mem::replace(&mut frame.is_moving, is_moving);
                frame.position = position;
                frame.is_steady = is_moving && was_moving && !has_jumped && fields.is_clean();
                if frame.is_steady {
                    frame.end = Some(fields);
                    continue;
                }
            }
            world.spare_packers.push(fields);
        }
    }

    pub(super) fn is_active(&self) -> bool {
        self.0.values().any(|frame| frame.end.is_some())
    }

    pub(super) fn is_steady(&self, id: AnyId) -> bool {
        self.0.get(&id).is_some_and(|frame| frame.is_steady)
    }

    /// The server has been sent the entity's newest values, so earlier ones must not follow.
    pub(super) fn stop(&mut self, id: AnyId) {
        if let Some(frame) = self.0.get_mut(&id) {
            frame.end = None;
        }
    }

    /// What to send on the world's tick for an entity whose fields are `newest`.
    pub(super) fn at_tick(&self, world: &mut World, id: AnyId, newest: RowPacker) -> RowPacker {
        let Some(Frame {
            start,
            end: Some(end),
            position,
            ..
        }) = self.0.get(&id)
        else {
            return newest;
        };
        let code = world.code.clone();
        let (kind, layout) = (
            code.registry.kind(id.kind),
            code.registry.kind(id.kind).view(true),
        );
        let fraction = ((world.tick.position() - start.0) / (position - start.0)) as f32;
        // A tick hook's write belongs to its tick already.
        let is_rewritten = blended(layout).any(|it| end.words_of(it) != newest.words_of(it));
        if is_rewritten || fraction >= 1.0 || !(newest.is_clean() && start.1.is_clean()) {
            return newest;
        }
        let from = |field: usize| {
            layout.fields[field]
                .is_written
                .then(|| start.1.words_of(field))
        };
        let to = |field| Some(newest.words_of(field));
        let mut blender = Blender::new(layout, &from, &to, Blend::Mix(fraction.max(0.0)));
        let (mut row, mut out) = (RowReader::new(&to, layout.reading), world.take_packer());
        let packed = (code.vtable(id.kind)).pack_blended(
            &mut row,
            &mut blender,
            kind.teleports(0),
            &mut out,
        );
        let (kept, spare) = match packed.is_ok() && out.is_clean() {
            true => (out, newest),
            false => (newest, out),
        };
        world.spare_packers.push(spare);
        kept
    }

    /// Notes how the update leaves each entity, so that the next sees only what the game writes.
    pub(super) fn end_frame(&mut self, world: &mut World) {
        for (&id, frame) in &mut self.0 {
            world.spare_packers.extend(frame.end.take());
            if let Some(slot) = world.find(id) {
                let start = (frame.position, world.packed_exactly(id.kind, slot));
                world
                    .spare_packers
                    .push(std::mem::replace(&mut frame.start, start).1);
            }
        }
    }
}

/// The fields that the owner writes and others interpolate.
fn blended(layout: &Layout) -> impl Iterator<Item = usize> {
    let written = layout.written.iter().copied();
    written.filter(|field| layout.interpolated.contains(field))
}
