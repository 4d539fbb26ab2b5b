//! What `#[collider]` and `#[rigid_body]` methods register, and how to call them by an entity's id.

use std::any::Any;

use glam::{Quat, Vec3};
use rapier3d::math::Pose;

use super::{Collider, RigidBody, checked_pose, scene::PastScene, simulation};
use crate::{
    prediction::Past,
    protocol::AnyId,
    world::{AnyEntity, EntityVTable, Hook, Methods, QueryPanics, World},
};

/// What a `#[collider]` method may return: a [`Collider`], or an `Option`, array or `Vec` of them.
#[diagnostic::on_unimplemented(
    message = "a `#[collider]` method cannot return `{Self}`",
    note = "return a `Collider`, or an `Option`, an array or a `Vec` of them"
)]
pub trait Colliders: 'static {
    /// Hands over each collider in turn.
    fn each(self, visit: &mut dyn FnMut(Collider));
}

impl Colliders for Collider {
    fn each(self, visit: &mut dyn FnMut(Collider)) {
        visit(self);
    }
}

impl<C: Colliders> Colliders for Option<C> {
    fn each(self, visit: &mut dyn FnMut(Collider)) {
        self.into_iter().for_each(|item| item.each(visit));
    }
}

impl<C: Colliders, const N: usize> Colliders for [C; N] {
    fn each(self, visit: &mut dyn FnMut(Collider)) {
        self.into_iter().for_each(|item| item.each(visit));
    }
}

impl<C: Colliders> Colliders for Vec<C> {
    fn each(self, visit: &mut dyn FnMut(Collider)) {
        self.into_iter().for_each(|item| item.each(visit));
    }
}

#[doc(hidden)]
pub fn __add_collider<T: AnyEntity, R: Colliders>(methods: &mut Methods<T>, method: fn(&T) -> R) {
    attach::<T, dyn ColliderMethod>(methods, Box::new(method));
}

#[doc(hidden)]
pub fn __add_rigid_body<T: AnyEntity>(methods: &mut Methods<T>, method: fn(&T) -> RigidBody) {
    const {
        assert!(
            T::HAS_POSITION,
            "an entity with a `#[rigid_body]` needs a field marked `position`"
        );
    }
    attach::<T, dyn BodyMethod>(methods, Box::new(method));
    // It goes first, so that the game's own spawn hooks find the body.
    methods.server_hook(Hook::Spawn, |entity, cx| {
        let id = cx.entity();
        let description = Description::new(cx, id.kind, entity, entity.pose());
        simulation::admit(cx.0.world, id, description);
    });
    methods.hooks.rotate_right(1);
}

/// Keeps a method with its entity type, and tells the simulation of each despawn.
fn attach<T: AnyEntity, M: Send + Sync + ?Sized + 'static>(
    methods: &mut Methods<T>,
    method: Box<M>,
) {
    methods.attachments.push(Box::new(method));
    methods.server_hook(Hook::Despawn, |_, cx| {
        let id = cx.id().into();
        simulation::mark_stale(cx.0.world, id);
    });
}

/// An entity of the type that a method belongs to.
type ErasedEntity = dyn Any;

/// Takes an entity's id, its pose and one of its colliders.
type Visit<'a> = dyn FnMut(AnyId, &Pose, Collider) + 'a;

pub(super) trait ColliderMethod: Send + Sync {
    fn call(&self, world: &World, entity: &ErasedEntity, visit: &mut dyn FnMut(Collider));

    fn each_in_world(&self, world: &World, visit: &mut Visit<'_>);

    fn each_in_past(&self, past: &Past, visit: &mut Visit<'_>);

    fn one_in_past(&self, past: &Past, id: AnyId, visit: &mut Visit<'_>);
}

impl<T: AnyEntity, R: Colliders> ColliderMethod for fn(&T) -> R {
    fn call(&self, world: &World, entity: &ErasedEntity, visit: &mut dyn FnMut(Collider)) {
        let ask = || entity.downcast_ref().map(self);
        world.panics.queries.contain(T::NAME, ask).each(visit);
    }

    fn each_in_world(&self, world: &World, visit: &mut Visit<'_>) {
        for (id, entity) in world.iter::<T>() {
            visit_entity(&world.panics.queries, *self, id.into(), entity, visit);
        }
    }

    fn each_in_past(&self, past: &Past, visit: &mut Visit<'_>) {
        let panics = &PastScene::of(past).panics;
        for (id, entity) in past.iter::<T>() {
            visit_entity(panics, *self, id.into(), &entity, visit);
        }
    }

    fn one_in_past(&self, past: &Past, id: AnyId, visit: &mut Visit<'_>) {
        if let Some(entity) = past.get::<T>(id.cast()) {
            visit_entity(&PastScene::of(past).panics, *self, id, &entity, visit);
        }
    }
}

fn visit_entity<T: AnyEntity, R: Colliders>(
    panics: &QueryPanics,
    method: fn(&T) -> R,
    id: AnyId,
    entity: &T,
    visit: &mut Visit<'_>,
) {
    if let Some(pose) = checked_pose(entity.pose()) {
        let colliders = panics.contain(T::NAME, || method(entity));
        colliders.each(&mut |collider| visit(id, &pose, collider));
    }
}

pub(super) trait BodyMethod: Send + Sync {
    fn call(&self, world: &World, entity: &ErasedEntity) -> Option<RigidBody>;
}

impl<T: AnyEntity> BodyMethod for fn(&T) -> RigidBody {
    fn call(&self, world: &World, entity: &ErasedEntity) -> Option<RigidBody> {
        let entity = entity.downcast_ref()?;
        world.panics.queries.contain(T::NAME, || self(entity))
    }
}

/// The methods that [`attach`] has kept as `M`.
fn attached<M: ?Sized + 'static>(kind: &dyn EntityVTable) -> impl Iterator<Item = &M> {
    (kind.attachments().iter()).filter_map(|it| it.downcast_ref::<Box<M>>().map(Box::as_ref))
}

pub(super) fn collider_methods(
    kind: &dyn EntityVTable,
) -> impl Iterator<Item = &(dyn ColliderMethod + 'static)> {
    attached(kind)
}

pub(super) fn body_method(kind: &dyn EntityVTable) -> Option<&(dyn BodyMethod + 'static)> {
    attached(kind).next()
}

/// All that an entity tells the simulation.
pub(super) struct Description {
    pub(super) pose: (Vec3, Quat),
    pub(super) colliders: Vec<Collider>,
    pub(super) body: Option<RigidBody>,
}

impl Description {
    /// `None` if the entity is absent or running, or its type has neither collider nor body.
    pub(super) fn find(world: &World, id: AnyId) -> Option<Self> {
        let kind = &**world.code.vtables.get(usize::from(id.kind))?;
        let slot = world
            .find_visible(id)
            .filter(|_| !kind.attachments().is_empty())?;
        let table = world.table(id.kind);
        let (entity, pose) = (kind.value(table, slot, 0)?, kind.pose(table, slot)?);
        let mut description = Self::new(world, id.kind, entity, pose);
        if world.levels().off.contains(&id) {
            (description.colliders, description.body) = (Vec::new(), None);
        }
        Some(description)
    }

    fn new(world: &World, kind: u16, entity: &ErasedEntity, pose: (Vec3, Quat)) -> Self {
        let (kind, mut colliders) = (world.code.vtable(kind), Vec::new());
        for method in collider_methods(kind) {
            method.call(world, entity, &mut |collider| colliders.push(collider));
        }
        Self {
            pose,
            colliders,
            body: body_method(kind).and_then(|method| method.call(world, entity)),
        }
    }
}
