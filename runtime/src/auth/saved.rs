//! The roster in a save: who each peer is, and what lets them resume.

use super::{Identities, Identity, credentials::TicketHash};
use crate::{
    Wire,
    protocol::PeerId,
    world::{Event, Lifecycle, World},
};

#[derive(Wire, Default)]
pub(crate) struct SavedRoster {
    /// How many peers have ever joined.
    pub(crate) count: u32,
    pub(crate) peers: Vec<SavedPeer>,
}

#[derive(Wire)]
pub(crate) struct SavedPeer {
    pub(crate) peer: PeerId,
    id: Option<String>,
    is_verified: bool,
    ticket_hash: Option<TicketHash>,
}

impl SavedRoster {
    /// Clients that have been told that the session is over have no use for tickets.
    pub(crate) fn of(world: &World, keeps_tickets: bool) -> Self {
        let Identities {
            known,
            tickets,
            count,
            ..
        } = world.state();
        let peers = known.iter().map(|(&peer, identity)| SavedPeer {
            peer,
            id: identity.id().map(str::to_owned),
            is_verified: identity.is_verified(),
            ticket_hash: tickets
                .get(&peer)
                .copied()
                .filter(|_| keeps_tickets && !world.is_kicked(peer)),
        });
        Self {
            count: *count,
            peers: peers.collect(),
        }
    }

    /// Puts each peer on the roster as one that is away. It runs no hook.
    pub(crate) fn restore(self, world: &mut World) {
        world.state_mut::<Identities>().count = self.count;
        for SavedPeer {
            peer,
            id,
            is_verified,
            ticket_hash,
        } in self.peers
        {
            let identity = id.map(if is_verified {
                Identity::Verified
            } else {
                Identity::Unverified
            });
            let Identities {
                known,
                away,
                tickets,
                ..
            } = world.state_mut();
            known.insert(peer, identity.unwrap_or_default());
            away.insert(peer);
            tickets.extend(ticket_hash.map(|it| (peer, it)));
            world.enrol(peer);
            world.mailbox.events.push(Event::PeerAway(peer));
            for id in Vec::from_iter(world.all_owned_by(peer)) {
                world.notify(Lifecycle::Owned(id, Some(peer)));
            }
        }
    }
}
