//! The traits that `#[net_entity]`, `#[net_part]` and `#[net_game]` implement.

use glam::{Quat, Vec3};

use super::{
    Blender, ClientCx, Concealment, EntityList, FieldList, InGame, PartList, Registry, RowPacker,
    RowReader, SavedList, ServerCx, TypeInfo, World, scope::PartKey,
};
use crate::{
    protocol::PeerId,
    wire::{Malformed, Wire},
};

/// The channels that every game has, and whether each is reliable.
const BUILT_IN: &[(&str, bool)] = &{
    let [a, b, c] = tickwire_schema::BUILT_IN_CHANNELS;
    [(a.0, true), (b.0, false), (c.0, false)]
};

/// An [entity](AnyEntity) or a [`Part`]: whatever has handlers, a context and an [`Id`](crate::Id).
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an entity of any game",
    note = "put `#[net_entity]` on its struct, and add it to `entities` in the schema file",
    note = "in a crate that knows no game, write `#[net_entity(library)]`"
)]
pub trait Networked: Fields + Scoped + InGame<<Self as Scoped>::Scope> {}

#[diagnostic::do_not_recommend]
impl<T: Fields + Scoped + InGame<T::Scope>> Networked for T {}

/// An [`Entity`], or a type with `#[net_entity(library)]`, which several games can list.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an entity of any game",
    note = "put `#[net_entity]` on its struct, and add it to `entities` in the schema file",
    note = "a part is no entity: hold it in a `#[part]` field of one"
)]
pub trait AnyEntity: Networked {}

#[diagnostic::do_not_recommend]
impl<T: Networked<Key: Fields>> AnyEntity for T {}

/// A type with `#[net_entity]` that a schema file lists under `entities`, or the game itself.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not among the `entities` of any game",
    note = "put `#[net_entity]` on its struct, and add it to `entities` in the schema file",
    note = "for a part or a library's entity, `world.typed(id)` takes the place of `id.typed()`"
)]
pub trait Entity:
    AnyEntity<Scope = <Self as ListedUnderEntities>::Game> + ListedUnderEntities
{
}

#[diagnostic::do_not_recommend]
impl<T: AnyEntity<Scope = T::Game> + ListedUnderEntities> Entity for T {}

/// A type with [`#[net_part]`](crate::net_part), which an entity or another part can hold.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a part",
    note = "a part's struct has `#[net_part]`; for an entity, use `view`, `iter` or `with`"
)]
pub trait Part: Networked {}

#[diagnostic::do_not_recommend]
impl<T: Networked<Key: PartKey>> Part for T {}

/// A type with `#[net_game]`: the one entity that every session has, and its protocol.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a game",
    note = "put `#[net_game]` on its struct"
)]
pub trait Game: Entity<Game = Self> {
    /// What a player's controls send each tick: the schema's `input`, or `()`.
    type Input: Wire + Default + Send + Sync + 'static;

    #[doc(hidden)]
    const ENTITIES: &'static [&'static TypeInfo];

    #[doc(hidden)]
    fn register() -> Registry;

    #[doc(hidden)]
    fn __tickwire_entities(_: &mut impl EntityList) {}
}

