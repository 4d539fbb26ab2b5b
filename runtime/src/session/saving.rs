//! What a session does with its save file.

use crate::{
    protocol::Reason,
    save::{SaveError, Tickets},
    world::{Game, Session},
};

impl<G: Game> Session<G> {
    /// Has a world that is [in a file](crate::save::Persistent::open) saved in the next update. Another thread writes it, and then
    /// there is an [`Event::Saved`](crate::Event::Saved) or a [`Warning::SaveFailed`](crate::Warning::SaveFailed).
    pub fn save_soon(&mut self) {
        if let Some(autosave) = self
            .ends_mut()
            .server
            .as_mut()
            .and_then(|it| it.autosave.as_mut())
        {
            autosave.is_wanted = true;
        }
    }

    /// Saves such a world, and waits until it is on the disk. Once the session is over, it tells how the last save went.
    ///
    /// # Errors
    ///
    /// If there is no file, or it could not be written.
    pub fn save_now(&mut self) -> Result<(), SaveError> {
        let server = self.ends_mut().server.as_mut().ok_or(SaveError::NoWorld)?;
        server
            .autosave
            .as_mut()
            .ok_or(SaveError::NoFile)?
            .save_now(&mut server.world, Tickets::Kept)
    }

    /// Like [`leave`](Self::leave), for a server that will be started again from its [save](mod@crate::save). Its clients resume with
    /// that one, if it answers within the [`resume_grace`](crate::Config::resume_grace).
    pub fn stop_for_restart(&mut self) {
        if let Some(server) = &mut self.ends_mut().server {
            server.parting = Reason::Restarting;
        }
        self.leave();
    }
}
