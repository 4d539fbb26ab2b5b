//! Typed handles to entities.

use std::{
    cmp::Ordering,
    fmt,
    hash::{Hash, Hasher},
    marker::PhantomData,
};

use tickwire_schema::{Shape, Types};

use super::Entity;
use crate::{
    protocol::AnyId,
    wire::{Malformed, Packer, Unpacker, Wire},
};

/// An entity of type `T`, named alike on every peer.
///
/// An id outlives its entity safely: it then resolves to nothing, and never to another entity.
///
/// ```
/// # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc-examples/house.rs"));
/// # fn main() {
/// # let mut net = Sim::new(House, 0, Link::perfect()).server;
/// let door: Id<Door> = net.with_server(|_, cx| cx.spawn(Door::default())).unwrap();
/// net.with_server(|_, cx| cx.despawn(door));
/// net.with_server(|_, cx| cx.spawn(Door::default()));
/// assert!(net.get(door).is_none());
/// # }
/// ```
pub struct Id<T> {
    index: u32,
    generation: u32,
    kind: PhantomData<fn() -> T>,
}

impl AnyId {
    /// The typed id, if the entity is a `T`.
    pub fn typed<T: Entity>(self) -> Option<Id<T>> {
        (self.kind == T::KIND).then(|| self.cast())
    }

    pub(crate) fn cast<T>(self) -> Id<T> {
        Id {
            index: self.index,
            generation: self.generation,
            kind: PhantomData,
        }
    }
}

impl<T: Entity> From<Id<T>> for AnyId {
    fn from(id: Id<T>) -> AnyId {
        AnyId {
            kind: T::KIND,
            index: id.index,
            generation: id.generation,
        }
    }
}

impl<T: Entity> Wire for Id<T> {
    fn shape(_: &mut Types) -> Shape {
        Shape::Id(super::registry::protocol_name::<T>())
    }

    #[inline]
    fn pack(&self, out: &mut Packer) {
        out.word(self.index);
        out.word(self.generation);
    }

    #[inline]
    fn unpack(input: &mut Unpacker<'_>) -> Result<Self, Malformed> {
        Ok(Id {
            index: input.word()?,
            generation: input.word()?,
            kind: PhantomData,
        })
    }
}

impl<T> Clone for Id<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Id<T> {}

impl<T> PartialEq for Id<T> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<T> Eq for Id<T> {}

impl<T> PartialOrd for Id<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> Ord for Id<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.index, self.generation).cmp(&(other.index, other.generation))
    }
}

impl<T> Hash for Id<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.index, self.generation).hash(state);
    }
}

impl<T: Entity> fmt::Debug for Id<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}#{}v{}", T::NAME, self.index, self.generation)
    }
}
