//! Here there is no crate called `tickwire`, and every macro still works.

#![cfg(test)]
#![deny(warnings, clippy::pedantic)]

#[path = "../../tests/legal/no_prelude.rs"]
mod game;

use game_net as runtime;
