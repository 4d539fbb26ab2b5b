//! Turns a value's words into JSON, from its shape alone.

use std::f64::consts::{FRAC_1_SQRT_2, PI};

use serde_json::{Map, Value, json};
use tickwire_schema::{Definition, Grid, Shape, TypeField, Types};

use super::float::{double, single};

/// Takes one value from the front of `words`. `None` if they do not fit the shape.
///
/// The words are lanes, or have passed a form's check, so their nesting and lengths are bounded.
pub(crate) fn to_json(shape: &Shape, types: &Types, words: &mut &[u32]) -> Option<Value> {
    let next = |words: &mut &[u32]| words.split_off_first().copied();
    let several = |shape, count, words: &mut &[u32]| -> Option<Value> {
        (0..count).map(|_| to_json(shape, types, words)).collect()
    };
    Some(match shape {
        Shape::Bool => json!(next(words)? != 0),
        Shape::Button => {
            let word = next(words)?;
            json!({ "held": word & 1 != 0, "pressed": word & 2 != 0 })
        }
        &Shape::Unsigned(bits) => {
            let value = wide(bits, words)?;
            u64::try_from(value).map_or_else(|_| json!(value.to_string()), Value::from)
        }
        &Shape::Signed(bits) => {
            let spare = 128 - u32::from(bits);
            let value = (wide(bits, words)? << spare) as i128 >> spare;
            i64::try_from(value).map_or_else(|_| json!(value.to_string()), Value::from)
        }
        Shape::F32 => single_to_json(single::decode(next(words)?)),
        Shape::F64 => float(double::decode(wide(64, words)? as u64)),
        Shape::Char => json!(char::from_u32(next(words)?)?),
        Shape::Id(name) => json!(format!("{name}#{}v{}", next(words)?, next(words)?)),
        Shape::String => json!(String::from_utf8_lossy(&bytes(words)?)),
        Shape::Serde => json!({ "bitcode": hex::encode(bytes(words)?) }),
        Shape::Ranged(grid) | Shape::RangedAs(_, grid) => rounded(point(grid, next(words)?)),
        &Shape::Angle(bits) => {
            rounded(f64::from(next(words)? as i32) * PI / f64::from(1_u32 << (bits - 1)))
        }
        &Shape::Rotation(bits) => rotation(bits, words.split_off(..4)?)?,
        Shape::Vector(component, count) => several(component, usize::from(*count), words)?,
        Shape::Option(_) if next(words)? == 0 => Value::Null,
        Shape::Option(inner) => to_json(inner, types, words)?,
        Shape::Tuple(parts) => {
            (parts.iter().map(|it| to_json(it, types, words))).collect::<Option<_>>()?
        }
        Shape::Array(element, count) => {
            // Elements with no words would otherwise cost the file nothing, however many they are.
            several(element, words.len().min(*count), words)?
        }
        Shape::List(element) | Shape::Set(element) => {
            several(element, next(words)? as usize, words)?
        }
        Shape::Map(key, value) => (0..next(words)?)
            .map(|_| {
                Some(json!([
                    to_json(key, types, words)?,
                    to_json(value, types, words)?
                ]))
            })
            .collect::<Option<_>>()?,
        Shape::Named(name) => match types.get(name)? {
            Definition::Struct(fields) => members(fields, types, words)?,
            Definition::Enum(variants) => match variants.get(next(words)? as usize)? {
                variant if variant.fields.is_empty() => json!(variant.name),
                variant => json!({ &variant.name: members(&variant.fields, types, words)? }),
            },
        },
    })
}

/// As serde shows them: a lone unnamed field as itself, several as an array, and others by name.
fn members(fields: &[TypeField], types: &Types, words: &mut &[u32]) -> Option<Value> {
    let mut values = (fields.iter()).map(|it| to_json(&it.shape, types, words));
    match fields {
        [only] if only.name == "0" => values.next()?,
        [first, ..] if first.name.starts_with(|c: char| c.is_ascii_digit()) => values.collect(),
        _ => {
            // Collecting would bring a sort into every page's download.
            let mut named = Map::new();
            for (field, value) in fields.iter().zip(values) {
                named.insert(field.name.clone(), value?);
            }
            Some(Value::Object(named))
        }
    }
}

fn wide(bits: u8, words: &mut &[u32]) -> Option<u128> {
    let own = words.split_off(..usize::from(bits).div_ceil(32))?;
    Some((own.iter().rev()).fold(0, |value, &word| value << 32 | u128::from(word)))
}

fn bytes(words: &mut &[u32]) -> Option<Vec<u8>> {
    let length = *words.split_off_first()? as usize;
    Some(
        words
            .split_off(..length)?
            .iter()
            .map(|&it| it as u8)
            .collect(),
    )
}

/// With no more digits than it has.
pub(crate) fn single_to_json(value: f32) -> Value {
    float(value.to_string().parse().unwrap_or(f64::NAN))
}

/// JSON has no numbers for NaN and the infinities.
fn float(value: f64) -> Value {
    match value.is_finite() {
        true => json!(value),
        false => json!(value.to_string()),
    }
}

/// Without the digits that only show the error of the arithmetic.
fn rounded(value: f64) -> Value {
    if value.fract() == 0.0 && value.abs() < 2_f64.powi(53) {
        return json!(value as i64);
    }
    float(format!("{value:.11e}").parse().unwrap_or(value))
}

/// A position may lie past the ends of its grid, for as far as a word reaches from the middle.
fn point(grid: &Grid, word: u32) -> f64 {
    let middle = (grid.first() + grid.last() + 1) >> 1;
    let index = middle + i64::from(word.wrapping_sub(middle as u32).cast_signed());
    match (grid.first()..=grid.last()).contains(&index) {
        true => grid.value(index),
        false => grid.origin() + index as f64 * grid.step(),
    }
}

/// The quaternion as `[x, y, z, w]`.
fn rotation(bits: u8, words: &[u32]) -> Option<Value> {
    let reach = f64::from((1 << (bits - 1)) - 1);
    let part = |&word: &u32| f64::from(word as i32) / reach * FRAC_1_SQRT_2;
    let mut parts: Vec<_> = words[1..].iter().map(part).collect();
    let rest = 1.0 - parts.iter().map(|it| it * it).sum::<f64>();
    parts.insert(
        Some(words[0] as usize).filter(|&it| it < 4)?,
        rest.max(0.0).sqrt(),
    );
    parts.rotate_left(1);
    Some(parts.into_iter().map(rounded).collect())
}
