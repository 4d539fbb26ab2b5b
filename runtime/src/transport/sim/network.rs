//! The clock of a simulated network, which runs only the connections that have something due.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    time::Duration,
};

use fastrand::Rng;

use super::{
    connection::Connection,
    packet::{Direction, Verdict},
};
use crate::transport::{ConnectionId, Incoming, Link, TransportLimits, reliable::Outgoing};

/// Room for the datagrams of a server's busy update, so that it seldom has to allocate.
const SERVER_FLUSH_BYTES: usize = 256 << 10;

/// What outlasts one connection of a client.
struct Line {
    current: ConnectionId,
    link: Link,
    limits: TransportLimits,
}

/// What one transport has sent since its last flush.
#[derive(Default)]
pub(super) struct Flushed {
    /// The connections with something staged, each with the end of a datagram if it is one.
    items: Vec<(ConnectionId, Option<usize>)>,
    bytes: Vec<u8>,
}

impl Flushed {
    pub(super) fn for_server() -> Self {
        Self {
            bytes: Vec::with_capacity(SERVER_FLUSH_BYTES),
            ..Self::default()
        }
    }

    pub(super) fn push_datagram(&mut self, to: ConnectionId, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        self.items.push((to, Some(self.bytes.len())));
    }

    pub(super) fn touch(&mut self, to: ConnectionId) {
        self.items.push((to, None));
    }
}

/// A discrete-event simulator: each connection runs when its next timer or packet is due.
pub(super) struct Network {
    now: Duration,
    rng: Rng,
    /// The server's limits, while there is a server.
    pub(super) listener: Option<TransportLimits>,
    /// Each connection, with its time in `schedule`.
    connections: BTreeMap<ConnectionId, (Box<Connection>, Option<Duration>)>,
    schedule: BTreeSet<(Duration, ConnectionId)>,
    /// The connections that may have events for the server.
    ready: Vec<ConnectionId>,
    /// By direction, so that a server gets its own large buffer back, and not a client's.
    flushed: [Flushed; 2],
    /// The one of them that has not been put on its links.
    pending: Option<Direction>,
    next_id: u64,
    /// Each client's line, under the id of its first connection.
    lines: BTreeMap<ConnectionId, Line>,
}

impl Network {
    pub(super) fn new(seed: u64) -> Self {
        Self {
            now: Duration::ZERO,
            rng: Rng::with_seed(seed),
            listener: None,
            connections: BTreeMap::new(),
            schedule: BTreeSet::new(),
            ready: Vec::new(),
            flushed: [Flushed::default(), Flushed::for_server()],
            pending: None,
            next_id: 0,
            lines: BTreeMap::new(),
        }
    }

    /// Adds a client. Its first packet waits for the next advance, so that a filter can see it.
    pub(super) fn connect(&mut self, link: Link, limits: TransportLimits) -> ConnectionId {
        let current = self.open(link.clone(), limits);
        let line = Line {
            current,
            link,
            limits,
        };
        self.lines.insert(current, line);
        current
    }

    /// Gives a client another connection, with the link and the filter of its last.
    pub(super) fn redial(&mut self, first: ConnectionId) -> ConnectionId {
        let line = &self.lines[&first];
        let old = line.current;
        let current = self.open(line.link.clone(), line.limits);
        (self.lines.entry(first)).and_modify(|line| line.current = current);
        // Nothing more crosses the old one, as when an address has changed.
        let filter = self
            .connection(old)
            .and_then(|old| old.filter.replace(Box::new(|_| Verdict::Drop)));
        self.close(old, Direction::Up, &[]);
        if let Some(connection) = self.connection(current) {
            connection.filter = filter;
        }
        current
    }

    /// The connection that a client has now.
    pub(super) fn current(&self, first: ConnectionId) -> ConnectionId {
        self.lines.get(&first).map_or(first, |line| line.current)
    }

    pub(super) fn set_link(&mut self, first: ConnectionId, link: Link) {
        self.lines
            .entry(first)
            .and_modify(|line| line.link = link.clone());
        self.change_line(first, |connection, now| connection.set_link(now, link));
    }

    /// [Changes](Self::change) the connection that a client has now.
    pub(super) fn change_line(
        &mut self,
        first: ConnectionId,
        change: impl FnOnce(&mut Connection, Duration),
    ) {
        self.change(self.current(first), change);
    }

