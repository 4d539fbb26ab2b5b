//! A small hidden-role game: its rules, its bots, and an audit of what each client is told.
//!
//! Nothing here draws or reads a clock, so the program and the tests run the same game.

pub mod audit;
pub mod bot;
pub mod game;
pub mod report;
pub mod round;
