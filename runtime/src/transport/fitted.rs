//! Fits a session's datagrams to a transport whose own are smaller, or are never lost.
//!
//! Each piece starts with its datagram's number, and then its own place and the last one's in four bits each.

use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use super::{
    CloseReason, ConnectionId, Datagrams, Incoming, MAX_DATAGRAM, Transport, TransportKind,
    congestion::skipper::{self, Skipper},
};

const MIN_DATAGRAM: usize = 100;
const PIECE_HEADER: usize = 2;
/// How many datagrams may wait for their other pieces.
const MAX_UNFINISHED: usize = 16;

/// # Panics
///
/// If its datagrams are too small.
pub(crate) fn fit(transport: impl Transport + 'static) -> Box<dyn Transport> {
    let datagrams = transport.datagrams();
    assert!(
        datagrams.max_bytes >= MIN_DATAGRAM,
        "a transport must carry datagrams of {MIN_DATAGRAM} bytes"
    );
    match datagrams.max_bytes >= MAX_DATAGRAM && datagrams.may_be_lost {
        true => Box::new(transport),
        false => Box::new(Fitted {
            inner: Box::new(transport),
            datagrams,
            connections: BTreeMap::new(),
            now: Duration::ZERO,
        }),
    }
}

struct Fitted {
    inner: Box<dyn Transport>,
    datagrams: Datagrams,
    connections: BTreeMap<ConnectionId, Connection>,
    now: Duration,
}

#[derive(Default)]
struct Connection {
    skipper: Option<Skipper>,
    sent: u8,
    /// The newest number that has come, and the datagrams that lack a piece.
    newest: u8,
    unfinished: VecDeque<(u8, Vec<Option<Vec<u8>>>)>,
}

impl Connection {
    /// Gives the datagram that a piece completes.
    fn receive(&mut self, now: Duration, piece: &[u8]) -> Option<Vec<u8>> {
        let (&[number, places], bytes) = piece.split_first_chunk()?;
        let (place, count) = (usize::from(places >> 4), usize::from(places & 15) + 1);
        if number.wrapping_sub(self.newest).cast_signed() > 0 {
            self.newest = number;
        }
        // A number comes round again, and its pieces must not join older ones.
        let newest = self.newest;
        (self.unfinished).retain(|it| usize::from(newest.wrapping_sub(it.0)) < MAX_UNFINISHED);
        let known = self.unfinished.iter().position(|it| it.0 == number);
        let (_, mut pieces) = (known.and_then(|it| self.unfinished.remove(it)))
            .unwrap_or((number, vec![None; count]));
        *pieces.get_mut(place)? = Some(bytes.to_vec());
        if pieces.contains(&None) {
            self.unfinished.push_back((number, pieces));
            return None;
        }
        let whole = Vec::from_iter(pieces.into_iter().flatten().flatten());
        match &mut self.skipper {
            Some(skipper) => skipper.receive(now, &whole).map(<[u8]>::to_vec),
            None => Some(whole),
        }
    }

    fn send(&mut self, (inner, to): (&mut dyn Transport, ConnectionId), bytes: &[u8]) {
        let room = inner
            .datagrams()
            .max_bytes
            .min(MAX_DATAGRAM + skipper::HEADER + PIECE_HEADER)
            - PIECE_HEADER;
        let last = bytes.len().saturating_sub(1) / room;
        self.sent = self.sent.wrapping_add(1);
        for place in 0..=last {
            let piece = &bytes[place * room..bytes.len().min((place + 1) * room)];
            inner.send_datagram(
                to,
                &[&[self.sent, (place << 4 | last) as u8], piece].concat(),
            );
        }
    }
}

impl Transport for Fitted {
    fn poll(&mut self, now: Duration) -> Option<(ConnectionId, Incoming)> {
        self.now = now;
        loop {
            let (id, mut event) = self.inner.poll(now)?;
            match &mut event {
                Incoming::Opened => {
                    let skipper = (!self.datagrams.may_be_lost).then(Skipper::default);
                    self.connections.insert(
                        id,
                        Connection {
                            skipper,
                            ..Connection::default()
                        },
                    );
                }
                Incoming::Datagram { bytes, .. } => {
                    let Some(whole) = self
                        .connections
                        .get_mut(&id)
                        .and_then(|it| it.receive(now, bytes))
                    else {
                        continue;
                    };
                    if let Err(violation) = super::check_datagram(whole.len()) {
                        self.close(id, &[]);
                        return Some((id, Incoming::Closed(CloseReason::Violation(violation))));
                    }
                    *bytes = whole;
                }
                Incoming::Closed(_) => drop(self.connections.remove(&id)),
                Incoming::Message { .. } => {}
            }
            return Some((id, event));
        }
    }

    fn datagrams(&self) -> Datagrams {
        Datagrams::USUAL
    }

    fn send_datagram(&mut self, to: ConnectionId, bytes: &[u8]) {
        let Some(connection) = self.connections.get_mut(&to) else {
            return;
        };
        match connection.skipper.as_mut().map(|it| it.admit(self.now)) {
            Some(Some(header)) => {
                connection.send((&mut *self.inner, to), &[&header, bytes].concat())
            }
            Some(None) => {}
            None => connection.send((&mut *self.inner, to), bytes),
        }
    }

    fn send_message(&mut self, to: ConnectionId, stream: u8, bytes: &[u8]) {
        self.inner.send_message(to, stream, bytes);
    }

    fn flush(&mut self, now: Duration) {
        for (&id, connection) in &mut self.connections {
            if let Some(ack) = connection.skipper.as_mut().and_then(|it| it.poll_ack(now)) {
                connection.send((&mut *self.inner, id), &ack);
            }
        }
        self.inner.flush(now);
    }

    fn backlog(&self, to: ConnectionId) -> usize {
        self.inner.backlog(to)
    }

    fn close(&mut self, to: ConnectionId, disconnect: &[u8]) {
        self.connections.remove(&to);
        self.inner.close(to, disconnect);
    }

    fn redial(&mut self) {
        self.connections.clear();
        self.inner.redial();
    }

    fn kind(&self, of: ConnectionId) -> TransportKind {
        self.inner.kind(of)
    }
}
