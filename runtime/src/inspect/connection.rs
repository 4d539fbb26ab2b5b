//! Decodes both directions of one connection, with the readers that a session uses.

use std::collections::BTreeMap;

use serde_json::json;

use super::{Item, Packet, account::Account};
use crate::{
    capture::Happening,
    clock::Tick,
    levels::LayerChange,
    messages::{MessageReceiver, To},
    prediction::{InputCalls, read_inputs},
    protocol::{
        OUT_OF_PLACE, Options, PeerId, StateHeader, Tag, TypeRegistry, Welcome, name_disconnect,
        read_tick,
    },
    replication::{StateDecoder, read_write},
    rpc::{CallReader, ReceivedCall},
    session::{Report, ServerEvent},
    wire::{BitReader, Malformed, to_json},
};

const HEADERS: Item = Item::Overhead("packet headers");
const HANDSHAKE: Item = Item::Overhead("handshake");
const EVENTS: Item = Item::Overhead("spawns and events");
const CHUNKS: Item = Item::Overhead("state framing");
const UNREAD: Item = Item::Overhead("undecodable");
const INPUT: Item = Item::Other("input");
const MESSAGES: Item = Item::Other("messages");

/// The most of a message that an entry quotes.
const PREVIEW_BYTES: usize = 64;

/// A packet dissector, which keeps the state that both ends of a connection keep.
pub(super) struct Connection {
    peer: Option<PeerId>,
    /// The server's newest.
    tick: Tick,
    newest_input: Option<Tick>,
    state_decoder: StateDecoder,
    /// These have the client's first, and then the server's.
    calls: [CallReader; 2],
    messages: [MessageReceiver; 2],
}

impl Connection {
    pub(super) fn new(registry: &TypeRegistry) -> Self {
        Self {
            peer: None,
            tick: Tick(0),
            newest_input: None,
            state_decoder: StateDecoder::default(),
            calls: [true, false].map(|it| CallReader::new(it, 0)),
            messages: [Some(PeerId(1)), None].map(|it| MessageReceiver::new(registry, it, 0)),
        }
    }

    /// Fills in the rest of `packet`.
    pub(super) fn decode(
        &mut self,
        registry: &TypeRegistry,
        what: Happening,
        bytes: &[u8],
        packet: Packet,
    ) -> Packet {
        let mut account = Account {
            registry,
            input: BitReader::new(bytes),
            packet,
            bits: BTreeMap::new(),
        };
        account.packet.tick = self.tick.0;
        let rest = match what {
            Happening::Opened => {
                account.packet.tag = "open".to_owned();
                account.note("open", self.tick, None, json!({}));
                Ok(HANDSHAKE)
            }
            Happening::Closed => {
                account.packet.tag = "close".to_owned();
                let reason = bytes.first().map(|&it| name_disconnect(it));
                let text = String::from_utf8_lossy(bytes.get(1..).unwrap_or_default());
                let details =
                    json!({ "reason": reason.unwrap_or("connection lost"), "text": text });
                account.note("close", self.tick, None, details);
                Ok(HANDSHAKE)
            }
            Happening::Datagram => self.read(bytes, &mut account),
            Happening::Message(stream) => {
                account.packet.stream = Some(stream);
                self.read(bytes, &mut account)
            }
        };
        let uncharged = bytes.len() * 8 - account.bits.values().sum::<usize>();
        if uncharged > 0 {
            account.charge(rest.unwrap_or(UNREAD), uncharged);
        }
        Packet {
            fault: rest.err().map(|it| it.0),
            peer: self.peer.map(PeerId::get),
            bits: account.bits.into_iter().collect(),
            ..account.packet
        }
    }

