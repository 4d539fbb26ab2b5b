//! Typed handles to entities and their parts.

mod renumbering;
mod serde;

use std::{
    any::TypeId,
    cmp::Ordering,
    fmt,
    hash::{Hash, Hasher},
    marker::PhantomData,
};

use tickwire_schema::{Definition, Shape, TypeField, Types};

pub(crate) use self::renumbering::Renumbering;
use super::{Entity, Networked};
use crate::{
    protocol::{AnyId, Site, TypeRegistry},
    wire::{Malformed, Packer, Unpacker, Wire},
};

/// An entity of type `T`, or one part of that type in one entity, named alike on every peer.
///
/// An id outlives its entity safely: it then resolves to nothing, and never to another entity.
/// A part's id converts to the [`AnyId`] of its entity.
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
    pub(super) entity: AnyId,
    /// Its number among the entity's parts, or zero.
    pub(crate) part: u16,
    ty: PhantomData<fn() -> T>,
}

impl AnyId {
    /// The typed id, if the entity is a `T`.
    ///
    /// A library's entity has another number in each game, so it takes
    /// [`World::typed`](crate::World::typed), and does not compile here.
    pub fn typed<T: Entity>(self) -> Option<Id<T>> {
        (self.kind == T::NUMBER).then(|| self.cast())
    }

    pub(crate) fn cast<T>(self) -> Id<T> {
        self.part(0)
    }

    pub(crate) fn part<T>(self, part: u16) -> Id<T> {
        Id {
            entity: self,
            part,
            ty: PhantomData,
        }
    }
}

impl TypeRegistry {
    /// Where the entity or part is, unless the id is of another type or game.
    pub(crate) fn site_of<T: 'static>(&self, id: Id<T>) -> Option<&Site> {
        (self.sites.within::<T>(id.entity.kind)).find(|it| it.part == id.part)
    }
}

impl<T: Networked> From<Id<T>> for AnyId {
    #[inline]
    fn from(id: Id<T>) -> AnyId {
        id.entity
    }
}

/// The type of a game's own entity says its kind. Any other id has to carry that.
impl<T: Networked> Wire for Id<T> {
    fn shape(types: &mut Types) -> Shape {
        if T::KIND.is_some() {
            return Shape::Id(super::registry::protocol_name::<T>(T::ALIAS));
        }
        types.define::<Self>("Id", &[T::NAME.to_owned()], |types| {
            let fields = [("entity", AnyId::shape(types)), ("part", u16::shape(types))];
            Definition::Struct(
                fields
                    .map(|(name, shape)| TypeField::new(name, shape))
                    .into(),
            )
        })
    }

    #[inline]
    fn pack(&self, out: &mut Packer) {
        if T::KIND.is_none() {
            return out.nested(|out| {
                self.entity.pack(out);
                self.part.pack(out);
            });
        }
        out.word(self.entity.index);
        out.word(self.entity.generation);
    }

    #[inline]
    fn unpack(input: &mut Unpacker<'_>) -> Result<Self, Malformed> {
        if let Some(kind) = T::KIND {
            let (index, generation) = (input.word()?, input.word()?);
            return Ok(AnyId {
                kind,
                index,
                generation,
            }
            .cast());
        }
        let (mut entity, part) = input.nested(|it| Ok((AnyId::unpack(it)?, u16::unpack(it)?)))?;
        // Or a client could pass a player off as a coin, to a handler that despawns it. No entity has this generation.
        if (input.ids).is_some_and(|it| !it.has(TypeId::of::<T>(), entity.kind, part)) {
            entity.generation = 0;
        }
        Ok(entity.part(part))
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
        (self.entity, self.part).cmp(&(other.entity, other.part))
    }
}

impl<T> Hash for Id<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.entity, self.part).hash(state);
    }
}

impl<T: Networked> fmt::Debug for Id<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let AnyId {
            kind,
            index,
            generation,
        } = self.entity;
        match self.part {
            0 => write!(f, "{}#{index}v{generation}", T::NAME),
            part => write!(f, "{}({kind}#{index}v{generation}.{part})", T::NAME),
        }
    }
}
