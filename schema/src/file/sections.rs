//! The file's top level, `[protocol]`, `[channels.NAME]` and `[limits]`.

use toml::de::DeTable;

use super::reader::{Entry, Reader, Table, is_identifier};
use super::{Position, Schema, TypePath, codecs, matches};
use crate::protocol::{MAX_CHANNELS, MAX_DEPTH, MAX_TICK_RATE, MAX_VALUE_BYTES};
use crate::{BUILT_IN_CHANNELS, Channel, Delivery, Limits, spelling};

pub(super) const DEFAULT_TICK_RATE: u32 = 60;
/// From this tick rate up, state is sent every second tick unless the file says otherwise.
const HALF_RATE_FROM: u32 = 40;
const MAX_NAME_BYTES: usize = 64;

const SECTIONS: &[&str] = &["protocol", "codecs", "channels", "matches", "limits"];
const PROTOCOL_KEYS: &[&str] = &[
    "name",
    "tick_rate",
    "send_rate",
    "input",
    "entities",
    "library_entities",
];
const LIMIT_KEYS: &[&str] = &["field_bytes", "rpc_bytes", "depth"];

pub(super) fn read(reader: &mut Reader<'_>, root: &DeTable<'_>) -> Schema {
    let mut root = Table::new(root);
    let mut strays: Vec<_> = root
        .entries
        .extract_if(.., |entry| PROTOCOL_KEYS.contains(&entry.key))
        .collect();
    reader.check_keys(&mut root, "at the top level", SECTIONS);
    if let Some(first) = strays.iter().min_by_key(|entry| entry.key_span.start) {
        let cause = format!("`{}` belongs under a `[protocol]` line", first.key);
        reader.report(&first.key_span, cause);
    } else if root.get("protocol").is_none() {
        let cause = "the file needs a `[protocol]` table with a `name`";
        reader.report(&(0..0), cause);
    }

    let mut schema = Schema::default();
    // Types that are listed in the wrong place still count, so that their uses raise no errors.
    strays.extend(appended(&root));
    let mut unheard = Reader::new(reader.text);
    types(&mut unheard, &Table { entries: strays }, &mut schema);
    for entry in &root.entries {
        match entry.key {
            "protocol" => protocol(reader, entry, &mut schema),
            "codecs" => schema.codecs = codecs::read(reader, entry),
            "channels" => schema.channels = channels(reader, entry),
            "matches" => schema.matches = matches::read(reader, entry),
            "limits" => limits(reader, entry, &mut schema.limits),
            _ => {}
        }
    }
    schema
}

/// The header of the one table that has `key`, for a key that is found in another.
pub(super) fn home_of(key: &str) -> Option<&'static str> {
    [("protocol", PROTOCOL_KEYS), ("limits", LIMIT_KEYS)]
        .into_iter()
        .find_map(|(header, keys)| (keys.contains(&key) && key != "name").then_some(header))
}

/// The entries of the tables that a line of `[protocol]` falls into when it is added further down.
fn appended<'a>(root: &Table<'a>) -> Vec<Entry<'a>> {
    let children = |entry: &Entry<'a>| entry.value.as_table().map(|it| Table::new(it).entries);
    let named = ["codecs", "channels"]
        .into_iter()
        .filter_map(|key| children(root.get(key)?));
    let tables = named.flatten().chain(root.get("limits").cloned());
    tables
        .filter_map(|table| children(&table))
        .flatten()
        .collect()
}

pub(super) fn default_send_rate(tick_rate: u32) -> u32 {
    if tick_rate >= HALF_RATE_FROM && tick_rate.is_multiple_of(2) {
        tick_rate / 2
    } else {
        tick_rate
    }
}

fn protocol(reader: &mut Reader<'_>, section: &Entry<'_>, schema: &mut Schema) {
    let Some(mut table) = reader.table(section, "protocol") else {
        return;
    };
    reader.check_keys(&mut table, "in `[protocol]`", PROTOCOL_KEYS);
    if let Some(entry) = reader.require(section, &table, "name", "\"arena\"") {
        schema.name = name(reader, entry).unwrap_or_default().to_owned();
    }
    if let Some(rates) = rates(reader, &table) {
        (schema.tick_rate, schema.send_rate) = rates;
    }
    types(reader, &table, schema);
}

/// Reads the keys of `[protocol]` that name types.
fn types(reader: &mut Reader<'_>, table: &Table<'_>, schema: &mut Schema) {
    if let Some(entry) = table.get("input") {
        schema.input = type_path(reader, entry);
    }
    if let Some(entry) = table.get("entities") {
        schema.entities = entities(reader, entry, Vec::new());
    }
    if let Some(entry) = table.get("library_entities") {
        let own = schema.entities.len();
        schema.entities = entities(reader, entry, std::mem::take(&mut schema.entities));
        schema.library_entities = schema.entities[own..]
            .iter()
            .map(|it| it.path.clone())
            .collect();
    }
    schema.entities.sort_by(|a, b| a.name().cmp(b.name()));
}

