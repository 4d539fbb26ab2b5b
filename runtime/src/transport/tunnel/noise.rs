//! A tunnel's keys, handshake and encryption: Noise's NX pattern, in which only the server has a lasting key.
//!
//! | Kind | From | Then |
//! |---|---|---|
//! | 1, hello | client | Noise's first message |
//! | 2, welcome | server | Its second |
//! | 3, sealed | either | A nonce (6), and what it encrypts |

use std::io;

use sha2::{Digest, Sha256};
use snow::{
    Builder, HandshakeState, StatelessTransportState,
    params::{
        BaseChoice, CipherChoice, DHChoice, HandshakeChoice, HandshakeModifierList,
        HandshakePattern, HashChoice, NoiseParams,
    },
    resolvers::{CryptoResolver, DefaultResolver},
    types,
};

use crate::transport::Fingerprint;

const HELLO: u8 = 1;
const WELCOME: u8 = 2;
const SEALED: u8 = 3;

const HELLO_BYTES: usize = 33;
const WELCOME_BYTES: usize = 97;
const NONCE_BYTES: usize = 6;
const TAG_BYTES: usize = 16;

/// It names the packets inside. The session has its own version.
const PROLOGUE: &[u8] = b"tickwire tunnel 1";

/// A server's lasting key.
#[derive(Clone)]
pub(in crate::transport) struct StaticKey {
    private: [u8; 32],
    pub(in crate::transport) fingerprint: Fingerprint,
}

impl StaticKey {
    /// The one that follows from a secret.
    pub(in crate::transport) fn derive(secret: &[u8]) -> Self {
        let private: [u8; 32] = Sha256::new()
            .chain_update(PROLOGUE)
            .chain_update(secret)
            .finalize()
            .into();
        let mut curve =
            (DefaultResolver.resolve_dh(&DHChoice::Curve25519)).expect("snow is built with it");
        curve.set(&private);
        let fingerprint = fingerprint(curve.pubkey());
        Self {
            private,
            fingerprint,
        }
    }

    /// Answers a hello. `None` if the packet is not one.
    pub(super) fn welcome(&self, hello: &[u8]) -> Option<(Vec<u8>, Cipher)> {
        let message = hello.get(1..).filter(|_| is_hello(hello))?;
        let mut noise = builder()
            .ok()?
            .local_private_key(&self.private)
            .ok()?
            .build_responder()
            .ok()?;
        noise.read_message(message, &mut []).ok()?;
        let mut welcome = vec![WELCOME; WELCOME_BYTES];
        noise.write_message(&[], &mut welcome[1..]).ok()?;
        Some((welcome, Cipher::new(noise)?))
    }
}

pub(in crate::transport) fn is_hello(packet: &[u8]) -> bool {
    packet.len() == HELLO_BYTES && packet[0] == HELLO
}

fn fingerprint(public: &[u8]) -> Fingerprint {
    Fingerprint(Sha256::digest(public).into())
}

/// Its parts are named one by one, since parsing the name would link every pattern's text.
fn builder<'a>() -> Result<Builder<'a>, snow::Error> {
    let handshake = HandshakeChoice {
        pattern: HandshakePattern::NX,
        modifiers: HandshakeModifierList { list: Vec::new() },
    };
    let name = "Noise_NX_25519_ChaChaPoly_SHA256".to_owned();
    let params = NoiseParams::new(
        name,
        BaseChoice::Noise,
        handshake,
        DHChoice::Curve25519,
        CipherChoice::ChaChaPoly,
        HashChoice::SHA256,
    );
    Builder::with_resolver(params, Box::new(Suite)).prologue(PROLOGUE)
}

/// Gives only those parts, so that a page links no others.
struct Suite;

impl CryptoResolver for Suite {
    fn resolve_rng(&self) -> Option<Box<dyn types::Random>> {
        DefaultResolver.resolve_rng()
    }

    fn resolve_dh(&self, _: &DHChoice) -> Option<Box<dyn types::Dh>> {
        DefaultResolver.resolve_dh(&DHChoice::Curve25519)
    }

    fn resolve_hash(&self, _: &HashChoice) -> Option<Box<dyn types::Hash>> {
        DefaultResolver.resolve_hash(&HashChoice::SHA256)
    }

    fn resolve_cipher(&self, _: &CipherChoice) -> Option<Box<dyn types::Cipher>> {
        DefaultResolver.resolve_cipher(&CipherChoice::ChaChaPoly)
    }
}

/// A client's half of the handshake.
pub(super) struct Greeting {
    noise: Option<Box<HandshakeState>>,
    pub(super) hello: Vec<u8>,
}

impl Greeting {
    pub(super) fn new() -> io::Result<Self> {
        let start = || {
            let (mut noise, mut hello) = (
                builder()?.build_initiator()?,
                vec![HELLO; HELLO_BYTES + TAG_BYTES],
            );
            noise.write_message(&[], &mut hello[1..])?;
            hello.truncate(HELLO_BYTES);
            Ok(Self {
                noise: Some(Box::new(noise)),
                hello,
            })
        };
        start().map_err(|error: snow::Error| io::Error::other(error.to_string()))
    }

    /// The key that the server has proved, if this is its welcome.
    pub(super) fn finish(&mut self, welcome: &[u8]) -> Option<(Fingerprint, Cipher)> {
        let noise = self.noise.as_mut()?;
        noise
            .read_message(welcome.strip_prefix(&[WELCOME])?, &mut [])
            .ok()?;
        let key = fingerprint(noise.get_remote_static()?);
        Some((key, Cipher::new(*self.noise.take()?)?))
    }
}

/// Encrypts packets, and decrypts each at most once.
pub(super) struct Cipher {
    noise: StatelessTransportState,
    sent: u64,
    /// The highest nonce that has come, and a bit for it and each one before.
    newest: u64,
    seen: u128,
}

impl Cipher {
    fn new(noise: HandshakeState) -> Option<Self> {
        let noise = noise.into_stateless_transport_mode().ok()?;
        Some(Self {
            noise,
            sent: 0,
            newest: 0,
            seen: 0,
        })
    }

    pub(super) fn seal(&mut self, plain: &[u8]) -> Option<Vec<u8>> {
        self.sent += 1;
        let mut packet = vec![SEALED; 1 + NONCE_BYTES + plain.len() + TAG_BYTES];
        let (nonce, rest) = packet[1..].split_at_mut(NONCE_BYTES);
        nonce.copy_from_slice(&self.sent.to_le_bytes()[..NONCE_BYTES]);
        self.noise.write_message(self.sent, plain, rest).ok()?;
        Some(packet)
    }

    pub(super) fn open(&mut self, packet: &[u8]) -> Option<Vec<u8>> {
        let (low, rest) = packet
            .strip_prefix(&[SEALED])?
            .split_at_checked(NONCE_BYTES)?;
        let nonce = low.iter().rfold(0, |it, &byte| it << 8 | u64::from(byte));
        let behind = self.newest.saturating_sub(nonce);
        if nonce <= self.newest && (behind >= u128::BITS.into() || self.seen >> behind & 1 == 1) {
            return None;
        }
        let mut plain = vec![0; rest.len().checked_sub(TAG_BYTES)?];
        self.noise.read_message(nonce, rest, &mut plain).ok()?;
        let ahead = u32::try_from(nonce.saturating_sub(self.newest)).unwrap_or(u32::MAX);
        self.seen = self.seen.checked_shl(ahead).unwrap_or(0) | 1 << behind;
        self.newest = self.newest.max(nonce);
        Some(plain)
    }
}
