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

mod client;
mod coding;
mod history;
mod interpolate;
mod sample;
mod server;
mod writes;

pub use self::interpolate::{Interpolate, interpolate_angle};
pub(crate) use self::{
    client::replica::{Replica, ViewTime, lag_of},
    coding::change::EntityEvent,
    history::{BlockHistory, BlockSnapshot},
    sample::{Sample, Trail},
    server::{
        archive::{Archive, Rewindable},
        disclosures::{Knowledge, Spell},
        publisher::Publisher,
        subscriber::{Outlet, SendContext},
    },
    writes::{WriteBuffer, WriteSender},
};
#[cfg(feature = "cli")]
pub(crate) use self::{
    client::state_decoder::{News, Sighting, StateDecoder},
    writes::read_write,
};
use self::{
    server::{Subscriber, disclosures::Disclosures, subscriber::Sent},
    writes::OwnerWrites,
};
use crate::{
    clock::Tick,
    protocol::{AnyId, SpawnKey, TypeRegistry},
    world::{Lifecycle, SlotIndex, World},
};

/// What a client's replica tells the features that [observe](World::observe) it.
#[derive(Clone, Copy)]
pub(crate) enum ReplicaEvent {
    /// The server's spawn of this tick has the key by which the client may have predicted it. An
    /// observer that finds the prediction gives it the id.
    Spawning(SpawnKey, AnyId, Tick),
    /// The client is about to gain or lose the entity in this slot.
    Handover(AnyId, SlotIndex),
}

pub(crate) fn install(world: &mut World) {
    world.features.insert(Rewindable::default());
    world.features.insert(OwnerWrites::default());
    world.observe(|world, event| {
        if let Lifecycle::Owned(id, _) | Lifecycle::Vacated(id) = event {
            world.state_mut::<OwnerWrites>().accepted.remove(&id);
        }
    });
}

/// How many frames of a block both sides keep: a little over a second's worth.
///
/// A client holds a subset of the server's frames, so a frame that it acknowledged and that the
/// server still has is one that the client still has.
fn frames_kept(registry: &TypeRegistry) -> usize {
    (registry.protocol.send_rate as usize * 5 / 4).max(16)
}
