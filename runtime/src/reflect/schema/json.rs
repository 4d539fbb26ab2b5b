//! A schema as JSON, for a language that has no bindings.

use serde_json::{Value, json};

use super::{Call, Definition, EntityType, Field, Member, Schema, Type};

impl Schema {
    /// The same lists and names as JSON. A type is a word such as `"u16"`, or an object whose one key
    /// says what it is, such as `{"list": "text"}` or `{"array": ["f32", 3]}`.
    pub fn to_json(&self) -> String {
        let (entities, types) = (each(&self.entities, entity), each(&self.types, definition));
        json!({ "name": self.name, "input": ty(&self.input), "entities": entities, "types": types })
            .to_string()
    }
}

fn each<T>(list: &[T], convert: impl Fn(&T) -> Value) -> Value {
    list.iter().map(convert).collect()
}

fn entity(entity: &EntityType) -> Value {
    let field = |it: &Field| json!({ "name": it.name, "type": ty(&it.ty), "is_owner_written": it.is_owner_written });
    let call = |it: &Call| {
        let (arguments, reply) = (each(&it.arguments, member), it.reply.as_ref().map(ty));
        json!({ "name": it.name, "is_to_server": it.is_to_server, "arguments": arguments, "reply": reply })
    };
    let (fields, calls) = (each(&entity.fields, field), each(&entity.calls, call));
    json!({ "name": entity.name, "fields": fields, "parts": entity.parts, "calls": calls })
}

fn definition(definition: &Definition) -> Value {
    match definition {
        Definition::Struct(name, members) => {
            json!({ "name": name, "struct": each(members, member) })
        }
        Definition::Enum(name, variants) => {
            let variants = each(
                variants,
                |it| json!({ "name": it.name, "data": it.data.as_ref().map(ty) }),
            );
            json!({ "name": name, "enum": variants })
        }
    }
}

fn member(member: &Member) -> Value {
    json!({ "name": member.name, "type": ty(&member.ty) })
}

fn ty(of: &Type) -> Value {
    match of {
        Type::Bool => json!("bool"),
        Type::Button => json!("button"),
        Type::Unsigned(bits) => json!(format!("u{bits}")),
        Type::Signed(bits) => json!(format!("i{bits}")),
        Type::F32 => json!("f32"),
        Type::F64 => json!("f64"),
        Type::Char => json!("char"),
        Type::Text => json!("text"),
        Type::Bytes => json!("bytes"),
        Type::Peer => json!("peer"),
        Type::Quaternion => json!("rotation"),
        Type::Id(kind) => json!({ "id": kind }),
        Type::Vector(component, count) => json!({ "vector": [ty(component), count] }),
        Type::Optional(inner) => json!({ "option": ty(inner) }),
        Type::Tuple(parts) => json!({ "tuple": each(parts, ty) }),
        Type::Array(element, count) => json!({ "array": [ty(element), count] }),
        Type::List(element) => json!({ "list": ty(element) }),
        Type::Map(key, value) => json!({ "map": [ty(key), ty(value)] }),
        Type::Named(number) => json!({ "named": number }),
    }
}
