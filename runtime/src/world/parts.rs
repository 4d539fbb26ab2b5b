//! Parts: structs whose fields and handlers are flattened into the entity that holds them.

mod list;

use std::any::Any;

pub use self::list::PartList;
pub(super) use self::list::{Accessor, collect};
use super::{AccessError, Id, Networked, Part, World};
use crate::protocol::AnyId;

/// What names a part: its own id, or the id of its entity or of another part of that.
pub trait PartOwner: Into<AnyId> + Copy {
    /// The id, if it is of a `P` itself.
    #[doc(hidden)]
    fn exactly<P: 'static>(self) -> Option<Id<P>> {
        None
    }
}

impl PartOwner for AnyId {}

impl<T: Networked> PartOwner for Id<T> {
    fn exactly<P: 'static>(self) -> Option<Id<P>> {
        (&self as &dyn Any).downcast_ref().copied()
    }
}

impl World {
    /// Every part of a type, whatever holds it, except in entities whose handlers are running.
    pub fn parts<P: Part>(&self) -> impl Iterator<Item = (Id<P>, &P)> {
        self.registry.sites.of::<P>().iter().flat_map(move |site| {
            let (table, vtable) = (self.table(site.kind), self.code.vtable(site.kind));
            let visible = table
                .slots
                .iter()
                .enumerate()
                .filter(|it| it.1.is_visible());
            visible.filter_map(move |(index, slot)| {
                let part = vtable.value(table, index, site.part)?.downcast_ref()?;
                Some((slot.id.part(site.part), part))
            })
        })
    }

    /// An entity's part of this type, unless it has none, is absent, or one of its handlers is running.
    /// Of several it is the first, as [`parts_of`](Self::parts_of) lists them.
    pub fn part<P: Part>(&self, of: impl PartOwner) -> Option<&P> {
        self.get(self.typed(of)?)
    }

    /// The ids of an entity's parts of this type: those that it holds itself first, in the order that
    /// they are declared.
    pub fn parts_of<P: Part>(&self, of: impl Into<AnyId>) -> Vec<Id<P>> {
        let id = of.into();
        let sites = self.registry.sites.within::<P>(id.kind);
        sites.map(|site| id.part(site.part)).collect()
    }

    /// The id of an entity as a `T`, or of its first part of that type. The entity need not exist still.
    ///
    /// Unlike [`AnyId::typed`], it works for parts and for a library's entities.
    pub fn typed<T: Networked>(&self, id: impl PartOwner) -> Option<Id<T>> {
        let any: AnyId = id.into();
        let first = || self.registry.sites.within::<T>(any.kind).next();
        id.exactly().or_else(|| Some(any.part(first()?.part)))
    }

    pub(super) fn find_part<P: Part>(&self, of: impl PartOwner) -> Result<Id<P>, AccessError> {
        self.typed(of).ok_or(match self.contains(of) {
            true => AccessError::NoSuchPart,
            false => AccessError::Absent,
        })
    }
}
