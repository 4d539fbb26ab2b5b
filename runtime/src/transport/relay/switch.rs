//! A relay's lobbies, and where each packet goes. It has no socket and no clock.

mod admit;

use std::{
    collections::HashMap,
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use self::admit::Answer;
use super::{
    RelayConfig, RelayStats,
    directory::Directory,
    gate::Gate,
    shaper::{DelayQueue, book},
    succession::Succession,
};
use crate::{
    clock::RateLimiter,
    transport::{
        address::household,
        code::Letters,
        invite::CertificateHash,
        relay_notes::Introduction,
        relay_packet::{CHALLENGE_BYTES, OTHER_HOST, Packet, Pass, Seat, Ticket, serial},
    },
    wire::{decode, encode},
};

/// How often the silent are looked for.
const SWEEP_INTERVAL: Duration = Duration::from_millis(500);

/// The number of a host, among its guests.
const HOST: u32 = 0;

/// A pacer for each way: to the host, and from it.
type Pacers = [RateLimiter; 2];

/// The two ends of the way to a member.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Leg {
    pub(crate) remote: SocketAddr,
    /// Which of this machine's addresses the member sends to. Its router lets in no other.
    pub(crate) local: Option<IpAddr>,
    /// The number of its WebSocket or WebTransport session, unless it speaks UDP.
    pub(crate) carrier: Option<u64>,
}

impl From<SocketAddr> for Leg {
    fn from(remote: SocketAddr) -> Self {
        Self {
            remote,
            local: None,
            carrier: None,
        }
    }
}

/// What is left of a packet's way.
#[derive(Clone, Copy)]
pub(super) struct Onward {
    to: Leg,
    /// The lobby whose limit it has yet to pass, and which way.
    lobby: Option<(Letters, usize)>,
}

struct Member {
    /// It has proved that it receives here.
    leg: Leg,
    lobby: Letters,
    number: u32,
    heard_at: Duration,
    /// Whether it wants to be introduced to others.
    is_direct: bool,
    /// Whether it is a guest whose connection is to an earlier host.
    is_outdated: bool,
}

struct Lobby {
    /// No member has it while an heir is awaited.
    host: Ticket,
    /// The last that one did have.
    last_seated: Ticket,
    succession: Option<Box<Succession>>,
    listed_under: Option<u64>,
    opened_from: IpAddr,
    pass: Pass,
    /// By serial.
    guests: HashMap<u16, Guest>,
    last_serial: u16,
    pacers: Pacers,
}

struct Guest {
    ticket: Ticket,
    seat: Seat,
    pacers: Pacers,
}

/// A relay's forwarding table, with no I/O.
///
/// Give it each packet, after taking those that [are due](Self::poll_packet). Call
/// [`handle_time`](Self::handle_time) a few times a second.
pub(crate) struct Switch {
    config: RelayConfig,
    gate: Gate,
    members: HashMap<Ticket, Member>,
    lobbies: HashMap<Letters, Lobby>,
    /// How many of the members are hosts.
    hosts: usize,
    directory: Directory,
    /// The lobbies that have ended after a change of host: the last term of each, and when that ended.
    ended: HashMap<(Letters, Pass), (u32, Duration)>,
    /// How many lobbies each household hosts.
    hosted: HashMap<IpAddr, usize>,
    waiting: DelayQueue,
    sweep_due: Duration,
    stats: RelayStats,
    pub(super) hashes: Vec<CertificateHash>,
}

impl Switch {
    pub(crate) fn new(config: RelayConfig, secret: [u8; 32]) -> Self {
        Self {
            gate: Gate::new(&config, secret),
            config,
            members: HashMap::new(),
            lobbies: HashMap::new(),
            hosts: 0,
            directory: Directory::default(),
            ended: HashMap::new(),
            hosted: HashMap::new(),
            waiting: DelayQueue::default(),
            sweep_due: Duration::ZERO,
            stats: RelayStats::default(),
            hashes: Vec::new(),
        }
    }

    pub(crate) fn stats(&self, now: Duration) -> RelayStats {
        RelayStats {
            lobbies: self.lobbies.len(),
            guests: self.members.len() - self.hosts,
            uptime: now,
            ..self.stats
        }
    }

    /// Forgets the members that have fallen silent.
    pub(crate) fn handle_time(&mut self, now: Duration) {
        if now < self.sweep_due {
            return;
        }
        self.sweep_due = now + SWEEP_INTERVAL;
        self.sweep(now);
    }

    /// When the next packet that waits for a bandwidth limit is due.
    pub(crate) fn next_turn(&self) -> Option<Duration> {
        self.waiting.next_turn()
    }

    /// If a packet has waited long enough, puts it in `out` and gives where it goes.
    pub(crate) fn poll_packet(&mut self, now: Duration, out: &mut Vec<u8>) -> Option<Leg> {
        loop {
            let (onward, packet) = self.waiting.pop(now)?;
            if let Some(to) = self.pass_on(now, Some(now), onward, &packet) {
                *out = packet;
                return Some(to);
            }
        }
    }

