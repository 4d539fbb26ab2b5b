//! What generated code uses to turn fields into words, and words back into fields.

use super::{Blender, ClientCx, Fields, SlotIndex, Warning, World, codegen::ChangeHook};
use crate::{
    protocol::{Layout, RowRef, Slots, TypeRegistry},
    wire::{
        Codec, Form, IdCheck, Malformed, PackFlags, Packer, Plain, Reading, Rules, Unpacker,
        ValueLimits, Violation,
    },
};

/// The packed fields of one entity, or the packed arguments of one call.
#[derive(Debug)]
pub struct RowPacker {
    packer: Packer,
    /// Where each field's words end.
    ends: Vec<u32>,
    /// The fields that did not pack cleanly.
    flagged: Vec<(usize, PackFlags)>,
}

impl RowPacker {
    pub(crate) fn new(limits: ValueLimits) -> Self {
        Self {
            packer: Packer::new(limits),
            ends: Vec::new(),
            flagged: Vec::new(),
        }
    }

    /// One that no codec quantises for.
    pub(crate) fn lossless() -> Self {
        let mut row = Self::new(Reading::LOSSLESS.rules.limits);
        row.packer.is_lossless = true;
        row
    }

    /// Packs the next field.
    #[inline(always)]
    pub fn field<T>(&mut self, value: &T, codec: &(impl Codec<T> + ?Sized)) {
        codec.pack(value, &mut self.packer);
        self.end_field();
    }

    /// Has `pack` give the next field's words.
    pub(crate) fn field_with<R>(&mut self, pack: impl FnOnce(&mut Packer) -> R) -> R {
        let result = pack(&mut self.packer);
        self.end_field();
        result
    }

    #[inline(always)]
    fn end_field(&mut self) {
        if self.packer.flags.any() {
            self.flag();
        }
        self.ends.push(self.packer.len() as u32);
    }

    /// Packs the next field as an `Option` that holds `value`.
    pub(super) fn present<T>(&mut self, value: &T, codec: &impl Codec<T>) {
        self.packer.variant(1);
        self.field(value, codec);
    }

    #[cold]
    fn flag(&mut self) {
        self.flagged
            .push((self.ends.len(), self.packer.take_flags()));
    }

    /// Replaces the contents with an entity's fields, in the owner's view if `is_exact`, and then its
    /// count of teleports.
    #[inline]
    pub(crate) fn pack_entity(
        &mut self,
        entity: &impl Fields,
        is_exact: bool,
        teleports: Option<u32>,
    ) {
        self.clear();
        self.add_entity(entity, is_exact, teleports);
    }

    /// The same, after the contents.
    #[inline]
    pub(super) fn add_entity(
        &mut self,
        entity: &impl Fields,
        is_exact: bool,
        teleports: Option<u32>,
    ) {
        self.packer.is_exact = is_exact;
        entity.pack(self);
        if let Some(teleports) = teleports {
            self.field(&teleports, &Plain);
        }
    }

    /// Says whether a layer has been loaded at an offset, so that positions may leave their range.
    #[inline]
    pub(crate) fn allow_offsets(&mut self, has_offsets: bool) {
        self.packer.has_offsets = has_offsets;
    }

    /// Replaces the contents with the fields of a row.
    pub(crate) fn copy_row(&mut self, layout: &Layout, row: RowRef<'_>) {
        self.clear();
        for field in 0..layout.fields.len() {
            for &word in layout.field(row, field) {
                self.packer.word(word);
            }
            self.ends.push(self.packer.len() as u32);
        }
    }

    pub(crate) fn replace_field(&mut self, field: usize, words: &[u32]) {
        let (old, end) = (self.words_of(field).len(), self.ends[field] as usize);
        self.packer.splice(end - old..end, words);
        for end in &mut self.ends[field..] {
            *end = (*end as usize - old + words.len()) as u32;
        }
    }

    pub(crate) fn field_count(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        self.packer.clear();
        self.ends.clear();
        self.flagged.clear();
    }

    #[inline]
    pub(crate) fn words(&self) -> &[u32] {
        self.packer.words()
    }

    #[inline]
    pub(crate) fn words_of(&self, field: usize) -> &[u32] {
        let start = field.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.words()[start as usize..self.ends[field] as usize]
    }

    pub(crate) fn flags_of(&self, field: usize) -> Option<&PackFlags> {
        let found = self.flagged.iter().find(|(flagged, _)| *flagged == field);
        found.map(|(_, flags)| flags)
    }

