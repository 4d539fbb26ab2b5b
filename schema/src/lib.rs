//! The schema file and the protocol description, shared by Tickwire's macros and runtime.

#[cfg(feature = "file")]
pub mod spelling;

mod shape;

pub use shape::{Definition, Field, Grid, Shape, Types, Variant};
