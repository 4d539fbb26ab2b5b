//! The server's half of a session: admits clients, runs ticks and sends the results.

mod admit;
mod close;
mod connection;
mod overload;
mod program_order;
mod publish;
mod resume_table;
#[cfg(quic)]
mod succession;

use std::{collections::BTreeMap, time::Duration};

pub use self::overload::Load;
use self::{
    connection::{Address, ClientConnection},
    overload::Overload,
    publish::Urgency,
};
use super::Config;
use crate::{
    auth::Identity,
    clock::Tick,
    interest::RelevanceFilter,
    messages::{Messages, To, Transfer},
    protocol::{Clients, Handshake, MAIN_STREAM, PeerId, Reason, Sink, Stats, client_reason},
    replication::Publisher,
    rollback, round_trips,
    rpc::{self, OwnCalls},
    save::Autosave,
    transport::{Incoming, Transport, TransportKind},
    voice,
    world::{Host, Outgoing, World},
};

/// The most connections that may be open without having said hello.
const MAX_UNGREETED: usize = 1024;

/// The most that the clock moves on between two updates. A host's own player outlasts any
/// suspension of the machine, and both ends must still be able to tell a tick from its low 16 bits.
const MAX_PAUSE: Duration = Duration::from_secs(30);

/// An update with more sends than this due is late, and only the last of them has state.
const MAX_SENDS_DUE: u64 = 2;

/// How a session runs its server. Only making one leads to these, so a program that only joins links none of them.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) update: fn(&mut Server, Duration),
    pub(super) close: fn(&mut Server),
    pub(super) close_connections: fn(&mut Server),
}

/// The authoritative server: its transports, its connections and its world.
pub(super) struct Server {
    pub(super) entry: Entry,
    pub(super) world: World,
    pub(super) config: Config,
    pub(super) handshake: Handshake,
    publisher: Publisher,
    filter: RelevanceFilter,
    pub(super) transports: Transports,
    /// The transport of a host's own player, who never times out.
    local_transport: Option<usize>,
    /// The connections that have not said hello, and when each opened.
    ungreeted: BTreeMap<Address, Duration>,
    peers: BTreeMap<Address, PeerId>,
    clients: BTreeMap<PeerId, ClientConnection>,
    /// The returning players who wait for the next send, each with the length of their hello.
    returning: BTreeMap<Address, (Identity, usize)>,
    pub(super) autosave: Option<Autosave>,
    /// It has one while it may be succeeded.
    #[cfg(quic)]
    pub(super) will: Option<Box<crate::migration::Will>>,
    /// What the last host left undone, until the first update.
    #[cfg(quic)]
    pub(super) leftovers: Option<BTreeMap<PeerId, crate::migration::Leftovers>>,
    resume_table: resume_table::ResumeTable,
    /// What the clients are told when it closes.
    pub(super) parting: Reason,
    first_tick: Tick,
    /// When that was, once the clock has started.
    pub(super) origin: Option<Duration>,
    has_updated: bool,
    now: Duration,
    outbox: Vec<Outgoing>,
    overload: Overload,
}

impl Server {
    pub(super) fn new(mut world: World, config: Config, autosave: Option<Autosave>) -> Self {
        super::features::install(&mut world);
        config.apply_to_server(&mut world);
        let interval = world.registry.send_interval;
        world.tick = Tick(
            world
                .tick
                .0
                .max(config.first_count)
                .next_multiple_of(interval),
        );
        world.server_position = world.tick.position();
        Self {
            entry: Entry {
                update: Self::update,
                close: Self::close,
                close_connections: Self::close_connections,
            },
            first_tick: world.tick,
            handshake: Handshake::new(&world.registry, &config.content),
            publisher: Publisher::new(&world),
            filter: RelevanceFilter::default(),
            world,
            config,
            transports: Vec::new(),
            local_transport: None,
            ungreeted: BTreeMap::new(),
            peers: BTreeMap::new(),
            clients: BTreeMap::new(),
            returning: BTreeMap::new(),
            autosave,
            #[cfg(quic)]
            will: None,
            #[cfg(quic)]
            leftovers: None,
            resume_table: resume_table::ResumeTable::default(),
            parting: Reason::ServerClosed,
            origin: None,
            has_updated: false,
            now: Duration::ZERO,
            outbox: Vec::new(),
            overload: Overload::default(),
        }
    }

