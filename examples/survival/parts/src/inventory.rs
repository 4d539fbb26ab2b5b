use std::collections::BTreeMap;

use tickwire::prelude::*;

use crate::Refusal;

/// A kind of item. Each game numbers its own.
#[derive(Wire, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Item(pub u8);

impl Item {
    /// `count` of this item.
    pub const fn times(self, count: u8) -> Stack {
        Stack { item: self, count }
    }
}

/// Some items of one kind.
#[derive(Wire, Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stack {
    /// Which kind.
    pub item: Item,
    /// How many.
    pub count: u8,
}

/// Up to 255 of each item. Only its owner is told what it holds.
#[net_part]
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inventory {
    #[replicated(to = Owner)]
    counts: BTreeMap<Item, u8>,
}

impl Inventory {
    /// How many of an item it holds.
    pub fn count(&self, item: Item) -> u8 {
        self.counts.get(&item).copied().unwrap_or(0)
    }

    /// Whether it holds at least these.
    pub fn has(&self, stack: Stack) -> bool {
        self.count(stack.item) >= stack.count
    }

    /// Takes out all of `lose` and puts in all of `gain`, or else changes nothing.
    pub fn exchange(&mut self, lose: &[Stack], gain: &[Stack]) -> Result<(), Refusal> {
        let mut after = self.counts.clone();
        for &stack in lose {
            let held = after.entry(stack.item).or_default();
            *held = held.checked_sub(stack.count).ok_or(Refusal::Lacks(stack))?;
        }
        for &stack in gain {
            let held = after.entry(stack.item).or_default();
            *held = (held.checked_add(stack.count)).ok_or(Refusal::NoRoom(stack))?;
        }
        after.retain(|_, count| *count > 0);
        self.counts = after;
        Ok(())
    }
}
