//! Batches of outgoing calls: one for each reliable channel, and one for all the unreliable.

use tickwire_schema::Delivery;

use crate::{
    clock::Tick,
    protocol::{Batch, MAIN_STREAM, NUMBER_BITS, Tag, TypeRegistry, write_whole_tick},
    rpc,
    transport::{ConnectionId, Transport},
    wire::BitWriter,
    world::Call,
};

/// The Exp-Golomb order of a count of events.
pub(super) const PLACE_ORDER: u32 = 8;

/// Where a call of the server's belongs on a client's timeline.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub(super) tick: Tick,
    /// How many events went on the main stream before it.
    pub(super) after: u64,
}

#[derive(Debug)]
pub(super) struct CallBatches {
    /// By channel.
    streams: Vec<Batch>,
    datagrams: Batch,
    datagram_count: u64,
    is_empty: bool,
    scratch: BitWriter,
}

impl CallBatches {
    pub(super) fn new(registry: &TypeRegistry, datagram_count: u64) -> Self {
        Self {
            streams: registry
                .protocol
                .channels
                .iter()
                .map(|_| Batch::of_messages())
                .collect(),
            datagrams: Batch::of_datagrams(),
            datagram_count,
            is_empty: true,
            scratch: BitWriter::default(),
        }
    }

    /// Adds a call. Those of one flush must all have the same tick.
    pub(super) fn push(&mut self, registry: &TypeRegistry, call: &Call, place: Option<Place>) {
        self.is_empty = false;
        let item = &mut self.scratch;
        item.clear();
        if let Some(place) = place {
            item.golomb(place.after, PLACE_ORDER);
        }
        rpc::write(registry, call, item);

        let info = call.info(registry);
        let is_reliable = info.delivery == Delivery::Reliable;
        let batch = if is_reliable {
            &mut self.streams[usize::from(info.channel)]
        } else {
            &mut self.datagrams
        };
        let out = batch.push(item.len(), |header| {
            Tag::Calls.write(header);
            if !is_reliable {
                self.datagram_count += 1;
                header.bits(self.datagram_count, NUMBER_BITS);
            }
            if let Some(place) = place {
                write_whole_tick(place.tick, header);
            }
        });
        out.append(item);
    }

    /// Marks the place of a client's bulk message.
    pub(super) fn push_marker(&mut self) {
        self.is_empty = false;
        self.streams[usize::from(MAIN_STREAM)].push_header(|out| Tag::Marker.write(out));
    }

    /// Sends them all. Returns their bytes.
    pub(super) fn flush(&mut self, transport: &mut dyn Transport, to: ConnectionId) -> u64 {
        if std::mem::replace(&mut self.is_empty, true) {
            return 0;
        }
        let mut bytes = self
            .datagrams
            .drain(|packet| transport.send_datagram(to, packet));
        for (stream, batch) in self.streams.iter_mut().enumerate() {
            bytes += batch.drain(|packet| transport.send_message(to, stream as u8, packet));
        }
        bytes
    }
}
