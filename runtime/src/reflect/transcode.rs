//! Turns a value's words into flat bytes and back, from its shape alone.

use glam::Quat;
use tickwire_schema::{Definition, Protocol, Shape};

use super::Flat;
use crate::{
    protocol::AnyId,
    wire::{
        Button, Codec, Entry, Packer, Plain, Unpacker,
        codec::{Angle, Ranged, Rotation},
    },
};

/// The most structs and enums that may enclose one another, which is what a packer allows.
const MAX_DEPTH: u32 = 256;

/// What is wrong with a value.
type Outcome<T = ()> = Result<T, &'static str>;

/// Appends the flat bytes of the next value in `words`.
pub(super) fn to_flat(
    protocol: &Protocol,
    shape: &Shape,
    words: &mut Unpacker<'_>,
    out: &mut Vec<u8>,
) {
    // It cannot fail on words that were packed here, or have passed a form's check.
    let _ = Walk {
        protocol,
        copy: ToFlat(words, out),
    }
    .shape(shape, 0);
}

/// Packs the next value in `bytes`.
pub(super) fn to_words(
    protocol: &Protocol,
    shape: &Shape,
    bytes: &mut &[u8],
    out: &mut Packer,
) -> Outcome {
    Walk {
        protocol,
        copy: ToWords(bytes, out),
    }
    .shape(shape, 0)
}

/// Copies the leaves of a value in one direction.
trait Copy {
    fn leaf<T: Flat>(&mut self, codec: &impl Codec<T>) -> Outcome<T>;
    /// The words of an `Id<T>` leave out its kind.
    fn id(&mut self, kind: u16) -> Outcome;
    /// How much has been written.
    fn len(&self) -> usize;
    fn sort(&mut self, _first: usize, _entries: Vec<Entry>) {}
}

