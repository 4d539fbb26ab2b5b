//! A type of match: the traits that the macros implement, and what the rest needs without generics.

use std::{any::TypeId, sync::Arc};

use tickwire_schema::{MatchType, Types};

use super::{
    Inputs, MatchCx, Orders, Rollback,
    config::OrderLimits,
    machine::{self, Machine},
    state::Outline,
};
use crate::{
    wire::{
        self, BitReader, BitWriter, Button, Form, Malformed, Packer, Unpacker, ValueLimits,
        Violation, Wire,
    },
    world::{Game, Registry, World},
};

/// The largest input, so that one of every slot always fits a datagram.
const MAX_INPUT_BYTES: usize = 64;
const MAX_DEPTH: u32 = 16;

/// A `#[rollback]` type that has rules, and that a schema file lists under `[matches]`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a match",
    note = "put `#[rollback]` on the type and on the `impl` block with its `#[on(frame)]` method, \
            and list it under `[matches]` in the schema file"
)]
pub trait Match: Rollback + Rules + Listed {}

impl<T: Rollback + Rules + Listed> Match for T {}

/// A match's place in its game.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a match of any game",
    note = "add a `[matches.{Self}]` table to the schema file"
)]
pub trait Listed {
    /// The game whose schema lists it.
    type Game: Game;
    /// What a player sends each frame.
    type Input: Wire + Default + Send + Sync;
    /// What a player may send besides.
    type Order: Wire + Send + Sync;
    /// The type's name.
    const MATCH_NAME: &'static str;
    /// Its number in that game.
    const MATCH_KIND: u16;
}

/// A match's `#[on(frame)]` methods.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no rules",
    note = "give it an `impl` block with `#[rollback]`, and a method there with `#[on(frame)]`"
)]
pub trait Rules {
    /// Runs a frame.
    fn __tickwire_step(
        &mut self,
        cx: &mut MatchCx<'_>,
        inputs: &Inputs<Self::Input>,
        orders: &Orders<Self::Order>,
    ) where
        Self: Listed;
}

/// A game with a match whose input is `I`.
#[diagnostic::on_unimplemented(
    message = "this is not the input of any match of `{Self}`",
    note = "a match's input is the `input` of its `[matches]` table in the schema file"
)]
pub trait HasInput<I> {}

/// A game with a match whose order is `O`.
#[diagnostic::on_unimplemented(
    message = "this is not the order of any match of `{Self}`",
    note = "a match's order is the `order` of its `[matches]` table in the schema file"
)]
pub trait HasOrder<O> {}

/// Adds the type of match with the next kind number.
pub fn register_match<M: Match>(registry: &mut Registry) {
    let (types, state) = (&mut registry.protocol.types, Outline::of::<M>());
    let described = MatchType {
        name: M::MATCH_NAME.to_owned(),
        input: M::Input::shape(types),
        order: M::Order::shape(types),
        state: state.lines.into_iter().chain(state.engines).collect(),
    };
    registry.protocol.matches.push(described);
    registry.matches.push(Box::new(Kind::of::<M>()));
}

/// A packed input.
pub(super) type Words = Arc<[u32]>;
/// One slot's encoded orders for one frame.
pub(super) type Batch = Arc<[u8]>;

type Check = fn(&[u32], wire::Rules) -> Result<(), Malformed>;
type Load = fn(&[u8]) -> Result<Box<dyn Machine>, Malformed>;

/// The vtable of a type of match: what the code that is not generic needs to know of it.
pub(super) struct Kind {
    pub(super) number: u16,
    pub(super) name: &'static str,
    /// The layouts of its state, input and order. A replay holds the hash of this text.
    pub(super) layout: String,
    pub(super) input: Form,
    pub(super) order: Form,
    pub(super) input_type: TypeId,
    pub(super) order_type: TypeId,
    pub(super) neutral: Words,
    pub(super) load: Load,
    /// Loads a state that is only to be compared, and may be anyone's.
    pub(super) inspect: Load,
    pub(super) entry: &'static super::entry::Entry,
    check_input: Check,
    check_order: Check,
}

pub(super) const INPUT_RULES: wire::Rules = rules(MAX_INPUT_BYTES);

pub(super) const fn rules(bytes: usize) -> wire::Rules {
    let (depth, finite) = (MAX_DEPTH, true);
    wire::Rules {
        limits: ValueLimits { bytes, depth },
        finite,
    }
}

