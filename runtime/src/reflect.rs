//! A game by numbers and not by Rust types, for an engine's adapter or another language.
//!
//! | To | Use |
//! |---|---|
//! | list a game's types, fields, parts and calls | [`Schema`] |
//! | learn what changed in an update, at the cost of only that | [`View`] |
//! | keep typed copies of entities and parts | [`visit_types`], [`Copier`] |
//! | run a session, and send input and calls | [`Launcher`], [`DynSession`] |
//! | read and write the values | [`Flat`] |
//!
//! ```
//! # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc-examples/house.rs"));
//! use tickwire::reflect::{Change, DynSession, Flat};
//!
//! # fn main() -> Result<(), tickwire::reflect::Error> {
//! let mut session = Session::offline(House, Config::default());
//! let door = session.with_server(|_, cx| cx.spawn(Door { open: true, uses: 0 })).unwrap().into();
//! let mut net = DynSession::new(session);
//! while !net.view().changes().any(|it| it == Change::Spawned(door)) {
//!     net.update();
//! }
//! let fields = &net.schema().entities[door.kind()].fields;
//! let open = fields.iter().position(|it| it.name == "open").unwrap();
//!
//! let mut bytes = Vec::new();
//! net.view().write_field(door, open, &mut bytes)?;
//! assert_eq!(bool::read(&mut &bytes[..]), Some(true));
//! # Ok(())
//! # }
//! ```

mod copier;
mod error;
mod flat;
mod launcher;
mod schema;
mod session;
mod transcode;
mod view;

pub use self::{
    copier::{Copier, TypeVisitor, visit_types},
    error::Error,
    flat::Flat,
    launcher::{Launcher, Mode, Options},
    schema::{Call, Definition, EntityType, Field, Member, Schema, Type, Variant},
    session::{DynEvent, DynSession},
    view::{Change, Row, View},
};
use crate::protocol::AnyId;

impl AnyId {
    /// The position of its type among a [`Schema`]'s entities.
    pub fn kind(self) -> usize {
        self.kind.into()
    }
}
