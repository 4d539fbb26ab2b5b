//! Finds the rows of a shared block that keep moving while most of their neighbours stand still.

use crate::protocol::Slots;

/// A row is a steady mover once it has changed in each of so many windows of so many sends. By then it
/// has cost about as much as its move to an active block does.
const WINDOW_SENDS: u64 = 4;
const STEADY_WINDOWS: u8 = 4;
/// A block is sparse if no more rows than this change in a window.
const MAX_SPARSE_ROWS: u32 = 16;

/// How the rows of one shared block have been moving, and which of them are in active blocks.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Activity {
    pub(super) promoted: Slots,
    /// Those of them that are recorded here too, until clients have surely heard of the move.
    pub(super) overlapping: Slots,
    window: u64,
    /// The rows that have changed in this window, and in each of so many before it.
    changed: Slots,
    steady: Slots,
    windows: u8,
}

impl Activity {
    /// The slots whose rows here are out of date.
    #[inline]
    pub(super) fn absent(&self) -> Slots {
        self.promoted & !self.overlapping
    }

    /// Notes the rows that have changed on a send. Returns the steady movers, if the block is sparse.
    #[inline]
    pub(super) fn note(&mut self, send: u64, changed: Slots) -> Slots {
        let last = std::mem::replace(&mut self.window, send / WINDOW_SENDS);
        if last != self.window {
            let ended = std::mem::take(&mut self.changed);
            (self.steady, self.windows) = match self.steady & ended {
                _ if last + 1 != self.window || ended.count_ones() > MAX_SPARSE_ROWS => (0, 0),
                0 => (ended, 1),
                steady => (steady, self.windows.saturating_add(1)),
            };
        }
        self.changed |= changed & !self.promoted;
        match self.windows >= STEADY_WINDOWS {
            true => self.steady & !self.promoted,
            false => 0,
        }
    }
}
