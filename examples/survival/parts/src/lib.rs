//! Parts and an entity that any game can use. This crate has no schema file, and names no game.

mod deposit;
mod health;
mod interactable;
mod inventory;

use tickwire::prelude::*;

pub use self::{
    deposit::{Deposit, Loot},
    health::Health,
    interactable::{Interactable, REACH},
    inventory::{Inventory, Item, Stack},
};

/// The server's answer to a player: the items that the request was about, or why it did nothing.
pub type Reply = Result<Stack, Refusal>;

/// Why the server did not do as it was asked.
#[derive(Wire, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The player is not within [`REACH`].
    TooFar,
    /// It cannot be used again yet.
    NotReady,
    /// An inventory does not hold these.
    Lacks(Stack),
    /// An inventory has no room for these.
    NoRoom(Stack),
    /// There is no such thing to be had, or no longer.
    Unavailable,
}
