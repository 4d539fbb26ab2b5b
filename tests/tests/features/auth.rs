//! Identity and resuming, in virtual time.

mod identity;
mod packets;
mod resume;
