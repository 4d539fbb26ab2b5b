//! A ball game for up to eight, with a buggy that has a passenger seat, and a moving platform.

#![allow(missing_docs, reason = "the game's fields explain themselves")]

pub mod bot;
pub mod game;
pub mod measure;