    /// Returns what the bits that it has not charged were for.
    fn read(&mut self, bytes: &[u8], account: &mut Account<'_>) -> Result<Item, Malformed> {
        let Account { input, packet, .. } = account;
        packet.tag = "unknown".to_owned();
        let (tag, options) = Options::read(input)?;
        packet.tag = format!("{tag:?}").to_lowercase();
        match (tag, packet.is_from_server) {
            (Tag::Hello | Tag::Detail | Tag::Ticket, _) => return Ok(HANDSHAKE),
            (Tag::Term | Tag::Copy, _) => return Ok(Item::Other("host migration")),
            (Tag::Welcome, true) => {
                let Welcome { peer, tick, .. } = Welcome::read(input)?;
                (self.peer, self.tick, packet.tick) = (Some(peer), tick, tick.0);
                return Ok(HANDSHAKE);
            }
            (Tag::Match, _) => return Ok(Item::Other("matches")),
            (Tag::Voice, _) => return Ok(Item::Other("voice")),
            (Tag::PredictedSet, true) => return Ok(Item::Other("predicted set")),
            (Tag::RoundTrips, true) => return Ok(Item::Overhead("round trips")),
            (Tag::Acks, _) => return Ok(HEADERS),
            (Tag::Marker | Tag::Receipt, _) => return Ok(MESSAGES),
            (Tag::Message | Tag::More | Tag::Fragment | Tag::RelayedFragment, _) => {
                return self.read_message(bytes, account).map(|()| MESSAGES);
            }
            _ if self.peer.is_none() => return Err(Malformed("it came before the welcome")),
            (Tag::Events, true) => self.read_events(account)?,
            (Tag::State | Tag::Pulse, true) => self.read_state(account)?,
            (Tag::Calls, _) => self.read_calls(&options, account)?,
            (Tag::Report, false) => self.read_report(account)?,
            (Tag::Writes, false) => self.read_writes(account)?,
            _ => return Err(OUT_OF_PLACE),
        }
        account.input.finish().map(|()| HEADERS)
    }

    fn note_sightings(&mut self, account: &mut Account<'_>) {
        (self.state_decoder.sightings.drain(..)).for_each(|it| account.note_sighting(it));
    }

