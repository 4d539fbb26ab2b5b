//! Keeps each client's entities equal to the server's.
//!
//! Entities of one type sit in *blocks* of 64 slots. Whenever state is sent, the [`Publisher`]
//! records a *frame* of each block that changed. A client is sent a *chunk*: the newest frame, as a
//! delta from frames that it has acknowledged. Spawns, despawns and changes of owner are
//! [`EntityEvent`]s on the ordered stream, and carry the entity's row, so an entity that never changes
//! appears in no chunk. The [`Replica`] stores what arrives and shows it when it is due.
//!
//! Every client shares the blocks of the observers' view. Where an owner is sent more, it has
//! private blocks that hold all that it sees of those entities, so their updates stay atomic. Once
//! a world can hide entities, each client also has *filtered* blocks, which copy from the shared
//! ones the rows that it may see. Nothing that it is sent then depends on the others.

mod allocator;
mod backlog;
mod block;
mod budget;
mod change;
mod chunk;
mod columns;
mod delivery;
mod handle;
mod priority;
mod publisher;
mod replica;
#[cfg(feature = "cli")]
mod state_decoder;
mod subscriber;
mod subset;
mod writes;

pub(crate) use self::{
    budget::{Allowance, Budget, Streams},
    change::EntityEvent,
    publisher::Publisher,
    replica::{Replica, ViewTime},
    subscriber::{Outlet, SendContext, Sent, Subscriber},
    writes::{WriteBuffer, WriteSender},
};
#[cfg(feature = "cli")]
pub(crate) use self::{
    state_decoder::{News, Sighting, StateDecoder},
    writes::read_write,
};
use crate::protocol::TypeRegistry;

/// How many frames of a block both sides keep: a little over a second's worth.
///
/// A client holds a subset of the server's frames, so a frame that it acknowledged and that the
/// server still has is one that the client still has.
fn frames_kept(registry: &TypeRegistry) -> usize {
    (registry.protocol.send_rate as usize * 5 / 4).max(16)
}
