//! The receiving half of one stream.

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
    early_bytes: u64,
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

    /// Takes a segment, and gives `deliver` each message that it completes. The error is a violation.
    pub(super) fn handle_segment(
        &mut self,
        segment: Segment,
        mut deliver: impl FnMut(Vec<u8>),
    ) -> Result<(), String> {
        // Only segments that overlap can add up to more than the window.
        if segment.offset >= self.limit || self.early_bytes > 2 * WINDOW {
            return Err(format!("stream {} has run past its window", self.stream));
        }
        if segment.offset > self.received {
            self.early_bytes += segment.size();
            self.early_bytes -= self
                .early
                .insert(segment.offset, segment)
                .map_or(0, |it| it.size());
            return Ok(());
        }
        let mut next = (segment.offset == self.received).then_some(segment);
        while let Some(segment) = next {
            if (self.partial.len() + segment.range.len()) as u64 > segment.message_bytes {
                return Err("a message is longer than it says".into());
            }
            self.received += segment.size();
            self.partial.extend_from_slice(segment.bytes());
            if segment.is_last {
                self.unread += 1;
                deliver(mem::take(&mut self.partial));
            }
            next = self.early.remove(&self.received);
            self.early_bytes -= next.as_ref().map_or(0, Segment::size);
        }
        Ok(())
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
