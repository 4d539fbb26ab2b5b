//! How `#[net_entity]` lists what a save holds of a struct.

use std::any::Any;

use crate::{
    wire::{Codec, Member},
    world::Fields,
};

/// Takes the saved fields and the parts of an `H`, in the order that they are declared.
pub trait SavedList<H> {
    /// The struct's `Default`, if it has one. It comes first.
    fn default(&mut self, _: Option<fn() -> H>) {}

    /// The options `was` and `discard` of the struct's own `#[save]`.
    fn options(&mut self, _: &'static [&'static str], _: &'static [&'static str]) {}

    /// Adds a field that is saved or replicated.
    fn field<T>(
        &mut self,
        member: Member<T>,
        codec: &(impl Codec<T> + ?Sized),
        get: impl Fn(&H) -> &T,
        get_mut: impl Fn(&mut H) -> &mut T,
    );

    /// Adds a part.
    fn part<P: Fields>(
        &mut self,
        name: &'static str,
        former_names: &'static [&'static str],
        get: impl Fn(&H) -> &P,
        get_mut: impl Fn(&mut H) -> &mut P,
    );

    /// Adds a migration or a resource, whose types this folder cannot name. They come last.
    fn attach(&mut self, _: &dyn Any) {}
}
