//! A copy of a world's entities as they should be drawn, and what changed in it.

mod row;

use std::{any::TypeId, cmp::Reverse, collections::BTreeMap, fmt, ops::Range, sync::Arc};

use rustc_hash::FxHashMap;

pub use self::row::Row;
use super::{Error, error::pick, transcode::to_flat};
use crate::{
    protocol::{AnyId, SLOTS, TypeRegistry, each_slot},
    wire::{Reading, Unpacker},
    world::{Game, RowPacker, Session, Slot, SlotIndex, SlotSet, World},
};

/// How one entity differs from the update before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change<'a> {
    /// A predicted spawn has the server's id now. Its old one still finds it.
    Confirmed {
        /// The id that it spawned with.
        provisional: AnyId,
        /// Its id from now on.
        id: AnyId,
    },
    /// It came into the view.
    Spawned(AnyId),
    /// The fields at these positions have other values. If there are none, its owner or parent is another.
    Changed(AnyId, &'a [usize]),
    /// It left the view. It may come back under the same id, as after a mispredicted despawn.
    Despawned(AnyId),
}

/// Follows the local world of a session, at a cost that depends only on what was written there.
///
/// Its values are those that [`Session::view`] has: interpolated, predicted and not quantised again. A
/// field that is written with the value that it had is no change. An entity whose despawn is predicted leaves with its children.
///
/// It may be given one session after another. Two views of one session are both right, but each then
/// reads the whole world on every update.
pub struct View {
    game: TypeId,
    registry: Arc<TypeRegistry>,
    /// What the world that it follows holds too.
    tokens: Tokens,
    /// By kind, and then by slot.
    rows: Vec<Vec<Option<Row>>>,
    slots: FxHashMap<AnyId, SlotIndex>,

    confirmed: Vec<[AnyId; 2]>,
    spawned: Vec<AnyId>,
    /// Each with its stretch of `fields`.
    changed: Vec<(AnyId, Range<usize>)>,
    fields: Vec<usize>,
    despawned: Vec<AnyId>,

    suspects: Vec<(u16, SlotIndex)>,
    spare: RowPacker,
}

/// Each is equal only to its own clones.
#[derive(Clone, Default)]
struct Tokens {
    /// Stands for the world, across resumes.
    world: Arc<()>,
    /// Stands for the view whose place the tables' `unviewed` sets keep.
    view: Arc<()>,
}

impl View {
    /// An empty view of a game.
    pub fn of<G: Game>() -> Self {
        let registry = G::register().finish().registry;
        Self {
            game: TypeId::of::<G>(),
            rows: registry.kinds.iter().map(|_| Vec::new()).collect(),
            registry,
            tokens: Tokens::default(),
            slots: FxHashMap::default(),
            confirmed: Vec::new(),
            spawned: Vec::new(),
            changed: Vec::new(),
            fields: Vec::new(),
            despawned: Vec::new(),
            suspects: Vec::new(),
            spare: RowPacker::lossless(),
        }
    }

    /// Catches up with a session. Call it after that session's update.
    ///
    /// # Panics
    ///
    /// If the session is of another game.
    pub fn update<G: Game>(&mut self, session: &mut Session<G>) {
        assert!(
            self.game == TypeId::of::<G>(),
            "this view is not of the game `{}`",
            G::NAME
        );
        self.follow(session.world_mut());
    }

    /// Whether it last followed this session. Ids start again in each, so an engine that should not take the
    /// entities of one for those of the next [clears](Self::clear) it in between.
    pub fn is_of<G: Game>(&self, session: &Session<G>) -> bool {
        let theirs = session.world().features.get::<Tokens>();
        theirs.is_some_and(|it| Arc::ptr_eq(&it.world, &self.tokens.world))
    }

    /// Despawns everything, for when there is no session.
    pub fn clear(&mut self) {
        self.forget_changes();
        self.tokens = Tokens::default();
        let all = self.rows.iter_mut().flat_map(|it| it.drain(..).flatten());
        let gone = all.map(|row| (row.id(), row)).collect();
        self.slots.clear();
        self.despawn(&gone);
    }

