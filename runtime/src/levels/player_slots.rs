//! The authored entities that the server hands to players.

use crate::{
    protocol::{AnyId, PeerId},
    world::{Host, World},
};

#[derive(Debug)]
struct PlayerSlot {
    id: AnyId,
    layer: u32,
    /// The peer that has it, or had it until the game took it away.
    holder: Option<PeerId>,
    /// Whether the game has changed its owner, after which Tickwire never does.
    is_assigned: bool,
}

#[derive(Debug, Default)]
pub(super) struct PlayerSlots {
    /// In the order that they were placed.
    slots: Vec<PlayerSlot>,
}

impl PlayerSlots {
    pub(super) fn add(&mut self, id: AnyId, layer: u32) {
        self.slots.push(PlayerSlot {
            id,
            layer,
            holder: None,
            is_assigned: false,
        });
    }

    pub(super) fn remove_layer(&mut self, layer: u32) {
        self.slots.retain(|slot| slot.layer != layer);
    }

    /// The game has changed an entity's owner.
    pub(super) fn assign(&mut self, id: AnyId, owner: Option<PeerId>) {
        if let Some(slot) = self.slots.iter_mut().find(|slot| slot.id == id) {
            (slot.holder, slot.is_assigned) = (owner.or(slot.holder), true);
        }
    }
}

impl World {
    /// Gives each peer that has no slot the first that is free: the host, and then in order of
    /// joining. The first slot waits for a host that is still joining.
    pub(super) fn hand_out_slots(&mut self) {
        let (slots, host) = (&self.levels().slots.slots, self.host);
        if slots.is_empty() {
            return;
        }
        let mut waiting = self.peers();
        waiting.retain(|&peer| slots.iter().all(|slot| slot.holder != Some(peer)));
        waiting.sort_by_key(|&peer| host != Host::Joined(peer));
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

    pub(super) fn free_slots_of(&mut self, peer: PeerId) {
        for slot in &mut self.levels_mut().slots.slots {
            slot.holder.take_if(|holder| *holder == peer);
        }
        self.hand_out_slots();
    }
}
