//! The C# types of a game's values, and the methods that read and write them.
//!
//! A value is read over its old one, so that an array or a text is allocated only when it has to be.

use tickwire::reflect::{Definition, Schema, Type, Variant};

use super::MEMBERS;
use crate::bindings::{
    names::{Scope, commas, pascal},
    types::{self, AXES, is_plain, label},
};

pub struct Values<'a> {
    schema: &'a Schema,
    pub named: Vec<String>,
    /// For each named type: the enum of its variants' names, if it has any with data.
    kinds: Vec<String>,
    /// Those that hold themselves are classes.
    is_class: Vec<bool>,
    /// The types that `Reader` and `Writer` have no method for. A position is the number of the generated ones.
    composites: Vec<&'a Type>,
}

fn is_leaf(ty: &Type) -> bool {
    match ty {
        Type::Vector(component, count) => **component == Type::F32 && (2..=4).contains(count),
        Type::Optional(_)
        | Type::Tuple(_)
        | Type::Array(..)
        | Type::List(_)
        | Type::Map(..)
        | Type::Named(_) => false,
        _ => true,
    }
}

impl<'a> Values<'a> {
    pub fn new(schema: &'a Schema, named: Vec<String>, scope: &mut Scope) -> Self {
        let kind = |(name, definition): (&String, &Definition)| match definition {
            Definition::Enum(_, variants) if !is_plain(variants) => {
                scope.claim(format!("{name}Kind"))
            }
            _ => String::new(),
        };
        Self {
            schema,
            kinds: named.iter().zip(&schema.types).map(kind).collect(),
            named,
            is_class: types::boxed(schema),
            composites: types::all(schema)
                .into_iter()
                .filter(|it| !is_leaf(it))
                .collect(),
        }
    }

    pub fn ty(&self, ty: &Type) -> String {
        let integer = |names: [&str; 4], bits: u8| {
            names
                .get(bits.ilog2() as usize - 3)
                .map_or("global::System.Numerics.BigInteger", |it| it)
                .to_owned()
        };
        match ty {
            Type::Bool => "bool".to_owned(),
            Type::Button => "InputButton".to_owned(),
            &Type::Unsigned(bits) => integer(["byte", "ushort", "uint", "ulong"], bits),
            &Type::Signed(bits) => integer(["sbyte", "short", "int", "long"], bits),
            Type::F32 => "float".to_owned(),
            Type::F64 => "double".to_owned(),
            Type::Char => "int".to_owned(),
            Type::Peer => "uint".to_owned(),
            Type::Text => "string".to_owned(),
            Type::Bytes => "byte[]".to_owned(),
            Type::Id(_) => "EntityId".to_owned(),
            Type::Quaternion => "Quaternion".to_owned(),
            Type::Vector(_, count) if is_leaf(ty) => format!("Vector{count}"),
            Type::Vector(component, count @ 2..=4) => {
                format!(
                    "({})",
                    commas(AXES[..usize::from(*count)].iter().map(|it| format!(
                        "{} {}",
                        self.ty(component),
                        pascal(it)
                    )))
                )
            }
            Type::Vector(element, _) | Type::Array(element, _) | Type::List(element) => {
                format!("{}[]", self.ty(element))
            }
            Type::Map(key, value) => format!("({} Key, {} Value)[]", self.ty(key), self.ty(value)),
            Type::Optional(inner) => format!("{}?", self.ty(inner)),
            Type::Tuple(parts) => match &parts[..] {
                [] => "global::System.ValueTuple".to_owned(),
                [only] => format!("global::System.ValueTuple<{}>", self.ty(only)),
                _ => format!("({})", commas(parts.iter().map(|it| self.ty(it)))),
            },
            &Type::Named(number) => self.named[number].clone(),
        }
    }

    /// The statement that reads into a `place`.
    pub fn read(&self, ty: &Type, place: &str) -> String {
        match self.composites.iter().position(|it| *it == ty) {
            Some(number) => format!("Codec.Read{number}(reader, ref {place});"),
            None => format!("reader.Read(ref {place}{});", signedness(ty)),
        }
    }

