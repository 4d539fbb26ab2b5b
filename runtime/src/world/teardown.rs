//! Empties a world whose session is over, so that every hook that began something has its pair.

use super::{Hook, Lifecycle, World};
use crate::protocol::AnyId;

impl World {
    /// Whether the session is over, and this world is running its last `peer_left`,
    /// `layer_unloaded`, `authority_lost` and `despawn` hooks. Give back what was taken and save
    /// what must last, but declare no winner: nobody is told of what these hooks do.
    pub fn is_ending(&self) -> bool {
        self.handlers.is_ending
    }

    /// Whether a server has run its first hooks. A client always has.
    pub(crate) fn has_begun(&self) -> bool {
        !self.is_server || self.slot(AnyId::GAME).is_some_and(|it| it.has_authority)
    }

    /// Runs the last hooks, once. A server that never ran its first hooks owes none.
    pub(crate) fn end(&mut self) {
        if self.has_begun() && !self.handlers.is_ending {
            self.settle();
            self.handlers.is_ending = true;
            // To a client the others have not left: it has.
            if self.is_server {
                self.set_roster_aside();
            }
            self.empty();
        }
    }

    /// Removes the layers and then the entities. A server keeps its game, for the main loop to read.
    pub(crate) fn empty(&mut self) {
        self.show_tap(&Lifecycle::Emptying);
        self.run_deferred(|world| world.notify(Lifecycle::Emptying));
        for id in self.all_ids().into_iter().rev() {
            self.run_deferred(move |world| {
                if world.is_server && id == AnyId::GAME {
                    world.set_authority(id, false);
                    world.run_hooks(id, Hook::Despawn);
                } else {
                    world.despawn(id);
                }
            });
        }
        self.peers.clear();
        self.outbox.clear();
    }

    /// Runs `step` whole, and then what its hooks deferred.
    pub(crate) fn run_deferred(&mut self, step: impl FnOnce(&mut World) + Send + Sync + 'static) {
        self.defer(step);
        self.settle();
    }
}
