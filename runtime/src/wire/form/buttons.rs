//! Finds the buttons in a value, and names each by its path.

use rustc_hash::FxHashMap;
use xxhash_rust::xxh64::xxh64;

use super::{Form, Kind, NodeId, Number, take, take_word};

/// One button of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ButtonPlace {
    /// A hash of the fields, variants, indexes and keys that lead to it. Unlike the offset, it stays
    /// the same whatever else comes and goes in the value.
    pub path: u64,
    /// Where its word is.
    pub offset: usize,
}

fn step(path: u64, step: usize) -> u64 {
    xxh64(&(step as u64).to_le_bytes(), path)
}

impl Form {
    /// Appends each button's place, in order. Words that are not a value have no buttons.
    pub fn buttons(&self, words: &[u32], out: &mut Vec<ButtonPlace>) {
        if self.has_buttons && self.trim(words).is_some() {
            self.find_buttons(self.root, 0, &mut &*words, words.len(), out);
        }
    }

    fn find_buttons(
        &self,
        node: NodeId,
        path: u64,
        words: &mut &[u32],
        total: usize,
        out: &mut Vec<ButtonPlace>,
    ) {
        match &self.nodes[node].kind {
            Kind::Number(number) => {
                if matches!(number, Number::Button) {
                    let offset = total - words.len();
                    out.push(ButtonPlace { path, offset });
                }
                take(words, number.words());
            }
            Kind::Group(fields) => {
                for (index, &field) in fields.iter().enumerate() {
                    self.find_buttons(field, step(path, index), words, total, out);
                }
            }
            Kind::Choice(variants) => {
                let tag = take_word(words);
                self.find_buttons(variants[tag], step(path, tag), words, total, out);
            }
            Kind::Sequence(sequence) => {
                // Keys that differ only in their buttons share a path, and are numbered in turn.
                let mut counts = FxHashMap::default();
                for index in 0..sequence.take_length(words) {
                    let path = match sequence.key {
                        None => step(path, index),
                        Some(key) => {
                            let path = self.path_through_key(key, path, words);
                            let count = counts.entry(path).and_modify(|it| *it += 1).or_insert(0);
                            step(path, *count)
                        }
                    };
                    self.find_buttons(sequence.element, path, words, total, out);
                }
            }
        }
    }

    /// Extends a path by the key at the front of `words`, whatever the state of any buttons in it.
    fn path_through_key(&self, key: NodeId, path: u64, mut words: &[u32]) -> u64 {
        let (words, mut buttons) = (self.take_value(key, &mut words), Vec::new());
        self.find_buttons(key, 0, &mut &*words, words.len(), &mut buttons);
        let is_button = |offset| {
            buttons
                .binary_search_by_key(&offset, |it| it.offset)
                .is_ok()
        };
        let others = (words.iter().enumerate()).filter(|&(offset, _)| !is_button(offset));
        others.fold(path, |path, (_, &word)| step(path, word as usize))
    }
}
