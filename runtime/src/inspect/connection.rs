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
        OUT_OF_PLACE, PeerId, StateHeader, Tag, TypeRegistry, Welcome, name_disconnect, read_tick,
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
        mut packet: Packet,
    ) -> Packet {
        let (bits, entries) = (BTreeMap::new(), Vec::new());
        let account = &mut Account {
            registry,
            bits,
            entries,
        };
        packet.tick = self.tick.0;
        let rest = match what {
            Happening::Opened => {
                packet.tag = "open".to_owned();
                account.note("open", self.tick, None, json!({}));
                Ok(HANDSHAKE)
            }
            Happening::Closed => {
                packet.tag = "close".to_owned();
                let reason = bytes
                    .first()
                    .map_or("connection lost", |&it| name_disconnect(it));
                let text = String::from_utf8_lossy(bytes.get(1..).unwrap_or_default());
                account.note(
                    "close",
                    self.tick,
                    None,
                    json!({ "reason": reason, "text": text }),
                );
                Ok(HANDSHAKE)
            }
            Happening::Datagram => self.read(bytes, &mut packet, account),
            Happening::Message(stream) => {
                packet.stream = Some(stream);
                self.read(bytes, &mut packet, account)
            }
        };
        let uncharged = bytes.len() * 8 - account.bits.values().sum::<usize>();
        if uncharged > 0 {
            account.charge(rest.unwrap_or(UNREAD), uncharged);
        }
        packet.fault = rest.err().map(|it| it.0);
        packet.peer = self.peer.map(PeerId::get);
        packet.bits = std::mem::take(&mut account.bits).into_iter().collect();
        packet.entries = std::mem::take(&mut account.entries);
        packet
    }

    /// Returns what the bits that it has not charged were for.
    fn read(
        &mut self,
        bytes: &[u8],
        packet: &mut Packet,
        account: &mut Account<'_>,
    ) -> Result<Item, Malformed> {
        let input = &mut BitReader::new(bytes);
        packet.tag = "unknown".to_owned();
        let tag = Tag::read(input)?;
        packet.tag = format!("{tag:?}").to_lowercase();
        match (tag, packet.is_from_server) {
            (Tag::Hello | Tag::Detail | Tag::Ticket, _) => return Ok(HANDSHAKE),
            (Tag::Welcome, true) => {
                let Welcome { peer, tick, .. } = Welcome::read(input)?;
                (self.peer, self.tick, packet.tick) = (Some(peer), tick, tick.0);
                return Ok(HANDSHAKE);
            }
            (Tag::Match, _) => return Ok(Item::Other("matches")),
            (Tag::Voice, _) => return Ok(Item::Other("voice")),
            (Tag::Marker | Tag::Receipt, _) => return Ok(MESSAGES),
            (Tag::Message | Tag::More | Tag::Fragment | Tag::RelayedFragment, _) => {
                return self.read_message(bytes, packet, account).map(|()| MESSAGES);
            }
            _ if self.peer.is_none() => return Err(Malformed("it came before the welcome")),
            (Tag::Events, true) => self.read_events(packet, account, input)?,
            (Tag::State | Tag::Pulse, true) => self.read_state(packet, account, input)?,
            (Tag::Calls, _) => self.read_calls(packet, account, input)?,
            (Tag::Report, false) => self.read_report(account, input)?,
            (Tag::Writes, false) => self.read_writes(account, input)?,
            _ => return Err(OUT_OF_PLACE),
        }
        input.finish().map(|()| HEADERS)
    }

    fn note_sightings(&mut self, account: &mut Account<'_>) {
        (self.state_decoder.sightings.drain(..)).for_each(|it| account.note_sighting(it));
    }

    fn read_events(
        &mut self,
        packet: &mut Packet,
        account: &mut Account<'_>,
        input: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        let (registry, tick) = (account.registry, read_tick(self.tick, input)?);
        (self.tick, packet.tick) = (self.tick.max(tick), tick.0);
        while input.bit()? {
            let before = input.remaining() - ServerEvent::TAG_BITS.min(input.remaining());
            let read_entity = |it: &mut BitReader<'_>| {
                (self.state_decoder.read_change(registry, tick, it)).map(|()| None)
            };
            let (what, details) = match account.spend(EVENTS, input, |it| {
                ServerEvent::read(registry, it, read_entity)
            })? {
                Some(ServerEvent::Call(call)) => {
                    account.transfer(
                        EVENTS,
                        Item::Rpc(call.entity.kind, call.rpc),
                        before - input.remaining(),
                    );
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

    fn read_state(
        &mut self,
        packet: &mut Packet,
        account: &mut Account<'_>,
        input: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        let (registry, tick) = (
            account.registry,
            StateHeader::read((0, self.tick), input)?.tick,
        );
        (self.tick, packet.tick) = (self.tick.max(tick), tick.0);
        while input.bit()? {
            if !account.spend(CHUNKS, input, |it| {
                self.state_decoder.read_chunk(registry, tick, it)
            })? {
                return Err(Malformed("it came too late for its baseline"));
            }
            self.note_sightings(account);
        }
        Ok(())
    }

    fn read_calls(
        &mut self,
        packet: &mut Packet,
        account: &mut Account<'_>,
        input: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        let reader = &mut self.calls[usize::from(packet.is_from_server)];
        reader.begin(packet.stream, input)?;
        while let Some(ReceivedCall {
            call,
            place,
            is_current,
            bits,
        }) = reader.next(account.registry, input)?
        {
            packet.tick = place.map_or(packet.tick, |place| place.tick.0);
            account.charge(Item::Rpc(call.entity.kind, call.rpc), bits);
            if is_current.is_some() {
                account.note_call(Tick(packet.tick), &call);
            }
        }
        Ok(())
    }

    fn read_report(
        &mut self,
        account: &mut Account<'_>,
        input: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        let registry = account.registry;
        account.spend(HEADERS, input, |it| Report::default().read(registry, it))?;
        let before = input.remaining();
        let inputs = read_inputs(registry, self.tick, input)?;
        // The last bit is there even with no inputs.
        let mut bits = before - input.remaining() - 1;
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

    fn read_writes(
        &mut self,
        account: &mut Account<'_>,
        input: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        let (registry, tick) = (account.registry, read_tick(self.tick, input)?);
        while input.bit()? {
            let write = account.spend(CHUNKS, input, |it| read_write(registry, tick, it))?;
            let fields = write.fields.into_iter().enumerate();
            let fields = fields.filter_map(|(index, words)| Some((index, words?)));
            let values = account.values(write.id.kind, true, fields.collect());
            account
                .note("write", tick, Some(write.id), json!({}))
                .fields = values;
        }
        Ok(())
    }

    fn read_message(
        &mut self,
        bytes: &[u8],
        packet: &Packet,
        account: &mut Account<'_>,
    ) -> Result<(), Malformed> {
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
