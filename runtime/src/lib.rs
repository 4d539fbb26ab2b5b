//! Multiplayer for Rust games, in any engine.
//!
//! A game annotates plain structs and methods, and keeps one schema file, `net.toml`. A [`Session`]
//! then keeps every player's entities equal to the server's, and carries their calls and inputs.
//!
//! | To | Read |
//! |---|---|
//! | declare the game and its entities | [`net_game`], [`net_entity`] |
//! | send your own types | [`Wire`](trait@Wire), [`codec`] |
//! | run the main loop | [`Session`], [`Config`], [`Event`] |
//! | write handlers | [`Cx`], [`ServerCx`], [`ClientCx`], [`World`] |
//! | test a game, or try it on a bad link | [`testing`], [`Link`] |

// Generated code names `::tickwire`, inside this crate too.
extern crate self as tickwire;

mod clock;
mod prediction;
mod replication;
mod rpc;
mod session;
pub mod testing;
mod transport;
mod wire;
mod world;

pub use glam;
pub use tickwire_macros::*;

#[cfg(feature = "physics")]
pub use crate::world::physics;
pub use crate::{
    clock::Tick,
    session::{Arrival, Config, Session, StartError, Status},
    transport::{Conditions, Link, Trace, TraceError},
    wire::{Button, Wire, codec},
    world::{
        AccessError, AnyId, ClientCx, Cx, Entity, Event, Game, Id, Interpolate, NoStamp, Past,
        PeerId, Reason, Role, ServerCx, SpawnError, Stats, Warning, World, interpolate_angle,
    },
};

/// What most files of a game need: `use tickwire::prelude::*`.
pub mod prelude {
    pub use glam::{Quat, Vec2, Vec3};

    pub use crate::{
        AnyId, Button, ClientCx, Config, Cx, Event, Id, Interpolate, Link, PeerId, Reason, Role,
        ServerCx, Session, Status, Tick, Warning, Wire, client_only, net_entity, net_game, on,
        predicted, rpc, server_only,
    };
}

/// What generated code needs. It is not part of the public API.
#[doc(hidden)]
pub mod __private {
    pub use tickwire_schema::{
        Definition, Delivery, Limits, Shape, Target, TypeField, Types, Variant,
    };

    pub use crate::{
        wire::{Codec, Malformed, Packer, Unpacker, codec::Predicted},
        world::{
            Blender, FieldList, Fields, Hook, Member, Methods, NoMethods, PeerHook, PosePart,
            Probe, Registry, RowPacker, RowReader, RpcSpec, WithDefault, WithoutDefault,
            call_clients, call_peers, call_server, has_channel, lists, on_change,
        },
    };
}
