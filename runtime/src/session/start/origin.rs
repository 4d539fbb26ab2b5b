//! What a server's world starts from.

use std::{sync::Arc, time::Duration};

use crate::{
    config::Config,
    save::{Autosave, Persistent},
    world::{Game, GameCode, World},
};

/// Long enough for a server to be updated and started again.
const PERSISTENT_GRACE: Duration = Duration::from_secs(60);

/// What a session takes as its game: a value of the [`Game`] itself, or a [`Persistent`] one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a game",
    note = "put `#[net_game]` on its struct"
)]
pub trait Start: Sized {
    /// The game.
    type Game: Game;

    #[doc(hidden)]
    fn __tickwire_start(self, _: Setup<'_>) -> Origin;

    /// The server's certificate, if it is to be the same after a restart.
    #[cfg(quic)]
    #[doc(hidden)]
    fn __tickwire_certificate(&self) -> Option<std::io::Result<crate::transport::Certificate>> {
        None
    }
}

/// What a new world needs.
#[expect(missing_debug_implementations, reason = "no user can name it")]
pub struct Setup<'a> {
    pub(super) code: &'a Arc<GameCode>,
    pub(super) seeds: [u64; 2],
    pub(super) config: &'a mut Config,
}

/// A server's world, and its file.
#[expect(missing_debug_implementations, reason = "no user can name it")]
pub struct Origin(pub(super) World, pub(super) Option<Autosave>);

#[diagnostic::do_not_recommend]
impl<G: Game> Start for G {
    type Game = G;

    fn __tickwire_start(self, setup: Setup<'_>) -> Origin {
        Origin(
            World::for_server(setup.code.clone(), self, setup.seeds),
            None,
        )
    }
}

impl<G: Game> Start for Persistent<G> {
    type Game = G;

    fn __tickwire_start(self, setup: Setup<'_>) -> Origin {
        setup
            .config
            .online
            .resume_grace
            .get_or_insert(PERSISTENT_GRACE);
        let (world, autosave) = self.into_world(setup.code, setup.seeds);
        Origin(world, autosave)
    }

    #[cfg(quic)]
    fn __tickwire_certificate(&self) -> Option<std::io::Result<crate::transport::Certificate>> {
        self.certificate()
    }
}
