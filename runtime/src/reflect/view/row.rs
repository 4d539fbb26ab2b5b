//! One entity of a view.

use glam::{EulerRot, Quat, Vec3};
use tickwire_schema::Shape;

use crate::{
    protocol::{AnyId, PeerId},
    world::{RowPacker, SlotIndex, World},
};

/// An entity as a [`View`](super::View) last read it.
#[derive(Debug)]
pub struct Row {
    pub(super) id: AnyId,
    /// The id that it had while it was provisional.
    pub(super) alias: Option<AnyId>,
    owner: Option<PeerId>,
    is_mine: bool,
    is_planar: bool,
    parent: Option<AnyId>,
    position: Option<Vec3>,
    rotation: Option<Quat>,
    pub(in crate::reflect) fields: RowPacker,
}

impl Row {
    pub(super) fn new(id: AnyId, alias: Option<AnyId>, fields: RowPacker) -> Self {
        Self {
            id,
            alias,
            is_planar: false,
            owner: None,
            is_mine: false,
            parent: None,
            position: None,
            rotation: None,
            fields,
        }
    }

    /// Its id.
    pub fn id(&self) -> AnyId {
        self.id
    }

    /// The id that it had as a predicted spawn, which still finds it.
    pub fn provisional_id(&self) -> Option<AnyId> {
        self.alias
    }

    /// The peer that owns it, or `None` if the server does.
    pub fn owner(&self) -> Option<PeerId> {
        self.owner
    }

    /// Whether this machine's player owns it.
    pub fn is_mine(&self) -> bool {
        self.is_mine
    }

    /// The entity in the view that it is a child of.
    pub fn parent(&self) -> Option<AnyId> {
        self.parent
    }

    /// Its field marked `position`, such as that of a [`Transform`](crate::Transform). A `Vec2` is x and y.
    pub fn position(&self) -> Option<Vec3> {
        self.position
    }

    /// Whether that is a `Vec2`, so that its depth is the engine's to choose.
    pub fn is_planar(&self) -> bool {
        self.is_planar
    }

    /// Its field marked `rotation`. An angle is about the Y axis, or about Z beside a `Vec2` position.
    pub fn rotation(&self) -> Option<Quat> {
        self.rotation
    }

    /// Reads all but its fields. Returns whether its owner or its parent is another.
    pub(super) fn read_place(&mut self, world: &World, slot: SlotIndex) -> bool {
        let (kind, before) = (self.id.kind, (self.owner, self.is_mine, self.parent));
        let table = world.table(kind);
        self.owner = table.slots[slot].owner;
        self.is_mine = self.owner.is_some() && self.owner == world.local_peer;
        self.parent = world.parent_of(self.id);

        let fields = &world.registry.protocol.entities[self.id.kind()].fields;
        let marked = world
            .registry
            .kind(kind)
            .observer_view
            .pose
            .iter()
            .map(|&it| &fields[it]);
        let [position, rotation] =
            [true, false].map(|wanted| marked.clone().find(|it| it.is_position == wanted));
        let pose = position
            .or(rotation)
            .and_then(|_| world.code.vtable(kind).pose(table, slot));
        self.is_planar = position.is_some_and(|it| matches!(it.shape, Shape::Vector(_, 2)));
        let is_about_z = self.is_planar
            && rotation
                .is_some_and(|it| !matches!(it.shape, Shape::Vector(..) | Shape::Rotation(_)));
        self.position = position.and(pose).map(|it| it.0);
        self.rotation = rotation.and(pose).map(|(_, turn)| match is_about_z {
            true => Quat::from_rotation_z(turn.to_euler(EulerRot::YXZ).0),
            false => turn,
        });
        before != (self.owner, self.is_mine, self.parent)
    }
}
