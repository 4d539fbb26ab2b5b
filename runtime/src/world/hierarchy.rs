//! Entities that are the children of another.

use rustc_hash::FxHashMap;

use super::{EntityOf, Id, Lifecycle, Networked, ServerCx, World, server_context::not_the_game};
use crate::protocol::{AnyId, PeerId};

/// Who is whose child. A link lasts until one of its ends has left its slot.
///
/// Siblings are a doubly linked list, oldest first, so that any one of many is removed at once.
#[derive(Debug, Default)]
pub(crate) struct Rigs {
    links: FxHashMap<AnyId, Link>,
    /// Each parent's first and last child.
    ends: FxHashMap<AnyId, [AnyId; 2]>,
}

#[derive(Clone, Copy, Debug)]
struct Link {
    parent: AnyId,
    /// The one before and the one after.
    siblings: [Option<AnyId>; 2],
}

impl Rigs {
    fn add(&mut self, parent: AnyId, child: AnyId) {
        // A server that names a loop, or a child twice, would make a walk run for ever.
        if self.root(parent) == child || self.links.contains_key(&child) {
            return;
        }
        let ends = self.ends.entry(parent).or_insert([child; 2]);
        let older = Some(std::mem::replace(&mut ends[1], child)).filter(|&it| it != child);
        self.links.insert(
            child,
            Link {
                parent,
                siblings: [older, None],
            },
        );
        if let Some(older) = older.and_then(|it| self.links.get_mut(&it)) {
            older.siblings[1] = Some(child);
        }
    }

    pub(super) fn remove(&mut self, id: AnyId) {
        if let Some(Link { parent, siblings }) = self.links.remove(&id) {
            for (side, other) in [(0, 1), (1, 0)] {
                if let Some(sibling) = siblings[side].and_then(|it| self.links.get_mut(&it)) {
                    sibling.siblings[other] = siblings[other];
                } else if let Some((ends, end)) = self.ends.get_mut(&parent).zip(siblings[other]) {
                    ends[side] = end;
                }
            }
            if siblings == [None; 2] {
                self.ends.remove(&parent);
            }
        }
        let mut next = self.ends.remove(&id).map(|it| it[0]);
        while let Some(link) = next.and_then(|it| self.links.remove(&it)) {
            next = link.siblings[1];
        }
    }

    pub(crate) fn parent(&self, id: AnyId) -> Option<AnyId> {
        self.links.get(&id).map(|it| it.parent)
    }

    /// Each child with its parent and its next older sibling, in no order.
    pub(crate) fn links(&self) -> impl ExactSizeIterator<Item = (AnyId, AnyId, Option<AnyId>)> {
        self.links
            .iter()
            .map(|(&child, it)| (child, it.parent, it.siblings[0]))
    }

    pub(super) fn is_parent(&self, id: AnyId) -> bool {
        self.ends.contains_key(&id)
    }

    fn children(&self, id: AnyId) -> impl Iterator<Item = AnyId> {
        std::iter::successors(self.ends.get(&id).map(|it| it[0]), |it| {
            self.links[it].siblings[1]
        })
    }

    /// The ancestor that has no parent, or else the entity itself.
    pub(crate) fn root(&self, mut id: AnyId) -> AnyId {
        while let Some(parent) = self.parent(id) {
            id = parent;
        }
        id
    }

    /// The entity and its descendants, each before its own children.
    pub(crate) fn members(&self, root: AnyId) -> impl Iterator<Item = AnyId> {
        std::iter::successors(Some(root), move |&(mut id)| {
            if let Some(&[first, _]) = self.ends.get(&id) {
                return Some(first);
            }
            while id != root {
                match self.links[&id] {
                    Link {
                        siblings: [_, Some(next)],
                        ..
                    } => return Some(next),
                    Link { parent, .. } => id = parent,
                }
            }
            None
        })
    }
}

