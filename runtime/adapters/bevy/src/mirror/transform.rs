//! Writes the `Transform` of a mirrored entity. Its scale is left to the game.

use bevy_ecs::prelude::*;
use bevy_transform::components::Transform;
use tickwire::reflect::{Row, View};

use super::NetParent;
use crate::{NetId, ToBevy};

pub(super) struct Placer<'a> {
    pub(super) view: &'a View,
    pub(super) are_children_relative: bool,
}

impl Placer<'_> {
    pub(super) fn place(&self, world: &mut World, entity: Entity, row: &Row) {
        if self.write(world, entity, row) {
            self.keep_descendants(world, entity);
        }
    }

    /// Its descendants stay where they are in the world, so their offsets change when it does.
    pub(super) fn keep_descendants(&self, world: &mut World, entity: Entity) {
        if self.are_children_relative {
            return;
        }
        let children = |world: &World, of| {
            world
                .get::<Children>(of)
                .map_or(Vec::new(), |it| it.to_vec())
        };
        let mut rest = children(world, entity);
        while let Some(child) = rest.pop() {
            let id = world
                .get::<NetId>(child)
                .filter(|_| world.entity(child).contains::<NetParent>());
            if let Some(row) = id.and_then(|it| self.view.get(it.0)) {
                self.write(world, child, row);
                rest.extend(children(world, child));
            }
        }
    }

    /// Returns whether that changed it.
    fn write(&self, world: &mut World, entity: Entity, row: &Row) -> bool {
        if row.position().is_none() && row.rotation().is_none() {
            return false;
        }
        let (mut position, mut rotation) = (
            row.position().map(ToBevy::to_bevy),
            row.rotation().map(ToBevy::to_bevy),
        );
        if let Some(frame) = frame_of_parent(world, entity).filter(|_| !self.are_children_relative)
        {
            let back = frame.rotation.inverse();
            // A parent that is scaled to nothing has no inside.
            position = position
                .map(|it| back * (it - frame.translation) / frame.scale)
                .filter(|it| it.is_finite());
            rotation = rotation.map(|it| back * it);
        }
        let placed = |old: Transform| Transform {
            translation: match position {
                Some(position) if row.is_planar() => position.with_z(old.translation.z),
                other => other.unwrap_or(old.translation),
            },
            rotation: rotation.unwrap_or(old.rotation),
            ..old
        };
        match world.get_mut::<Transform>(entity) {
            Some(mut transform) => transform.set_if_neq(placed(*transform)),
            None => {
                world.entity_mut(entity).insert(placed(Transform::IDENTITY));
                true
            }
        }
    }
}

/// Where an entity's mirrored ancestors put it. What the game hangs the root from moves them all.
fn frame_of_parent(world: &World, entity: Entity) -> Option<Transform> {
    let parent = |&of: &Entity| {
        world
            .get::<NetParent>(of)
            .and(world.get::<ChildOf>(of))
            .map(ChildOf::parent)
    };
    let frames = std::iter::successors(parent(&entity), parent)
        .filter_map(|it| world.get::<Transform>(it).copied());
    frames.reduce(|inner, outer| outer * inner)
}
