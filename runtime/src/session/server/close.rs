//! The end of a server: its last calls, its disconnect messages and its last hooks.

use std::time::Duration;

use super::{Address, Server, Urgency};
use crate::{clock::Tick, protocol::Reason, replay, save::Tickets, transport::Incoming};

/// The link of a host's own player is in memory, so closing runs it ahead in steps of this long.
const DRAIN_STEP: Duration = Duration::from_millis(5);
/// It gives up after this much, which only a link that is set to carry nothing takes.
const MAX_DRAIN: Duration = Duration::from_secs(60);

impl Server {
    /// Runs the last calls and sends their results, ends every connection, and empties the world.
    /// A host's own player has sent its disconnect message by now.
    pub(super) fn close(&mut self) {
        if self.is_closed() {
            return;
        }
        tracing::info!(players = self.world.peers.len(), "the server is closing");
        self.drain_local_link();
        #[cfg(quic)]
        self.decide_succession();
        self.run_own_calls();
        if let Some(autosave) = &mut self.autosave {
            let tickets = if self.parting == Reason::Restarting {
                Tickets::Kept
            } else {
                Tickets::Dropped
            };
            autosave.close(&mut self.world, tickets);
        }
        self.close_connections();
        self.world.end();
        // That ends the recording.
        replay::sample(&mut self.world, self.now, Tick(0));
    }

    /// Sends what is left to send, and ends every connection. Runs no handler.
    pub(super) fn close_connections(&mut self) {
        // A send runs the game's `visible_if`, and a second panic would abort the process.
        if !self.is_closed() && self.world.is_at_rest() && !std::thread::panicking() {
            let interval = self.world.registry.send_interval;
            self.world.tick = Tick((self.world.tick.0 + 1).next_multiple_of(interval));
            self.publish(Urgency::Last);
            for peer in self.world.peers() {
                self.finish_messages(peer);
            }
        }
        #[cfg(quic)]
        self.hand_over();
        for &address in self.peers.keys().chain(self.ungreeted.keys()) {
            let peer = self.peers.get(&address);
            let kick = self.world.kicks.iter().find(|kick| Some(&kick.0) == peer);
            let reason = kick.map_or(&self.parting, |kick| &kick.1);
            let transport = &mut *self.transports[address.transport];
            self.handshake.close(transport, address.connection, reason);
        }
        self.peers.clear();
        self.ungreeted.clear();
        self.clients.clear();
        for mut transport in self.transports.drain(..) {
            transport.flush(self.now);
        }
    }

    /// Ends the connections of the players on other machines, and takes no more. Its own player plays on.
    pub(in crate::session) fn close_to_others(&mut self) {
        #[cfg(quic)]
        self.will.take().inspect(|it| it.liaison.resign(None));
        self.world.settle();
        for peer in self.world.peers() {
            self.finish_messages(peer);
        }
        let all = self
            .peers
            .keys()
            .chain(self.ungreeted.keys())
            .chain(self.returning.keys());
        for address in Vec::from_iter(all.copied().filter(|&it| !self.is_local(it))) {
            self.disconnect(address, Reason::ServerClosed);
        }
        for peer in Vec::from_iter(self.resume_table.away.keys().copied()) {
            self.free_place(peer, Reason::ServerClosed);
        }
        // A host's own is the first.
        self.transports
            .drain(1..)
            .for_each(|mut it| it.flush(self.now));
    }

    /// Handles what a host's own player sent before its disconnect message. That player stays on the
    /// roster, since the guests are to hear only that the server closed.
    fn drain_local_link(&mut self) {
        let is_local = |address: &&Address| Some(address.transport) == self.local_transport;
        let Some(&address) = self.peers.keys().find(is_local) else {
            return;
        };
        let mut ahead = Duration::ZERO;
        while ahead < MAX_DRAIN {
            let link = &mut self.transports[address.transport];
            match link.poll(self.now + ahead) {
                Some((_, Incoming::Closed(_))) => return drop(self.finish_with(address)),
                Some((_, incoming)) => {
                    if self.handle(address, incoming).is_err() {
                        return;
                    }
                }
                None => {
                    link.flush(self.now + ahead);
                    ahead += DRAIN_STEP;
                }
            }
        }
    }
}
