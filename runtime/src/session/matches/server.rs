//! A server's side of its matches.

use std::{collections::BTreeMap, time::Duration};

use super::{
    framing::{Assembly, DOWN, Packet, Received, UP, frame},
    post_events, side,
    tape::Tape,
    with_side,
};
use crate::{
    rollback::Referees,
    wire::Malformed,
    world::{PeerId, World},
};

#[derive(Default)]
pub(super) struct ServerSide {
    pub(super) referees: Referees,
    pub(super) tapes: Vec<Tape>,
    assemblies: BTreeMap<PeerId, Assembly>,
}

impl ServerSide {
    fn record(&mut self, is_last: bool) {
        let mut events = Vec::new();
        self.tapes.retain_mut(|tape| {
            let referee = self.referees.get(tape.id);
            referee.is_some_and(|referee| tape.follow(&referee.progress(), is_last, &mut events))
        });
        self.referees.post.events.append(&mut events);
    }
}

impl Drop for ServerSide {
    fn drop(&mut self) {
        self.record(true);
    }
}

/// Reads a client's packet.
pub(in crate::session) fn handle_up(
    world: &mut World,
    peer: PeerId,
    stream: Option<u8>,
    bytes: &[u8],
    now: Duration,
) -> Result<(), Malformed> {
    with_side(world, |side: &mut ServerSide, world| {
        let (assembly, referees) = (side.assemblies.entry(peer).or_default(), &mut side.referees);
        match assembly.read(
            &world.blueprint,
            UP,
            stream,
            bytes,
            referees.message_limit(peer),
        )? {
            Received::Datagram(body) => referees.handle_datagram(peer, body, now),
            Received::Message(message) => referees.handle_message(peer, message, now),
            Received::Part => Ok(()),
        }
    })
}

/// Whether a peer has been asked for a state, and has not sent it.
pub(in crate::session) fn is_owed_state(world: &World, peer: PeerId) -> bool {
    side::<ServerSide>(world).is_some_and(|side| side.referees.is_owed_state(peer))
}

/// Takes a peer that stays in the session out of its match, since its connection is gone.
pub(in crate::session) fn sever(world: &mut World, peer: PeerId) {
    if world.matches.is_some() {
        with_side(world, |side: &mut ServerSide, _| {
            side.referees.dismiss(peer);
            side.referees.post.packets.retain(|(to, _)| *to != peer);
            side.assemblies.remove(&peer);
        });
    }
}

/// Runs a server's matches.
pub(in crate::session) fn referee(
    world: &mut World,
    now: Duration,
    mut send: impl FnMut(PeerId, Packet<'_>),
) {
    if world.blueprint.matches.is_empty() {
        return;
    }
    with_side(world, |side: &mut ServerSide, world| {
        side.referees.update(world, now);
        side.record(false);
        side.assemblies
            .retain(|peer, _| world.peers.contains_key(peer));
        let post = &mut side.referees.post;
        for (peer, out) in post.packets.drain(..) {
            frame(&world.blueprint, DOWN, out, |packet| send(peer, packet));
        }
        post_events(world, &mut post.events);
    });
}
