//! Finds and rewrites the entity ids in a value's words.

use super::{Form, Kind, NodeId, take, take_word};
use crate::wire::values::{Entry, sort_entries};

/// A node that is an id. Its last two words are an index and a generation.
#[derive(Clone, Debug)]
pub(super) enum IdNode {
    /// With the protocol's name for its entity type.
    Typed(String),
    /// Its first word is the kind.
    Any,
}

impl Form {
    /// Whether a value can hold an `Id` or an `AnyId`.
    pub fn has_ids(&self) -> bool {
        !self.ids.is_empty()
    }

    /// Takes one value from the front of `words` and appends it to `out`, with each id's
    /// `[index, generation]` replaced by what `rewrite` returns for it.
    ///
    /// Maps and sets are sorted again, and of keys that have become equal one is kept, so the value
    /// may have fewer words. Its size in bits may change either way.
    ///
    /// Returns `false`, and changes nothing, if `words` does not start with a value.
    pub fn rewrite_ids(
        &self,
        words: &mut &[u32],
        out: &mut Vec<u32>,
        mut rewrite: impl FnMut([u32; 2]) -> [u32; 2],
    ) -> bool {
        let is_value = self.trim(words).is_some();
        if is_value {
            self.copy_with_ids(self.root, words, out, &mut rewrite);
        }
        is_value
    }

    fn copy_with_ids(
        &self,
        node: NodeId,
        words: &mut &[u32],
        out: &mut Vec<u32>,
        rewrite: &mut impl FnMut([u32; 2]) -> [u32; 2],
    ) {
        if let Some(id) = self.ids.get(&node) {
            if matches!(id, IdNode::Any) {
                copy_word(words, out);
            }
            let id = take(words, 2);
            return out.extend(rewrite([id[0], id[1]]));
        }
        match &self.nodes[node].kind {
            Kind::Number(number) => out.extend_from_slice(take(words, number.words())),
            Kind::Group(fields) => {
                for &field in fields {
                    self.copy_with_ids(field, words, out, rewrite);
                }
            }
            Kind::Choice(variants) => {
                let variant = variants[copy_word(words, out)];
                self.copy_with_ids(variant, words, out, rewrite);
            }
            Kind::Sequence(sequence) => {
                let length = sequence.length.unwrap_or_else(|| copy_word(words, out));
                if self.is_empty(sequence.element) {
                    return;
                }
                let (first, mut entries) = (out.len(), Vec::new());
                for _ in 0..length {
                    let start = out.len() - first;
                    self.copy_with_ids(sequence.element, words, out, rewrite);
                    entries.extend(sequence.key.map(|key| Entry {
                        start,
                        key_end: start + self.take_value(key, &mut &out[first + start..]).len(),
                        end: out.len() - first,
                    }));
                }
                sort_entries(out, first, entries);
            }
        }
    }
}

/// Copies a tag, a length or a kind, and returns it.
fn copy_word(words: &mut &[u32], out: &mut Vec<u32>) -> usize {
    let word = take_word(words);
    out.push(word as u32);
    word
}
