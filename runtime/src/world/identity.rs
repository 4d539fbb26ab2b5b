//! Who a peer is, and whether it is there.

use std::collections::{BTreeMap, BTreeSet};

use super::{Event, World};
use crate::protocol::{Denial, PeerId};

/// Who a player says that they are, and whether the server has checked it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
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
    pub(crate) const MAX_BYTES: usize = 256;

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

/// What a world knows of its peers beyond the roster.
#[derive(Debug, Default)]
pub(crate) struct PeerStatus {
    /// Kept until the hooks of a peer's leaving have run.
    pub(crate) identities: BTreeMap<PeerId, Identity>,
    pub(crate) away: BTreeSet<PeerId>,
    /// On a client: whether this world takes the place of one whose connection dropped.
    is_resumed: bool,
    /// The roster from before the drop, less those that the server has named again. Events tell only
    /// of how the two differ.
    pub(super) former: BTreeSet<PeerId>,
}

impl PeerStatus {
    pub(crate) fn forget(&mut self, peer: PeerId) {
        self.identities.remove(&peer);
        self.away.remove(&peer);
    }
}

impl World {
    /// Tells a client's game that it holds the world, and who has left if it had one before.
    pub(crate) fn announce_arrival(&mut self) {
        let gone = std::mem::take(&mut self.peer_status.former).into_iter();
        let events = &mut self.mailbox.events;
        gone.for_each(|peer| events.push(Event::PeerLeft { peer, reason: None }));
        events.push(if self.peer_status.is_resumed {
            Event::Resumed
        } else {
            Event::Joined
        });
    }

    /// Empties the roster of a world that is ending, or is to be sent it afresh. Only hooks hear of that.
    pub(crate) fn set_roster_aside(&mut self) {
        for peer in self.peers() {
            self.peer_status.former.insert(peer);
            self.remove_peer(peer, None);
        }
    }

    /// Who a peer is, from its `peer_joined` hooks to its `peer_left` hooks. Only the server knows.
    pub fn identity(&self, peer: PeerId) -> Option<&Identity> {
        self.peer_status.identities.get(&peer)
    }

    /// Whether a peer's link has dropped, and its place is being
    /// [kept](crate::Config::resume_grace). Only the server knows.
    pub fn is_away(&self, peer: PeerId) -> bool {
        self.peer_status.away.contains(&peer)
    }

    /// Keeps a peer and its entities, and forgets what belonged to its connection.
    pub(crate) fn suspend_peer(&mut self, peer: PeerId) {
        if let Some(entry) = self.peers.get_mut(&peer) {
            (entry.input, entry.stamp, entry.pressed_on) = (None, None, None);
            (entry.round_trip, entry.windows) = Default::default();
            self.peer_status.away.insert(peer);
            self.mailbox.events.push(Event::PeerAway(peer));
        }
    }

    pub(crate) fn resume_peer(&mut self, peer: PeerId) {
        self.peer_status.away.remove(&peer);
        self.mailbox.events.push(Event::PeerResumed(peer));
    }

    /// A client's world for its next connection, with this one's resources, clock, matches and
    /// unread events.
    pub(crate) fn into_resumed(self) -> Self {
        let mut world = Self::for_client(self.code);
        (world.resources, world.mailbox) = (self.resources, self.mailbox);
        // The game's hooks build the level again.
        #[cfg(feature = "physics")]
        super::physics::forget_level(&mut world);
        (world.matches, world.panics) = (self.matches, self.panics);
        world.provisionals = self.provisionals.restarted();
        world.server_position = self.server_position;
        world.peer_status.is_resumed = true;
        world.peer_status.former = self.peer_status.former;
        world
    }
}
