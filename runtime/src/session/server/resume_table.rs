//! Who gets a place on the server, and keeps it while their link is down.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use super::{Address, ClientConnection, Server};
use crate::{
    auth::{Admission, Credentials, Identities, Ticket},
    protocol::{MAIN_STREAM, PeerId, Reason},
    rollback,
    transport::ConnectionId,
    wire::BitWriter,
};

/// A client that is too slow after this much silence is taken to have lost its link.
const SILENCE: Duration = Duration::from_millis(500);

/// Session resumption: the deadlines of the peers that are away.
#[derive(Default)]
pub(super) struct ResumeTable {
    pub(super) away: BTreeMap<PeerId, Away>,
}

/// A peer whose link is down: until when it may be, why it is, and what is kept for it.
pub(super) struct Away {
    deadline: Duration,
    reason: Reason,
    pub(super) connection: ClientConnection,
    /// Whether it is from a save, so that its streams start again.
    is_loaded: bool,
}

impl Server {
    fn grace(&self) -> Duration {
        self.config.online.resume_grace.unwrap_or_default()
    }

    fn term_id(&self) -> Option<u64> {
        #[cfg(quic)]
        return self.will.as_ref().map(|it| it.term.id);
        #[cfg(not(quic))]
        None
    }

    fn has_ticket(&self, peer: PeerId) -> bool {
        self.world.state::<Identities>().tickets.contains_key(&peer)
    }

    /// Keeps the places of the peers that a save had on its roster, if they can resume and may still join.
    pub(super) fn await_loaded_peers(&mut self) {
        let admission = self.world.state::<Arc<Admission>>().clone();
        // To its players an heir is the same server, whose rules are only for newcomers.
        let is_inherited = self.term_id().is_some();
        for peer in self.world.peers() {
            if !self.has_ticket(peer) || self.grace().is_zero() {
                self.free_place(
                    peer,
                    if is_inherited {
                        Reason::Left
                    } else {
                        Reason::ServerClosed
                    },
                );
            } else if let Some(Err(denial)) = self
                .world
                .identity(peer)
                .filter(|_| !is_inherited)
                .map(|it| admission.check(it))
            {
                self.free_place(peer, Reason::Denied(denial));
            } else {
                let nowhere = Address {
                    transport: 0,
                    connection: ConnectionId(u64::MAX),
                };
                let mut connection = ClientConnection::new(
                    &self.world.registry,
                    &self.config,
                    peer,
                    nowhere,
                    self.now,
                );
                connection.allow_resume(&self.world.registry);
                let deadline = self.now.saturating_add(self.grace());
                self.resume_table.away.insert(
                    peer,
                    Away {
                        deadline,
                        reason: Reason::TimedOut,
                        connection,
                        is_loaded: true,
                    },
                );
            }
        }
    }

    /// Gives a new peer the means to come back, if places are kept.
    pub(super) fn issue_ticket(&mut self, peer: PeerId, address: Address) {
        let grace = self.grace();
        if !grace.is_zero() && !self.is_local(address) {
            let mut out = BitWriter::default();
            self.make_ticket(peer).write(grace, &mut out);
            self.transports[address.transport].send_message(
                address.connection,
                MAIN_STREAM,
                out.finish(),
            );
            if let Some(client) = self.clients.get_mut(&peer) {
                client.allow_resume(&self.world.registry);
            }
        }
    }

    pub(in crate::session) fn make_ticket(&mut self, peer: PeerId) -> Ticket {
        let ticket = Ticket {
            peer,
            secret: self.config.secret(),
        };
        self.world
            .state_mut::<Identities>()
            .tickets
            .insert(peer, ticket.hash());
        ticket
    }

    /// Takes a ticket's peer back. Returns its old connection, which may still have looked alive.
    pub(super) fn redeem(
        &mut self,
        ticket: &Ticket,
        credentials: &Credentials,
    ) -> Result<ClientConnection, Reason> {
        let peer = ticket.peer;
        let issued = self.world.state::<Identities>().tickets.get(&peer);
        if !issued.is_some_and(|own| ticket.matches(own)) {
            return Err(Reason::CannotResume);
        }
        let is_loaded = self
            .resume_table
            .away
            .get(&peer)
            .is_some_and(|it| it.is_loaded);
        if !credentials.is_afresh && (is_loaded || credentials.term != self.term_id()) {
            return Err(Reason::Restarting);
        }
        if let Some(client) = self.clients.get(&peer) {
            self.disconnect(client.address, Reason::TimedOut);
        }
        let away = self.resume_table.away.remove(&peer);
        let away = away.ok_or(Reason::CannotResume)?;
        // The game may have put it in a match meanwhile, of which it has heard nothing.
        rollback::sever(&mut self.world, peer);
        self.world.resume_peer(peer);
        Ok(away.connection)
    }

    /// An outage also makes a client too slow. One that could come back should hear what it was.
    pub(super) fn true_reason(&self, address: Address, reason: Reason) -> Reason {
        let client = self.peers.get(&address).and_then(|it| self.clients.get(it));
        let is_cut_off = client.is_some_and(|client| {
            self.has_ticket(client.peer) && self.now - client.last_answer() > SILENCE
        });
        match reason {
            Reason::TooSlow if is_cut_off => Reason::TimedOut,
            reason => reason,
        }
    }

    /// Keeps the place of a peer whose connection has ended, or else frees it.
    pub(super) fn part_with(&mut self, connection: ClientConnection, reason: Reason) {
        let peer = connection.peer;
        let has_dropped = matches!(reason, Reason::TimedOut | Reason::ConnectionLost(_));
        if has_dropped && self.has_ticket(peer) {
            let deadline = self.now.saturating_add(self.grace());
            self.world.suspend_peer(peer, &reason);
            let away = Away {
                deadline,
                reason,
                connection,
                is_loaded: false,
            };
            self.resume_table.away.insert(peer, away);
            rollback::sever(&mut self.world, peer);
        } else {
            self.free_place(peer, reason);
        }
    }

    pub(super) fn free_place(&mut self, peer: PeerId, reason: Reason) {
        self.resume_table.away.remove(&peer);
        self.world.dismiss_peer(peer, reason);
    }

    pub(super) fn free_overdue_places(&mut self) {
        let away = &mut self.resume_table.away;
        let overdue = away.extract_if(.., |_, away| {
            if away.connection.kept_bytes() > self.config.backlog_bytes {
                tracing::warn!(limit = "backlog_bytes", "a client is over a limit");
                away.reason = Reason::TooSlow;
            }
            self.now > away.deadline || away.reason == Reason::TooSlow
        });
        for (peer, away) in overdue.collect::<Vec<_>>() {
            self.free_place(peer, away.reason);
        }
    }
}