    /// What the latest [`update`](Self::update) or [`clear`](Self::clear) changed, in the order of
    /// [`Change`]'s variants. Parents spawn before their children, and despawn after them.
    pub fn changes(&self) -> impl Iterator<Item = Change<'_>> {
        let changed =
            |(id, span): &(AnyId, Range<usize>)| Change::Changed(*id, &self.fields[span.clone()]);
        (self
            .confirmed
            .iter()
            .map(|&[provisional, id]| Change::Confirmed { provisional, id }))
        .chain(self.spawned.iter().copied().map(Change::Spawned))
        .chain(self.changed.iter().map(changed))
        .chain(self.despawned.iter().copied().map(Change::Despawned))
    }

    /// An entity, if it is in the view.
    pub fn get(&self, id: AnyId) -> Option<&Row> {
        self.rows.get(id.kind())?[*self.slots.get(&id)?].as_ref()
    }

    /// Every entity of a kind.
    ///
    /// # Errors
    ///
    /// If the game has no such kind.
    pub fn rows(&self, kind: usize) -> Result<impl Iterator<Item = &Row>, Error> {
        Ok(
            pick(&self.rows, kind, &self.registry.protocol.name, "kind")?
                .iter()
                .flatten(),
        )
    }

    /// Appends the [flat](super::Flat) bytes of one field of an entity.
    ///
    /// # Errors
    ///
    /// If there is no such entity or field.
    pub fn write_field(&self, id: AnyId, field: usize, out: &mut Vec<u8>) -> Result<(), Error> {
        let row = self.get(id).ok_or(Error::Absent)?;
        let (protocol, entity) = (
            &self.registry.protocol,
            &self.registry.protocol.entities[id.kind()],
        );
        let own = &entity.fields[..row.fields.field_count()];
        let shape = &pick(own, field, &entity.name, "field")?.shape;
        to_flat(
            protocol,
            shape,
            &mut Unpacker::for_field(row.fields.words_of(field), Reading::LOSSLESS),
            out,
        );
        Ok(())
    }

    /// Appends the flat bytes of all the fields of one of its rows.
    pub fn write_fields(&self, row: &Row, out: &mut Vec<u8>) {
        let protocol = &self.registry.protocol;
        let words = &mut Unpacker::for_field(row.fields.words(), Reading::LOSSLESS);
        for field in &protocol.entities[row.id().kind()].fields[..row.fields.field_count()] {
            to_flat(protocol, &field.shape, words, out);
        }
    }

    pub(super) fn follow(&mut self, world: &mut World) {
        self.forget_changes();
        self.find_suspects(world);
        let (mut suspects, mut gone) = (std::mem::take(&mut self.suspects), BTreeMap::new());
        // An entity that despawns and spawns again may be in another slot, so all leave before any come.
        for &(kind, slot) in &suspects {
            gone.extend(
                self.take_if_gone(world, kind, slot)
                    .map(|row| (row.id(), row)),
            );
        }
        for (kind, slot) in suspects.drain(..) {
            self.read(world, kind, slot, &mut gone);
        }
        self.suspects = suspects;

        let mut spawned = std::mem::take(&mut self.spawned);
        spawned.sort_by_cached_key(|&id| depth(id, |id| self.get(id)));
        self.spawned = spawned;
        self.despawn(&gone);
    }

    fn forget_changes(&mut self) {
        self.confirmed.clear();
        self.spawned.clear();
        self.changed.clear();
        self.fields.clear();
        self.despawned.clear();
    }

    /// Lists the slots that may have changed. In a world that is new to it, that is all of them.
    fn find_suspects(&mut self, world: &mut World) {
        let theirs = world.state_mut::<Tokens>();
        let is_known = Arc::ptr_eq(&theirs.view, &self.tokens.view);
        if !is_known {
            theirs.view = Arc::default();
            self.tokens = theirs.clone();
        }
        for (kind, rows) in (0..).zip(&mut self.rows) {
            let table = world.table_mut(kind);
            rows.resize_with(rows.len().max(table.slots.len()), || None);
            match table.unviewed.as_mut().filter(|_| is_known) {
                Some(unviewed) => {
                    for (block, slots) in unviewed.drain() {
                        self.suspects
                            .extend(each_slot(slots).map(|it| (kind, block * SLOTS + it)));
                    }
                }
                None => {
                    table.unviewed = Some(SlotSet::with_room(table.slots.len()));
                    self.suspects
                        .extend((0..rows.len()).map(|slot| (kind, slot)));
                }
            }
        }
    }

    /// Takes out a row whose entity is no longer in its slot, and renames one that has been confirmed.
    fn take_if_gone(&mut self, world: &World, kind: u16, slot: SlotIndex) -> Option<Row> {
        let place = &mut self.rows[usize::from(kind)][slot];
        let row = place.as_mut()?;
        match shown(world, kind, slot) {
            Some(entry) if entry.id == row.id => None,
            Some(entry) if entry.alias == Some(row.id) => {
                self.confirmed.push([row.id, entry.id]);
                self.slots.insert(entry.id, slot);
                (row.id, row.alias) = (entry.id, entry.alias);
                None
            }
            _ => {
                for id in row.alias.take().iter().chain([&row.id]) {
                    self.slots.remove(id);
                }
                place.take()
            }
        }
    }

    fn read(&mut self, world: &World, kind: u16, slot: SlotIndex, gone: &mut BTreeMap<AnyId, Row>) {
        let table = world.table(kind);
        let Some(&Slot { id, alias, .. }) = shown(world, kind, slot) else {
            return;
        };
        world
            .code
            .vtable(kind)
            .pack(table, slot, false, None, &mut self.spare);
        // A value that cannot be serialized is never sent either. The entity waits for one that can.
        if self.spare.is_refused() {
            return;
        }
        let place = &mut self.rows[usize::from(kind)][slot];
        if place.is_none() {
            self.slots
                .extend(alias.iter().chain([&id]).map(|&it| (it, slot)));
            *place = gone.remove(&id);
            place.iter_mut().for_each(|row| row.alias = alias);
        }
        let Some(row) = place else {
            let fields = std::mem::replace(&mut self.spare, RowPacker::lossless());
            place
                .insert(Row::new(id, alias, fields))
                .read_place(world, slot);
            return self.spawned.push(id);
        };
        let (first, all) = (self.fields.len(), 0..row.fields.field_count());
        self.fields
            .extend(all.filter(|&it| row.fields.words_of(it) != self.spare.words_of(it)));
        std::mem::swap(&mut row.fields, &mut self.spare);
        if row.read_place(world, slot) || self.fields.len() > first {
            self.changed.push((id, first..self.fields.len()));
        }
    }

    fn despawn(&mut self, gone: &BTreeMap<AnyId, Row>) {
        self.despawned.extend(gone.keys().rev());
        (self.despawned).sort_by_cached_key(|&id| Reverse(depth(id, |id| gone.get(&id))));
    }
}

/// What is in a slot, if it should be drawn. A predicted despawn takes the entity's children with it.
fn shown(world: &World, kind: u16, slot: SlotIndex) -> Option<&Slot> {
    let entry = world
        .table(kind)
        .slots
        .get(slot)
        .filter(|it| it.is_visible());
    entry.filter(|it| {
        world
            .rigs
            .parent(it.id)
            .is_none_or(|parent| !world.is_in_hidden_rig(parent))
    })
}

/// How many ancestors of an entity have rows.
fn depth<'a>(id: AnyId, row_of: impl Fn(AnyId) -> Option<&'a Row>) -> usize {
    std::iter::successors(row_of(id), |row| row_of(row.parent()?)).count()
}

impl fmt::Debug for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("View")
            .field("game", &self.registry.protocol.name)
            .finish_non_exhaustive()
    }
}