    /// Whether a field broke a limit, so that its words are incomplete.
    pub(crate) fn is_refused(&self) -> bool {
        self.flagged.iter().any(|it| it.1.refused.is_some())
    }

    #[inline]
    pub(crate) fn is_clean(&self) -> bool {
        self.flagged.is_empty()
    }
}

/// Gives the words of each field that should be written, by its position.
pub(crate) type FieldSource<'a> = &'a dyn Fn(usize) -> Option<&'a [u32]>;

/// Hands an entity's fields their new values, one after another.
pub struct RowReader<'a> {
    source: FieldSource<'a>,
    /// What a change hook is told the field was. Where it gives nothing, no hook runs.
    previous: Option<FieldSource<'a>>,
    ids: Option<&'a dyn IdCheck>,
    reading: Reading,
    next: usize,
}

/// The values that a change hook is shown.
pub struct Change<T> {
    old: T,
    new: T,
}

impl<'a> RowReader<'a> {
    pub(crate) fn new(source: FieldSource<'a>, reading: Reading) -> Self {
        Self {
            source,
            previous: None,
            ids: None,
            reading,
            next: 0,
        }
    }

    pub(crate) fn with_previous(self, previous: FieldSource<'a>) -> Self {
        let previous = Some(previous);
        Self { previous, ..self }
    }

    /// For a row that a client sent.
    pub(crate) fn checking(self, ids: &'a dyn IdCheck) -> Self {
        let ids = Some(ids);
        Self { ids, ..self }
    }

    /// For a part, whose fields start at this position.
    pub(crate) fn starting_at(self, next: usize) -> Self {
        Self { next, ..self }
    }

    pub(super) fn has_previous(&self) -> bool {
        self.previous.is_some()
    }

    pub(super) fn restart(&mut self) -> &mut Self {
        self.next = 0;
        self
    }

    /// Goes back to the first field, and says whether any has a change hook to run.
    #[inline]
    pub(super) fn restart_for_hooks(&mut self, registry: &TypeRegistry, kind: u16) -> bool {
        self.restart().previous.is_some_and(|previous| {
            let mut watched = registry.kind(kind).observer_view.watched.iter();
            watched.any(|&field| (self.source)(field).and(previous(field)).is_some())
        })
    }

    /// The next field of an entity that is being built.
    pub fn field<T>(&mut self, codec: &(impl Codec<T> + ?Sized)) -> Result<T, Malformed> {
        let words = self.next_words().unwrap_or_default();
        self.unpack(words, codec)
    }

    /// Passes over the next field.
    pub fn skip(&mut self) {
        self.next += 1;
    }

    /// The next field, if it changed.
    pub fn proposed<T>(
        &mut self,
        codec: &(impl Codec<T> + ?Sized),
    ) -> Result<Option<T>, Malformed> {
        let words = self.next_words();
        words.map(|words| self.unpack(words, codec)).transpose()
    }

    /// Writes the next field if it changed.
    #[inline(always)]
    pub fn update<T>(
        &mut self,
        field: &mut T,
        codec: &(impl Codec<T> + ?Sized),
    ) -> Result<(), Malformed> {
        if let Some(words) = self.next_words() {
            *field = self.unpack(words, codec)?;
        }
        Ok(())
    }

    /// What the hook of the next field should be shown, if it changed.
    pub fn watch<T>(
        &mut self,
        codec: &(impl Codec<T> + ?Sized),
    ) -> Result<Option<Change<T>>, Malformed> {
        let old = self.previous.and_then(|previous| previous(self.next));
        let Some((words, old)) = self.next_words().zip(old) else {
            return Ok(None);
        };
        // The hook borrows the whole entity, so it needs copies, and `T` need not be `Clone`.
        let (old, new) = (self.unpack(old, codec)?, self.unpack(words, codec)?);
        Ok(Some(Change { old, new }))
    }

    #[inline(always)]
    fn next_words(&mut self) -> Option<&'a [u32]> {
        self.next += 1;
        (self.source)(self.next - 1)
    }

    #[inline(always)]
    fn unpack<T>(&self, words: &[u32], codec: &(impl Codec<T> + ?Sized)) -> Result<T, Malformed> {
        codec.unpack(&mut Unpacker::for_field(words, self.reading).checking(self.ids))
    }
}

