//! Sessions over a transport of the game's own.

use super::{Config, Game, Session, SessionBuilder, Start};
use crate::transport::{Transport, TransportLimits, fit};

/// Each of these has `open` make a [`Transport`] that accepts no more than the limits that it is given, and
/// returns its error. [`Config::link`] does not apply to such a transport.
///
/// They panic if its [datagrams](Transport::datagrams) are under 100 bytes.
impl<G: Game> Session<G> {
    /// Like `host`, over a transport of the game's own.
    ///
    /// # Errors
    ///
    /// That of `open`.
    pub fn host_over<T: Transport + 'static, E>(
        game: impl Start<Game = G>,
        config: Config,
        open: impl FnOnce(TransportLimits) -> Result<T, E>,
    ) -> Result<Self, E> {
        let builder = SessionBuilder::new(config);
        let transport = fit(open(builder.server_limits())?);
        Ok(builder.host(game, Some(transport)))
    }

    /// Like `server`, over a transport of the game's own.
    ///
    /// # Errors
    ///
    /// That of `open`.
    pub fn server_over<T: Transport + 'static, E>(
        game: impl Start<Game = G>,
        config: Config,
        open: impl FnOnce(TransportLimits) -> Result<T, E>,
    ) -> Result<Self, E> {
        let builder = SessionBuilder::new(config);
        let transport = fit(open(builder.server_limits())?);
        Ok(builder.server(game, transport, drop))
    }

    /// Like `join`, over a transport of the game's own, which is connecting already.
    ///
    /// # Errors
    ///
    /// That of `open`.
    pub fn join_over<T: Transport + 'static, E>(
        config: Config,
        open: impl FnOnce(TransportLimits) -> Result<T, E>,
    ) -> Result<Self, E> {
        let builder = SessionBuilder::new(config);
        let transport = fit(open(builder.client_limits())?);
        Ok(builder.client(transport, drop))
    }

    /// Has a running host or server take players through one more transport.
    /// Returns `false`, without calling `open`, on a client or a server that has closed.
    ///
    /// # Errors
    ///
    /// That of `open`.
    pub fn add_transport<T: Transport + 'static, E>(
        &mut self,
        open: impl FnOnce(TransportLimits) -> Result<T, E>,
    ) -> Result<bool, E> {
        let Some(server) = self.ends().server.as_ref().filter(|it| !it.is_closed()) else {
            return Ok(false);
        };
        let transport = fit(open(server.world.registry.server_limits())?);
        self.ends_mut().add_transport(transport);
        Ok(true)
    }
}
