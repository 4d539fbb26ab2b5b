//! A session that plays a replay.

use std::sync::Arc;

use super::{SessionBuilder, features};
use crate::{
    replay::{Playback, Replay, ReplayError, Viewer},
    world::{Game, Session},
};

impl<G: Game> Session<G> {
    /// Plays a replay as a client would see it, with no connection. The first update shows its start.
    ///
    /// Hooks and calls run, and fields are interpolated. No predicted step runs, and whatever is sent goes nowhere. In a replay
    /// of one player's view, that player is the [`local_peer`](Self::local_peer).
    ///
    /// # Errors
    ///
    /// If it was recorded with another schema.
    pub fn watch(replay: Replay) -> Result<Self, ReplayError> {
        let viewer = Viewer::new(replay, Arc::new(G::register().finish()), features::install)?;
        let mut session = SessionBuilder::session(None, None, drop);
        session.ends_mut().viewer = Some(Box::new(viewer));
        Ok(session)
    }

    /// Where the replay is, if this session is watching one.
    pub fn playback(&self) -> Option<&Playback> {
        self.ends().viewer.as_ref().map(|it| &it.playback)
    }

    /// The same, to pause, seek or change the speed.
    pub fn playback_mut(&mut self) -> Option<&mut Playback> {
        self.ends_mut().viewer.as_mut().map(|it| &mut it.playback)
    }
}
