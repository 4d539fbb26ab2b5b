//! The authored entities that the server hands to players.

use crate::{
    protocol::{AnyId, PeerId},
    world::{Host, World},
};

#[derive(Clone, Copy, Debug, crate::Wire)]
pub(super) struct PlayerSlot {
    pub(super) id: AnyId,
    #[wire(skip)]
    #[save(skip)]
    pub(super) layer: u32,
    /// The peer that has it, or had it until the game took it away.
    pub(super) holder: Option<PeerId>,
    /// Whether the game has changed its owner, after which Tickwire never does.
    pub(super) is_assigned: bool,
    /// Whether it waits for its holder, who has left, to return.
    pub(super) is_reserved: bool,
}

#[derive(Debug, Default)]
pub(super) struct PlayerSlots {
    /// In the order that they were placed.
    pub(super) slots: Vec<PlayerSlot>,
}

impl PlayerSlots {
    pub(super) fn add(&mut self, id: AnyId, layer: u32) {
        self.slots.push(PlayerSlot {
            id,
            layer,
            holder: None,
            is_assigned: false,
            is_reserved: false,
        });
    }

    pub(super) fn remove_layer(&mut self, layer: u32) {
        self.slots.retain(|slot| slot.layer != layer);
    }

    /// The game has changed an entity's owner.
    pub(super) fn assign(&mut self, id: AnyId, owner: Option<PeerId>) {
        if let Some(slot) = self.slots.iter_mut().find(|slot| slot.id == id) {
            (slot.holder, slot.is_assigned) =
                (owner.or(slot.holder.filter(|_| !slot.is_reserved)), true);
            slot.is_reserved = false;
        }
    }
}

impl World {
    /// Gives each peer that has no slot the first that is free: the host, and then in order of
    /// joining. The first slot waits for a host that is still joining.
    pub(crate) fn hand_out_slots(&mut self) {
        let (slots, host) = (&self.levels().slots.slots, self.host);
        if slots.is_empty() || self.is_loading() {
            return;
        }
        let mut waiting = self.peers();
        waiting.retain(|&peer| slots.iter().all(|slot| slot.holder != Some(peer)));
        if let Some(place) = waiting.iter().position(|&peer| host == Host::Joined(peer)) {
            waiting[..=place].rotate_right(1);
        }
        let is_free = |slot: &PlayerSlot| {
            slot.holder.is_none() && !slot.is_assigned && self.contains(slot.id)
        };
        let free = (0..slots.len()).filter(|&index| is_free(&slots[index]));
        let free = free.skip(usize::from(host == Host::Joining));
        for (index, peer) in free.zip(waiting).collect::<Vec<_>>() {
            let slot = &mut self.levels_mut().slots.slots[index];
            slot.holder = Some(peer);
            let id = slot.id;
            self.set_owner_of_rig(id, Some(peer));
        }
    }

    /// Says whether a peer's slots wait for it while it is off the roster.
    pub(crate) fn reserve_slots_of(&mut self, peer: PeerId, is_reserved: bool) {
        let slots = self.levels_mut().slots.slots.iter_mut();
        slots
            .filter(|it| it.holder == Some(peer))
            .for_each(|it| it.is_reserved = is_reserved && !it.is_assigned);
    }

    pub(crate) fn free_slots_of(&mut self, peer: PeerId) {
        for slot in &mut self.levels_mut().slots.slots {
            slot.holder
                .take_if(|holder| *holder == peer && !slot.is_reserved);
        }
        self.hand_out_slots();
    }
}
