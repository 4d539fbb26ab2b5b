//! Tickwire's procedural macros. Games use them through the `tickwire` crate.

mod codec;
mod errors;
mod options;
