//! Host migration: the copies of its world that a host gives its heirs.
//!
//! A copy is a [save](mod@crate::save) and what else a host needs, sealed with a key that only the host and the relay have. The relay
//! gives that key to the one heir whom it appoints. `session/migrate.rs` changes a machine's role.

mod estate;
mod inheritance;
mod will;

use std::{any::TypeId, fmt, sync::Arc};

pub(crate) use self::{
    estate::{Estate, Leftovers},
    inheritance::Inheritance,
    will::{Follower, Settings, Will},
};
use crate::{
    save::{Save, SaveError, Tickets, snapshot, world_in},
    world::{Game, TypeInfo, World},
};

type Load = dyn Fn(&Save) -> Result<World, SaveError> + Send + Sync;

/// What migration needs of the game's own code.
#[derive(Clone)]
pub(crate) struct Plan {
    pub(crate) game: TypeId,
    pub(crate) load: Arc<Load>,
    snapshot: fn(&mut World, Tickets) -> Result<Save, SaveError>,
}

impl Plan {
    pub(crate) fn new<G: Game>(game: impl Fn() -> G + Send + Sync + 'static) -> Self {
        const { TypeInfo::can_save(G::ENTITIES) };
        const { TypeInfo::can_serve(G::ENTITIES) };
        Self {
            game: TypeId::of::<G>(),
            load: Arc::new(move |save| world_in(save, game())),
            snapshot: snapshot::<G>,
        }
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Plan(..)")
    }
}
