//! Godot's variants, to and from flat bytes.

mod read;
mod write;

use godot::prelude::*;
use tickwire::{
    AnyId,
    reflect::{Flat, Member},
};

pub(crate) use self::{
    read::{read, read_only},
    write::write,
};

/// An id has more bits than an `int`.
pub(crate) fn id_to_vector(id: AnyId) -> Vector3i {
    let [index, generation] =
        Flat::read(&mut &id.to_bytes()[size_of::<u16>()..]).unwrap_or_default();
    Vector3i::new(id.kind() as i32, index, generation)
}

pub(crate) fn vector_to_id(vector: Vector3i) -> Option<AnyId> {
    let mut bytes = u16::try_from(vector.x).ok()?.to_bytes();
    [vector.y, vector.z].write(&mut bytes);
    AnyId::read(&mut &bytes[..])
}

/// A tuple struct stands for its one field, or for an array of several.
fn is_tuple(members: &[Member]) -> bool {
    members
        .first()
        .is_some_and(|it| it.name.starts_with(|c: char| c.is_ascii_digit()))
}
