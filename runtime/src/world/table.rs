//! The entities of one type in one world.

use std::{
    any::Any,
    cmp::Reverse,
    collections::{BTreeSet, BinaryHeap},
};

use rustc_hash::FxHashMap;

use super::SlotSet;
use crate::protocol::{AnyId, PeerId, SLOTS, Slots, SpawnKey, each_slot};

/// Where a world keeps an entity. On the server it is the index in the entity's id.
pub(crate) type SlotIndex = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Presence {
    Vacant,
    Live,
    /// Despawned on the server, and kept until clients have been told its last state.
    Departed,
}

/// What a table knows of an entity besides its value.
#[derive(Clone, Debug)]
pub(crate) struct Slot {
    pub(crate) id: AnyId,
    pub(crate) presence: Presence,
    pub(crate) owner: Option<PeerId>,
    /// The peer that it was spawned for, and leaves with.
    pub(crate) avatar_of: Option<PeerId>,
    /// Whether the last authority hook to run was `authority_gained`.
    pub(super) has_authority: bool,
    /// Its [`Jumps`](crate::protocol::Jumps).
    pub(crate) teleports: u32,
    /// On the server: the key by which its owner predicted it.
    pub(crate) spawn_key: Option<SpawnKey>,
    /// On a client: the id that it had while it was provisional.
    pub(crate) alias: Option<AnyId>,
    /// On a client: its own step has despawned it, and the server has yet to agree.
    pub(crate) is_hidden: bool,
    /// On a client: it is not its own, and its predicted fields are predicted all the same.
    pub(crate) is_guest: bool,
    /// On a client: its interpolated fields hold values other than the server's last.
    pub(crate) is_blended: bool,
    /// On the server: it is out of the world until its player returns, and keeps its value and its slot.
    pub(crate) is_parked: bool,
}

impl Slot {
    fn new(id: AnyId, presence: Presence, owner: Option<PeerId>) -> Self {
        Self {
            id,
            presence,
            owner,
            avatar_of: owner,
            has_authority: false,
            teleports: 0,
            spawn_key: None,
            alias: None,
            is_hidden: false,
            is_guest: false,
            is_blended: false,
            is_parked: false,
        }
    }

    /// Whether the game sees it.
    pub(crate) fn is_visible(&self) -> bool {
        self.presence == Presence::Live && !self.is_hidden
    }
}

/// A generational arena of the entities of one type, with a dirty bit for each.
pub(crate) struct Table {
    kind: u16,
    pub(crate) slots: Vec<Slot>,
    /// A `Vec<Option<T>>`, as long as `slots`. An entity is taken out while its handler runs.
    values: Box<dyn Any + Send + Sync>,
    /// A bit for each slot that is not vacant, so that those that a crowd has left cost no time.
    occupied: Vec<Slots>,
    /// Lowest first, so that entities crowd into few blocks.
    vacant: BinaryHeap<Reverse<SlotIndex>>,
    /// A client's entities whose slot is not their index.
    displaced: FxHashMap<AnyId, SlotIndex>,
    /// The slots that peers own.
    owned: BTreeSet<(PeerId, SlotIndex)>,
    /// The slots that the game has had mutable access to since they were last taken.
    touched: SlotSet,
    /// On a client: the slots that have been [disturbed](Self::disturb) since they were last drawn.
    pub(crate) disturbed: Vec<SlotIndex>,
    /// While a view follows the world: the slots that may not look as they did when it last read them.
    pub(crate) unviewed: Option<SlotSet>,
    /// Kept for a type that has colliders.
    #[cfg(feature = "physics")]
    pub(crate) journal: Option<super::journal::Journal>,
}