    pub fn write(&self, ty: &Type, value: &str) -> String {
        match self.composites.iter().position(|it| *it == ty) {
            Some(number) => format!("Codec.Write{number}(writer, {value});"),
            None => format!("writer.Write({value}{});", signedness(ty)),
        }
    }

    /// Declares the structs and enums.
    pub fn declare(&self, out: &mut String) {
        for (number, definition) in self.schema.types.iter().enumerate() {
            let (name, members) = (&self.named[number], self.members(number));
            let keyword = if self.is_class[number] {
                "sealed class"
            } else {
                "struct"
            };
            match definition {
                Definition::Struct(_, fields) => {
                    let fields = members
                        .iter()
                        .zip(fields)
                        .map(|(name, it)| format!("        public {} {name};\n", self.ty(&it.ty)));
                    line!(
                        out,
                        "    public {keyword} {name}\n    {{\n{}    }}\n",
                        fields.collect::<String>()
                    );
                }
                Definition::Enum(_, variants) if is_plain(variants) => {
                    line!(out, "    public enum {name} {{ {} }}\n", commas(members))
                }
                Definition::Enum(_, variants) => self.declare_union(number, keyword, variants, out),
            }
        }
    }

    fn declare_union(&self, number: usize, keyword: &str, variants: &[Variant], out: &mut String) {
        let (name, kind, members) = (
            &self.named[number],
            &self.kinds[number],
            self.members(number),
        );
        let mut scope = Scope::new(&format!("{MEMBERS} Kind {name} {}", members.join(" ")));
        line!(out, "    public enum {kind} {{ {} }}\n", members.join(", "));
        line!(
            out,
            "    /// <summary>One of several variants. Only the member that <c>Kind</c> names has a value.</summary>"
        );
        line!(
            out,
            "    public {keyword} {name}\n    {{\n        internal {kind} _kind;\n        public {kind} Kind => _kind;"
        );
        for (tag, (member, variant)) in members.iter().zip(variants).enumerate() {
            let make = format!(
                "public static {name} {}",
                scope.claim(format!("New{member}"))
            );
            match variant.data.as_ref().map(|it| self.ty(it)) {
                Some(ty) => {
                    line!(
                        out,
                        "\n        internal {ty} _data{tag};\n        public {ty} {member} => _data{tag};"
                    );
                    line!(
                        out,
                        "        {make}({ty} value) => new {name} {{ _kind = ({kind}){tag}, _data{tag} = value }};"
                    );
                }
                None => line!(
                    out,
                    "\n        {make}() => new {name} {{ _kind = ({kind}){tag} }};"
                ),
            }
        }
        line!(out, "    }}\n");
    }

    /// The names of a named type's fields or variants.
    fn members(&self, number: usize) -> Vec<String> {
        let taken = |more| Scope::new(&format!("{MEMBERS} {more} {}", self.named[number]));
        let (mut scope, names): (_, Vec<_>) = match &self.schema.types[number] {
            Definition::Struct(_, members) => (
                taken(""),
                members.iter().map(|it| label(it, members)).collect(),
            ),
            Definition::Enum(_, all) => (
                if is_plain(all) {
                    Scope::new("")
                } else {
                    taken("Kind")
                },
                all.iter().map(|it| &*it.name).collect(),
            ),
        };
        names
            .into_iter()
            .map(|it| scope.claim(pascal(it)))
            .collect()
    }

    /// Writes the class that has a pair of methods for each composite.
    pub fn write_codec(&self, out: &mut String) {
        line!(out, "    internal static class Codec\n    {{");
        for (number, composite) in self.composites.iter().enumerate() {
            let (ty, [read, write]) = (self.ty(composite), self.bodies(composite));
            line!(
                out,
                "        internal static void Read{number}(Reader reader, ref {ty} value) {{ {read} }}"
            );
            line!(
                out,
                "        internal static void Write{number}(Writer writer, {ty} value) {{ {write} }}"
            );
        }
        line!(out, "    }}");
    }

