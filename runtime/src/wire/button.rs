//! An input that remembers a tap between two ticks.

use tickwire_schema::{Shape, Types};

use super::{Malformed, Packer, Unpacker, Wire};

/// A button in an input. A tap that starts and ends between two ticks still counts, once.
///
/// Each frame, report whether it is down. The session works out when it was pressed. It may be
/// anywhere in the input: in an option, an enum or a collection too.
///
/// ```
/// use tickwire::Button;
///
/// assert!(Button::new(true).is_held());
/// assert!(Button::tapped().was_pressed());
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Button {
    held: bool,
    pressed: bool,
}

impl Button {
    /// The bit of a button's word that says it is down.
    pub(crate) const HELD: u32 = 1;
    /// The bit of a button's word that says it went down on this tick.
    pub(crate) const PRESSED: u32 = 2;

    /// A button that is down or up now.
    pub const fn new(held: bool) -> Self {
        let pressed = false;
        Self { held, pressed }
    }

    /// A button that was pressed and is already released.
    pub const fn tapped() -> Self {
        Self {
            held: false,
            pressed: true,
        }
    }

    /// Whether it is down on this tick.
    pub const fn is_held(self) -> bool {
        self.held
    }

    /// Whether it went down since the tick before. Each press is seen on exactly one tick.
    pub const fn was_pressed(self) -> bool {
        self.pressed
    }

    #[inline]
    pub(crate) fn bits(self) -> u32 {
        u32::from(self.held) * Self::HELD + u32::from(self.pressed) * Self::PRESSED
    }

    #[inline]
    pub(crate) fn from_bits(bits: u32) -> Option<Self> {
        (bits <= Self::HELD | Self::PRESSED).then_some(Self {
            held: bits & Self::HELD != 0,
            pressed: bits & Self::PRESSED != 0,
        })
    }
}

impl From<bool> for Button {
    fn from(held: bool) -> Self {
        Self::new(held)
    }
}

impl Wire for Button {
    fn shape(_: &mut Types) -> Shape {
        Shape::Button
    }

    #[inline]
    fn pack(&self, packer: &mut Packer) {
        packer.word(self.bits());
    }

    #[inline]
    fn unpack(unpacker: &mut Unpacker<'_>) -> Result<Self, Malformed> {
        Self::from_bits(unpacker.word()?).ok_or(Malformed::OUT_OF_RANGE)
    }
}
