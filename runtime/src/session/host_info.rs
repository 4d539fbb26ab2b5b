//! How others find a host or server, and know it.

use crate::{
    protocol::client_reason,
    transport::{Fingerprint, LobbyCode, LobbyState, LobbyWatch, Pins, lock},
    world::{Event, Game, Session},
};

/// What goes into an invite: its keys, and the lobby if there is one.
pub(super) struct HostInfo {
    pub(super) pins: Box<dyn Fn() -> Pins + Send + Sync>,
    pub(super) lobby: Option<Lobby>,
    #[cfg(quic)]
    pub(super) publicity: super::publicity::Publicity,
}

pub(super) struct Lobby {
    relay: String,
    region: Option<char>,
    watch: LobbyWatch,
    /// What the game has been told.
    state: LobbyState,
}

impl Lobby {
    pub(super) fn new(relay: String, region: Option<char>, watch: LobbyWatch) -> Self {
        let state = LobbyState::Opening;
        Self {
            relay,
            region,
            watch,
            state,
        }
    }

    fn code(&self) -> Option<LobbyCode> {
        let (region, &LobbyState::Open(letters, _)) = (self.region, &self.state) else {
            return None;
        };
        Some(LobbyCode { region, letters })
    }
}

impl HostInfo {
    /// Tells the game what has become of its lobby.
    pub(super) fn update(&mut self, events: &mut Vec<Event>) {
        let Some(lobby) = &mut self.lobby else { return };
        let news = lock(&lobby.watch).clone();
        let (code, last) = (lobby.code(), std::mem::replace(&mut lobby.state, news));
        events.extend(match &lobby.state {
            LobbyState::Failed(reason) if lobby.state != last => {
                Some(Event::LobbyClosed(client_reason(reason.clone())))
            }
            _ => lobby
                .code()
                .filter(|&it| Some(it) != code)
                .map(Event::LobbyOpened),
        });
    }
}

impl<G: Game> Session<G> {
    /// The code by which friends join a host or server that has a [`relay`](crate::Config::relay).
    ///
    /// It is absent until an update has heard the relay answer, while the relay is out of reach,
    /// and once hosting has ended.
    pub fn lobby_code(&self) -> Option<LobbyCode> {
        self.open_host_info()?.lobby.as_ref()?.code()
    }

    /// The fingerprint of a running host's or server's key.
    pub fn fingerprint(&self) -> Option<Fingerprint> {
        (self.open_host_info()?.pins)().keys.first().copied()
    }

    /// A text to [`join`](Self::join) that trusts neither the network nor the relay, since it ends
    /// in the [`fingerprint`](Self::fingerprint).
    ///
    /// With a relay it is `relay://host:port/CODE#FINGERPRINT`, while there is a code. Otherwise it
    /// starts with the [`local_address`](Self::local_address). If others know the machine by
    /// another, put that before the `#` yourself.
    ///
    /// With the `web` feature, more follows the fingerprint: what a page needs in order to connect. That
    /// part is good for ten days or more, and a native client ignores it.
    pub fn invite(&self) -> Option<String> {
        let HostInfo { pins, lobby, .. } = self.open_host_info()?;
        let mut pins = pins();
        let Some(lobby) = lobby else {
            return Some(format!("{}#{pins}", self.ends().address?));
        };
        // A host with no tunnels has nothing to offer a page.
        if let (LobbyState::Open(_, hashes), true) = (&lobby.state, cfg!(feature = "web")) {
            pins.hashes.clone_from(hashes);
        }
        Some(format!("relay://{}/{}#{pins}", lobby.relay, lobby.code()?))
    }

    fn open_host_info(&self) -> Option<&HostInfo> {
        let ends = self.ends();
        let is_open = ends.server.as_ref().is_some_and(|it| !it.is_closed());
        ends.host_info.as_ref().filter(|_| is_open)
    }
}
