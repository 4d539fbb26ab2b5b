//! Writes C: one header of structs and inline functions, over the ABI of `tickwire.h`.

mod values;

use tickwire::reflect::{Call, EntityType, Member, Schema};

use self::values::Values;
use super::{
    Files, MARK,
    names::{Scope, commas, pascal, quoted_for_c, remark, shouting, snake},
};

/// The keywords of C and C++, and the names that compilers and their headers define.
const KEYWORDS: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t \
    class co_await co_return co_yield compl complex concept const const_cast consteval constexpr constinit continue decltype \
    default delete do double dynamic_cast else enum errno explicit export extern false far float for friend goto hyper i386 if \
    imaginary inline int int8_t int16_t int32_t int64_t interface linux long mutable namespace near new noexcept noreturn not \
    not_eq nullptr operator or or_eq pascal private protected public register reinterpret_cast requires restrict return short \
    signed size_t sizeof small static static_assert static_cast stderr stdin stdout struct switch template this thread_local \
    throw true try typedef typeid typename typeof typeof_unqual uint8_t uint16_t uint32_t uint64_t union unix unsigned using \
    virtual void volatile wchar_t while xor xor_eq";

/// The names in a header. Those at its top level start with the game's.
struct Names {
    prefix: String,
    global: Scope,
}

impl Names {
    fn name(&mut self, name: &str) -> String {
        self.global.claim(format!("{}_{name}", self.prefix))
    }

    fn constant(&mut self, name: &str) -> String {
        self.global
            .claim(shouting(&format!("{} {name}", self.prefix)))
    }

    /// The names of some members or parameters, beside those that are `taken`.
    fn locals<'a>(&self, taken: &str, wanted: impl IntoIterator<Item = &'a str>) -> Vec<String> {
        let mut scope = Scope::new(&format!("{KEYWORDS} {taken}"));
        let local = |wanted| {
            let name = snake(wanted);
            // It would hide a type or a function that the code after it needs.
            let could_hide = self.global.has(&name) || name.starts_with("tickwire_");
            scope.claim(if could_hide { format!("{name}_") } else { name })
        };
        wanted.into_iter().map(local).collect()
    }
}

pub fn files(schema: &Schema) -> Files {
    let prefix = Some(snake(&schema.name))
        .filter(|it| it.is_ascii() && it.len() <= 32 && !it.starts_with("tickwire"));
    let prefix = prefix.unwrap_or_else(|| "game".to_owned());
    let file = format!("{prefix}_net.h");
    let mut names = Names {
        prefix,
        global: Scope::new(KEYWORDS),
    };
    // These come first, so that they never change.
    for name in [
        "join",
        "host",
        "offline",
        "check",
        "set_input",
        "events",
        "event",
        "call",
        "kind",
        "read_event",
    ] {
        names.name(name);
    }
    let guard = names.constant("net h");
    let structs = schema
        .entities
        .iter()
        .map(|it| names.name(&pascal(&it.name)))
        .collect();
    let values = Values::new(schema, &mut names);
    let mut writer = Writer {
        schema,
        structs,
        values,
        names,
        out: String::new(),
        calls: Calls::default(),
    };
    writer.write(&guard);
    vec![
        (
            "tickwire.h".to_owned(),
            include_str!("c/tickwire.h").to_owned(),
        ),
        (
            "tickwire_flat.h".to_owned(),
            include_str!("c/tickwire_flat.h").to_owned(),
        ),
        (file, writer.out),
    ]
}

/// The code for the calls and replies that events can carry.
#[derive(Default)]
struct Calls {
    constants: Vec<String>,
    members: String,
    cases: String,
    wanted: Vec<String>,
}

struct Writer<'a> {
    schema: &'a Schema,
    structs: Vec<String>,
    values: Values<'a>,
    names: Names,
    out: String,
    calls: Calls,
}

