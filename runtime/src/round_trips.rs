//! Tells every client the round trip of every player, for a scoreboard.
//!
//! Each figure goes to each client, so only those that have changed by much are sent, once a second.

use std::{collections::BTreeMap, time::Duration};

use crate::{
    protocol::{Clients, MAIN_STREAM, PeerId, Tag},
    wire::{BitReader, BitWriter, Malformed},
    world::{Lifecycle, World},
};

const INTERVAL: Duration = Duration::from_secs(1);
/// A figure is sent again once it is off by this many milliseconds, and by a tenth.
const MIN_CHANGE_MS: u32 = 4;
/// The most figures that a client keeps for players whose joining its view has not reached.
const MAX_EARLY: usize = 1 << 16;

/// In milliseconds. A server has what it last sent, and a client those that have come early.
#[derive(Default)]
struct RoundTrips {
    figures: BTreeMap<PeerId, u32>,
    due: Duration,
}

/// Whether a peer's connection has been sent every figure.
#[derive(Default)]
struct HasAll(bool);

pub(crate) fn install(world: &mut World) {
    world.features.insert(RoundTrips::default());
    world.observe(|world, event| match event {
        Lifecycle::PeerJoined if !world.is_server() => show(world),
        Lifecycle::PeerLeft(peer) => drop(world.state_mut::<RoundTrips>().figures.remove(&peer)),
        Lifecycle::PeerSuspended(peer) => {
            world.peer_state_mut::<HasAll>(peer).map(std::mem::take);
        }
        _ => {}
    });
}

/// Sends what has changed, and to a newcomer everything.
pub(crate) fn serve(world: &mut World, now: Duration, clients: &mut impl Clients) {
    if now < world.state::<RoundTrips>().due || world.peers.len() < 2 {
        return;
    }
    world.with_state(|state: &mut RoundTrips, world| {
        state.due = now + INTERVAL;
        let mut changed = BTreeMap::new();
        for &peer in world.peers.keys() {
            let new = world.round_trip(peer).map(|it| it.as_millis() as u32);
            let is_near = |old: &u32, new: u32| old.abs_diff(new) < MIN_CHANGE_MS.max(old / 10);
            let old = state.figures.get(&peer);
            changed.extend(
                new.filter(|&new| !old.is_some_and(|old| is_near(old, new)))
                    .map(|it| (peer, it)),
            );
        }
        state.figures.extend(&changed);
        let (mut news, mut all) = (None, None);
        for (&peer, entry) in &mut world.peers {
            if !clients.is_introduced(peer) {
                continue;
            }
            let HasAll(has_all) = entry.features.or_default();
            let (packet, figures) = match std::mem::replace(has_all, true) {
                true => (&mut news, &changed),
                false => (&mut all, &state.figures),
            };
            if let Some(mut sink) = clients.sink(peer).filter(|_| !figures.is_empty()) {
                let packet = packet.get_or_insert_with(|| write(figures));
                sink.send(Some(MAIN_STREAM), packet.finish());
            }
        }
    });
}

fn write(figures: &BTreeMap<PeerId, u32>) -> BitWriter {
    let mut out = BitWriter::default();
    Tag::RoundTrips.write(&mut out);
    for (&peer, &milliseconds) in figures {
        PeerId::write(Some(peer), &mut out);
        out.golomb(milliseconds.into(), 6);
    }
    PeerId::write(None, &mut out);
    out
}

/// Reads what follows the tag.
pub(crate) fn handle_packet(world: &mut World, input: &mut BitReader<'_>) -> Result<(), Malformed> {
    let early = &mut world.state_mut::<RoundTrips>().figures;
    while let Some(peer) = PeerId::read(input)? {
        early.insert(peer, input.golomb_u32(6)?);
        if early.len() > MAX_EARLY {
            return Err(Malformed("there are round trips of too many players"));
        }
    }
    show(world);
    Ok(())
}

fn show(world: &mut World) {
    world.with_state(|state: &mut RoundTrips, world| {
        state.figures.retain(|&peer, &mut milliseconds| {
            // A client measures its own, and more finely.
            if Some(peer) != world.local_peer {
                world.set_round_trip(peer, Some(Duration::from_millis(milliseconds.into())));
            }
            !world.peers.contains_key(&peer)
        });
    });
}
