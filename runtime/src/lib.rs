//! Multiplayer for Rust games, in any engine.

mod transport;
