//! Chooses which packets, entities and items count.

use std::ops::RangeInclusive;

use clap::builder::PossibleValuesParser;
use tickwire::__private::decode::{Entry, Item, Packet};
use tickwire_schema::{Protocol, TELEPORTS};

const KINDS: [&str; 15] = [
    "packet", "spawn", "state", "owner", "despawn", "hide", "write", "rpc", "input", "message",
    "layer", "join", "leave", "open", "close",
];

#[derive(clap::Args, Default, PartialEq)]
pub struct Filter {
    /// Only this player's connection
    #[arg(long, value_name = "ID")]
    peer: Option<u32>,
    /// Only what this side sent
    #[arg(long, value_name = "SIDE", value_parser = ["server", "client"])]
    from: Option<String>,
    /// Only these ticks: 120, 120..180, 120.. or ..180, ends included
    #[arg(long, value_name = "RANGE", value_parser = ticks)]
    ticks: Option<RangeInclusive<u64>>,
    /// Only a type, such as Player, or one entity, such as Player#3 or Player#3v1
    #[arg(long, value_name = "NAME")]
    entity: Option<String>,
    /// Only these fields or RPCs, such as health, Player.health or Player::fire
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    item: Vec<String>,
    /// List only these
    #[arg(long, value_name = "KIND", value_delimiter = ',', conflicts_with = "summary",
        value_parser = PossibleValuesParser::new(KINDS))]
    only: Vec<String>,
}

impl Filter {
    /// Refuses a name that could match nothing.
    pub fn check(&self, protocol: &Protocol, adds_up: bool) -> Result<(), String> {
        if let Some(entity) = &self.entity {
            let types: Vec<_> = protocol.entities.iter().map(|it| &*it.name).collect();
            let name = type_of(entity);
            if !types.contains(&name) {
                return Err(format!(
                    "there is no entity type `{name}`; the types are {}",
                    types.join(", ")
                ));
            }
            let numbers = entity.split_once('#').map_or("0", |it| it.1);
            if !numbers.splitn(2, 'v').all(|it| it.parse::<u32>().is_ok()) {
                return Err(format!(
                    "`{entity}` names no entity; write one as `{name}#3` or `{name}#3v1`"
                ));
            }
            if adds_up && name != entity {
                return Err(format!(
                    "entities of one type share their bits; write `--entity {name}`"
                ));
            }
        }
        let items = (0..).zip(&protocol.entities).flat_map(|(kind, entity)| {
            let fields = (0..entity.fields.len()).filter(|&n| entity.fields[n].name != TELEPORTS);
            let rpcs = (0..entity.rpcs.len()).map(move |n| Item::Rpc(kind, n));
            fields.map(move |n| Item::Field(kind, n)).chain(rpcs)
        });
        let names: Vec<_> = items.map(|it| it.name(protocol)).collect();
        for wanted in &self.item {
            if !names.iter().any(|it| is_called(it, wanted)) {
                let names = names.join(", ");
                return Err(format!(
                    "there is no field or RPC `{wanted}`; there are {names}"
                ));
            }
        }
        Ok(())
    }

    /// Takes out of a packet what is not wanted. Returns whether its connection and side are.
    pub fn narrow(&self, packet: &mut Packet, protocol: &Protocol) -> bool {
        let is_other_peer = self.peer.is_some_and(|it| packet.peer != Some(it));
        let wants_server = self.from.as_ref().map(|it| it == "server");
        if is_other_peer || wants_server == Some(!packet.is_from_server) {
            return false;
        }
        packet.bits.retain(|&(item, _)| self.wants(item, protocol));
        packet
            .entries
            .retain_mut(|entry| self.narrow_entry(entry, protocol));
        true
    }

    fn narrow_entry(&self, entry: &mut Entry, protocol: &Protocol) -> bool {
        entry.fields.retain(|&(item, _)| self.wants(item, protocol));
        let is_the_entity = |wanted: &String| {
            let name = entry.entity.as_ref().map(|it| &it.1);
            let rest = name.and_then(|it| it.strip_prefix(&**wanted));
            let next = if wanted.contains('#') { 'v' } else { '#' };
            rest.is_some_and(|it| it.is_empty() || it.starts_with(next))
        };
        let has_item =
            !entry.fields.is_empty() || entry.rpc.is_some_and(|it| self.wants(it, protocol));
        self.covers(entry.tick)
            && self.entity.as_ref().is_none_or(is_the_entity)
            && (self.item.is_empty() || has_item)
    }

    fn wants(&self, item: Item, protocol: &Protocol) -> bool {
        let name_of = |kind: u16| &*protocol.entities[usize::from(kind)].name;
        let is_of_type = |entity: &String| item.kind().map(name_of) == Some(type_of(entity));
        let is_named = |wanted: &String| is_called(&item.name(protocol), wanted);
        self.entity.as_ref().is_none_or(is_of_type)
            && (self.item.is_empty() || self.item.iter().any(is_named))
            && (self.item.is_empty()
                || self
                    .item
                    .iter()
                    .any(|it| is_called(&item.name(protocol), it)))
    }

    pub fn covers(&self, tick: u64) -> bool {
        self.ticks.as_ref().is_none_or(|it| it.contains(&tick))
    }

    /// Whether lines of this kind are listed. Whoever names an entity or an item wants no packets,
    /// unless they say so.
    pub fn lists(&self, kind: &str) -> bool {
        match self.only.is_empty() {
            true => kind != "packet" || (self.entity.is_none() && self.item.is_empty()),
            false => self.only.iter().any(|it| it == kind),
        }
    }
}

fn type_of(entity: &str) -> &str {
    entity.split_once('#').map_or(entity, |it| it.0)
}

/// `Player.health` without its type.
pub fn member(name: &str) -> &str {
    let path = name.split_once(['.', ':']).map_or(name, |it| it.1);
    path.trim_start_matches(':')
}

fn is_called(name: &str, wanted: &str) -> bool {
    name.replace("::", ".") == wanted.replace("::", ".") || member(name) == wanted
}

fn ticks(text: &str) -> Result<RangeInclusive<u64>, &'static str> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    let end = |text: &str, open| match text.trim_start_matches('=').trim() {
        "" => Some(open),
        number => number.parse().ok(),
    };
    match (end(first, 0), end(last, u64::MAX)) {
        (Some(first), Some(last)) if first <= last => Ok(first..=last),
        _ => Err("expected a tick, or a range such as 120..180"),
    }
}
