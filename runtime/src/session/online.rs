//! What a session does for play over the internet: its lobby, its invite and its admission.

#[cfg(feature = "quic")]
pub(super) mod host_info;

use super::Session;
use crate::{auth::Admission, protocol::Reason, world::Game};

impl<G: Game> Session<G> {
    /// Replaces the rules for who may join, from now on. It drops nobody: that takes a
    /// [`kick`](crate::ServerCx::kick). A client has no rules.
    pub fn set_admission(&mut self, admission: Admission) {
        if let Some(server) = &mut self.server {
            server.set_admission(admission);
        }
    }

    /// Like [`leave`](Self::leave), but a server's clients are told [`Reason::Shutdown`] with
    /// `cause`.
    pub fn shut_down(&mut self, cause: impl Into<String>) {
        if let Some(server) = &mut self.server {
            server.parting = Reason::Shutdown(cause.into());
        }
        self.leave();
    }

    /// The part of an update that comes before the client's and the server's.
    pub(super) fn update_online(&mut self) {
        #[cfg(feature = "quic")]
        if let (Some(host_info), Some(server)) = (&mut self.host_info, &mut self.server) {
            host_info.update(&mut server.world.mailbox.events);
        }
        if let Some(connection) = self.client.as_mut().and_then(|it| it.poll_redial(self.now)) {
            self.client = self.client.take().map(|client| client.restart(connection));
        }
    }
}
