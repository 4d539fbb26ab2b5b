//! One machine's part in a game: a server, a client, or both.

pub(crate) mod capture;
mod client;
mod config;
mod connection;
mod features;
mod matches;
mod messages;
mod online;
mod pacing;
mod report;
mod server;
mod start;
mod timeline;
mod voice;

use std::{fmt, marker::PhantomData, net::SocketAddr, time::Duration, time::Instant};

pub(crate) use self::start::SessionBuilder;
use self::{client::Client, server::Server};
pub use self::{config::Config, start::StartError};
use crate::{
    clock::Tick,
    protocol::{AnyId, PeerId, Reason, Stats},
    transport::Link,
    world::{AccessError, ClientCx, Cx, Entity, Event, Game, Id, Role, ServerCx, World},
};

/// Where a session stands.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// This machine's player is waiting for the server, or for the world.
    Connecting,
    /// This machine's player is in the game.
    Joined,
    /// This machine's player has lost the link, and the server may still
    /// [have their place](Config::resume_grace).
    Resuming,
    /// This is a dedicated server, and it is running.
    Serving,
    /// This machine's player never got into the game.
    Refused(Reason),
    /// The session is over.
    Disconnected(Reason),
}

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

/// A running game of `G`, in any role.
///
/// Start one with [`offline`](Self::offline), [`host`](Self::host), [`server`](Self::server) or
/// [`join`](Self::join). Then, each frame: [`set_input`](Self::set_input), call RPCs through
/// [`with`](Self::with), [`update`](Self::update), and read [`events`](Self::events) and the
/// [`view`](Self::view). No method waits for the network, and the game's handlers run only inside
/// these calls, on the caller's thread.
///
/// A host holds two [`World`]s, the server's and its own player's, joined by a link in memory. The
/// methods that name neither use the *local* world: the player's if there is one, and else the
/// server's. So the same main loop serves a host and a client.
///
/// Dropping a session [leaves](Self::leave) it, and may wait up to a second for the disconnect message to get out.
///
/// ```
/// use tickwire::prelude::*;
///
/// #[net_game(schema = "doc-schemas/door.toml")]
/// struct House;
///
/// #[net_entity]
/// struct Door {
///     #[replicated]
///     open: bool,
/// }
///
/// # fn main() {
/// let mut net = Session::offline(House, Config::default());
/// net.with_server(|_, cx| cx.spawn(Door { open: true }));
/// while net.view::<Door>().next().is_none() {
///     net.update();
/// }
/// assert!(net.view::<Door>().all(|(_, door)| door.open));
/// # }
/// ```
pub struct Session<G: Game> {
    server: Option<Server>,
    client: Option<Client>,
    set_link: Box<dyn Fn(Link) + Send + Sync>,
    address: Option<SocketAddr>,
    capture: Option<capture::Shared>,
    #[cfg(feature = "quic")]
    host_info: Option<online::host_info::HostInfo>,
    /// When [`Session::update`] was first called, and what `now` was then.
    epoch: Option<(Instant, Duration)>,
    now: Duration,
    #[cfg(feature = "voice")]
    voice: crate::voice::Voice,
    game: PhantomData<fn() -> G>,
}

impl<G: Game> Session<G> {
    /// Receives, runs the ticks that are due by the machine's clock, and sends.
    #[expect(clippy::disallowed_methods, reason = "this is where real time enters")]
    pub fn update(&mut self) {
        let instant = Instant::now();
        let (start, then) = *self.epoch.get_or_insert((instant, self.now));
        self.update_at(then + (instant - start));
    }

    /// Like [`update`](Self::update), on the caller's clock, which may count from any moment.
    /// A time that is earlier than the last counts as the last.
    pub fn update_at(&mut self, now: Duration) {
        self.now = self.now.max(now);
        self.update_online();
        #[cfg(feature = "voice")]
        self.capture_voice();
        let mut hosts_a_match = false;
        if let Some(client) = &mut self.client {
            // A host's frames wait for the inputs that its server is about to receive.
            hosts_a_match = self.server.is_some() && matches::postpone(&mut client.world);
            features::forget_unread(&mut client.world);
            client.arrivals.clear();
            client.update(self.now);
        }
        if let Some(server) = &mut self.server {
            features::forget_unread(&mut server.world);
            server.update(self.now);
            // A host's own player gets the answer without waiting a frame.
            if let Some(client) = &mut self.client {
                client.update(self.now);
            }
            // The inputs of those frames then go out without waiting for the next update.
            if hosts_a_match {
                server.update(self.now);
            }
        }
        #[cfg(feature = "voice")]
        self.play_voice();
        self.check_capture();
    }