    fn bodies(&self, ty: &Type) -> [String; 2] {
        match ty {
            Type::Vector(component, count @ 2..=4) => self.items(
                std::iter::repeat_n(&**component, usize::from(*count)),
                "value",
            ),
            Type::Vector(element, count) => self.array(
                self.each([(&**element, "value[i]".to_owned())]),
                Some(usize::from(*count)),
            ),
            Type::Array(element, count) => self.array(
                self.each([(&**element, "value[i]".to_owned())]),
                Some(*count),
            ),
            Type::List(element) => {
                self.array(self.each([(&**element, "value[i]".to_owned())]), None)
            }
            Type::Map(key, value) => self.array(self.items([&**key, value], "value[i]"), None),
            Type::Tuple(parts) => self.items(parts, "value"),
            Type::Optional(inner) => {
                let (ty, [read, write]) =
                    (self.ty(inner), self.each([(&**inner, "inner".to_owned())]));
                let take = format!("{ty} inner = value ?? default({ty});");
                [
                    format!(
                        "if (reader.Flag()) {{ {take} {read} value = inner; }} else {{ value = null; }}"
                    ),
                    format!("writer.Write(value != null); if (value != null) {{ {take} {write} }}"),
                ]
            }
            &Type::Named(number) => self.named_bodies(number),
            _ => Default::default(),
        }
    }

    fn named_bodies(&self, number: usize) -> [String; 2] {
        let (name, kind) = (&self.named[number], &self.kinds[number]);
        let [read, write] = match &self.schema.types[number] {
            Definition::Struct(_, fields) => self.each(
                fields
                    .iter()
                    .zip(self.members(number))
                    .map(|(it, name)| (&it.ty, format!("value.{name}"))),
            ),
            Definition::Enum(_, variants) if is_plain(variants) => [
                format!("value = ({name})reader.Count();"),
                "writer.Write((int)value);".to_owned(),
            ],
            Definition::Enum(_, variants) => {
                let mut cases = [String::new(), String::new()];
                for (tag, data) in variants
                    .iter()
                    .enumerate()
                    .filter_map(|(tag, it)| Some((tag, it.data.as_ref()?)))
                {
                    for (cases, code) in cases
                        .iter_mut()
                        .zip(self.each([(data, format!("value._data{tag}"))]))
                    {
                        *cases += &format!("case {tag}: {code} break; ");
                    }
                }
                let [read, write] = cases.map(|it| format!("switch ((int)value._kind) {{ {it}}}"));
                [
                    format!(
                        "var kind = ({kind})reader.Count(); if (kind != value._kind) {{ value = new {name} {{ _kind = kind }}; }} {read}"
                    ),
                    format!("writer.Write((int)value._kind); {write}"),
                ]
            }
        };
        match self.is_class[number] {
            true => [
                format!("value ??= new {name}(); {read}"),
                format!("writer.Enter(value); {write} writer.Leave();"),
            ],
            false => [read, write],
        }
    }

    /// Reads, and writes, each of these places in turn.
    fn each<'t>(&self, places: impl IntoIterator<Item = (&'t Type, String)>) -> [String; 2] {
        let code = places
            .into_iter()
            .map(|(ty, place)| (self.read(ty, &place), self.write(ty, &place)));
        <[Vec<_>; 2]>::from(code.unzip()).map(|it| it.join(" "))
    }

    fn items<'t>(&self, parts: impl IntoIterator<Item = &'t Type>, tuple: &str) -> [String; 2] {
        self.each(
            parts
                .into_iter()
                .zip(1..)
                .map(|(ty, number)| (ty, format!("{tuple}.Item{number}"))),
        )
    }

    fn array(&self, [read, write]: [String; 2], count: Option<usize>) -> [String; 2] {
        let (length, start) = match count {
            Some(count) => (
                count.to_string(),
                format!("value = Writer.Exactly(value, {count});"),
            ),
            None => (
                "reader.Count()".to_owned(),
                "value = writer.Counted(value);".to_owned(),
            ),
        };
        let each = "for (int i = 0; i < value.Length; i++)";
        [
            format!("Reader.Resize(ref value, {length}); {each} {{ {read} }}"),
            format!("{start} {each} {{ {write} }}"),
        ]
    }
}

/// The further argument that tells the two integers of 128 bits apart.
fn signedness(ty: &Type) -> &'static str {
    match ty {
        Type::Unsigned(128) => ", isUnsigned: true",
        Type::Signed(128) => ", isUnsigned: false",
        _ => "",
    }
}
