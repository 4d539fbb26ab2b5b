//! Carries rollback and lockstep matches over a session's connections.

use std::time::Duration;

use super::packet::OUT_OF_PLACE;
use crate::{
    transport::{ConnectionId, Transport},
    wire::Malformed,
    world::{Blueprint, PeerId, Stats, World},
};

/// The stream of every match's reliable messages.
pub(super) fn stream(blueprint: &Blueprint) -> u8 {
    blueprint.protocol.channels.len() as u8
}

/// A message for a stream, or else a datagram.
#[derive(Clone, Copy)]
pub(super) struct Packet<'a> {
    stream: Option<u8>,
    bytes: &'a [u8],
}

impl Packet<'_> {
    pub(super) fn send(self, transport: &mut dyn Transport, to: ConnectionId, stats: &mut Stats) {
        stats.bytes_sent += self.bytes.len() as u64;
        match self.stream {
            Some(stream) => transport.send_message(to, stream, self.bytes),
            None => transport.send_datagram(to, self.bytes),
        }
    }
}

/// Reads a client's packet. No match can start yet, so none is in place.
pub(super) fn handle_up(
    _: &mut World,
    _: PeerId,
    _: Option<u8>,
    _: &[u8],
    _: Duration,
) -> Result<(), Malformed> {
    Err(OUT_OF_PLACE)
}

/// Reads the server's packet. No match can start yet, so none is in place.
pub(super) fn handle_down(
    _: &mut World,
    _: Option<u8>,
    _: &[u8],
    _: Duration,
) -> Result<(), Malformed> {
    Err(OUT_OF_PLACE)
}

/// Runs a server's matches.
pub(super) fn referee(world: &mut World, _: Duration, _: impl FnMut(PeerId, Packet<'_>)) {
    debug_assert!(world.matches.is_none() && world.blueprint.matches.is_empty());
}

/// Runs a client's match.
pub(super) fn play(_: &mut World, _: Duration, _: impl FnMut(Packet<'_>)) {}
