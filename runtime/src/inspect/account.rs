//! Builds up what one packet said, and what each part of it cost.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use tickwire_schema::TELEPORTS;

use super::{Entry, Item, Packet};
use crate::{
    clock::Tick,
    protocol::{AnyId, PeerId, Place, TypeRegistry},
    replication::{News, Sighting},
    rpc::Call,
    wire::{BitReader, Malformed, Part, to_json},
};

const ACKS: Item = Item::Overhead("acks");

/// A packet that is being read, with an account of the bits read so far.
pub(super) struct Account<'a> {
    pub(super) registry: &'a TypeRegistry,
    pub(super) input: BitReader<'a>,
    pub(super) packet: Packet,
    pub(super) bits: BTreeMap<Item, usize>,
}

impl<'a> Account<'a> {
    pub(super) fn charge(&mut self, item: Item, bits: usize) {
        *self.bits.entry(item).or_default() += bits;
    }

    pub(super) fn transfer(&mut self, from: Item, to: Item, bits: usize) {
        self.bits.entry(from).and_modify(|it| *it -= bits);
        self.charge(to, bits);
    }

    /// Charges what `read` reads to the fields that it marks, and the rest to `item`.
    pub(super) fn spend<T>(
        &mut self,
        item: Item,
        read: impl FnOnce(&mut BitReader<'a>) -> Result<T, Malformed>,
    ) -> Result<T, Malformed> {
        let (mut left, mut current, mut view) = (self.input.remaining(), item, (0, false));
        self.input.marks = Some(Vec::new());
        let result = read(&mut self.input);
        let mut marks = self.input.marks.take().unwrap_or_default();
        let value = result?;
        marks.push((self.input.remaining(), Part::Framing));
        for (remaining, part) in marks {
            if left > remaining {
                self.charge(current, left - remaining);
            }
            if let Part::Rows { kind, is_owners } = part {
                view = (kind, is_owners);
            }
            let fields = &self.registry.kind(view.0).view(view.1).fields;
            let field = (0..fields.len()).find(|&index| match (part, &fields[index].place) {
                (Part::Lane(lane), Place::Lanes(lanes)) => lanes.contains(&lane),
                (Part::Blob(blob), &Place::Blob(other)) => blob == other,
                (Part::Field(field), _) => field == index,
                _ => false,
            });
            let other = if let Part::Acks = part { ACKS } else { item };
            left = remaining;
            current = field.map_or(other, |it| self.item_of(view.0, it));
        }
        Ok(value)
    }

    fn item_of(&self, kind: u16, field: usize) -> Item {
        match &*self.registry.kind(kind).observer_view.fields[field].name {
            TELEPORTS => Item::Overhead("teleports"),
            _ => Item::Field(kind, field),
        }
    }

    /// Adds an entry. `details` is an object.
    pub(super) fn note(
        &mut self,
        what: &'static str,
        tick: Tick,
        id: Option<AnyId>,
        details: Value,
    ) -> &mut Entry {
        let entry = Entry {
            what,
            tick: tick.0,
            entity: id.map(|id| (id.kind, self.name(id))),
            rpc: None,
            fields: Vec::new(),
            details: serde_json::from_value(details).unwrap_or_default(),
        };
        let entries = &mut self.packet.entries;
        entries.push(entry);
        entries.last_mut().expect("one was just added")
    }

    fn name(&self, id: AnyId) -> String {
        let name = &self.registry.protocol.entities[usize::from(id.kind)].name;
        format!("{name}#{}v{}", id.index, id.generation)
    }

    pub(super) fn note_call(&mut self, tick: Tick, call: &Call) {
        let (protocol, kind) = (&self.registry.protocol, call.entity.kind);
        let (mut words, mut arguments) = (&call.words[..], Map::new());
        for (name, shape) in &call.info(self.registry).spec.arguments {
            let value = to_json(shape, &protocol.types, &mut words);
            arguments.insert(name.clone(), value.into());
        }
        let details = json!({ "arguments": arguments });
        self.note("rpc", tick, Some(call.entity), details).rpc = Some(Item::Rpc(kind, call.rpc));
    }

    pub(super) fn note_sighting(&mut self, sighting: Sighting) {
        let (what, details) = match sighting.news {
            News::Spawned { owner, parent } => {
                let mut details = json!({ "owner": owner.map(PeerId::get) });
                if let Some(parent) = parent {
                    details["parent"] = self.name(parent).into();
                }
                ("spawn", details)
            }
            News::Changed => ("state", json!({})),
            News::Owner(owner) => ("owner", json!({ "owner": owner.map(PeerId::get) })),
            News::Despawned => ("despawn", json!({})),
            News::Hidden => ("hide", json!({})),
        };
        let fields = self.values(sighting.id.kind, sighting.is_owners, sighting.fields);
        if what != "state" || !fields.is_empty() {
            self.note(what, sighting.tick, Some(sighting.id), details)
                .fields = fields;
        }
    }

    /// The values of the game's own fields among these, each of which then counts as sent.
    pub(super) fn values(
        &mut self,
        kind: u16,
        is_owners: bool,
        fields: Vec<(usize, Vec<u32>)>,
    ) -> Vec<(Item, Value)> {
        let protocol = &self.registry.protocol;
        let mut values = Vec::new();
        for (index, words) in fields {
            let field = &protocol.entities[usize::from(kind)].fields[index];
            let shape = (field.predicted.as_ref().filter(|_| is_owners)).unwrap_or(&field.shape);
            if let item @ Item::Field(..) = self.item_of(kind, index) {
                self.charge(item, 0);
                values.push((item, to_json(shape, &protocol.types, &mut &*words).into()));
            }
        }
        values
    }
}
