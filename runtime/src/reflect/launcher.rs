//! Starts a game's sessions for code that cannot name its types.

use super::{DynSession, Error};
use crate::{
    config::Config,
    world::{Game, Session},
};

/// How a session starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// As a client of the server at [`Options::address`].
    Join,
    /// As a host, which listens there if that is given.
    Host,
    /// With no network.
    Offline,
}

/// What a player or an engine decides about a session. An empty text leaves the game's own [`Config`] as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// An address, a lobby code or an invite to join, or the address for a host to listen on.
    pub address: String,
    /// The relay through which to host, or to find a lobby code.
    pub relay: String,
    /// Who the player says that they are.
    pub claim: String,
    /// The token that proves it.
    pub token: String,
}

/// All that a game's Rust crate has to say about starting it. Each adapter's `export!` makes one.
#[derive(Debug)]
#[must_use]
pub struct Launcher<G: Game> {
    config: fn() -> Config,
    host: Option<(NewGame<G>, Host<G>)>,
    setup: fn(&mut Session<G>),
}

type NewGame<G> = fn() -> G;
type Setter = fn(Config, String) -> Config;

/// Only a launcher that has one links the server, which a client's build may lack.
type Host<G> = fn(G, Mode, Config) -> Result<Session<G>, Error>;

impl<G: Game> Default for Launcher<G> {
    fn default() -> Self {
        Self {
            config: Config::default,
            host: None,
            setup: |_| {},
        }
    }
}

impl<G: Game> Launcher<G> {
    /// Gives the settings that [`Options`] then add to.
    pub fn config(self, config: fn() -> Config) -> Self {
        Self { config, ..self }
    }

    /// Lets it host and play offline, each time with a new `game`.
    pub fn host(self, game: fn() -> G) -> Self {
        let host: Host<G> = |game, mode, config| match mode {
            Mode::Offline => Ok(Session::offline(game, config)),
            #[cfg(online)]
            _ => Ok(Session::host(game, config)?),
            #[cfg(not(online))]
            _ => Err(Error::CannotGoOnline),
        };
        Self {
            host: Some((game, host)),
            ..self
        }
    }

    /// Runs on each session before its first update, to insert resources such as a level's geometry.
    pub fn setup(self, setup: fn(&mut Session<G>)) -> Self {
        Self { setup, ..self }
    }

    /// Starts a session.
    ///
    /// # Errors
    ///
    /// If this build cannot start one in that mode, or a host's port cannot be opened.
    pub fn start(&self, mode: Mode, options: &Options) -> Result<DynSession, Error> {
        let config = options.apply(mode, (self.config)());
        let mut session = match (mode, self.host) {
            #[cfg(online)]
            (Mode::Join, _) => Session::join(&options.address, config)?,
            #[cfg(not(online))]
            (Mode::Join, _) => return Err(Error::CannotGoOnline),
            (_, Some((game, host))) => host(game(), mode, config)?,
            (_, None) => return Err(Error::CannotHost),
        };
        (self.setup)(&mut session);
        Ok(DynSession::new(session))
    }
}

impl Options {
    fn apply(&self, mode: Mode, config: Config) -> Config {
        let listen = if mode == Mode::Host {
            &self.address
        } else {
            ""
        };
        let settings: [(&str, Setter); _] = [
            (listen, Config::listen),
            #[cfg(online)]
            (&self.relay, Config::relay),
            (&self.claim, Config::claim),
            (&self.token, Config::token),
        ];
        let given = settings.into_iter().filter(|it| !it.0.is_empty());
        given.fold(config, |config, (text, set)| set(config, text.to_owned()))
    }
}
