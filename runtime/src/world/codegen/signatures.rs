//! The signatures of the methods that attributes name, as traits whose errors spell them out.
//!
//! A method may ask for less than it is offered: `&self` for `&mut self`, a `Cx` for a side's own
//! context, a `&str` for a `&String`. The parameter `Form` tells those impls apart, and is inferred.

use std::{
    any::{Any, TypeId},
    borrow::Borrow,
};

use crate::{
    protocol::PeerId,
    wire::Wire,
    world::{AnyGame, Asks, ClientCx, Cx, Game, KnowsInput, ServerCx, World, known},
};

/// Implemented by nothing. When a trait has just one impl, the compiler reports what that impl
/// lacks, and not the trait's own message. So such a trait has a second, under this bound.
pub trait Decoy {}

/// The `input` of the game `G`, or the trait of it that a library's type has asked for.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not the input of the game `{G}`",
    label = "a predicted step is passed the game's input",
    note = "take the type that the schema file names as `input`, \
            or name this one there: `input = \"{Self}\"`",
    note = "a part or a library's entity takes `&dyn Trait` if the attribute on its struct has `input = Trait`"
)]
pub trait InputOf<G, Form>: 'static {
    /// The type that the input must be, where only the start of a session can check that.
    const ASSUMED: Option<TypeId> = None;

    /// Sees the input as this.
    fn of<'a>(world: &World, input: &'a dyn Any) -> &'a Self;
}

#[diagnostic::do_not_recommend]
impl<G: Game> InputOf<G, [(); 0]> for G::Input {
    fn of<'a>(_: &World, input: &'a dyn Any) -> &'a Self {
        known(input)
    }
}

#[diagnostic::do_not_recommend]
impl<G, I: Wire + 'static> InputOf<AnyGame<G, ()>, [(); 1]> for I {
    const ASSUMED: Option<TypeId> = Some(TypeId::of::<I>());

    fn of<'a>(_: &World, input: &'a dyn Any) -> &'a Self {
        known(input)
    }
}

#[diagnostic::do_not_recommend]
impl<G, I: ?Sized + 'static> InputOf<AnyGame<G, Asks<I>>, [(); 2]> for I {
    fn of<'a>(world: &World, input: &'a dyn Any) -> &'a Self {
        AnyGame::<G, Asks<I>>::input(world, input)
    }
}

#[diagnostic::do_not_recommend]
impl<G, I: Decoy + ?Sized + 'static> InputOf<G, [(); 3]> for I {
    fn of<'a>(_: &World, _: &'a dyn Any) -> &'a Self {
        unreachable!()
    }
}

/// A method that `on_change` can name, for a field of type `T`.
#[diagnostic::on_unimplemented(
    message = "this method does not have the signature that `on_change` needs",
    label = "named here",
    note = "write it as `fn(&mut self, cx: &mut ClientCx<Self>, old: &{T}, new: &{T})`"
)]
pub trait ChangeHook<E, T, Form> {
    /// Calls it.
    fn run(&self, entity: &mut E, cx: &mut ClientCx<'_, E>, old: &T, new: &T);
}

/// A method that `check` can name, for a field of type `T`.
#[diagnostic::on_unimplemented(
    message = "this method does not have the signature that `check` needs",
    label = "named here",
    note = "write it as `fn(&self, cx: &mut ServerCx<Self>, new: &{T}) -> bool`"
)]
pub trait WriteCheck<E, T, Form> {
    /// Calls it.
    fn run(&self, entity: &mut E, cx: &mut ServerCx<'_, E>, new: &T) -> bool;
}

/// A method that `visible_if` can name.
#[diagnostic::on_unimplemented(
    message = "this method does not have the signature that `visible_if` needs",
    label = "named here",
    note = "write it as `fn(&self, world: &World, peer: PeerId) -> bool`"
)]
pub trait Visibility<E, Form> {
    /// Calls it.
    fn run(&self, entity: &E, world: &World, peer: PeerId) -> bool;
}

#[diagnostic::do_not_recommend]
impl<E, F: Fn(&E, &World, PeerId) -> bool> Visibility<E, [(); 0]> for F {
    #[inline]
    fn run(&self, entity: &E, world: &World, peer: PeerId) -> bool {
        self(entity, world, peer)
    }
}

#[diagnostic::do_not_recommend]
impl<E, F: Decoy> Visibility<E, [(); 1]> for F {
    fn run(&self, _: &E, _: &World, _: PeerId) -> bool {
        unreachable!()
    }
}

macro_rules! forms {
    ($($number:literal: $entity:ty, $client:ty, $server:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<E, T: Borrow<U>, U: ?Sized, F> ChangeHook<E, T, ([(); $number], Box<U>)> for F
        where
            F: Fn($entity, $client, &U, &U),
        {
            fn run(&self, entity: &mut E, cx: &mut ClientCx<'_, E>, old: &T, new: &T) {
                self(entity, cx, old.borrow(), new.borrow());
            }
        }

        #[diagnostic::do_not_recommend]
        impl<E, T: Borrow<U>, U: ?Sized, F> WriteCheck<E, T, ([(); $number], Box<U>)> for F
        where
            F: Fn($entity, $server, &U) -> bool,
        {
            fn run(&self, entity: &mut E, cx: &mut ServerCx<'_, E>, new: &T) -> bool {
                self(entity, cx, new.borrow())
            }
        }
    )*};
}

forms! {
    0: &mut E, &mut ClientCx<'_, E>, &mut ServerCx<'_, E>;
    1: &mut E, &ClientCx<'_, E>, &ServerCx<'_, E>;
    2: &mut E, &mut Cx<'_, E>, &mut Cx<'_, E>;
    3: &mut E, &Cx<'_, E>, &Cx<'_, E>;
    4: &E, &mut ClientCx<'_, E>, &mut ServerCx<'_, E>;
    5: &E, &ClientCx<'_, E>, &ServerCx<'_, E>;
    6: &E, &mut Cx<'_, E>, &mut Cx<'_, E>;
    7: &E, &Cx<'_, E>, &Cx<'_, E>;
}

/// Whether a field's `check` refuses what the owner wrote, if it wrote anything.
pub fn refuses<E, T, Form>(
    entity: &mut E,
    cx: &mut ServerCx<'_, E>,
    written: Option<&T>,
    check: impl WriteCheck<E, T, Form>,
) -> bool {
    written.is_some_and(|new| !check.run(entity, cx, new))
}

/// What a `visible_if` says of `peer`.
#[inline]
pub fn is_visible<E, Form>(
    entity: &E,
    world: &World,
    peer: PeerId,
    test: impl Visibility<E, Form>,
) -> bool {
    test.run(entity, world, peer)
}