    /// Where the session stands. A host's status is that of its own player.
    pub fn status(&self) -> Status {
        match (&self.client, &self.server) {
            (Some(client), _) => client.status.clone(),
            (None, Some(server)) if !server.is_closed() => Status::Serving,
            (None, _) => Status::Disconnected(Reason::ServerClosed),
        }
    }

    /// Ends the session, after sending the reliable calls made so far. A server's clients are told
    /// [`Reason::ServerClosed`], and a client's server [`Reason::Left`]. Each world here then runs
    /// its [last hooks](World::is_ending), and its entities despawn. A server keeps its game.
    ///
    /// A host or server gives up its port, and may wait up to a second for its disconnect messages to get out.
    /// A host first runs its own player's last calls and passes on its messages.
    pub fn leave(&mut self) {
        if self.server.is_some() && self.client.is_some() {
            // A simulated link must not lose those.
            self.set_link(Link::perfect());
        }
        if let Some(client) = &mut self.client {
            client.disconnect(Reason::Left);
        }
        if let Some(server) = &mut self.server {
            server.close();
        }
    }

    /// Sets the player's controls, which are sent on every tick from now on. A dedicated server has
    /// no player, and ignores them.
    pub fn set_input(&mut self, input: G::Input) {
        if let Some(client) = &mut self.client {
            client.set_input(&input);
        }
    }

    /// Runs `handler` on an entity of the local world, typically to call one of its RPCs.
    ///
    /// # Errors
    ///
    /// If the entity is absent.
    pub fn with<T: Entity<Game = G>, R>(
        &mut self,
        id: Id<T>,
        handler: impl FnOnce(&mut T, &mut Cx<'_, T>) -> R,
    ) -> Result<R, AccessError> {
        let world = self.world_mut();
        world.settle();
        world.with(id, None, handler)
    }

    /// Runs `handler` on the game in the server's world, if this machine has that world.
    pub fn with_server<R>(
        &mut self,
        handler: impl FnOnce(&mut G, &mut ServerCx<'_, G>) -> R,
    ) -> Option<R> {
        let world = &mut self.server.as_mut()?.world;
        world.settle();
        world
            .with(AnyId::GAME.cast(), None, |game, cx| {
                handler(game, &mut cx.as_server())
            })
            .ok()
    }

    /// Runs `handler` on the game in the player's world, if this machine has a player who has joined.
    pub fn with_client<R>(
        &mut self,
        handler: impl FnOnce(&mut G, &mut ClientCx<'_, G>) -> R,
    ) -> Option<R> {
        let world = &mut self.client.as_mut()?.world;
        world
            .with(AnyId::GAME.cast(), None, |game, cx| {
                handler(game, &mut cx.as_client())
            })
            .ok()
    }

    /// Gives each world on this machine its own copy of a value that is not networked.
    pub fn insert_resource<R: Clone + Send + Sync + 'static>(&mut self, resource: R) {
        let server = self.server.iter_mut().map(|server| &mut server.world);
        for world in server.chain(self.client.iter_mut().map(|client| &mut client.world)) {
            world.resources.insert(resource.clone());
        }
    }

    /// Takes what has happened since this was last called.
    pub fn events(&mut self) -> impl Iterator<Item = Event> + use<G> {
        let take = |world: &mut World| std::mem::take(&mut world.mailbox.events);
        let mut events = self
            .server
            .as_mut()
            .map(|server| take(&mut server.world))
            .unwrap_or_default();
        let mut players = self
            .client
            .as_mut()
            .map(|client| take(&mut client.world))
            .unwrap_or_default();
        if self.server.is_some() && self.client.is_some() {
            // A host hears each thing once: of entities when its player sees them, and of peers
            // from the server, which knows why they left.
            events.retain(|event| !matches!(event, Event::Spawned(_) | Event::Despawned(_)));
            players.retain(|event| !matches!(event, Event::PeerJoined(_) | Event::PeerLeft { .. }));
        }
        events.into_iter().chain(players)
    }

    /// Takes the values of one type that handlers in the local world have [emitted](Cx::emit).
    pub fn drain<V: Send + Sync + 'static>(&mut self) -> impl Iterator<Item = V> + use<G, V> {
        std::mem::take(self.world_mut().mailbox.emitted()).into_iter()
    }

    /// Takes the values of one type that handlers in the server's world have [emitted](Cx::emit).
    pub fn drain_server<V: Send + Sync + 'static>(
        &mut self,
    ) -> impl Iterator<Item = V> + use<G, V> {
        let emitted = self
            .server
            .as_mut()
            .map(|server| server.world.mailbox.emitted());
        emitted.map(std::mem::take).unwrap_or_default().into_iter()
    }

