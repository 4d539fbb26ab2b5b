//! Drives one machine's part in a game: the order of a tick, and which feature gets which packet.

mod client;
mod events;
mod features;
#[cfg(online)]
mod host_info;
#[cfg(quic)]
mod migrate;
#[cfg(quic)]
mod publicity;
mod report;
mod saving;
mod server;
mod start;
#[cfg(quic)]
mod venue;
mod watching;

#[cfg(not(page))]
use std::time::Instant;
use std::{any::Any, net::SocketAddr, time::Duration};

#[cfg(page)]
use web_time::Instant;

#[cfg(quic)]
pub(crate) use self::venue::{LobbyEnd, Venue};
use self::{client::Client, server::Server};
pub(crate) use self::{events::ServerEvent, report::Report, start::SessionBuilder};
pub use self::{
    server::Load,
    start::{Start, StartError},
};
use crate::{
    clock::Tick,
    config::Config,
    messages::{Progress, Transfer},
    prediction::Correction,
    protocol::{PeerId, Reason, Stats},
    replay::{self, Viewer},
    rollback,
    transport::{Link, Transport, TransportKind},
    world::{Driver, Game, Id, InGame, Networked, Session, Status, World, Wrap},
};

/// A datagram of state that a client received.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Arrival {
    /// The tick on which the server sent it.
    pub tick: Tick,
    /// How long it had been waiting for the update that read it.
    pub age: Duration,
    /// Its size.
    pub bytes: usize,
}

/// Changes a simulated link.
pub(crate) type SetLink = Box<dyn Fn(Link) + Send + Sync>;

/// A session's server and client, and what it knows of their transports.
struct Endpoints {
    server: Option<Server>,
    client: Option<Client>,
    /// A session that has one has neither of those.
    viewer: Option<Box<Viewer>>,
    set_link: SetLink,
    /// What stands between a side and its transports, and whether that side is the server.
    wrap: Option<(Wrap, bool)>,
    #[cfg(quic)]
    migration: Option<Box<migrate::Migration>>,
    address: Option<SocketAddr>,
    #[cfg(online)]
    host_info: Option<host_info::HostInfo>,
    /// When [`Session::update`] was first called, and what `now` was then.
    epoch: Option<(Instant, Duration)>,
    now: Duration,
}

impl Driver for Endpoints {
    fn status(&self) -> Status {
        match (&self.client, &self.server) {
            (Some(client), _) if client.status == Status::Joined && self.is_paused() => {
                Status::Resuming
            }
            (Some(client), _) => client.status.clone(),
            (None, Some(server)) if !server.is_closed() => Status::Serving,
            (None, _) => self
                .viewer
                .as_ref()
                .map_or(Status::Disconnected(Reason::ServerClosed), |it| {
                    it.status.clone()
                }),
        }
    }

    fn worlds(&self) -> [Option<&World>; 2] {
        let server = self.server.as_ref().map(|it| &it.world);
        [
            server,
            self.client
                .as_ref()
                .map(|it| &it.world)
                .or(self.viewer.as_ref().map(|it| &it.world)),
        ]
    }

    fn worlds_mut(&mut self) -> [Option<&mut World>; 2] {
        let server = self.server.as_mut().map(|it| &mut it.world);
        [
            server,
            self.client
                .as_mut()
                .map(|it| &mut it.world)
                .or(self.viewer.as_mut().map(|it| &mut it.world)),
        ]
    }

    fn wrap_transports(&mut self, wrap: Wrap) {
        if let Some(Server { transports, .. }) = &mut self.server {
            let all = transports.drain(..).enumerate();
            *transports = all.map(|(number, it)| wrap(number, it)).collect();
        } else {
            self.client = (self.client.take()).map(|it| it.map_transport(|it| wrap(0, it)));
        }
        self.wrap = Some((wrap, self.server.is_some()));
    }
}

impl Endpoints {
    /// Whether a host waits to learn that it still is one.
    fn is_paused(&self) -> bool {
        #[cfg(quic)]
        return self.migration.as_ref().is_some_and(|it| it.is_paused);
        #[cfg(not(quic))]
        false
    }

    /// Gives the server, which must be there, one more transport.
    fn add_transport(&mut self, mut transport: Box<dyn Transport>) {
        let server = self.server.as_mut().expect("there is a server");
        if let Some((wrap, true)) = &self.wrap {
            transport = wrap(server.transports.len(), transport);
        }
        server.add_transport(transport, false);
    }

    /// Hears from the relay, and moves a client that is resuming to its new connection.
    fn reconnect(&mut self) {
        #[cfg(online)]
        if let (Some(host_info), Some(server)) = (&mut self.host_info, &mut self.server) {
            host_info.update(&mut server.world.mailbox.events);
        }
        #[cfg(quic)]
        self.migrate();
        if self.is_paused() {
            return;
        }
        if let Some(connection) = self.client.as_mut().and_then(|it| it.poll_redial(self.now)) {
            self.client = self.client.take().map(|client| client.restart(connection));
        }
    }

