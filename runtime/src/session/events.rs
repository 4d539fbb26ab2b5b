//! The `Events` packet: all that the server tells a client in one order, on the main stream.

use crate::{
    clock::Tick,
    levels::{LayerChange, read_layer_change, write_layer_change},
    protocol::{Batch, MAIN_STREAM, PeerId, Tag, TypeRegistry, write_tick},
    replication::EntityEvent,
    rpc::{Call, Route, read_call, write_call},
    wire::{BitReader, BitWriter, Malformed},
};

/// One item of the packet.
#[derive(Debug)]
pub(crate) enum ServerEvent {
    EntityEvent(EntityEvent),
    Call(Call),
    PeerJoined(PeerId),
    PeerLeft(PeerId),
    /// This many changes will bring the world as it is on joining.
    Loading(usize),
    /// They have all been sent.
    Ready,
    Layer(LayerChange),
    /// The place of the next bulk message.
    Marker,
}

impl ServerEvent {
    /// The bits of the tag of an entity's event or a call.
    pub(crate) const TAG_BITS: usize = EventTag::BITS as usize;

    /// Reads an item. Only the holder of the baselines can `read_entity`, and it may deal with it too.
    pub(crate) fn read(
        registry: &TypeRegistry,
        input: &mut BitReader<'_>,
        read_entity: impl FnOnce(&mut BitReader<'_>) -> Result<Option<EntityEvent>, Malformed>,
    ) -> Result<Option<Self>, Malformed> {
        Ok(Some(match EventTag::read(input)? {
            EventTag::EntityEvent => return Ok(read_entity(input)?.map(Self::EntityEvent)),
            EventTag::Call => {
                let route = Route::Stream(MAIN_STREAM);
                Self::Call(read_call(registry, false, route, input)?)
            }
            EventTag::Roster => match (input.bit()?, PeerId::read(input)?) {
                (true, Some(peer)) => Self::PeerJoined(peer),
                (false, Some(peer)) => Self::PeerLeft(peer),
                (_, None) => return Err(Malformed("a change of the roster names no peer")),
            },
            EventTag::Loading => Self::Loading(input.golomb_u32(0)? as usize),
            EventTag::Ready => Self::Ready,
            EventTag::Layer => Self::Layer(read_layer_change(registry, input)?),
            EventTag::Marker => Self::Marker,
        }))
    }
}

/// Batches and counts one client's events.
pub(super) struct EventWriter {
    pub(super) batch: Batch,
    pub(super) count: u64,
    /// The tick of the sending under way.
    pub(super) tick: Tick,
}

impl EventWriter {
    pub(super) fn push_roster(&mut self, peer: PeerId, has_joined: bool) {
        let out = self.push(EventTag::Roster, 80);
        out.bit(has_joined);
        PeerId::write(Some(peer), out);
    }

    pub(super) fn push_loading(&mut self, count: usize) {
        self.push(EventTag::Loading, 128).golomb(count as u64, 0);
    }

    pub(super) fn push_layer(&mut self, registry: &TypeRegistry, change: &LayerChange) {
        let mut bits = BitWriter::default();
        write_layer_change(registry, change, &mut bits);
        self.push(EventTag::Layer, bits.len()).append(&bits);
    }

    pub(super) fn push_ready(&mut self) {
        self.push(EventTag::Ready, 0);
    }

    pub(super) fn push_marker(&mut self) {
        self.push(EventTag::Marker, 0);
    }

    pub(super) fn push_entity(&mut self, bits: &BitWriter) {
        self.push(EventTag::EntityEvent, bits.len()).append(bits);
    }

    pub(super) fn push_call(&mut self, registry: &TypeRegistry, call: &Call) {
        let out = self.push(EventTag::Call, call.encoded.len() + 192);
        write_call(registry, call, out);
    }

    fn push(&mut self, tag: EventTag, bits: usize) -> &mut BitWriter {
        self.count += 1;
        let bits = bits + 2 * EventTag::BITS as usize;
        let out = self.batch.push(bits, |header| {
            Tag::Events.write(header);
            write_tick(self.tick, header);
        });
        tag.write(out);
        out
    }
}

#[derive(Clone, Copy, Debug)]
enum EventTag {
    EntityEvent,
    Call,
    Roster,
    Loading,
    Ready,
    Layer,
    Marker,
}

impl EventTag {
    /// The bits of the first three. Any other is a 3 in these, and then as many more.
    const BITS: u32 = 2;

    fn write(self, out: &mut BitWriter) {
        out.bits((self as u64).min(3), Self::BITS);
        if let Some(rest) = (self as u64).checked_sub(3) {
            out.bits(rest, Self::BITS);
        }
    }

    fn read(input: &mut BitReader<'_>) -> Result<Self, Malformed> {
        Ok(match input.bits(Self::BITS)? as usize {
            3 => [Self::Loading, Self::Ready, Self::Layer, Self::Marker]
                [input.bits(Self::BITS)? as usize],
            common => [Self::EntityEvent, Self::Call, Self::Roster][common],
        })
    }
}
