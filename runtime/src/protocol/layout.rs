//! Where each replicated field of an entity type lies in a row of quantised words.

use std::ops::Range;

use tickwire_schema::{Audience, Field, Protocol, TELEPORTS};

use super::{Blob, Jumps, RowRef, rules, same_words};
use crate::wire::{Form, Lane, Reading, Rules, Violation};

/// Blending a slow field looks back over this many of its intervals, and at most this many frames.
pub(crate) const SLOW_INTERVALS: u64 = 3;
const MAX_SLOW_FRAMES: u64 = 1024;

/// A replicated field: what the protocol says of it, and what only its type's code does.
pub(crate) struct FieldEntry {
    pub(crate) field: Field,
    /// What a client holds while the field is kept from it.
    pub(crate) default: Option<Blob>,
    pub(crate) is_conditional: bool,
    /// Whether it has a change hook.
    pub(crate) is_watched: bool,
    pub(crate) is_rotation: bool,
}

/// An entry with only what the protocol says of a field.
impl From<Field> for FieldEntry {
    fn from(field: Field) -> Self {
        Self {
            field,
            default: None,
            is_conditional: false,
            is_watched: false,
            is_rotation: false,
        }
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
    /// Those of them that have an `interval`, and so are blended over it.
    pub(crate) slow: Vec<usize>,
    /// The positions of the fields that can hold an id, and of those that have a change hook.
    pub(crate) links: Vec<usize>,
    pub(crate) watched: Vec<usize>,
    /// The positions of the fields that have a `visible_if`.
    pub(crate) conditional: Vec<usize>,
    /// The positions of the fields that this audience writes.
    pub(crate) written: Vec<usize>,
    /// The positions of the fields marked `position` or `rotation`.
    pub(crate) pose: Vec<usize>,
    /// The position of the field that counts teleports.
    pub(crate) teleports: Option<usize>,
    pub(crate) reading: Reading,
    /// How many frames of a block both sides keep: a little over a second's worth, and those that a
    /// slow field is blended from.
    ///
    /// A client holds a subset of the server's frames, so a frame that it acknowledged and that the
    /// server still has is one that the client still has.
    pub(crate) frames_kept: usize,
    /// Those of them that are for slow fields.
    pub(crate) slow_frames: usize,
}

/// One field of a [`Layout`].
pub(crate) struct FieldLayout {
    pub(crate) name: String,
    pub(crate) form: Form,
    pub(crate) place: Place,
    /// The fewest ticks from one change that is sent to the next: whole sends, or zero.
    pub(crate) interval: u64,
    pub(crate) default: Option<Blob>,
    /// Whether this audience works the field out for itself.
    pub(crate) is_predicted: bool,
    /// Whether this audience writes the field.
    pub(crate) is_written: bool,
}

/// Where a field's words are in a row.
pub(crate) enum Place {
    Lanes(Range<usize>),
    Blob(usize),
    /// This audience is not sent the field.
    Withheld,
}

impl Layout {
    pub(super) fn new(
        entries: &[FieldEntry],
        audience: Audience,
        protocol: &Protocol,
        timing: super::Timing,
    ) -> Self {
        let is_owner = audience == Audience::Owner;
        let is_written = |field: &Field| field.is_owner_written && is_owner;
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
            slow: Vec::new(),
            links: Vec::new(),
            watched: positions(&|entry| entry.is_watched),
            frames_kept: (timing.send_rate as usize * 5 / 4).max(16),
            slow_frames: 0,
            conditional: positions(&|entry| entry.is_conditional),
            written: positions(&|entry| is_written(&entry.field)),
            pose: positions(&|entry| entry.field.is_position || entry.is_rotation),
            teleports: entries.iter().position(|it| it.field.name == TELEPORTS),
            reading: Reading {
                is_lossless: false,
                is_for_save: false,
                rules: rules(protocol.limits.field_bytes, protocol.limits, false),
                is_exact: is_owner && entries.iter().any(|it| it.field.predicted.is_some()),
            },
        };
        let send_interval = timing.send_interval();
        for (index, FieldEntry { field, default, .. }) in entries.iter().enumerate() {
            let exact = field.predicted.as_ref().filter(|_| is_owner);
            let form = Form::new(exact.unwrap_or(&field.shape), &protocol.types);
            let place = if field.audience == Audience::Owner && !is_owner {
                Place::Withheld
            } else if let Some(lanes) = form.lanes() {
                layout.lanes.extend_from_slice(lanes);
                Place::Lanes(layout.lanes.len() - lanes.len()..layout.lanes.len())
            } else {
                layout.blobs.push(form.clone());
                Place::Blob(layout.blobs.len() - 1)
            };
            let interval =
                (u64::from(field.interval_ms) * u64::from(timing.tick_rate)).div_ceil(1000);
            let interval = interval.next_multiple_of(send_interval);
            if field.is_interpolated && interval > send_interval {
                layout.slow.push(index);
            }
            if form.has_ids() {
                layout.links.push(index);
            }
            layout.is_plain &= form.is_exact() && interval == 0 && matches!(place, Place::Lanes(_));
            // Padded like lanes, so that it equals the same value in the owner's view.
            let default = default.as_ref().map(|words| {
                let mut padded = words.to_vec();
                padded.resize(form.lanes().map_or(words.len(), <[Lane]>::len), 0);
                padded.into()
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
        let slowest = layout
            .slow
            .iter()
            .map(|&it| layout.fields[it].interval)
            .max();
        let sends = slowest.unwrap_or(0) / send_interval;
        layout.slow_frames = (SLOW_INTERVALS * sends).min(MAX_SLOW_FRAMES) as usize;
        layout.frames_kept += layout.slow_frames;
        layout.has_local = layout.fields.iter().any(FieldLayout::is_local);
        layout
    }

    /// The lane that counts teleports, which is the last.
    #[inline]
    pub(crate) fn teleport_lane(&self) -> Option<usize> {
        self.teleports.map(|_| self.lanes.len() - 1)
    }

    #[inline]
    pub(crate) fn jumps(&self, row: RowRef<'_>) -> Jumps {
        Jumps(self.teleport_lane().map_or(0, |lane| row.words[lane]))
    }

    pub(crate) fn has_teleported(&self, from: RowRef<'_>, to: RowRef<'_>) -> bool {
        self.jumps(from).teleports() != self.jumps(to).teleports()
    }

    /// Whether any of these `fields` differs between two rows.
    #[inline]
    pub(crate) fn any_changed(&self, fields: &[usize], old: RowRef<'_>, new: RowRef<'_>) -> bool {
        (fields.iter()).any(|&field| self.changed_field(old, new, field).is_some())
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

    /// The words of a field in `new`, if they differ from those in `old`.
    #[inline(always)]
    pub(crate) fn changed_field<'a>(
        &self,
        old: RowRef<'_>,
        new: RowRef<'a>,
        field: usize,
    ) -> Option<&'a [u32]> {
        match self.fields[field].place {
            Place::Lanes(Range { start, end }) => {
                let (old, new) = (&old.words[start..end], &new.words[start..end]);
                old.iter().zip(new).any(|(a, b)| a != b).then_some(new)
            }
            Place::Blob(blob) => {
                Some(&*new.blobs[blob]).filter(|it| !same_words(it, &old.blobs[blob]))
            }
            Place::Withheld => None,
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
