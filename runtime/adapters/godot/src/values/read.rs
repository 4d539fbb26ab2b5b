//! Makes a variant of the bytes that the library gives.

use godot::prelude::*;
use tickwire::{
    AnyId, Button,
    reflect::{Definition, Flat, Schema, Type},
};

use super::{id_to_vector, is_tuple};

/// Takes the next value. Nil if it is not there.
pub(crate) fn read(schema: &Schema, ty: &Type, bytes: &mut &[u8]) -> Variant {
    Reader {
        schema,
        bytes,
        is_read_only: false,
    }
    .value(ty)
    .unwrap_or_default()
}

/// The same for a field, whose arrays and dictionaries every script shares.
pub(crate) fn read_only(schema: &Schema, ty: &Type, bytes: &mut &[u8]) -> Variant {
    Reader {
        schema,
        bytes,
        is_read_only: true,
    }
    .value(ty)
    .unwrap_or_default()
}

struct Reader<'a, 'b> {
    schema: &'a Schema,
    bytes: &'a mut &'b [u8],
    is_read_only: bool,
}

impl Reader<'_, '_> {
    fn take<T: Flat>(&mut self) -> Option<T> {
        T::read(self.bytes)
    }

    fn value(&mut self, ty: &Type) -> Option<Variant> {
        let value = self.changeable(ty)?;
        if self.is_read_only
            && matches!(
                value.get_type(),
                VariantType::ARRAY | VariantType::DICTIONARY
            )
        {
            value.call("make_read_only", &[]);
        }
        Some(value)
    }

    fn changeable(&mut self, ty: &Type) -> Option<Variant> {
        Some(match ty {
            Type::Bool => self.take::<bool>()?.to_variant(),
            Type::Button => self.take::<Button>()?.is_held().to_variant(),
            Type::Unsigned(128) => self.take::<u128>()?.to_string().to_variant(),
            Type::Signed(128) => self.take::<i128>()?.to_string().to_variant(),
            Type::Unsigned(_) | Type::Signed(_) | Type::Peer => self.integer(ty)?.to_variant(),
            Type::F32 => self.take::<f32>()?.to_variant(),
            Type::F64 => self.take::<f64>()?.to_variant(),
            Type::Char => text(&self.take::<char>()?.to_string()),
            Type::Text => text(&self.take::<String>()?),
            Type::Id(_) => id_to_vector(self.take::<AnyId>()?).to_variant(),
            Type::Quaternion => self
                .take()
                .map(|[x, y, z, w]: [f32; 4]| {
                    Quaternion::new(x as real, y as real, z as real, w as real)
                })?
                .to_variant(),
            Type::Vector(component, count) => self.vector(component, *count)?,
            Type::Optional(_) if !self.take::<bool>()? => Variant::nil(),
            Type::Optional(inner) => self.value(inner)?,
            Type::Tuple(parts) => self.array(parts)?,
            Type::Array(element, count) => self.array(std::iter::repeat_n(&**element, *count))?,
            Type::List(element) if **element != Type::Unsigned(8) => {
                let count = self.take::<u32>()?;
                self.array(std::iter::repeat_n(&**element, count as usize))?
            }
            Type::List(_) | Type::Bytes => {
                PackedByteArray::from(self.take::<Vec<u8>>()?).to_variant()
            }
            Type::Map(key, value) => {
                let mut map = VarDictionary::new();
                for _ in 0..self.take::<u32>()? {
                    map.set(&self.value(key)?, &self.value(value)?);
                }
                map.to_variant()
            }
            &Type::Named(number) => self.named(&self.schema.types[number])?,
        })
    }

    /// A `u64` keeps its bits, as Godot's own do.
    fn integer(&mut self, ty: &Type) -> Option<i64> {
        match ty {
            Type::Unsigned(8) => self.take::<u8>().map(i64::from),
            Type::Unsigned(16) => self.take::<u16>().map(i64::from),
            Type::Unsigned(32) | Type::Peer => self.take::<u32>().map(i64::from),
            Type::Signed(8) => self.take::<i8>().map(i64::from),
            Type::Signed(16) => self.take::<i16>().map(i64::from),
            Type::Signed(32) => self.take::<i32>().map(i64::from),
            _ => self.take(),
        }
    }

    /// One of Godot's vectors, if that can hold it exactly.
    fn vector(&mut self, component: &Type, count: u8) -> Option<Variant> {
        let is_float = *component == Type::F32;
        if !(2..=4).contains(&count)
            || !(is_float || matches!(component, Type::Signed(..=32) | Type::Unsigned(..=16)))
        {
            return self.array(std::iter::repeat_n(component, count.into()));
        }
        let (mut floats, mut integers) = (Vector4::ZERO.to_array(), [0; 4]);
        for axis in 0..usize::from(count) {
            match is_float {
                true => floats[axis] = self.take::<f32>()? as real,
                false => integers[axis] = self.integer(component)? as i32,
            }
        }
        let ([x, y, z, w], [i, j, k, l]) = (floats, integers);
        Some(match (is_float, count) {
            (true, 2) => Vector2::new(x, y).to_variant(),
            (true, 3) => Vector3::new(x, y, z).to_variant(),
            (true, _) => Vector4::new(x, y, z, w).to_variant(),
            (false, 2) => Vector2i::new(i, j).to_variant(),
            (false, 3) => Vector3i::new(i, j, k).to_variant(),
            (false, _) => Vector4i::new(i, j, k, l).to_variant(),
        })
    }

    fn array<'t>(&mut self, types: impl IntoIterator<Item = &'t Type>) -> Option<Variant> {
        types
            .into_iter()
            .map(|it| self.value(it))
            .collect::<Option<VarArray>>()
            .map(|it| it.to_variant())
    }

    fn named(&mut self, definition: &Definition) -> Option<Variant> {
        let mut map = VarDictionary::new();
        match definition {
            Definition::Struct(_, members) if is_tuple(members) && members.len() == 1 => {
                return self.value(&members[0].ty);
            }
            Definition::Struct(_, members) if is_tuple(members) => {
                return self.array(members.iter().map(|it| &it.ty));
            }
            Definition::Struct(_, members) => {
                for member in members {
                    map.set(&member.name.to_variant(), &self.value(&member.ty)?);
                }
            }
            Definition::Enum(_, variants) => {
                let variant = variants.get(self.take::<u32>()? as usize)?;
                let Some(data) = &variant.data else {
                    return Some(variant.name.to_variant());
                };
                map.set(&variant.name.to_variant(), &self.value(data)?);
            }
        }
        Some(map.to_variant())
    }
}

/// Godot would end a text at a zero, and drop a byte order mark from the start of UTF-8.
fn text(text: &str) -> Variant {
    let letters = Vec::from_iter(text.chars().map(|it| {
        if it == '\0' {
            char::REPLACEMENT_CHARACTER
        } else {
            it
        }
    }));
    GString::from(&letters[..]).to_variant()
}
