//! The `[codecs.NAME]` tables.

use std::fmt;

use super::reader::{Entry, Reader, Table};

const KINDS: &[&str] = &["number", "vec2", "vec3", "vec4", "angle", "rotation"];
/// A scale has at most this many values, so that one fits in 32 bits.
const MAX_VALUES: f64 = (1u64 << 32) as f64;

/// One `[codecs.NAME]` table.
#[derive(Clone, Debug, PartialEq)]
pub struct NamedCodec {
    /// The name of the constant in the generated `codecs` module.
    pub name: String,
    /// The codec, or `None` if its table has a mistake.
    pub codec: Option<Codec>,
}

/// How a value is quantised.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Codec {
    /// A number on a scale.
    Number(Scale),
    /// A vector with each component on the same scale.
    Vector {
        /// 2, 3 or 4.
        components: usize,
        /// The scale of each.
        scale: Scale,
    },
    /// An angle in radians.
    Angle {
        /// The bits for a full turn.
        bits: u32,
    },
    /// A unit quaternion.
    Rotation {
        /// The bits for each of the three components sent.
        bits: u32,
    },
}

/// A range and how finely it is divided.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    /// The lower end.
    pub min: f64,
    /// The higher end.
    pub max: f64,
    /// The division.
    pub precision: Precision,
}

/// How finely a range is divided.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Precision {
    /// Into whole numbers.
    Whole,
    /// Into steps of this size.
    Step(f64),
    /// As finely as this many bits allow.
    Bits(u32),
}

/// A noun phrase, such as "an angle in 16 bits".
impl fmt::Display for Codec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(scale) => write!(f, "a number {scale}"),
            Self::Vector { components, scale } => write!(f, "{components} numbers, each {scale}"),
            Self::Angle { bits } => write!(f, "an angle in {bits} bits"),
            Self::Rotation { bits } => write!(f, "a rotation in {bits} bits a component"),
        }
    }
}

impl fmt::Display for Scale {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "from {} to {} in ", self.min, self.max)?;
        match self.precision {
            Precision::Whole => write!(f, "whole steps"),
            Precision::Step(step) => write!(f, "steps of {step}"),
            Precision::Bits(bits) => write!(f, "{bits} bits"),
        }
    }
}

pub(super) fn read(reader: &mut Reader<'_>, section: &Entry<'_>) -> Vec<NamedCodec> {
    let mut codecs = Vec::new();
    let table = reader.table(section, "codecs.NAME");
    for entry in table.iter().flat_map(|table| &table.entries) {
        let codec = codec(reader, entry);
        if reader.check_name(entry, "codec") {
            let name = entry.key.to_owned();
            codecs.push(NamedCodec { name, codec });
        }
    }
    codecs
}

fn codec(reader: &mut Reader<'_>, entry: &Entry<'_>) -> Option<Codec> {
    let mut table = reader.table(entry, "codecs.NAME")?;
    let place = format!("in `[codecs.{}]`", entry.key);
    reader.check_keys(&mut table, &place, &["kind", "range", "step", "bits"]);
    let kind = reader.require(entry, &table, "kind", "\"vec3\"")?;
    let components = match reader.choice(kind, KINDS)? {
        "angle" => return bits_alone(reader, entry, &table, 32).map(|bits| Codec::Angle { bits }),
        "rotation" => {
            return bits_alone(reader, entry, &table, 24).map(|bits| Codec::Rotation { bits });
        }
        "number" => return scale(reader, entry, &table).map(Codec::Number),
        "vec2" => 2,
        "vec3" => 3,
        _ => 4,
    };
    if table.get("range").is_some() && table.get("bits").is_none() {
        reader.require(entry, &table, "step", "0.01` or `bits = 16")?;
    }
    scale(reader, entry, &table).map(|scale| Codec::Vector { components, scale })
}

/// The `bits` of a kind whose range is fixed.
fn bits_alone(
    reader: &mut Reader<'_>,
    entry: &Entry<'_>,
    table: &Table<'_>,
    max: u32,
) -> Option<u32> {
    for extra in ["range", "step"].iter().filter_map(|key| table.get(key)) {
        let key = extra.key;
        let cause = format!("this kind covers a full turn and takes only `bits`; remove `{key}`");
        reader.report(&extra.key_span, cause);
    }
    let bits = reader.require(entry, table, "bits", "12")?;
    reader.whole(bits, 2..=max)
}

fn scale(reader: &mut Reader<'_>, entry: &Entry<'_>, table: &Table<'_>) -> Option<Scale> {
    let range = reader.require(entry, table, "range", "[-512, 512]");
    let ends = range.and_then(|range| ends(reader, range));
    let precision = precision(reader, table)?;
    let (min, max) = ends?;
    let scale = Scale {
        min,
        max,
        precision,
    };
    let Some(cause) = scale.flaw() else {
        return Some(scale);
    };
    let culprit = table.get("step").or(table.get("bits")).or(range)?;
    reader.report(&culprit.span, cause);
    None
}

fn ends(reader: &mut Reader<'_>, range: &Entry<'_>) -> Option<(f64, f64)> {
    let pair = range.elements().and_then(|it| <[_; 2]>::try_from(it).ok());
    let cause = "takes two numbers, as in `range = [-512, 512]`";
    let pair = reader.expect(range, pair, cause)?;
    let [min, max] = pair.map(|end| reader.number(&end));
    let (min, max) = (min?, max?);
    let cause = "goes from its lower end to its higher end";
    reader.expect(range, (min < max).then_some((min, max)), cause)
}

fn precision(reader: &mut Reader<'_>, table: &Table<'_>) -> Option<Precision> {
    match (table.get("step"), table.get("bits")) {
        (Some(_), Some(bits)) => {
            let cause = "give `bits` or `step`, since each decides the other";
            reader.report(&bits.key_span, cause);
            None
        }
        (Some(entry), None) => {
            let step = reader.number(entry)?;
            let precision = (step > 0.0).then_some(Precision::Step(step));
            reader.expect(entry, precision, "takes a number above zero")
        }
        (None, Some(bits)) => reader.whole(bits, 1..=32).map(Precision::Bits),
        (None, None) => Some(Precision::Whole),
    }
}

impl Scale {
    /// Why no codec can divide the range in this way, if none can.
    pub fn flaw(&self) -> Option<&'static str> {
        let Self { min, max, .. } = *self;
        let too_many = |step: f64| (max / step).ceil() - (min / step).floor() >= MAX_VALUES;
        match self.precision {
            _ if !(max - min).is_finite() => Some("this range is too wide to measure"),
            Precision::Whole if min.fract() != 0.0 || max.fract() != 0.0 => {
                Some("a range alone holds whole numbers; add `step` or `bits`")
            }
            Precision::Whole if too_many(1.0) => {
                Some("this range holds more than 2^32 whole numbers; narrow it")
            }
            Precision::Step(step) if too_many(step) => {
                Some("this gives more than 2^32 values; use a larger `step` or a narrower range")
            }
            Precision::Bits(1) if min < 0.0 && max > 0.0 => {
                Some("one bit cannot hold zero and both ends of this range; use 2 or more")
            }
            _ => None,
        }
    }
}