    fn forget_lobby(&mut self) {
        #[cfg(online)]
        self.host_info.take();
        #[cfg(quic)]
        self.migration.take();
    }

    fn update(&mut self) {
        (self.worlds_mut().into_iter().flatten()).for_each(features::forget_unread);
        if self.is_paused() {
            return;
        }
        let mut hosts_a_match = false;
        if let Some(client) = &mut self.client {
            // A host's frames wait for the inputs that its server is about to receive.
            hosts_a_match = self.server.is_some() && rollback::postpone(&mut client.world);
            client.arrivals.clear();
            client.update(self.now);
        }
        if let Some(server) = &mut self.server {
            (server.entry.update)(server, self.now);
            // A host's own player gets the answer without waiting a frame.
            if let Some(client) = &mut self.client {
                client.update(self.now);
            }
            // The inputs of those frames then go out without waiting for the next update.
            if hosts_a_match {
                (server.entry.update)(server, self.now);
            }
        }
        if let Some(client) = self
            .client
            .as_mut()
            .filter(|it| it.status == Status::Joined)
        {
            let tick = Tick::reached_at(client.view_position());
            replay::sample(&mut client.world, self.now, tick);
        }
        #[cfg(quic)]
        if let (Some(host_info), Some(server)) = (&mut self.host_info, &mut self.server) {
            host_info.publicity.update(server);
        }
        if let Some(viewer) = &mut self.viewer {
            (viewer.update)(viewer, self.now);
        }
    }
}

