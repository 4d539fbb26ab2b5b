//! Adds up where a capture's bytes went.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    io::{self, Write},
    time::Duration,
};

use serde_json::{Map, Value, json};
use tickwire::__private::decode::{Item, Packet};
use tickwire_schema::Protocol;

use crate::table;

const FIRST_SPAN: Duration = Duration::from_millis(250);
/// Past this many spans, each two become one.
const MAX_SPANS: usize = 160;

/// Bits from clients, and from the server.
pub type Flows = [u64; 2];

#[derive(Default)]
pub struct Tally {
    pub bits: Flows,
    /// The values or calls that it brought, counted once for each connection.
    pub count: u64,
    pub latest: Option<Value>,
}

pub struct Summary<'a> {
    pub protocol: &'a Protocol,
    pub is_servers: bool,
    pub is_cut_short: bool,
    pub items: BTreeMap<Item, Tally>,
    pub packets: u64,
    pub undecodable: u64,
    pub connections: BTreeSet<u64>,
    /// The times of the first packet and the last.
    pub times: Option<(Duration, Duration)>,
    /// The bits in each `span` from the first packet on.
    pub timeline: Vec<BTreeMap<Item, Flows>>,
    pub span: Duration,
}

impl<'a> Summary<'a> {
    pub fn new(protocol: &'a Protocol, is_servers: bool) -> Self {
        Self {
            protocol,
            is_servers,
            is_cut_short: false,
            items: BTreeMap::new(),
            packets: 0,
            undecodable: 0,
            connections: BTreeSet::new(),
            times: None,
            timeline: Vec::new(),
            span: FIRST_SPAN,
        }
    }

    pub fn add(&mut self, packet: &Packet, is_in_range: bool) {
        if !is_in_range || packet.bits.is_empty() {
            return;
        }
        self.packets += 1;
        self.undecodable += u64::from(packet.fault.is_some());
        self.connections.insert(packet.connection);
        let side = usize::from(packet.is_from_server);
        let span = self.span_at(packet.time);
        for &(item, bits) in &packet.bits {
            self.items.entry(item).or_default().bits[side] += bits as u64;
            self.timeline[span].entry(item).or_default()[side] += bits as u64;
        }
        for entry in &packet.entries {
            let call = entry.rpc.zip(entry.details.get("arguments"));
            for (item, value) in entry.fields.iter().map(|it| (it.0, &it.1)).chain(call) {
                let tally = self.items.entry(item).or_default();
                (tally.count, tally.latest) = (tally.count + 1, Some(value.clone()));
            }
        }
    }

    fn span_at(&mut self, time: Duration) -> usize {
        let first = self.times.map_or(time, |it| it.0);
        self.times = Some((first, time));
        while (time - first).div_duration_f64(self.span) >= MAX_SPANS as f64 {
            self.span *= 2;
            let merge = |pair: &[BTreeMap<Item, Flows>]| {
                let mut both = BTreeMap::<_, Flows>::new();
                for (&item, bits) in pair.iter().flatten() {
                    let sum = both.entry(item).or_default();
                    *sum = [sum[0] + bits[0], sum[1] + bits[1]];
                }
                both
            };
            self.timeline = self.timeline.chunks(2).map(merge).collect();
        }
        let index = (time - first).div_duration_f64(self.span) as usize;
        self.timeline
            .resize_with(self.timeline.len().max(index + 1), BTreeMap::new);
        index
    }

    pub fn seconds(&self) -> f64 {
        self.times
            .map_or(0.0, |(first, last)| (last - first).as_secs_f64())
    }

    pub fn flows(&self) -> Flows {
        [0, 1].map(|side| self.items.values().map(|it| it.bits[side]).sum())
    }

    /// The items, the most costly first.
    pub fn ranked(&self) -> Vec<(Item, &Tally)> {
        let mut items: Vec<_> = self.items.iter().map(|(&item, it)| (item, it)).collect();
        items.sort_by_key(|(_, it)| Reverse(it.bits[0] + it.bits[1]));
        items
    }

    /// The fields and RPCs of each entity type together, the most costly first.
    pub fn by_type(&self) -> Vec<(&str, Flows)> {
        let mut types = BTreeMap::<_, Flows>::new();
        for (item, tally) in &self.items {
            if let Some(kind) = item.kind() {
                let name = &*self.protocol.entities[usize::from(kind)].name;
                let sum = types.entry(name).or_default();
                *sum = [sum[0] + tally.bits[0], sum[1] + tally.bits[1]];
            }
        }
        let mut types: Vec<_> = types.into_iter().collect();
        types.sort_by_key(|(_, it)| Reverse(it[0] + it[1]));
        types
    }

    /// In percent of all the bytes.
    pub fn share(&self, bits: Flows) -> f64 {
        100.0 * bytes(bits) / bytes(self.flows()).max(f64::MIN_POSITIVE)
    }

    pub fn to_json(&self) -> Value {
        let number = |bits: u64| match bits % 8 {
            0 => json!(bits / 8),
            _ => json!(bits as f64 / 8.0),
        };
        let both = |bits: Flows| number(bits[0] + bits[1]);
        let (mut items, mut counts, mut types) = (Map::new(), Map::new(), Map::new());
        for (item, tally) in &self.items {
            items.insert(item.name(self.protocol), both(tally.bits));
            if tally.count > 0 {
                counts.insert(item.name(self.protocol), json!(tally.count));
            }
        }
        for (name, bits) in self.by_type() {
            types.insert(name.to_owned(), both(bits));
        }
        json!({
            "game": self.protocol.name,
            "seconds": self.seconds(),
            "connections": self.connections.len(),
            "packets": self.packets,
            "undecodable_packets": self.undecodable,
            "cut_short": self.is_cut_short,
            "total_bytes": both(self.flows()),
            "bytes_from_clients": number(self.flows()[0]),
            "bytes_from_server": number(self.flows()[1]),
            "by_item": items,
            "by_entity_type": types,
            "counts": counts,
        })
    }

    pub fn headline(&self) -> String {
        let (total, seconds, connections) =
            (bytes(self.flows()), self.seconds(), self.connections.len());
        let (packets, plural) = (self.packets, if connections == 1 { "" } else { "s" });
        format!(
            "{total:.0} bytes in {packets} packets, over {seconds:.1} s on {connections} connection{plural}"
        )
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "{}: {}\n", self.protocol.name, self.headline())?;
        let mut rows =
            vec![["", "bytes", "share", "count", "bits each, with repeats"].map(str::to_owned)];
        for (item, tally) in self.ranked() {
            let [count, each] = tally.count_and_bits_each();
            let size = format!("{:.0}", bytes(tally.bits));
            let share = format!("{:.1}%", self.share(tally.bits));
            rows.push([item.name(self.protocol), size, share, count, each]);
        }
        table::write(&rows, &[1, 2, 3, 4], out)
    }
}

impl Tally {
    /// Both are blank for what is not counted.
    pub fn count_and_bits_each(&self) -> [String; 2] {
        match self.count {
            0 => Default::default(),
            count => [
                count.to_string(),
                format!("{:.1}", bytes(self.bits) * 8.0 / count as f64),
            ],
        }
    }
}

pub fn bytes(bits: Flows) -> f64 {
    (bits[0] + bits[1]) as f64 / 8.0
}
