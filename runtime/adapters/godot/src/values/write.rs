//! Makes bytes of a variant, or says what is wrong with it.

use godot::{builtin::VariantType, prelude::*};
use tickwire::reflect::{Definition, Flat, Member, Schema, Type};

use super::{is_tuple, vector_to_id};
use crate::{TickwireEntity, names::listed};

/// Deeper than any game allows. A dictionary that holds itself would otherwise overflow the stack.
const MAX_DEPTH: u32 = 128;

type Outcome<T = ()> = Result<T, String>;

/// A value that was given, or else a member that was left out, which is sent as zero.
type Given<'a> = Option<&'a Variant>;

/// Appends a value. An error starts with the path to its place, such as `.walk[1]: `.
pub(crate) fn write(schema: &Schema, ty: &Type, value: &Variant, out: &mut Vec<u8>) -> Outcome {
    Writer {
        schema,
        out,
        depth: 0,
    }
    .value(ty, Some(value))
}

fn wrong(value: &Variant, expected: &str) -> String {
    format!(
        ": expected {expected}, and got {}",
        value
            .stringify()
            .to_string()
            .chars()
            .take(80)
            .collect::<String>()
    )
}

/// The value as one of Godot's types, or the default if it was left out.
fn convert<T: Default>(
    value: Given<'_>,
    expected: &str,
    get: impl FnOnce(&Variant) -> Option<T>,
) -> Outcome<T> {
    value.map_or(Ok(T::default()), |it| {
        get(it).ok_or_else(|| wrong(it, expected))
    })
}

fn as_text(value: &Variant) -> Option<String> {
    matches!(
        value.get_type(),
        VariantType::STRING | VariantType::STRING_NAME
    )
    .then(|| value.stringify().chars().iter().collect())
}

fn as_float(value: &Variant) -> Option<f64> {
    value
        .try_to()
        .or_else(|_| value.try_to::<i64>().map(|it| it as f64))
        .ok()
}

/// The elements of any array, or the components of any vector.
fn as_elements(value: &Variant) -> Option<Vec<Variant>> {
    fn all<T: ToGodot>(parts: impl IntoIterator<Item = T>) -> Option<Vec<Variant>> {
        Some(parts.into_iter().map(|it| it.to_variant()).collect())
    }
    match value.get_type() {
        VariantType::VECTOR2 => all(value.to::<Vector2>().to_array()),
        VariantType::VECTOR3 => all(value.to::<Vector3>().to_array()),
        VariantType::VECTOR4 => all(value.to::<Vector4>().to_array()),
        VariantType::VECTOR2I => all(value.to::<Vector2i>().to_array()),
        VariantType::VECTOR3I => all(value.to::<Vector3i>().to_array()),
        VariantType::VECTOR4I => all(value.to::<Vector4i>().to_array()),
        VariantType::QUATERNION => value
            .try_to()
            .ok()
            .and_then(|Quaternion { x, y, z, w }| all([x, y, z, w])),
        VariantType::COLOR => value
            .try_to()
            .ok()
            .and_then(|Color { r, g, b, a }| all([r, g, b, a])),
        // The packed arrays come after it.
        other if other.ord() >= VariantType::ARRAY.ord() => Some(
            value
                .try_to_relaxed::<AnyArray>()
                .ok()?
                .iter_shared()
                .collect(),
        ),
        _ => None,
    }
}

fn as_entries(value: &Variant) -> Option<Vec<(Variant, Variant)>> {
    Some(
        value
            .try_to::<AnyDictionary>()
            .ok()?
            .iter_shared()
            .collect(),
    )
}

struct Writer<'a> {
    schema: &'a Schema,
    out: &'a mut Vec<u8>,
    depth: u32,
}

