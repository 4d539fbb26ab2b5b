//! The ids that a client makes up for entities of its own, and the server's ids that replace them.

use std::collections::BTreeMap;

use super::{RowPacker, World};
use crate::{
    protocol::{AnyId, PeerId},
    wire::Form,
};

/// Provisional entities take their indices from here on, above any that a server gives.
const FIRST_PROVISIONAL_INDEX: u32 = 1 << 31;

/// The id of an entity that has despawned is still translated until this many more have spawned.
const REMEMBERED_IDS: u32 = 1024;

/// A translation table from a client's provisional ids to the server's.
#[derive(Debug, Default)]
pub(crate) struct LocalIds {
    count: u32,
    /// The generation of every local id is its client's peer number. One that reaches another
    /// client, by way of an input or a call, then names nothing there.
    generation: u32,
    /// The server's id, by local index, which is unique across kinds and counts up.
    pub(crate) confirmed: BTreeMap<u32, AnyId>,
}

impl LocalIds {
    /// For a client's next connection. An id that the game has kept must never name another entity.
    pub(super) fn restarted(self) -> Self {
        Self {
            count: self.count,
            ..Self::default()
        }
    }

    pub(crate) fn is_unused(&self) -> bool {
        self.count == 0
    }

    /// Translates the value at the front of `words` into `out`, and shows `visit` each local index.
    pub(crate) fn translate(
        &self,
        form: &Form,
        words: &mut &[u32],
        out: &mut Vec<u32>,
        mut visit: impl FnMut(u32),
    ) {
        form.rewrite_ids(words, out, |id @ [index, made_by]| {
            if made_by != self.generation {
                return id;
            }
            visit(index);
            (self.confirmed.get(&index)).map_or(id, |real| [real.index, real.generation])
        });
    }

    /// Gives the confirmed spawns in a value the server's ids.
    pub(crate) fn translate_value(&self, form: &Form, words: &mut Vec<u32>) {
        if form.has_ids() && !self.confirmed.is_empty() {
            let old = words.clone();
            words.clear();
            self.translate(form, &mut &*old, words, drop);
        }
    }
}

impl AnyId {
    /// Whether a client made this id up for a predicted spawn.
    pub(crate) fn is_provisional(self) -> bool {
        self.index >= FIRST_PROVISIONAL_INDEX
    }
}

impl World {
    /// An id that no server gives.
    pub(crate) fn make_up_id(&mut self, kind: u16) -> AnyId {
        self.local_ids.count += 1;
        self.local_ids.generation = self.local_peer.map_or(0, PeerId::get);
        AnyId {
            kind,
            index: FIRST_PROVISIONAL_INDEX | self.local_ids.count,
            generation: self.local_ids.generation,
        }
    }

    /// Gives the confirmed spawns in an entity's fields the server's ids. `is_exact` is as it was packed.
    pub(crate) fn translate_row(&self, kind: u16, is_exact: bool, row: &mut RowPacker) {
        if self.local_ids.confirmed.is_empty() || row.is_refused() {
            return;
        }
        let fields = &self.registry.kind(kind).view(is_exact).fields;
        for (index, field) in fields.iter().enumerate().filter(|it| it.1.form.has_ids()) {
            let (mut rest, mut words) = (row.words_of(index), Vec::new());
            self.local_ids
                .translate(&field.form, &mut rest, &mut words, drop);
            // What is left pads the value to its lanes.
            words.extend_from_slice(rest);
            row.replace_field(index, &words);
        }
    }

    /// Forgets the ids of the confirmed spawns that are long gone.
    pub(crate) fn forget_local_ids(&mut self) {
        let count = self.local_ids.count;
        let old = ..(FIRST_PROVISIONAL_INDEX | count) - REMEMBERED_IDS.min(count);
        let is_gone = |id: AnyId| self.tables[usize::from(id.kind)].find(id).is_none();
        let gone = (self.local_ids.confirmed).extract_if(old, |_, id| is_gone(*id));
        gone.for_each(drop);
    }
}
