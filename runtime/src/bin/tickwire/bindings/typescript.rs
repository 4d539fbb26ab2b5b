//! Writes TypeScript: a class for each entity type, over the codecs of `tickwire.ts`.

use tickwire::reflect::{Call, Definition, EntityType, Member, Schema, Type};

use super::{
    Files, MARK,
    names::{Scope, camel, commas, pascal, quoted, remark},
    types::{is_plain, label, name_of},
};

/// What a parameter cannot be called.
const KEYWORDS: &str = "arguments await break case catch class const continue debugger default delete do else enum eval export \
    extends false finally for function if implements import in instanceof interface let new null package private protected \
    public return static super switch this throw true try typeof var void while with yield entity tw codecs";
/// The members of every entity, and `then`, which would make one look like a promise.
const ENTITY_MEMBERS: &str = "id owner isMine parent exists link constructor then toString toLocaleString valueOf \
    hasOwnProperty isPrototypeOf propertyIsEnumerable";
const TYPE_NAMES: &str =
    "Object Promise Record Uint8Array Session Events TickwireError NoReplyError";

pub fn files(schema: &Schema) -> Files {
    let mut scope = Scope::new(TYPE_NAMES);
    let entities = schema
        .entities
        .iter()
        .map(|it| scope.claim(pascal(&it.name)))
        .collect();
    let named = schema
        .types
        .iter()
        .map(|it| scope.claim(pascal(name_of(it))))
        .collect();
    let bindings = Writer {
        schema,
        entities,
        named,
        out: String::new(),
    }
    .write();
    vec![
        (
            "tickwire.ts".to_owned(),
            include_str!("typescript/tickwire.ts").to_owned(),
        ),
        (
            "flat.ts".to_owned(),
            include_str!("typescript/flat.ts").to_owned(),
        ),
        ("bindings.ts".to_owned(), bindings),
    ]
}

struct Writer<'a> {
    schema: &'a Schema,
    entities: Vec<String>,
    named: Vec<String>,
    out: String,
}

