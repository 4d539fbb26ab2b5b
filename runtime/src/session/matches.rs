//! Carries rollback and lockstep matches over a session's connections.
//!
//! Each side keeps its matches in its world, where the game's contexts can reach them. A game whose
//! schema lists none never has any.

mod client;
mod framing;
mod recording;
mod server;
mod server_cx;
mod session;

use std::sync::Arc;

pub(super) use self::{
    client::{handle_down, play, postpone, reconnect},
    framing::MATCH_HEAD,
    server::{handle_up, is_owed_state, serve, sever},
};
use crate::{
    rollback::{Kind, MatchEvent, MatchId, Outcome},
    world::World,
};

fn kind(world: &World, number: u16) -> Option<Arc<Kind>> {
    let kind = world.code.matches.get(usize::from(number))?;
    kind.downcast_ref().cloned()
}

/// An event in a world's mailbox, which bounds how many go unread.
struct Posted(MatchId, MatchEvent);

fn post_events(world: &mut World, events: &mut Vec<(MatchId, MatchEvent)>) {
    if !events.is_empty() {
        let is_panic = |it: &&_| matches!(it, (_, MatchEvent::Ended(Outcome::Panicked)));
        world.panics.count += events.iter().filter(is_panic).count() as u64;
        let posted = events.drain(..).map(|(id, event)| Posted(id, event));
        world.mailbox.emitted().extend(posted);
    }
}

fn take_events(world: &mut World) -> impl Iterator<Item = (MatchId, MatchEvent)> + use<> {
    let posted = std::mem::take(world.mailbox.emitted());
    posted.into_iter().map(|Posted(id, event)| (id, event))
}

/// A world's side of the matches, if it has had any.
fn side<S: 'static>(world: &World) -> Option<&S> {
    world.features.get()
}
