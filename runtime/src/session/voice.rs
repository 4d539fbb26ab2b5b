//! Carries voice over a session's connections, in datagrams that do not wait for a tick.
//!
//! A speaker sends the tag and a [`Run`]. The server puts the speaker's id between them, as four
//! little-endian bytes, so nobody can speak as another.

#[cfg(feature = "voice")]
mod player;

use std::{collections::BTreeMap, time::Duration};

use super::{Config, connection::ClientConnection};
use crate::{
    protocol::{PeerId, Stats, Tag},
    transport::{ConnectionId, Transport},
    voice::{Activity, Listeners, Router, packet::Run},
    wire::Malformed,
    world::{Entity, ServerCx, World},
};

/// The most datagrams of voice that one update of a client takes. The rest are as good as lost.
const MAX_ARRIVALS: usize = 4096;

/// The runs that have arrived in a world during this update, and who spoke them.
#[derive(Default)]
struct Arrivals(Vec<(PeerId, Vec<u8>)>);

/// The runs that a client's player has spoken, and that are yet to be sent.
#[derive(Default)]
struct Spoken(Vec<Vec<u8>>);

impl Config {
    /// The most voice that a server takes from one client, counting 40 bytes more for each datagram.
    /// The excess is dropped and counted. The default of 24,000 admits every bitrate, and 0 is no cap.
    pub fn voice_bytes_per_second(mut self, bytes: u32) -> Self {
        self.voice_bytes_per_second = bytes;
        self
    }
}

impl<T: Entity> ServerCx<'_, T> {
    /// Sets who hears the speakers that have no [listeners of their own](Self::set_listeners).
    /// Until this is called, nobody does. For proximity chat, pass `Listeners::everyone().within(22.0)`.
    pub fn set_default_listeners(&mut self, listeners: Listeners) {
        self.router().default = listeners;
    }

    /// Sets who hears one speaker, until they leave. `None` puts them back on the default.
    pub fn set_listeners(&mut self, speaker: PeerId, listeners: impl Into<Option<Listeners>>) {
        let overrides = &mut self.router().overrides;
        match listeners.into() {
            Some(listeners) => overrides.insert(speaker, listeners),
            None => overrides.remove(&speaker),
        };
    }

    /// Who would hear `speaker` now.
    pub fn listeners_of(&self, speaker: PeerId) -> Vec<PeerId> {
        let world: &World = self;
        let place = |peer| Some(world.viewpoint(peer)?.0);
        let router = world.features.get::<Router>();
        router.map_or(Vec::new(), |router| router.listeners(world, speaker, place))
    }

    fn router(&mut self) -> &mut Router {
        self.0.world.state_mut()
    }
}

/// Reads a client's datagram, which then waits for [`forward`].
pub(super) fn handle_up(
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
pub(super) fn forward(
    world: &mut World,
    config: &Config,
    remotes: &mut BTreeMap<PeerId, ClientConnection>,
    transports: &mut [Box<dyn Transport>],
    now: Duration,
) {
    let mut arrivals = std::mem::take(&mut world.state_mut::<Arrivals>().0);
    let router = world.features.or_default::<Router>();
    router.retain(|peer| world.peers.contains_key(peer));
    arrivals.retain(|(speaker, run)| {
        remotes.get_mut(speaker).is_some_and(|remote| {
            let is_admitted = router.admit(*speaker, run.len(), config.voice_bytes_per_second, now);
            remote.stats.voice_dropped += u64::from(!is_admitted);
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
            if let Some(remote) = remotes.get_mut(&listener).filter(|it| it.is_introduced) {
                let transport = &mut *transports[remote.address.transport];
                send(
                    transport,
                    remote.address.connection,
                    &mut remote.stats,
                    &datagram,
                );
            }
        }
    }
}

/// Reads the server's datagram.
pub(super) fn handle_down(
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
pub(super) fn speak(
    world: &mut World,
    transport: &mut dyn Transport,
    server: ConnectionId,
    stats: &mut Stats,
    now: Duration,
) {
    let spoken = std::mem::take(&mut world.state_mut::<Spoken>().0);
    let (me, activity) = (world.local_peer, world.state_mut::<Activity>());
    activity.expire(now);
    for bytes in spoken {
        if let Some((me, run)) = me.zip(Run::read(&bytes).ok()) {
            activity.note(me, run, now);
        }
        let datagram = [&[Tag::Voice as u8][..], &bytes].concat();
        send(transport, server, stats, &datagram);
    }
}

fn send(transport: &mut dyn Transport, to: ConnectionId, stats: &mut Stats, datagram: &[u8]) {
    stats.bytes_sent += datagram.len() as u64;
    stats.voice_bytes_sent += datagram.len() as u64;
    transport.send_datagram(to, datagram);
}

/// The arrivals, whose framing was checked when they came.
fn runs(arrivals: &[(PeerId, Vec<u8>)]) -> impl Iterator<Item = (PeerId, Run<'_>)> {
    (arrivals.iter()).filter_map(|(speaker, bytes)| Some((*speaker, Run::read(bytes).ok()?)))
}
