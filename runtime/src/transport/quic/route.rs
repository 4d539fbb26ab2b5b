//! Reads what a player joins: an address, a lobby code or an invite.

use std::collections::BTreeMap;

use rustls::pki_types::ServerName;

use super::{
    config::SERVER_NAME,
    trust::{Authorities, Trust},
};
use crate::transport::{
    Secret,
    code::{Letters, LobbyCode},
    relay::with_default_port,
};

const SCHEME: &str = "relay://";

/// The relays that a game knows.
#[derive(Clone, Debug, Default)]
pub(crate) struct Relays {
    /// The one to host through, and to ask for a code that names no region.
    pub(crate) chosen: Option<String>,
    pub(crate) regions: BTreeMap<char, String>,
    pub(crate) key: Option<Secret>,
}

/// One relay, and what it takes to be let in.
#[derive(Clone, Debug)]
pub(crate) struct RelayAccess {
    /// As `host:port`.
    pub(crate) address: String,
    pub(super) key: Option<Secret>,
}

impl Relays {
    /// The relay to host through, and its region.
    pub(crate) fn for_host(&self) -> Option<(RelayAccess, Option<char>)> {
        let relay = self.access(self.chosen.as_ref()?);
        let is_it = |address: &str| self.access(address).address == relay.address;
        let region = self.regions.iter().find(|(_, address)| is_it(address));
        let region = region.map(|(&letter, _)| letter);
        Some((relay, region))
    }

    fn access(&self, address: &str) -> RelayAccess {
        let address = address.trim();
        let address = without_scheme(address).unwrap_or(address);
        let address = address.trim_end_matches('/').to_ascii_lowercase();
        RelayAccess {
            address: with_default_port(&address),
            key: self.key.clone(),
        }
    }

    fn find(&self, code: LobbyCode) -> Result<RelayAccess, String> {
        let found = match code.region {
            Some(letter) => (self.regions.get(&letter))
                .ok_or_else(|| format!("no region has the letter {letter}, so {code} is no code")),
            None => (self.chosen.as_ref())
                .ok_or_else(|| format!("{code} is too short: this game's codes have six letters")),
        };
        found.map(|address| self.access(address))
    }
}

#[derive(Clone, Debug)]
pub(super) enum Path {
    Direct(String),
    Relayed(RelayAccess, Letters),
}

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
        let (place, pin) = match text.split_once('#') {
            Some((place, pin)) => (place, Some(pin.parse().map_err(|e| format!("{e}"))?)),
            None => (text, None),
        };
        let path = Path::parse(place.trim(), relays)?;
        let (trust, name) = match (pin, authorities) {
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

    /// The route for a client that will hand over a token: to a verified server, or to this machine.
    pub(crate) fn guarded(mut self) -> Self {
        if let Trust::Anyone = self.trust {
            self.trust = Trust::Loopback;
        }
        self
    }
}

impl Path {
    fn parse(text: &str, relays: &Relays) -> Result<Self, String> {
        let read = |code: &str| (code.parse::<LobbyCode>()).map_err(|error| error.to_string());
        if let Some(rest) = without_scheme(text) {
            let parts = rest.trim_end_matches('/').split_once('/');
            let (relay, code) = parts.ok_or("write `relay://host:port/CODE`")?;
            let letters = read(&code.replace("%20", " "))?.letters;
            return Ok(Self::Relayed(relays.access(relay), letters));
        }
        if text.contains([':', '.']) || (relays.chosen.is_none() && relays.regions.is_empty()) {
            return Ok(Self::Direct(text.to_owned()));
        }
        let code = read(text)?;
        Ok(Self::Relayed(relays.find(code)?, code.letters))
    }

    fn host(&self) -> Option<&str> {
        match self {
            Self::Direct(address) => Some(address.rsplit_once(':')?.0.trim_matches(['[', ']'])),
            Self::Relayed(..) => None,
        }
    }
}

fn without_scheme(text: &str) -> Option<&str> {
    let (scheme, rest) = text.split_at_checked(SCHEME.len())?;
    scheme.eq_ignore_ascii_case(SCHEME).then_some(rest)
}
