//! Batches of outgoing calls: one for each reliable channel, and one for all the unreliable.

use tickwire_schema::Delivery;

use super::{Call, CallPlace, write_call};
use crate::{
    protocol::{
        Batch, COUNT_ORDER, LoggedSink, MAIN_STREAM, NUMBER_BITS, Options, Tag, TypeRegistry,
        write_whole_tick,
    },
    wire::BitWriter,
};

/// Coalesces the calls for one connection into packets.
#[derive(Debug)]
pub(crate) struct CallBatches {
    /// By channel.
    streams: Vec<Batch>,
    datagrams: Batch,
    datagram_count: u64,
    is_empty: bool,
    scratch: BitWriter,
}

impl CallBatches {
    pub(crate) fn new(registry: &TypeRegistry, datagram_count: u64) -> Self {
        let channels = registry.protocol.channels.iter();
        Self {
            streams: channels.map(|_| Batch::of_messages()).collect(),
            datagrams: Batch::of_datagrams(),
            datagram_count,
            is_empty: true,
            scratch: BitWriter::default(),
        }
    }

    /// Adds a call. Those of one flush must all have the same tick, and on one channel the same `options`.
    pub(crate) fn push(
        &mut self,
        registry: &TypeRegistry,
        call: &Call,
        place: Option<&CallPlace>,
        options: &Options,
    ) {
        self.is_empty = false;
        let item = &mut self.scratch;
        item.clear();
        if let Some(place) = place {
            item.golomb(place.after, COUNT_ORDER);
            place.causes.write(registry, place.tick, place.after, item);
        }
        write_call(registry, call, item);

        let info = call.info(registry);
        let is_reliable = info.delivery == Delivery::Reliable;
        let batch = if is_reliable {
            &mut self.streams[usize::from(info.channel)]
        } else {
            &mut self.datagrams
        };
        let out = batch.push(item.len(), |header| {
            options.write(Tag::Calls, header);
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
    pub(crate) fn push_marker(&mut self, options: &Options) {
        self.is_empty = false;
        self.streams[usize::from(MAIN_STREAM)].push_header(|out| options.write(Tag::Marker, out));
    }

    /// Sends them all. Returns their bytes.
    pub(crate) fn flush(&mut self, sink: &mut LoggedSink<'_>) -> u64 {
        if std::mem::replace(&mut self.is_empty, true) {
            return 0;
        }
        let send = |packet: &[u8]| sink.send_datagram(packet);
        let mut bytes = self.datagrams.drain(send);
        for (stream, batch) in self.streams.iter_mut().enumerate() {
            bytes += batch.drain(|packet| sink.send_message(stream as u8, packet));
        }
        bytes
    }
}
