//! What a query found.

use glam::Vec3;

use super::{Collider, StaticId, collider::Name};
use crate::{
    protocol::AnyId,
    world::{Entity, Id},
};

/// What a collider belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Holder {
    Static(StaticId),
    Entity(AnyId),
}

impl Holder {
    pub(super) fn entity(self) -> Option<AnyId> {
        match self {
            Self::Entity(id) => Some(id),
            Self::Static(_) => None,
        }
    }

    pub(super) fn piece(self) -> Option<StaticId> {
        match self {
            Self::Static(id) => Some(id),
            Self::Entity(_) => None,
        }
    }
}

/// Where a ray or a shape meets a collider.
#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub(super) distance: f32,
    pub(super) point: Vec3,
    pub(super) normal: Vec3,
}

/// A collider that a ray, a shape or a character met.
#[derive(Clone, Debug, PartialEq)]
pub struct Hit {
    /// How far the ray or the shape travelled: zero if it started inside. For an overlap, how far
    /// [`point`](Self::point) is from the centre of the query's shape.
    pub distance: f32,
    /// Where they met, in the world. For an overlap, the collider's nearest point.
    pub point: Vec3,
    /// The unit vector that points out of the collider there.
    pub normal: Vec3,
    pub(super) holder: Holder,
    layer: Name,
    part: Option<Name>,
}

impl Hit {
    pub(super) fn new(holder: Holder, collider: &Collider, touch: Touch) -> Self {
        Self {
            distance: touch.distance,
            point: touch.point,
            normal: touch.normal,
            holder,
            layer: collider.layer.clone(),
            part: collider.part.clone(),
        }
    }

    /// The entity that was hit, if it is a `T`. For a part or a library's entity, pass
    /// [`any_entity`](Self::any_entity) to [`World::typed`](crate::World::typed).
    pub fn entity<T: Entity>(&self) -> Option<Id<T>> {
        self.any_entity()?.typed()
    }

    /// The entity that was hit, of whatever type. `None` if it was the level.
    pub fn any_entity(&self) -> Option<AnyId> {
        self.holder.entity()
    }

    /// The piece of the level that was hit. `None` if it was an entity.
    pub fn static_id(&self) -> Option<StaticId> {
        self.holder.piece()
    }

    /// The collider's layer.
    pub fn layer(&self) -> &str {
        &self.layer
    }

    /// The collider's part name, if it has one.
    pub fn part(&self) -> Option<&str> {
        self.part.as_deref()
    }
}
