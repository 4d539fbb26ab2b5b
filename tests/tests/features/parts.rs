//! Parts, the types of libraries, and types with several annotated blocks.

mod blocks;
mod fields;
mod game;
mod handlers;
mod holders;
mod ids;
mod libraries;
mod queries;
