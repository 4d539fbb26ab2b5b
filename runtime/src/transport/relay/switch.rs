//! A relay's lobbies, and where each packet goes. It has no socket and no clock.

use std::{
    collections::{HashMap, hash_map::Entry},
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use subtle::ConstantTimeEq;

use super::{
    RelayConfig, RelayStats,
    gate::{Gate, Guess},
    shaper::{DelayQueue, book},
};
use crate::{
    clock::RateLimiter,
    transport::{
        address::household,
        code::Letters,
        invite::CertificateHash,
        relay_packet::{
            CHALLENGE_BYTES, LOBBY_ENDED, Packet, Pass, Request, Seat, Ticket, VERSION,
            guest_number, serial,
        },
    },
};

/// How often the silent are looked for.
const SWEEP_INTERVAL: Duration = Duration::from_millis(500);

/// How many codes are drawn in search of a free one.
const MAX_DRAWS: usize = 32;

/// The number of a host, among its guests.
const HOST: u32 = 0;

const OTHER_VERSION: &str = "this relay runs another version of Tickwire";
const WRONG_KEY: &str = "this relay serves another game";
const TOO_MANY_GUESSES: &str = "too many wrong tries; wait a minute";
const NO_LOBBY: &str = "no lobby has this code";
const LOBBY_FULL: &str = "the lobby is full";
const REPLACED: &str = "a newer connection has taken this one's place";
const RELAY_FULL: &str = "the relay has no room for another lobby";
const TOO_MANY_LOBBIES: &str = "too many lobbies are hosted from your address";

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
}

struct Lobby {
    host: Ticket,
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
            guests: self.members.len() - self.lobbies.len(),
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
        let silent = (self.members.iter())
            .filter(|(_, member)| now - member.heard_at > self.config.timeout)
            .map(|(&ticket, _)| ticket);
        for ticket in silent.collect::<Vec<_>>() {
            self.remove(ticket);
        }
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
        let answer = match (packet, is_in_place) {
            (Packet::Data { guest, payload }, Some(true)) => {
                return self.forward(now, ticket, guest, payload, out);
            }
            (Packet::Leave, Some(true)) => {
                self.remove(ticket);
                return None;
            }
            (Packet::Request(request), _) if self.gate.is_validated(now, from, request.cookie) => {
                let admitted = self.admit(now, leg, ticket, &request);
                self.stats.refusals += u64::from(admitted.is_err());
                admitted.map_or_else(Packet::Refused, |code| {
                    Packet::Accepted(code, self.lobbies[&code].pass, &self.hashes)
                })
            }
            (Packet::Request(_), _) => Packet::Challenge(self.gate.cookie(now, from)),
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
        payload: &[u8],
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
        Packet::Data {
            guest: sender.number,
            payload,
        }
        .write(receiver, out);

        let way = usize::from(is_from_host);
        let onward = Onward {
            to: self.members.get(&receiver)?.leg,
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

    /// Answers a request from a validated address.
    fn admit(
        &mut self,
        now: Duration,
        leg: Leg,
        ticket: Ticket,
        request: &Request,
    ) -> Result<Letters, &'static str> {
        if request.version != VERSION {
            return Err(OTHER_VERSION);
        }
        if let Some(member) = self.members.get_mut(&ticket) {
            (member.leg, member.heard_at) = (leg, now);
            return Ok(member.lobby);
        }
        self.check(now, leg.remote, ticket, request)?;
        let (lobby, number) = match request.lobby {
            Some(code) => (code, self.join(ticket, leg.remote, code, request.seat)?),
            None => (self.open(ticket, household(leg.remote))?, HOST),
        };
        let member = Member {
            leg,
            lobby,
            number,
            heard_at: now,
        };
        self.members.insert(ticket, member);
        Ok(lobby)
    }

    /// Checks a newcomer's pass, key and code, and counts its wrong guesses.
    fn check(
        &mut self,
        now: Duration,
        from: SocketAddr,
        ticket: Ticket,
        request: &Request,
    ) -> Result<(), &'static str> {
        let lobby = request.lobby.map(|code| self.lobbies.get(&code));
        // The answer is the same whether or not a lobby has the code, so this need not count.
        if let (Some(lobby), Some(pass)) = (lobby, request.seat.pass)
            && !lobby.is_some_and(|lobby| lobby.pass.ct_eq(&pass).into())
        {
            return Err(LOBBY_ENDED);
        }
        let has_key = self.gate.has_key(ticket, request);
        let mut try_guess = |guess, is_right: bool, refusal| {
            if !self.gate.may_guess(now, from, guess) {
                return Err(TOO_MANY_GUESSES);
            }
            if !is_right {
                self.gate.count_guess(now, from, guess, request);
                return Err(refusal);
            }
            Ok(())
        };
        try_guess(Guess::Key, has_key, WRONG_KEY)?;
        match (lobby, request.seat.pass) {
            (Some(lobby), None) => try_guess(Guess::Code, lobby.is_some(), NO_LOBBY),
            _ => Ok(()),
        }
    }

