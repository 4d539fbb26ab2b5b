//! Applies the changes of a view to Bevy's world.

mod copies;
mod transform;

use std::marker::PhantomData;

use bevy_ecs::prelude::*;
use bevy_transform::components::Transform;
use tickwire::{
    AnyId, Game,
    reflect::{Change, Row, View},
};

use self::{copies::Copies, transform::Placer};
use crate::{Mine, NetEntities, NetId, NetOwner, NetSession};

#[derive(Resource)]
pub(crate) struct Mirror<G: Game> {
    view: View,
    copies: Copies,
    are_children_relative: bool,
    game: PhantomData<fn() -> G>,
}

/// The parent that the mirror last gave an entity. While that stays, the game may hang it elsewhere.
#[derive(Component)]
#[require(InHierarchy)]
struct NetParent(AnyId);

/// Bevy carries a transform or a visibility down only through entities that have one.
#[derive(Component, Default)]
#[require(Transform)]
#[cfg_attr(feature = "visibility", require(bevy_camera::visibility::Visibility))]
pub(crate) struct InHierarchy;

/// The session stays in the world meanwhile, for the observers that run.
pub(crate) fn run<G: Game>(world: &mut World) {
    world.resource_scope(|world, mut mirror: Mut<'_, Mirror<G>>| {
        if !world
            .get_resource::<NetSession<G>>()
            .is_some_and(|it| mirror.view.is_of(it))
        {
            mirror.view.clear();
            mirror.apply(world);
        }
        if let Some(mut session) = world.get_resource_mut::<NetSession<G>>() {
            mirror.view.update(&mut session);
            mirror.apply(world);
        }
    });
}

type ChangedParent = (Changed<Transform>, With<InHierarchy>, With<Children>);

/// The game has its share of a parent's transform, such as the scale, which must not move the children.
pub(crate) fn keep_children<G: Game>(
    world: &mut World,
    parents: &mut QueryState<(Entity, &NetId), ChangedParent>,
) {
    world.resource_scope(|world, mirror: Mut<'_, Mirror<G>>| {
        let entities = world.resource::<NetEntities<G>>();
        let own = (parents.iter(world)).filter(|(it, id)| entities.get(id.0) == Some(*it));
        for parent in Vec::from_iter(own.map(|it| it.0)) {
            mirror.placer().keep_descendants(world, parent);
        }
    });
}

impl<G: Game> Mirror<G> {
    pub(crate) fn new(are_children_relative: bool) -> Self {
        Self {
            view: View::of::<G>(),
            copies: Copies::of::<G>(),
            are_children_relative,
            game: PhantomData,
        }
    }

    fn apply(&self, world: &mut World) {
        // All are listed first, so that an observer of one can look up the others that it names.
        for change in self.view.changes() {
            match change {
                Change::Confirmed { provisional, id } => world
                    .resource_mut::<NetEntities<G>>()
                    .confirm(provisional, id),
                Change::Spawned(id) => {
                    let entity = world.spawn_empty().id();
                    let mut entities = world.resource_mut::<NetEntities<G>>();
                    // It may have been predicted and confirmed since the frame before.
                    let provisional = self.view.get(id).and_then(Row::provisional_id);
                    entities.insert(provisional.unwrap_or(id), entity);
                    provisional.inspect(|&it| entities.confirm(it, id));
                }
                _ => break,
            }
        }
        for change in self.view.changes() {
            match change {
                Change::Confirmed { id, .. } => self.with(world, id, |entity, row| {
                    self.copies.refresh(entity, row, &[]);
                    entity.insert(NetId(id));
                }),
                Change::Spawned(id) => self.with(world, id, |entity, row| {
                    entity.insert(NetId(id));
                    self.place(entity, row);
                    self.copies.insert(entity, row);
                }),
                Change::Changed(id, fields) => self.with(world, id, |entity, row| {
                    self.copies.refresh(entity, row, fields);
                    self.place(entity, row);
                }),
                Change::Despawned(id) => self.despawn(world, id),
            }
        }
    }

    /// The game may have despawned a mirror itself, which then stays away.
    fn find(world: &mut World, id: AnyId) -> Option<EntityWorldMut<'_>> {
        let entity = world.resource::<NetEntities<G>>().get(id)?;
        world.get_entity_mut(entity).ok()
    }

    fn with(&self, world: &mut World, id: AnyId, work: impl FnOnce(&mut EntityWorldMut<'_>, &Row)) {
        if let Some((mut entity, row)) = Self::find(world, id).zip(self.view.get(id)) {
            work(&mut entity, row);
        }
    }

    /// Brings its owner, parent and transform up to date. Each step runs observers, which may despawn it.
    fn place(&self, entity: &mut EntityWorldMut<'_>, row: &Row) {
        set(entity, row.owner().map(NetOwner));
        set(entity, row.is_mine().then_some(Mine));
        if !entity.is_despawned() && entity.get::<NetParent>().map(|it| it.0) != row.parent() {
            self.reparent(entity, row.parent());
        }
        if !entity.is_despawned() {
            let id = entity.id();
            entity.world_scope(|world| self.placer().place(world, id, row));
        }
    }

    fn placer(&self) -> Placer<'_> {
        Placer {
            view: &self.view,
            are_children_relative: self.are_children_relative,
        }
    }

    fn reparent(&self, entity: &mut EntityWorldMut<'_>, parent: Option<AnyId>) {
        let found = entity.world_scope(|world| {
            let mut found = Self::find(world, parent?)?;
            found.insert_if_new(InHierarchy);
            (!found.is_despawned()).then(|| found.id())
        });
        if !entity.is_despawned() {
            match parent.zip(found) {
                Some((parent, found)) => entity.insert((NetParent(parent), ChildOf(found))),
                None => entity.remove::<(NetParent, ChildOf)>(),
            };
        }
    }

    /// Bevy would take with it any other mirror that the game has hung under it.
    fn despawn(&self, world: &mut World, id: AnyId) {
        let mut rest = Vec::from_iter(world.resource::<NetEntities<G>>().get(id));
        while let Some(entity) = rest.pop() {
            if world
                .get::<NetId>(entity)
                .is_some_and(|it| self.view.get(it.0).is_some())
            {
                world.entity_mut(entity).remove::<ChildOf>();
            } else {
                rest.extend(world.get::<Children>(entity).into_iter().flatten());
            }
        }
        Self::find(world, id)
            .into_iter()
            .for_each(EntityWorldMut::despawn);
        world.resource_mut::<NetEntities<G>>().remove(id);
    }
}

/// Inserts or removes a component, unless it is so already.
fn set<C: Component + PartialEq>(entity: &mut EntityWorldMut<'_>, component: Option<C>) {
    if !entity.is_despawned() && entity.get::<C>() != component.as_ref() {
        match component {
            Some(component) => entity.insert(component),
            None => entity.remove::<C>(),
        };
    }
}
