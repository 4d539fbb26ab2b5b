//! Fades out the jump that a correction, or a change of owner, would show.

use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::{
    protocol::{AnyId, Jumps},
    wire::Malformed,
    world::{Blend, Blender, RowPacker, SlotIndex, World},
};

/// The gap between what an entity was drawn as and what it became, both in the owner's view.
#[derive(Debug)]
struct Fade {
    id: AnyId,
    was: RowPacker,
    became: RowPacker,
    start: Duration,
    length: Duration,
}

/// Error smoothing: each correction becomes an offset that decays to nothing.
#[derive(Debug)]
pub(super) struct Smoother {
    /// By kind and slot.
    fades: FxHashMap<(u16, SlotIndex), Fade>,
    length: Duration,
}

impl Smoother {
    pub(super) fn new(length: Duration) -> Self {
        let fades = FxHashMap::default();
        Self { fades, length }
    }

    /// The entity as it is now, displaced by what is left of its fade. It leaves the entity so.
    pub(super) fn displaced(
        &self,
        world: &mut World,
        id: AnyId,
        slot: SlotIndex,
        now: Duration,
    ) -> Result<RowPacker, Malformed> {
        if let Some(fade) = self.fades.get(&(id.kind, slot))
            && world.find(fade.id) == Some(slot)
        {
            fade.apply(world, slot, now)?;
        }
        Ok(world.packed_exactly(id.kind, slot))
    }

    /// Starts to fade from `was` to the entity as it is now, unless it has teleported since. It has moved
    /// to a timeline that is `shift` from its last. Returns whether it glides.
    pub(super) fn start(
        &mut self,
        world: &mut World,
        id: AnyId,
        was: RowPacker,
        now: Duration,
        shift: Duration,
    ) -> bool {
        let Some(slot) = world.find(id) else {
            return false;
        };
        let became = world.packed_exactly(id.kind, slot);
        let layout = &world.registry.kind(id.kind).observer_view;
        // The gap between the offsets from two parents is no distance.
        let glides = !was.is_refused()
            && !became.is_refused()
            && (layout.teleports).is_some_and(|field| count(&was, field) == count(&became, field))
            && (layout.links.iter()).all(|&field| was.words_of(field) == became.words_of(field));
        // A correction in the middle of a longer fade does not hurry that.
        let last = self.fades.remove(&(id.kind, slot));
        let left = last.map_or(Duration::ZERO, |it| {
            (it.start + it.length).saturating_sub(now)
        });
        // A fade is fastest at its start. At this length, what moves steadily then just stops or doubles.
        let length = self.length.max(2 * shift).max(left);
        if glides && !self.length.is_zero() {
            let fade = Fade {
                id,
                was,
                became,
                start: now,
                length,
            };
            self.fades.insert((id.kind, slot), fade);
        }
        glides
    }

    pub(super) fn is_fading(&self, world: &World, id: AnyId) -> bool {
        world
            .find(id)
            .is_some_and(|slot| self.fades.contains_key(&(id.kind, slot)))
    }

    /// Displaces each fading entity, whose fields must have been freshly drawn.
    pub(super) fn draw(&mut self, world: &mut World, now: Duration) -> Result<(), Malformed> {
        self.fades.retain(|&(_, slot), fade| {
            world.find(fade.id) == Some(slot)
                && now - fade.start < fade.length
                && !fade.has_teleported(world, slot)
        });
        (self.fades.iter()).try_for_each(|(&(_, slot), fade)| fade.apply(world, slot, now))
    }
}

impl Fade {
    fn apply(&self, world: &mut World, slot: SlotIndex, now: Duration) -> Result<(), Malformed> {
        // The gap closes ever more slowly, so that the end does not show.
        let elapsed = (now - self.start).div_duration_f32(self.length);
        let share = (1.0 - elapsed).max(0.0).powi(2);
        let registry = world.registry.clone();
        let layout = registry.kind(self.id.kind).view(true);
        // What the owner writes is the game's own value, and not one for drawing.
        let is_owner = world.owns(self.id);
        let is_drawn = |field: usize| !(is_owner && layout.fields[field].is_written);
        let from = |field| is_drawn(field).then(|| self.became.words_of(field));
        let to = |field| Some(self.was.words_of(field));
        let mut blender = Blender::new(layout, &from, &to, Blend::Offset(share));
        world.table_mut(self.id.kind).disturb(slot);
        world.blend(self.id.kind, slot, &mut blender)
    }

    fn has_teleported(&self, world: &World, slot: SlotIndex) -> bool {
        let now = Jumps(world.table(self.id.kind).slots[slot].teleports).teleports();
        let field = world.registry.kind(self.id.kind).observer_view.teleports;
        field.is_some_and(|field| count(&self.became, field) != now)
    }
}

/// The count of teleports that is in this field.
fn count(fields: &RowPacker, field: usize) -> u16 {
    Jumps(fields.words_of(field)[0]).teleports()
}
