//! A server's side of its matches.

use std::{collections::BTreeMap, time::Duration};

use super::{
    event::post_events,
    framing::{Assembly, DOWN, Received, UP, frame},
    match_server::{MatchRegistry, MatchServer},
    replay::Recorder,
};
use crate::{
    protocol::{Clients, PeerId},
    wire::Malformed,
    world::World,
};

#[derive(Default)]
pub(super) struct ServerSide {
    pub(super) matches: MatchRegistry,
    pub(super) recordings: Vec<Recorder>,
    assemblies: BTreeMap<PeerId, Assembly>,
}

impl ServerSide {
    fn record(&mut self, is_last: bool) {
        let mut events = Vec::new();
        self.recordings.retain_mut(|recording| {
            let progress = self.matches.get(recording.id).map(MatchServer::progress);
            progress.is_some_and(|progress| recording.follow(&progress, is_last, &mut events))
        });
        self.matches.post.events.append(&mut events);
    }
}

impl Drop for ServerSide {
    fn drop(&mut self) {
        self.record(true);
    }
}

pub(super) fn handle_up(
    world: &mut World,
    peer: PeerId,
    stream: Option<u8>,
    bytes: &[u8],
    now: Duration,
) -> Result<(), Malformed> {
    world.with_state(|side: &mut ServerSide, world| {
        let (assembly, matches) = (side.assemblies.entry(peer).or_default(), &mut side.matches);
        let limit = matches.message_limit(peer);
        match assembly.read(&world.registry, UP, stream, bytes, limit)? {
            Received::Datagram(body) => matches.handle_datagram(peer, body, now),
            Received::Message(message) => matches.handle_message(peer, message, now),
            Received::Part => Ok(()),
        }
    })
}

/// Whether a peer has been asked for a state, and has not sent it.
pub(crate) fn is_owed_state(world: &World, peer: PeerId) -> bool {
    let side = world.features.get::<ServerSide>();
    side.is_some_and(|side| side.matches.is_owed_state(peer))
}

/// Takes a peer that stays in the session out of its match, since its connection is gone.
pub(crate) fn sever(world: &mut World, peer: PeerId) {
    if !world.code.matches.is_empty() {
        world.with_state(|side: &mut ServerSide, _| {
            side.matches.dismiss(peer);
            side.matches.post.packets.retain(|(to, _)| *to != peer);
            side.assemblies.remove(&peer);
        });
    }
}

pub(super) fn serve(world: &mut World, now: Duration, clients: &mut dyn Clients) {
    world.with_state(|side: &mut ServerSide, world| {
        side.matches.update(world, now);
        side.record(false);
        side.assemblies
            .retain(|peer, _| world.peers.contains_key(peer));
        let post = &mut side.matches.post;
        for (peer, out) in post.packets.drain(..) {
            if let Some(sink) = &mut clients.sink(peer) {
                frame(&world.registry, DOWN, out, sink);
            }
        }
        post_events(world, &mut post.events);
    });
}
