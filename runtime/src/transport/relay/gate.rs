//! Decides whom a relay listens to: validated addresses that have the key and do not guess.

use std::{
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use subtle::ConstantTimeEq;

use super::RelayConfig;
use crate::{
    clock::RateLimiter,
    transport::{
        address::household,
        code::Letters,
        relay_packet::{Cookie, Pass, Request, Signer, Ticket},
    },
};

/// A cookie holds for the rest of the period in which it was made, and the next.
const COOKIE_PERIOD: Duration = Duration::from_secs(60);

/// Addresses are hashed to this many counts of guesses, so that no flood can grow the table.
const GUESS_BUCKETS: usize = 1 << 16;
const MINUTE: Duration = Duration::from_secs(60);

/// No vowels, so that a code spells no word, and neither L nor Q, which pass for I and O.
const ALPHABET: &[u8] = b"BCDFGHJKMNPRSTVWXYZ";

/// What can be guessed at. Each has its own count, so that mistyped codes keep nobody from hosting.
#[derive(Clone, Copy)]
pub(super) enum Guess {
    Key,
    Code,
    /// It is no guess, but is limited in the same way.
    Search,
}

/// Stateless address validation, as with SYN cookies, and a hashed table of rate limiters for guesses.
pub(super) struct Gate {
    secret: Signer,
    game_key: Option<Signer>,
    guesses: Vec<RateLimiter>,
    /// The signatures of recent wrong guesses, each in the place that it hashes to.
    counted: Vec<u64>,
    /// `None` if no guess is allowed.
    guess_cost: Option<Duration>,
    search_cost: Option<Duration>,
    draws: u64,
}

impl Gate {
    pub(super) fn new(config: &RelayConfig, secret: [u8; 32]) -> Self {
        Self {
            secret: Signer::new(&secret),
            game_key: (config.key.as_ref()).map(|key| Signer::new(key.0.as_bytes())),
            guesses: vec![RateLimiter::default(); GUESS_BUCKETS],
            counted: vec![0; GUESS_BUCKETS],
            guess_cost: MINUTE.checked_div(config.guesses_per_minute),
            search_cost: MINUTE.checked_div(config.searches_per_minute),
            draws: 0,
        }
    }

    pub(super) fn cookie(&self, now: Duration, address: SocketAddr) -> Cookie {
        let period = (now.as_secs() / COOKIE_PERIOD.as_secs()).to_le_bytes();
        let (ip, port) = (octets(address.ip()), address.port().to_le_bytes());
        self.secret.sign(&[b"cookie", &period, &ip, &port])
    }

    pub(super) fn is_validated(&self, now: Duration, address: SocketAddr, cookie: Cookie) -> bool {
        [now, now.saturating_sub(COOKIE_PERIOD)]
            .into_iter()
            .any(|then| self.cookie(then, address).ct_eq(&cookie).into())
    }

    pub(super) fn has_key(&self, ticket: Ticket, request: &Request) -> bool {
        let proof = |key: &Signer| key.prove(ticket, request.cookie);
        (self.game_key.as_ref()).is_none_or(|key| proof(key).ct_eq(&request.proof).into())
    }

    pub(super) fn may_guess(&self, now: Duration, address: SocketAddr, guess: Guess) -> bool {
        let debt = self.guesses[self.bucket_of(address, guess)].debt(now);
        self.guess_cost.is_some_and(|cost| debt + cost <= MINUTE)
    }

    /// A request that is repeated learns nothing new, so it counts once.
    pub(super) fn count_guess(
        &mut self,
        now: Duration,
        address: SocketAddr,
        guess: Guess,
        request: &Request,
    ) {
        let code = request.lobby.unwrap_or_default();
        let signature = self.hash(&[b"wrong", &request.cookie, &request.proof, &code]) as u64;
        let last = &mut self.counted[signature as usize % GUESS_BUCKETS];
        if std::mem::replace(last, signature) == signature {
            return;
        }
        let index = self.bucket_of(address, guess);
        if let Some(cost) = self.guess_cost {
            self.guesses[index].try_spend(cost, MINUTE, now);
        }
    }

    /// The pass of the lobby that `host` has under `code`.
    pub(super) fn pass(&self, host: Ticket, code: Letters) -> Pass {
        let signature = self.secret.sign(&[b"pass", &host, &code]);
        std::array::from_fn(|index| signature[index])
    }

    /// What tells a host which of its guests share an address. It differs from lobby to lobby.
    pub(super) fn household_tag(&self, pass: Pass, address: SocketAddr) -> u16 {
        self.hash(&[b"tag", &pass, &octets(household(address))]) as u16
    }

    /// A code that cannot be foretold from earlier ones.
    pub(super) fn draw_code(&mut self) -> Letters {
        let mut number = self.draw();
        std::array::from_fn(|_| {
            number /= ALPHABET.len() as u128;
            ALPHABET[(number % ALPHABET.len() as u128) as usize]
        })
    }

    pub(super) fn draw_ticket(&mut self) -> Ticket {
        (self.draw() as u64).to_le_bytes()
    }

    fn draw(&mut self) -> u128 {
        self.draws += 1;
        self.hash(&[b"code", &self.draws.to_le_bytes()])
    }

    /// Counts a search, unless the address has made too many.
    pub(super) fn try_search(&mut self, now: Duration, address: SocketAddr) -> bool {
        let index = self.bucket_of(address, Guess::Search);
        self.search_cost
            .is_some_and(|cost| self.guesses[index].try_spend(cost, MINUTE, now))
    }

    /// Whether these letters could have been drawn.
    pub(super) fn is_code(letters: Letters) -> bool {
        letters.iter().all(|it| ALPHABET.contains(it))
    }

    fn bucket_of(&self, address: SocketAddr, guess: Guess) -> usize {
        let hash = self.hash(&[b"guess", &[guess as u8], &octets(household(address))]);
        hash as usize % GUESS_BUCKETS
    }

    fn hash(&self, parts: &[&[u8]]) -> u128 {
        u128::from_le_bytes(self.secret.sign(parts))
    }
}

fn octets(ip: IpAddr) -> [u8; 16] {
    match ip {
        IpAddr::V4(ip) => ip.to_ipv6_mapped().octets(),
        IpAddr::V6(ip) => ip.octets(),
    }
}