    /// The local world: the player's if this machine has one, and else the server's.
    pub fn world(&self) -> &World {
        let player = self.client.as_ref().map(|client| &client.world);
        player
            .or(self.server_world())
            .expect("a session has a client or a server")
    }

    /// The server's world, if this machine has it.
    pub fn server_world(&self) -> Option<&World> {
        self.server.as_ref().map(|server| &server.world)
    }

    /// Every entity of a type in the local world, as it should be drawn now.
    pub fn view<T: Entity<Game = G>>(&self) -> impl Iterator<Item = (Id<T>, &T)> {
        self.world().iter()
    }

    /// An entity of the local world.
    pub fn get<T: Entity<Game = G>>(&self, id: Id<T>) -> Option<&T> {
        self.world().get(id)
    }

    /// A client's entity as the server last described it: not delayed, blended or predicted.
    ///
    /// It is a copy, with defaults in the fields that are not replicated. `None` on a dedicated
    /// server, where [`get`](Self::get) is the server's word.
    pub fn latest<T: Entity<Game = G>>(&self, id: Id<T>) -> Option<T> {
        self.blend(id, 1.0)
    }

    /// Like [`latest`](Self::latest), with its interpolated fields `fraction` of the way from the
    /// update before to that one. It is for a game that keeps its own time for drawing.
    pub fn blend<T: Entity<Game = G>>(&self, id: Id<T>, fraction: f32) -> Option<T> {
        self.client.as_ref()?.blend_newest(id.into(), fraction)
    }

    /// An entity that this machine's player predicts, as it is after its newest step, with no
    /// smoothing. It is a copy, with defaults in the fields that are not replicated.
    pub fn predicted<T: Entity<Game = G>>(&self, id: Id<T>) -> Option<T> {
        self.client.as_ref()?.predicted(id.into())
    }

    /// The server's tick at which others are being drawn, with its fraction. It never decreases.
    pub fn view_tick(&self) -> f64 {
        self.client
            .as_ref()
            .map_or(self.world().tick().position(), Client::view_position)
    }

    /// The game in the local world. A client has it while it is joined.
    pub fn game(&self) -> Option<&G> {
        self.get(AnyId::GAME.cast())
    }

    /// An entity of this type that this machine's player owns.
    pub fn mine<T: Entity<Game = G>>(&self) -> Option<Id<T>> {
        self.world().owned_by(self.local_peer()?).next()
    }

    /// This machine's player, once the server has admitted them.
    pub fn local_peer(&self) -> Option<PeerId> {
        self.world().local_peer()
    }

    /// What this machine is to an entity. Empty if no world here has it.
    pub fn role(&self, id: impl Into<AnyId>) -> Role {
        let id = id.into();
        let server = self
            .server_world()
            .map_or(Role::empty(), |world| world.role_of(id));
        self.world().role_of(id) | (server & Role::Server)
    }

    /// The measurements of this machine's player's connection.
    pub fn stats(&self) -> Option<&Stats> {
        self.client.as_ref().map(|client| &client.stats)
    }

    /// The server's measurements of a peer's connection.
    pub fn peer_stats(&self, peer: PeerId) -> Option<&Stats> {
        self.server.as_ref()?.stats(peer)
    }

    /// The datagrams of state that this machine's player received in the latest update.
    pub fn arrivals(&self) -> &[Arrival] {
        self.client.as_ref().map_or(&[], |client| &client.arrivals)
    }

    /// The address that a host or server listens on. One that uses a relay has none.
    pub fn local_address(&self) -> Option<SocketAddr> {
        self.address
    }

    /// Changes the simulated link, in both directions, from now on. It is the link of this machine's
    /// player, even a host's. On a dedicated server it is every client's.
    pub fn set_link(&mut self, link: Link) {
        (self.set_link)(link);
    }

    /// Has a server's first tick fall at `now`, rather than at its first update.
    pub(crate) fn start_clock(&mut self, now: Duration) {
        if let Some(server) = &mut self.server {
            server.origin = Some(now);
        }
    }

    fn world_mut(&mut self) -> &mut World {
        let player = self.client.as_mut().map(|client| &mut client.world);
        let server = self.server.as_mut().map(|server| &mut server.world);
        player
            .or(server)
            .expect("a session has a client or a server")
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
        if let Some(client) = &mut self.client {
            client.close(&Reason::Left);
        }
        if let Some(server) = &mut self.server {
            server.close_connections();
        }
    }
}

impl<G: Game> fmt::Debug for Session<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session")
            .field("game", &G::NAME)
            .field("status", &self.status())
            .finish_non_exhaustive()
    }
}
