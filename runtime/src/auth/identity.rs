//! Who a peer is, and whether it is there.

use std::collections::{BTreeMap, BTreeSet};

use super::credentials::TicketHash;
use crate::{
    protocol::{Denial, PeerId, Reason},
    world::{Event, Lifecycle, World},
};

/// Who a player says that they are, and whether the server has checked it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Identity {
    /// They gave no id.
    #[default]
    Anonymous,
    /// They [claimed](crate::Config::claim) this id, as anyone could.
    Unverified(String),
    /// They presented a good [token](crate::Config::token) for this id.
    Verified(String),
}

impl Identity {
    /// The longest id.
    const MAX_BYTES: usize = 256;

    /// The id, whether or not it is verified.
    pub fn id(&self) -> Option<&str> {
        match self {
            Self::Anonymous => None,
            Self::Unverified(id) | Self::Verified(id) => Some(id),
        }
    }

    /// Whether a token vouches for the id.
    pub fn is_verified(&self) -> bool {
        matches!(self, Self::Verified(_))
    }

    /// An id ends up in logs and on screens.
    pub(crate) fn check(id: &str) -> Result<&str, Denial> {
        let is_fit = (1..=Self::MAX_BYTES).contains(&id.len()) && !id.contains(char::is_control);
        is_fit.then_some(id).ok_or(Denial::BadId)
    }
}

/// The server's record of its players, beyond the roster.
#[derive(Debug, Default)]
pub(crate) struct Identities {
    /// Kept until the hooks of a peer's leaving have run.
    pub(super) known: BTreeMap<PeerId, Identity>,
    pub(super) away: BTreeSet<PeerId>,
    pub(crate) tickets: BTreeMap<PeerId, TicketHash>,
    /// How many peer ids have been given out.
    pub(crate) count: u32,
    /// Counts the joins and the leaves.
    pub(crate) changes: u64,
}

impl World {
    /// Who a peer is, from its `peer_joined` hooks to its `peer_left` hooks. Only the server knows.
    pub fn identity(&self, peer: PeerId) -> Option<&Identity> {
        self.state::<Identities>().known.get(&peer)
    }

    /// Whether a peer's link has dropped, and its place is being
    /// [kept](crate::Config::resume_grace). Only the server knows.
    pub fn is_away(&self, peer: PeerId) -> bool {
        self.state::<Identities>().away.contains(&peer)
    }

    pub(crate) fn admit_peer(&mut self, peer: PeerId, identity: Identity) {
        let (id, verified) = (identity.id(), identity.is_verified());
        tracing::info!(peer = peer.get(), id, verified, "a player joined");
        self.state_mut::<Identities>().known.insert(peer, identity);
        self.state_mut::<Identities>().changes += 1;
        self.add_peer(peer);
    }

    /// Keeps a peer and its entities, and forgets what belonged to its connection.
    pub(crate) fn suspend_peer(&mut self, peer: PeerId, reason: &Reason) {
        tracing::info!(peer = peer.get(), %reason, "a player is away");
        if let Some(entry) = self.peers.get_mut(&peer) {
            entry.round_trip = None;
            self.notify(Lifecycle::PeerSuspended(peer));
            self.state_mut::<Identities>().away.insert(peer);
            self.mailbox.events.push(Event::PeerAway(peer));
        }
    }

    pub(crate) fn resume_peer(&mut self, peer: PeerId) {
        tracing::info!(peer = peer.get(), "a player is back");
        self.state_mut::<Identities>().away.remove(&peer);
        self.mailbox.events.push(Event::PeerResumed(peer));
    }

    pub(crate) fn dismiss_peer(&mut self, peer: PeerId, reason: Reason) {
        tracing::info!(peer = peer.get(), %reason, "a player is gone");
        self.remove_peer(peer, Some(reason));
        let Identities {
            known,
            away,
            tickets,
            changes,
            ..
        } = self.state_mut();
        *changes += 1;
        tickets.remove(&peer);
        known.remove(&peer);
        away.remove(&peer);
    }
}
