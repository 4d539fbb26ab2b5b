//! The table of the structs and enums that a protocol mentions.

use std::any::TypeId;
use std::collections::BTreeMap;

use super::{Evolution, Shape};

/// A field of a struct or of an enum's variant.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    /// Its name, or its index in a tuple struct.
    pub name: String,
    /// Its layout.
    pub shape: Shape,
}

impl Field {
    /// A field with this name and layout.
    pub fn new(name: &str, shape: Shape) -> Self {
        let name = name.to_owned();
        Self { name, shape }
    }
}

/// A variant of an enum. Its tag is its position, whatever its discriminant.
#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    /// Its name.
    pub name: String,
    /// The fields that are sent, in order.
    pub fields: Vec<Field>,
}

impl Variant {
    /// A variant with this name and these fields.
    pub fn new(name: &str, fields: impl Into<Vec<Field>>) -> Self {
        Self {
            name: name.to_owned(),
            fields: fields.into(),
        }
    }
}

/// What a [`Shape::Named`] stands for.
#[derive(Clone, Debug, PartialEq)]
pub enum Definition {
    /// Each field in turn.
    Struct(Vec<Field>),
    /// A tag word, then the fields of that variant.
    Enum(Vec<Variant>),
}

/// The named structs and enums of a protocol.
///
/// A name is the type's own, with its generic arguments: `Pair<u8, 4>`. When several types share
/// one, those met later are `Pair#2`, `Pair#3` and so on. No name depends on a crate, a module
/// path or the compiler.
#[derive(Clone, Debug, Default)]
pub struct Types {
    definitions: BTreeMap<String, Definition>,
    names: BTreeMap<TypeId, String>,
    /// By name, in a table that describes saves.
    pub evolutions: Option<BTreeMap<String, Evolution>>,
}

impl Types {
    /// A table of types that are known only by their definitions.
    pub(crate) fn of<'a>(definitions: impl Iterator<Item = (&'a str, Definition)>) -> Self {
        Self {
            definitions: definitions
                .map(|(name, it)| (name.to_owned(), it))
                .collect(),
            ..Self::default()
        }
    }

    /// A table in which values are described as they are saved: with no codecs.
    pub fn for_saves() -> Self {
        Self {
            evolutions: Some(BTreeMap::new()),
            ..Self::default()
        }
    }

    /// Whether it is such a table.
    pub fn is_for_saves(&self) -> bool {
        self.evolutions.is_some()
    }

    /// The shape that refers to `T`. The first call for a type runs `define`, which may mention
    /// `T` again.
    pub fn define<T: 'static>(
        &mut self,
        name: &str,
        arguments: &[String],
        define: impl FnOnce(&mut Self) -> Definition,
    ) -> Shape {
        if let Some(known) = self.names.get(&TypeId::of::<T>()) {
            return Shape::Named(known.clone());
        }
        let plain = match arguments {
            [] => name.to_owned(),
            _ => format!("{name}<{}>", arguments.join(", ")),
        };
        let mut name = plain.clone();
        let mut number = 1;
        while self.definitions.contains_key(&name) {
            number += 1;
            name = format!("{plain}#{number}");
        }
        // The name is taken before `define` runs, so that a namesake inside it gets another.
        self.names.insert(TypeId::of::<T>(), name.clone());
        self.definitions
            .insert(name.clone(), Definition::Struct(Vec::new()));
        let definition = define(self);
        self.definitions.insert(name.clone(), definition);
        Shape::Named(name)
    }

    /// The definition behind a [`Shape::Named`].
    pub fn get(&self, name: &str) -> Option<&Definition> {
        self.definitions.get(name)
    }

    /// A key and a value for each field and variant, such as `("type Controls.jump", "2: button")`
    /// and `("type Order::Move", "1: { to: vec2<f32> }")`. A type with none has one line of its own.
    pub fn lines(&self) -> Vec<(String, String)> {
        let mut lines = Vec::new();
        for (name, definition) in &self.definitions {
            match definition {
                Definition::Struct(fields) if fields.is_empty() => {
                    lines.push((format!("type {name}"), "empty struct".to_owned()));
                }
                Definition::Enum(variants) if variants.is_empty() => {
                    lines.push((format!("type {name}"), "empty enum".to_owned()));
                }
                Definition::Struct(fields) => {
                    lines.extend(fields.iter().enumerate().map(|(position, field)| {
                        let key = format!("type {name}.{}", field.name);
                        (key, format!("{position}: {}", field.shape))
                    }));
                }
                Definition::Enum(variants) => {
                    lines.extend(variants.iter().enumerate().map(|(tag, variant)| {
                        let key = format!("type {name}::{}", variant.name);
                        (key, format!("{tag}: {}", braced(&variant.fields)))
                    }));
                }
            }
        }
        lines
    }
}

/// Tables are equal when they describe the same protocol, whichever Rust types filled them.
impl PartialEq for Types {
    fn eq(&self, other: &Self) -> bool {
        self.definitions == other.definitions
    }
}

fn braced(fields: &[Field]) -> String {
    if fields.is_empty() {
        return "{}".to_owned();
    }
    let fields: Vec<_> = fields
        .iter()
        .map(|field| format!("{}: {}", field.name, field.shape))
        .collect();
    format!("{{ {} }}", fields.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    struct First;
    struct Second;

    fn chain(types: &mut Types) -> Shape {
        types.define::<First>("Chain", &[], |types| {
            Definition::Enum(vec![
                Variant::new("End", []),
                Variant::new("Link", [Field::new("0", chain(types))]),
            ])
        })
    }

    #[test]
    fn recursive_types_and_namesakes_get_their_own_lines() {
        let mut types = Types::default();
        assert_eq!(chain(&mut types), chain(&mut types));
        types.define::<Second>("Chain", &[], |_| {
            Definition::Struct(vec![Field::new("gold", Shape::Bool)])
        });
        let expected = [
            ("type Chain::End", "0: {}"),
            ("type Chain::Link", "1: { 0: Chain }"),
            ("type Chain#2.gold", "0: bool"),
        ];
        assert_eq!(types.lines(), expected.map(|(k, v)| (k.into(), v.into())));
    }
}
