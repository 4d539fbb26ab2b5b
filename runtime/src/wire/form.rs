//! Compiled shapes, which check words and code them as bits.
//!
//! A value with no baseline is written *plain*: each number in turn, with tags and lengths. With a
//! baseline it is one bit for "changed", then one that chooses the plain form or a *diff*,
//! whichever is shorter.

mod align;
mod buttons;
mod check;
mod compile;
#[cfg(feature = "cli")]
mod cost;
mod diff;
mod ids;
mod lanes;
mod leaves;
mod number;
mod patch;
mod plain;
#[cfg(test)]
mod tests;

pub(crate) use self::compile::is_any_id;
use std::collections::BTreeMap;

pub(crate) use self::{buttons::ButtonPlace, leaves::IdType};
use self::{ids::IdNode, number::Number, plain::Decoder};
use super::{BitReader, BitWriter, Malformed, Rules, Violation};

/// One word of a value that is small enough for the block coder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Lane {
    /// The width at which the word wraps: 32, or less if it is always an angle.
    pub bits: u8,
}

/// An index into [`Form::nodes`].
type NodeId = usize;

#[derive(Clone, Debug)]
struct Node {
    kind: Kind,
    /// The levels of nesting that it adds: 0 or 1.
    levels: u32,
    /// Its number of words, if that never varies.
    size: Option<usize>,
}

#[derive(Clone, Debug)]
enum Kind {
    Number(Number),
    /// Each field in turn.
    Group(Vec<NodeId>),
    /// A tag, then that variant.
    Choice(Vec<NodeId>),
    Sequence(Sequence),
}

#[derive(Clone, Copy, Debug)]
struct Sequence {
    element: NodeId,
    /// The length of an array. Any other sequence starts with a word for its length.
    length: Option<usize>,
    /// In a map or set, the start of each element, by which they are sorted.
    key: Option<NodeId>,
}

/// A shape compiled for coding: a graph of nodes that the coder interprets.
#[derive(Clone, Debug)]
pub(crate) struct Form {
    nodes: Vec<Node>,
    root: NodeId,
    lanes: Option<Vec<Lane>>,
    has_buttons: bool,
    ids: BTreeMap<NodeId, IdNode>,
}

impl Form {
    /// A lane for each word of the longest packing, if that is at most 32 words.
    #[inline]
    pub fn lanes(&self) -> Option<&[Lane]> {
        self.lanes.as_deref()
    }

    /// Whether there are lanes, and every value fills all of them.
    #[inline]
    pub fn is_exact(&self) -> bool {
        self.lanes.is_some() && self.nodes[self.root].size.is_some()
    }

    /// The size in bits of the value with no baseline, if a receiver with these rules will accept
    /// it. Words after the value are ignored.
    pub fn check(&self, words: &[u32], rules: Rules) -> Result<usize, Violation> {
        let levels = rules.limits.levels();
        let bits = self.measure(self.root, &mut &*words, levels, rules.finite)?;
        if bits > rules.limits.bits() {
            let bytes = bits.div_ceil(8);
            return Err(Violation::TooLarge { bytes });
        }
        Ok(bits)
    }

    /// Writes a value that has passed [`check`](Self::check). The reader must have the same `base`.
    pub fn write(&self, words: &[u32], base: Option<&[u32]>, writer: &mut BitWriter) {
        let Some((words, plain_bits)) = self.trim(words) else {
            debug_assert!(false, "only checked values are written");
            return;
        };
        let Some((base, _)) = base.and_then(|base| self.trim(base)) else {
            return self.write_plain(self.root, &mut &*words, writer);
        };
        writer.bit(words != base);
        if words != base {
            self.write_shorter(self.root, words, plain_bits, writer, |writer| {
                self.write_diff(self.root, words, base, writer);
            });
        }
    }

    /// Reads a value and appends its words to `out`. After an error `out` is as it was.
    pub fn read(
        &self,
        base: Option<&[u32]>,
        reader: &mut BitReader<'_>,
        rules: Rules,
        out: &mut Vec<u32>,
    ) -> Result<(), Malformed> {
        let start = out.len();
        let levels = rules.limits.levels();
        let mut decoder = Decoder {
            form: self,
            reader,
            out,
            fuel: rules.limits.bits(),
            max_len: start.saturating_add(rules.limits.bits()),
        };
        let read = match base.and_then(|base| self.trim(base)) {
            Some((base, _)) => decoder.against(self.root, base, levels),
            None => decoder.plain(self.root, levels),
        };
        // A diff can be small and still make the value too large, so the result is what counts.
        let checked = read.and_then(|()| Ok(self.check(&out[start..], rules)?));
        checked.map(drop).inspect_err(|_| out.truncate(start))
    }

    /// Takes the words of one value from the front of valid words.
    fn take_value<'a>(&self, node: NodeId, words: &mut &'a [u32]) -> &'a [u32] {
        self.take_values(node, 1, words)
    }

    /// Takes the words of `count` values from the front of valid words.
    fn take_values<'a>(&self, node: NodeId, count: usize, words: &mut &'a [u32]) -> &'a [u32] {
        let node = &self.nodes[node];
        if let Some(size) = node.size {
            return take(words, size * count);
        }
        let all = *words;
        for _ in 0..count {
            match &node.kind {
                Kind::Number(number) => _ = take(words, number.words()),
                Kind::Group(fields) => {
                    for &field in fields {
                        self.take_value(field, words);
                    }
                }
                Kind::Choice(variants) => _ = self.take_value(variants[take_word(words)], words),
                Kind::Sequence(sequence) => {
                    let length = sequence.take_length(words);
                    self.take_values(sequence.element, length, words);
                }
            }
        }
        &all[..all.len() - words.len()]
    }

    /// Whether the node has no words. A list spends a bit on each such element, so that the size
    /// limit bounds its length.
    fn is_empty(&self, node: NodeId) -> bool {
        self.nodes[node].size == Some(0)
    }
}

impl Sequence {
    fn take_length(&self, words: &mut &[u32]) -> usize {
        self.length.unwrap_or_else(|| take_word(words))
    }
}

/// Takes `count` words that are known to be there.
fn take<'a>(words: &mut &'a [u32], count: usize) -> &'a [u32] {
    let (taken, rest) = words.split_at(count);
    *words = rest;
    taken
}

/// Takes a tag or length that is known to be there.
fn take_word(words: &mut &[u32]) -> usize {
    take(words, 1)[0] as usize
}

/// The width of the tag among this many variants. Like every word, it takes at least one bit.
fn tag_bits(variants: usize) -> u32 {
    number::width(variants.saturating_sub(1) as u32)
}
