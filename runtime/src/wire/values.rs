//! `Wire` for the types of the standard library and of glam.

mod containers;
mod maps;
mod maths;
mod scalars;
#[cfg(test)]
mod tests;

pub(super) use containers::{pack_list, pack_option, unpack_array, unpack_list, unpack_option};
pub(crate) use maps::{Entry, sort_entries};
pub(crate) use maths::glam_types;
