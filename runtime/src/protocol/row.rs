//! The quantised state of an entity, and sets of the 64 slots in a block of them.

use std::sync::Arc;

use super::{Layout, Place};

/// The slots of a block.
pub(crate) const SLOTS: usize = 64;

/// A set of a block's slots, a bit each.
pub(crate) type Slots = u64;

/// The members of a set of slots, lowest first.
#[inline]
pub(crate) fn each_slot(mut slots: Slots) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let slot = (slots != 0).then(|| slots.trailing_zeros() as usize);
        slots &= slots.wrapping_sub(1);
        slot
    })
}

/// The words of a field that has no small upper size, shared by the rows in which it is the same.
pub(crate) type Blob = Arc<[u32]>;

/// The quantised state of one entity.
#[derive(Clone, Debug, Default)]
pub(crate) struct Row {
    pub(crate) words: Vec<u32>,
    pub(crate) blobs: Vec<Blob>,
}

impl Row {
    pub(crate) fn as_ref(&self) -> RowRef<'_> {
        RowRef {
            words: &self.words,
            blobs: &self.blobs,
        }
    }

    #[inline]
    pub(crate) fn set(&mut self, row: RowRef<'_>) {
        self.words.resize(row.words.len(), 0);
        copy_lanes(&mut self.words, row.words);
        if !(self.blobs.is_empty() && row.blobs.is_empty()) {
            row.blobs.clone_into(&mut self.blobs);
        }
    }

    /// Writes the words of one field.
    pub(crate) fn put(&mut self, place: &Place, words: &[u32]) {
        match place {
            Place::Lanes(lanes) => {
                let (used, padding) = self.words[lanes.clone()].split_at_mut(words.len());
                used.copy_from_slice(words);
                padding.fill(0);
            }
            Place::Blob(blob) => self.blobs[*blob] = words.into(),
            Place::Withheld => {}
        }
    }

    /// Gives the `hidden` ones of the `visible_if` fields, a bit each, the values that a client holds
    /// while they are kept from it.
    #[inline]
    pub(crate) fn conceal(&mut self, layout: &Layout, hidden: u64) {
        for index in each_slot(hidden) {
            let field = &layout.fields[layout.conditional[index]];
            match (&field.place, &field.default) {
                (&Place::Blob(blob), Some(default)) => self.blobs[blob] = default.clone(),
                (place, default) => self.put(place, default.as_deref().unwrap_or_default()),
            }
        }
    }
}

/// A borrowed [`Row`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct RowRef<'a> {
    pub(crate) words: &'a [u32],
    pub(crate) blobs: &'a [Blob],
}

impl RowRef<'_> {
    pub(crate) fn to_row(self) -> Row {
        Row {
            words: self.words.to_vec(),
            blobs: self.blobs.to_vec(),
        }
    }
}

impl PartialEq for RowRef<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        let mut blobs = self.blobs.iter().zip(other.blobs);
        same_lanes(self.words, other.words) && blobs.all(|(a, b)| same_words(a, b))
    }
}

/// Equality that costs nothing for a blob that two rows share.
#[inline]
pub(crate) fn same_words(a: &[u32], b: &[u32]) -> bool {
    std::ptr::eq(a, b) || same_lanes(a, b)
}

/// `a == b`. Rows are short and usually differ early, so a call of `memcmp` would take longer.
#[inline]
pub(crate) fn same_lanes(a: &[u32], b: &[u32]) -> bool {
    if a.len() > 32 {
        a == b
    } else {
        a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a == b)
    }
}

/// `to.copy_from_slice(from)`, with no call of `memcpy` for the usual lengths of a row.
#[inline]
pub(crate) fn copy_lanes(to: &mut [u32], from: &[u32]) {
    #[inline]
    fn both_ends<const N: usize>(to: &mut [u32], from: &[u32]) {
        let last = from.len() - N;
        to[..N].copy_from_slice(&from[..N]);
        to[last..][..N].copy_from_slice(&from[last..][..N]);
    }
    match from.len() {
        4..=8 => both_ends::<4>(to, from),
        9..=16 => both_ends::<8>(to, from),
        _ => to.copy_from_slice(from),
    }
}

/// Counts the times that an entity's fields have jumped: its teleports in the low half, and in the
/// high half the times that the server has overruled its owner. Both wrap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Jumps(pub(crate) u32);

impl Jumps {
    pub(crate) fn overrules(self) -> u16 {
        (self.0 >> 16) as u16
    }

    pub(crate) fn teleports(self) -> u16 {
        self.0 as u16
    }

    pub(crate) fn teleported(self) -> Self {
        Self(self.0 & !0xffff | self.0.wrapping_add(1) & 0xffff)
    }

    pub(crate) fn overruled(self) -> Self {
        Self(self.0.wrapping_add(1 << 16))
    }
}
