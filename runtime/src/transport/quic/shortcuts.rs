//! Direct links between a lobby's host and its guests, by UDP hole punching.
//!
//! They lie under QUIC, which sees the same made-up address either way, so a connection moves with no break. The guest
//! introduces itself through the relay, and the host answers in kind. Both then probe each other from the socket that the relay
//! knows, and send directly for as long as their probes are echoed.

use std::{
    collections::HashMap,
    net::{IpAddr, SocketAddr},
    sync::{Arc, Mutex, Weak},
    time::{Duration, Instant},
};

use super::{mailbox::Mailbox, plain_socket::PlainSocket};
use crate::{
    transport::{
        lock, random,
        relay_notes::Introduction,
        relay_packet::{Packet, Ticket},
    },
    wire::{decode, encode},
};

pub(super) const PROBE_INTERVAL: Duration = Duration::from_millis(100);
/// A path with no echo for this long gives way to the relay.
const PATH_LIFE: Duration = Duration::from_millis(450);
/// How long one attempt lasts, and how long a guest waits after one that has failed.
const ATTEMPT: Duration = Duration::from_secs(4);
const ATTEMPT_PAUSE: Duration = Duration::from_secs(15);
/// The most addresses that are probed for one member.
const MAX_CANDIDATES: usize = 4;

/// A member's direct links.
#[derive(Debug, Default)]
pub(super) struct Shortcuts(Mutex<Table>);

#[derive(Debug, Default)]
struct Table {
    /// By the number of the member at the other end.
    all: HashMap<u32, Shortcut>,
    /// By the token that each has been given.
    numbers: HashMap<Ticket, u32>,
}

#[derive(Debug)]
struct Shortcut {
    connection: Weak<Mailbox>,
    /// What its packets to this member have as their ticket, and what those to it need.
    token: Ticket,
    their_token: Option<Ticket>,
    /// Where it may be, each with the nonce of the probes that go there.
    candidates: Vec<(SocketAddr, [u8; 8])>,
    /// The one that has echoed, and when it last did.
    path: Option<(SocketAddr, Instant)>,
    trying_until: Instant,
}

impl Shortcut {
    fn route(&self) -> Option<(SocketAddr, Ticket)> {
        let (address, _) = self.path.filter(|it| it.1.elapsed() < PATH_LIFE)?;
        Some((address, self.their_token?))
    }

    fn consider(&mut self, address: SocketAddr) {
        if let (Ok(nonce), false) = (random(), self.candidates.iter().any(|it| it.0 == address)) {
            self.candidates.insert(0, (address, nonce));
            self.candidates.truncate(MAX_CANDIDATES);
        }
    }

    fn introduce(&self, guest: u32, way: &Way<'_>) {
        let private = way.private.map(|it| it.to_string());
        let body = &encode(&Introduction {
            token: self.token,
            private,
            public: None,
        });
        way.send(Packet::Introduction { guest, body }, way.relay);
    }
}

/// A member's socket.
pub(super) struct Way<'a> {
    pub(super) socket: &'a PlainSocket,
    /// The relay, and the member's ticket there.
    pub(super) relay: (SocketAddr, Ticket),
    pub(super) private: Option<SocketAddr>,
}

impl Way<'_> {
    fn send(&self, packet: Packet<'_>, (to, ticket): (SocketAddr, Ticket)) {
        let mut bytes = Vec::new();
        packet.write(ticket, &mut bytes);
        self.socket.send(&bytes, to);
    }
}

impl Shortcuts {
    /// Lets the member of this number learn where this one is, for as long as the connection lasts.
    pub(super) fn allow(&self, number: u32, connection: &Arc<Mailbox>) {
        let (Ok(token), mut table) = (random(), lock(&self.0)) else {
            return;
        };
        let shortcut = Shortcut {
            connection: Arc::downgrade(connection),
            token,
            their_token: None,
            candidates: Vec::new(),
            path: None,
            trying_until: Instant::now() + ATTEMPT,
        };
        table.all.insert(number, shortcut);
        table.numbers.insert(token, number);
    }

    /// Where to send to a member and with which ticket, while there is a direct link.
    pub(super) fn route(&self, number: u32) -> Option<(SocketAddr, Ticket)> {
        lock(&self.0).all.get(&number)?.route()
    }

    /// Call it every [`PROBE_INTERVAL`].
    pub(super) fn probe(&self, way: &Way<'_>) {
        let (now, Table { all, numbers }) = (Instant::now(), &mut *lock(&self.0));
        all.retain(|_, it| it.connection.strong_count() > 0);
        numbers.retain(|token, number| all.get(number).is_some_and(|it| it.token == *token));
        for (&number, it) in all {
            let (path, is_to_host) = (it.route().map(|it| it.0), number == 0);
            if is_to_host && now > it.trying_until + ATTEMPT_PAUSE {
                it.trying_until = now + ATTEMPT;
            }
            if now > it.trying_until {
                continue;
            }
            if is_to_host && path.is_none() {
                it.introduce(number, way);
            }
            for &(address, nonce) in it
                .candidates
                .iter()
                .filter(|it| path.is_none_or(|path| path == it.0))
            {
                it.their_token
                    .inspect(|&token| way.send(Packet::Probe(nonce), (address, token)));
            }
        }
    }

    pub(super) fn handle_introduction(&self, number: u32, body: &[u8], way: &Way<'_>) {
        let mut table = lock(&self.0);
        let (
            Some(Introduction {
                token,
                private,
                public,
            }),
            Some(it),
        ) = (decode(body), table.all.get_mut(&number))
        else {
            return;
        };
        let [private, public] = [private, public].map(|it| it?.parse::<SocketAddr>().ok());
        // A member may name any private address, so only those of a home network are tried.
        let private = private.filter(|it| matches!(it.ip(), IpAddr::V4(ip) if ip.is_private()));
        private
            .into_iter()
            .chain(public)
            .for_each(|address| it.consider(address));
        it.their_token = Some(token);
        if number != 0 {
            it.trying_until = Instant::now() + ATTEMPT;
            it.introduce(number, way);
        }
    }

    /// Handles a packet that is not from the relay. Gives its sender's number if it is data.
    pub(super) fn handle_packet(
        &self,
        (ticket, packet): (Ticket, Packet<'_>),
        from: SocketAddr,
        way: &Way<'_>,
    ) -> Option<u32> {
        let mut table = lock(&self.0);
        let number = *table.numbers.get(&ticket)?;
        let it = table.all.get_mut(&number)?;
        match packet {
            Packet::Data { .. } => return Some(number),
            Packet::Probe(nonce) => {
                // Its router may give it another port for each destination.
                it.consider(from);
                way.send(Packet::Echo(nonce), (from, it.their_token?));
            }
            Packet::Echo(nonce)
                if it.candidates.contains(&(from, nonce))
                    && it.route().is_none_or(|it| it.0 == from) =>
            {
                (it.path, it.trying_until) =
                    (Some((from, Instant::now())), Instant::now() + ATTEMPT);
            }
            _ => {}
        }
        None
    }
}
