//! Multiplayer for Rust games, in any engine.

// Generated code names `::tickwire`, inside this crate too.
extern crate self as tickwire;

mod transport;
mod wire;

pub use tickwire_macros::Wire;
pub use wire::{Button, Wire, codec};

/// What generated code needs. It is not part of the public API.
#[doc(hidden)]
pub mod __private {
    pub use tickwire_schema::{Definition, Shape, TypeField, Types, Variant};

    pub use crate::wire::{Codec, Malformed, Packer, Unpacker};
}