impl<G: Game> Session<G> {
    /// Receives, runs the ticks that are due by the machine's clock, and sends.
    #[cfg_attr(
        not(page),
        expect(clippy::disallowed_methods, reason = "this is where real time enters")
    )]
    pub fn update(&mut self) {
        let (instant, ends) = (Instant::now(), self.ends_mut());
        let (start, then) = *ends.epoch.get_or_insert((instant, ends.now));
        let before = self.server_world().map(World::tick);
        self.update_at(then + (instant - start));
        // A loop that never sleeps is not overloaded by its updates between two ticks.
        if self.server_world().map(World::tick) != before {
            self.note_work(instant.elapsed());
        }
    }

    /// Like [`update`](Self::update), on the caller's clock, which may count from any moment.
    /// A time that is earlier than the last counts as the last.
    pub fn update_at(&mut self, now: Duration) {
        let ends = self.ends_mut();
        ends.now = ends.now.max(now);
        ends.reconnect();
        #[cfg(feature = "voice")]
        self.capture_voice(self.ends().now);
        self.ends_mut().update();
        #[cfg(feature = "voice")]
        self.play_voice(self.ends().now);
        self.check_capture();
    }

    /// Tells a server that it has worked for this long, which is how it knows its [`load`](Self::load).
    ///
    /// [`update`](Self::update) does that when it runs a tick. Call it after [`update_at`](Self::update_at),
    /// and for any work of yours on the same thread that should count too.
    pub fn note_work(&mut self, time: Duration) {
        if let Some(server) = &mut self.ends_mut().server {
            server.note_work(time);
        }
    }

    /// How hard a server is working. Past nine tenths of its time it sends state less often, that of far
    /// things first, until it keeps up again.
    pub fn load(&self) -> Option<Load> {
        self.ends().server.as_ref().map(Server::load)
    }

    /// The time of the latest update, on the clock that [`update_at`](Self::update_at) takes.
    pub fn now(&self) -> Duration {
        self.ends().now
    }

    /// Ends the session, after sending the reliable calls made so far. A server's clients are told
    /// [`Reason::ServerClosed`], and a client's server [`Reason::Left`]. Each world here then runs
    /// its [last hooks](World::is_ending), and its entities despawn. A server keeps its game.
    ///
    /// A host or server gives up its port, and may wait up to a second for its disconnect messages to
    /// get out. A host first runs its own player's last calls and passes on its messages. With
    /// [host migration](Config::host_migration) it leaves the world to an heir, and waits up to 25 s for that to arrive.
    pub fn leave(&mut self) {
        let ends = self.ends_mut();
        if ends.server.is_some() && ends.client.is_some() {
            // A simulated link must not lose those.
            (ends.set_link)(Link::perfect());
        }
        if let Some(client) = &mut ends.client {
            client.disconnect(Reason::Left);
        }
        if let Some(viewer) = &mut ends.viewer {
            viewer.end(Reason::Left);
        }
        if let Some(server) = &mut ends.server {
            (server.entry.close)(server);
        }
        ends.forget_lobby();
    }

    /// Like [`leave`](Self::leave), but a server's clients are told [`Reason::Shutdown`] with
    /// `cause`, and no heir takes over.
    pub fn shut_down(&mut self, cause: impl Into<String>) {
        if let Some(server) = &mut self.ends_mut().server {
            server.parting = Reason::Shutdown(cause.into());
        }
        self.leave();
    }

    /// Sets the player's controls, which are sent on every tick from now on. A dedicated server has
    /// no player, and ignores them.
    pub fn set_input(&mut self, input: G::Input) {
        if let Some(client) = &mut self.ends_mut().client {
            client.set_input(&input);
        }
    }

    /// A client's entity as the server last described it: not delayed, blended or predicted.
    ///
    /// It is a copy, with defaults in the fields that are not replicated. `None` on a dedicated
    /// server, where [`get`](Self::get) gives the true state.
    pub fn latest<T: Networked + InGame<G>>(&self, id: Id<T>) -> Option<T> {
        self.blend(id, 1.0)
    }

    /// Like [`latest`](Self::latest), with its interpolated fields `fraction` of the way from the
    /// update before to that one. It is for a game that keeps its own time for drawing.
    pub fn blend<T: Networked + InGame<G>>(&self, id: Id<T>, fraction: f32) -> Option<T> {
        let client = self.client()?;
        (client.replica).blend_newest(&client.world, id, fraction)
    }

    /// An entity that this machine's player predicts, as it is after its newest step, with no
    /// smoothing. It is a copy, with defaults in the fields that are not replicated.
    pub fn predicted<T: Networked + InGame<G>>(&self, id: Id<T>) -> Option<T> {
        let client = self.client()?;
        client.predictor.predicted(&client.world, id)
    }

    /// The last 64 predictions of this machine's player that the server disagreed with, oldest first.
    /// [`Stats::corrections`] and [`Stats::set_corrections`] count them all.
    pub fn corrections(&self) -> impl DoubleEndedIterator<Item = &Correction> {
        (self.client().into_iter()).flat_map(|client| &client.predictor.corrections.0)
    }

    /// The server's tick at which others are being drawn, with its fraction. It never decreases.
    pub fn view_tick(&self) -> f64 {
        let own = self
            .ends()
            .viewer
            .as_ref()
            .map_or(self.world().tick().position(), |it| {
                it.world.server_position
            });
        self.client().map_or(own, Client::view_position)
    }

    /// The measurements of this machine's player's connection.
    pub fn stats(&self) -> Option<&Stats> {
        self.client().map(|client| &client.stats)
    }

    /// The server's measurements of a peer's connection.
    pub fn peer_stats(&self, peer: PeerId) -> Option<&Stats> {
        self.ends().server.as_ref()?.stats(peer)
    }

    /// What carries this machine's player's connection, while that is open.
    pub fn transport(&self) -> Option<TransportKind> {
        self.client()?.transport_kind()
    }

    /// What carries a peer's connection, as the server sees it.
    pub fn peer_transport(&self, peer: PeerId) -> Option<TransportKind> {
        self.ends().server.as_ref()?.transport_kind(peer)
    }

    /// The datagrams of state that this machine's player received in the latest update.
    pub fn arrivals(&self) -> &[Arrival] {
        self.client().map_or(&[], |client| &client.arrivals)
    }

    /// The address that a host or server listens on. One that uses a relay has none.
    pub fn local_address(&self) -> Option<SocketAddr> {
        self.ends().address
    }

    /// The reliable and bulk messages that are waiting to go, or partly here.
    pub fn transfers(&self) -> impl Iterator<Item = Transfer> {
        let Endpoints { server, client, .. } = self.ends();
        let server = server.iter().flat_map(Server::transfers);
        server.chain(client.iter().flat_map(Client::transfers))
    }

    /// How many of the world's entities this machine's player has, while it is
    /// [connecting](crate::Status::Connecting) and once the server has said how many there are.
    pub fn loading(&self) -> Option<Progress> {
        self.client()?.loading()
    }

    /// Changes the simulated link, in both directions, from now on. It is the link of this machine's
    /// player, even a host's. On a dedicated server it is every client's.
    pub fn set_link(&mut self, link: Link) {
        #[cfg(quic)]
        if let Some(migration) = &mut self.ends_mut().migration {
            migration.config.link = link.clone();
        }
        (self.ends().set_link)(link);
    }

    /// Has a server's first tick fall at `now`, rather than at its first update.
    pub(crate) fn start_clock(&mut self, now: Duration) {
        if let Some(server) = &mut self.ends_mut().server {
            server.origin = Some(now);
        }
    }

    fn client(&self) -> Option<&Client> {
        self.ends().client.as_ref()
    }

    fn ends(&self) -> &Endpoints {
        (&*self.driver as &dyn Any)
            .downcast_ref()
            .expect("a session has one kind of driver")
    }

    fn ends_mut(&mut self) -> &mut Endpoints {
        (&mut *self.driver as &mut dyn Any)
            .downcast_mut()
            .expect("a session has one kind of driver")
    }
}

impl<G: Game> Drop for Session<G> {
    fn drop(&mut self) {
        // After a panic the game's state may be broken, and a second panic would abort.
        let is_sound =
            self.world().is_at_rest() && self.server_world().is_none_or(World::is_at_rest);
        if is_sound && !std::thread::panicking() {
            return self.leave();
        }
        if let Some(client) = &mut self.ends_mut().client {
            client.close(&Reason::Left);
        }
        if let Some(server) = &mut self.ends_mut().server {
            (server.entry.close_connections)(server);
        }
    }
}
