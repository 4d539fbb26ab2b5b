//! What a player joins: an address or a lobby code, and after a `#` the keys to expect there.
//!
//! That part is one or more fingerprints with a `.` between them, and then any certificate hashes, each after a `-`.

mod fingerprint;
mod path;

use std::{
    fmt,
    sync::{Arc, Mutex},
};

pub use self::fingerprint::{Fingerprint, KeyError};
pub(super) use self::path::Path;
pub(crate) use self::path::{RelayAccess, Relays};
use super::{CloseReason, code::Letters};

pub(super) const WRONG_KEY: &str = "its key is not the one in the invite";

pub(super) const UNVERIFIED: &str = "it is unverified, so it was not sent the token; join by an invite that \
    ends in `#FINGERPRINT`, or check its certificate with `Config::trust`";

/// The SHA-256 hash of a whole certificate, by which a browser accepts a short-lived one.
pub(crate) type CertificateHash = [u8; 32];

/// Where a host's lobby stands.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum LobbyState {
    #[default]
    Opening,
    /// With the hashes of the relay's certificates.
    Open(Letters, Vec<CertificateHash>),
    Failed(CloseReason),
}

/// Tells the game's thread of that.
pub(crate) type LobbyWatch = Arc<Mutex<LobbyState>>;

#[derive(Clone, Debug, Default)]
pub(crate) struct Pins {
    /// A native server's TLS key and then that of its tunnels, or a page's only one.
    pub(crate) keys: Vec<Fingerprint>,
    /// Those of the server, or else of its relay. They prove nothing about a lobby's host.
    pub(crate) hashes: Vec<CertificateHash>,
}

#[derive(Clone, Debug)]
pub(crate) struct Invite {
    pub(super) path: Path,
    pub(super) pins: Pins,
}

impl Invite {
    pub(crate) fn parse(text: &str, relays: &Relays) -> Result<Self, String> {
        let read = |text: &str| {
            text.parse::<Fingerprint>()
                .map_err(|error| error.to_string())
        };
        let (place, mut pins) = (text.split('#').next().unwrap_or_default(), Pins::default());
        if let Some((_, rest)) = text.split_once('#') {
            let mut parts = rest.split('-');
            let keys = parts.next().unwrap_or_default().split('.');
            pins.keys = keys.map(read).collect::<Result<_, _>>()?;
            let hashes = parts
                .map(|it| read(it).map(|it| it.0))
                .collect::<Result<_, _>>();
            pins.hashes = hashes.map_err(|_| "the end of the invite is cut short or damaged")?;
        }
        let path = Path::parse(place.trim(), relays)?;
        Ok(Self { path, pins })
    }
}

impl fmt::Display for Pins {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.keys.iter().map(ToString::to_string)).join("."))?;
        (self.hashes.iter()).try_for_each(|it| write!(f, "-{}", hex::encode(it)))
    }
}
