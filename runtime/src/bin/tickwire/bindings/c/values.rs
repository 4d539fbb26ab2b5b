//! The C types of a game's values, and the functions that read and write them.

use std::collections::{HashMap, HashSet};

use tickwire::reflect::{Definition, Schema, Type, Variant};

use super::Names;
use crate::bindings::{
    names::{commas, pascal},
    types::{self, AXES, is_plain, label, name_of},
};

/// Longer names of unnamed types are cut short, and told apart by numbers.
const MAX_NAME_CHARS: usize = 48;

pub struct Values<'a> {
    schema: &'a Schema,
    /// The named types that hold themselves, which are always reached through a pointer.
    is_boxed: Vec<bool>,
    /// The types that `tickwire_flat.h` does not have.
    composites: Vec<&'a Type>,
    /// The names of each: its own, and those of the functions that read and write it.
    names: HashMap<&'a Type, [String; 3]>,
}

/// The members of a struct, and the statements that read and write them.
type Layout = [String; 3];

/// The C type of what `tickwire_flat.h` has, and the end of its functions' names.
fn leaf(ty: &Type) -> Option<(String, String)> {
    let own = |name: &str| (format!("tickwire_{name}"), name.to_owned());
    let plain = |ty: &str, name: &str| (ty.to_owned(), name.to_owned());
    Some(match ty {
        Type::Bool => plain("bool", "bool"),
        Type::Button => own("button"),
        Type::Unsigned(128) => own("u128"),
        Type::Signed(128) => own("i128"),
        Type::Unsigned(bits) => (format!("uint{bits}_t"), format!("u{bits}")),
        Type::Signed(bits) => (format!("int{bits}_t"), format!("i{bits}")),
        Type::Char | Type::Peer => plain("uint32_t", "u32"),
        Type::F32 => plain("float", "f32"),
        Type::F64 => plain("double", "f64"),
        Type::Text => own("text"),
        Type::Bytes => own("bytes"),
        Type::Id(_) => own("id"),
        Type::Quaternion => own("vec4"),
        Type::Vector(component, count @ 2..=4) if **component == Type::F32 => {
            own(&format!("vec{count}"))
        }
        _ => return None,
    })
}

/// Names a type after what it is made of.
fn spell(schema: &Schema, ty: &Type) -> String {
    let start = match ty {
        &Type::Named(number) => return pascal(name_of(&schema.types[number])),
        _ if leaf(ty).is_some() => return leaf(ty).unwrap_or_default().1,
        Type::Vector(_, count) => format!("vec{count}"),
        Type::Array(_, count) => format!("array{count}"),
        Type::Optional(_) => "option".to_owned(),
        Type::List(_) => "list".to_owned(),
        Type::Map(..) => "map".to_owned(),
        _ => "tuple".to_owned(),
    };
    let parts: String = types::parts(schema, ty)
        .into_iter()
        .map(|it| format!("_{}", spell(schema, it)))
        .collect();
    (start + &parts).chars().take(MAX_NAME_CHARS).collect()
}

