//! How `#[net_entity]` lists a type's replicated fields, and those that a peer may not see.

use tickwire_schema::{Audience, Field, Limits, TELEPORTS, Types};

use crate::{
    protocol::{FieldEntry, rules},
    wire::{Codec, Packer, Plain, ValueLimits},
};

/// Collects the replicated fields of an entity type.
pub struct FieldList<'a> {
    types: &'a mut Types,
    limits: ValueLimits,
    entries: Vec<FieldEntry>,
    /// The path of the part that is being listed, and a dot.
    prefix: String,
    /// The path of each part, and the position of its first field.
    pub(crate) parts: Vec<(String, usize)>,
}

impl<'a> FieldList<'a> {
    pub(crate) fn new(types: &'a mut Types, limits: Limits) -> Self {
        Self {
            types,
            limits: rules(limits.field_bytes, limits, false).limits,
            entries: Vec::new(),
            prefix: String::new(),
            parts: Vec::new(),
        }
    }

    /// Adds a field that every observer is sent.
    pub fn add<T>(&mut self, name: &str, codec: &(impl Codec<T> + ?Sized)) -> &mut Self {
        let field = Field {
            name: format!("{}{name}", self.prefix),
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

    /// Adds the fields of a part.
    pub fn add_part(&mut self, name: &str, describe: fn(&mut FieldList<'_>)) {
        let (outer, path) = (self.prefix.len(), format!("{}{name}", self.prefix));
        self.prefix = format!("{path}.");
        self.parts.push((path, self.entries.len()));
        describe(self);
        self.prefix.truncate(outer);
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

    /// Marks the last field as the entity's rotation.
    pub fn rotation(&mut self) -> &mut Self {
        self.last().is_rotation = true;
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

    /// Marks the last field as one that has a change hook.
    pub fn watched(&mut self) -> &mut Self {
        self.last().is_watched = true;
        self
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    fn last(&mut self) -> &mut FieldEntry {
        self.entries.last_mut().expect("a mark follows its field")
    }

    /// The fields. If any is interpolated or written by the owner, one of Tickwire's own follows
    /// that counts the entity's [`Jumps`](crate::protocol::Jumps).
    pub(crate) fn finish(mut self, has_step: bool) -> Vec<FieldEntry> {
        // A part serves entities that predict and those that do not, whose owners should interpolate it.
        let predicts_itself =
            |it: &FieldEntry| it.field.predicted.is_some() && !it.field.name.contains('.');
        if !has_step && !self.entries.iter().any(predicts_itself) {
            (self.entries.iter_mut()).for_each(|it| it.field.predicted = None);
        }
        let can_jump = |field: &Field| field.is_interpolated || field.is_owner_written;
        if self.entries.iter().any(|entry| can_jump(&entry.field)) {
            let is_predicted = self.entries.iter().any(|it| it.field.predicted.is_some());
            self.add::<u32>(TELEPORTS, &Plain);
            if is_predicted {
                self.predicted::<u32>(&Plain);
            }
        }
        self.entries
    }
}

/// Which of an entity's `visible_if` fields a peer may not see.
#[derive(Clone, Copy, Debug, Default)]
pub struct Concealment {
    /// A bit for each such field, in order.
    pub(crate) hidden: u64,
    count: u32,
}

impl Concealment {
    /// Takes the verdict on the next field.
    #[inline]
    pub fn field(&mut self, is_visible: bool) {
        self.hidden |= u64::from(!is_visible) << self.count;
        self.count += 1;
    }

    /// Hides those of the `total` fields that have no verdict.
    pub(crate) fn hide_rest(&mut self, total: usize) {
        (self.count as usize..total).for_each(|_| self.field(false));
    }
}
