//! A small shooter: its rules, its bots, and a count of how well its hits are judged.
//!
//! Nothing here draws or reads a clock, so the program and the tests run the same game.

pub mod bot;
pub mod game;
pub mod tally;