    fn read_events(&mut self, account: &mut Account<'_>) -> Result<(), Malformed> {
        let (registry, tick) = (account.registry, read_tick(self.tick, &mut account.input)?);
        (self.tick, account.packet.tick) = (self.tick.max(tick), tick.0);
        while account.input.bit()? {
            let before = account
                .input
                .remaining()
                .saturating_sub(ServerEvent::TAG_BITS);
            let read_entity = |it: &mut BitReader<'_>| {
                (self.state_decoder.read_change(registry, tick, it)).map(|()| None)
            };
            let event = account.spend(EVENTS, |it| ServerEvent::read(registry, it, read_entity))?;
            let (what, details) = match event {
                Some(ServerEvent::Call(call)) => {
                    let bits = before - account.input.remaining();
                    account.transfer(EVENTS, Item::Rpc(call.entity.kind, call.rpc), bits);
                    account.note_call(tick, &call);
                    continue;
                }
                Some(ServerEvent::PeerJoined(peer)) => ("join", json!({ "player": peer.get() })),
                Some(ServerEvent::PeerLeft(peer)) => ("leave", json!({ "player": peer.get() })),
                Some(ServerEvent::Layer(change)) => ("layer", describe(change)),
                _ => {
                    self.note_sightings(account);
                    continue;
                }
            };
            account.note(what, tick, None, details);
        }
        Ok(())
    }

    fn read_state(&mut self, account: &mut Account<'_>) -> Result<(), Malformed> {
        let registry = account.registry;
        let tick = StateHeader::read((0, self.tick), &mut account.input)?.tick;
        (self.tick, account.packet.tick) = (self.tick.max(tick), tick.0);
        while account.input.bit()? {
            let decoder = &mut self.state_decoder;
            if !account.spend(CHUNKS, |it| decoder.read_chunk(registry, tick, it))? {
                return Err(Malformed("it came too late for its baseline"));
            }
            self.note_sightings(account);
        }
        Ok(())
    }

    fn read_calls(
        &mut self,
        options: &Options,
        account: &mut Account<'_>,
    ) -> Result<(), Malformed> {
        let reader = &mut self.calls[usize::from(account.packet.is_from_server)];
        reader.begin(account.packet.stream, options, &mut account.input)?;
        while let Some(received) = reader.next(account.registry, &mut account.input)? {
            let ReceivedCall { call, place, .. } = &received;
            account.packet.tick = place.as_ref().map_or(account.packet.tick, |it| it.tick.0);
            account.charge(Item::Rpc(call.entity.kind, call.rpc), received.bits);
            if received.is_current.is_some() {
                account.note_call(Tick(account.packet.tick), call);
            }
        }
        Ok(())
    }

    fn read_report(&mut self, account: &mut Account<'_>) -> Result<(), Malformed> {
        let registry = account.registry;
        account.spend(HEADERS, |it| Report::default().read(registry, it))?;
        let before = account.input.remaining();
        let inputs = read_inputs(registry, self.tick, &mut account.input)?;
        // The last bit is there even with no inputs.
        let mut bits = before - account.input.remaining() - 1;
        for stamped in inputs {
            // An input is repeated until it is acknowledged, and so are the calls that go with it.
            let (tick, is_new) = (stamped.tick, self.newest_input < Some(stamped.tick));
            if is_new {
                self.newest_input = Some(tick);
                let protocol = &registry.protocol;
                let value = to_json(&protocol.input, &protocol.types, &mut &*stamped.words);
                account.note("input", tick, None, json!({ "value": value }));
            }
            let calls = &mut BitReader::new(&stamped.attached);
            let mut left = calls.remaining();
            while left > 0
                && let Some((_, call)) = InputCalls::read(registry, tick, calls)?
            {
                let spent = std::mem::replace(&mut left, calls.remaining()) - calls.remaining();
                account.charge(Item::Rpc(call.entity.kind, call.rpc), spent);
                bits -= spent;
                if is_new {
                    account.note_call(tick, &call);
                }
            }
        }
        if bits > 0 {
            account.charge(INPUT, bits);
        }
        Ok(())
    }

    fn read_writes(&mut self, account: &mut Account<'_>) -> Result<(), Malformed> {
        let (registry, tick) = (account.registry, read_tick(self.tick, &mut account.input)?);
        while account.input.bit()? {
            let write = account.spend(CHUNKS, |it| read_write(registry, tick, it))?;
            let fields = write.fields.into_iter().enumerate();
            let fields = fields.filter_map(|(index, words)| Some((index, words?)));
            let values = account.values(write.id.kind, true, fields.collect());
            account
                .note("write", tick, Some(write.id), json!({}))
                .fields = values;
        }
        Ok(())
    }

    fn read_message(&mut self, bytes: &[u8], account: &mut Account<'_>) -> Result<(), Malformed> {
        let packet = &account.packet;
        let inbound = &mut self.messages[usize::from(packet.is_from_server)];
        let Some(queued) = inbound.read(packet.stream, bytes)? else {
            return Ok(());
        };
        let body = queued.message.bytes();
        let mut details = json!({
            "kind": format!("{:?}", queued.message.kind).to_lowercase(),
            "bytes": body.len(),
            "start": body[..body.len().min(PREVIEW_BYTES)].escape_ascii().to_string(),
        });
        match queued.to {
            _ if packet.is_from_server => {
                details["sender"] = json!(queued.message.sender.map(PeerId::get))
            }
            To::Peer(peer) => details["to"] = json!(peer.get()),
            To::Server => details["to"] = json!("server"),
            _ => details["to"] = json!("all"),
        }
        account.note("message", self.tick, None, details);
        Ok(())
    }
}

fn describe(change: LayerChange) -> serde_json::Value {
    match change {
        LayerChange::Load(layer, _) => {
            json!({ "load": layer.name, "offset": layer.offset.to_array() })
        }
        LayerChange::Unload(name) => json!({ "unload": name }),
        LayerChange::Switch(name, is_on) => json!({ "switch": name, "on": is_on }),
    }
}
