//! Joins a session's [`Voice`] to its player's connection.

use std::time::Duration;

use super::{
    Voice,
    forwarding::{Arrivals, Spoken, runs},
};
use crate::world::{Game, Session, Status};

impl<G: Game> Session<G> {
    /// This machine's microphone and mixer. A dedicated server has no player, so its own neither
    /// sends nor plays anything.
    pub fn voice(&self) -> &Voice {
        self.features.get().expect("a session starts with one")
    }

    /// Opens devices, and changes how the player is captured and how others are played.
    pub fn voice_mut(&mut self) -> &mut Voice {
        self.features.or_default()
    }

    /// Starts an update. What is said before joining, or after leaving, is not kept.
    pub(crate) fn capture_voice(&mut self, now: Duration) {
        let (spoken, status) = (self.voice_mut().poll_capture(now), self.status());
        if let Some(world) = self.player_world_mut().filter(|_| status == Status::Joined) {
            world.state_mut::<Spoken>().0 = spoken;
        }
    }

    /// Ends an update, when entities are where they will be drawn.
    pub(crate) fn play_voice(&mut self, now: Duration) {
        let is_resuming = self.status() == Status::Resuming;
        if let [_, Some(world)] = self.driver.worlds_mut() {
            let arrivals = std::mem::take(&mut world.state_mut::<Arrivals>().0);
            let voice = self.features.or_default::<Voice>();
            voice.handle_arrivals(world, is_resuming, runs(&arrivals), now);
        }
    }
}
