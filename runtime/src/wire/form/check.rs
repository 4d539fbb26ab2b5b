//! Validates and measures words. Every other walk over them relies on this one.

use super::{Form, Kind, NodeId, plain::LENGTH_ORDER, tag_bits};
use crate::wire::{ValueLimits, Violation, golomb_len};

impl Form {
    /// The words of the value alone and its plain size in bits, if `words` starts with a value.
    pub(super) fn trim<'a>(&self, words: &'a [u32]) -> Option<(&'a [u32], usize)> {
        let mut rest = words;
        let bits = self.plain_bits(self.root, &mut rest)?;
        Some((&words[..words.len() - rest.len()], bits))
    }

    /// Like [`measure`](Self::measure), under the loosest rules.
    pub(super) fn plain_bits(&self, node: NodeId, words: &mut &[u32]) -> Option<usize> {
        let loosest = ValueLimits {
            bytes: usize::MAX,
            depth: u32::MAX,
        };
        self.measure(node, words, loosest.levels(), false).ok()
    }

    /// Takes one value, nested at most `levels` deep, and gives its plain size in bits.
    pub(super) fn measure(
        &self,
        node: NodeId,
        words: &mut &[u32],
        levels: u32,
        finite: bool,
    ) -> Result<usize, Violation> {
        let node = &self.nodes[node];
        let levels = levels.checked_sub(node.levels).ok_or(Violation::TooDeep)?;
        let mut bits = 0_usize;
        match &node.kind {
            &Kind::Number(number) => {
                let own = words.split_off(..number.words());
                let own = own.filter(|own| number.holds(own)).ok_or_else(misfit)?;
                if finite && !number.is_finite(own) {
                    return Err(Violation::NonFinite);
                }
                bits = number.cost(own) as usize;
            }
            Kind::Group(fields) => {
                for &field in fields {
                    bits = bits.saturating_add(self.measure(field, words, levels, finite)?);
                }
            }
            Kind::Choice(variants) => {
                let &variant = variants.get(next(words)?).ok_or_else(misfit)?;
                bits = self.measure(variant, words, levels, finite)?;
                bits = bits.saturating_add(tag_bits(variants.len()) as usize);
            }
            Kind::Sequence(sequence) => {
                let mut length = sequence.length.map_or_else(|| next(words), Ok)?;
                let is_list = sequence.length.is_none();
                if is_list {
                    bits = golomb_len(length as u64, LENGTH_ORDER) as usize;
                }
                if self.is_empty(sequence.element) {
                    bits = bits.saturating_add(if is_list { length } else { 0 });
                    // They are all alike, and only their depth is left to check.
                    length = length.min(1);
                }
                for _ in 0..length {
                    let element = self.measure(sequence.element, words, levels, finite)?;
                    bits = bits.saturating_add(element);
                }
            }
        }
        Ok(bits)
    }
}

fn next(words: &mut &[u32]) -> Result<usize, Violation> {
    Ok(*words.split_off_first().ok_or_else(misfit)? as usize)
}

#[cold]
fn misfit() -> Violation {
    Violation::Unserializable("its words do not fit its shape".to_owned())
}