impl<T: Networked> ServerCx<'_, T> {
    /// Spawns an entity as a child of `parent`, usually from the parent's spawn hook.
    ///
    /// A child has its parent's owner, is relevant whenever its parent is, and despawns with it.
    /// A client builds a parent and the children that it has by then, and only then runs their
    /// spawn hooks. If the parent is absent, the child despawns as soon as this handler returns.
    ///
    /// So a type that is `always_relevant`, or has a `visible_if` of its own, does not compile here.
    /// Its fields may have one.
    ///
    /// ```compile_fail,E0080
    /// # use tickwire::prelude::*;
    /// # #[net_game(schema = "doc-examples/door.toml")]
    /// # struct House;
    /// #[net_entity(visible_if = is_found)]
    /// struct Door;
    /// # impl Door {
    /// #     fn is_found(&self, _: &World, _: PeerId) -> bool { false }
    /// # }
    /// # fn main() {
    /// # Session::offline(House, Config::default()).with_server(|_, cx| {
    /// let parent = cx.spawn(Door);
    /// cx.spawn_child(parent, Door);
    /// # });
    /// # }
    /// ```
    pub fn spawn_child<U: EntityOf<T::Scope>>(
        &mut self,
        parent: impl Into<AnyId>,
        entity: U,
    ) -> Id<U> {
        const {
            not_the_game::<U>();
            assert!(
                !U::ALWAYS_RELEVANT,
                "a child is relevant whenever its parent is; remove `always_relevant` from its type"
            );
            assert!(
                !U::IS_CONDITIONAL,
                "a child is relevant whenever its parent is; move `visible_if` from its type to its fields"
            );
        };
        let (parent, world) = (parent.into(), &mut *self.0.world);
        if let Some(id) = world.take_returned(world.owner_of(parent), Some(parent)) {
            return id;
        }
        let id = world.spawn(entity, world.owner_of(parent));
        world.table_mut(id.entity.kind).slots[id.entity.index as usize].avatar_of = None;
        if world.contains(parent) {
            world.attach(parent, id.into());
        } else {
            world.notify(Lifecycle::Orphaned(id.into()));
            self.despawn(id);
        }
        id
    }
}

impl World {
    /// The entity that this one is a [child](ServerCx::spawn_child) of.
    pub fn parent_of(&self, id: impl Into<AnyId>) -> Option<AnyId> {
        self.rigs.parent(id.into()).filter(|&id| self.contains(id))
    }

    /// An entity's [children](ServerCx::spawn_child), oldest first.
    pub fn children_of(&self, id: impl Into<AnyId>) -> Vec<AnyId> {
        self.rigs
            .children(id.into())
            .filter(|&id| self.contains(id))
            .collect()
    }

    pub(crate) fn attach(&mut self, parent: AnyId, child: AnyId) {
        self.rigs.add(parent, child);
        self.note_unviewed(child);
        self.notify(Lifecycle::Attached { parent, child });
    }

    /// Whether its despawn, or an ancestor's, has been predicted.
    pub(crate) fn is_in_hidden_rig(&self, id: AnyId) -> bool {
        let mut rig = std::iter::successors(Some(id), |&it| self.rigs.parent(it));
        rig.any(|it| self.slot(it).is_some_and(|it| it.is_hidden))
    }

    /// Tells a view that an entity is coming or going, which its children show too.
    pub(super) fn note_unviewed(&mut self, id: AnyId) {
        if self.table(id.kind).unviewed.is_some() {
            for id in self.rigs.children(id).chain([id]) {
                let table = &mut self.tables[usize::from(id.kind)];
                table.find(id).inspect(|&slot| table.note_unviewed(slot));
            }
        }
    }

    pub(crate) fn set_owner_of_rig(&mut self, root: AnyId, owner: Option<PeerId>) {
        for id in self.rigs.members(root).collect::<Vec<_>>() {
            self.set_owner(id, owner);
        }
    }
}
