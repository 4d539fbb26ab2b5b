//! The names of blocks, and of the places in them.

use crate::{
    protocol::{AnyId, Layout, MAX_ENTITIES, SLOTS, Slots, TypeRegistry},
    wire::{BitReader, BitWriter, Malformed, Part},
};

/// Who a block is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum View {
    /// Every client.
    Shared,
    /// One client, with the entities that it owns and is sent more of.
    Owner,
    /// One client, with the entities that are relevant to it.
    Filtered,
    /// Every client, with the movers that have been gathered from shared blocks in which little else moves.
    Active,
}

impl View {
    /// Whether its blocks are one client's own.
    pub(crate) fn is_private(self) -> bool {
        matches!(self, Self::Owner | Self::Filtered)
    }
}

/// Names a block on one connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct BlockId {
    pub(crate) kind: u16,
    pub(crate) view: View,
    pub(crate) number: u32,
}

impl BlockId {
    #[inline]
    pub(crate) fn new(kind: u16, view: View, number: usize) -> Self {
        let number = number as u32;
        Self { kind, view, number }
    }

    pub(crate) fn is_owners(self) -> bool {
        self.view == View::Owner
    }

    /// The mark that precedes its rows.
    pub(crate) fn part(self) -> Part {
        Part::Rows {
            kind: self.kind,
            is_owners: self.is_owners(),
        }
    }

    pub(crate) fn layout(self, registry: &TypeRegistry) -> &Layout {
        registry.kind(self.kind).view(self.is_owners())
    }

    pub(crate) fn write(self, registry: &TypeRegistry, out: &mut BitWriter) {
        registry.write_kind(self.kind, out);
        out.bit(self.view != View::Shared);
        if self.view != View::Shared && registry.kind(self.kind).owner_view.is_some() {
            out.bit(self.is_owners());
        }
        if matches!(self.view, View::Filtered | View::Active) {
            out.bit(self.view == View::Active);
        }
        out.golomb(self.number.into(), 0);
    }

    pub(crate) fn read(
        registry: &TypeRegistry,
        input: &mut BitReader<'_>,
    ) -> Result<Self, Malformed> {
        let kind = registry.read_kind(input)?;
        let view = match input.bit()? {
            false => View::Shared,
            true if registry.kind(kind).owner_view.is_some() && input.bit()? => View::Owner,
            true if registry.version >= 3 && input.bit()? => View::Active,
            true => View::Filtered,
        };
        let number = input.golomb_u32(0)?;
        if number as usize >= MAX_ENTITIES / SLOTS {
            return Err(Malformed("a block's number is too large"));
        }
        Ok(Self { kind, view, number })
    }
}

/// A generational handle to a row of a block: one entity's stay there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RowHandle {
    pub(crate) block: BlockId,
    pub(crate) slot: usize,
    pub(crate) epoch: u32,
}

impl RowHandle {
    /// The row at `position`, counting through all the blocks of one kind and view.
    pub(crate) fn at(kind: u16, view: View, position: usize, epoch: u32) -> Self {
        let block = BlockId::new(kind, view, position / SLOTS);
        let slot = position % SLOTS;
        Self { block, slot, epoch }
    }

    /// An entity's row in the blocks that every client shares.
    pub(crate) fn shared(id: AnyId) -> Self {
        Self::at(id.kind, View::Shared, id.index as usize, id.generation)
    }

    pub(crate) fn position(self) -> usize {
        self.block.number as usize * SLOTS + self.slot
    }

    pub(crate) fn bit(self) -> Slots {
        1 << self.slot
    }

    pub(crate) fn write(self, registry: &TypeRegistry, out: &mut BitWriter) {
        self.block.write(registry, out);
        out.bits(self.slot as u64, SLOTS.ilog2());
        out.golomb(self.epoch.into(), 1);
    }

    pub(crate) fn read(
        registry: &TypeRegistry,
        input: &mut BitReader<'_>,
    ) -> Result<Self, Malformed> {
        Ok(Self {
            block: BlockId::read(registry, input)?,
            slot: input.bits(SLOTS.ilog2())? as usize,
            epoch: input.golomb_u32(1)?,
        })
    }
}

/// A value for each block, found by indexing. It grows on demand.
#[derive(Clone, Debug, Default)]
pub(crate) struct BlockMap<T>(Vec<Vec<T>>);

impl<T: Default> BlockMap<T> {
    #[inline]
    pub(crate) fn get(&self, id: BlockId) -> Option<&T> {
        self.all(id.kind, id.view).get(id.number as usize)
    }

    #[inline]
    pub(crate) fn entry(&mut self, id: BlockId) -> &mut T {
        grown(self.all_mut(id.kind, id.view), id.number as usize)
    }

    /// The values of the blocks of one kind and view, by number.
    #[inline]
    pub(crate) fn all(&self, kind: u16, view: View) -> &[T] {
        self.0.get(group(kind, view)).map_or(&[], Vec::as_slice)
    }

    #[inline]
    pub(crate) fn all_mut(&mut self, kind: u16, view: View) -> &mut Vec<T> {
        grown(&mut self.0, group(kind, view))
    }
}

#[inline]
fn group(kind: u16, view: View) -> usize {
    usize::from(kind) * 4 + view as usize
}

/// The element at `index`, after adding default ones until there is one.
#[inline]
pub(crate) fn grown<T: Default>(list: &mut Vec<T>, index: usize) -> &mut T {
    #[cold]
    fn grow<T: Default>(list: &mut Vec<T>, index: usize) {
        list.resize_with(index + 1, T::default);
    }
    if index >= list.len() {
        grow(list, index);
    }
    &mut list[index]
}
