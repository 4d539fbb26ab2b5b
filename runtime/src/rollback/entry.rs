//! How a session enters the code of matches. Only a type of match leads there, so a game with none links none.

use std::time::Duration;

use super::{client, kind::Kind, server};
use crate::{
    protocol::{Clients, PeerId, Sink},
    wire::Malformed,
    world::World,
};

type Read<From> = fn(&mut World, From, Option<u8>, &[u8], Duration) -> Result<(), Malformed>;

pub(super) struct Entry {
    serve: fn(&mut World, Duration, &mut dyn Clients),
    play: fn(&mut World, Duration, &mut Sink<'_>),
    handle_up: Read<PeerId>,
    handle_down: Read<()>,
}

pub(super) static ENTRY: Entry = Entry {
    serve: server::serve,
    play: client::play,
    handle_up: server::handle_up,
    handle_down: |world, (), stream, bytes, now| client::handle_down(world, stream, bytes, now),
};

fn entry(world: &World) -> Result<&'static Entry, Malformed> {
    let kind = world
        .code
        .matches
        .first()
        .and_then(|it| it.downcast_ref::<std::sync::Arc<Kind>>());
    kind.map(|it| it.entry)
        .ok_or(Malformed("the game has no matches"))
}

/// Runs a server's matches.
pub(crate) fn serve(world: &mut World, now: Duration, clients: &mut dyn Clients) {
    if let Ok(entry) = entry(world) {
        (entry.serve)(world, now, clients);
    }
}

/// Runs a client's match.
pub(crate) fn play(world: &mut World, now: Duration, sink: &mut Sink<'_>) {
    if let Ok(entry) = entry(world) {
        (entry.play)(world, now, sink);
    }
}

/// Reads a client's packet.
pub(crate) fn handle_up(
    world: &mut World,
    peer: PeerId,
    stream: Option<u8>,
    bytes: &[u8],
    now: Duration,
) -> Result<(), Malformed> {
    (entry(world)?.handle_up)(world, peer, stream, bytes, now)
}

/// Reads the server's packet.
pub(crate) fn handle_down(
    world: &mut World,
    stream: Option<u8>,
    bytes: &[u8],
    now: Duration,
) -> Result<(), Malformed> {
    (entry(world)?.handle_down)(world, (), stream, bytes, now)
}
