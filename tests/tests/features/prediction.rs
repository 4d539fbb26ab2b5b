//! Inputs, reconciliation, predicted spawns and lag compensation.

mod inputs;
mod margin;
mod projectiles;
mod rates;
mod reconciliation;
mod rewind;
mod steps;
