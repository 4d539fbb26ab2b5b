//! Run conditions. Each is false while there is no session.

use bevy_ecs::prelude::*;
use tickwire::{Game, Status};

use crate::NetSession;

type MaybeSession<'a, G> = Option<Res<'a, NetSession<G>>>;

/// Whether this machine's player is in the game.
pub fn is_joined<G: Game>(session: MaybeSession<'_, G>) -> bool {
    session.is_some_and(|it| it.status() == Status::Joined)
}

/// Whether they are on their way there: for the first time, or after their link dropped.
pub fn is_connecting<G: Game>(session: MaybeSession<'_, G>) -> bool {
    session.is_some_and(|it| matches!(it.status(), Status::Connecting | Status::Resuming))
}

/// Whether they were refused, or the session is over.
pub fn is_disconnected<G: Game>(session: MaybeSession<'_, G>) -> bool {
    session.is_some_and(|it| is_over(&it))
}

/// Whether this machine runs the server: as a host, offline or dedicated.
pub fn has_server<G: Game>(session: MaybeSession<'_, G>) -> bool {
    session.is_some_and(|it| it.server_world().is_some() && !is_over(&it))
}

fn is_over<G: Game>(session: &NetSession<G>) -> bool {
    matches!(
        session.status(),
        Status::Refused(_) | Status::Disconnected(_)
    )
}
