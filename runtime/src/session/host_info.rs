//! How others find a host or server, and know it.

use crate::{
    protocol::client_reason,
    transport::{Fingerprint, LobbyCode, LobbyState, LobbyWatch},
    world::{Event, Game, Session},
};

/// What goes into an invite: the certificate's fingerprint, and the lobby if there is one.
pub(super) struct HostInfo {
    pub(super) fingerprint: Fingerprint,
    pub(super) lobby: Option<Lobby>,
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
        let (region, &LobbyState::Open(letters)) = (self.region, &self.state) else {
            return None;
        };
        Some(LobbyCode { region, letters })
    }
}

impl HostInfo {
    /// Tells the game what has become of its lobby.
    pub(super) fn update(&mut self, events: &mut Vec<Event>) {
        let Some(lobby) = &mut self.lobby else { return };
        if lobby.watch.has_changed().unwrap_or(false) {
            let state = lobby.watch.borrow_and_update().clone();
            if std::mem::replace(&mut lobby.state, state.clone()) != state {
                events.extend(match state {
                    LobbyState::Failed(close_reason) => {
                        Some(Event::LobbyClosed(client_reason(close_reason)))
                    }
                    _ => lobby.code().map(Event::LobbyOpened),
                });
            }
        }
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
        self.open_host_info().map(|host_info| host_info.fingerprint)
    }

    /// A text to [`join`](Self::join) that trusts neither the network nor the relay, since it ends
    /// in the [`fingerprint`](Self::fingerprint).
    ///
    /// With a relay it is `relay://host:port/CODE#FINGERPRINT`, while there is a code. Otherwise it
    /// starts with the [`local_address`](Self::local_address). If others know the machine by
    /// another, write `ADDRESS#FINGERPRINT` yourself.
    pub fn invite(&self) -> Option<String> {
        let HostInfo { fingerprint, lobby } = self.open_host_info()?;
        Some(match lobby {
            Some(lobby) => format!("relay://{}/{}#{fingerprint}", lobby.relay, lobby.code()?),
            None => format!("{}#{fingerprint}", self.ends().address?),
        })
    }

    fn open_host_info(&self) -> Option<&HostInfo> {
        let ends = self.ends();
        let is_open = ends.server.as_ref().is_some_and(|it| !it.is_closed());
        ends.host_info.as_ref().filter(|_| is_open)
    }
}
