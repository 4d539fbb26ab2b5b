//! A value that only one recipient can read, for the keys that pass between a relay and its members.
//!
//! It is X25519 with a new key pair at each end, HKDF-SHA-256 and ChaCha20-Poly1305. Nothing says who made a box.

use ring::{
    aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce},
    agreement::{EphemeralPrivateKey, UnparsedPublicKey, X25519, agree_ephemeral},
    hkdf::{HKDF_SHA256, Salt},
    rand::SystemRandom,
};

use crate::{
    Wire,
    wire::{decode, encode},
};

pub(crate) type PublicKey = [u8; 32];

/// Each key seals one value.
const NONCE: [u8; 12] = [0; 12];

#[derive(Clone, Wire)]
pub(crate) struct SealedBox {
    pub(crate) to: PublicKey,
    from: PublicKey,
    bytes: Vec<u8>,
}

impl SealedBox {
    /// It is empty if `to` is no usable key.
    pub(crate) fn new(to: PublicKey, value: &impl Wire) -> Self {
        let mut own = KeyPair::new();
        let from = own.public;
        let bytes = own.agree(to, [&to, &from]).and_then(|cipher| {
            let (nonce, mut bytes) = (Nonce::assume_unique_for_key(NONCE), encode(value));
            let sealed = cipher.seal_in_place_append_tag(nonce, Aad::empty(), &mut bytes);
            sealed.is_ok().then_some(bytes)
        });
        Self {
            to,
            from,
            bytes: bytes.unwrap_or_default(),
        }
    }
}

/// It can try one box, so a flood of them costs no more work than that.
pub(crate) struct KeyPair {
    public: PublicKey,
    private: Option<EphemeralPrivateKey>,
}

impl KeyPair {
    pub(crate) fn new() -> Self {
        let private = EphemeralPrivateKey::generate(&X25519, &SystemRandom::new()).ok();
        let public = private.as_ref().and_then(|it| it.compute_public_key().ok());
        let public = public.and_then(|it| it.as_ref().try_into().ok());
        Self {
            public: public.expect("the system has random numbers"),
            private,
        }
    }

    /// What to seal a box to, until it has tried one.
    pub(crate) fn public(&self) -> Option<PublicKey> {
        self.private.as_ref().map(|_| self.public)
    }

    /// A box for another recipient does not use it up.
    pub(crate) fn open<T: Wire>(&mut self, sealed: &SealedBox) -> Option<T> {
        self.public().filter(|&it| it == sealed.to)?;
        let cipher = self.agree(sealed.from, [&sealed.to, &sealed.from])?;
        let (nonce, mut bytes) = (Nonce::assume_unique_for_key(NONCE), sealed.bytes.clone());
        decode(cipher.open_in_place(nonce, Aad::empty(), &mut bytes).ok()?)
    }

    fn agree(&mut self, other: PublicKey, context: [&[u8]; 2]) -> Option<LessSafeKey> {
        let other = UnparsedPublicKey::new(&X25519, other);
        let salt = Salt::new(HKDF_SHA256, b"tickwire sealed box");
        let secret = agree_ephemeral(self.private.take()?, &other, |it| salt.extract(it)).ok()?;
        let key = secret.expand(&context, &CHACHA20_POLY1305).ok()?;
        Some(LessSafeKey::new(key.into()))
    }
}
