//! The bits of state: chunks of columns in datagrams, and the changes on the ordered stream.

pub(super) mod change;
pub(super) mod chunk;
pub(super) mod columns;
pub(super) mod handle;
pub(super) mod subset;