    /// If there is a packet to send at once, writes it to `out` and gives where it goes.
    pub(crate) fn handle_packet(
        &mut self,
        now: Duration,
        leg: Leg,
        bytes: &[u8],
        out: &mut Vec<u8>,
    ) -> Option<Leg> {
        let from = leg.remote;
        let Some((ticket, packet)) = Packet::read(bytes) else {
            self.stats.rejected += 1;
            return None;
        };
        let is_in_place = self
            .members
            .get(&ticket)
            .map(|it| (it.leg.remote, it.leg.carrier) == (from, leg.carrier));
        let is_outdated = || self.members.get(&ticket).is_some_and(|it| it.is_outdated);
        let body;
        let answer = match (packet, is_in_place) {
            (Packet::Data { .. }, Some(true)) if is_outdated() => Packet::Refused(OTHER_HOST),
            (Packet::Data { guest, .. } | Packet::Introduction { guest, .. }, Some(true)) => {
                return self.forward(now, ticket, guest, packet, out);
            }
            (Packet::Leave(resignation), Some(true)) => {
                self.leave(now, ticket, resignation);
                return None;
            }
            (Packet::Request(request, note), _)
                if self.gate.is_validated(now, from, request.cookie) =>
            {
                match self.answer(now, leg, ticket, (&request, note)) {
                    Ok(Answer::Accepted(code, notice)) => {
                        body = notice.as_ref().map(encode).unwrap_or_default();
                        Packet::Accepted(code, self.lobbies[&code].pass, &self.hashes, &body)
                    }
                    Ok(Answer::Page(page)) => {
                        body = encode(&page);
                        Packet::Page(&body)
                    }
                    Err(text) => {
                        self.stats.refusals += 1;
                        Packet::Refused(text)
                    }
                }
            }
            (Packet::Request(..), _) => Packet::Challenge(self.gate.cookie(now, from)),
            // A router has given the member another address, which it must validate.
            (Packet::Data { .. }, Some(false)) if bytes.len() >= CHALLENGE_BYTES => {
                self.stats.rejected += 1;
                Packet::Challenge(self.gate.cookie(now, from))
            }
            _ => {
                self.stats.rejected += 1;
                return None;
            }
        };
        answer.write(ticket, out);
        Some(leg)
    }

    fn forward(
        &mut self,
        now: Duration,
        ticket: Ticket,
        addressee: u32,
        packet: Packet<'_>,
        out: &mut Vec<u8>,
    ) -> Option<Leg> {
        let sender = self.members.get(&ticket)?;
        let lobby = self.lobbies.get_mut(&sender.lobby)?;
        let is_from_host = sender.number == HOST;
        let (guest, receiver) = if is_from_host {
            let guest = lobby.guests.get_mut(&serial(addressee))?;
            let ticket = guest.ticket;
            (guest, ticket)
        } else {
            (lobby.guests.get_mut(&serial(sender.number))?, lobby.host)
        };
        let (number, to) = (
            sender.number,
            self.members
                .get(&receiver)
                .filter(|it| it.lobby == sender.lobby)?,
        );
        match packet {
            Packet::Data { payload, .. } => Packet::Data {
                guest: number,
                payload,
            }
            .write(receiver, out),
            Packet::Introduction { body, .. } => {
                Packet::Introduction {
                    guest: number,
                    body: &introduce(sender, to, body)?,
                }
                .write(receiver, out);
            }
            _ => return None,
        }
        let way = usize::from(is_from_host);
        let onward = Onward {
            to: to.leg,
            lobby: Some((sender.lobby, way)),
        };
        let bandwidth = self.config.guest_bandwidth;
        let turn = book(&mut guest.pacers[way], now, out.len(), bandwidth);
        self.pass_on(now, turn, onward, out)
    }

    /// Takes a packet with this `turn` at one limit as far as it may go now. Gives where to send
    /// it, unless it waits or is dropped.
    ///
    /// The lobby's limit comes second, so that one guest's excess takes nothing from the others.
    fn pass_on(
        &mut self,
        now: Duration,
        turn: Option<Duration>,
        mut onward: Onward,
        packet: &[u8],
    ) -> Option<Leg> {
        if turn != Some(now) {
            let is_kept = turn.is_some_and(|turn| self.waiting.push(turn, onward, packet));
            self.stats.throttled += u64::from(!is_kept);
            return None;
        }
        if let Some((code, way)) = onward.lobby.take()
            && let Some(lobby) = self.lobbies.get_mut(&code)
        {
            let bandwidth = self.config.lobby_bandwidth;
            let turn = book(&mut lobby.pacers[way], now, packet.len(), bandwidth);
            return self.pass_on(now, turn, onward, packet);
        }
        self.stats.packets += 1;
        self.stats.bytes += packet.len() as u64;
        Some(onward.to)
    }
}

/// Fills in where the sender of an introduction is, if both members want that.
fn introduce(sender: &Member, receiver: &Member, body: &[u8]) -> Option<Vec<u8>> {
    let Introduction { token, private, .. } =
        decode(body).filter(|_| sender.is_direct && receiver.is_direct)?;
    let (from, is_near) = (
        sender.leg.remote,
        household(sender.leg.remote) == household(receiver.leg.remote),
    );
    let private = private
        .and_then(|it| it.parse::<SocketAddr>().ok())
        .filter(|_| is_near);
    let public = SocketAddr::new(from.ip().to_canonical(), from.port());
    Some(encode(&Introduction {
        token,
        private: private.map(|it| it.to_string()),
        public: Some(public.to_string()),
    }))
}