    pub(super) fn add_transport(&mut self, transport: Box<dyn Transport>, is_local: bool) {
        if is_local {
            self.local_transport = Some(self.transports.len());
            self.world.host = Host::Joining;
        }
        self.transports.push(transport);
    }

    /// Takes other settings, and keeps its world.
    #[cfg(online)]
    pub(super) fn reconfigure(&mut self, mut config: Config) {
        config.first_count = self.config.first_count;
        config.online.resume_grace = config
            .online
            .resume_grace
            .or(self.config.online.resume_grace);
        config.apply_to_server(&mut self.world);
        (self.handshake, self.config) = (
            Handshake::new(&self.world.registry, &config.content),
            config,
        );
    }

    /// Whether it takes players from other machines.
    pub(super) fn is_open(&self) -> bool {
        self.transports.len() > usize::from(self.local_transport.is_some())
    }

    pub(super) fn stats(&self, peer: PeerId) -> Option<&Stats> {
        self.clients.get(&peer).map(|client| &client.stats)
    }

    pub(super) fn transport_kind(&self, peer: PeerId) -> Option<TransportKind> {
        let address = self.clients.get(&peer)?.address;
        Some(self.transports[address.transport].kind(address.connection))
    }

    pub(super) fn transfers(&self) -> impl Iterator<Item = Transfer> {
        self.clients.values().flat_map(ClientConnection::transfers)
    }

    pub(super) fn load(&self) -> Load {
        self.overload.load()
    }

    pub(super) fn note_work(&mut self, time: Duration) {
        self.overload.note_work(time);
    }

    pub(super) fn is_closed(&self) -> bool {
        self.transports.is_empty()
    }

    fn update(&mut self, now: Duration) {
        if self.is_closed() {
            self.world.outbox.clear();
            return;
        }
        let is_first = !std::mem::replace(&mut self.has_updated, true);
        let rate = self.world.registry.rate;
        let pause = now - std::mem::replace(&mut self.now, now);
        let skipped = pause.saturating_sub(MAX_PAUSE);
        let origin = self.origin.map_or(now, |it| it + skipped);
        self.origin = Some(origin);
        let elapsed = now - origin;
        self.world.server_position = self.first_tick.position() + rate.ticks(elapsed);
        self.world.settle();
        if is_first {
            self.await_loaded_peers();
            #[cfg(quic)]
            self.take_up_leftovers();
        }
        self.run_own_calls();
        self.receive();
        self.overload.poll(now);
        if is_first {
            self.publish(Urgency::Usual);
        }
        let (due, interval) = (
            rate.due(self.world.tick, self.world.server_position),
            self.world.registry.send_interval,
        );
        let is_late = due.end.div_ceil(interval) > due.start.div_ceil(interval) + MAX_SENDS_DUE;
        for tick in due.clone() {
            let urgency = match is_late && tick + interval < due.end {
                true => Urgency::Superseded,
                false => Urgency::Usual,
            };
            self.run_tick(Tick(tick), urgency);
        }
        let clients = &mut (&mut self.clients, &mut self.transports);
        rollback::serve(&mut self.world, now, clients);
        round_trips::serve(&mut self.world, now, clients);
        self.send_messages();
        let clients = &mut (&mut self.clients, &mut self.transports);
        let voice_limit = self.config.voice_bytes_per_second;
        voice::forward(&mut self.world, clients, voice_limit, now);
        self.drop_the_unresponsive();
        self.free_overdue_places();
        #[cfg(quic)]
        self.supply_heirs();
        self.transports.iter_mut().for_each(|it| it.flush(now));
        if let Some(autosave) = &mut self.autosave {
            autosave.poll(&mut self.world, now);
        }
    }

