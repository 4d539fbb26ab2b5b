//! Where each replicated field of an entity type lies in a row of quantised words.

use std::{ops::Range, sync::Arc};

use tickwire_schema::{Audience, Field, Limits, Protocol, TELEPORTS, Types};

use super::{Entity, Jumps, RowReader, registry::rules};
use crate::{
    codec::Plain,
    wire::{Codec, Form, Lane, Packer, Reading, Rules, ValueLimits, Violation},
};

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
    is_conditional: bool,
}

/// An entry with only what the protocol says of a field.
impl From<Field> for FieldEntry {
    fn from(field: Field) -> Self {
        Self {
            field,
            default: None,
            is_conditional: false,
        }
    }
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
    pub fn add<T>(&mut self, name: &str, codec: &(impl Codec<T> + ?Sized)) -> &mut Self {
        let field = Field {
            name: name.to_owned(),
            shape: codec.shape(self.types),
            audience: Audience::Observers,
            interval_ms: 0,
            predicted: None,
            is_interpolated: false,
            is_position: false,
            is_owner_written: false,
        };
        self.entries.push(field.into());
        self
    }

    /// Adds a field that only the owner is sent.
    pub fn add_for_owner<T: Default>(
        &mut self,
        name: &str,
        codec: &(impl Codec<T> + ?Sized),
    ) -> &mut Self {
        self.add(name, codec).with_default(codec).field.audience = Audience::Owner;
        self
    }

    /// Adds a field that has a `visible_if`.
    pub fn add_conditional<T: Default>(
        &mut self,
        name: &str,
        codec: &(impl Codec<T> + ?Sized),
    ) -> &mut Self {
        self.add(name, codec).with_default(codec).is_conditional = true;
        self
    }

    fn with_default<T: Default>(&mut self, codec: &(impl Codec<T> + ?Sized)) -> &mut FieldEntry {
        let mut packer = Packer::new(self.limits);
        codec.pack(&T::default(), &mut packer);
        let entry = self.last();
        entry.default = Some(packer.words().into());
        entry
    }

    /// Gives the last field an `interval`.
    pub fn interval_ms(&mut self, milliseconds: u32) -> &mut Self {
        self.last().field.interval_ms = milliseconds;
        self
    }

    /// Marks the last field as the entity's position.
    pub fn position(&mut self) -> &mut Self {
        self.last().field.is_position = true;
        self
    }

    /// Marks the last field as one that the owner writes.
    pub fn owner_written(&mut self) -> &mut Self {
        self.last().field.is_owner_written = true;
        self
    }

    /// Marks the last field as predicted.
    pub fn predicted<T>(&mut self, exact: &impl Codec<T>) -> &mut Self {
        self.last().field.predicted = Some(exact.shape(self.types));
        self
    }

    /// Marks the last field as interpolated.
    pub fn interpolated(&mut self) -> &mut Self {
        self.last().field.is_interpolated = true;
        self
    }

    fn last(&mut self) -> &mut FieldEntry {
        self.entries.last_mut().expect("a mark follows its field")
    }

