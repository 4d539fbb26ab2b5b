//! The receiving half of one simulated stream.

use std::{collections::BTreeMap, mem, time::Duration};

use super::packet::{Ack, Segment};
use crate::transport::STREAM_WINDOW;

const WINDOW: u64 = STREAM_WINDOW as u64;

/// A reassembly buffer with credit-based flow control: it puts segments back in order, and grants
/// the sender room as the session takes messages.
#[derive(Default)]
pub(super) struct Receiver {
    stream: u8,
    /// Everything below this offset has arrived.
    received: u64,
    /// Segments that arrived ahead of a gap.
    early: BTreeMap<u64, Segment>,
    partial: Vec<u8>,
    /// Whole messages that the session has not polled. The limit stands still while there are any.
    unread: usize,
    /// The limit in the latest ack.
    limit: u64,
}

impl Receiver {
    pub(super) fn new(stream: u8) -> Self {
        Self {
            stream,
            limit: WINDOW,
            ..Self::default()
        }
    }

    /// Takes a segment, and gives `deliver` each message that it completes.
    pub(super) fn handle_segment(&mut self, segment: Segment, mut deliver: impl FnMut(Vec<u8>)) {
        if segment.offset > self.received {
            self.early.insert(segment.offset, segment);
            return;
        }
        let mut next = (segment.offset == self.received).then_some(segment);
        while let Some(segment) = next {
            self.received += segment.size();
            self.partial.extend_from_slice(segment.bytes());
            if segment.range.end == segment.message.len() {
                self.unread += 1;
                deliver(mem::take(&mut self.partial));
            }
            next = self.early.remove(&self.received);
        }
    }

    /// Notes that the session took a message. Gives an ack if that frees much room.
    pub(super) fn handle_read(&mut self) -> Option<Ack> {
        self.unread -= 1;
        (self.unread == 0 && self.received + WINDOW / 2 >= self.limit).then(|| self.ack(None))
    }

    pub(super) fn ack(&mut self, echo: Option<(u64, Duration)>) -> Ack {
        if self.unread == 0 {
            self.limit = self.received + WINDOW;
        }
        Ack {
            stream: self.stream,
            echo,
            received: self.received,
            limit: self.limit,
        }
    }
}
