//! Carries voice over a session's connections, in datagrams that do not wait for a tick.
//!
//! A speaker sends the tag and a [`Run`]. The server puts the speaker's id between them, as four
//! little-endian bytes, so nobody can speak as another.

use std::{collections::BTreeMap, time::Duration};

use super::{activity::Activity, packet::Run, routing::Router};
use crate::{
    protocol::{Clients, PeerId, Sink, Stats, Tag},
    wire::Malformed,
    world::World,
};

/// The most datagrams of voice that one update of a client takes. The rest are as good as lost.
const MAX_ARRIVALS: usize = 4096;

/// The runs that have arrived in a world during this update, and who spoke them.
#[derive(Default)]
pub(super) struct Arrivals(pub(super) Vec<(PeerId, Vec<u8>)>);

/// The runs that a client's player has spoken, and that are yet to be sent.
#[derive(Default)]
pub(super) struct Spoken(pub(super) Vec<Vec<u8>>);

/// Reads a client's datagram, which then waits for [`forward`].
pub(crate) fn handle_up(
    world: &mut World,
    speaker: PeerId,
    stats: &mut Stats,
    bytes: &[u8],
) -> Result<(), Malformed> {
    stats.voice_bytes_received += bytes.len() as u64;
    Run::read(&bytes[1..])?;
    let arrivals = world.state_mut::<Arrivals>();
    arrivals.0.push((speaker, bytes[1..].to_vec()));
    Ok(())
}

/// Sends what the server has received to each speaker's listeners.
pub(crate) fn forward(
    world: &mut World,
    clients: &mut impl Clients,
    bytes_per_second: u32,
    now: Duration,
) {
    let mut arrivals = std::mem::take(&mut world.state_mut::<Arrivals>().0);
    let router = world.features.or_default::<Router>();
    router.retain(|peer| world.peers.contains_key(peer));
    arrivals.retain(|(speaker, run)| {
        clients.sink(*speaker).is_some_and(|sink| {
            let is_admitted = router.admit(*speaker, run.len(), bytes_per_second, now);
            sink.stats.voice_dropped += u64::from(!is_admitted);
            is_admitted
        })
    });
    arrivals.retain(|(speaker, _)| !world.is_kicked(*speaker));
    let activity = world.state_mut::<Activity>();
    activity.expire(now);
    for (speaker, run) in runs(&arrivals) {
        activity.note(speaker, run, now);
    }

    let (world, mut places) = (&*world, BTreeMap::new());
    let Some(router) = world.features.get::<Router>() else {
        return;
    };
    let mut place = |peer| *(places.entry(peer)).or_insert_with(|| Some(world.viewpoint(peer)?.0));
    for (speaker, run) in &arrivals {
        let datagram = [&[Tag::Voice as u8][..], &speaker.0.to_le_bytes(), run].concat();
        for listener in router.listeners(world, *speaker, &mut place) {
            if clients.is_introduced(listener)
                && let Some(sink) = &mut clients.sink(listener)
            {
                send(sink, &datagram);
            }
        }
    }
}

/// Reads the server's datagram.
pub(crate) fn handle_down(
    world: &mut World,
    stats: &mut Stats,
    bytes: &[u8],
    now: Duration,
) -> Result<(), Malformed> {
    stats.voice_bytes_received += bytes.len() as u64;
    let (speaker, bytes) =
        (bytes[1..].split_first_chunk()).ok_or(Malformed("a voice packet names no speaker"))?;
    let (speaker, run) = (PeerId(u32::from_le_bytes(*speaker)), Run::read(bytes)?);
    // A voice can outrun the news that its speaker has joined.
    if world.peers.contains_key(&speaker) {
        (world.state_mut::<Activity>()).note(speaker, run, now);
        let arrivals = &mut world.state_mut::<Arrivals>().0;
        if cfg!(feature = "voice") && arrivals.len() < MAX_ARRIVALS {
            arrivals.push((speaker, bytes.to_vec()));
        }
    }
    Ok(())
}

/// Sends what a client's player has spoken.
pub(crate) fn speak(world: &mut World, sink: &mut Sink<'_>, now: Duration) {
    let spoken = std::mem::take(&mut world.state_mut::<Spoken>().0);
    let (me, activity) = (world.local_peer, world.state_mut::<Activity>());
    activity.expire(now);
    for bytes in spoken {
        if let Some((me, run)) = me.zip(Run::read(&bytes).ok()) {
            activity.note(me, run, now);
        }
        let datagram = [&[Tag::Voice as u8][..], &bytes].concat();
        send(sink, &datagram);
    }
}

fn send(sink: &mut Sink<'_>, datagram: &[u8]) {
    sink.stats.voice_bytes_sent += datagram.len() as u64;
    sink.send(None, datagram);
}

/// The arrivals, whose framing was checked when they came.
pub(super) fn runs(arrivals: &[(PeerId, Vec<u8>)]) -> impl Iterator<Item = (PeerId, Run<'_>)> {
    (arrivals.iter()).filter_map(|(speaker, bytes)| Some((*speaker, Run::read(bytes).ok()?)))
}
