//! The receiving side: a client's replica, and the inspector's decoder.

pub(super) mod replica;
#[cfg(feature = "cli")]
pub(super) mod state_decoder;
