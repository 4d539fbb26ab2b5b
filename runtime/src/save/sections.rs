//! The sections that the world itself saves. Each feature has its own, in its folder.
//!
//! They are read by name, as a game's fields are. So one may gain a field that has a default, and no
//! field here or there may be renamed without a `was`.

use std::collections::BTreeMap;

use tickwire_schema::Types;

use super::{
    Save, SaveError, Value,
    convert::{Converter, Ids},
};
use crate::{
    Wire,
    auth::SavedRoster,
    clock::Tick,
    interest::SavedInterest,
    levels::SavedLevels,
    prediction::Predict,
    protocol::{AnyId, PeerId, Timing},
    rejoin::Players,
    voice::SavedRoutes,
    wire::{Plain, Reading, Unpacker, saved_words},
};

/// What a resource's section starts with.
pub(super) const RESOURCE: &str = "resource ";

/// A type that is saved under a name of its own.
pub(super) trait Section: Wire + Default {
    const NAME: &str;
}

macro_rules! sections {
    ($($(#[$cfg:meta])* $name:literal: $ty:ty,)*) => {$(
        $(#[$cfg])*
        impl Section for $ty {
            const NAME: &str = $name;
        }
    )*};
}

sections! {
    "world": SavedWorld,
    "timing": Option<Timing>,
    "owners": Vec<SavedOwner>,
    "hierarchy": Vec<SavedLink>,
    "calls": Vec<SavedCall>,
    "roster": SavedRoster,
    "players": Players,
    "levels": SavedLevels,
    "interest": SavedInterest,
    "predicted": BTreeMap<AnyId, Predict>,
    "voice": SavedRoutes,
    #[cfg(feature = "physics")]
    "physics": crate::physics::SavedPhysics,
}

#[derive(Wire, Default)]
pub(super) struct SavedWorld {
    pub(super) game: String,
    /// The hash of the protocol's description.
    pub(super) fingerprint: u64,
    pub(super) tick: Tick,
    pub(super) seed: u64,
    pub(super) private_seed: u64,
}

#[derive(Wire)]
pub(super) struct SavedOwner {
    pub(super) id: AnyId,
    pub(super) owner: Option<PeerId>,
    pub(super) spawned_for: Option<PeerId>,
}

#[derive(Wire)]
pub(super) struct SavedLink {
    pub(super) child: AnyId,
    pub(super) parent: AnyId,
    pub(super) older_sibling: Option<AnyId>,
}

/// A call that the server has made to itself, and not yet run.
#[derive(Wire)]
pub(super) struct SavedCall {
    pub(super) entity: AnyId,
    pub(super) rpc: usize,
    pub(super) words: Vec<u32>,
}

impl Save {
    pub(super) fn put<S: Section>(&mut self, section: &S) {
        let value = Value {
            shape: S::shape(&mut self.types),
            words: saved_words(section, &Plain),
        };
        self.sections.insert(S::NAME.to_owned(), value);
    }

    /// A section that it lacks is empty.
    pub(super) fn section<S: Section>(&self, ids: &Ids) -> Result<S, SaveError> {
        let Some(Value { shape, words }) = self.sections.get(S::NAME) else {
            return Ok(S::default());
        };
        let (mut new, mut out) = (Types::for_saves(), crate::wire::Packer::for_saves());
        let wanted = S::shape(&mut new);
        let converted = Converter {
            old: &self.types,
            new: &new,
            ids,
        }
        .convert(shape, &wanted, &mut &**words, &mut out);
        let section = converted
            .ok()
            .and_then(|()| S::unpack(&mut Unpacker::for_field(out.words(), Reading::SAVED)).ok());
        section.ok_or_else(|| SaveError::damaged(format!("its section `{}` is malformed", S::NAME)))
    }
}