impl Writer<'_> {
    fn write(mut self) -> String {
        line!(
            self.out,
            "{MARK}\n// The bindings of the game {}.\n",
            remark(&self.schema.name)
        );
        line!(
            self.out,
            "import * as tw from \"./tickwire.js\";\n\nexport {{ TickwireError, NoReplyError }} from \"./tickwire.js\";"
        );
        let codecs: String = (self.schema.types.iter().enumerate())
            .map(|(number, it)| self.definition(number, it))
            .collect();
        if !codecs.is_empty() {
            let types: String = self
                .named
                .iter()
                .map(|name| format!("  {name}: tw.Codec<{name}>;\n"))
                .collect();
            line!(self.out, "\nconst codecs: {{\n{types}}} = {{\n{codecs}}};");
        }
        let (mut kinds, mut events) = (String::new(), String::new());
        for (kind, entity) in self.schema.entities.iter().enumerate() {
            kinds += &self.entity(kind, entity, &mut events);
        }
        let description: String = self
            .schema
            .description
            .lines()
            .map(|it| format!("    {},\n", quoted(it)))
            .collect();
        let (input, codec, game) = (
            self.ty(&self.schema.input),
            self.codec(&self.schema.input),
            &self.entities[0],
        );
        line!(
            self.out,
            "
/** What `session.on` can listen for. A call's entity is undefined if it has left the view. */
export type Events = tw.Events & {{\n{events}}};

export type Session = tw.Session<{game}, {input}, Events>;

/** Starts sessions, given what the `init()` of the game's wasm build resolved to. */
export const Session = new tw.Launcher<{game}, {input}, Events>(() => ({{
  input: {codec},
  kinds: [\n{kinds}  ],
  description: [\n{description}  ],
}}));"
        );
        self.out
    }

    /// Declares a named type, and returns its entry among the codecs.
    fn definition(&mut self, number: usize, definition: &Definition) -> String {
        let name = &self.named[number];
        let codec = match definition {
            Definition::Struct(_, members) => {
                let mut scope = Scope::new("");
                let members = Vec::from_iter(
                    members
                        .iter()
                        .map(|it| (scope.claim(camel(label(it, members))), &it.ty)),
                );
                let declared: String = members
                    .iter()
                    .map(|(name, ty)| format!("  {name}: {};\n", self.ty(ty)))
                    .collect();
                let body = if members.is_empty() {
                    "Record<string, never>".to_owned()
                } else {
                    format!("{{\n{declared}}}")
                };
                line!(self.out, "\nexport type {name} = {body};");
                let codecs = members
                    .iter()
                    .map(|(name, ty)| format!("{name}: {}", self.codec(ty)));
                format!("tw.struct(() => ({{ {} }}))", commas(codecs))
            }
            Definition::Enum(_, variants) if is_plain(variants) => {
                let names = Vec::from_iter(variants.iter().map(|it| quoted(&it.name)));
                line!(
                    self.out,
                    "\nexport type {name} = {};",
                    if names.is_empty() {
                        "never".to_owned()
                    } else {
                        names.join(" | ")
                    }
                );
                format!("tw.choice([{}])", names.join(", "))
            }
            Definition::Enum(_, variants) => {
                let (mut declared, mut codecs) = (String::new(), Vec::new());
                for variant in variants {
                    let (kind, data) = (quoted(&variant.name), variant.data.iter());
                    let value: String = data
                        .clone()
                        .map(|it| format!("; value: {}", self.ty(it)))
                        .collect();
                    declared += &format!("\n  | {{ kind: {kind}{value} }}");
                    codecs.push(format!(
                        "[{}]",
                        commas([kind].into_iter().chain(data.map(|it| self.codec(it))))
                    ));
                }
                line!(self.out, "\nexport type {name} ={declared};");
                format!("tw.union(() => [{}])", codecs.join(", "))
            }
        };
        format!("  {name}: {codec},\n")
    }

    /// Declares an entity's class, adds its calls to the `events`, and returns its entry among the kinds.
    fn entity(&mut self, kind: usize, entity: &EntityType, events: &mut String) -> String {
        let (class, mut scope) = (&self.entities[kind], Scope::new(ENTITY_MEMBERS));
        let (mut body, mut fields, mut calls) = (String::new(), String::new(), String::new());
        for field in &entity.fields {
            let name = scope.claim(camel(&field.name));
            line!(body, "  declare readonly {name}: {};", self.ty(&field.ty));
            line!(fields, "        [\"{name}\", {}],", self.codec(&field.ty));
        }
        for (index, call) in entity.calls.iter().enumerate() {
            let (name, (parameters, names)) = (
                scope.claim(camel(&call.name)),
                self.parameters(&call.arguments),
            );
            if call.is_to_server {
                let (output, send) = self.sending(call);
                line!(
                    body,
                    "\n  /** Calls `{}` on the server. */",
                    remark(&call.name)
                );
                line!(
                    body,
                    "  {name}({}): {output} {{\n    {send}(this, {index}, [{names}]);\n  }}",
                    commas(parameters)
                );
            } else {
                let first = format!("entity: {class} | undefined");
                line!(
                    events,
                    "  \"{class}.{name}\": [{}];",
                    commas([first].into_iter().chain(parameters))
                );
            }
            let (takes, reply) = (
                commas(call.arguments.iter().map(|it| self.codec(&it.ty))),
                call.reply.iter(),
            );
            let reply: String = reply
                .map(|it| format!(", reply: {}", self.codec(it)))
                .collect();
            line!(
                calls,
                "        {{ name: \"{class}.{name}\", takes: tw.tuple({takes}){reply} }},"
            );
        }
        for (index, field) in entity
            .fields
            .iter()
            .enumerate()
            .filter(|it| it.1.is_owner_written)
        {
            let name = scope.claim(camel(&format!("set {}", field.name)));
            line!(
                body,
                "\n  /** Writes `{}`, as the owner. It reads so after the next update. */",
                remark(&field.name)
            );
            line!(
                body,
                "  {name}(value: {}): void {{\n    this.link.setField(this, {index}, value);\n  }}",
                self.ty(&field.ty)
            );
        }
        // Without it, two classes with the same fields would be one type.
        let brand = scope.claim("brand");
        line!(
            self.out,
            "\nexport class {class} extends tw.Entity {{\n  declare private readonly {brand}: never;\n{body}}}"
        );
        format!(
            "    {{\n      type: {class},\n      fields: [\n{fields}      ],\n      calls: [\n{calls}      ],\n    }},\n"
        )
    }

    /// A method's return type, and how it starts.
    fn sending(&self, call: &Call) -> (String, &'static str) {
        match &call.reply {
            Some(reply) => (
                format!("Promise<{}>", self.ty(reply)),
                "return this.link.request",
            ),
            None => ("void".to_owned(), "this.link.call"),
        }
    }

    /// Their declarations, and their names as a list.
    fn parameters(&self, arguments: &[Member]) -> (Vec<String>, String) {
        let mut scope = Scope::new(KEYWORDS);
        let names = Vec::from_iter(arguments.iter().map(|it| scope.claim(camel(&it.name))));
        let declared = names
            .iter()
            .zip(arguments)
            .map(|(name, it)| format!("{name}: {}", self.ty(&it.ty)));
        (declared.collect(), names.join(", "))
    }

    fn ty(&self, ty: &Type) -> String {
        match ty {
            Type::Bool => "boolean".to_owned(),
            Type::Button => "tw.Button".to_owned(),
            Type::Unsigned(64..) | Type::Signed(64..) => "bigint".to_owned(),
            Type::Unsigned(_) | Type::Signed(_) | Type::F32 | Type::F64 | Type::Peer => {
                "number".to_owned()
            }
            Type::Char | Type::Text => "string".to_owned(),
            Type::Bytes => "Uint8Array".to_owned(),
            Type::Id(None) => "tw.Id".to_owned(),
            &Type::Id(Some(kind)) => format!("tw.Id<{}>", self.entities[kind]),
            Type::Quaternion => "tw.Vector4<number>".to_owned(),
            Type::Vector(component, count @ 2..=4) => {
                format!("tw.Vector{count}<{}>", self.ty(component))
            }
            Type::Vector(element, _) | Type::Array(element, _) | Type::List(element) => {
                format!("tw.List<{}>", self.ty(element))
            }
            Type::Map(key, value) => format!("tw.List<[{}, {}]>", self.ty(key), self.ty(value)),
            Type::Optional(inner) => format!("{} | null", self.ty(inner)),
            Type::Tuple(parts) => format!("[{}]", commas(parts.iter().map(|it| self.ty(it)))),
            &Type::Named(number) => self.named[number].clone(),
        }
    }

    fn codec(&self, ty: &Type) -> String {
        match ty {
            Type::Bool => "tw.bool".to_owned(),
            Type::Button => "tw.button".to_owned(),
            Type::Unsigned(bits) => format!("tw.u{bits}"),
            Type::Signed(bits) => format!("tw.i{bits}"),
            Type::F32 => "tw.f32".to_owned(),
            Type::F64 => "tw.f64".to_owned(),
            Type::Peer => "tw.u32".to_owned(),
            Type::Char => "tw.char".to_owned(),
            Type::Text => "tw.text".to_owned(),
            Type::Bytes => "tw.bytes".to_owned(),
            Type::Id(None) => "tw.id()".to_owned(),
            &Type::Id(Some(kind)) => format!("tw.id<{}>()", self.entities[kind]),
            Type::Quaternion => "tw.vector4(tw.f32)".to_owned(),
            Type::Vector(component, count @ 2..=4) => {
                format!("tw.vector{count}({})", self.codec(component))
            }
            Type::Vector(element, count) => format!("tw.list({}, {count})", self.codec(element)),
            Type::Array(element, count) => format!("tw.list({}, {count})", self.codec(element)),
            Type::List(element) => format!("tw.list({})", self.codec(element)),
            Type::Map(key, value) => format!(
                "tw.list(tw.tuple({}, {}))",
                self.codec(key),
                self.codec(value)
            ),
            Type::Optional(inner) => format!("tw.option({})", self.codec(inner)),
            Type::Tuple(parts) => format!(
                "tw.tuple({})",
                commas(parts.iter().map(|it| self.codec(it)))
            ),
            &Type::Named(number) => format!("codecs.{}", self.named[number]),
        }
    }
}
