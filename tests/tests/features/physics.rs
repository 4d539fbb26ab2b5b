//! Colliders, queries, rigid bodies and characters.

mod bodies;
mod character;
mod layers;
mod queries;
mod rate;
mod rewind;