/// Runs a field's change hook, if the field changed.
pub fn on_change<E, T, Form>(
    entity: &mut E,
    cx: &mut ClientCx<'_, E>,
    change: Option<Change<T>>,
    hook: impl ChangeHook<E, T, Form>,
) {
    if let Some(Change { old, new }) = change {
        hook.run(entity, cx, &old, &new);
    }
}

impl Layout {
    /// An entity made from `row`, or the part whose fields start at `first`, with defaults in the fields
    /// that are not replicated.
    pub(crate) fn build<T: Fields>(&self, row: RowRef<'_>, first: usize) -> Option<T> {
        let source = |field| Some(self.field(row, field));
        T::build(&mut RowReader::new(&source, self.reading).starting_at(first)).ok()
    }
}

impl World {
    pub(crate) fn take_packer(&mut self) -> RowPacker {
        let spare = self.spare_packers.pop();
        let mut row = spare.unwrap_or_else(|| RowPacker::new(self.registry.field_rules().limits));
        row.clear();
        row.allow_offsets(self.has_offsets);
        row
    }

    /// Packs an entity for observers or, if `is_exact`, for its owner.
    #[inline]
    pub(crate) fn pack(&self, kind: u16, slot: SlotIndex, is_exact: bool, row: &mut RowPacker) {
        row.allow_offsets(self.has_offsets);
        self.pack_as_allowed(kind, slot, is_exact, row);
    }

    /// The same, with positions held to their range or not as `row` was last told.
    #[inline]
    pub(crate) fn pack_as_allowed(
        &self,
        kind: u16,
        slot: SlotIndex,
        is_exact: bool,
        row: &mut RowPacker,
    ) {
        let (table, vtable) = (self.table(kind), self.code.vtable(kind));
        let info = self.registry.kind(kind);
        let teleports = info.teleports(table.slots[slot].teleports);
        vtable.pack(table, slot, is_exact, teleports, row);
    }

    /// Packs some of a block's entities for observers, end to end. Returns whether all were there,
    /// and packed cleanly.
    pub(crate) fn pack_block(
        &self,
        kind: u16,
        block: usize,
        slots: Slots,
        rows: &mut RowPacker,
    ) -> bool {
        let (table, vtable) = (self.table(kind), self.code.vtable(kind));
        rows.allow_offsets(self.has_offsets);
        let has_teleports = self.registry.kind(kind).observer_view.teleports.is_some();
        vtable.pack_block(table, block, slots, has_teleports, rows) && rows.is_clean()
    }

    /// A value that is out of its table, packed for the owner of an entity of this kind.
    pub(crate) fn packed_value(
        &mut self,
        kind: u16,
        value: &impl Fields,
        teleports: Option<u32>,
    ) -> RowPacker {
        let mut row = self.take_packer();
        row.pack_entity(
            value,
            self.registry.kind(kind).view(true).reading.is_exact,
            teleports,
        );
        row
    }

    /// An entity packed for its owner.
    pub(crate) fn packed_exactly(&mut self, kind: u16, slot: SlotIndex) -> RowPacker {
        let mut row = self.take_packer();
        self.pack(kind, slot, true, &mut row);
        self.translate_row(kind, true, &mut row);
        row
    }

    pub(crate) fn blend(
        &mut self,
        kind: u16,
        slot: SlotIndex,
        row: &mut Blender<'_>,
    ) -> Result<(), Malformed> {
        let table = &mut self.tables[usize::from(kind)];
        table.note_change(slot);
        self.code.vtable(kind).blend(table, slot, row)
    }
}

/// Holds one packed value to `rules`, and reports it if it was clamped.
pub(crate) fn check_value(
    world: &mut World,
    packed: &RowPacker,
    index: usize,
    form: &Form,
    rules: Rules,
    item: impl Fn() -> String,
) -> Result<(), Warning> {
    let refuse = |violation| Warning::refused(item(), violation, rules);
    if let Some(flags) = packed.flags_of(index) {
        if let Some(violation) = flags.refused.clone() {
            return Err(refuse(violation));
        }
        if flags.non_finite && rules.finite {
            return Err(refuse(Violation::NonFinite));
        }
        if flags.clamped {
            world.warn_once(Warning::Clamped { item: item() });
        }
    }
    let checked = form.check(packed.words_of(index), rules);
    checked.map(drop).map_err(refuse)
}