/// The replicated fields of an entity or a part, always in the order of their names. The fields of a
/// part that it holds stand in that part's place.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a networked entity or part",
    note = "put `#[net_entity]` or `#[net_part]` on its struct"
)]
pub trait Fields: Sized + Send + Sync + 'static {
    /// What a game lists it by: an entity by itself, and a part not at all.
    type Key;
    /// The struct's name.
    const NAME: &'static str;
    /// What the compile-time checks need to know.
    const TYPE_INFO: &'static TypeInfo = &TypeInfo::PLAIN;
    /// Whether a field is marked `position`.
    const HAS_POSITION: bool = false;
    /// Whether one is marked `rotation`.
    const HAS_ROTATION: bool = false;
    /// Whether every client is told of it, whatever the rules of interest say.
    const ALWAYS_RELEVANT: bool = false;
    /// Its weight when a client's link cannot carry all that has changed.
    const PRIORITY: f32 = 1.0;
    /// Whether the struct has a `visible_if`.
    const IS_CONDITIONAL: bool = false;

    /// Lists the fields.
    fn describe(fields: &mut FieldList<'_>);

    /// Lists the parts, in the order that they are declared.
    fn __tickwire_parts(_: &mut impl PartList<Self>) {}

    /// Adds itself to its holder's list. Were the holder to call the list, a type that is no part would
    /// give a second error.
    fn __tickwire_join<H>(
        parts: &mut impl PartList<H>,
        name: &str,
        offset: usize,
        get: impl Fn(&H) -> &Self + Copy + Send + Sync + 'static,
        get_mut: impl Fn(&mut H) -> &mut Self + Copy + Send + Sync + 'static,
    ) {
        parts.add(name, offset, get, get_mut);
    }

    /// Lists what a save holds of it.
    fn __tickwire_saved(_: &mut impl SavedList<Self>) {}

    /// Adds itself to its holder's list of that.
    #[inline]
    fn __tickwire_join_saved<H>(
        list: &mut impl SavedList<H>,
        name: &'static str,
        former_names: &'static [&'static str],
        get: impl Fn(&H) -> &Self,
        get_mut: impl Fn(&mut H) -> &mut Self,
    ) {
        list.part(name, former_names, get, get_mut);
    }

    /// Quantises the fields.
    fn pack(&self, row: &mut RowPacker);

    /// Makes a client's copy.
    fn build(row: &mut RowReader<'_>) -> Result<Self, Malformed>;

    /// Writes every field that changed.
    fn apply(&mut self, row: &mut RowReader<'_>) -> Result<(), Malformed>;

    /// Goes over the same row again, and runs the change hooks.
    fn __tickwire_announce(
        &mut self,
        _: &mut RowReader<'_>,
        _: &mut ClientCx<'_, Self>,
    ) -> Result<(), Malformed> {
        Ok(())
    }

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

    /// Reads the fields that the owner has sent, and says whether the check of one refuses it.
    fn __tickwire_refuses(
        &mut self,
        _: &mut RowReader<'_>,
        _: &mut ServerCx<'_, Self>,
    ) -> Result<bool, Malformed> {
        Ok(false)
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
}

/// An entity's place in its own game, which `#[net_game]` gives it.
pub trait ListedUnderEntities {
    /// The game whose schema lists it.
    type Game: Game;
    /// Its number in that game.
    const NUMBER: u16;
    /// The last segment of its path in the schema file, which may be an alias.
    const LISTED_AS: &'static str;
    /// That game's channels, and whether each is reliable.
    const CHANNELS: &'static [(&'static str, bool)] = BUILT_IN;
}

/// What a type knows of its game. For a part or a library's entity, a session's registry has the rest.
#[diagnostic::on_unimplemented(
    message = "`{Self}` belongs to no game",
    note = "add it to `entities` in the schema file"
)]
pub trait Scoped {
    /// The game that lists it under `entities`, or else an [`AnyGame`](super::AnyGame).
    type Scope: 'static;
    /// Its number in such a game.
    const KIND: Option<u16> = None;
    /// Its name there.
    const ALIAS: &'static str = "";
    /// The channels that its RPCs may name, and whether each may be reliable.
    const MAY_USE: &'static [(&'static str, bool)] = BUILT_IN;
}

#[diagnostic::do_not_recommend]
impl<T: ListedUnderEntities> Scoped for T {
    type Scope = T::Game;
    const KIND: Option<u16> = Some(T::NUMBER);
    const ALIAS: &'static str = T::LISTED_AS;
    const MAY_USE: &'static [(&'static str, bool)] = T::CHANNELS;
}
