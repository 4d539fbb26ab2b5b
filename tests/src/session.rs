//! Acts on a session, and reads what it has to tell.

use tickwire::{Cx, Entity, Event, Game, Id, PeerId, Reason, ServerCx, Session, Warning};

/// No notes at all.
pub const NONE: [&str; 0] = [];

/// Takes the notes of the local world.
pub fn notes<G: Game>(session: &mut Session<G>) -> Vec<String> {
    session.drain().collect()
}

/// Takes the notes of the server's world.
pub fn server_notes<G: Game>(session: &mut Session<G>) -> Vec<String> {
    session.drain_server().collect()
}

/// Takes the events, and keeps the warnings.
pub fn warnings<G: Game>(session: &mut Session<G>) -> Vec<Warning> {
    let warning = |event| match event {
        Event::Warning(warning) => Some(warning),
        _ => None,
    };
    session.events().filter_map(warning).collect()
}

/// Takes the events, and keeps who left and why.
pub fn departures<G: Game>(session: &mut Session<G>) -> Vec<(PeerId, Option<Reason>)> {
    let departure = |event| match event {
        Event::PeerLeft { peer, reason } => Some((peer, reason)),
        _ => None,
    };
    session.events().filter_map(departure).collect()
}

/// Spawns an entity that the server owns.
#[track_caller]
pub fn spawn<T: Entity>(server: &mut Session<T::Game>, entity: T) -> Id<T> {
    let id = server.with_server(|_, cx| cx.spawn(entity));
    id.expect("the session has no server")
}

/// Spawns an entity that `peer` owns.
#[track_caller]
pub fn spawn_for<T: Entity>(server: &mut Session<T::Game>, peer: PeerId, entity: T) -> Id<T> {
    let id = server.with_server(|_, cx| cx.spawn_for(peer, entity));
    id.expect("the session has no server")
}

/// Runs `handler` on an entity of the server's world, which must be there.
#[track_caller]
pub fn on_server<T: Entity, R>(
    server: &mut Session<T::Game>,
    id: Id<T>,
    handler: impl FnOnce(&mut T, &mut ServerCx<'_, T>) -> R,
) -> R {
    let result = server.with_server(|_, cx| cx.with(id, handler));
    result
        .expect("the session has no server")
        .expect("the server lacks the entity")
}

/// Runs `handler` on an entity of the local world, which must be there.
#[track_caller]
pub fn call<T: Entity, R>(
    session: &mut Session<T::Game>,
    id: Id<T>,
    handler: impl FnOnce(&mut T, &mut Cx<'_, T>) -> R,
) -> R {
    let result = session.with(id, handler);
    result.expect("the local world lacks the entity")
}
