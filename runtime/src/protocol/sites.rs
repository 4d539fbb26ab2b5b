//! Where in a game each entity type and part type is found.

use std::any::TypeId;

use rustc_hash::FxHashMap;

use crate::wire::IdCheck;

/// An entity type, or one part of one.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Site {
    pub(crate) kind: u16,
    /// Its number among that type's parts, from 1, in the order of their paths. The entity itself is 0.
    pub(crate) part: u16,
    /// The same in the order that they are declared, which two builds need not share.
    pub(crate) rank: u16,
    /// How many parts enclose it.
    pub(crate) depth: u16,
    /// The position of its first field in the entity's row, and its offset in the entity's memory.
    pub(crate) first_field: usize,
    pub(crate) offset: usize,
    /// What the ids of its RPCs are XORed with.
    pub(crate) salt: u32,
}

/// An index of sites by Rust type. A type's sites are in order of kind, then outermost first.
#[derive(Debug, Default)]
pub(crate) struct Sites(FxHashMap<TypeId, Vec<Site>>);

impl Sites {
    pub(crate) fn add(&mut self, ty: TypeId, site: Site) {
        let sites = self.0.entry(ty).or_default();
        let order = |it: &Site| (it.kind, it.depth, it.rank);
        let place = sites.partition_point(|it| order(it) <= order(&site));
        sites.insert(place, site);
    }

    pub(crate) fn of_type(&self, ty: TypeId) -> &[Site] {
        self.0.get(&ty).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn of<T: 'static>(&self) -> &[Site] {
        self.of_type(TypeId::of::<T>())
    }

    /// Those in the entities of one kind.
    pub(crate) fn within<T: 'static>(&self, kind: u16) -> impl Iterator<Item = &Site> {
        self.of::<T>().iter().filter(move |it| it.kind == kind)
    }
}

impl IdCheck for Sites {
    fn has(&self, ty: TypeId, kind: u16, part: u16) -> bool {
        (self.of_type(ty).iter()).any(|it| (it.kind, it.part) == (kind, part))
    }
}
