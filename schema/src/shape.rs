//! What a value looks like on the wire, in enough detail to decode it with no game code.

mod evolution;
mod extent;
mod grid;
mod types;

use std::fmt::{self, Display, Formatter};

pub use evolution::Evolution;
pub use grid::Grid;
pub use types::{Definition, Field, Types, Variant};

/// The layout of a value as a run of 32-bit words.
///
/// Its `Display` is one stable line that holds everything that affects the encoding.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// One word, 0 or 1.
    Bool,
    /// One word: bit 0 is "held" and bit 1 is "pressed on this tick".
    Button,
    /// An unsigned integer of 8, 16, 32, 64 or 128 bits, low word first.
    Unsigned(u8),
    /// A signed integer of 8, 16, 32, 64 or 128 bits, sign-extended, low word first.
    Signed(u8),
    /// A lossless `f32` in one word.
    F32,
    /// A lossless `f64` in two words.
    F64,
    /// A Unicode scalar value in one word.
    Char,
    /// A reference to an entity of the named type: two unsigned words, usually small.
    Id(String),
    /// A length, then a word for each byte of UTF-8.
    String,
    /// A length, then a word for each byte of a serde value in bitcode's format.
    Serde,
    /// One word: the index of a point on the grid. It is an `f32`, or in a description from before
    /// other numbers gave their types, any number.
    Ranged(Grid),
    /// The same word for an integer or `f64` of this shape, which decides what becomes of a point that
    /// it cannot hold.
    RangedAs(Box<Shape>, Grid),
    /// One word: a fraction of a turn, sign-extended from this many bits.
    Angle(u8),
    /// Four words: which component of a quaternion is left out, then the other three in this many
    /// bits each.
    Rotation(u8),
    /// The components of a vector, quaternion or matrix. Unlike an array it adds no nesting.
    Vector(Box<Shape>, u8),
    /// A tag word, 0 or 1, then the value if there is one.
    Option(Box<Shape>),
    /// Each element in turn.
    Tuple(Vec<Shape>),
    /// This many elements.
    Array(Box<Shape>, usize),
    /// A length, then the elements.
    List(Box<Shape>),
    /// A length, then the elements in the order of their words.
    Set(Box<Shape>),
    /// A length, then each key and its value, in the order of the keys' words.
    Map(Box<Shape>, Box<Shape>),
    /// A struct or enum that is defined in [`Types`].
    Named(String),
}

impl Display for Shape {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Button => f.write_str("button"),
            Self::Unsigned(bits) => write!(f, "u{bits}"),
            Self::Signed(bits) => write!(f, "i{bits}"),
            Self::F32 => f.write_str("f32"),
            Self::F64 => f.write_str("f64"),
            Self::Char => f.write_str("char"),
            Self::Id(entity) => write!(f, "id<{entity}>"),
            Self::String => f.write_str("string"),
            Self::Serde => f.write_str("serde"),
            Self::Ranged(grid) => write!(f, "ranged({grid})"),
            Self::RangedAs(number, grid) => write!(f, "ranged<{number}>({grid})"),
            Self::Angle(bits) => write!(f, "angle({bits})"),
            Self::Rotation(bits) => write!(f, "rotation({bits})"),
            Self::Vector(component, count) => write!(f, "vec{count}<{component}>"),
            Self::Option(inner) => write!(f, "option<{inner}>"),
            Self::Tuple(elements) => {
                let elements: Vec<_> = elements.iter().map(Self::to_string).collect();
                write!(f, "({})", elements.join(", "))
            }
            Self::Array(element, count) => write!(f, "[{element}; {count}]"),
            Self::List(element) => write!(f, "list<{element}>"),
            Self::Set(element) => write!(f, "set<{element}>"),
            Self::Map(key, value) => write!(f, "map<{key}, {value}>"),
            Self::Named(name) if name.starts_with(|c: char| c.is_ascii_uppercase()) => {
                f.write_str(name)
            }
            // The mark keeps a type called `string` apart from the built-in one.
            Self::Named(name) => write!(f, "@{name}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_holds_every_parameter() {
        let position = Shape::Vector(Box::new(Shape::Ranged(Grid::new(-1.0, 2.5, 0.005))), 3);
        let shape = Shape::Map(
            Box::new(Shape::Id("Player".into())),
            Box::new(Shape::Tuple(vec![
                position,
                Shape::Array(Box::new(Shape::Angle(12)), 2),
                Shape::Named("string".into()),
            ])),
        );
        assert_eq!(
            shape.to_string(),
            "map<id<Player>, (vec3<ranged(-1..=2.5 step 0.005)>, [angle(12); 2], @string)>"
        );
    }
}
