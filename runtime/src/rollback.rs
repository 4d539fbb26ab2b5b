//! Matches in which every peer simulates, and only inputs travel.
//!
//! | To | Read |
//! |---|---|
//! | declare a match's state and rules | [`#[rollback]`](macro@crate::rollback), [`MatchCx`] |
//! | start one | [`ServerCx::start_match`](crate::ServerCx::start_match), [`MatchConfig`] |
//! | play and draw it | [`Session::match_view`](crate::Session::match_view), [`MatchEvent`], [`MatchInfo`] |
//! | stay deterministic | [`Random`], [`math`], [`SyncTest`], [`Desync`] |
//! | watch it again | [`Replay`] |
//!
//! `docs/guides/rollback.md` is the manual.

// The server's `MatchServer` owns the log: one entry for each slot and frame, which says the input and
// the orders, or that the player was away. Each `Player` runs a `Timeline` over its copy of that log,
// and guesses what it lacks.

mod client;
mod config;
mod context;
mod controls;
mod datagram;
mod desync;
mod effects;
mod entry;
mod error;
mod event;
mod feed;
mod framing;
mod history;
mod id;
mod kind;
mod log;
mod machine;
mod match_server;
pub mod math;
mod message;
#[cfg(feature = "physics")]
mod physics;
mod player;
mod random;
mod replay;
mod server;
mod server_cx;
mod session;
mod state;
mod sync_test;
mod timeline;

/// The physics engine, whose `PhysicsWorld` and handles may be fields of a match.
#[cfg(feature = "physics")]
pub use rapier3d;

pub(crate) use self::{
    client::{postpone, reconnect},
    entry::{handle_down, handle_up, play, serve},
    framing::MATCH_HEAD,
    server::{is_owed_state, sever},
};
pub use self::{
    config::MatchConfig,
    context::{Inputs, MatchCx, Orders},
    desync::{Desync, Difference},
    error::MatchError,
    event::{MatchEvent, MatchInfo, Outcome, Phase},
    id::{Frame, MatchId, Slot, SlotToken},
    kind::Match,
    random::Random,
    replay::{Replay, ReplayError},
    state::Rollback,
    sync_test::SyncTest,
};

/// What generated code needs.
pub(crate) mod private {
    pub use super::{
        desync::Differ,
        kind::{HasInput, HasOrder, Listed, Rules, register_match},
        state::{Loader, Outline, Restorer, Saver, ViaSerde, WithCopy, WithoutCopy},
    };
}