pub(super) fn unpack<T: Wire>(words: &[u32], rules: wire::Rules) -> Result<T, Malformed> {
    T::unpack(&mut Unpacker::new(words, rules))
}

/// The words of a value, if a receiver will accept it.
pub(super) fn pack(
    value: &impl Wire,
    form: &Form,
    rules: wire::Rules,
) -> Result<Packer, Violation> {
    let mut packer = Packer::new(rules.limits);
    value.pack(&mut packer);
    let flags = packer.take_flags();
    let non_finite = flags.non_finite.then_some(Violation::NonFinite);
    match (flags.refused.or(non_finite)).or_else(|| form.check(packer.words(), rules).err()) {
        Some(violation) => Err(violation),
        None => Ok(packer),
    }
}

impl Kind {
    pub(super) fn of<M: Match>() -> Arc<Self> {
        let mut types = Types::default();
        let (input, order) = (M::Input::shape(&mut types), M::Order::shape(&mut types));
        let lines = types.lines().into_iter().chain(Outline::of::<M>().lines);
        let text: String = lines
            .map(|(key, value)| key + " = " + &value + "\n")
            .collect();
        let mut neutral = Packer::new(INPUT_RULES.limits);
        M::Input::default().pack(&mut neutral);
        Arc::new(Self {
            number: M::MATCH_KIND,
            name: M::MATCH_NAME,
            layout: format!("{input}\n{order}\n{text}"),
            input: Form::new(&input, &types),
            order: Form::new(&order, &types),
            input_type: TypeId::of::<M::Input>(),
            order_type: TypeId::of::<M::Order>(),
            neutral: neutral.words().into(),
            load: machine::load::<M>,
            inspect: machine::inspect::<M>,
            entry: &super::entry::ENTRY,
            check_input: |words, rules| unpack::<M::Input>(words, rules).map(drop),
            check_order: |words, rules| unpack::<M::Order>(words, rules).map(drop),
        })
    }

    pub(super) fn has_orders(&self) -> bool {
        self.order_type != TypeId::of::<()>()
    }

    pub(super) fn read_input(
        &self,
        base: Option<&[u32]>,
        input: &mut BitReader<'_>,
    ) -> Result<Words, Malformed> {
        let mut words = Vec::new();
        self.input.read(base, input, INPUT_RULES, &mut words)?;
        (self.check_input)(&words, INPUT_RULES)?;
        Ok(words.into())
    }

    /// The likeliest input after `words`: the same, with no new presses.
    pub(super) fn guess_after(&self, words: &Words) -> Words {
        let mut buttons = Vec::new();
        self.input.buttons(words, &mut buttons);
        // It is shared with `words` until there is a press to clear.
        let mut guess = words.clone();
        for button in buttons {
            if words[button.offset] & Button::PRESSED != 0 {
                Arc::make_mut(&mut guess)[button.offset] &= !Button::PRESSED;
            }
        }
        guess
    }

    pub(super) fn write_batch(&self, orders: impl Iterator<Item = Packer>) -> Batch {
        let mut out = BitWriter::default();
        for order in orders {
            out.bit(true);
            self.order.write(order.words(), None, &mut out);
        }
        out.bit(false);
        out.finish().into()
    }

    /// Hands over the words of each order, of at most `count` orders of at most `bytes` each.
    pub(super) fn read_batch(
        &self,
        batch: &[u8],
        (count, bytes): OrderLimits,
        mut take: impl FnMut(&[u32], wire::Rules) -> Result<(), Malformed>,
    ) -> Result<(), Malformed> {
        let (mut input, mut words, rules) =
            (BitReader::new(batch), Vec::new(), rules(bytes as usize));
        for _ in 0..=count {
            if !input.bit()? {
                return input.finish();
            }
            words.clear();
            self.order.read(None, &mut input, rules, &mut words)?;
            take(&words, rules)?;
        }
        Err(Malformed("a frame has too many orders"))
    }

    pub(super) fn check_batch(&self, batch: &[u8], limits: OrderLimits) -> Result<(), Malformed> {
        if !self.has_orders() {
            return Err(Malformed("the match takes no orders"));
        }
        self.read_batch(batch, limits, self.check_order)
    }
}

/// The type of match with this number.
pub(super) fn kind_of(world: &World, number: u16) -> Option<Arc<Kind>> {
    let kind = world.code.matches.get(usize::from(number))?;
    kind.downcast_ref().cloned()
}
