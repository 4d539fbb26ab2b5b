//! Turns values into bits and back, in two steps.
//!
//! A [`Wire`] type or a [`Codec`] packs a value into quantised 32-bit *words* and describes their
//! [`Shape`]. A [`Form`], compiled from that shape, does all the bit coding. Only the first step
//! is generic, and the second needs no game code.
//!
//! Words suit a coder that subtracts and extrapolates them: zero, `false`, `None` and empty values
//! pack to zero words, signed values are sign-extended, nearby values give nearby words, and equal
//! values give equal words.

mod bits;
mod button;
pub mod codec;
mod evolution;
mod float;
mod form;
mod json;
mod limits;
mod marks;
mod packer;
mod presses;
mod unpacker;
mod values;
pub(crate) mod varint;

#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;

pub(crate) use bits::{BitReader, BitWriter, Span, golomb_code, golomb_len, unzigzag, zigzag};
pub use button::Button;
pub use codec::Codec;
pub(crate) use evolution::saved_words;
pub use evolution::{Member, evolve};
#[cfg(quic)]
pub(crate) use evolution::{decode, encode};
pub(crate) use form::{Form, IdType, Lane, is_any_id};
pub(crate) use json::{single_to_json, to_json};
pub use limits::Malformed;
pub(crate) use limits::{Rules, ValueLimits, Violation};
#[cfg(feature = "cli")]
pub(crate) use marks::Marks;
pub(crate) use marks::Part;
pub(crate) use packer::PackFlags;
pub use packer::Packer;
pub(crate) use presses::PressQueue;
use tickwire_schema::{Shape, Types};
pub use unpacker::Unpacker;
pub(crate) use unpacker::{IdCheck, Reading};
pub(crate) use values::{Entry, glam_types};

pub(crate) use self::codec::{Plain, to_bytes};

/// A type that can be a replicated field, an input or an RPC's argument.
///
/// Numbers, strings, options, tuples, arrays, the standard collections and glam's types have it
/// already. Derive it for your own structs and enums. For a type from another crate, use the
/// [`Serde`](codec::Serde) codec.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be sent over the network",
    label = "this type does not implement `Wire`",
    note = "if the type is yours, add `#[derive(Wire)]` to it",
    note = "if it implements serde's traits, add `codec = tickwire::codec::Serde` to the field",
    note = "if it is a `#[net_part]`, mark its field `#[part]`"
)]
pub trait Wire: Sized + 'static {
    /// The layout of the words. Structs and enums that it mentions are added to `types`.
    #[doc(hidden)]
    fn shape(types: &mut Types) -> Shape;

    /// Appends the value's words.
    #[doc(hidden)]
    fn pack(&self, packer: &mut Packer);

    /// Builds a value from the next words, which may come from anyone.
    #[doc(hidden)]
    fn unpack(unpacker: &mut Unpacker<'_>) -> Result<Self, Malformed>;

    /// Whether any field is `#[wire(shared)]`.
    #[doc(hidden)]
    const HAS_SHARED: bool = false;

    /// Swaps those fields with another value's.
    #[doc(hidden)]
    fn swap_shared(&mut self, _: &mut Self) {}
}
