//! The simulated network, and the handle with which a test meddles with one connection.

use std::{
    fmt,
    sync::{Arc, Mutex},
    time::Duration,
};

use super::{Direction, Verdict};
use crate::{
    Config, Game, Link, Session, Start,
    protocol::Tag,
    session::SessionBuilder,
    transport::{Carries, ConnectionId, SimNetwork, SimPacket, lock},
    wire::BitReader,
};

/// A network in memory with room for one server, and a virtual clock that starts at zero.
///
/// Call [`advance`](Self::advance), and then [`Session::update_at`] on each session that should run.
#[derive(Clone)]
pub struct Network {
    inner: SimNetwork,
    seed: u64,
    first_count: u32,
    shared: Arc<Mutex<Shared>>,
}

#[derive(Default)]
struct Shared {
    now: Duration,
    connections: Vec<ConnectionId>,
    /// A dedicated server's link, for clients that bring none.
    link: Link,
    /// How many servers have started. One must not issue the tickets of the last again.
    servers: u64,
}

impl Network {
    /// A network whose faults follow from `seed`, which is also its sessions' default seed.
    pub fn new(seed: u64) -> Self {
        Self::counting_from(seed, 0)
    }

    /// Like [`new`](Self::new), for sessions that seem to have run for a long time. The server's
    /// tick, and each connection's counts of datagrams and events, start at about `first`.
    ///
    /// Only the low 12 to 24 bits of these travel. Start a little under a power of two, such as
    /// `(1 << 24) - 100`, and a short test sees them all wrap.
    pub fn counting_from(seed: u64, first: u32) -> Self {
        Self {
            inner: SimNetwork::driven(seed),
            seed,
            first_count: first,
            shared: Arc::default(),
        }
    }

    /// The virtual time.
    pub fn now(&self) -> Duration {
        lock(&self.shared).now
    }

    /// Moves the clock on, and the packets with it. Returns the new time.
    pub fn advance(&self, by: Duration) -> Duration {
        let now = self.now() + by;
        lock(&self.shared).now = now;
        self.inner.advance(now);
        now
    }

    /// Starts a dedicated server. Its link is that of each client that does not configure one,
    /// and its [`Session::set_link`] changes that of every client.
    ///
    /// # Panics
    ///
    /// If the network has a server or host already.
    pub fn server<G: Game>(&self, game: impl Start<Game = G>, config: Config) -> Session<G> {
        lock(&self.shared).link = config.link.clone();
        let (builder, network) = (self.server_builder(config), self.clone());
        let transport = self.inner.listen(builder.server_limits());
        builder.server(game, Box::new(transport), move |link| {
            lock(&network.shared).link = link.clone();
            for &id in &lock(&network.shared).connections {
                network.inner.set_link(id, link.clone());
            }
        })
    }

    /// Starts a host.
    ///
    /// # Panics
    ///
    /// If the network has a server or host already.
    pub fn host<G: Game>(&self, game: impl Start<Game = G>, config: Config) -> Session<G> {
        let builder = self.server_builder(config);
        let transport = self.inner.listen(builder.server_limits());
        builder.host(game, Some(Box::new(transport)))
    }

    /// Starts a client, over the configured link.
    pub fn join<G: Game>(&self, config: Config) -> (Session<G>, Line) {
        let link = if config.link.up.is_perfect() && config.link.down.is_perfect() {
            lock(&self.shared).link.clone()
        } else {
            config.link.clone()
        };
        let builder = self.builder(config);
        let (transport, id) = self.inner.connect(link, builder.client_limits());
        lock(&self.shared).connections.push(id);
        let network = self.inner.clone();
        let line = Line { network, id };
        let control = line.clone();
        let client = builder.client(Box::new(transport), move |link| control.set_link(link));
        (client, line)
    }

    fn builder<G: Game>(&self, config: Config) -> SessionBuilder<G> {
        SessionBuilder::new(self.simulated(config))
    }

    fn server_builder<G: Game>(&self, config: Config) -> SessionBuilder<G> {
        let mut shared = lock(&self.shared);
        let seed = self.seed ^ shared.servers.reverse_bits();
        shared.servers += 1;
        SessionBuilder::new(self.simulated(config).seed_tickets(seed))
    }

