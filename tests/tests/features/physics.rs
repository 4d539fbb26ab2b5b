//! Colliders, queries, rigid bodies and characters.

mod bodies;
mod broad_phase;
mod character;
mod layers;
mod mechanisms;
mod queries;
mod rate;
mod rewind;
