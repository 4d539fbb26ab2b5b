//! Where a server is: at an address, or behind a relay.

use std::collections::BTreeMap;

use crate::transport::{
    Secret,
    address::with_default_port,
    code::{Letters, LobbyCode},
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
    pub(in crate::transport) key: Option<Secret>,
}

impl Relays {
    /// The relay to host through, and its region.
    pub(crate) fn for_host(&self) -> Option<(RelayAccess, Option<char>)> {
        let relay = self.access(self.chosen.as_ref()?);
        let region = self.region_of(&relay);
        Some((relay, region))
    }

    pub(crate) fn region_of(&self, relay: &RelayAccess) -> Option<char> {
        let is_it = |address: &str| self.access(address).address == relay.address;
        let region = self.regions.iter().find(|(_, address)| is_it(address));
        region.map(|(&letter, _)| letter)
    }

    /// Each of them, once.
    #[cfg(quic)]
    pub(crate) fn all(&self) -> Vec<RelayAccess> {
        let all = self
            .chosen
            .iter()
            .chain(self.regions.values())
            .map(|it| self.access(it));
        BTreeMap::from_iter(all.map(|it| (it.address.clone(), it)))
            .into_values()
            .collect()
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
pub(in crate::transport) enum Path {
    Direct(String),
    Relayed(RelayAccess, Letters),
}

impl Path {
    pub(super) fn parse(text: &str, relays: &Relays) -> Result<Self, String> {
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

    #[cfg(quic)]
    pub(in crate::transport) fn host(&self) -> Option<&str> {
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