fn name<'a>(reader: &mut Reader<'_>, entry: &Entry<'a>) -> Option<&'a str> {
    let name = reader.string(entry)?.trim();
    let is_valid = (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.contains(char::is_control);
    let cause = format!("takes one line of 1 to {MAX_NAME_BYTES} bytes");
    reader.expect(entry, is_valid.then_some(name), &cause)
}

/// The tick rate and the send rate.
fn rates(reader: &mut Reader<'_>, table: &Table<'_>) -> Option<(u32, u32)> {
    let tick_rate = match table.get("tick_rate") {
        Some(entry) => reader.whole(entry, 1..=MAX_TICK_RATE),
        None => Some(DEFAULT_TICK_RATE),
    };
    let Some(entry) = table.get("send_rate") else {
        return tick_rate.map(|rate| (rate, default_send_rate(rate)));
    };
    let send_rate = reader.whole(entry, 1..=MAX_TICK_RATE)?;
    let tick_rate = tick_rate?;
    if tick_rate.is_multiple_of(send_rate) {
        return Some((tick_rate, send_rate));
    }
    let divisors: Vec<_> = (1..=tick_rate)
        .filter(|&rate| tick_rate.is_multiple_of(rate))
        .map(|rate| rate.to_string())
        .collect();
    let divisors = spelling::alternatives(&divisors);
    let cause = format!("`send_rate` must divide the tick rate of {tick_rate}; use {divisors}");
    reader.report(&entry.span, cause);
    None
}

pub(super) fn type_path(reader: &mut Reader<'_>, entry: &Entry<'_>) -> Option<TypePath> {
    let written = reader.string(entry)?;
    parse_path(reader, entry, written)
}

/// The path that is `written` at `entry`.
pub(super) fn parse_path(
    reader: &mut Reader<'_>,
    entry: &Entry<'_>,
    written: &str,
) -> Option<TypePath> {
    let segments: Vec<_> = written.split("::").map(str::trim).collect();
    let is_module = |name: &&str| is_identifier(name) || ["crate", "self", "super"].contains(name);
    let is_path = segments
        .split_last()
        .is_some_and(|(name, modules)| is_identifier(name) && modules.iter().all(is_module));
    if !is_path {
        let cause = format!(
            "`{written}` is not the path of a type; write one like \"Player\" or \"weapons::Rocket\""
        );
        reader.report(&entry.span, cause);
    }
    is_path.then(|| TypePath {
        path: segments.join("::"),
        position: Position::of(reader.text, entry.span.start),
    })
}

/// Adds the types in a `list` to those of another.
fn entities(
    reader: &mut Reader<'_>,
    list: &Entry<'_>,
    mut entities: Vec<TypePath>,
) -> Vec<TypePath> {
    let cause = format!(
        "takes a list of types, as in `{} = [\"Player\", \"Door\"]`",
        list.key
    );
    let elements = reader.expect(list, list.elements(), &cause);
    let elements = elements.or_else(|| list.value.is_str().then(|| vec![list.clone()]));
    for entry in elements.iter().flatten() {
        let Some(entity) = type_path(reader, entry) else {
            continue;
        };
        let cause = match entities.iter().find(|other| other.name() == entity.name()) {
            Some(other) if other.path == entity.path => {
                format!("`{}` is listed twice; keep one", entity.path)
            }
            Some(other) => format!(
                "`{}` and `{}` share a name, and the protocol knows entities by name; rename one",
                other.path, entity.path
            ),
            None => {
                entities.push(entity);
                continue;
            }
        };
        reader.report(&entry.span, cause);
    }
    entities
}

fn channels(reader: &mut Reader<'_>, section: &Entry<'_>) -> Vec<Channel> {
    let Some(Table { mut entries }) = reader.table(section, "channels.NAME") else {
        return Vec::new();
    };
    entries.sort_by_key(|entry| entry.key_span.start);
    if let Some(extra) = entries.get(MAX_CHANNELS) {
        let cause = format!("a game has at most {MAX_CHANNELS} channels of its own");
        reader.report(&extra.key_span, cause);
    }
    let mut channels: Vec<_> = entries
        .iter()
        .filter_map(|entry| channel(reader, entry))
        .collect();
    channels.sort_by(|a, b| a.name.cmp(&b.name));
    channels
}

fn channel(reader: &mut Reader<'_>, entry: &Entry<'_>) -> Option<Channel> {
    let name = entry.key;
    let mut table = reader.table(entry, "channels.NAME")?;
    if BUILT_IN_CHANNELS.iter().any(|&(taken, _)| taken == name) {
        let cause = format!("`{name}` is a built-in channel; choose another name");
        reader.report(&entry.key_span, cause);
        return None;
    }
    let place = format!("in `[channels.{name}]`");
    reader.check_keys(&mut table, &place, &["delivery"]);
    let keywords = BUILT_IN_CHANNELS.map(|(_, delivery)| delivery.keyword());
    let delivery = reader
        .require(entry, &table, "delivery", "\"reliable\"")
        .and_then(|delivery| reader.choice(delivery, &keywords))
        .and_then(Delivery::from_keyword);
    reader.check_name(entry, "channel").then(|| Channel {
        name: name.to_owned(),
        delivery: delivery.unwrap_or(Delivery::Reliable),
    })
}

fn limits(reader: &mut Reader<'_>, section: &Entry<'_>, limits: &mut Limits) {
    let Some(mut table) = reader.table(section, "limits") else {
        return;
    };
    reader.check_keys(&mut table, "in `[limits]`", LIMIT_KEYS);
    let mut read = |key, max| reader.whole(table.get(key)?, 1..=max);
    if let Some(bytes) = read("field_bytes", MAX_VALUE_BYTES) {
        limits.field_bytes = bytes as usize;
    }
    if let Some(bytes) = read("rpc_bytes", MAX_VALUE_BYTES) {
        limits.rpc_bytes = bytes as usize;
    }
    if let Some(depth) = read("depth", MAX_DEPTH) {
        limits.depth = depth;
    }
}