impl Writer<'_> {
    fn write(&mut self, guard: &str) {
        line!(
            self.out,
            "{MARK}\n// The bindings of the game {}. All that they give lasts until its session's next update.",
            remark(&self.schema.name)
        );
        line!(
            self.out,
            "\n#ifndef {guard}\n#define {guard}\n\n#include \"tickwire_flat.h\"\n"
        );
        let kinds = Vec::from_iter(
            self.schema
                .entities
                .iter()
                .map(|it| self.names.constant(&format!("kind {}", it.name))),
        );
        line!(
            self.out,
            "\n// The `kind` of an id.\ntypedef enum {{ {} }} {}_kind;",
            kinds.join(", "),
            self.names.prefix
        );
        let none = self.names.constant("no call");
        self.calls.constants.push(none);
        // The entities take their constants first, so that a new enum cannot change what one of those means.
        let start = self.out.len();
        for (number, (entity, kind)) in self.schema.entities.iter().zip(&kinds).enumerate() {
            self.entity(number, entity, kind);
        }
        let entities = self.out.split_off(start);
        self.values.declare(&mut self.names, &mut self.out);
        self.out += &entities;
        self.events();
        self.session();
        line!(self.out, "\n#endif");
    }

    fn entity(&mut self, number: usize, entity: &EntityType, kind: &str) {
        let (ty, bare) = (self.structs[number].clone(), pascal(&entity.name));
        let [view, get, read] =
            ["view", "get", "read"].map(|it| self.names.name(&format!("{bare}_{it}")));
        let members = self
            .names
            .locals("entity", entity.fields.iter().map(|it| &*it.name));
        let (mut declared, mut reads) = (String::new(), String::new());
        for (field, member) in entity.fields.iter().zip(&members) {
            line!(declared, "    {} {member};", self.values.ty(&field.ty));
            line!(
                reads,
                "        {}",
                self.values.read(&field.ty, &format!("row->{member}"))
            );
        }
        line!(
            self.out,
            "\ntypedef struct {{\n    tickwire_entity entity;\n{declared}}} {ty};"
        );
        if !entity.fields.is_empty() {
            let constants = entity.fields.iter().map(|it| {
                self.names
                    .constant(&format!("{} field {}", entity.name, it.name))
            });
            line!(
                self.out,
                "\n// For `tickwire_has_changed`.\nenum {{ {} }};",
                commas(constants)
            );
        }
        line!(
            self.out,
            "
static inline tickwire_code {read}(tickwire_reader *reader, const {ty} **rows, size_t *count) {{
    size_t size = 0;
    {ty} *all = ({ty} *)tickwire_read_room(reader, &size, sizeof *all);
    for (size_t i = 0; i < size; i++) {{
        {ty} *row = &all[i];
        tickwire_read_entity(reader, &row->entity);
{reads}    }}
    *rows = all;
    *count = reader->code == TICKWIRE_CODE_OK ? size : 0;
    return reader->code;
}}

// Gives every one, as it should be drawn now.
static inline tickwire_code {view}(tickwire_session session, const {ty} **rows, size_t *count) {{
    if (rows == NULL || count == NULL) return tickwire_null();
    tickwire_reader reader = tickwire_reader_for(session);
    reader.code = tickwire_view(session, {kind}, &reader.rest);
    return {read}(&reader, rows, count);
}}

// Gives one, unless it is absent.
static inline tickwire_code {get}(tickwire_session session, tickwire_id id, const {ty} **row) {{
    if (row == NULL) return tickwire_null();
    size_t count = 0;
    tickwire_reader reader = tickwire_reader_for(session);
    reader.code = tickwire_check_kind(id, {kind});
    if (reader.code == TICKWIRE_CODE_OK) reader.code = tickwire_get(session, &id, &reader.rest);
    return {read}(&reader, row, &count);
}}"
        );
        for (index, call) in entity.calls.iter().enumerate() {
            if call.is_to_server {
                self.call(&bare, kind, index, call);
            }
            self.event(entity, kind, index, call);
        }
        for (index, field) in entity
            .fields
            .iter()
            .enumerate()
            .filter(|it| it.1.is_owner_written)
        {
            let (name, ty) = (
                self.names
                    .name(&format!("{bare}_set_{}", snake(&field.name))),
                self.values.ty(&field.ty),
            );
            line!(
                self.out,
                "\n// Writes {}, as the owner. It reads so after the next update.",
                remark(&field.name)
            );
            line!(
                self.out,
                "static inline tickwire_code {name}(tickwire_session session, tickwire_id id, {ty} value) {{"
            );
            line!(
                self.out,
                "    tickwire_writer writer[1] = {{tickwire_writer_for(tickwire_check_kind(id, {kind}))}};"
            );
            line!(
                self.out,
                "    {}\n    return tickwire_send_field(writer, session, id, {index});\n}}",
                self.values.write(&field.ty, "value")
            );
        }
    }

    fn call(&mut self, entity: &str, kind: &str, index: usize, call: &Call) {
        let name = self.names.name(&format!("{entity}_{}", snake(&call.name)));
        let arguments = self.arguments("session id request writer", &call.arguments);
        let declared: String = arguments
            .iter()
            .map(|(name, it)| format!(", {} {name}", self.values.ty(&it.ty)))
            .collect();
        let (about, parameter, request) = match call.reply {
            Some(_) => (
                " `request`, unless it is null, gets the number that the reply will have.",
                ", uint32_t *request",
                "request",
            ),
            None => ("", "", "NULL"),
        };
        line!(
            self.out,
            "\n// Calls {} on the server.{about}",
            remark(&call.name)
        );
        line!(
            self.out,
            "static inline tickwire_code {name}(tickwire_session session, tickwire_id id{declared}{parameter}) {{"
        );
        line!(
            self.out,
            "    tickwire_writer writer[1] = {{tickwire_writer_for(tickwire_check_kind(id, {kind}))}};"
        );
        for (name, argument) in &arguments {
            line!(self.out, "    {}", self.values.write(&argument.ty, name));
        }
        line!(
            self.out,
            "    return tickwire_send_call(writer, session, id, {index}, {request});\n}}"
        );
    }

    fn arguments<'a>(&self, taken: &str, all: &'a [Member]) -> Vec<(String, &'a Member)> {
        self.names
            .locals(taken, all.iter().map(|it| &*it.name))
            .into_iter()
            .zip(all)
            .collect()
    }

    /// Adds the event of a call that the server makes, or answers.
    fn event(&mut self, entity: &EntityType, kind: &str, index: usize, call: &Call) {
        if call.is_to_server && call.reply.is_none() {
            return;
        }
        let wanted = format!("{} {}", entity.name, call.name);
        let constant = self.names.constant(&wanted);
        self.calls.wanted.push(wanted);
        let member = self
            .names
            .locals("", self.calls.wanted.iter().map(String::as_str))
            .pop()
            .unwrap_or_default();
        let (place, arguments, mut reads) = (
            format!("event->as.{member}"),
            self.arguments("", &call.arguments),
            String::new(),
        );
        if let Some(reply) = &call.reply {
            line!(
                self.calls.members,
                "        {} {member};",
                self.values.ty(reply)
            );
            reads = format!(
                " if (event->record.type == TICKWIRE_EVENT_TYPE_REPLY) {}",
                self.values.read(reply, &place)
            );
        } else if !arguments.is_empty() {
            let declared: String = arguments
                .iter()
                .map(|(name, it)| format!("{} {name}; ", self.values.ty(&it.ty)))
                .collect();
            line!(
                self.calls.members,
                "        struct {{ {declared}}} {member};"
            );
            reads.extend(arguments.iter().map(|(name, it)| {
                format!(" {}", self.values.read(&it.ty, &format!("{place}.{name}")))
            }));
        }
        line!(
            self.calls.cases,
            "    if (tickwire_is_call(&event->record, {kind}, {index})) {{ event->call = {constant};{reads} }}"
        );
        self.calls.constants.push(constant);
    }

    fn events(&mut self) {
        let (
            prefix,
            Calls {
                constants,
                members,
                cases,
                ..
            },
        ) = (&self.names.prefix, &self.calls);
        let (none, constants) = (&constants[0], constants.join(", "));
        line!(
            self.out,
            "
typedef enum {{ {constants} }} {prefix}_call;

typedef struct {{
    tickwire_record record;
    // Which call the server has made or answered, or has given no reply to.
    {prefix}_call call;
    // Its arguments, or its reply.
    union {{
        char none;
{members}    }} as;
}} {prefix}_event;

static inline void {prefix}_read_event(tickwire_reader *reader, {prefix}_event *event) {{
    memset(event, 0, sizeof *event);
    event->call = {none};
    tickwire_read_record(reader, &event->record);
{cases}}}

// Gives what happened in the latest update.
static inline tickwire_code {prefix}_events(tickwire_session session, const {prefix}_event **events, size_t *count) {{
    if (events == NULL || count == NULL) return tickwire_null();
    size_t size = 0;
    tickwire_reader reader = tickwire_reader_for(session);
    {prefix}_event *all = ({prefix}_event *)tickwire_begin_events(&reader, &size, sizeof *all);
    for (size_t i = 0; i < size; i++) {{
        tickwire_reader record = tickwire_next_record(&reader);
        {prefix}_read_event(&record, &all[i]);
        if (record.code != TICKWIRE_CODE_OK) reader.code = record.code;
    }}
    *events = all;
    *count = reader.code == TICKWIRE_CODE_OK ? size : 0;
    return reader.code;
}}"
        );
    }

    fn session(&mut self) {
        let (prefix, input) = (&self.names.prefix, &self.schema.input);
        let (ty, write) = (self.values.ty(input), self.values.write(input, "input"));
        let lines: String = self
            .schema
            .description
            .lines()
            .map(|it| format!("        {},\n", quoted_for_c(it)))
            .collect();
        line!(
            self.out,
            "
// Sets the player's controls, which are sent on every tick from now on.
static inline tickwire_code {prefix}_set_input(tickwire_session session, {ty} input) {{
    tickwire_writer writer[1] = {{tickwire_writer_for(TICKWIRE_CODE_OK)}};
    {write}
    return tickwire_send_input(writer, session);
}}

// Refuses these bindings if they are stale. `tickwire_error` then has the differences.
static inline tickwire_code {prefix}_check(void) {{
    static const char *const lines[] = {{\n{lines}    }};
    return tickwire_check_lines(lines, sizeof lines / sizeof *lines);
}}"
        );
        for start in ["join", "host", "offline"] {
            line!(self.out, "\n// Runs `tickwire_{start}`, after that check.");
            line!(
                self.out,
                "static inline tickwire_code {prefix}_{start}(const tickwire_options *options, tickwire_session *session) {{"
            );
            line!(self.out, "    tickwire_code code = {prefix}_check();");
            line!(
                self.out,
                "    return code == TICKWIRE_CODE_OK ? tickwire_{start}(options, session) : code;\n}}"
            );
        }
    }
}
