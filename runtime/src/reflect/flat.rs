//! The bytes in which values cross to another language.

use crate::{
    protocol::{AnyId, PeerId},
    wire::Button,
};

/// A value in the *flat* encoding: little-endian, with no padding and no quantising.
///
/// | [`Type`](super::Type) | Bytes |
/// |---|---|
/// | `Bool` | 0 or 1 |
/// | `Button` | One, whose bit 0 is "held" and bit 1 is "pressed" |
/// | A number | Its own. A `Char` or a `Peer` is a `u32`, and a `Quaternion` is x, y, z and w as `f32`. |
/// | `Id` | The kind as a `u16`, and then two `u32`. If the last is 0, it names nothing. |
/// | `Text`, `Bytes`, `List`, `Map` | A `u32` count, and then the UTF-8, the elements, or each key and its value |
/// | `Optional` | A `Bool`, and then the value if that is true |
/// | `Vector`, `Array`, `Tuple`, a struct | Each member in turn |
/// | An enum | The variant's position as a `u32`, and then its data |
///
/// ```
/// use tickwire::reflect::Flat;
///
/// let bytes = Some("hi".to_owned()).to_bytes();
/// assert_eq!(bytes, [1, 2, 0, 0, 0, b'h', b'i']);
/// assert_eq!(Option::<String>::read(&mut &bytes[..]), Some(Some("hi".to_owned())));
/// ```
pub trait Flat: Sized {
    /// Appends its bytes.
    fn write(&self, out: &mut Vec<u8>);

    /// Takes one from the front of `bytes`, if one is there.
    fn read(bytes: &mut &[u8]) -> Option<Self>;

    /// Its bytes.
    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write(&mut bytes);
        bytes
    }
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl Flat for $number {
            #[inline]
            fn write(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(&self.to_le_bytes());
            }

            #[inline]
            fn read(bytes: &mut &[u8]) -> Option<Self> {
                let own;
                (own, *bytes) = bytes.split_first_chunk()?;
                Some(Self::from_le_bytes(*own))
            }
        }
    )*};
}

numbers!(u8 u16 u32 u64 u128 i8 i16 i32 i64 i128 f32 f64);

/// Types that cross as another, and how each becomes that and is made from it.
macro_rules! converted {
    ($($type:ty as $other:ty: $to:expr, $from:expr;)*) => {$(
        impl Flat for $type {
            fn write(&self, out: &mut Vec<u8>) {
                <$other>::write(&$to(*self), out);
            }

            fn read(bytes: &mut &[u8]) -> Option<Self> {
                <$other>::read(bytes).and_then($from)
            }
        }
    )*};
}

converted! {
    bool as u8: u8::from, |byte| (byte < 2).then_some(byte == 1);
    char as u32: u32::from, char::from_u32;
    PeerId as u32: PeerId::get, |number| Some(PeerId(number));
    Button as u8: |it: Button| it.bits() as u8, |byte| Button::from_bits(byte.into());
    glam::Quat as [f32; 4]: <[f32; 4]>::from, |parts| Some(glam::Quat::from_array(parts));
}

impl Flat for AnyId {
    fn write(&self, out: &mut Vec<u8>) {
        self.kind.write(out);
        [self.index, self.generation].write(out);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        let (kind, [index, generation]) = (u16::read(bytes)?, Flat::read(bytes)?);
        Some(Self {
            kind,
            index,
            generation,
        })
    }
}

impl Flat for String {
    fn write(&self, out: &mut Vec<u8>) {
        (self.len() as u32).write(out);
        out.extend_from_slice(self.as_bytes());
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Self::from_utf8(Flat::read(bytes)?).ok()
    }
}

impl Flat for Vec<u8> {
    fn write(&self, out: &mut Vec<u8>) {
        (self.len() as u32).write(out);
        out.extend_from_slice(self);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        let count = u32::read(bytes)? as usize;
        bytes.split_off(..count).map(<[u8]>::to_vec)
    }
}

impl<T: Flat> Flat for Option<T> {
    fn write(&self, out: &mut Vec<u8>) {
        self.is_some().write(out);
        self.iter().for_each(|it| it.write(out));
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        match bool::read(bytes)? {
            true => T::read(bytes).map(Some),
            false => Some(None),
        }
    }
}

impl<T: Flat + Copy + Default, const N: usize> Flat for [T; N] {
    fn write(&self, out: &mut Vec<u8>) {
        self.iter().for_each(|it| it.write(out));
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        let mut all = [T::default(); N];
        for place in &mut all {
            *place = T::read(bytes)?;
        }
        Some(all)
    }
}
