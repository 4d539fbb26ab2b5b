//! What a type knows of the game that it is in: all of it, or what a library asks for through traits.

use std::{any::Any, marker::PhantomData};

use super::{AnyEntity, Fields, Game, Registry, World};

/// An entity that the schema file of `G` lists, be it the game's own or a library's.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an entity of the game `{G}`",
    note = "put `#[net_entity]` on its struct, and add it to `entities` in that game's schema file, \
            or to `library_entities` if it is a library's",
    note = "a part is no entity: hold it in a `#[part]` field of one, and find it with `view_parts`"
)]
pub trait EntityOf<G>: AnyEntity + InGame<G> {}

#[diagnostic::do_not_recommend]
impl<T: AnyEntity + InGame<G>, G> EntityOf<G> for T {}

/// An entity that the schema file of `G` lists, or any part.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an entity of the game `{G}`",
    note = "add it to `entities` in that game's schema file, or to `library_entities` if it is a library's"
)]
pub trait InGame<G> {}

#[diagnostic::do_not_recommend]
impl<T: Fields, G: Lists<T::Key>> InGame<G> for T {}

/// A game whose schema file lists the type with this key.
pub trait Lists<Key> {}

/// The key of every part.
pub struct AnyPart;

/// Implemented by [`AnyPart`] alone.
pub trait PartKey {}

impl PartKey for AnyPart {}

impl<G: Game> Lists<AnyPart> for G {}

/// The game of a type that knows none. Each parameter is `()`, or the trait that it [`Asks`] of the game
/// and of its input.
pub struct AnyGame<G, I>(PhantomData<(G, I)>);

/// Stands for a trait object.
pub struct Asks<T: ?Sized>(PhantomData<T>);

impl<Key, G, I> Lists<Key> for AnyGame<G, I> {}

/// A type that implements [`Fits`] for some games. Any other fits all.
pub trait HasNeeds {}

/// A type for which `G` has all that it, and each of its parts, asks for.
pub trait Fits<G> {
    /// Tells the registry how to see the game and its input as those traits.
    fn offer(_: &mut Registry) {}
}

/// A `#[part]` field's type. One that is no part has been reported already, and fits any game.
pub struct Held<P, const IS_PART: bool>(PhantomData<P>);

impl<P: Fits<G>, G> Fits<G> for Held<P, true> {
    fn offer(registry: &mut Registry) {
        P::offer(registry);
    }
}

impl<P, G> Fits<G> for Held<P, false> {}

/// A game with the channel whose name has this hash. `Name` is a type that is called the same.
#[diagnostic::on_unimplemented(
    message = "a part or entity of `{Self}` needs the channel `{Name}`",
    note = "add `[channels.{Name}]` to the schema file"
)]
pub trait HasChannel<Name, const HASH: u64> {}

/// How the game is seen as a `T`.
pub(super) struct GameAs<T: ?Sized> {
    pub(super) get: fn(&dyn Any) -> &T,
    pub(super) get_mut: fn(&mut dyn Any) -> &mut T,
}

/// How its input is.
pub(super) struct InputAs<T: ?Sized>(pub(super) fn(&dyn Any) -> &T);

const OFFERED: &str = "a game offers all that its types ask for";

/// A value that is known to be a `T`.
pub fn known<T: 'static>(value: &dyn Any) -> &T {
    (value.downcast_ref()).expect("a value is handed to code for its own type")
}

/// The same, to change.
pub fn known_mut<T: 'static>(value: &mut dyn Any) -> &mut T {
    (value.downcast_mut()).expect("a value is handed to code for its own type")
}

/// Can read the game.
#[diagnostic::on_unimplemented(
    message = "this type knows no game, and has not asked for a trait of one",
    label = "this needs the game",
    note = "declare a trait for what it needs, and add `game = ThatTrait` to the attribute on its struct"
)]
pub trait KnowsGame {
    /// The game, or the trait object.
    type Seen: ?Sized + 'static;

    /// Sees it.
    fn game<'a>(world: &World, game: &'a dyn Any) -> &'a Self::Seen;

    /// Sees it, to change.
    fn game_mut<'a>(world: &World, game: &'a mut dyn Any) -> &'a mut Self::Seen;
}

#[diagnostic::do_not_recommend]
impl<G: Game> KnowsGame for G {
    type Seen = G;

    fn game<'a>(_: &World, game: &'a dyn Any) -> &'a G {
        known(game)
    }

    fn game_mut<'a>(_: &World, game: &'a mut dyn Any) -> &'a mut G {
        known_mut(game)
    }
}

#[diagnostic::do_not_recommend]
impl<T: ?Sized + 'static, I> KnowsGame for AnyGame<Asks<T>, I> {
    type Seen = T;

    fn game<'a>(world: &World, game: &'a dyn Any) -> &'a T {
        (world.code.offers.get::<GameAs<T>>().expect(OFFERED).get)(game)
    }

    fn game_mut<'a>(world: &World, game: &'a mut dyn Any) -> &'a mut T {
        (world.code.offers.get::<GameAs<T>>().expect(OFFERED).get_mut)(game)
    }
}

/// Can read the input.
#[diagnostic::on_unimplemented(
    message = "this type knows no game, and has not asked for a trait of its input",
    label = "this needs the input",
    note = "declare a trait for what it needs, and add `input = ThatTrait` to the attribute on its struct"
)]
pub trait KnowsInput {
    /// The input, or the trait object.
    type Seen: ?Sized + 'static;

    /// Sees it.
    fn input<'a>(world: &World, input: &'a dyn Any) -> &'a Self::Seen;
}

#[diagnostic::do_not_recommend]
impl<G: Game> KnowsInput for G {
    type Seen = G::Input;

    fn input<'a>(_: &World, input: &'a dyn Any) -> &'a G::Input {
        known(input)
    }
}

#[diagnostic::do_not_recommend]
impl<G, T: ?Sized + 'static> KnowsInput for AnyGame<G, Asks<T>> {
    type Seen = T;

    fn input<'a>(world: &World, input: &'a dyn Any) -> &'a T {
        (world.code.offers.get::<InputAs<T>>().expect(OFFERED).0)(input)
    }
}
