//! Answers a hello: with a new place, the one that was kept, or the one that a player had in a saved world.

use std::sync::Arc;

use super::{Address, ClientConnection, Server};
use crate::{
    auth::{Admission, Credentials, Identities, Identity},
    protocol::{PeerId, Reason},
    rejoin,
    wire::BitReader,
    world::Host,
};

impl Server {
    pub(super) fn greet(&mut self, address: Address, hello: &[u8]) -> Result<(), Reason> {
        if self.returning.contains_key(&address) {
            return Ok(());
        }
        let input = &mut BitReader::new(hello);
        self.handshake.read_hello(input)?;
        let credentials = Credentials::read(input)?;
        if let Some(ticket) = &credentials.ticket {
            let last = self.redeem(ticket, &credentials)?;
            let peer = last.peer;
            if self.is_local(address) {
                self.world.host = Host::Joined(peer);
            }
            #[cfg(quic)]
            let last = self.announce_term_on_resume(last, address, &credentials);
            self.connect(peer, address, hello.len());
            if let Some(client) = self.clients.get_mut(&peer) {
                let transport = &mut *self.transports[address.transport];
                client.resume(last, &credentials.acks, transport, self.now);
            }
            return Ok(());
        }
        let (admission, is_local) = (
            self.world.state::<Arc<Admission>>().clone(),
            self.is_local(address),
        );
        let identity = admission.admit(&credentials, is_local, &mut self.world)?;
        match rejoin::recognise(&self.world, &identity, is_local) {
            // The calls that have been made since the last send are not for them, and their id would not show that.
            Some(_) => _ = self.returning.insert(address, (identity, hello.len())),
            None => self.admit(address, None, identity, hello.len())?,
        }
        Ok(())
    }

    /// Call it after a send. A player who is still on the roster leaves it first, and so waits for another.
    pub(super) fn admit_returning(&mut self) {
        for (address, (identity, hello)) in std::mem::take(&mut self.returning) {
            let peer = rejoin::recognise(&self.world, &identity, self.is_local(address));
            let admitted = match peer {
                Some(peer) if self.world.host == Host::Joined(peer) => Err(Reason::Replaced),
                Some(peer)
                    if self.world.peers.contains_key(&peer)
                        || !rejoin::is_put_away(&self.world, peer) =>
                {
                    match self.clients.get(&peer) {
                        Some(client) => self.disconnect(client.address, Reason::Replaced),
                        None if self.world.is_away(peer) => self.free_place(peer, Reason::Replaced),
                        None => {}
                    }
                    self.returning.insert(address, (identity, hello));
                    continue;
                }
                _ => self.admit(address, peer, identity, hello),
            };
            admitted.unwrap_or_else(|reason| self.disconnect(address, reason));
        }
    }

    fn admit(
        &mut self,
        address: Address,
        known: Option<PeerId>,
        identity: Identity,
        hello: usize,
    ) -> Result<(), Reason> {
        // A host's own player keeps a place, however slow its simulated link is.
        let is_place_kept = self.world.host == Host::Joining && !self.is_local(address);
        let (cap, taken) = (
            self.config.max_clients,
            self.world.peers.len() + usize::from(is_place_kept),
        );
        let is_full = cap != 0 && taken >= cap && !self.is_local(address);
        let count = &mut self.world.state_mut::<Identities>().count;
        if is_full || *count == u32::MAX {
            return Err(Reason::ServerFull);
        }
        *count += u32::from(known.is_none());
        let peer = known.unwrap_or(PeerId(*count));
        self.connect(peer, address, hello);
        self.issue_ticket(peer, address);
        if self.is_local(address) {
            self.world.host = Host::Joined(peer);
        }
        self.world.admit_peer(peer, identity);
        #[cfg(quic)]
        self.announce_term(address, true);
        Ok(())
    }

    fn connect(&mut self, peer: PeerId, address: Address, hello: usize) {
        let mut client =
            ClientConnection::new(&self.world.registry, &self.config, peer, address, self.now);
        client.stats.bytes_received = hello as u64;
        self.ungreeted.remove(&address);
        self.peers.insert(address, peer);
        self.clients.insert(peer, client);
        self.publisher.subscribe(&mut self.world, peer);
    }

    pub(super) fn is_local(&self, address: Address) -> bool {
        Some(address.transport) == self.local_transport
    }
}
