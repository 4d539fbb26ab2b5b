//! Decodes both directions of one connection, with the readers that a session uses.

use std::collections::BTreeMap;

use serde_json::json;

use super::{Item, Packet, account::Account};
use crate::{
    clock::Tick,
    levels::{LayerChange, read_layer_change},
    messages::{MessageReceiver, To},
    prediction::{InputCalls, read_inputs, read_lags},
    protocol::{
        EventTag, Feedback, MAIN_STREAM, NUMBER_BITS, OUT_OF_PLACE, PeerId, Stats, Tag,
        TypeRegistry, Welcome, name_disconnect, read_tick, skip,
    },
    replication::{StateDecoder, read_write},
    rpc::{Call, CallReader, ReceivedCall, Route, read_call},
    session::{capture::format::Happening, report},
    wire::{BitReader, Malformed, to_json},
};

const HEADERS: Item = Item::Overhead("packet headers");
const HANDSHAKE: Item = Item::Overhead("handshake");
const EVENTS: Item = Item::Overhead("spawns and events");
const CHUNKS: Item = Item::Overhead("state framing");
const ACKS: Item = Item::Overhead("acks");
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

    fn read_tick(
        &mut self,
        packet: &mut Packet,
        input: &mut BitReader<'_>,
    ) -> Result<Tick, Malformed> {
        let tick = read_tick(self.tick, input)?;
        (self.tick, packet.tick) = (self.tick.max(tick), tick.0);
        Ok(tick)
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
        let (registry, tick) = (account.registry, self.read_tick(packet, input)?);
        while input.bit()? {
            match account.spend(EVENTS, input, EventTag::read)? {
                EventTag::EntityEvent => {
                    account.spend(EVENTS, input, |it| {
                        self.state_decoder.read_change(registry, tick, it)
                    })?;
                    self.note_sightings(account);
                }
                EventTag::Call => {
                    let call = charge_call(true, Route::Stream(MAIN_STREAM), account, input)?;
                    account.note_call(tick, &call);
                }
                EventTag::Roster => {
                    let (joins, peer) =
                        account.spend(EVENTS, input, |it| Ok((it.bit()?, PeerId::read(it)?)))?;
                    let details = json!({ "player": peer.map(PeerId::get) });
                    account.note(if joins { "join" } else { "leave" }, tick, None, details);
                }
                EventTag::Layer => {
                    let details = match account
                        .spend(EVENTS, input, |it| read_layer_change(registry, it))?
                    {
                        LayerChange::Load(layer, _) => {
                            json!({ "load": layer.name, "offset": layer.offset.to_array() })
                        }
                        LayerChange::Unload(name) => json!({ "unload": name }),
                        LayerChange::Switch(name, is_on) => json!({ "switch": name, "on": is_on }),
                    };
                    account.note("layer", tick, None, details);
                }
                EventTag::Loading => _ = account.spend(EVENTS, input, |it| it.golomb_u32(0))?,
                EventTag::Ready | EventTag::Marker => {}
            }
        }
        Ok(())
    }

    fn read_state(
        &mut self,
        packet: &mut Packet,
        account: &mut Account<'_>,
        input: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        input.bits(NUMBER_BITS)?;
        let (registry, tick) = (account.registry, self.read_tick(packet, input)?);
        Feedback::read(tick, input)?;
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
        input.bits(16)?;
        account.spend(ACKS, input, |it| skip(it).and_then(|()| it.golomb(0)))?;
        report::read_counts(&mut Stats::default(), input)?;
        read_lags(registry, &mut Default::default(), input)?;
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

fn charge_call(
    is_down: bool,
    route: Route,
    account: &mut Account<'_>,
    input: &mut BitReader<'_>,
) -> Result<Call, Malformed> {
    let before = input.remaining();
    let call = read_call(account.registry, !is_down, route, input)?;
    account.charge(
        Item::Rpc(call.entity.kind, call.rpc),
        before - input.remaining(),
    );
    Ok(call)
}
