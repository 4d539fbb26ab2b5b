//! Where each replicated field of an entity type lies in a row of quantised words.

use std::{ops::Range, sync::Arc};

use tickwire_schema::{Audience, Field, Limits, Protocol, Types};

use super::registry::rules;
use crate::wire::{Codec, Form, Lane, Packer, ValueLimits};

/// The words of a field that has no small upper size, shared by the rows in which it is the same.
pub(crate) type Blob = Arc<[u32]>;

/// Collects the replicated fields of an entity type.
pub struct FieldList<'a> {
    types: &'a mut Types,
    limits: ValueLimits,
    entries: Vec<FieldEntry>,
}

pub(super) struct FieldEntry {
    pub(super) field: Field,
    /// What a client holds while the field is kept from it.
    default: Option<Blob>,
}

impl<'a> FieldList<'a> {
    pub(super) fn new(types: &'a mut Types, limits: Limits) -> Self {
        Self {
            types,
            limits: rules(limits.field_bytes, limits, false).limits,
            entries: Vec::new(),
        }
    }

    /// Adds a field that every observer is sent.
    pub fn add<T>(&mut self, name: &str, codec: &(impl Codec<T> + ?Sized), interval_ms: u32) {
        let field = Field {
            name: name.to_owned(),
            shape: codec.shape(self.types),
            audience: Audience::Observers,
            interval_ms,
        };
        let default = None;
        self.entries.push(FieldEntry { field, default });
    }

    /// Adds a field that only the owner is sent.
    pub fn add_for_owner<T: Default>(
        &mut self,
        name: &str,
        codec: &(impl Codec<T> + ?Sized),
        interval_ms: u32,
    ) {
        let mut packer = Packer::new(self.limits);
        codec.pack(&T::default(), &mut packer);
        self.add(name, codec, interval_ms);
        if let Some(entry) = self.entries.last_mut() {
            entry.field.audience = Audience::Owner;
            entry.default = Some(packer.words().into());
        }
    }

    pub(super) fn finish(self) -> Vec<FieldEntry> {
        self.entries
    }
}

/// The row of one entity type, as one audience is sent it.
///
/// A small field has *lanes*, words at a fixed offset that the block coder treats as columns. Any
/// other field is a [`Blob`].
pub(crate) struct Layout {
    pub(crate) fields: Vec<FieldLayout>,
    pub(crate) lanes: Vec<Lane>,
    pub(crate) blobs: Vec<Form>,
    /// Whether a row is just the packed fields, end to end, with nothing ever held back.
    pub(crate) is_plain: bool,
}

pub(crate) struct FieldLayout {
    pub(crate) name: String,
    pub(crate) form: Form,
    pub(crate) place: Place,
    /// The fewest ticks from one change that is sent to the next.
    pub(crate) interval: u64,
    pub(crate) default: Option<Blob>,
}

pub(crate) enum Place {
    Lanes(Range<usize>),
    Blob(usize),
    /// This audience is not sent the field.
    Withheld,
}

impl Layout {
    pub(super) fn new(entries: &[FieldEntry], audience: Audience, protocol: &Protocol) -> Self {
        let mut layout = Layout {
            fields: Vec::new(),
            lanes: Vec::new(),
            blobs: Vec::new(),
            is_plain: true,
        };
        for FieldEntry { field, default } in entries {
            let form = Form::new(&field.shape, &protocol.types);
            let place = if field.audience == Audience::Owner && audience != Audience::Owner {
                Place::Withheld
            } else if let Some(lanes) = form.lanes() {
                layout.lanes.extend_from_slice(lanes);
                Place::Lanes(layout.lanes.len() - lanes.len()..layout.lanes.len())
            } else {
                layout.blobs.push(form.clone());
                Place::Blob(layout.blobs.len() - 1)
            };
            let interval =
                (u64::from(field.interval_ms) * u64::from(protocol.tick_rate)).div_ceil(1000);
            layout.is_plain &= form.is_exact() && interval == 0 && matches!(place, Place::Lanes(_));
            // Padded like lanes, so that it equals the same value in the owner's view.
            let default = default.as_ref().map(|words| {
                let padding = form.lanes().map_or(0, |lanes| lanes.len() - words.len());
                words
                    .iter()
                    .copied()
                    .chain(std::iter::repeat_n(0, padding))
                    .collect()
            });
            layout.fields.push(FieldLayout {
                name: field.name.clone(),
                form,
                place,
                interval,
                default,
            });
        }
        layout
    }

    /// The words of a field in `row`.
    #[inline]
    pub(crate) fn field<'a>(&'a self, row: RowRef<'a>, field: usize) -> &'a [u32] {
        let field = &self.fields[field];
        match &field.place {
            Place::Lanes(lanes) => &row.words[lanes.clone()],
            Place::Blob(blob) => &row.blobs[*blob],
            Place::Withheld => field.default.as_deref().unwrap_or_default(),
        }
    }
}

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

    pub(crate) fn set(&mut self, row: RowRef<'_>) {
        row.words.clone_into(&mut self.words);
        row.blobs.clone_into(&mut self.blobs);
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
        self.words == other.words && blobs.all(|(a, b)| same_words(a, b))
    }
}

/// Equality that costs nothing for a blob that two rows share.
#[inline]
pub(crate) fn same_words(a: &[u32], b: &[u32]) -> bool {
    std::ptr::eq(a, b) || a == b
}
