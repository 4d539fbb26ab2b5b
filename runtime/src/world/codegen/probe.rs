//! Finds out what an entity type has that it need not have.

use std::marker::PhantomData;

use crate::world::Methods;

/// The hooks, RPCs and steps of a type's annotated `impl` block. A second such block is a conflicting
/// implementation of this trait, so its name is the error message.
pub trait OneAnnotatedBlock: Sized {
    /// Adds them to the table.
    fn register(methods: &mut Methods<Self>);
}

/// Has a constant for each thing that `T` has. For the rest, lookup goes on to [`ProbeFallback`].
/// That works only where `T` is concrete, so only macro output may use it.
pub struct Probe<T>(PhantomData<T>);

impl<T: OneAnnotatedBlock> Probe<T> {
    /// Fills the table of methods.
    pub const METHODS: fn(&mut Methods<T>) = T::register;
}

impl<T: Default> Probe<T> {
    /// Makes an entity from nothing.
    pub const DEFAULT: Option<fn() -> T> = Some(T::default);
}

/// What a [`Probe`] gives for a type that lacks something.
pub trait ProbeFallback<T> {
    /// Leaves the table empty.
    const METHODS: fn(&mut Methods<T>) = |_| {};
    /// Nothing.
    const DEFAULT: Option<fn() -> T> = None;
}

impl<T> ProbeFallback<T> for Probe<T> {}