    fn open(&mut self, host: Ticket, from: IpAddr) -> Result<Letters, &'static str> {
        if self.lobbies.len() >= self.config.max_lobbies {
            return Err(RELAY_FULL);
        }
        if self.hosted.get(&from).copied().unwrap_or(0) >= self.config.lobbies_per_address {
            return Err(TOO_MANY_LOBBIES);
        }
        let mut draws = (0..MAX_DRAWS).map(|_| self.gate.draw_code());
        let code = draws.find(|code| !self.lobbies.contains_key(code));
        let code = code.ok_or(RELAY_FULL)?;
        let lobby = Lobby {
            host,
            opened_from: from,
            pass: self.gate.pass(host, code),
            guests: HashMap::new(),
            last_serial: serial(HOST),
            pacers: Pacers::default(),
        };
        self.lobbies.insert(code, lobby);
        *self.hosted.entry(from).or_default() += 1;
        tracing::debug!(lobbies = self.lobbies.len(), "a lobby opened");
        Ok(code)
    }

    /// Seats a guest, in the place of its own older connection if that is still there.
    fn join(
        &mut self,
        ticket: Ticket,
        from: SocketAddr,
        code: Letters,
        seat: Seat,
    ) -> Result<u32, &'static str> {
        let lobby = self.lobbies.get_mut(&code).ok_or(NO_LOBBY)?;
        let own = lobby.guests.iter().find(|(_, it)| it.seat.key == seat.key);
        if let Some((&serial, other)) = own {
            if other.seat.connection >= seat.connection {
                return Err(REPLACED);
            }
            self.members.remove(&other.ticket);
            lobby.guests.remove(&serial);
        }
        if lobby.guests.len() >= self.config.guests_per_lobby {
            return Err(LOBBY_FULL);
        }
        // Serials come round late, so that what the host still sends to one who left reaches nobody.
        let mut serials = (1..=u16::MAX).map(|step| lobby.last_serial.wrapping_add(step));
        let free = serials.find(|it| *it != serial(HOST) && !lobby.guests.contains_key(it));
        lobby.last_serial = free.ok_or(LOBBY_FULL)?;
        let guest = Guest {
            ticket,
            seat,
            pacers: Pacers::default(),
        };
        lobby.guests.insert(lobby.last_serial, guest);
        let tag = self.gate.household_tag(lobby.pass, from);
        Ok(guest_number(tag, lobby.last_serial))
    }

    /// Forgets a member. A host takes its lobby and guests with it.
    fn remove(&mut self, ticket: Ticket) {
        let Some(member) = self.members.remove(&ticket) else {
            return;
        };
        let Entry::Occupied(mut lobby) = self.lobbies.entry(member.lobby) else {
            return;
        };
        if member.number != HOST {
            lobby.get_mut().guests.remove(&serial(member.number));
            return;
        }
        let lobby = lobby.remove();
        for guest in lobby.guests.values() {
            self.members.remove(&guest.ticket);
        }
        if let Entry::Occupied(mut hosted) = self.hosted.entry(lobby.opened_from) {
            *hosted.get_mut() -= 1;
            if *hosted.get() == 0 {
                hosted.remove();
            }
        }
        tracing::debug!(lobbies = self.lobbies.len(), "a lobby ended");
    }
}
