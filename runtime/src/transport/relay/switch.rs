//! A relay's lobbies, and where each packet goes. It has no socket and no clock.

use std::collections::{HashMap, hash_map::Entry};
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use super::bucket::{Bucket, Quota};
use super::gate::{Gate, household};
use super::packet::{CHALLENGE_BYTES, Packet, Request, Ticket, VERSION};
use super::{RelayConfig, RelayStats};
use crate::transport::code::Letters;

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
const RELAY_FULL: &str = "the relay has no room for another lobby";
const TOO_MANY_LOBBIES: &str = "too many lobbies are hosted from your address";

/// A bucket for each way: to the host, and from it.
type Buckets = [Bucket; 2];

struct Member {
    /// It has proved that it receives here.
    address: SocketAddr,
    lobby: Letters,
    number: u32,
    heard_at: Duration,
}

struct Lobby {
    host: Ticket,
    opened_from: IpAddr,
    guests: HashMap<u32, (Ticket, Buckets)>,
    last_number: u32,
    spent: Buckets,
}

/// Give it each packet, and call [`handle_time`](Self::handle_time) a few times a second.
pub(crate) struct Switch {
    config: RelayConfig,
    gate: Gate,
    members: HashMap<Ticket, Member>,
    lobbies: HashMap<Letters, Lobby>,
    /// How many lobbies each household hosts.
    hosted: HashMap<IpAddr, usize>,
    sweep_due: Duration,
    stats: RelayStats,
}

impl Switch {
    pub(crate) fn new(config: RelayConfig, secret: [u8; 32]) -> Self {
        Self {
            gate: Gate::new(&config, secret),
            config,
            members: HashMap::new(),
            lobbies: HashMap::new(),
            hosted: HashMap::new(),
            sweep_due: Duration::ZERO,
            stats: RelayStats::default(),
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

    /// If there is a packet to send, writes it to `out` and gives where it goes.
    pub(crate) fn handle_packet(
        &mut self,
        now: Duration,
        from: SocketAddr,
        bytes: &[u8],
        out: &mut Vec<u8>,
    ) -> Option<SocketAddr> {
        let Some((ticket, packet)) = Packet::read(bytes) else {
            self.stats.rejected += 1;
            return None;
        };
        let is_in_place = self.members.get(&ticket).map(|it| it.address == from);
        let answer = match (packet, is_in_place) {
            (Packet::Data { guest, payload }, Some(true)) => {
                return self.forward(now, ticket, guest, payload, out);
            }
            (Packet::Leave, Some(true)) => {
                self.remove(ticket);
                return None;
            }
            (Packet::Request(request), _) if self.gate.is_validated(now, from, request.cookie) => {
                let admitted = self.admit(now, from, ticket, &request);
                self.stats.refusals += u64::from(admitted.is_err());
                admitted.map_or_else(Packet::Refused, Packet::Accepted)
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
        Some(from)
    }

    fn forward(
        &mut self,
        now: Duration,
        ticket: Ticket,
        addressee: u32,
        payload: &[u8],
        out: &mut Vec<u8>,
    ) -> Option<SocketAddr> {
        let sender = self.members.get(&ticket)?;
        let lobby = self.lobbies.get_mut(&sender.lobby)?;
        let is_from_host = sender.number == HOST;
        let number = if is_from_host {
            addressee
        } else {
            sender.number
        };
        let (guest, spent) = lobby.guests.get_mut(&number)?;
        let receiver = if is_from_host { *guest } else { lobby.host };
        let guest = sender.number;
        Packet::Data { guest, payload }.write(receiver, out);

        let (way, bytes) = (usize::from(is_from_host), out.len() as u64);
        let spend = |bucket: Bucket, limit| bucket.after(now, bytes, Quota::of_bandwidth(limit));
        let Some(buckets) = spend(spent[way], self.config.guest_bandwidth)
            .zip(spend(lobby.spent[way], self.config.lobby_bandwidth))
        else {
            self.stats.throttled += 1;
            return None;
        };
        (spent[way], lobby.spent[way]) = buckets;
        self.stats.packets += 1;
        self.stats.bytes += bytes;
        Some(self.members.get(&receiver)?.address)
    }

    /// Answers a request from a validated address.
    fn admit(
        &mut self,
        now: Duration,
        from: SocketAddr,
        ticket: Ticket,
        request: &Request,
    ) -> Result<Letters, &'static str> {
        if request.version != VERSION {
            return Err(OTHER_VERSION);
        }
        if let Some(member) = self.members.get_mut(&ticket) {
            (member.address, member.heard_at) = (from, now);
            return Ok(member.lobby);
        }
        if !self.gate.may_guess(now, from) {
            return Err(TOO_MANY_GUESSES);
        }
        let admitted = match request.lobby {
            _ if !self.gate.has_key(ticket, request) => Err(WRONG_KEY),
            Some(code) => self.join(ticket, code).map(|number| (code, number)),
            None => self.open(ticket, household(from)).map(|code| (code, HOST)),
        };
        if let Err(WRONG_KEY | NO_LOBBY) = admitted {
            self.gate.count_guess(now, from);
        }
        let (lobby, number) = admitted?;
        let member = Member {
            address: from,
            lobby,
            number,
            heard_at: now,
        };
        self.members.insert(ticket, member);
        Ok(lobby)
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
            guests: HashMap::new(),
            last_number: HOST,
            spent: Buckets::default(),
        };
        self.lobbies.insert(code, lobby);
        *self.hosted.entry(from).or_default() += 1;
        tracing::debug!(lobbies = self.lobbies.len(), "a lobby opened");
        Ok(code)
    }

    fn join(&mut self, guest: Ticket, code: Letters) -> Result<u32, &'static str> {
        let lobby = self.lobbies.get_mut(&code).ok_or(NO_LOBBY)?;
        let has_room = lobby.guests.len() < self.config.guests_per_lobby;
        let number = lobby.last_number.checked_add(1).filter(|_| has_room);
        lobby.last_number = number.ok_or(LOBBY_FULL)?;
        (lobby.guests).insert(lobby.last_number, (guest, Buckets::default()));
        Ok(lobby.last_number)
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
            lobby.get_mut().guests.remove(&member.number);
            return;
        }
        let lobby = lobby.remove();
        for (guest, _) in lobby.guests.values() {
            self.members.remove(guest);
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
