//! Who gets into a relay's lobbies, and what their requests change.

use std::{
    collections::{HashMap, hash_map::Entry},
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use subtle::ConstantTimeEq;

use super::{Guest, HOST, Leg, Lobby, Member, Pacers, Switch};
use crate::{
    transport::{
        address::household,
        code::Letters,
        relay::{
            gate::{Gate, Guess},
            succession::Succession,
        },
        relay_notes::{Deed, Note, Notice, Page, Query, Resignation},
        relay_packet::{
            LOBBY_ENDED, OTHER_HOST, Pass, Request, Seat, Ticket, VERSION, guest_number, serial,
        },
    },
    wire::decode,
};

/// How many codes are drawn in search of a free one.
const MAX_DRAWS: usize = 32;

/// For how long a host that was succeeded cannot bring back a lobby that has ended.
const ENDED_MEMORY: Duration = Duration::from_secs(600);

const OTHER_VERSION: &str = "this relay runs another version of Tickwire";
const WRONG_KEY: &str = "this relay serves another game";
const TOO_MANY_GUESSES: &str = "too many wrong tries; wait a minute";
const NO_LOBBY: &str = "no lobby has this code";
const LOBBY_FULL: &str = "the lobby is full";
const REPLACED: &str = "a newer connection has taken this one's place";
const RELAY_FULL: &str = "the relay has no room for another lobby";
const TOO_MANY_LOBBIES: &str = "too many lobbies are hosted from your address";
const TOO_MANY_SEARCHES: &str = "too many searches; wait a moment";

pub(super) enum Answer {
    Accepted(Letters, Option<Notice>),
    Page(Page),
}

impl Switch {
    /// Answers a request from a validated address.
    pub(super) fn answer(
        &mut self,
        now: Duration,
        leg: Leg,
        ticket: Ticket,
        (request, note): (&Request, &[u8]),
    ) -> Result<Answer, &'static str> {
        if request.version != VERSION {
            return Err(OTHER_VERSION);
        }
        let note: Note = decode(note).unwrap_or_default();
        if let Some(query) = &note.query {
            return self
                .search(now, leg.remote, ticket, request, query)
                .map(Answer::Page);
        }
        if !self.members.contains_key(&ticket) {
            self.check(now, leg.remote, ticket, request)?;
            let (lobby, number) = match (request.lobby, &note.deed) {
                (Some(code), _) => (code, self.join(ticket, leg.remote, code, request.seat)?),
                (
                    None,
                    &Some(Deed {
                        lobby: Some(lobby),
                        term,
                        ..
                    }),
                ) => (
                    self.reclaim(now, leg.remote, (ticket, request), lobby, term)?,
                    HOST,
                ),
                (None, _) => (self.open(ticket, household(leg.remote), None)?, HOST),
            };
            self.hosts += usize::from(number == HOST);
            self.members.insert(
                ticket,
                Member {
                    leg,
                    lobby,
                    number,
                    heard_at: now,
                    is_direct: false,
                    is_outdated: false,
                },
            );
        }
        let member = self.members.get_mut(&ticket).ok_or(LOBBY_ENDED)?;
        (member.leg, member.heard_at, member.is_direct) =
            (leg, now, note.is_direct && leg.carrier.is_none());
        match (member.lobby, member.is_outdated, member.number) {
            (_, true, _) => Err(OTHER_HOST),
            (code, _, HOST) => Ok(Answer::Accepted(code, self.hear_host(now, code, note))),
            (code, ..) => Ok(Answer::Accepted(code, self.hear_guest(now, code, &note))),
        }
    }

    fn search(
        &mut self,
        now: Duration,
        from: SocketAddr,
        ticket: Ticket,
        request: &Request,
        query: &Query,
    ) -> Result<Page, &'static str> {
        self.check(
            now,
            from,
            ticket,
            &Request {
                lobby: None,
                ..*request
            },
        )?;
        match self.gate.try_search(now, from) {
            true => Ok(self.directory.page(now, query)),
            false => Err(TOO_MANY_SEARCHES),
        }
    }

    fn hear_host(
        &mut self,
        now: Duration,
        code: Letters,
        Note {
            mut advert, deed, ..
        }: Note,
    ) -> Option<Notice> {
        let lobby = self.lobbies.get_mut(&code)?;
        if let Some(advert) = &mut advert {
            let seats = self
                .config
                .guests_per_lobby
                .saturating_sub(lobby.guests.len());
            let most = advert
                .players
                .saturating_add(seats.try_into().unwrap_or(u32::MAX));
            advert.capacity = Some(advert.capacity.map_or(most, |it| it.min(most)));
        }
        self.directory
            .set(now, code, &mut lobby.listed_under, advert);
        let deed = deed?;
        let succession = lobby
            .succession
            .get_or_insert_with(|| Box::new(Succession::new(now, deed.term, false)));
        Some(succession.renew(now, deed))
    }

    fn hear_guest(&mut self, now: Duration, code: Letters, note: &Note) -> Option<Notice> {
        let lobby = self.lobbies.get_mut(&code)?;
        let succession = lobby.succession.as_mut()?;
        let (ticket, appointment) = succession.bid(now, note.bid?, || self.gate.draw_ticket())?;
        let last = std::mem::replace(&mut lobby.host, ticket);
        if last != ticket {
            tracing::debug!(term = succession.term(), "an heir is appointed");
            self.unseat(last);
        }
        Some(Notice::Appointment(appointment))
    }

    /// Lets in a host that has a lobby already: an heir, or one that the relay has forgotten.
    fn reclaim(
        &mut self,
        now: Duration,
        from: SocketAddr,
        (ticket, request): (Ticket, &Request),
        (code, pass): (Letters, Pass),
        term: u32,
    ) -> Result<Letters, &'static str> {
        let Some(lobby) = self
            .lobbies
            .get_mut(&code)
            .filter(|it| it.pass.ct_eq(&pass).into())
        else {
            if self.ended.get(&(code, pass)).is_some_and(|it| it.0 > term) {
                return Err(OTHER_HOST);
            }
            // Either answer tells whether the code is in use.
            if !self.gate.may_guess(now, from, Guess::Code) {
                return Err(TOO_MANY_GUESSES);
            }
            self.gate.count_guess(
                now,
                from,
                Guess::Code,
                &Request {
                    lobby: Some(code),
                    ..*request
                },
            );
            if self.lobbies.contains_key(&code) || !Gate::is_code(code) {
                return Err(LOBBY_ENDED);
            }
            let code = self.open(ticket, household(from), Some((code, pass)))?;
            self.lobbies
                .entry(code)
                .and_modify(|it| it.succession = Some(Box::new(Succession::new(now, term, true))));
            return Ok(code);
        };
        let succession = lobby.succession.as_mut().ok_or(OTHER_HOST)?;
        if succession.yields_to(now, term) {
            **succession = Succession::new(now, term, true);
        } else if lobby.host != ticket {
            return Err(OTHER_HOST);
        }
        let last = std::mem::replace(&mut lobby.host, ticket);
        if std::mem::replace(&mut lobby.last_seated, ticket) != ticket {
            for guest in lobby.guests.values() {
                self.members
                    .entry(guest.ticket)
                    .and_modify(|it| it.is_outdated = true);
            }
        }
        self.unseat(last);
        Ok(code)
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

    /// A lobby that is `reclaimed` keeps its code and its pass.
    fn open(
        &mut self,
        host: Ticket,
        from: IpAddr,
        reclaimed: Option<(Letters, Pass)>,
    ) -> Result<Letters, &'static str> {
        if self.lobbies.len() >= self.config.max_lobbies {
            return Err(RELAY_FULL);
        }
        if self.hosted.get(&from).copied().unwrap_or(0) >= self.config.lobbies_per_address {
            return Err(TOO_MANY_LOBBIES);
        }
        let mut draws = (0..MAX_DRAWS).map(|_| self.gate.draw_code());
        let code = reclaimed
            .map(|it| it.0)
            .or_else(|| draws.find(|code| !self.lobbies.contains_key(code)));
        let code = code.ok_or(RELAY_FULL)?;
        let lobby = Lobby {
            host,
            opened_from: from,
            last_seated: host,
            pass: reclaimed.map_or_else(|| self.gate.pass(host, code), |it| it.1),
            listed_under: None,
            succession: None,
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

    /// Forgets a member that has left. A host ends its lobby, unless it resigns.
    pub(super) fn leave(&mut self, now: Duration, ticket: Ticket, resignation: &[u8]) {
        let Some((code, lobby)) = self
            .forget(ticket)
            .and_then(|it| Some((it, self.lobbies.get_mut(&it)?)))
        else {
            return;
        };
        match (decode::<Resignation>(resignation), &mut lobby.succession) {
            (Some(resignation), Some(succession)) => {
                succession.resign(now, resignation);
                // So a request of its own that comes late does not bring it back.
                lobby.host = self.gate.draw_ticket();
            }
            _ => self.end(now, code),
        }
    }

    /// Forgets the members that have fallen silent, and the lobbies that nobody can host any more.
    pub(super) fn sweep(&mut self, now: Duration) {
        let timeout = self.config.timeout;
        self.ended.retain(|_, it| now - it.1 < ENDED_MEMORY);
        let silent = self
            .members
            .iter()
            .filter(|it| now - it.1.heard_at > timeout);
        for ticket in Vec::from_iter(silent.map(|it| *it.0)) {
            self.forget(ticket);
        }
        let is_awaited = |it: &Succession| now <= it.held_until().saturating_add(timeout);
        let orphans = self.lobbies.iter().filter(|(_, it)| {
            !self.members.contains_key(&it.host)
                && !it.succession.as_deref().is_some_and(is_awaited)
        });
        for code in Vec::from_iter(orphans.map(|it| *it.0)) {
            self.end(now, code);
        }
    }

    /// Gives its lobby's code, if it was the host.
    fn forget(&mut self, ticket: Ticket) -> Option<Letters> {
        let &Member { lobby, number, .. } = self.members.get(&ticket)?;
        if number == HOST {
            self.unseat(ticket);
            return Some(lobby);
        }
        self.members.remove(&ticket);
        self.lobbies.get_mut(&lobby)?.guests.remove(&serial(number));
        None
    }

    fn unseat(&mut self, host: Ticket) {
        if let Entry::Occupied(member) = self.members.entry(host)
            && member.get().number == HOST
        {
            member.remove();
            self.hosts -= 1;
        }
    }

    /// Its host has gone already.
    fn end(&mut self, now: Duration, code: Letters) {
        let Some(mut lobby) = self.lobbies.remove(&code) else {
            return;
        };
        self.directory.set(now, code, &mut lobby.listed_under, None);
        let term = lobby.succession.map_or(0, |it| it.term());
        if term > 0 && self.ended.len() < self.config.max_lobbies {
            self.ended.insert((code, lobby.pass), (term, now));
        }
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
