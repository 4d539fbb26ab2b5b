//! Turns a description back into a protocol. The text may come from anyone.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Audience, BUILT_IN_CHANNELS, Channel, Delivery, EntityType, Field, Limits, MAX_CHANNELS,
    MAX_DEPTH, MAX_TICK_RATE, MAX_VALUE_BYTES, MatchType, Protocol, Rpc, TELEPORTS, Target,
    cursor::Cursor, diff::quote,
};
use crate::{Definition, Shape, TypeField, Types, Variant};

impl Protocol {
    /// The protocol whose [`description`](Self::description) this is.
    ///
    /// # Errors
    ///
    /// A sentence that names the first line, or the part, that no protocol has.
    pub fn parse(description: &str) -> Result<Self, String> {
        let (mut draft, mut keys) = (Draft::default(), BTreeSet::new());
        for line in description.lines() {
            let key = line.split_once(" = ").map_or(line, |it| it.0);
            if !keys.insert(key) {
                return Err(format!("`{}` is given twice", quote(key)));
            }
            let is_read = !line.contains(char::is_control)
                && (line.split_once(" = ")).is_some_and(|(key, value)| {
                    let mut value = Cursor(value);
                    draft.add(key, &mut value).is_some() && value.0.is_empty()
                });
            if !is_read {
                return Err(format!("`{}` is not a line of a protocol", quote(line)));
            }
        }
        let protocol = draft.finish()?;
        protocol.check()?;
        // Whatever is missing or wrongly numbered shows here.
        let again = protocol.description();
        let (mut given, mut expected) = (description.lines(), again.lines());
        loop {
            match (given.next(), expected.next()) {
                (None, None) => return Ok(protocol),
                (a, b) if a == b => {}
                (a, b) => {
                    let line = quote(a.into_iter().chain(b).min().unwrap_or_default());
                    return Err(format!("the protocol does not add up at `{line}`"));
                }
            }
        }
    }

    /// Whether a build could have it.
    fn check(&self) -> Result<(), String> {
        let sizes = [self.limits.field_bytes, self.limits.rpc_bytes];
        let is_sound = (1..=MAX_TICK_RATE).contains(&self.tick_rate)
            && self.tick_rate.checked_rem(self.send_rate) == Some(0)
            && sizes.iter().all(|&it| it <= MAX_VALUE_BYTES as usize)
            && self.limits.depth <= MAX_DEPTH
            && self.channels.len() <= BUILT_IN_CHANNELS.len() + MAX_CHANNELS
            && (1..=usize::from(u16::MAX)).contains(&self.entities.len());
        if !is_sound {
            return Err("the protocol's rates, limits or counts are out of range".to_owned());
        }
        let mut shapes = vec![&self.input];
        for entity in &self.entities {
            for field in &entity.fields {
                shapes.extend([&field.shape].into_iter().chain(&field.predicted));
            }
            for rpc in &entity.rpcs {
                if !self.channels.iter().any(|it| it.name == rpc.channel) {
                    return Err(format!("there is no channel `{}`", quote(&rpc.channel)));
                }
                shapes.extend(
                    rpc.arguments
                        .iter()
                        .map(|(_, shape)| shape)
                        .chain(&rpc.reply),
                );
            }
        }
        shapes.extend(self.matches.iter().flat_map(|it| [&it.input, &it.order]));
        (shapes.into_iter()).try_for_each(|shape| self.types.check(shape))
    }
}

impl Types {
    /// The table whose [`lines`](Self::lines) these are, each as `key = value`.
    ///
    /// # Errors
    ///
    /// A sentence that names the first line that no table has.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut draft = Draft::default();
        for line in text.lines() {
            let member = line
                .strip_prefix("type ")
                .and_then(|it| it.split_once(" = "));
            member
                .filter(|_| !line.contains(char::is_control))
                .and_then(|(path, value)| draft.add_member(Cursor(path), &mut Cursor(value)))
                .ok_or_else(|| format!("`{}` describes no type", quote(line)))?;
        }
        Ok(draft.take_types())
    }

    /// The shape that is displayed as `text`.
    ///
    /// # Errors
    ///
    /// If there is none, or it names a type that is not here.
    pub fn parse_shape(&self, text: &str) -> Result<Shape, String> {
        let mut cursor = Cursor(text);
        let shape = cursor
            .shape()
            .filter(|_| cursor.0.is_empty() && !text.contains(char::is_control));
        let shape = shape.ok_or_else(|| format!("`{}` describes no value", quote(text)))?;
        self.check(&shape).map(|()| shape)
    }
}