    fn receive(&mut self) {
        for transport in 0..self.transports.len() {
            while let Some((connection, incoming)) = self.transports[transport].poll(self.now) {
                let address = Address {
                    transport,
                    connection,
                };
                if let Err(reason) = self.handle(address, incoming) {
                    self.disconnect(address, reason);
                }
            }
        }
    }

    fn handle(&mut self, address: Address, incoming: Incoming) -> Result<(), Reason> {
        let (stream, bytes, age) = match incoming {
            Incoming::Opened => {
                // The oldest makes way, or else silent connections could keep every player out.
                if self.ungreeted.len() >= MAX_UNGREETED
                    && let Some((&oldest, _)) = self.ungreeted.iter().min_by_key(|it| it.1)
                {
                    self.disconnect(oldest, Reason::ServerFull);
                }
                self.ungreeted.insert(address, self.now);
                return Ok(());
            }
            Incoming::Closed(close_reason) => {
                let reason = client_reason(close_reason);
                if reason == Reason::Left {
                    self.finish_with(address)?;
                }
                return Err(reason);
            }
            Incoming::Datagram { bytes, age } => (None, bytes, age),
            Incoming::Message { stream, bytes } => (Some(stream), bytes, Duration::ZERO),
        };
        let peer = self.peers.get(&address);
        match peer.and_then(|peer| self.clients.get_mut(peer)) {
            Some(client) => self.world.on_behalf_of(Some(client.peer), |world| {
                client.handle_packet(world, &mut self.publisher, stream, &bytes, self.now, age)
            }),
            None if stream == Some(MAIN_STREAM) => self.greet(address, &bytes),
            None => Ok(()),
        }
    }

    /// Runs what a client did before it left, and has not had its turn.
    fn finish_with(&mut self, address: Address) -> Result<(), Reason> {
        match self
            .peers
            .get(&address)
            .and_then(|it| self.clients.get_mut(it))
        {
            Some(client) => {
                (self.world).on_behalf_of(Some(client.peer), |it| client.finish(it, self.now))
            }
            None => Ok(()),
        }
    }

    fn disconnect(&mut self, address: Address, reason: Reason) {
        let reason = self.true_reason(address, reason);
        let transport = &mut *self.transports[address.transport];
        self.handshake.close(transport, address.connection, &reason);
        self.returning.remove(&address);
        if self.ungreeted.remove(&address).is_some() {
            // The reason may quote a stranger, so it is logged escaped.
            tracing::info!(reason = ?reason.to_string(), "a player was refused");
        }
        if let Some(client) = (self.peers.remove(&address)).and_then(|it| self.clients.remove(&it))
        {
            self.publisher.unsubscribe(client.peer);
            self.part_with(client, reason);
        }
    }

    fn run_tick(&mut self, tick: Tick, urgency: Urgency) {
        self.world.tick = tick;
        let now = self.now;
        self.for_each_client(|client, world| client.consume_input(world, now));
        self.for_each_client(|client, world| client.run_input_calls(world, now));
        self.for_each_client(ClientConnection::apply_writes);
        self.world.run_steps();
        self.world.run_tick_hooks();
        self.run_own_calls();
        #[cfg(feature = "physics")]
        crate::physics::step(&mut self.world);
        if tick.0.is_multiple_of(self.world.registry.send_interval) {
            self.publish(urgency);
            for (peer, reason) in std::mem::take(&mut self.world.kicks) {
                self.finish_messages(peer);
                if let Some(client) = self.clients.get(&peer) {
                    self.disconnect(client.address, reason);
                } else if self.world.is_away(peer) {
                    self.free_place(peer, reason);
                }
            }
            self.admit_returning();
        }
        self.for_each_client(ClientConnection::run_actions);
    }

