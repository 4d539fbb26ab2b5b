//! Finds the annotated `impl` blocks of a type.
//!
//! No macro can see two of them, and no trait can list them. So each submits itself to a list that
//! the linker puts together.

use std::any::{Any, TypeId};

use crate::world::{Methods, known_mut};

/// One annotated block. `Which` is a type of the block's own, which keeps the impls apart.
pub trait ImplBlock<Which>: Sized + 'static {
    /// Adds its hooks, RPCs and steps to the table.
    fn register(methods: &mut Methods<Self>);
}

/// An entry of the list.
pub struct Block {
    of: TypeId,
    /// Its module, its line and its first method, which decide the order of blocks in every build alike.
    place: (&'static str, u32, &'static str),
    register: fn(&mut dyn Any),
}

inventory::collect!(Block);

impl Block {
    /// The entry for a block of `T`.
    pub const fn of<T: ImplBlock<Which>, Which>(
        module: &'static str,
        line: u32,
        first: &'static str,
    ) -> Self {
        Self {
            of: TypeId::of::<T>(),
            place: (module, line, first),
            register: |methods| T::register(known_mut(methods)),
        }
    }
}

impl<T: 'static> Methods<T> {
    pub(in crate::world) fn add_blocks(&mut self) {
        register(TypeId::of::<T>(), self);
    }
}

fn register(of: TypeId, methods: &mut dyn Any) {
    let blocks = inventory::iter::<Block>.into_iter();
    let mut blocks: Vec<_> = blocks.filter(|it| it.of == of).collect();
    blocks.sort_by_key(|it| it.place);
    blocks.iter().for_each(|it| (it.register)(methods));
}
