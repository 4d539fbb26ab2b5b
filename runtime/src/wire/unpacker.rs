//! Hands out words that may come from anyone.

use std::{any::TypeId, fmt::Debug};

use super::{
    Wire,
    limits::{Malformed, Meter, Rules},
};

/// How the fields of a row are unpacked.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reading {
    pub rules: Rules,
    /// Whether the row is in the owner's view.
    pub is_exact: bool,
    /// Whether it was packed with no quantising.
    pub is_lossless: bool,
    pub is_for_save: bool,
}

impl Reading {
    /// For what never leaves this machine, and so has no limit but that of the stack.
    pub(crate) const LOSSLESS: Self = Self {
        rules: Rules {
            limits: super::ValueLimits {
                bytes: usize::MAX,
                depth: u32::MAX,
            },
            finite: false,
        },
        is_exact: false,
        is_lossless: true,
        is_for_save: false,
    };

    pub(crate) const SAVED: Self = Self {
        is_for_save: true,
        ..Self::LOSSLESS
    };
}

/// Knows where in a game each entity or part type can be, and so whether an id is of its type.
pub(crate) trait IdCheck: Debug {
    fn has(&self, ty: TypeId, kind: u16, part: u16) -> bool;
}

/// The words that values are unpacked from.
#[derive(Debug)]
pub struct Unpacker<'a> {
    words: &'a [u32],
    finite: bool,
    /// Whether predicted fields come without their codecs, as their owner is sent them.
    pub(super) is_exact: bool,
    pub(super) is_lossless: bool,
    is_for_save: bool,
    /// Whether a position is being unpacked, which may lie outside its range.
    pub(super) is_unbounded: bool,
    /// Only for words from a client, which may name the wrong kind of entity on purpose.
    pub(crate) ids: Option<&'a dyn IdCheck>,
    meter: Meter,
}

impl<'a> Unpacker<'a> {
    #[inline]
    pub(crate) fn new(words: &'a [u32], rules: Rules) -> Self {
        Self {
            words,
            finite: rules.finite,
            is_exact: false,
            is_lossless: false,
            is_for_save: false,
            is_unbounded: false,
            ids: None,
            meter: Meter::new(rules.limits),
        }
    }

    #[inline]
    pub(crate) fn for_field(words: &'a [u32], reading: Reading) -> Self {
        Self {
            is_exact: reading.is_exact,
            is_lossless: reading.is_lossless,
            is_for_save: reading.is_for_save,
            ..Self::new(words, reading.rules)
        }
    }

    /// Whether the words are those of a save.
    #[inline]
    pub fn is_for_save(&self) -> bool {
        self.is_for_save
    }

    #[inline]
    pub(crate) fn checking(self, ids: Option<&'a dyn IdCheck>) -> Self {
        Self { ids, ..self }
    }

    #[inline]
    pub(crate) fn word(&mut self) -> Result<u32, Malformed> {
        let (&word, rest) = self.words.split_first().ok_or(Malformed::CUT_SHORT)?;
        self.words = rest;
        Ok(word)
    }

    /// Unpacks a value in place of its codec.
    #[inline]
    pub(super) fn lossless<T: Wire>(&mut self) -> Result<T, Malformed> {
        T::unpack(self)
    }

    pub(crate) fn take_rest(&mut self) -> &'a [u32] {
        std::mem::take(&mut self.words)
    }

    /// Takes the position of an enum's variant.
    #[inline]
    pub fn variant(&mut self) -> Result<u32, Malformed> {
        self.word()
    }

    /// The error for a position at which an enum has no variant.
    pub fn unknown_variant<T>(&self) -> Result<T, Malformed> {
        Err(Malformed::UNKNOWN_VARIANT)
    }

    /// Unpacks the contents of a struct, enum or collection, unless they are nested too deeply.
    #[inline]
    pub fn nested<T>(
        &mut self,
        unpack: impl FnOnce(&mut Self) -> Result<T, Malformed>,
    ) -> Result<T, Malformed> {
        if !self.meter.enter() {
            return Err(Malformed::TOO_DEEP);
        }
        let value = unpack(self);
        self.meter.leave();
        value
    }

    /// Takes a length and a word for each byte.
    pub(super) fn bytes(&mut self) -> Result<Vec<u8>, Malformed> {
        let count = self.length(1)?;
        if count > self.meter.limits.bytes {
            return Err(Malformed::TOO_LARGE);
        }
        let words = self.words.split_off(..count).ok_or(Malformed::CUT_SHORT)?;
        if words.iter().any(|&word| word > 0xff) {
            return Err(Malformed::OUT_OF_RANGE);
        }
        Ok(words.iter().map(|&word| word as u8).collect())
    }

    /// Takes the length of a collection whose elements take `size` bytes each.
    #[inline]
    pub(super) fn length(&mut self, size: usize) -> Result<usize, Malformed> {
        let count = self.word()? as usize;
        self.allocate(count, size)?;
        Ok(count)
    }

    /// Asks leave to allocate `count` values of `size` bytes.
    #[inline]
    pub(super) fn allocate(&mut self, count: usize, size: usize) -> Result<(), Malformed> {
        self.meter
            .allocate(count, size)
            .map_err(|_| Malformed::TOO_LARGE)
    }

    #[inline]
    pub(super) fn rules(&self) -> Rules {
        Rules {
            limits: self.meter.limits,
            finite: self.finite,
        }
    }
}
