//! The schema file and the protocol description, shared by Tickwire's macros and runtime.

#[cfg(feature = "file")]
pub mod file;
mod protocol;
mod shape;
#[cfg(feature = "file")]
pub mod spelling;

pub use protocol::{
    Audience, BUILT_IN_CHANNELS, Channel, Delivery, EntityType, Field, Limits, MatchType, Protocol,
    Rpc, Target, diff, hash, rpc_id,
};
pub use shape::{Definition, Field as TypeField, Grid, Shape, Types, Variant};