    /// Runs `work` for each client, and disconnects those for which it fails.
    fn for_each_client(
        &mut self,
        work: impl Fn(&mut ClientConnection, &mut World) -> Result<(), Reason>,
    ) {
        let failures = self.clients.values_mut().filter_map(|client| {
            let done = (self.world).on_behalf_of(Some(client.peer), |world| work(client, world));
            Some((client.address, done.err()?))
        });
        for (address, reason) in failures.collect::<Vec<_>>() {
            self.disconnect(address, reason);
        }
    }

    /// Runs the server RPCs that the server's own code has called. Those that they call wait.
    fn run_own_calls(&mut self) {
        for (call, cause) in std::mem::take(&mut self.world.state_mut::<OwnCalls>().0) {
            let with_input = call.info(&self.world.registry).spec.with_input;
            let stamp = with_input.then(|| self.world.present_stamp());
            // The arguments were checked when they were packed, so they unpack.
            let run = |world: &mut World| {
                world.on_behalf_of(cause, |it| rpc::run(it, &call, None, &mut Stats::default()))
            };
            let _ = self.world.as_seen(stamp, run);
        }
    }

    /// Hands each connection the messages that are for it, and sends what its link has room for.
    fn send_messages(&mut self) {
        for queued in self.world.state_mut::<Messages>().post.drain(..) {
            let To::Peer(peer) = queued.to else { continue };
            if let Some(client) = self.clients.get_mut(&peer) {
                client.push_message(queued);
            } else if let Some(away) = self.resume_table.away.get_mut(&peer) {
                away.connection.keep_message(queued, false);
            }
        }
        for client in self.clients.values_mut() {
            client.send_messages(&mut *self.transports[client.address.transport], self.now);
        }
    }

    /// Sends a client all that the game has given it, before its connection is closed.
    fn finish_messages(&mut self, peer: PeerId) {
        self.send_messages();
        if let Some(client) = self.clients.get_mut(&peer) {
            client.finish_messages(&mut *self.transports[client.address.transport]);
        }
    }

    fn drop_the_unresponsive(&mut self) {
        let is_overdue = |address: Address, since: Duration, limit: Duration| {
            Some(address.transport) != self.local_transport && self.now - since > limit
        };
        let ungreeted = (self.ungreeted.iter())
            .filter(|&(&address, &opened)| is_overdue(address, opened, self.config.join_timeout))
            .map(|(&address, _)| (address, Reason::TimedOut));
        let joined = self.clients.values_mut().filter_map(|client| {
            let (address, timeout) = (client.address, self.config.timeout);
            let backlog = client.backlog(&*self.transports[address.transport], self.now);
            let backlog = backlog.max(client.kept_bytes());
            if is_overdue(address, client.heard_at, timeout) {
                return Some((address, Reason::TimedOut));
            }
            let is_stuck = is_overdue(address, client.last_headway(), timeout);
            if backlog > self.config.backlog_bytes {
                tracing::warn!(limit = "backlog_bytes", "a client is over a limit");
            }
            (is_stuck || backlog > self.config.backlog_bytes).then_some((address, Reason::TooSlow))
        });
        for (address, reason) in ungreeted.chain(joined).collect::<Vec<_>>() {
            self.disconnect(address, reason);
        }
    }
}

type Transports = Vec<Box<dyn Transport>>;

impl Clients for (&mut BTreeMap<PeerId, ClientConnection>, &mut Transports) {
    fn sink(&mut self, peer: PeerId) -> Option<Sink<'_>> {
        let ClientConnection { address, stats, .. } = self.0.get_mut(&peer)?;
        Some(Sink {
            transport: &mut *self.1[address.transport],
            to: address.connection,
            stats,
        })
    }

    fn is_introduced(&self, peer: PeerId) -> bool {
        self.0.get(&peer).is_some_and(|it| it.is_introduced)
    }
}
