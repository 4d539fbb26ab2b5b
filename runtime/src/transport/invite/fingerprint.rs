//! How an invite names a key.

use std::{fmt, str::FromStr};

use thiserror::Error;

/// A certificate, key or fingerprint cannot be used. The text says why.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[error("{0}")]
pub struct KeyError(pub(crate) String);

#[cfg(quic)]
impl KeyError {
    pub(crate) fn of<E: fmt::Display>(what: &'static str) -> impl Fn(E) -> Self {
        move |cause| Self(format!("cannot use {what}: {cause}"))
    }
}

/// The SHA-256 hash of a server's public key, which prints as 64 hex digits.
///
/// A client that joins `ADDRESS#FINGERPRINT` refuses any server that does not hold that key.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fingerprint(pub(in crate::transport) [u8; 32]);

impl FromStr for Fingerprint {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        let bytes = hex::FromHex::from_hex(text.trim());
        (bytes.map(Self)).map_err(|_| KeyError("a fingerprint is 64 hex digits".into()))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl fmt::Debug for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Fingerprint({self})")
    }
}
