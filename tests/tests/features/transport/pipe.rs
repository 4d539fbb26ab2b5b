//! A transport of a game's own, written against the public trait alone: one connection, in memory.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use tickwire::transport::{
    CloseReason, ConnectionId, Datagrams, Incoming, Transport, TransportLimits,
};

const ONLY: ConnectionId = ConnectionId(7);

/// What one end has yet to poll.
#[derive(Default)]
pub struct Queue {
    pub events: VecDeque<Incoming>,
    /// It gives nothing meanwhile, and loses nothing.
    pub is_stalled: bool,
    pub longest_datagram: usize,
    is_over: bool,
}

#[derive(Clone, Default)]
pub struct Wire(Arc<[Mutex<Queue>; 2]>);

impl Wire {
    /// The server's is 0, and the client's 1.
    pub fn queue(&self, end: usize) -> MutexGuard<'_, Queue> {
        self.0[end].lock().unwrap()
    }

    pub fn end(&self, end: usize, limits: TransportLimits, datagrams: Datagrams) -> End {
        self.queue(end).events.push_front(Incoming::Opened);
        End {
            wire: self.clone(),
            end,
            limits,
            datagrams,
        }
    }
}

pub struct End {
    wire: Wire,
    end: usize,
    limits: TransportLimits,
    datagrams: Datagrams,
}

impl End {
    fn send(&self, event: Incoming) {
        if !self.wire.queue(self.end).is_over {
            self.wire.queue(1 - self.end).events.push_back(event);
        }
    }

    fn finish(&self, reason: CloseReason) {
        self.send(Incoming::Closed(reason));
        self.wire.queue(self.end).is_over = true;
    }
}

impl Transport for End {
    fn poll(&mut self, _: Duration) -> Option<(ConnectionId, Incoming)> {
        let mut queue = self.wire.queue(self.end);
        if queue.is_stalled || queue.is_over {
            return None;
        }
        // A short message passes a long one on another stream.
        if let [
            Incoming::Message { stream: a, bytes },
            Incoming::Message { stream: b, .. },
            ..,
        ] = queue.events.make_contiguous()
            && a != b
            && bytes.len() > 100_000
        {
            queue.events.swap(0, 1);
        }
        let event = queue.events.pop_front()?;
        queue.is_over = matches!(event, Incoming::Closed(_));
        drop(queue);
        if let Incoming::Message { stream, bytes } = &event
            && let Err(violation) = (self.limits.check_stream(*stream))
                .and(self.limits.check_message(bytes.len() as u64))
        {
            self.finish(CloseReason::Lost(violation.clone()));
            return Some((ONLY, Incoming::Closed(CloseReason::Violation(violation))));
        }
        Some((ONLY, event))
    }

    fn datagrams(&self) -> Datagrams {
        self.datagrams
    }

    fn send_datagram(&mut self, _: ConnectionId, bytes: &[u8]) {
        let mut queue = self.wire.queue(1 - self.end);
        queue.longest_datagram = queue.longest_datagram.max(bytes.len());
        drop(queue);
        self.send(Incoming::Datagram {
            bytes: bytes.to_vec(),
            age: Duration::ZERO,
        });
    }

    fn send_message(&mut self, _: ConnectionId, stream: u8, bytes: &[u8]) {
        self.send(Incoming::Message {
            stream,
            bytes: bytes.to_vec(),
        });
    }

    fn flush(&mut self, _: Duration) {}

    fn backlog(&self, _: ConnectionId) -> usize {
        let length = |it: &Incoming| {
            if let Incoming::Message { bytes, .. } = it {
                bytes.len()
            } else {
                0
            }
        };
        self.wire
            .queue(1 - self.end)
            .events
            .iter()
            .map(length)
            .sum()
    }

    fn close(&mut self, _: ConnectionId, disconnect: &[u8]) {
        self.finish(CloseReason::Disconnect(disconnect.to_vec()));
    }
}

impl Drop for End {
    fn drop(&mut self) {
        self.close(ONLY, &[]);
    }
}