struct ToFlat<'a, 'w>(&'a mut Unpacker<'w>, &'a mut Vec<u8>);

impl Copy for ToFlat<'_, '_> {
    fn leaf<T: Flat>(&mut self, codec: &impl Codec<T>) -> Outcome<T> {
        let value = codec.unpack(self.0).map_err(|it| it.0)?;
        value.write(self.1);
        Ok(value)
    }

    fn id(&mut self, kind: u16) -> Outcome {
        kind.write(self.1);
        self.leaf::<[u32; 2]>(&Plain).map(drop)
    }

    fn len(&self) -> usize {
        self.1.len()
    }
}

struct ToWords<'a, 'b>(&'a mut &'b [u8], &'a mut Packer);

const UNREADABLE: &str =
    "its bytes end too soon, or hold text that is not Unicode or a flag that is not 0 or 1";

impl Copy for ToWords<'_, '_> {
    fn leaf<T: Flat>(&mut self, codec: &impl Codec<T>) -> Outcome<T> {
        let value = T::read(self.0).ok_or(UNREADABLE)?;
        codec.pack(&value, self.1);
        Ok(value)
    }

    fn id(&mut self, kind: u16) -> Outcome {
        let id = AnyId::read(self.0).ok_or(UNREADABLE)?;
        if id.kind != kind && id.generation != 0 {
            return Err("it names an entity of another type");
        }
        Plain.pack(&[id.index, id.generation], self.1);
        Ok(())
    }

    fn len(&self) -> usize {
        self.1.len()
    }

    fn sort(&mut self, first: usize, entries: Vec<Entry>) {
        self.1.sort(first, entries);
    }
}

struct Walk<'a, C> {
    protocol: &'a Protocol,
    copy: C,
}

/// Copies the number that a shape stands for, by a codec that takes any.
macro_rules! number {
    ($walk:expr, $shape:expr, $codec:expr) => {
        match $shape {
            Shape::Unsigned(8) => $walk.leaf::<u8>($codec),
            Shape::Unsigned(16) => $walk.leaf::<u16>($codec),
            Shape::Unsigned(32) => $walk.leaf::<u32>($codec),
            Shape::Unsigned(64) => $walk.leaf::<u64>($codec),
            Shape::Unsigned(_) => $walk.leaf::<u128>($codec),
            Shape::Signed(8) => $walk.leaf::<i8>($codec),
            Shape::Signed(16) => $walk.leaf::<i16>($codec),
            Shape::Signed(32) => $walk.leaf::<i32>($codec),
            Shape::Signed(64) => $walk.leaf::<i64>($codec),
            Shape::Signed(_) => $walk.leaf::<i128>($codec),
            Shape::F64 => $walk.leaf::<f64>($codec),
            _ => $walk.leaf::<f32>($codec),
        }
    };
}

impl<C: Copy> Walk<'_, C> {
    fn leaf<T: Flat>(&mut self, codec: &impl Codec<T>) -> Outcome {
        self.copy.leaf(codec).map(drop)
    }

    fn shape(&mut self, shape: &Shape, depth: u32) -> Outcome {
        match shape {
            Shape::Bool => self.leaf::<bool>(&Plain),
            Shape::Button => self.leaf::<Button>(&Plain),
            Shape::Char => self.leaf::<char>(&Plain),
            Shape::String => self.leaf::<String>(&Plain),
            Shape::Serde => self.leaf::<Vec<u8>>(&Plain),
            Shape::Unsigned(_) | Shape::Signed(_) | Shape::F32 | Shape::F64 => {
                number!(self, shape, &Plain)
            }
            Shape::Ranged(grid) => self.leaf::<f32>(&Ranged::on(*grid)),
            Shape::RangedAs(number, grid) => number!(self, **number, &Ranged::on(*grid)),
            &Shape::Angle(bits) => self.leaf::<f32>(&Angle::with_bits(bits.into())),
            &Shape::Rotation(bits) => self.leaf::<Quat>(&Rotation::with_bits(bits.into())),
            Shape::Id(name) => {
                let kind = self
                    .protocol
                    .entities
                    .iter()
                    .position(|it| it.name == *name);
                self.copy.id(kind.unwrap_or(usize::MAX) as u16)
            }
            Shape::Option(inner) => match self.copy.leaf(&Plain)? {
                true => self.shape(inner, depth),
                false => Ok(()),
            },
            Shape::Tuple(parts) => parts.iter().try_for_each(|it| self.shape(it, depth)),
            Shape::Vector(element, count) => self.several(element, usize::from(*count), depth),
            Shape::Array(element, count) => self.several(element, *count, depth),
            Shape::List(element) => {
                let count: u32 = self.copy.leaf(&Plain)?;
                self.several(element, count as usize, depth)
            }
            Shape::Set(key) => self.entries(key, &Shape::Tuple(Vec::new()), depth),
            Shape::Map(key, value) => self.entries(key, value, depth),
            Shape::Named(_) if depth == MAX_DEPTH => Err("it is nested too deeply"),
            Shape::Named(name) => {
                let fields = match self.protocol.types.get(name).ok_or("its type is unknown")? {
                    Definition::Struct(fields) => fields,
                    Definition::Enum(variants) => {
                        let tag: u32 = self.copy.leaf(&Plain)?;
                        &variants
                            .get(tag as usize)
                            .ok_or("its enum has no such variant")?
                            .fields
                    }
                };
                fields
                    .iter()
                    .try_for_each(|it| self.shape(&it.shape, depth + 1))
            }
        }
    }

    fn several(&mut self, element: &Shape, count: usize, depth: u32) -> Outcome {
        let first = self.copy.len();
        for _ in 0..count {
            self.shape(element, depth)?;
            // Elements with no bytes could be counted in billions.
            if self.copy.len() == first {
                break;
            }
        }
        Ok(())
    }

    fn entries(&mut self, key: &Shape, value: &Shape, depth: u32) -> Outcome {
        let count: u32 = self.copy.leaf(&Plain)?;
        let (first, mut entries) = (self.copy.len(), Vec::new());
        for _ in 0..count {
            let start = self.copy.len() - first;
            self.shape(key, depth)?;
            let key_end = self.copy.len() - first;
            self.shape(value, depth)?;
            let end = self.copy.len() - first;
            entries.push(Entry {
                start,
                key_end,
                end,
            });
            if end == 0 && entries.len() > 1 {
                break;
            }
        }
        self.copy.sort(first, entries);
        Ok(())
    }
}
