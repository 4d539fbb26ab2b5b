//! Joins a session's [`Voice`] to its player's connection.

use super::{Arrivals, Spoken, runs};
use crate::{
    session::{Session, Status},
    voice::Voice,
    world::Game,
};

impl<G: Game> Session<G> {
    /// This machine's microphone and mixer. A dedicated server has no player, so its own neither
    /// sends nor plays anything.
    pub fn voice(&self) -> &Voice {
        &self.voice
    }

    /// Opens devices, and changes how the player is captured and how others are played.
    pub fn voice_mut(&mut self) -> &mut Voice {
        &mut self.voice
    }

    /// Starts an update. What is said before joining, or after leaving, is not kept.
    pub(in crate::session) fn capture_voice(&mut self) {
        let spoken = self.voice.poll_capture(self.now);
        if let Some(client) = &mut self.client
            && client.status == Status::Joined
        {
            client.world.state_mut::<Spoken>().0 = spoken;
        }
    }

    /// Ends an update, when entities are where they will be drawn.
    pub(in crate::session) fn play_voice(&mut self) {
        if let Some(client) = &mut self.client {
            let arrivals = std::mem::take(&mut client.world.state_mut::<Arrivals>().0);
            let is_resuming = client.status == Status::Resuming;
            (self.voice).handle_arrivals(&client.world, is_resuming, runs(&arrivals), self.now);
        }
    }
}
