//! Which of the server's entities sits where in one client's own blocks.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::seat::{BlockId, Seat, View, grown};
use crate::world::{AnyId, SLOTS, SlotIndex};

/// The seats of one kind and view.
#[derive(Debug, Default)]
struct Bench {
    epochs: Vec<u32>,
    /// The index of each occupant, or of the last.
    occupants: Vec<u32>,
    /// Lowest first, so that entities crowd into few blocks.
    vacant: BinaryHeap<Reverse<usize>>,
}

#[derive(Debug, Default)]
pub(super) struct Seating(Vec<Bench>);

impl Seating {
    pub(super) fn take(&mut self, id: AnyId, view: View) -> Seat {
        let bench = grown(&mut self.0, bench(id.kind, view));
        let position = bench.vacant.pop().map_or(bench.epochs.len(), |it| it.0);
        *grown(&mut bench.occupants, position) = id.index;
        let epoch = grown(&mut bench.epochs, position);
        *epoch = epoch.wrapping_add(1);
        Seat::at(id.kind, view, position, *epoch)
    }

    pub(super) fn free(&mut self, seat: Seat) {
        let bench = &mut self.0[bench(seat.block.kind, seat.block.view)];
        bench.vacant.push(Reverse(seat.position()));
    }

    /// Finds the server's slot of the entity in each filled slot of a block.
    #[inline]
    pub(super) fn occupants(&self, block: BlockId) -> impl Fn(usize) -> SlotIndex {
        let first = block.number as usize * SLOTS;
        let seated = (block.view != View::Shared)
            .then(|| &self.0[bench(block.kind, block.view)].occupants[first..]);
        move |slot| seated.map_or(first + slot, |seated| seated[slot] as SlotIndex)
    }
}

fn bench(kind: u16, view: View) -> usize {
    usize::from(kind) * 2 + usize::from(view == View::Owner)
}
