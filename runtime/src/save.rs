//! Worlds that outlive their process, and their game's version.
//!
//! ```
//! # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc-examples/house.rs"));
//! # fn main() -> Result<(), tickwire::save::SaveError> {
//! # let folder = std::env::temp_dir().join(format!("tickwire-doc-{}", std::process::id()));
//! # std::fs::create_dir_all(&folder).unwrap();
//! # let path = folder.join("house.save");
//! use tickwire::save::Persistent;
//!
//! let mut net = Session::offline(Persistent::open(&path, House)?, Config::default());
//! let door = net.with_server(|_, cx| cx.spawn(Door::default())).unwrap();
//! net.leave();
//!
//! let net = Session::offline(Persistent::open(&path, House)?, Config::default());
//! assert!(net.server_world().unwrap().contains(door));
//! # drop(net);
//! # std::fs::remove_dir_all(folder).unwrap();
//! # Ok(())
//! # }
//! ```
//!
//! | To | Use |
//! |---|---|
//! | keep a world in a file | [`Persistent::open`] |
//! | keep it anywhere else | [`Session::save`](crate::Session::save), [`Save::to_bytes`], [`Persistent::load`] |
//! | say what is saved, and read old saves | [`#[save]`](macro@crate::save), [`OldFields`] |
//! | tell what was loaded from what is new | [`World::is_loading`](crate::World::is_loading), an `#[on(load)]` hook |
//! | restart a server under its players | [`Session::stop_for_restart`](crate::Session::stop_for_restart) |

mod autosave;
mod convert;
mod describe;
mod error;
mod file;
mod format;
#[cfg(feature = "cli")]
mod json;
mod load;
mod migrate;
mod persistent;
mod restore;
mod rows;
mod sections;
mod snapshot;

use std::{collections::BTreeMap, fmt};

use tickwire_schema::{Shape, Types};

#[cfg(feature = "headless")]
pub(crate) use self::persistent::AUTOSAVE;
#[cfg(quic)]
pub(crate) use self::restore::world_in;
pub(crate) use self::{
    autosave::Autosave,
    snapshot::{Tickets, snapshot},
};
#[doc(hidden)]
pub use self::{describe::SavedResource, migrate::Migration};
pub use self::{error::SaveError, migrate::OldFields, persistent::Persistent};

/// A server's world at one moment, which describes itself.
///
/// It holds what clients are never sent, and who the players are. It holds no token, ticket or key.
#[derive(Clone)]
pub struct Save {
    types: Types,
    /// What each feature keeps, and each resource, by name.
    sections: BTreeMap<String, Value>,
    /// By kind.
    tables: Vec<SavedTable>,
}

/// A value with no codec, and what it is.
#[derive(Clone)]
struct Value {
    shape: Shape,
    words: Vec<u32>,
}

/// The entities of one type.
#[derive(Clone)]
struct SavedTable {
    name: String,
    /// Whether the type lacks `#[save(skip)]`.
    is_saved: bool,
    /// The path of each part, by its number from 1.
    parts: Vec<String>,
    fields: Vec<(String, Shape)>,
    /// That of each slot's last entity, so that an id which is stale stays so.
    generations: Vec<u32>,
    count: usize,
    /// For each entity, in order: its slot, and then its fields.
    rows: Vec<u32>,
}

impl Save {
    /// The most that a save may take as bytes: 1 GiB.
    pub const MAX_BYTES: usize = 1 << 30;

    /// How many entities it holds, the game included.
    pub fn entities(&self) -> usize {
        self.tables.iter().map(|it| it.count).sum()
    }
}

impl fmt::Debug for Save {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Save")
            .field("entities", &self.entities())
            .finish_non_exhaustive()
    }
}
