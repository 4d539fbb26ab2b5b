//! Collects the words of values, and notes what went wrong on the way.

use std::{mem, ops::Range};

use super::{
    Wire,
    limits::{Meter, ValueLimits, Violation},
    values::{Entry, sort_entries},
};

/// What packing met since the flags were last taken.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct PackFlags {
    /// A value was outside its codec's range.
    pub clamped: bool,
    /// A quantising codec or a serde value met NaN or an infinity.
    pub non_finite: bool,
    /// A value may not be sent. Its words are incomplete and must not be used.
    pub refused: Option<Violation>,
}

impl PackFlags {
    #[inline]
    pub fn any(&self) -> bool {
        self.clamped | self.non_finite | self.refused.is_some()
    }
}

/// The words that values are packed into.
#[derive(Debug, Default)]
pub struct Packer {
    pub(super) words: Vec<u32>,
    pub(crate) flags: PackFlags,
    /// Whether predicted fields go without their codecs, as their owner is sent them.
    pub(crate) is_exact: bool,
    /// Whether no codec quantises, because the words are for an engine on this machine.
    pub(crate) is_lossless: bool,
    is_for_save: bool,
    /// Whether a layer has been loaded at an offset, so that positions may leave their range.
    pub(crate) has_offsets: bool,
    /// Whether such a position is being packed.
    pub(super) is_unbounded: bool,
    meter: Meter,
}

impl Packer {
    pub(crate) fn new(limits: ValueLimits) -> Self {
        Self {
            meter: Meter::new(limits),
            ..Self::default()
        }
    }

    /// One that packs values whole, as a save holds them.
    pub(crate) fn for_saves() -> Self {
        Self {
            is_lossless: true,
            is_for_save: true,
            ..Self::new(super::Reading::SAVED.rules.limits)
        }
    }

    /// Whether it is such a one.
    #[inline]
    pub fn is_for_save(&self) -> bool {
        self.is_for_save
    }

    pub(crate) fn into_words(self) -> Vec<u32> {
        self.words
    }

    pub(crate) fn reserve(&mut self, words: usize) {
        self.words.reserve(words);
    }

    pub(crate) fn extend(&mut self, words: &[u32]) {
        self.words.extend_from_slice(words);
    }

    #[inline]
    pub(crate) fn words(&self) -> &[u32] {
        &self.words
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.words.len()
    }

    /// Drops the words. The flags stay until they are taken.
    #[inline]
    pub(crate) fn clear(&mut self) {
        self.words.clear();
    }

    #[inline]
    pub(crate) fn word(&mut self, word: u32) {
        self.words.push(word);
    }

    /// Packs a value in place of its codec.
    #[inline]
    pub(super) fn lossless(&mut self, value: &impl Wire) {
        value.pack(self);
    }

    /// Puts the entries of the map or set that starts at `first` in the order of their keys.
    pub(crate) fn sort(&mut self, first: usize, entries: Vec<Entry>) {
        sort_entries(&mut self.words, first, entries);
    }

    pub(crate) fn splice(&mut self, range: Range<usize>, words: &[u32]) {
        self.words.splice(range, words.iter().copied());
    }

    #[inline]
    pub(crate) fn take_flags(&mut self) -> PackFlags {
        mem::take(&mut self.flags)
    }

    /// Appends the position of an enum's variant.
    #[inline]
    pub fn variant(&mut self, position: u32) {
        self.word(position);
    }

    /// Packs the contents of a struct, enum or collection, unless they are nested too deeply.
    #[inline]
    pub fn nested(&mut self, pack: impl FnOnce(&mut Self)) {
        if self.meter.enter() {
            pack(self);
            self.meter.leave();
        } else {
            self.refuse(Violation::TooDeep);
        }
    }

    /// Appends a length and a word for each byte.
    pub(super) fn bytes(&mut self, bytes: &[u8]) {
        if bytes.len() > self.limits().bytes {
            return self.refuse(Violation::TooLarge { bytes: bytes.len() });
        }
        if self.length(bytes.len(), 1) {
            self.words.extend(bytes.iter().map(|&byte| u32::from(byte)));
        }
    }

    /// Appends the length of a collection whose elements take `size` bytes each, if it may be sent.
    #[inline]
    pub(super) fn length(&mut self, count: usize, size: usize) -> bool {
        let Ok(word) = u32::try_from(count) else {
            self.refuse(Violation::TooLarge { bytes: count });
            return false;
        };
        self.word(word);
        self.allocate(count, size)
    }

    /// Whether the receiver will allocate `count` more values of `size` bytes.
    #[inline]
    pub(super) fn allocate(&mut self, count: usize, size: usize) -> bool {
        self.meter
            .allocate(count, size)
            .map_err(|bytes| self.refuse(Violation::TooLarge { bytes }))
            .is_ok()
    }

    pub(super) fn limits(&self) -> ValueLimits {
        self.meter.limits
    }

    #[cold]
    pub(super) fn refuse(&mut self, violation: Violation) {
        self.flags.refused.get_or_insert(violation);
    }
}