impl Table {
    pub(super) fn new<T: Send + Sync + 'static>(kind: u16) -> Self {
        Self {
            kind,
            slots: Vec::new(),
            values: Box::new(Vec::<Option<T>>::new()),
            occupied: Vec::new(),
            disturbed: Vec::new(),
            vacant: BinaryHeap::new(),
            displaced: FxHashMap::default(),
            owned: BTreeSet::new(),
            touched: SlotSet::default(),
            unviewed: None,
            #[cfg(feature = "physics")]
            journal: None,
        }
    }

    /// The values, or none at all if `T` is a type of another game.
    #[inline]
    pub(crate) fn values<T: 'static>(&self) -> &[Option<T>] {
        (self.values.downcast_ref::<Vec<Option<T>>>()).map_or(&[], Vec::as_slice)
    }

    #[inline]
    pub(crate) fn values_mut<T: 'static>(&mut self) -> &mut Vec<Option<T>> {
        (self.values.downcast_mut()).expect("an entity's kind number names its own table")
    }

    /// The slot of a live entity.
    #[inline]
    pub(crate) fn find(&self, id: AnyId) -> Option<SlotIndex> {
        let index = id.index as usize;
        match self.slots.get(index) {
            Some(slot) if slot.id == id && slot.presence == Presence::Live => Some(index),
            _ => self.displaced.get(&id).copied(),
        }
    }

    pub(crate) fn live(&self) -> impl Iterator<Item = (SlotIndex, &Slot)> {
        let blocks = self.occupied.iter().enumerate();
        (blocks.flat_map(|(block, &bits)| each_slot(bits).map(move |it| block * SLOTS + it)))
            .map(|index| (index, &self.slots[index]))
            .filter(|(_, slot)| slot.presence == Presence::Live)
    }

    /// Adds an entity under the server's `id` or, on the server, under a new one.
    pub(crate) fn insert<T: 'static>(
        &mut self,
        value: T,
        id: Option<AnyId>,
        owner: Option<PeerId>,
    ) -> SlotIndex {
        let index = self.vacant.pop().map_or(self.slots.len(), |it| it.0);
        let id = id.unwrap_or_else(|| AnyId {
            kind: self.kind,
            index: index as u32,
            generation: self.slots.get(index).map_or(0, |slot| slot.id.generation) + 1,
        });
        let slot = Slot::new(id, Presence::Live, owner);
        if index == self.slots.len() {
            self.push(slot, Some(value));
        } else {
            self.slots[index] = slot;
            self.values_mut()[index] = Some(value);
        }
        self.occupied[index / SLOTS] |= 1 << (index % SLOTS);
        self.note_change(index);
        self.owned.extend(owner.map(|peer| (peer, index)));
        if id.index as usize != index {
            self.displaced.insert(id, index);
        }
        index
    }

    fn push<T: 'static>(&mut self, slot: Slot, value: Option<T>) {
        let index = self.slots.len();
        self.slots.push(slot);
        self.occupied.resize(index / SLOTS + 1, 0);
        self.touched.make_room(index);
        if let Some(unviewed) = &mut self.unviewed {
            unviewed.make_room(index);
        }
        self.values_mut().push(value);
    }

    /// Adds the next slot of a table that is being loaded.
    pub(crate) fn push_saved<T: 'static>(&mut self, generation: u32, value: Option<T>) {
        let (index, is_live) = (self.slots.len(), value.is_some());
        let id = AnyId {
            kind: self.kind,
            index: index as u32,
            generation,
        };
        self.push(Slot::new(id, Presence::Vacant, None), value);
        if is_live {
            self.revive(index);
        } else if generation < u32::MAX {
            self.vacant.push(Reverse(index));
        }
    }

    pub(super) fn unpark(&mut self, index: SlotIndex, owner: PeerId) {
        self.slots[index].is_parked = false;
        self.revive(index);
        self.set_owner(index, Some(owner));
    }

    fn revive(&mut self, index: SlotIndex) {
        self.slots[index].presence = Presence::Live;
        self.occupied[index / SLOTS] |= 1 << (index % SLOTS);
        self.touch(index);
        self.note_change(index);
    }

    /// The slots that `peer` owns, in order. On the server some may have departed.
    pub(crate) fn owned_by(&self, peer: PeerId) -> impl Iterator<Item = SlotIndex> {
        let owned = self.owned.range((peer, 0)..=(peer, SlotIndex::MAX));
        owned.map(|&(_, index)| index)
    }

    /// Returns the owner before.
    pub(crate) fn set_owner(&mut self, index: SlotIndex, owner: Option<PeerId>) -> Option<PeerId> {
        self.note_unviewed(index);
        let before = std::mem::replace(&mut self.slots[index].owner, owner);
        if let Some(peer) = before {
            self.owned.remove(&(peer, index));
        }
        self.owned.extend(owner.map(|peer| (peer, index)));
        before
    }

    /// Gives a provisional entity its real id. Both ids then find it.
    pub(crate) fn rename(&mut self, index: SlotIndex, id: AnyId) {
        let slot = &mut self.slots[index];
        slot.alias = Some(std::mem::replace(&mut slot.id, id));
        self.displaced.insert(id, index);
        self.note_unviewed(index);
    }

    pub(crate) fn vacate<T: 'static>(&mut self, index: SlotIndex) {
        if !self.slots[index].is_parked {
            self.values_mut::<T>()[index] = None;
        }
        self.occupied[index / SLOTS] &= !(1 << (index % SLOTS));
        self.set_owner(index, None);
        let slot = &mut self.slots[index];
        slot.presence = Presence::Vacant;
        self.displaced.remove(&slot.id);
        if let Some(alias) = slot.alias {
            self.displaced.remove(&alias);
        }
        // A slot that has used up its generations is retired, so that no id ever repeats.
        if slot.id.generation < u32::MAX && !slot.is_parked {
            self.vacant.push(Reverse(index));
        }
    }

    #[inline]
    pub(crate) fn touch(&mut self, index: SlotIndex) {
        self.touched.insert(index);
    }

    /// Says that a slot's interpolated fields hold values that the next drawing must replace.
    pub(crate) fn disturb(&mut self, index: SlotIndex) {
        if !std::mem::replace(&mut self.slots[index].is_blended, true) {
            self.disturbed.push(index);
        }
    }

    /// Says that the value in a slot has just been written.
    #[inline]
    pub(crate) fn note_change(&mut self, index: SlotIndex) {
        self.note_unviewed(index);
        #[cfg(feature = "physics")]
        if let Some(journal) = &mut self.journal {
            journal.note(index, self.slots.len());
        }
    }

    /// Says that a slot has another value, occupant, owner or parent.
    #[inline]
    pub(super) fn note_unviewed(&mut self, index: SlotIndex) {
        if let Some(unviewed) = &mut self.unviewed {
            unviewed.insert(index);
        }
    }

    pub(crate) fn touched(&self) -> impl Iterator<Item = SlotIndex> {
        self.touched.iter()
    }

    /// Moves the blocks with touched slots into `out`, in place of what it held.
    pub(crate) fn take_touched(&mut self, out: &mut Vec<(usize, Slots)>) {
        out.clear();
        out.extend(self.touched.drain());
    }
}
