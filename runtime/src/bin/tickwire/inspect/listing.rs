//! A line for each packet, and for each thing that it said.

use std::io::{self, Write};

use serde_json::{Map, Value, json};
use tickwire::__private::decode::{Entry, Packet};
use tickwire_schema::Protocol;

use super::filter::{Filter, member};
use crate::table::printable;

pub fn write(
    packet: &Packet,
    protocol: &Protocol,
    filter: &Filter,
    is_json: bool,
    out: &mut impl Write,
) -> io::Result<()> {
    let has_own_line = packet.bytes > 0 && filter.lists("packet") && filter.covers(packet.tick);
    let own = has_own_line.then(|| ("packet", packet.tick, of_packet(packet, protocol)));
    let entries = (packet.entries.iter().filter(|it| filter.lists(it.what)))
        .map(|it| (it.what, it.tick, of_entry(it, protocol)));
    let time = packet.time.as_secs_f64();
    let (from, way) = match packet.is_from_server {
        true => ("server", "to"),
        false => ("client", "from"),
    };
    for (kind, tick, mut body) in own.into_iter().chain(entries) {
        if is_json {
            let head = [
                ("type", json!(kind)),
                ("time", json!(time)),
                ("tick", json!(tick)),
                ("connection", json!(packet.connection)),
                ("peer", json!(packet.peer)),
                ("from", json!(from)),
            ];
            body.extend(head.map(|(key, value)| (key.to_owned(), value)));
            writeln!(out, "{}", printable(&Value::Object(body).to_string()))?;
        } else {
            let peer = packet.peer.map_or("?".to_owned(), |it| it.to_string());
            let text = printable(&in_words(body));
            let line =
                format!("{time:9.3}  tick {tick:<6} {way:>4} peer {peer:<3} {kind:8} {text}");
            writeln!(out, "{}", line.trim_end())?;
        }
    }
    Ok(())
}

fn of_packet(packet: &Packet, protocol: &Protocol) -> Map<String, Value> {
    let bits = (packet.bits.iter().filter(|it| it.1 > 0))
        .map(|&(item, bits)| (item.name(protocol), json!(bits)));
    let parts = [
        ("tag", Some(json!(packet.tag))),
        ("bytes", Some(json!(packet.bytes))),
        ("stream", packet.stream.map(Value::from)),
        ("fault", packet.fault.map(Value::from)),
        ("bits", Some(Value::Object(bits.collect()))),
    ];
    parts
        .into_iter()
        .filter_map(|(key, value)| Some((key.to_owned(), value?)))
        .collect()
}

fn of_entry(entry: &Entry, protocol: &Protocol) -> Map<String, Value> {
    let mut body = entry.details.clone();
    if let Some((_, id)) = &entry.entity {
        body.insert("entity".to_owned(), json!(id));
    }
    if let Some(rpc) = entry.rpc {
        body.insert("rpc".to_owned(), json!(member(&rpc.name(protocol))));
    }
    if !entry.fields.is_empty() {
        let fields = (entry.fields.iter())
            .map(|(item, value)| (member(&item.name(protocol)).to_owned(), value.clone()));
        body.insert("fields".to_owned(), Value::Object(fields.collect()));
    }
    body
}

/// What it is about, and then `name=value` for the rest.
fn in_words(mut body: Map<String, Value>) -> String {
    let mut words = Vec::new();
    for key in ["tag", "entity", "rpc"] {
        if let Some(Value::String(subject)) = body.remove(key) {
            words.push(subject);
        }
    }
    let members = ["fields", "arguments"].map(|key| body.remove(key));
    let bits = body.remove("bits").map(|it| format!("bits={it}"));
    let members = members.iter().filter_map(|it| it.as_ref()?.as_object());
    for (key, value) in body.iter().chain(members.flatten()) {
        words.push(format!("{key}={value}"));
    }
    words.extend(bits);
    words.join(" ")
}