/// The lines so far. Members are kept by name until everything that they belong to is known.
#[derive(Default)]
struct Draft<'a> {
    name: String,
    rates: [u32; 2],
    input: Option<Shape>,
    limits: Limits,
    channels: Vec<Channel>,
    entities: BTreeMap<u16, (&'a str, bool)>,
    fields: BTreeMap<&'a str, Vec<Field>>,
    rpcs: BTreeMap<&'a str, Vec<Rpc>>,
    matches: Vec<MatchType>,
    states: BTreeMap<&'a str, Vec<(String, String)>>,
    structs: BTreeMap<&'a str, BTreeMap<u32, TypeField>>,
    enums: BTreeMap<&'a str, BTreeMap<u32, Variant>>,
}

impl<'a> Draft<'a> {
    fn add(&mut self, key: &'a str, value: &mut Cursor<'a>) -> Option<()> {
        match key.split_once(' ').unwrap_or((key, "")) {
            ("protocol.name", "") => self.name = unescape(std::mem::take(&mut value.0))?,
            ("protocol.tick_rate", "") => self.rates[0] = value.number()?,
            ("protocol.send_rate", "") => self.rates[1] = value.number()?,
            ("protocol.input", "") => self.input = Some(value.shape()?),
            ("limits.field_bytes", "") => self.limits.field_bytes = value.number()?,
            ("limits.rpc_bytes", "") => self.limits.rpc_bytes = value.number()?,
            ("limits.depth", "") => self.limits.depth = value.number()?,
            ("channel", name) => {
                let (name, delivery) = (name.to_owned(), Delivery::from_keyword(value.word()?)?);
                self.channels.push(Channel { name, delivery });
            }
            ("entity", name) => {
                value.expect("kind ")?;
                let kind = value.number()?;
                self.entities
                    .insert(kind, (name, value.take(", predicted")));
            }
            ("field", path) => {
                let (entity, name) = path.split_once('.')?;
                (self.fields.entry(entity).or_default()).push(field(name, value)?);
            }
            ("rpc", path) => {
                let (entity, name) = path.split_once('.')?;
                (self.rpcs.entry(entity).or_default()).push(rpc(name, value)?);
            }
            ("match", name) => {
                let input = value.expect("input ").and_then(|()| value.shape())?;
                let order = value.expect(", order ").and_then(|()| value.shape())?;
                self.matches.push(MatchType {
                    name: name.to_owned(),
                    input,
                    order,
                    state: Vec::new(),
                });
            }
            ("state", path) => {
                let (member, name) = path.rsplit_once(" of ")?;
                let line = (member.to_owned(), std::mem::take(&mut value.0).to_owned());
                self.states.entry(name).or_default().push(line);
            }
            ("type", path) => self.add_member(Cursor(path), value)?,
            _ => return None,
        }
        Some(())
    }

    fn add_member(&mut self, mut path: Cursor<'a>, value: &mut Cursor<'a>) -> Option<()> {
        let name = path.type_name()?;
        if value.take("empty struct") {
            self.structs.entry(name).or_default();
            return Some(());
        }
        if value.take("empty enum") {
            self.enums.entry(name).or_default();
            return Some(());
        }
        let position = value.number()?;
        value.expect(": ")?;
        if path.take(".") {
            let field = TypeField::new(path.word()?, value.shape()?);
            (self.structs.entry(name).or_default()).insert(position, field);
            return Some(());
        }
        path.expect("::")?;
        let members = match value.take("{}") {
            true => Vec::new(),
            false => value.expect("{ ").and_then(|()| value.members(" }"))?,
        };
        let fields = (members.into_iter()).map(|(name, shape)| TypeField { name, shape });
        let variant = Variant::new(path.word()?, fields.collect::<Vec<_>>());
        (self.enums.entry(name).or_default()).insert(position, variant);
        Some(())
    }