    fn open(&mut self, link: Link, limits: TransportLimits) -> ConnectionId {
        let id = ConnectionId(self.next_id);
        self.next_id += 1;
        let connection = Connection::new(link, limits, &mut self.rng, self.now);
        self.connections
            .insert(id, (Box::new(connection), Some(self.now)));
        self.schedule.insert((self.now, id));
        id
    }

    /// A connection, for access that sends nothing and sets no timer.
    pub(super) fn connection(&mut self, id: ConnectionId) -> Option<&mut Connection> {
        Some(&mut self.connections.get_mut(&id)?.0)
    }

    /// Changes a connection at the present time, and lets it act on the change.
    fn change(&mut self, id: ConnectionId, change: impl FnOnce(&mut Connection, Duration)) {
        let now = self.now;
        if let Some(connection) = self.connection(id) {
            change(connection, now);
            self.run(id, now);
        }
    }

    pub(super) fn advance(&mut self, now: Duration) {
        self.now = self.now.max(now);
        while let Some(&(due, id)) = self.schedule.first().filter(|(due, _)| *due <= self.now) {
            self.run(id, due);
        }
    }

    pub(super) fn close(&mut self, id: ConnectionId, direction: Direction, disconnect: &[u8]) {
        self.change(id, |connection, now| {
            connection.end(direction).close(now, disconnect)
        });
    }

    pub(super) fn stop_listening(&mut self) {
        self.listener = None;
        for id in self.connections.keys().copied().collect::<Vec<_>>() {
            self.close(id, Direction::Down, &[]);
        }
    }

    /// Takes what a transport has `staged`, and leaves it an empty buffer. It waits for the network's
    /// next turn, as it would for a socket transport's thread.
    pub(super) fn accept(&mut self, direction: Direction, staged: &mut Flushed) {
        self.pending = Some(direction);
        std::mem::swap(staged, &mut self.flushed[direction as usize]);
    }

    /// Puts what a transport has flushed on its links.
    pub(super) fn take_over(&mut self) {
        let Some(direction) = self.pending.take() else {
            return;
        };
        let (mut flushed, mut start) = (std::mem::take(&mut self.flushed[direction as usize]), 0);
        for &(id, end) in &flushed.items {
            let bytes = end.map(|end| &flushed.bytes[std::mem::replace(&mut start, end)..end]);
            if let Some((bytes, connection)) = bytes.zip(self.connection(id)) {
                connection
                    .end(direction)
                    .stage(Outgoing::Datagram(bytes.to_vec()));
            }
        }
        flushed.items.dedup_by_key(|item| item.0);
        for (id, _) in flushed.items.drain(..) {
            self.change(id, |connection, _| connection.end(direction).flush());
        }
        flushed.bytes.clear();
        self.flushed[direction as usize] = flushed;
    }

    /// Takes the events of the end that sends in `direction`.
    pub(super) fn poll_end(
        &mut self,
        id: ConnectionId,
        direction: Direction,
        events: &mut VecDeque<(ConnectionId, Incoming)>,
    ) {
        let now = self.now;
        let Some(end) = self.connection(id).map(|it| it.end(direction)) else {
            return;
        };
        events.extend(std::iter::from_fn(|| Some((id, end.poll_event(now)?))));
        if end.has_output() || end.is_finished() {
            self.run(id, now);
        }
    }

    pub(super) fn poll_server(&mut self, events: &mut VecDeque<(ConnectionId, Incoming)>) {
        let count = self.ready.len();
        self.ready.sort_unstable();
        for index in 0..count {
            if index == 0 || self.ready[index] != self.ready[index - 1] {
                self.poll_end(self.ready[index], Direction::Down, events);
            }
        }
        self.ready.drain(..count);
    }

    /// Runs one connection from `start` to the present. Connections share nothing, so each can
    /// catch up on its own.
    fn run(&mut self, id: ConnectionId, start: Duration) {
        let Some((connection, scheduled)) = self.connections.get_mut(&id) else {
            return;
        };
        if let Some(due) = scheduled.take() {
            self.schedule.remove(&(due, id));
        }
        let mut due = Some(start);
        while let Some(time) = due.filter(|&time| time <= self.now) {
            connection.step(time, self.listener);
            due = connection.next_due();
        }
        if connection.is_finished() {
            self.connections.remove(&id);
            return;
        }
        if connection.end(Direction::Down).has_events() && self.ready.last() != Some(&id) {
            self.ready.push(id);
        }
        *scheduled = due;
        self.schedule.extend(due.map(|due| (due, id)));
    }
}
