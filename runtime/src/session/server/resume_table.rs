//! Who gets a place on the server, and keeps it while their link is down.

use std::{collections::BTreeMap, time::Duration};

use super::{Address, ClientConnection, Server};
use crate::{
    auth::Ticket,
    protocol::{MAIN_STREAM, PeerId, Reason},
    rollback,
    wire::BitWriter,
};

/// A client that is too slow after this much silence is taken to have lost its link.
const SILENCE: Duration = Duration::from_millis(500);

/// Session resumption: each peer's ticket, and the deadlines of those that are away.
#[derive(Default)]
pub(super) struct ResumeTable {
    tickets: BTreeMap<PeerId, Ticket>,
    pub(super) away: BTreeMap<PeerId, Away>,
}

/// A peer whose link is down: until when it may be, why it is, and what is kept for it.
pub(super) struct Away {
    deadline: Duration,
    reason: Reason,
    pub(super) connection: ClientConnection,
}

impl Server {
    /// Gives a new peer the means to come back, if places are kept.
    pub(super) fn issue_ticket(&mut self, peer: PeerId, address: Address) {
        let grace = self.config.online.resume_grace;
        let transport = &mut self.transports[address.transport];
        if !grace.is_zero() && Some(address.transport) != self.local_transport {
            let secret = (self.config.seeded_tickets.as_ref())
                .unwrap_or(&self.config.randomness)
                .bytes();
            let (ticket, mut out) = (Ticket { peer, secret }, BitWriter::default());
            ticket.write(grace, &mut out);
            transport.send_message(address.connection, MAIN_STREAM, out.finish());
            self.resume_table.tickets.insert(peer, ticket);
            if let Some(client) = self.clients.get_mut(&peer) {
                client.allow_resume(&self.world.registry);
            }
        }
    }

    /// Takes a ticket's peer back. Returns its old connection, which may still have looked alive.
    pub(super) fn redeem(&mut self, ticket: &Ticket) -> Result<ClientConnection, Reason> {
        let peer = ticket.peer;
        let issued = self.resume_table.tickets.get(&peer);
        if !issued.is_some_and(|own| own.matches(ticket)) {
            return Err(Reason::CannotResume);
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
            self.resume_table.tickets.contains_key(&client.peer)
                && self.now - client.last_answer() > SILENCE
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
        if has_dropped && self.resume_table.tickets.contains_key(&peer) {
            let deadline = self.now.saturating_add(self.config.online.resume_grace);
            self.world.suspend_peer(peer, &reason);
            let away = Away {
                deadline,
                reason,
                connection,
            };
            self.resume_table.away.insert(peer, away);
            rollback::sever(&mut self.world, peer);
        } else {
            self.free_place(peer, reason);
        }
    }

    pub(super) fn free_place(&mut self, peer: PeerId, reason: Reason) {
        self.resume_table.tickets.remove(&peer);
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
