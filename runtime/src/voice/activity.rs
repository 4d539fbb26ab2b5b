//! Who is talking, as told by their packets alone.

use std::{collections::BTreeMap, time::Duration};

use super::packet::Run;
use crate::{protocol::PeerId, world::World};

/// A speaker whose last frame never came counts as talking for this long.
const LINGER: Duration = Duration::from_millis(250);

/// A resource of each world that has seen voice.
#[derive(Default)]
pub(crate) struct Activity(BTreeMap<PeerId, Latest>);

struct Latest {
    /// The number after that of the newest frame.
    next: u32,
    ends: bool,
    at: Duration,
}

impl Activity {
    pub(crate) fn note(&mut self, speaker: PeerId, run: Run<'_>, now: Duration) {
        let (next, ends, at) = (run.first.wrapping_add(run.count as u32), run.ends, now);
        // A datagram that was overtaken must not bring back a speech that has ended.
        if self.0.get(&speaker).is_none_or(|old| next > old.next) {
            self.0.insert(speaker, Latest { next, ends, at });
        }
    }

    pub(crate) fn expire(&mut self, now: Duration) {
        self.0.retain(|_, latest| now < latest.at + LINGER);
    }
}

impl World {
    /// The peers who are talking. The server knows of them all, and a client of itself and of those
    /// that it is sent, muted or not.
    pub fn talking(&self) -> Vec<PeerId> {
        let activity = self.features.get::<Activity>().into_iter();
        (activity.flat_map(|activity| &activity.0))
            .filter(|&(peer, latest)| !latest.ends && self.peers.contains_key(peer))
            .map(|(&peer, _)| peer)
            .collect()
    }
}