    fn simulated(&self, mut config: Config) -> Config {
        config.first_count = self.first_count.into();
        config.for_test(self.seed)
    }
}

impl fmt::Debug for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Network")
            .field("now", &self.now())
            .finish_non_exhaustive()
    }
}

/// One client's connection to the server.
#[derive(Clone)]
pub struct Line {
    network: SimNetwork,
    id: ConnectionId,
}

impl Line {
    /// Changes the link. Packets in flight are kept.
    pub fn set_link(&self, link: Link) {
        self.network.set_link(self.id, link);
    }

    /// Lets `filter` pass, drop or hold each packet before it meets the link, in place of any earlier
    /// filter. It sees reliable data again each time that is resent. It must not use the network.
    pub fn filter(&self, mut filter: impl FnMut(&Packet) -> Verdict + Send + 'static) {
        let filter = move |packet: &SimPacket<'_>| filter(&Packet::from_sim(packet));
        self.network.set_filter(self.id, Some(Box::new(filter)));
    }

    /// Removes the filter. What it holds stays held.
    pub fn unfilter(&self) {
        self.network.set_filter(self.id, None);
    }

    /// Removes the filter, and sends the packets that have been held.
    pub fn release(&self) {
        self.unfilter();
        self.network.release(self.id);
    }

    /// Sends a packet on this line, as if the end that it comes from had.
    pub fn inject(&self, packet: &Packet) {
        (self.network).inject(self.id, packet.direction, packet.stream, &packet.bytes);
    }
}

impl fmt::Debug for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Line").field(&self.id.0).finish()
    }
}

/// One packet on a [`Line`]. Its bytes are in the format of this version of Tickwire.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Packet {
    /// Which way it travels.
    pub direction: Direction,
    /// What it carries.
    pub kind: PacketKind,
    /// The stream that it is part of, if it is reliable.
    pub stream: Option<u8>,
    /// A datagram, or up to about a kilobyte of one reliable message.
    pub bytes: Vec<u8>,
}

/// What a [`Packet`] carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum PacketKind {
    /// The handshake, spawns, despawns, the roster, or reliable calls and messages.
    Reliable,
    /// Unreliable calls and messages.
    Unreliable,
    /// Changes to replicated fields.
    State,
    /// The server's clock and feedback, when it has no state to send.
    Pulse,
    /// A client's inputs, and its acknowledgements of state.
    Report,
    /// The inputs of a rollback or lockstep match.
    Match,
    /// A client's writes to the fields that it owns.
    Writes,
    /// Speech.
    Voice,
    /// The end of the connection, with its reason.
    Farewell,
    /// The transport's own opening and acknowledgements.
    Transport,
}

impl Packet {
    /// A datagram to [`inject`](Line::inject).
    pub fn datagram(direction: Direction, bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        let kind = match Tag::read(&mut BitReader::new(&bytes)) {
            Ok(Tag::State) => PacketKind::State,
            Ok(Tag::Pulse) => PacketKind::Pulse,
            Ok(Tag::Report) => PacketKind::Report,
            Ok(Tag::Writes) => PacketKind::Writes,
            Ok(Tag::Match) => PacketKind::Match,
            Ok(Tag::Voice) => PacketKind::Voice,
            _ => PacketKind::Unreliable,
        };
        Self {
            direction,
            kind,
            stream: None,
            bytes,
        }
    }

    /// A reliable message to [`inject`](Line::inject).
    pub fn message(direction: Direction, stream: u8, bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            direction,
            kind: PacketKind::Reliable,
            stream: Some(stream),
            bytes: bytes.into(),
        }
    }

    fn from_sim(packet: &SimPacket<'_>) -> Self {
        let datagram = || Self::datagram(packet.direction, packet.bytes);
        let kind = match packet.carries {
            Carries::Datagram => return datagram(),
            Carries::Stream(stream) => {
                return Self::message(packet.direction, stream, packet.bytes);
            }
            Carries::Close => PacketKind::Farewell,
            Carries::Control => PacketKind::Transport,
        };
        Self { kind, ..datagram() }
    }
}