impl Writer<'_> {
    fn put(&mut self, value: impl Flat) -> Outcome {
        value.write(self.out);
        Ok(())
    }

    fn value(&mut self, ty: &Type, value: Given<'_>) -> Outcome {
        match ty {
            Type::Bool | Type::Button => {
                self.put(convert::<bool>(value, "a bool", |it| it.try_to().ok())?)
            }
            &Type::Unsigned(bits) => self.integer(bits, false, value),
            &Type::Signed(bits) => self.integer(bits, true, value),
            Type::Peer => self.integer(32, false, value),
            Type::F32 => self.put(convert(value, "a number", as_float)? as f32),
            Type::F64 => self.put(convert(value, "a number", as_float)?),
            Type::Char => self.put(convert::<char>(value, "one character", |it| {
                as_text(it)?.parse().ok()
            })?),
            Type::Text => self.put(convert(value, "a String", as_text)?),
            Type::Id(_) => {
                let id = |it: &Variant| {
                    it.try_to()
                        .or_else(|_| {
                            it.try_to::<Gd<TickwireEntity>>()
                                .map(|it| it.bind().get_id())
                        })
                        .ok()
                };
                self.put(
                    vector_to_id(convert(value, "an entity or its id", id)?)
                        .ok_or(": it is not an entity's id")?,
                )
            }
            Type::Quaternion if value.is_none() => self.put([0.0, 0.0, 0.0, 1.0_f32]),
            Type::Quaternion => self.several(&[&Type::F32; 4], value),
            Type::Vector(component, count) => {
                self.several(&vec![&**component; usize::from(*count)], value)
            }
            Type::Array(element, count) => self.several(&vec![&**element; *count], value),
            Type::Tuple(parts) => self.several(&Vec::from_iter(parts), value),
            Type::Optional(inner) => {
                let value = value.filter(|it| !it.is_nil());
                self.put(value.is_some())?;
                value.map_or(Ok(()), |it| self.value(inner, Some(it)))
            }
            Type::Bytes => self.list(&Type::Unsigned(8), value),
            Type::List(element) => self.list(element, value),
            Type::Map(key_type, value_type) => {
                let entries = convert(value, "a Dictionary", as_entries)?;
                self.put(entries.len() as u32)?;
                entries.iter().try_for_each(|(key, value)| {
                    let written = self
                        .value(key_type, Some(key))
                        .and_then(|()| self.value(value_type, Some(value)));
                    written.map_err(|it| format!("[{key}]{it}"))
                })
            }
            Type::Named(_) if self.depth == MAX_DEPTH => {
                Err(": it is nested too deeply".to_owned())
            }
            &Type::Named(number) => {
                self.depth += 1;
                self.named(&self.schema.types[number], value)?;
                self.depth -= 1;
                Ok(())
            }
        }
    }

    fn integer(&mut self, bits: u8, is_signed: bool, value: Given<'_>) -> Outcome {
        let fits = |number: i128| match (bits, is_signed) {
            // A `u64` keeps its bits, as Godot's own do.
            (64, _) | (128, true) => true,
            (_, true) => (-1..=0).contains(&(number >> (bits - 1))),
            (_, false) => number >> bits.min(127) == 0,
        };
        let number = |it: &Variant| match as_text(it).filter(|_| bits == 128) {
            Some(text) if is_signed => text.parse().ok(),
            Some(text) => text.parse().ok().map(u128::cast_signed),
            None => it
                .try_to::<i64>()
                .ok()
                .map(i128::from)
                .filter(|&it| fits(it)),
        };
        let number = convert(
            value,
            &format!(
                "an int that fits {}{bits}",
                if is_signed { 'i' } else { 'u' }
            ),
            number,
        )?;
        self.out
            .extend(&number.to_le_bytes()[..usize::from(bits / 8)]);
        Ok(())
    }

    fn several(&mut self, types: &[&Type], value: Given<'_>) -> Outcome {
        let elements = convert(
            value,
            &format!("a vector or an Array of {}", types.len()),
            |it| as_elements(it).filter(|it| it.len() == types.len()),
        )?;
        (types.iter().enumerate()).try_for_each(|(index, ty)| {
            self.value(ty, elements.get(index))
                .map_err(|it| format!("[{index}]{it}"))
        })
    }

    fn list(&mut self, element: &Type, value: Given<'_>) -> Outcome {
        let elements = convert(value, "an Array", as_elements)?;
        self.put(elements.len() as u32)?;
        (elements.iter().enumerate()).try_for_each(|(index, it)| {
            self.value(element, Some(it))
                .map_err(|it| format!("[{index}]{it}"))
        })
    }

    fn named(&mut self, definition: &Definition, value: Given<'_>) -> Outcome {
        match definition {
            Definition::Struct(_, members) if is_tuple(members) && members.len() == 1 => {
                self.value(&members[0].ty, value)
            }
            Definition::Struct(_, members) if is_tuple(members) => {
                self.several(&Vec::from_iter(members.iter().map(|it| &it.ty)), value)
            }
            Definition::Struct(_, members) => self.members(members, value),
            Definition::Enum(_, variants) => {
                let expected = format!(
                    "one of {}, or a Dictionary from that to its data",
                    listed(variants.iter().map(|it| &it.name))
                );
                let chosen = |it: &Variant| {
                    let (name, data) = match as_entries(it).as_deref() {
                        Some([(name, data)]) => (as_text(name)?, Some(data.clone())),
                        _ => (as_text(it)?, None),
                    };
                    Some((
                        variants.iter().position(|it| {
                            it.name == name && it.data.is_some() == data.is_some()
                        })?,
                        data,
                    ))
                };
                let (tag, data) = convert(value, &expected, chosen)?;
                self.put(tag as u32)?;
                let Some((variant, ty)) = variants
                    .get(tag)
                    .and_then(|it| Some((it, it.data.as_ref()?)))
                else {
                    return Ok(());
                };
                self.value(ty, data.as_ref())
                    .map_err(|it| format!(".{}{it}", variant.name))
            }
        }
    }

    fn members(&mut self, members: &[Member], value: Given<'_>) -> Outcome {
        let mut given = vec![None; members.len()];
        for (key, value) in convert(value, "a Dictionary", as_entries)? {
            let position =
                as_text(&key).and_then(|key| members.iter().position(|it| it.name == key));
            given[position.ok_or_else(|| {
                format!(
                    ": it has no member {key}; it has {}",
                    listed(members.iter().map(|it| &it.name))
                )
            })?] = Some(value);
        }
        (members.iter().zip(given)).try_for_each(|(member, value)| {
            self.value(&member.ty, value.as_ref())
                .map_err(|it| format!(".{}{it}", member.name))
        })
    }
}
