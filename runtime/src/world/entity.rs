//! The traits that `#[net_entity]` and `#[net_game]` implement.

use glam::{Quat, Vec3};

use super::{
    Blender, ClientCx, Concealment, FieldList, Registry, RowPacker, RowReader, ServerCx, World,
};
use crate::{
    protocol::PeerId,
    wire::{Malformed, Wire},
};

/// A type with `#[net_entity]` that a schema file lists, or the game itself.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an entity of any game",
    note = "put `#[net_entity]` on its struct, and add it to `entities` in the schema file"
)]
pub trait Entity: Fields + Member {}

impl<T: Fields + Member> Entity for T {}

/// A type with `#[net_game]`: the one entity that every session has, and its protocol.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a game",
    note = "put `#[net_game]` on its struct"
)]
pub trait Game: Entity<Game = Self> {
    /// What a player's controls send each tick: the schema's `input`, or `()`.
    type Input: Wire + Default + Send + Sync + 'static;

    #[doc(hidden)]
    const CHANNELS: &'static [&'static str];

    #[doc(hidden)]
    fn register() -> Registry;
}

/// An entity's replicated fields, always in the order of their names.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a networked entity",
    note = "put `#[net_entity]` on its struct"
)]
pub trait Fields: Sized + Send + Sync + 'static {
    /// The struct's name.
    const NAME: &'static str;
    /// The fields that client code may not touch.
    const SERVER_ONLY: &'static [&'static str] = &[];
    /// The fields that server code may not touch.
    const CLIENT_ONLY: &'static [&'static str] = &[];
    /// Whether a field is marked `position`.
    const HAS_POSITION: bool = false;
    /// Whether every client is told of it, whatever the rules of interest say.
    const ALWAYS_RELEVANT: bool = false;
    /// Its weight when a client's link cannot carry all that has changed.
    const PRIORITY: f32 = 1.0;
    /// Whether the struct has a `visible_if`.
    const IS_CONDITIONAL: bool = false;

    /// Lists the fields.
    fn describe(fields: &mut FieldList<'_>);

    /// Quantises the fields.
    fn pack(&self, row: &mut RowPacker);

    /// Makes a client's copy.
    fn build(row: &mut RowReader<'_>) -> Result<Self, Malformed>;

    /// Writes every field that changed, and only then runs the change hooks.
    fn apply(
        &mut self,
        row: &mut RowReader<'_>,
        cx: &mut ClientCx<'_, Self>,
    ) -> Result<(), Malformed>;

    /// Writes the interpolated fields.
    fn blend(&mut self, _: &mut Blender<'_>) -> Result<(), Malformed> {
        Ok(())
    }

    /// The struct's `visible_if`.
    fn __tickwire_is_visible(&self, _: &World, _: PeerId) -> bool {
        true
    }

    /// Runs the `visible_if` of each field that has one.
    fn __tickwire_conceal(&self, _: &World, _: PeerId, _: &mut Concealment) {}

    /// Writes the fields that the owner has sent, unless the check of one refuses it.
    fn __tickwire_accept(
        &mut self,
        _: &mut RowReader<'_>,
        _: &mut ServerCx<'_, Self>,
    ) -> Result<bool, Malformed> {
        Ok(true)
    }

    /// The field marked `position`.
    fn position(&self) -> Vec3 {
        Vec3::ZERO
    }

    /// Writes the field marked `position`.
    fn set_position(&mut self, _: Vec3) {}

    /// The field marked `rotation`.
    fn rotation(&self) -> Quat {
        Quat::IDENTITY
    }

    /// Writes the field marked `rotation`.
    fn set_rotation(&mut self, _: Quat) {}

    /// The position and the rotation.
    fn pose(&self) -> (Vec3, Quat) {
        (self.position(), self.rotation())
    }

    /// Writes the position and the rotation.
    fn set_pose(&mut self, position: Vec3, rotation: Quat) {
        self.set_position(position);
        self.set_rotation(rotation);
    }
}

/// An entity's place in its game.
#[diagnostic::on_unimplemented(
    message = "`{Self}` belongs to no game",
    note = "add it to `entities` in the schema file"
)]
pub trait Member {
    /// The game whose schema lists it.
    type Game: Game;
    /// Its number in that game.
    const KIND: u16;
    /// The last segment of its path in the schema file, which may be an alias.
    const LISTED_AS: &'static str;
}
