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
//!
//! Entities that keep moving among neighbours that do not are gathered in *active* blocks.

mod client;
mod coding;
mod history;
mod interpolate;
mod sample;
mod server;
mod writes;

#[cfg(feature = "cli")]
pub(crate) use self::client::state_decoder::{News, Sighting, StateDecoder};
pub use self::interpolate::{Interpolate, interpolate_angle};
pub(crate) use self::{
    client::replica::{Replica, ViewTime, lag_of},
    coding::change::EntityEvent,
    history::{BlockHistory, BlockSnapshot},
    sample::{Sample, Trail, blend_last_leg},
    server::{
        archive::{Archive, Rewindable},
        disclosures::{Knowledge, Spell},
        publisher::{Publisher, Recipient, StandIn},
        subscriber::{Outlet, SendContext, Sent, Turn},
    },
    writes::{Overruled, OwnerWrite, WriteBuffer, WriteSender, read_write},
};
use self::{
    server::{Subscriber, disclosures::Disclosures},
    writes::OwnerWrites,
};
use crate::{
    clock::Tick,
    protocol::{AnyId, SpawnKey},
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
