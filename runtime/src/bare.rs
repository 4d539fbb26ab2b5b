//! A game with nothing in it.

use crate::net_game;

/// A game with no entities, for a program that wants only connections and
/// [messages](crate::Session::send), with no macro and no schema file.
///
/// Use [`Config::content`](crate::Config::content) to keep different programs apart.
#[net_game(schema = "bare.toml")]
#[derive(Clone, Copy, Debug, Default)]
pub struct Bare;
