//! Decides whom a relay listens to: validated addresses that have the key and do not guess.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use subtle::ConstantTimeEq;

use super::RelayConfig;
use super::bucket::{Bucket, Quota};
use super::packet::{Cookie, Request, Signer, Ticket};
use crate::transport::code::Letters;

/// A cookie holds for the rest of the period in which it was made, and the next.
const COOKIE_PERIOD: Duration = Duration::from_secs(60);

/// Addresses are hashed to this many counts of guesses, so that no flood can grow the table.
const GUESS_BUCKETS: usize = 1 << 16;

/// No vowels, so that a code spells no word, and neither L nor Q, which pass for I and O.
const ALPHABET: &[u8] = b"BCDFGHJKMNPRSTVWXYZ";

pub(super) struct Gate {
    secret: Signer,
    game_key: Option<Signer>,
    guesses: Vec<Bucket>,
    quota: Quota,
    codes_drawn: u64,
}

impl Gate {
    pub(super) fn new(config: &RelayConfig, secret: [u8; 32]) -> Self {
        Self {
            secret: Signer::new(&secret),
            game_key: (config.key.as_ref()).map(|key| Signer::new(key.0.as_bytes())),
            guesses: vec![Bucket::default(); GUESS_BUCKETS],
            quota: Quota {
                amount: config.guesses_per_minute.into(),
                period: Duration::from_secs(60),
            },
            codes_drawn: 0,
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

    pub(super) fn may_guess(&self, now: Duration, address: SocketAddr) -> bool {
        let bucket = self.guesses[self.bucket_of(address)];
        bucket.after(now, 1, self.quota).is_some()
    }

    pub(super) fn count_guess(&mut self, now: Duration, address: SocketAddr) {
        let index = self.bucket_of(address);
        if let Some(bucket) = self.guesses[index].after(now, 1, self.quota) {
            self.guesses[index] = bucket;
        }
    }

    /// A code that cannot be foretold from earlier ones.
    pub(super) fn draw_code(&mut self) -> Letters {
        self.codes_drawn += 1;
        let drawn = self.codes_drawn.to_le_bytes();
        let mut number = u128::from_le_bytes(self.secret.sign(&[b"code", &drawn]));
        std::array::from_fn(|_| {
            number /= ALPHABET.len() as u128;
            ALPHABET[(number % ALPHABET.len() as u128) as usize]
        })
    }

    fn bucket_of(&self, address: SocketAddr) -> usize {
        let hash = self.secret.sign(&[b"guess", &octets(household(address))]);
        u128::from_le_bytes(hash) as usize % GUESS_BUCKETS
    }
}

/// What limits count by: an IPv4 address, or the 64-bit network that one IPv6 customer gets.
pub(super) fn household(address: SocketAddr) -> IpAddr {
    match address.ip().to_canonical() {
        IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() >> 64 << 64).into(),
        ip => ip,
    }
}

fn octets(ip: IpAddr) -> [u8; 16] {
    match ip {
        IpAddr::V4(ip) => ip.to_ipv6_mapped().octets(),
        IpAddr::V6(ip) => ip.octets(),
    }
}
