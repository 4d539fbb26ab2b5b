//! Writes how a value differs from its baseline. `patch` reads it.
//!
//! | Node | Diff |
//! |---|---|
//! | Number | The number, or its difference from the baseline. |
//! | Group | For each field, a bit for "changed" and then its diff. A lone field has no bit. |
//! | Choice | A one and the variant's diff, or a zero and the plain form. |
//! | Sequence | A zero and the plain form, or a one and a list of edits. |
//!
//! An edit is a two-bit [`Action`], the number of elements kept before it, the number that it
//! covers less one, and their data. Two zero bits end the list, and keep the remaining elements.

use super::{
    Form, Kind, NodeId, Sequence,
    align::{self, Action, Edit},
    take_word,
};
use crate::wire::BitWriter;

/// The orders of the Exp-Golomb codes for the elements that an edit keeps and covers.
pub const KEEP_ORDER: u32 = 2;
pub const COUNT_ORDER: u32 = 0;

impl Form {
    /// Writes a one and what `diff` writes, or a zero and the plain form if that is no longer.
    pub(super) fn write_shorter(
        &self,
        node: NodeId,
        mut words: &[u32],
        plain_bits: usize,
        writer: &mut BitWriter,
        diff: impl FnOnce(&mut BitWriter),
    ) {
        let start = writer.len();
        writer.bit(true);
        diff(writer);
        if writer.len() - start > plain_bits {
            writer.truncate(start);
            writer.bit(false);
            self.write_plain(node, &mut words, writer);
        }
    }

    /// Writes the diff between two valid values that are not equal.
    pub(super) fn write_diff(
        &self,
        node: NodeId,
        mut words: &[u32],
        mut base: &[u32],
        writer: &mut BitWriter,
    ) {
        match &self.nodes[node].kind {
            Kind::Number(number) => number.write_diff(words, base, writer),
            Kind::Group(fields) => {
                for &field in fields {
                    let new = self.take_value(field, &mut words);
                    let old = self.take_value(field, &mut base);
                    if fields.len() > 1 {
                        writer.bit(new != old);
                    }
                    if new != old {
                        self.write_diff(field, new, old, writer);
                    }
                }
            }
            Kind::Choice(variants) => {
                let same_variant = words[0] == base[0];
                writer.bit(same_variant);
                if same_variant {
                    let variant = variants[take_word(&mut words)];
                    self.write_diff(variant, words, &base[1..], writer);
                } else {
                    self.write_plain(node, &mut words, writer);
                }
            }
            Kind::Sequence(sequence) => {
                let plain_bits = self.plain_bits(node, &mut &*words).unwrap_or(0);
                self.write_shorter(node, words, plain_bits, writer, |writer| {
                    self.write_edits(sequence, words, base, plain_bits, writer);
                });
            }
        }
    }

    fn write_edits(
        &self,
        sequence: &Sequence,
        words: &[u32],
        base: &[u32],
        plain_bits: usize,
        writer: &mut BitWriter,
    ) {
        let (new, old) = (self.split(sequence, words), self.split(sequence, base));
        let edits = match sequence.key {
            Some(key) => align::by_key(&old, &new, |mut entry| self.take_value(key, &mut entry)),
            None => align::by_content(&old, &new, plain_bits / new.len().max(1)),
        };
        let element = sequence.element;
        for edit in edits {
            let Edit { count, .. } = edit;
            writer.bits(edit.action as u64, 2);
            writer.golomb(edit.keep as u64, KEEP_ORDER);
            writer.golomb(count as u64 - 1, COUNT_ORDER);
            let (new, old) = (&new[edit.new..], &old[edit.old..]);
            for index in 0..count {
                match edit.action {
                    Action::Remove => break,
                    Action::Insert => self.write_elements(element, 1, &mut &*new[index], writer),
                    Action::Change => self.write_diff(element, new[index], old[index], writer),
                }
            }
        }
        writer.bits(0, 2);
    }

    /// The words of each element.
    fn split<'a>(&self, sequence: &Sequence, mut words: &'a [u32]) -> Vec<&'a [u32]> {
        (0..sequence.take_length(&mut words))
            .map(|_| self.take_value(sequence.element, &mut words))
            .collect()
    }
}
