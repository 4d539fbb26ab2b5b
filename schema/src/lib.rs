//! The schema file and the protocol description, shared by Tickwire's macros and runtime.
//!
//! Games depend on `tickwire` instead. This crate's API may change in any release.

#[cfg(feature = "file")]
pub mod file;
mod lock;
mod protocol;
mod shape;
#[cfg(feature = "file")]
pub mod spelling;
pub mod text;

pub use lock::Lock;
pub use protocol::{
    Audience, BUILT_IN_CHANNELS, Channel, Delivery, Difference, EntityType, Field, Limits,
    MAX_TICK_RATE, MatchType, Protocol, Rpc, TELEPORTS, Target, diff, differences, hash, rpc_id,
};
pub use shape::{Definition, Evolution, Field as TypeField, Grid, Shape, Types, Variant};
