//! How one number is coded.

use crate::wire::{
    BitReader, BitWriter, Malformed,
    float::{double, single},
    golomb_len, unzigzag, zigzag,
};

/// The order of the Exp-Golomb code for the difference between two numbers.
const DELTA_ORDER: u32 = 3;

/// A number of at most this many bits is sent again, not as a difference.
const MAX_RESENT_BITS: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// One word in `first..=first + span`, wrapping, sent as its offset in a fixed width.
    Bounded { first: u32, span: u32 },
    /// Coded as the bounded number that it is, but found by `Form::buttons`.
    Button,
    /// Coded as a signed number of this many bits, but wraps at that width in a lane.
    Angle(u32),
    /// A number that is short when it is small: a one and all its bits, or a zero, two bits that
    /// choose a shorter width, and that many bits. Signed ones are zigzagged first.
    Wide { bits: u32, sign: Sign },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sign {
    Unsigned,
    Signed,
    /// A float, mapped to a signed integer.
    Float,
}

/// The bits that hold every number up to `span`, and at least one.
pub fn width(span: u32) -> u32 {
    (span | 1).ilog2() + 1
}

fn short_widths(bits: u32) -> [u32; 4] {
    match bits {
        ..=16 => [2, 5, 8, 11],
        17..=32 => [3, 8, 16, 24],
        33..=64 => [4, 16, 32, 48],
        _ => [8, 32, 64, 96],
    }
}

/// The first of the short widths that holds `code`, and its index.
fn short_width(bits: u32, code: u128) -> Option<(u64, u32)> {
    let needed = u128::BITS - code.leading_zeros();
    (0..)
        .zip(short_widths(bits))
        .find(|&(_, width)| needed <= width)
}

impl Number {
    pub fn words(self) -> usize {
        match self {
            Self::Wide { bits, .. } => bits.div_ceil(32) as usize,
            _ => 1,
        }
    }

    /// The bits of its longest code.
    fn width(self) -> u32 {
        match self {
            Self::Bounded { span, .. } => width(span),
            Self::Button => 2,
            Self::Angle(bits) | Self::Wide { bits, .. } => bits,
        }
    }

    /// The word whose code is zero, for the kinds of fixed width.
    fn first(self) -> u32 {
        match self {
            Self::Bounded { first, .. } => first,
            Self::Angle(bits) => u32::MAX << (bits - 1),
            _ => 0,
        }
    }

    /// The unsigned number that is sent for `words`.
    #[inline]
    fn code(self, words: &[u32]) -> u128 {
        let Self::Wide { sign, .. } = self else {
            return words[0].wrapping_sub(self.first()).into();
        };
        let joined = join(words);
        if sign == Sign::Unsigned {
            return joined;
        }
        let spare = 128 - 32 * words.len();
        let value = (joined << spare) as i128 >> spare;
        ((value << 1) ^ (value >> 127)) as u128
    }

    /// Whether the words are within the number's range.
    #[inline]
    pub fn holds(self, words: &[u32]) -> bool {
        match self {
            Self::Bounded { span, .. } => self.code(words) <= span.into(),
            _ => self.code(words).unbounded_shr(self.width()) == 0,
        }
    }

    #[inline]
    pub fn is_finite(self, words: &[u32]) -> bool {
        let sign = Sign::Float;
        if self == (Self::Wide { bits: 32, sign }) {
            single::decode(words[0]).is_finite()
        } else if self == (Self::Wide { bits: 64, sign }) {
            double::decode(join(words) as u64).is_finite()
        } else {
            true
        }
    }

    /// The number at the front of `words`: a float as itself, and any other in its own steps.
    pub fn magnitude(self, words: &[u32]) -> f64 {
        let sign = Sign::Float;
        if self == (Self::Wide { bits: 32, sign }) {
            single::decode(words[0]).into()
        } else if self == (Self::Wide { bits: 64, sign }) {
            double::decode(join(&words[..2]) as u64)
        } else {
            words[0].cast_signed().into()
        }
    }

    /// The least and the most that [`cost`](Self::cost) can be.
    #[cfg(feature = "cli")]
    pub fn bounds(self) -> (u32, u32) {
        match self {
            Self::Wide { bits, .. } => (3 + short_widths(bits)[0], 1 + bits),
            _ => (self.width(), self.width()),
        }
    }

    /// The bits that [`write`](Self::write) takes.
    #[inline]
    pub fn cost(self, words: &[u32]) -> u32 {
        match self {
            Self::Wide { bits, .. } => {
                short_width(bits, self.code(words)).map_or(1 + bits, |(_, width)| 3 + width)
            }
            _ => self.width(),
        }
    }

    #[inline]
    pub fn write(self, words: &[u32], writer: &mut BitWriter) {
        let code = self.code(words);
        let mut width = self.width();
        if let Self::Wide { bits, .. } = self {
            match short_width(bits, code) {
                Some((index, short)) => {
                    writer.bits(index << 1, 3);
                    width = short;
                }
                None => writer.bit(true),
            }
        }
        writer.bits(code as u64, width.min(64));
        if width > 64 {
            writer.bits((code >> 64) as u64, width - 64);
        }
    }

    /// Reads words, which may still be out of range.
    #[inline]
    pub fn read(self, reader: &mut BitReader<'_>, out: &mut Vec<u32>) -> Result<(), Malformed> {
        let Self::Wide { bits, sign } = self else {
            out.push((reader.bits(self.width())? as u32).wrapping_add(self.first()));
            return Ok(());
        };
        let width = if reader.bit()? {
            bits
        } else {
            short_widths(bits)[reader.bits(2)? as usize]
        };
        let mut value = u128::from(reader.bits(width.min(64))?);
        if width > 64 {
            value |= u128::from(reader.bits(width - 64)?) << 64;
        }
        if sign != Sign::Unsigned {
            value = (value >> 1) ^ (value & 1).wrapping_neg();
        }
        out.extend((0..self.words()).map(|word| (value >> (32 * word)) as u32));
        Ok(())
    }

    /// Writes a number that differs from `base`. One that is wide enough starts with a bit that
    /// says whether it comes as a difference in its lowest word.
    pub fn write_diff(self, words: &[u32], base: &[u32], writer: &mut BitWriter) {
        if self.width() > MAX_RESENT_BITS {
            let delta = u64::from(zigzag(words[0].wrapping_sub(base[0]) as i32));
            let is_near =
                words[1..] == base[1..] && golomb_len(delta, DELTA_ORDER) < self.cost(words);
            writer.bit(is_near);
            if is_near {
                return writer.golomb(delta, DELTA_ORDER);
            }
        }
        self.write(words, writer);
    }

    pub fn read_diff(
        self,
        base: &[u32],
        reader: &mut BitReader<'_>,
        out: &mut Vec<u32>,
    ) -> Result<(), Malformed> {
        if self.width() <= MAX_RESENT_BITS || !reader.bit()? {
            return self.read(reader, out);
        }
        let delta = reader.golomb(DELTA_ORDER)?;
        let delta = u32::try_from(delta).map_err(|_| Malformed::OUT_OF_RANGE)?;
        out.push(base[0].wrapping_add_signed(unzigzag(delta)));
        out.extend_from_slice(&base[1..]);
        Ok(())
    }
}

#[inline]
fn join(words: &[u32]) -> u128 {
    (words.iter().rev()).fold(0, |value, &word| (value << 32) | u128::from(word))
}
