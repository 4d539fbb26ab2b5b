//! What the generators need to know about a schema's types.

use std::collections::HashSet;

use tickwire::reflect::{Definition, Member, Schema, Type, Variant};

/// The members of a vector of up to four components.
pub const AXES: [&str; 4] = ["x", "y", "z", "w"];

/// The name of a struct or an enum.
pub fn name_of(definition: &Definition) -> &str {
    let (Definition::Struct(name, _) | Definition::Enum(name, _)) = definition;
    name
}

/// Whether an enum is only a choice of names.
pub fn is_plain(variants: &[Variant]) -> bool {
    variants.iter().all(|it| it.data.is_none())
}

/// What to call a member. The one field of a tuple struct is its value.
pub fn label<'a>(member: &'a Member, all: &[Member]) -> &'a str {
    if all.len() == 1 && member.name == "0" {
        "value"
    } else {
        &member.name
    }
}

/// The types that one is made of.
pub fn parts<'a>(schema: &'a Schema, ty: &'a Type) -> Vec<&'a Type> {
    match ty {
        Type::Vector(inner, _)
        | Type::Optional(inner)
        | Type::Array(inner, _)
        | Type::List(inner) => vec![inner],
        Type::Map(key, value) => vec![key, value],
        Type::Tuple(parts) => parts.iter().collect(),
        &Type::Named(number) => match &schema.types[number] {
            Definition::Struct(_, members) => members.iter().map(|it| &it.ty).collect(),
            Definition::Enum(_, variants) => variants.iter().flat_map(|it| &it.data).collect(),
        },
        _ => Vec::new(),
    }
}

/// Every type that a game's input, fields and calls reach, once each.
pub fn all(schema: &Schema) -> Vec<&Type> {
    let mut roots = vec![&schema.input];
    for entity in &schema.entities {
        roots.extend(entity.fields.iter().map(|it| &it.ty));
        roots.extend(
            entity
                .calls
                .iter()
                .flat_map(|call| call.arguments.iter().map(|it| &it.ty).chain(&call.reply)),
        );
    }
    reach(schema, roots, |_| true)
}

/// For each named type: whether it can hold itself outside any list, which in Rust takes a `Box`.
pub fn boxed(schema: &Schema) -> Vec<bool> {
    let holds_itself = |ty: Type| {
        let is_inline = |it: &Type| !matches!(it, Type::List(_) | Type::Map(..));
        reach(schema, parts(schema, &ty), is_inline).contains(&&ty)
    };
    (0..schema.types.len())
        .map(Type::Named)
        .map(holds_itself)
        .collect()
}

fn reach<'a>(
    schema: &'a Schema,
    mut rest: Vec<&'a Type>,
    enters: impl Fn(&Type) -> bool,
) -> Vec<&'a Type> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    rest.reverse();
    while let Some(ty) = rest.pop() {
        if enters(ty) && seen.insert(ty) {
            found.push(ty);
            rest.extend(parts(schema, ty).into_iter().rev());
        }
    }
    found
}
