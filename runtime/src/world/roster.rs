//! The peers of a session, as they join and leave.

use std::time::Duration;

use super::{Event, Hook, Lifecycle, Outgoing, TypeMap, World};
use crate::protocol::{PeerId, Reason};

/// What a world knows of a peer on its roster.
#[derive(Default)]
pub(crate) struct Peer {
    pub(crate) round_trip: Option<Duration>,
    pub(crate) features: TypeMap,
}

/// Whether the server has a player of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Host {
    #[default]
    Absent,
    Joining,
    Joined(PeerId),
}

impl World {
    /// The roster, in order of first joining.
    pub fn peers(&self) -> Vec<PeerId> {
        self.peers.keys().copied().collect()
    }

    /// The peer whose world this is. `None` on the server, and before joining.
    pub fn local_peer(&self) -> Option<PeerId> {
        self.local_peer
    }

    /// The round trip between a peer and the server. A client measures its own, and is told the others'
    /// once a second, to within a tenth or 4 ms.
    pub fn round_trip(&self, peer: PeerId) -> Option<Duration> {
        self.peers.get(&peer)?.round_trip
    }

    pub(crate) fn set_round_trip(&mut self, peer: PeerId, round_trip: Option<Duration>) {
        if let Some(peer) = self.peers.get_mut(&peer) {
            peer.round_trip = round_trip;
        }
    }

    /// Puts a peer on the roster, and runs no hook.
    pub(crate) fn enrol(&mut self, peer: PeerId) {
        self.peers.insert(peer, Peer::default());
        self.contain_panics_of(peer);
        let former = self.former_peers.as_mut();
        if !former.is_some_and(|it| it.remove(&peer)) {
            self.mailbox.events.push(Event::PeerJoined(peer));
        }
        if self.is_server {
            self.outbox.push(Outgoing::PeerJoined(peer));
        }
    }

    pub(crate) fn add_peer(&mut self, peer: PeerId) {
        self.show_tap(&Outgoing::PeerJoined(peer));
        self.enrol(peer);
        self.on_behalf_of(Some(peer).filter(|_| self.is_server), |world| {
            world.notify(Lifecycle::PeerJoining(peer));
            world.run_hooks_of_all(Hook::PeerJoined, &peer);
            world.handlers.returned.clear();
            world.notify(Lifecycle::PeerJoined);
            world.settle();
        });
    }

    /// Takes a peer off the roster. On the server, what it still owns after the hooks either
    /// despawns, if it was spawned for that peer, or returns to the server.
    pub(crate) fn remove_peer(&mut self, peer: PeerId, reason: Option<Reason>) {
        if self.peers.remove(&peer).is_none() {
            return;
        }
        let former = self.former_peers.as_ref();
        if !former.is_some_and(|it| it.contains(&peer)) {
            self.mailbox.events.push(Event::PeerLeft { peer, reason });
        }
        if self.is_server {
            self.outbox.push(Outgoing::PeerLeft(peer));
            self.on_behalf_of(Some(peer), |world| world.release_peer(peer));
        } else {
            self.show_tap(&Outgoing::PeerLeft(peer));
            self.run_hooks_of_all(Hook::PeerLeft, &peer);
        }
    }

    fn release_peer(&mut self, peer: PeerId) {
        self.run_hooks_of_all(Hook::PeerLeft, &peer);
        self.notify(Lifecycle::PeerLeaving(peer));
        for id in self.all_owned_by(peer).collect::<Vec<_>>() {
            if self.slot(id).and_then(|slot| slot.avatar_of) == Some(peer) {
                self.defer(move |world| world.despawn(id));
            } else if self.parent_of(id).is_none() {
                self.set_owner_of_rig(id, None);
            }
        }
        self.notify(Lifecycle::PeerLeft(peer));
        self.settle();
    }

    /// Has a peer disconnected after the next send. Nothing more of its own runs meanwhile.
    pub(super) fn kick(&mut self, peer: PeerId, reason: Reason) {
        if self.peers.contains_key(&peer) && !self.is_loading() {
            self.notify(Lifecycle::PeerKicked(peer));
            self.kicks.push((peer, reason));
        }
    }

    pub(crate) fn is_kicked(&self, peer: PeerId) -> bool {
        self.kicks.iter().any(|kick| kick.0 == peer)
    }

    /// Tells a client's game that it holds the world, and who has left if it had one before.
    pub(crate) fn announce_arrival(&mut self) {
        self.notify(Lifecycle::Arrived);
        self.settle();
        let former = self.former_peers.take();
        let (peer, resumed) = (self.local_peer.map(PeerId::get), former.is_some());
        tracing::info!(peer, resumed, "this client has joined");
        let events = &mut self.mailbox.events;
        events
            .extend((former.iter().flatten()).map(|&peer| Event::PeerLeft { peer, reason: None }));
        events.push(former.map_or(Event::Joined, |_| Event::Resumed));
    }

    /// Runs the first hooks of a server that has taken over. Its game hears only how the roster differs from its `player`'s.
    #[cfg(quic)]
    pub(crate) fn settle_after(&mut self, player: &World) {
        self.former_peers = Some(
            player
                .peers
                .keys()
                .chain(player.former_peers.iter().flatten())
                .copied()
                .collect(),
        );
        self.settle();
        let gone = self.former_peers.take().into_iter().flatten();
        self.mailbox
            .events
            .extend(gone.map(|peer| Event::PeerLeft { peer, reason: None }));
    }

    /// Empties the roster of a world that is ending, or is to be sent it afresh. Only hooks hear of that.
    pub(crate) fn set_roster_aside(&mut self) {
        let former = self.former_peers.get_or_insert_default();
        former.extend(self.peers.keys());
        for peer in self.peers() {
            self.remove_peer(peer, None);
        }
    }
}
