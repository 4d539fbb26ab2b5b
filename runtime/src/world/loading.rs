//! The world while a save is being loaded.
//!
//! The hooks that built the saved world run again, for what a save cannot hold: the level, the rules of
//! interest, skipped fields. What they do to the rest must not count a second time.

use rustc_hash::{FxHashMap, FxHashSet};

use super::World;
use crate::protocol::AnyId;

/// What those hooks have spawned.
#[derive(Default)]
pub(crate) struct Loading {
    /// By kind: whether the save holds that type's entities.
    pub(crate) is_saved: Vec<bool>,
    /// Each with whether it is new to the world. The others are taken away again.
    pub(crate) spawned: Vec<(AnyId, bool)>,
    /// Those that have had their hooks already.
    pub(crate) remade: FxHashSet<AnyId>,
}

impl World {
    /// Whether this hook is running again, for an entity, a layer or a peer that has been loaded from a
    /// [save](mod@crate::save). Its spawns, despawns, calls and writes to saved fields then have no effect.
    pub fn is_loading(&self) -> bool {
        self.handlers.loading.is_some()
    }

    /// Whether a save is being loaded that says what becomes of this entity.
    pub(crate) fn is_left_to_save(&self, id: AnyId) -> bool {
        let loading = self.handlers.loading.as_ref();
        loading.is_some_and(|it| it.is_saved.get(usize::from(id.kind)) == Some(&true))
    }

    /// The entities that stay and whose hooks are yet to run, of those that are of a skipped kind or belong to one.
    pub(crate) fn take_remade(&mut self, is_skipped: impl Fn(u16) -> bool) -> Vec<AnyId> {
        let [mut kept, _] = self.sort_spawned();
        kept.retain(|&id| is_skipped(id.kind) || is_skipped(self.rigs.root(id).kind));
        self.handlers
            .loading
            .iter_mut()
            .for_each(|it| it.remade.extend(&kept));
        kept
    }

    /// Ends the hooks' turn, and takes away what they made of the saved world. Returns the entities that are new to it.
    pub(crate) fn end_loading(&mut self) -> Vec<AnyId> {
        let [kept, dropped] = self.sort_spawned();
        self.handlers.loading = None;
        for id in dropped {
            self.vacate(id.kind, id.index as usize);
        }
        kept
    }

    /// Those that stay and have not been announced, and those that go.
    fn sort_spawned(&self) -> [Vec<AnyId>; 2] {
        let Some(Loading {
            spawned, remade, ..
        }) = self.handlers.loading.as_deref()
        else {
            return Default::default();
        };
        let fates = FxHashMap::from_iter(spawned.iter().copied());
        // A child shares the fate of the eldest of its line that was spawned with it.
        let stays = |&id: &AnyId| {
            std::iter::successors(Some(id), |&it| self.rigs.parent(it))
                .filter_map(|it| fates.get(&it))
                .last()
                == Some(&true)
        };
        let (kept, dropped) = spawned
            .iter()
            .map(|it| it.0)
            .filter(|it| !remade.contains(it))
            .partition(stays);
        [kept, dropped]
    }
}