    /// The fields. If any is interpolated or written by the owner, one of Tickwire's own follows
    /// that counts the entity's [`Jumps`](super::Jumps).
    pub(super) fn finish(mut self) -> Vec<FieldEntry> {
        let can_jump = |field: &Field| field.is_interpolated || field.is_owner_written;
        if self.entries.iter().any(|entry| can_jump(&entry.field)) {
            let is_predicted = self
                .entries
                .iter()
                .any(|entry| entry.field.predicted.is_some());
            self.add::<u32>(TELEPORTS, &Plain);
            if is_predicted {
                self.predicted::<u32>(&Plain);
            }
        }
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
    /// Whether any field [is local](FieldLayout::is_local).
    pub(crate) has_local: bool,
    /// The positions of the interpolated fields.
    pub(crate) interpolated: Vec<usize>,
    /// The positions of the fields that have a `visible_if`.
    pub(crate) conditional: Vec<usize>,
    /// The positions of the fields that this audience writes.
    pub(crate) written: Vec<usize>,
    /// The position of the field that counts teleports.
    pub(crate) teleports: Option<usize>,
    pub(crate) reading: Reading,
}

pub(crate) struct FieldLayout {
    pub(crate) name: String,
    pub(crate) form: Form,
    pub(crate) place: Place,
    /// The fewest ticks from one change that is sent to the next.
    pub(crate) interval: u64,
    pub(crate) default: Option<Blob>,
    /// Whether this audience works the field out for itself.
    pub(crate) is_predicted: bool,
    /// Whether this audience writes the field.
    pub(crate) is_written: bool,
}

pub(crate) enum Place {
    Lanes(Range<usize>),
    Blob(usize),
    /// This audience is not sent the field.
    Withheld,
}

impl Layout {
    pub(super) fn new(entries: &[FieldEntry], audience: Audience, protocol: &Protocol) -> Self {
        let is_written = |field: &Field| field.is_owner_written && audience == Audience::Owner;
        let positions = |test: &dyn Fn(&FieldEntry) -> bool| {
            (0..entries.len()).filter(|&n| test(&entries[n])).collect()
        };
        let mut layout = Layout {
            fields: Vec::new(),
            lanes: Vec::new(),
            blobs: Vec::new(),
            is_plain: true,
            has_local: false,
            interpolated: positions(&|entry| entry.field.is_interpolated),
            conditional: positions(&|entry| entry.is_conditional),
            written: positions(&|entry| is_written(&entry.field)),
            teleports: entries
                .iter()
                .position(|entry| entry.field.name == TELEPORTS),
            reading: Reading {
                rules: rules(protocol.limits.field_bytes, protocol.limits, false),
                is_exact: audience == Audience::Owner,
            },
        };
        for FieldEntry { field, default, .. } in entries {
            let exact = field
                .predicted
                .as_ref()
                .filter(|_| audience == Audience::Owner);
            let form = Form::new(exact.unwrap_or(&field.shape), &protocol.types);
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
                is_predicted: exact.is_some(),
                is_written: is_written(field),
            });
        }
        layout.has_local = layout.fields.iter().any(FieldLayout::is_local);
        layout
    }

    /// An entity made from `row`, with defaults in the fields that are not replicated.
    pub(crate) fn build<T: Entity>(&self, row: RowRef<'_>) -> Option<T> {
        T::build(&mut RowReader::new(
            &|field| Some(self.field(row, field)),
            self.reading,
        ))
        .ok()
    }

    pub(crate) fn jumps(&self, row: RowRef<'_>) -> Jumps {
        Jumps(self.teleports.map_or(0, |field| self.field(row, field)[0]))
    }

    pub(crate) fn has_teleported(&self, from: RowRef<'_>, to: RowRef<'_>) -> bool {
        self.jumps(from) != self.jumps(to)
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

impl FieldLayout {
    /// Whether this audience's copy of the field runs ahead of the server's.
    pub(crate) fn is_local(&self) -> bool {
        self.is_predicted || self.is_written
    }

    /// Whether a value fits the field's lanes and not its codec's range, as a far position does.
    pub(crate) fn is_out_of_range(&self, words: &[u32]) -> bool {
        let check = || self.form.check(words, Rules::default());
        self.form.lanes().is_some() && matches!(check(), Err(Violation::Unserializable(_)))
    }

    /// Whether two packings are of the same value. Either may be padded to the field's lanes.
    pub(crate) fn is_same(&self, a: &[u32], b: &[u32]) -> bool {
        match self.form.lanes() {
            // A tag leads the words that vary in number, so equal starts mean equal lengths.
            Some(_) => a.starts_with(b) || b.starts_with(a),
            None => same_words(a, b),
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

    /// Gives a field the value that a client holds while the field is kept from it.
    pub(crate) fn conceal(&mut self, field: &FieldLayout) {
        match (&field.place, &field.default) {
            (&Place::Blob(blob), Some(default)) => self.blobs[blob] = default.clone(),
            (place, default) => self.put(place, default.as_deref().unwrap_or_default()),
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
