//! Multiplayer for Rust games, in any engine.
//!
//! A game annotates plain structs and methods, and keeps one schema file, `net.toml`. A [`Session`]
//! then keeps every player's entities equal to the server's, and carries their calls and inputs.
//!
//! # A tour
//!
//! ## 1. Declare the game
//!
//! The schema file lists the types, and attributes say the rest. Other examples use this game too.
//!
//! ```toml
#![doc = include_str!("../doc-examples/house.toml")]
//! ```
//! ```
#![doc = include_str!("../doc-examples/house.rs")]
//! # fn main() { assert!(Sim::new(House, 1, Link::perfect()).clients[0].mine::<Player>().is_some()) }
//! ```
#![doc = include_str!("../doc-examples/tour.md")]
//! | To | Read |
//! |---|---|
//! | declare the game and its entities | [`net_game`], [`net_entity`] |
//! | share fields and handlers between entities | [`net_part`], [`Transform`] |
//! | get an answer to a call | [`Pending`] |
//! | send your own types | [`Wire`](trait@Wire), [`codec`] |
//! | run the main loop | [`Session`], [`Config`], [`Event`] |
//! | write handlers | [`Cx`], [`ServerCx`], [`ClientCx`], [`World`] |
//! | hide things from players | [`Interest`], [`ServerCx::set_relevance`] |
//! | build levels | [`Layer`], [`Cx::place`] |
//! | send bytes | [`Session::send`], [`Bare`] |
//! | play a rollback or lockstep match | [`rollback`](mod@rollback) |
//! | save and load a world | [`save`](mod@save) |
//! | record a session, and watch it | [`replay`] |
//! | let players talk | [`voice`] |
//! | play over the internet | [`Config::relay`], [`Admission`], [`Config::resume_grace`] |
//! | let players find a game, and play on without its host | [`discovery`], [`Config::host_migration`] |
//! | join an engine or another language to a game | [`reflect`], [`monitor`] |
//! | see what each field costs | [`Session::capture`], [`testing::check_lock`] |
//! | test a game, or try it on a bad link | [`testing`], [`Link`] |
//!
//! The traits that macros implement, such as [`Wire`](trait@Wire), [`Entity`] and [`Rollback`], have
//! hidden items that may change in any release. Name those traits in bounds, but implement them only
//! through the macros.

// Generated code names `::tickwire`, inside this crate too.
extern crate self as tickwire;

mod auth;
mod bare;
mod capture;
mod clock;
mod config;
#[cfg(quic)]
pub mod discovery;
#[cfg(feature = "headless")]
pub mod headless;
#[cfg(feature = "cli")]
mod inspect;
mod interest;
mod levels;
mod messages;
#[cfg(quic)]
mod migration;
pub mod monitor;
#[cfg(feature = "physics")]
pub mod physics;
mod pool;
mod prediction;
mod protocol;
pub mod reflect;
mod rejoin;
pub mod replay;
mod replication;
pub mod rollback;
mod round_trips;
mod rpc;
pub mod save;
mod session;
pub mod testing;
mod transform;
pub mod transport;
pub mod voice;
mod wire;
mod world;

pub use glam;
pub use tickwire_macros::*;

#[cfg(feature = "tokens")]
pub use crate::auth::token;
#[cfg(feature = "physics")]
pub use crate::physics::Contact;
#[cfg(online)]
pub use crate::transport::{Authorities, Fingerprint, KeyError};
#[cfg(quic)]
pub use crate::transport::{Certificate, relay};
pub use crate::{
    auth::{Admission, Applicant, Identity, Requirement},
    bare::Bare,
    capture::create_recording,
    clock::Tick,
    config::Config,
    interest::{Interest, Relevance, Sightline, Viewpoint},
    levels::{Layer, LayerLoad},
    messages::{DecodeError, Message, MessageKind, Progress, SendError, To, Transfer},
    prediction::{Cause, Correction, NoStamp, Past, Predict},
    protocol::{AnyId, Denial, PeerId, Reason, Stats, Withheld},
    replication::{Interpolate, interpolate_angle},
    rollback::{
        Frame, Inputs, Match, MatchConfig, MatchCx, MatchEvent, MatchId, Orders, Outcome, Rollback,
        Slot,
    },
    rpc::{NoReply, Pending},
    session::{Arrival, Load, Start, StartError},
    transform::Transform,
    transport::{Conditions, Link, LobbyCode, LobbyCodeError, Trace, TraceError, TransportKind},
    wire::{Button, Wire, codec},
    world::{
        AccessError, AnyEntity, ClientCx, Cx, Entity, EntityOf, Event, Game, Id, InGame, Networked,
        Part, PartOwner, Role, ServerCx, Session, SpawnError, Status, Warning, World,
    },
};

/// What most files of a game need: `use tickwire::prelude::*`.
pub mod prelude {
    pub use glam::{Quat, Vec2, Vec3};

    pub use crate::{
        AnyId, Button, ClientCx, Config, Cx, Event, Frame, Id, Inputs, Interest, Interpolate,
        Layer, LayerLoad, Link, MatchConfig, MatchCx, MatchEvent, MatchId, Message, MessageKind,
        NoReply, Orders, Outcome, PeerId, Pending, Reason, Relevance, Role, ServerCx, Session,
        Slot, Status, Tick, To, Warning, Wire, World, client_only, collider, net_entity, net_game,
        net_part, on, part, predicted, replicated, rigid_body, rollback, rpc, save, server_only,
    };
}

/// What generated code needs. It is not part of the public API.
#[doc(hidden)]
pub mod __private {
    pub use inventory::submit;
    pub use tickwire_schema::{
        Definition, Delivery, Limits, Shape, Target, TypeField, Types, Variant,
    };

    pub use crate::{
        rollback::private::*,
        rpc::Annotated,
        save::{Migration, SavedResource},
        wire::{
            Codec, Malformed, Member, Packer, Unpacker,
            codec::{Placed, Predicted, Unknown},
            evolve,
        },
        world::{
            AnyGame, AnyPart, Asks, Blender, Block, Concealment, EntityList, FieldList, Fields,
            Fits, HasChannel, HasNeeds, Held, Hook, ImplBlock, ListedUnderEntities, Lists, Methods,
            PartList, PosePart, Probe, ProbeFallback, Registry, RowPacker, RowReader, RpcSpec,
            SavedList, Scoped, Settings, TypeInfo, is_entity, is_local, is_visible, known,
            known_mut, on_change, refuses,
        },
    };

    /// What the `tickwire` command needs.
    #[cfg(feature = "cli")]
    pub mod decode {
        pub use crate::inspect::*;
    }
}
