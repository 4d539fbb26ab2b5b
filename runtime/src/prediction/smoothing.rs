//! Fades out the jump that a correction, or a change of owner, would show.

use std::{collections::BTreeMap, time::Duration};

use crate::{
    protocol::AnyId,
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
}

/// Error smoothing: each correction becomes an offset that decays to nothing.
#[derive(Debug)]
pub(super) struct Smoother {
    /// By kind and slot.
    fades: BTreeMap<(u16, SlotIndex), Fade>,
    length: Duration,
}

impl Smoother {
    pub(super) fn new(length: Duration) -> Self {
        let fades = BTreeMap::new();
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
            fade.apply(world, slot, self.share(fade, now))?;
        }
        Ok(world.packed_exactly(id.kind, slot))
    }

    /// Starts to fade from `was` to the entity as it is now, unless it has teleported since.
    pub(super) fn start(&mut self, world: &mut World, id: AnyId, was: RowPacker, now: Duration) {
        let Some(slot) = world.find(id) else { return };
        let became = world.packed_exactly(id.kind, slot);
        let teleports = world.registry.kind(id.kind).observer_view.teleports;
        let glides = teleports.is_some_and(|field| was.words_of(field) == became.words_of(field));
        self.fades.remove(&(id.kind, slot));
        if glides && !was.is_refused() && !became.is_refused() {
            let fade = Fade {
                id,
                was,
                became,
                start: now,
            };
            self.fades.insert((id.kind, slot), fade);
        }
    }

    /// Displaces each fading entity, whose fields must have been freshly drawn.
    pub(super) fn draw(&mut self, world: &mut World, now: Duration) -> Result<(), Malformed> {
        self.fades.retain(|&(_, slot), fade| {
            world.find(fade.id) == Some(slot)
                && now - fade.start < self.length
                && !fade.has_teleported(world, slot)
        });
        self.fades
            .iter()
            .try_for_each(|(&(_, slot), fade)| fade.apply(world, slot, self.share(fade, now)))
    }

    /// How much of the gap is left. It slows as it closes, so that the end does not show.
    fn share(&self, fade: &Fade, now: Duration) -> f32 {
        let elapsed = (now - fade.start).div_duration_f32(self.length);
        (1.0 - elapsed).max(0.0).powi(2)
    }
}

impl Fade {
    fn apply(&self, world: &mut World, slot: SlotIndex, share: f32) -> Result<(), Malformed> {
        let registry = world.registry.clone();
        let layout = registry.kind(self.id.kind).view(true);
        let from = |field| Some(self.became.words_of(field));
        let to = |field| Some(self.was.words_of(field));
        let mut blender = Blender::new(layout, &from, &to, Blend::Offset(share));
        world.table_mut(self.id.kind).slots[slot].is_blended = true;
        world.blend(self.id.kind, slot, &mut blender)
    }

    fn has_teleported(&self, world: &World, slot: SlotIndex) -> bool {
        let count = world.table(self.id.kind).slots[slot].teleports;
        let field = world.registry.kind(self.id.kind).observer_view.teleports;
        field.is_some_and(|field| self.became.words_of(field) != [count])
    }
}
