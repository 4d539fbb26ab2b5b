//! Writes and reads a value with no baseline.

use super::{Form, Kind, NodeId, tag_bits, take, take_word};
use crate::wire::{BitReader, BitWriter, Malformed};

/// The order of the Exp-Golomb code for the length of a list.
pub const LENGTH_ORDER: u32 = 2;

impl Form {
    /// Takes one value from valid words and writes it.
    pub(super) fn write_plain(&self, node: NodeId, words: &mut &[u32], writer: &mut BitWriter) {
        match &self.nodes[node].kind {
            Kind::Number(number) => number.write(take(words, number.words()), writer),
            Kind::Group(fields) => {
                for &field in fields {
                    self.write_plain(field, words, writer);
                }
            }
            Kind::Choice(variants) => {
                let tag = take_word(words);
                writer.bits(tag as u64, tag_bits(variants.len()));
                self.write_plain(variants[tag], words, writer);
            }
            Kind::Sequence(_) if self.is_empty(node) => {}
            Kind::Sequence(sequence) => {
                let length = sequence.take_length(words);
                if sequence.length.is_none() {
                    writer.golomb(length as u64, LENGTH_ORDER);
                }
                self.write_elements(sequence.element, length, words, writer);
            }
        }
    }

    pub(super) fn write_elements(
        &self,
        element: NodeId,
        count: usize,
        words: &mut &[u32],
        writer: &mut BitWriter,
    ) {
        for _ in 0..count {
            if self.is_empty(element) {
                writer.bit(false);
            } else {
                self.write_plain(element, words, writer);
            }
        }
    }
}

/// Reads remote bits into words that have the right structure. Their ranges are checked afterwards.
pub(super) struct Decoder<'a, 'b> {
    pub form: &'a Form,
    pub reader: &'a mut BitReader<'b>,
    pub out: &'a mut Vec<u32>,
    /// How many more elements may be read. Each adds a bit or more to the plain size.
    pub fuel: usize,
    /// The length past which `out` holds more words than the size limit has bits.
    pub max_len: usize,
}

impl Decoder<'_, '_> {
    pub fn plain(&mut self, node: NodeId, levels: u32) -> Result<(), Malformed> {
        let form = self.form;
        let levels = self.enter(node, levels)?;
        match &form.nodes[node].kind {
            Kind::Number(number) => number.read(self.reader, self.out),
            Kind::Group(fields) => fields
                .iter()
                .try_for_each(|&field| self.plain(field, levels)),
            Kind::Choice(variants) => {
                let tag = self.reader.bits(tag_bits(variants.len()))?;
                self.out.push(tag as u32);
                let variant = variants.get(tag as usize);
                self.plain(*variant.ok_or(Malformed::UNKNOWN_VARIANT)?, levels)
            }
            Kind::Sequence(_) if form.is_empty(node) => Ok(()),
            Kind::Sequence(sequence) => match sequence.length {
                Some(length) => (0..length).try_for_each(|_| self.plain(sequence.element, levels)),
                None => {
                    let length = self.count(LENGTH_ORDER)?;
                    self.out.push(length as u32);
                    self.burn(length)?;
                    self.elements(sequence.element, length, levels)
                }
            },
        }
    }

    pub fn elements(
        &mut self,
        element: NodeId,
        count: usize,
        levels: u32,
    ) -> Result<(), Malformed> {
        for _ in 0..count {
            if !self.form.is_empty(element) {
                self.plain(element, levels)?;
            } else if self.reader.bit()? {
                return Err(Malformed::OUT_OF_RANGE);
            }
            if self.out.len() > self.max_len {
                return Err(Malformed::TOO_LARGE);
            }
        }
        Ok(())
    }

    /// The levels that are left inside `node`.
    pub fn enter(&self, node: NodeId, levels: u32) -> Result<u32, Malformed> {
        let own = self.form.nodes[node].levels;
        levels.checked_sub(own).ok_or(Malformed::TOO_DEEP)
    }

    /// Reads a number of elements, which fits a word.
    pub fn count(&mut self, order: u32) -> Result<usize, Malformed> {
        let count = u32::try_from(self.reader.golomb(order)?);
        Ok(count.map_err(|_| Malformed::TOO_LARGE)? as usize)
    }

    /// Accounts for `count` more elements of a list.
    pub fn burn(&mut self, count: usize) -> Result<(), Malformed> {
        self.fuel = self.fuel.checked_sub(count).ok_or(Malformed::TOO_LARGE)?;
        Ok(())
    }
}
