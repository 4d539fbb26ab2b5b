//! One connection's streams, acks and closing, over packets that may be lost. It has no I/O and no clock.
//!
//! The simulator passes its packets as they are, and a tunnel encodes and encrypts them.

#[cfg(any(feature = "web", quic))]
mod coding;
mod end;
mod packet;
mod receiver;
mod sender;

pub(super) use self::{
    end::End,
    packet::{Close, Outgoing, PACKET_OVERHEAD, Packet},
};
