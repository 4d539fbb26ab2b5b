//! Packs small items into packets.

use super::BATCH_BYTES;
use crate::{transport::MAX_DATAGRAM, wire::BitWriter};

/// Packs items into as few packets as will hold them. A set bit precedes each item, and a clear
/// one ends the packet. An item that is over the limit gets a packet to itself.
#[derive(Debug)]
pub(crate) struct Batch {
    limit_bits: usize,
    open: BitWriter,
    /// The finished packets, end to end, and where each ends.
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Batch {
    pub(crate) fn of_datagrams() -> Self {
        Self::new(MAX_DATAGRAM)
    }

    pub(crate) fn of_messages() -> Self {
        Self::new(BATCH_BYTES)
    }

    fn new(limit_bytes: usize) -> Self {
        Self {
            limit_bits: limit_bytes * 8,
            open: BitWriter::default(),
            bytes: Vec::new(),
            ends: Vec::new(),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.open.is_empty() && self.ends.is_empty()
    }

    /// Makes room for an item of up to `bits`, in a new packet that starts with `header` if need be.
    #[inline]
    pub(crate) fn push(
        &mut self,
        bits: usize,
        header: impl FnOnce(&mut BitWriter),
    ) -> &mut BitWriter {
        if self.open.len() + bits + 2 > self.limit_bits {
            self.close();
        }
        if self.open.is_empty() {
            header(&mut self.open);
        }
        self.open.bit(true);
        &mut self.open
    }

    /// Adds a packet that has no items.
    pub(crate) fn push_header(&mut self, header: impl FnOnce(&mut BitWriter)) {
        self.close();
        header(&mut self.open);
        self.close();
    }

    /// Hands over every packet. Returns their bytes in all.
    #[inline]
    pub(crate) fn drain(&mut self, mut send: impl FnMut(&[u8])) -> u64 {
        if self.is_empty() {
            return 0;
        }
        let mut start = 0;
        for end in self.ends.drain(..) {
            send(&self.bytes[start..end]);
            start = end;
        }
        self.bytes.clear();
        self.bytes.shrink_to(BATCH_BYTES * 8);
        if !self.open.is_empty() {
            self.open.bit(false);
            let last = self.open.finish();
            start += last.len();
            send(last);
            self.open.clear();
        }
        start as u64
    }

    /// Ends the open packet, so that the next item gets a new header.
    pub(crate) fn close(&mut self) {
        if !self.open.is_empty() {
            self.open.bit(false);
            self.bytes.extend_from_slice(self.open.finish());
            self.ends.push(self.bytes.len());
            self.open.clear();
        }
    }
}
