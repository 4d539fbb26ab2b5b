//! The numbers of a save's entity types and parts in a later version of the game.

use std::{cell::RefCell, sync::Arc};

/// A kind from here on is no type's. An id of a type that has gone keeps such a kind for good.
const GONE: u16 = 1 << 15;

thread_local! {
    /// In force while a save is read. serde gives a value's `Deserialize` no other way to hear of it.
    static CURRENT: RefCell<Option<Arc<Renumbering>>> = const { RefCell::new(None) };
}

/// By the old kind: the new one, and the new number of each part, of which the entity is the first.
#[derive(Debug, Default)]
pub(crate) struct Renumbering(pub(crate) Vec<Option<(u16, Vec<u16>)>>);

impl Renumbering {
    /// The new kind and part.
    pub(crate) fn apply(&self, kind: u16, part: u16) -> (u16, u16) {
        match self.0.get(usize::from(kind)) {
            Some(Some((kind, parts))) => (
                *kind,
                parts.get(usize::from(part)).copied().unwrap_or(u16::MAX),
            ),
            _ => (kind | GONE, part),
        }
    }

    /// Applies it to each id that `work` deserializes.
    pub(crate) fn during<R>(self: &Arc<Self>, work: impl FnOnce() -> R) -> R {
        struct Reset(Option<Arc<Renumbering>>);
        impl Drop for Reset {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }
        let _reset = Reset(CURRENT.replace(Some(self.clone())));
        work()
    }

    pub(super) fn current(kind: u16, part: u16) -> (u16, u16) {
        CURRENT.with_borrow(|it| it.as_ref().map_or((kind, part), |it| it.apply(kind, part)))
    }
}