    fn take_types(&mut self) -> Types {
        let structs = (std::mem::take(&mut self.structs).into_iter())
            .map(|(name, fields)| (name, Definition::Struct(fields.into_values().collect())));
        let enums = (std::mem::take(&mut self.enums).into_iter())
            .map(|(name, variants)| (name, Definition::Enum(variants.into_values().collect())));
        Types::of(structs.chain(enums))
    }

    /// Puts everything in the order that the wire numbers it in.
    fn finish(mut self) -> Result<Protocol, String> {
        let types = self.take_types();
        let built_in = |name: &str| BUILT_IN_CHANNELS.iter().position(|it| it.0 == name);
        (self.channels)
            .sort_by_key(|it| (built_in(&it.name).unwrap_or(usize::MAX), it.name.clone()));
        self.matches.sort_by(|a, b| a.name.cmp(&b.name));
        for kind in &mut self.matches {
            kind.state = self.states.remove(&*kind.name).unwrap_or_default();
        }
        let entities = self.entities.into_values().map(|(name, has_step)| {
            let mut fields = self.fields.remove(name).unwrap_or_default();
            let mut rpcs = self.rpcs.remove(name).unwrap_or_default();
            fields.sort_by_key(|it| (it.name == TELEPORTS, it.name.clone()));
            rpcs.sort_by_key(|it| it.id);
            EntityType {
                name: name.to_owned(),
                fields,
                rpcs,
                has_step,
            }
        });
        Ok(Protocol {
            name: self.name,
            tick_rate: self.rates[0],
            send_rate: self.rates[1],
            input: self.input.ok_or("`protocol.input` is missing")?,
            entities: entities.collect(),
            channels: self.channels,
            matches: self.matches,
            limits: self.limits,
            types,
        })
    }
}

fn field(name: &str, value: &mut Cursor<'_>) -> Option<Field> {
    let shape = value.shape()?;
    let audience = match value.take(", to Owner") {
        true => Audience::Owner,
        false => Audience::Observers,
    };
    let (mut interval_ms, mut predicted) = (0, None);
    if value.take(", every ") {
        interval_ms = value.number()?;
        value.expect(" ms")?;
    }
    if value.take(", predicted as ") {
        predicted = Some(value.shape()?);
    }
    Some(Field {
        name: name.to_owned(),
        shape,
        audience,
        interval_ms,
        predicted,
        is_interpolated: value.take(", interpolated"),
        is_position: value.take(", position"),
        is_owner_written: value.take(", from Owner"),
    })
}

fn rpc(name: &str, value: &mut Cursor<'_>) -> Option<Rpc> {
    value.expect("(")?;
    let arguments = value.members(") to ")?;
    let target = match value.word()? {
        "Server" => Target::Server,
        "Observers" => Target::Observers,
        "Owner" => Target::Owner,
        "Peers" => Target::Peers,
        _ => return None,
    };
    let [require_owner, exclude_owner, with_input] =
        [", require_owner", ", exclude_owner", ", with_input"].map(|it| value.take(it));
    let reply = match target == Target::Server && value.take(", returns ") {
        true => Some(value.shape()?),
        false => None,
    };
    let channel = value.expect(", on ").and_then(|()| value.word())?;
    let id = value.expect(", id 0x").and_then(|()| value.word())?;
    Some(Rpc {
        id: u32::from_str_radix(id, 16).ok()?,
        name: name.to_owned(),
        target,
        require_owner,
        exclude_owner,
        with_input,
        channel: channel.to_owned(),
        arguments,
        reply,
    })
}

/// Undoes `escape_debug` on a name, which has no control characters.
fn unescape(mut text: &str) -> Option<String> {
    let mut name = String::new();
    while let Some((plain, escape)) = text.split_once('\\') {
        name += plain;
        let character;
        (character, text) = match escape.strip_prefix("u{") {
            Some(code) => {
                let (code, rest) = code.split_once('}')?;
                (char::from_u32(u32::from_str_radix(code, 16).ok()?)?, rest)
            }
            None => (escape.chars().next()?, escape.get(1..)?),
        };
        name.push(character);
    }
    Some(name + text).filter(|name| !name.contains(char::is_control))
}
