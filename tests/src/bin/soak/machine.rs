//! One session, with its own clock and link, and the tap on its line.

use std::{
    collections::BTreeSet,
    hash::{DefaultHasher, Hash, Hasher},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tickwire::{
    Link, PeerId, Session, Status,
    testing::{Direction, Line, Packet, PacketKind, Verdict},
};

use crate::{
    checks::{replays::Tape, timeline::Witness},
    game::{Fair, note::Token},
};

/// The stream after the four channels. It carries the secrets that open slots, which are random
/// whatever the seed.
const MATCH_STREAM: u8 = 4;
/// How many recent packets a tap keeps.
const KEPT: usize = 32;

pub struct Machine<G: Fair> {
    pub session: Session<G>,
    /// A host's own player has none.
    pub line: Option<(Line, Tap)>,
    /// Whether it has a player, unlike a dedicated server.
    pub has_player: bool,
    /// Its peer, from when it first entered. The session forgets that while it resumes.
    pub peer: Option<PeerId>,
    pub witness: Witness,
    pub clock: Clock,
    /// What its link is outside an outage.
    pub link: Link,
    pub outage_until: Option<Duration>,
    pub held_until: Option<Duration>,
    /// No fault is aimed at it, except that its streams may be held.
    pub is_spared: bool,
    /// Its datagrams have always come and gone evenly.
    pub is_steady: bool,
    /// Nothing has happened that could excuse a correction.
    pub is_calm: bool,
    /// Something has happened that could excuse a timeout.
    pub is_battered: bool,
    /// Its streams have been held, which may have kept a vote of its back.
    pub was_held: bool,
    pub has_left: bool,
    pub has_duelled: bool,
    /// Its code has written a field that only the server may, and it has been warned of that.
    pub has_trespassed: bool,
    pub is_warned: bool,
    /// Its line has carried garbage, so nothing that it does or sees is to be trusted.
    pub is_rogue: bool,
    /// Its connection has carried what the server must drop it for.
    pub is_doomed: bool,
    /// The replay that it is recording.
    pub tape: Option<Tape>,
}

#[derive(Default)]
pub struct Clock {
    pub offset: Duration,
    /// How much faster than the network's it runs.
    pub drift: f64,
    /// The steps that it sits out between two updates.
    pub skips: u64,
    pub stalled_until: Duration,
}

impl<G: Fair> Machine<G> {
    pub fn new(session: Session<G>, line: Option<Line>, has_player: bool) -> Self {
        Self {
            session,
            line: line.map(|line| (line.clone(), Tap::on(&line))),
            has_player,
            peer: None,
            witness: Witness::default(),
            clock: Clock::default(),
            link: Link::perfect(),
            outage_until: None,
            held_until: None,
            is_spared: false,
            is_steady: true,
            is_calm: true,
            is_battered: false,
            was_held: false,
            has_left: false,
            has_duelled: false,
            has_trespassed: false,
            is_warned: false,
            is_rogue: false,
            is_doomed: false,
            tape: None,
        }
    }

    /// Updates the session, unless it is stalled or between frames. Returns whether it did.
    pub fn update(&mut self, step: u64, now: Duration) -> bool {
        let clock = &self.clock;
        let is_due = now >= clock.stalled_until && step.is_multiple_of(clock.skips + 1);
        if is_due {
            (self.session).update_at(clock.offset + now.mul_f64(1.0 + clock.drift));
        }
        is_due
    }

    /// Its peer, if it is in the game and to be trusted.
    pub fn player(&self) -> Option<PeerId> {
        let is_playing = !self.is_rogue && self.session.status() == Status::Joined;
        self.session.local_peer().filter(|_| is_playing)
    }

    pub fn is_over(&self) -> bool {
        matches!(
            self.session.status(),
            Status::Refused(_) | Status::Disconnected(_)
        )
    }

    pub fn unsettle(&mut self) {
        (self.is_steady, self.is_calm) = (false, false);
    }
}

/// Sees every packet of one line.
#[derive(Clone, Default)]
pub struct Tap(Arc<Mutex<Tapped>>);

#[derive(Default)]
pub struct Tapped {
    pub trace: DefaultHasher,
    /// The numbers of the tokens that have been sent to the client.
    pub tokens: BTreeSet<u32>,
    pub recent: Vec<Packet>,
    pub drops_streams: bool,
    count: usize,
}

impl Tap {
    fn on(line: &Line) -> Self {
        let tap = Self::default();
        let handle = tap.clone();
        line.filter(move |packet| handle.lock().see(packet));
        tap
    }

    pub fn lock(&self) -> MutexGuard<'_, Tapped> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Tapped {
    fn see(&mut self, packet: &Packet) -> Verdict {
        packet.kind.hash(&mut self.trace);
        if packet.stream != Some(MATCH_STREAM) && packet.kind != PacketKind::Transport {
            self.trace.write(&packet.bytes);
            if self.recent.len() < KEPT {
                self.recent.push(packet.clone());
            } else {
                self.recent[self.count % KEPT].clone_from(packet);
            }
            self.count += 1;
        }
        if packet.direction == Direction::Down {
            find_tokens(&packet.bytes, &mut self.tokens);
        }
        if self.drops_streams && packet.kind == PacketKind::Reliable {
            Verdict::Drop
        } else {
            Verdict::Pass
        }
    }
}

/// Looks for a token at every bit.
fn find_tokens(bytes: &[u8], found: &mut BTreeSet<u32>) {
    let mut window = 0_u128;
    for (index, &byte) in bytes.iter().chain(&[0]).enumerate() {
        window = window >> 8 | u128::from(byte) << 64;
        let mut shift = 0;
        while index >= 8 && shift < 8 {
            if let Some(number) = Token::number_in((window >> shift) as u64) {
                found.insert(number);
            }
            shift += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_found_at_any_bit() {
        for shift in 0..=64 {
            let packet = (u128::from(Token::bits(77)) << shift).to_le_bytes();
            let mut found = BTreeSet::new();
            find_tokens(&packet, &mut found);
            assert_eq!(found, BTreeSet::from([77]), "at bit {shift}");
        }
    }
}
