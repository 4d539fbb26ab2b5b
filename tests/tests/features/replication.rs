//! Replicated fields, from the server's write to what a client draws.

mod bandwidth;
mod budget;
mod convergence;
mod fields;
mod interpolation;
mod lost_updates;
mod owner_writes;
mod sparse;
