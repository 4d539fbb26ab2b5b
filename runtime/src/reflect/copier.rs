//! Typed copies of a view's entities and parts, for an engine that is written in Rust.

use std::{any::TypeId, fmt, ops::Range};

use tickwire_schema::Types;

use super::Row;
use crate::{
    protocol::TypeRegistry,
    wire::{Malformed, Reading},
    world::{EntityList, FieldList, Fields, Game, Id, PartList, RowReader},
};

/// Takes each entity type of a game, and each type of part in it.
pub trait TypeVisitor {
    /// Takes the next.
    fn visit<T: Send + Sync + 'static>(&mut self, copier: Copier<T>);
}

/// Shows `visitor` the game and each of its entity types, every one after its parts. Of several parts of
/// one type in an entity, it is shown only the [first](crate::World::parts_of).
pub fn visit_types<G: Game>(visitor: &mut impl TypeVisitor) {
    let registry = &G::register().finish().registry;
    G::__tickwire_entities(&mut Visit {
        registry,
        visitor,
        kind: 0,
        seen: Vec::new(),
    });
}

/// Makes a `T` from the [`Row`]s of one kind of entity, which is a `T` or holds one.
///
/// A copy has defaults in the fields that are not replicated, so `T` need not be `Clone`.
pub struct Copier<T> {
    kind: u16,
    part: u16,
    fields: Range<usize>,
    build: fn(&mut RowReader<'_>) -> Result<T, Malformed>,
    apply: fn(&mut T, &mut RowReader<'_>) -> Result<(), Malformed>,
}

impl<T> Copier<T> {
    /// The [kind](crate::AnyId::kind) whose rows it reads.
    pub fn kind(&self) -> usize {
        self.kind.into()
    }

    /// The id of the entity or part.
    pub fn id(&self, row: &Row) -> Id<T> {
        row.id().part(self.part)
    }

    /// A new copy. `None` if the row is of another kind.
    pub fn copy(&self, row: &Row) -> Option<T> {
        self.read(row, |_| true, self.build)
    }

    /// Whether any of the fields of a [`Change`](super::Change) is one of its own.
    pub fn has_any(&self, fields: &[usize]) -> bool {
        fields.iter().any(|it| self.fields.contains(it))
    }

    /// Brings those fields of a copy up to date.
    pub fn refresh(&self, copy: &mut T, row: &Row, fields: &[usize]) {
        self.read(
            row,
            |it| fields.contains(&it),
            |reader| (self.apply)(copy, reader),
        );
    }

    fn read<R>(
        &self,
        row: &Row,
        includes: impl Fn(usize) -> bool,
        read: impl FnOnce(&mut RowReader<'_>) -> Result<R, Malformed>,
    ) -> Option<R> {
        let source = |field| includes(field).then(|| row.fields.words_of(field));
        let reader = &mut RowReader::new(&source, Reading::LOSSLESS).starting_at(self.fields.start);
        (row.id().kind == self.kind).then(|| read(reader).ok())?
    }
}

impl<T> fmt::Debug for Copier<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Copier")
            .field("kind", &self.kind)
            .finish_non_exhaustive()
    }
}

struct Visit<'a, V> {
    registry: &'a TypeRegistry,
    visitor: &'a mut V,
    kind: u16,
    /// The types that this kind has shown.
    seen: Vec<TypeId>,
}

impl<V: TypeVisitor> Visit<'_, V> {
    fn show<T: Fields>(&mut self) {
        T::__tickwire_parts(&mut Parts(self));
        let site = self.registry.sites.within::<T>(self.kind).next();
        let Some(site) = site.filter(|_| !self.seen.contains(&TypeId::of::<T>())) else {
            return;
        };
        self.seen.push(TypeId::of::<T>());
        let mut types = Types::default();
        let mut own = FieldList::new(&mut types, self.registry.protocol.limits);
        T::describe(&mut own);
        self.visitor.visit(Copier {
            kind: self.kind,
            part: site.part,
            fields: site.first_field..site.first_field + own.len(),
            build: T::build,
            apply: T::apply,
        });
    }
}

impl<V: TypeVisitor> EntityList for Visit<'_, V> {
    fn entity<T: Fields>(&mut self, _: &str, _: Option<fn() -> T>) {
        self.show::<T>();
        self.seen.clear();
        self.kind += 1;
    }
}

struct Parts<'a, 'b, V>(&'a mut Visit<'b, V>);

impl<H, V: TypeVisitor> PartList<H> for Parts<'_, '_, V> {
    fn add<P: Fields>(
        &mut self,
        _: &str,
        _: usize,
        _: impl Fn(&H) -> &P,
        _: impl Fn(&mut H) -> &mut P,
    ) {
        self.0.show::<P>();
    }
}
