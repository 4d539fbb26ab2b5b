//! Finds out what a type has that it need not have.

use std::marker::PhantomData;

use super::TypeInfo;
use crate::world::{Fields, Fits, HasNeeds, Part, Registry};

/// Has a constant for each thing that `T` has. For the rest, lookup goes on to [`ProbeFallback`].
/// That works only where `T` is concrete, so only macro output may use it.
pub struct Probe<T>(PhantomData<T>);

impl<T: Default> Probe<T> {
    /// Makes an entity from nothing.
    pub const DEFAULT: Option<fn() -> T> = Some(T::default);
}

impl<T: Fields> Probe<T> {
    /// Its struct is annotated.
    pub const TYPE_INFO: &'static TypeInfo = T::TYPE_INFO;
}

impl<T: Part> Probe<T> {
    /// It has `#[net_part]`.
    pub const IS_PART: bool = true;
}

impl<T: HasNeeds> Probe<T> {
    /// Gives `T` what it asks of the game `G`, and does not compile if that lacks any of it.
    pub fn offer<G>(registry: &mut Registry)
    where
        T: Fits<G>,
    {
        T::offer(registry);
    }
}

/// What a [`Probe`] gives for a type that lacks something.
pub trait ProbeFallback<T> {
    /// Nothing.
    const DEFAULT: Option<fn() -> T> = None;
    /// Another use of the type reports that it has none.
    const TYPE_INFO: &'static TypeInfo = &TypeInfo::PLAIN;
    /// No.
    const IS_PART: bool = false;

    /// It asks for nothing.
    fn offer<G>(_: &mut Registry) {}
}

impl<T> ProbeFallback<T> for Probe<T> {}
