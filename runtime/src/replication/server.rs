//! The server's side: records blocks, and tracks what each client has and should be sent next.

mod active_set;
mod activity;
mod allocator;
pub(super) mod archive;
pub(super) mod backlog;
pub(super) mod block;
pub(super) mod delivery;
pub(super) mod disclosures;
pub(super) mod priority;
pub(super) mod publisher;
mod recent;
pub(super) mod subscriber;

pub(crate) use self::subscriber::Subscriber;
