//! What a [load bot](crate::Config::load_bot) keeps of the world.

use rustc_hash::FxHashSet;

use crate::{
    protocol::{AnyId, PeerId},
    replication::EntityEvent,
};

/// The entities that a bot has: the game, and the rigs that spawned as its own.
#[derive(Debug, Default)]
pub(super) struct LoadBot(FxHashSet<AnyId>);

impl LoadBot {
    /// Whether an event concerns the bot that is this `peer`.
    pub(super) fn keeps(&mut self, peer: Option<PeerId>, event: &EntityEvent) -> bool {
        if event.is_departure() {
            return self.0.remove(&event.id);
        }
        let rig = || [event].into_iter().chain(&event.rig);
        if event.is_spawn() && rig().any(|it| it.id == AnyId::GAME || it.new_owner() == peer) {
            self.0.extend(rig().map(|it| it.id));
        }
        self.0.contains(&event.id)
    }
}
