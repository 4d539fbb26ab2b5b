//! What a match's state can do: be copied, saved as bytes, and compared.
//!
//! A state's hash is the hash of its saved bytes, which are the same on every platform.

mod bytes;
mod collections;
mod foreign;
mod scalars;

use std::{
    any::TypeId,
    collections::{BTreeMap, BTreeSet},
    marker::PhantomData,
};

pub(super) use self::bytes::{Purpose, from_bytes, inspect_bytes, to_bytes};
pub use self::{
    bytes::{Loader, Saver},
    foreign::ViaSerde,
};
use super::desync::Differ;
use crate::wire::Malformed;

/// A type that can be part of a match's state.
///
/// Numbers, strings, options, boxes, tuples, arrays, the ordered collections and glam's types have
/// it already. Put [`#[rollback]`](macro@crate::rollback) on your own structs and enums.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be part of a match's state",
    label = "this type does not implement `Rollback`",
    note = "if the type is yours, put `#[rollback]` on it",
    note = "if it implements serde's traits, mark the field `#[rollback(serde)]`",
    note = "if the rules never read it, mark the field `#[rollback(skip)]`",
    note = "for a hash map use a `BTreeMap`, for a time a `Frame`, and for an `Rc` an index"
)]
pub trait Rollback: Sized + Send + Sync + 'static {
    /// Whether restoring it is the same as copying its bytes: nothing is skipped or on the heap.
    #[doc(hidden)]
    const IS_FLAT: bool = false;

    /// The type's name. The structs and enums that it reaches are added to `outline`.
    #[doc(hidden)]
    fn outline(outline: &mut Outline) -> String;

    /// A copy, with defaults in the skipped fields.
    #[doc(hidden)]
    fn snapshot(&self) -> Self;

    /// Becomes equal to `from`, and keeps its allocations and skipped fields where it can.
    #[doc(hidden)]
    #[inline]
    fn restore(&mut self, from: &Self) {
        *self = from.snapshot();
    }

    /// Restores each of a slice from another of the same length.
    #[doc(hidden)]
    #[inline]
    fn restore_all(to: &mut [Self], from: &[Self]) {
        restore_each(to, from);
    }

    /// Appends its bytes.
    #[doc(hidden)]
    fn save(&self, saver: &mut Saver);

    /// Builds a value from the next bytes, which may come from anyone.
    #[doc(hidden)]
    fn load(loader: &mut Loader<'_>) -> Result<Self, Malformed>;

    /// Reports where its saved bytes would differ from those of `other`.
    #[doc(hidden)]
    fn diff(&self, other: &Self, differ: &mut Differ);
}

#[inline]
fn restore_each<T: Rollback>(to: &mut [T], from: &[T]) {
    for (to, from) in to.iter_mut().zip(from) {
        to.restore(from);
    }
}

/// The layout of a state's bytes as text, for the protocol's fingerprint and a replay's.
#[derive(Debug, Default)]
pub struct Outline {
    names: BTreeMap<TypeId, String>,
    /// The type whose variants are being added.
    current: String,
    pub(super) lines: BTreeSet<(String, String)>,
    /// The exact version of each crate whose code steps the state. Peers must share it, but a replay
    /// outlives a patch, and its hashes show whether that made a difference.
    pub(super) engines: BTreeSet<(String, String)>,
}

impl Outline {
    /// Returns `name`, with a number if another type has it. The first call for a type runs `define`,
    /// which may reach that type again.
    pub fn define<T: 'static>(&mut self, name: &str, define: impl FnOnce(&mut Self)) -> String {
        if let Some(known) = self.names.get(&TypeId::of::<T>()) {
            return known.clone();
        }
        let namesakes = self
            .names
            .values()
            .filter(|it| it.split('#').next() == Some(name));
        let name = match namesakes.count() {
            0 => name.to_owned(),
            count => format!("{name}#{}", count + 1),
        };
        self.names.insert(TypeId::of::<T>(), name.clone());
        let outer = std::mem::replace(&mut self.current, name);
        define(self);
        std::mem::replace(&mut self.current, outer)
    }

    /// Adds a variant and its fields' names and types. A struct has one variant, with no name.
    pub fn variant(&mut self, tag: usize, name: &str, fields: &[(&str, String)]) {
        let mut owner = self.current.clone();
        if !name.is_empty() {
            owner = format!("{owner}::{name}");
            self.lines.insert((owner.clone(), tag.to_string()));
        }
        for (position, (field, ty)) in fields.iter().enumerate() {
            let line = (format!("{owner}.{field}"), format!("{position}: {ty}"));
            self.lines.insert(line);
        }
    }

    pub(super) fn of<T: Rollback>() -> Self {
        let mut outline = Self::default();
        T::outline(&mut outline);
        outline
    }
}

/// Restores a slice in the fastest way that its concrete type allows:
/// `(&Restorer::<T>::NEW).restore_all(to, from)`.
#[derive(Debug)]
pub struct Restorer<T>(PhantomData<T>);

impl<T> Restorer<T> {
    /// The restorer.
    pub const NEW: Self = Self(PhantomData);
}

/// The way for a type that is `Copy`. Method lookup tries it first.
pub trait WithCopy<T> {
    /// Copies the whole slice at once, unless a field is skipped.
    fn restore_all(&self, to: &mut [T], from: &[T]);
}

impl<T: Rollback + Copy> WithCopy<T> for Restorer<T> {
    #[inline]
    fn restore_all(&self, to: &mut [T], from: &[T]) {
        if T::IS_FLAT {
            to.copy_from_slice(from);
        } else {
            restore_each(to, from);
        }
    }
}

/// The way for any other type.
pub trait WithoutCopy<T> {
    /// Restores each element.
    fn restore_all(&self, to: &mut [T], from: &[T]);
}

impl<T: Rollback> WithoutCopy<T> for &Restorer<T> {
    #[inline]
    fn restore_all(&self, to: &mut [T], from: &[T]) {
        restore_each(to, from);
    }
}
