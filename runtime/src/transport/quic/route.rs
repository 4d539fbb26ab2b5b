//! Decides how a native client will know its server.

use rustls::pki_types::ServerName;

use super::{
    config::SERVER_NAME,
    trust::{Authorities, Trust},
};
use crate::transport::{Fingerprint, Invite, Letters, RelayAccess, Relays, invite::Path};

/// How to reach a server, and how to know it.
#[derive(Clone, Debug)]
pub(crate) struct Route {
    pub(super) path: Path,
    pub(super) trust: Trust,
    /// The name that its certificate is checked against, if it is.
    pub(super) name: String,
}

impl Route {
    pub(crate) fn parse(
        text: &str,
        relays: &Relays,
        authorities: Option<&Authorities>,
    ) -> Result<Self, String> {
        let Invite { path, pins } = Invite::parse(text, relays)?;
        let (trust, name) = match (pins.keys.first().copied(), authorities) {
            (Some(pin), _) => (Trust::Pinned(pin), SERVER_NAME),
            (None, None) => (Trust::Anyone, SERVER_NAME),
            (None, Some(authorities)) => {
                let name = authorities.name.as_deref().or(path.host());
                let name = name.filter(|&name| ServerName::try_from(name).is_ok());
                let name = name.ok_or("there is no valid name to check its certificate against")?;
                (Trust::Authorities(authorities.clone()), name)
            }
        };
        let name = name.to_owned();
        Ok(Self { path, trust, name })
    }

    /// The way back into a lobby, whose host has this key.
    pub(crate) fn to_lobby(relay: RelayAccess, letters: Letters, key: Fingerprint) -> Self {
        Self {
            path: Path::Relayed(relay, letters),
            trust: Trust::Pinned(key),
            name: SERVER_NAME.to_owned(),
        }
    }

    pub(crate) fn relay(&self) -> Option<&RelayAccess> {
        match &self.path {
            Path::Relayed(relay, _) => Some(relay),
            Path::Direct(_) => None,
        }
    }

    /// The route for a client that will hand over a token: to a verified server, or to this machine.
    pub(crate) fn guarded(mut self) -> Self {
        if let Trust::Anyone = self.trust {
            self.trust = Trust::Loopback;
        }
        self
    }
}
