//! The bits of state: chunks of columns in datagrams, and the changes on the ordered stream.

pub(super) mod blobs;
pub(super) mod change;
pub(super) mod chunk;
pub(super) mod columns;
pub(super) mod handle;
mod rows;
mod subset;
mod templates;