impl<'a> Values<'a> {
    pub fn new(schema: &'a Schema, names: &mut Names) -> Self {
        let composites = Vec::from_iter(
            types::all(schema)
                .into_iter()
                .filter(|it| leaf(it).is_none()),
        );
        let name = |&ty: &&'a Type| {
            let name = spell(schema, ty);
            (
                ty,
                ["", "read_", "write_"].map(|verb| names.name(&format!("{verb}{name}"))),
            )
        };
        Self {
            schema,
            is_boxed: types::boxed(schema),
            names: composites.iter().map(name).collect(),
            composites,
        }
    }

    fn is_pointer(&self, ty: &Type) -> bool {
        matches!(*ty, Type::Named(number) if self.is_boxed[number])
    }

    pub fn ty(&self, ty: &Type) -> String {
        match leaf(ty) {
            Some((name, _)) => name,
            None if self.is_pointer(ty) => format!("const {} *", self.names[ty][0]),
            None => self.names[ty][0].clone(),
        }
    }

    /// The statement that reads into a `place`.
    pub fn read(&self, ty: &Type, place: &str) -> String {
        let function = leaf(ty).map_or_else(
            || self.names[ty][1].clone(),
            |it| format!("tickwire_read_{}", it.1),
        );
        format!("{function}(reader, &{place});")
    }

    pub fn write(&self, ty: &Type, place: &str) -> String {
        let function = leaf(ty).map_or_else(
            || self.names[ty][2].clone(),
            |it| format!("tickwire_write_{}", it.1),
        );
        format!("{function}(writer, &{place});")
    }

    /// Writes every composite, after those that it holds, and then their functions.
    pub fn declare(&self, names: &mut Names, out: &mut String) {
        let (mut done, mut ordered) = (HashSet::new(), Vec::new());
        for &ty in &self.composites {
            self.sort(ty, &mut done, &mut ordered);
            let name = &self.names[ty][0];
            match self.variants(ty).filter(|it| is_plain(it)) {
                Some(variants) => line!(
                    out,
                    "typedef enum {{ {} }} {name};",
                    self.tags(ty, variants, names)
                ),
                None => line!(out, "typedef struct {name} {name};"),
            }
        }
        let [mut entries, mut prototypes, mut functions] = Layout::default();
        for ty in ordered {
            let ([name, reader, writer], [mut read, mut write]) =
                (&self.names[ty], self.define(ty, names, out, &mut entries));
            let (mut place, full) = ("value", self.ty(ty));
            if self.is_pointer(ty) {
                read = format!(
                    "{name} *value = ({name} *)tickwire_room(reader, 1, sizeof *value); *place = value; if (value == NULL) return; {read}"
                );
                write = format!(
                    "{full}value = *place; if (!tickwire_expect(writer, value)) return; {write}"
                );
                place = "place";
            }
            for (signature, body) in [
                (
                    format!(
                        "static inline void {reader}(tickwire_reader *reader, {full} *{place})"
                    ),
                    read,
                ),
                (
                    format!(
                        "static inline void {writer}(tickwire_writer *writer, {full} const *{place})"
                    ),
                    write,
                ),
            ] {
                line!(prototypes, "{signature};");
                line!(functions, "{signature} {{ {body} }}");
            }
        }
        out.extend([&entries, "\n", &prototypes, "\n", &functions]);
    }

    fn sort(&self, ty: &'a Type, done: &mut HashSet<&'a Type>, ordered: &mut Vec<&'a Type>) {
        if leaf(ty).is_none() && done.insert(ty) {
            if !matches!(ty, Type::List(_) | Type::Map(..)) {
                let held = types::parts(self.schema, ty)
                    .into_iter()
                    .filter(|it| !self.is_pointer(it));
                held.for_each(|it| self.sort(it, done, ordered));
            }
            ordered.push(ty);
        }
    }

    fn variants(&self, ty: &Type) -> Option<&'a [Variant]> {
        let &Type::Named(number) = ty else {
            return None;
        };
        let Definition::Enum(_, variants) = &self.schema.types[number] else {
            return None;
        };
        Some(variants)
    }

    fn tags(&self, ty: &Type, variants: &[Variant], names: &mut Names) -> String {
        let variants = variants
            .iter()
            .map(|it| &*it.name)
            .chain(variants.is_empty().then_some("never"));
        commas(variants.map(|it| names.constant(&format!("{} {it}", spell(self.schema, ty)))))
    }

    /// Defines a composite's struct, and returns the statements that read and write one.
    fn define(
        &self,
        ty: &Type,
        names: &mut Names,
        out: &mut String,
        entries: &mut String,
    ) -> [String; 2] {
        let name = &self.names[ty][0];
        let [members, read, write] = match ty {
            Type::Vector(component, count @ 2..=4) => self.members(
                AXES[..usize::from(*count)]
                    .iter()
                    .map(|&it| (it.to_owned(), &**component)),
            ),
            Type::Vector(element, count) => self.array(element, usize::from(*count)),
            Type::Array(element, count) => self.array(element, *count),
            Type::Tuple(parts) => self.members(
                parts
                    .iter()
                    .enumerate()
                    .map(|(number, it)| (format!("item{number}"), it)),
            ),
            Type::Optional(inner) => {
                let [member, read, write] = self.members([("value".to_owned(), &**inner)]);
                let [flag, read_flag, write_flag] =
                    self.members([("is_some".to_owned(), &Type::Bool)]);
                let guarded = |flag, code| format!("{flag} if (value->is_some) {code}");
                [
                    flag + &member,
                    guarded(read_flag, read),
                    guarded(write_flag, write),
                ]
            }
            Type::List(element) => self.list(&self.ty(element), &[(element, "")]),
            Type::Map(key, value) => {
                // It is defined last, since it may hold the type that holds the map.
                let entry = names.name(&format!("{}_entry", spell(self.schema, ty)));
                line!(out, "\ntypedef struct {entry} {entry};");
                line!(
                    entries,
                    "\nstruct {entry} {{\n    {} key;\n    {} value;\n}};",
                    self.ty(key),
                    self.ty(value)
                );
                self.list(&entry, &[(key, ".key"), (value, ".value")])
            }
            &Type::Named(number) => match &self.schema.types[number] {
                Definition::Struct(_, fields) => {
                    let members = names.locals("", fields.iter().map(|it| label(it, fields)));
                    self.members(members.into_iter().zip(fields.iter().map(|it| &it.ty)))
                }
                Definition::Enum(_, variants) if is_plain(variants) => {
                    return [
                        format!("*value = ({name})tickwire_take_u32(reader);"),
                        "tickwire_put_u32(writer, (uint32_t)*value);".to_owned(),
                    ];
                }
                Definition::Enum(_, variants) => {
                    let tag = names.name(&format!("{}_tag", spell(self.schema, ty)));
                    line!(
                        out,
                        "\ntypedef enum {{ {} }} {tag};",
                        self.tags(ty, variants, names)
                    );
                    self.union(&tag, variants, names)
                }
            },
            _ => Layout::default(),
        };
        if members.is_empty() {
            line!(out, "\nstruct {name} {{\n    char nothing;\n}};");
            return [
                "(void)reader; value->nothing = 0;",
                "(void)writer; (void)value;",
            ]
            .map(str::to_owned);
        }
        line!(out, "\nstruct {name} {{\n{members}}};");
        [read, write]
    }

    fn members<'t>(&self, members: impl IntoIterator<Item = (String, &'t Type)>) -> Layout {
        let [mut declared, mut reads, mut writes] = Layout::default();
        for (name, ty) in members {
            line!(declared, "    {} {name};", self.ty(ty));
            reads += &self.read(ty, &format!("value->{name}"));
            writes += &self.write(ty, &format!("value->{name}"));
        }
        [declared, reads, writes]
    }

    fn array(&self, element: &Type, count: usize) -> Layout {
        if count == 0 {
            return Layout::default();
        }
        let each = |code| format!("for (size_t i = 0; i < {count}; i++) {code}");
        let declared = format!("    {} items[{count}];\n", self.ty(element));
        [
            declared,
            each(self.read(element, "value->items[i]")),
            each(self.write(element, "value->items[i]")),
        ]
    }

    /// A list of this C type, whose `parts` each have a type and a path.
    fn list(&self, element: &str, parts: &[(&Type, &str)]) -> Layout {
        let reads: String = parts
            .iter()
            .map(|(ty, path)| self.read(ty, &format!("items[i]{path}")))
            .collect();
        let writes: String = parts
            .iter()
            .map(|(ty, path)| self.write(ty, &format!("value->items[i]{path}")))
            .collect();
        let each = "for (size_t i = 0; i < value->count; i++)";
        [
            format!("    {element} const *items;\n    size_t count;\n"),
            format!(
                "{element} *items = ({element} *)tickwire_read_room(reader, &value->count, sizeof({element})); value->items = items; {each} {{ {reads} }}"
            ),
            format!(
                "if (!tickwire_write_count(writer, (const void *)value->items, value->count)) return; {each} {{ {writes} }}"
            ),
        ]
    }

    fn union(&self, tag: &str, variants: &[Variant], names: &Names) -> Layout {
        let [mut members, mut reads, mut writes] = Layout::default();
        let named = names
            .locals("", variants.iter().map(|it| &*it.name))
            .into_iter()
            .zip(variants);
        for (number, (name, variant)) in named.enumerate() {
            if let Some(data) = &variant.data {
                let place = format!("value->as.{name}");
                line!(members, "        {} {name};", self.ty(data));
                reads += &format!(" if (tag == {number}) {{ {} }}", self.read(data, &place));
                writes += &format!(" if (tag == {number}) {{ {} }}", self.write(data, &place));
            }
        }
        [
            format!("    {tag} tag;\n    union {{\n{members}    }} as;\n"),
            format!("uint32_t tag = tickwire_take_u32(reader); value->tag = ({tag})tag;{reads}"),
            format!("uint32_t tag = (uint32_t)value->tag; tickwire_put_u32(writer, tag);{writes}"),
        ]
    }
}
