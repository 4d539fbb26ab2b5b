//! The handle that a game holds. It lies below the features so that each can add methods to it, as to
//! a context. The `session` folder, above them, drives it.

use std::{
    any::{Any, TypeId},
    collections::BTreeMap,
    fmt,
    marker::PhantomData,
};

use super::{
    AccessError, ClientCx, Cx, EntityOf, Event, Game, Id, InGame, Networked, Part, PartOwner, Role,
    ServerCx, TypeMap, World,
};
use crate::{
    protocol::{AnyId, PeerId, Reason},
    transport::Transport,
};

const HAS_A_WORLD: &str = "a session has a client or a server";

/// Where a session stands.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// This machine's player is waiting for the server, or for the world.
    Connecting,
    /// This machine's player is in the game.
    Joined,
    /// This machine's player has lost the link, and the server may still
    /// [have their place](crate::Config::resume_grace).
    Resuming,
    /// This is a dedicated server, and it is running.
    Serving,
    /// This machine's player never got into the game.
    Refused(Reason),
    /// The session is over.
    Disconnected(Reason),
}

impl Status {
    /// Whether this machine's player is in the game, or on the way there.
    pub(crate) fn is_active(&self) -> bool {
        matches!(self, Self::Connecting | Self::Joined | Self::Resuming)
    }
}

/// All that features may ask of a session's server and client.
pub(crate) trait Driver: Any + Send + Sync {
    fn status(&self) -> Status;
    /// The server's, and the player's.
    fn worlds(&self) -> [Option<&World>; 2];
    fn worlds_mut(&mut self) -> [Option<&mut World>; 2];
    /// Replaces each of the server's transports, or else the client's, and those that this side gets later.
    fn wrap_transports(&mut self, wrap: Wrap);
}

/// It is told the transport's number.
pub(crate) type Wrap = Box<dyn Fn(usize, Box<dyn Transport>) -> Box<dyn Transport> + Send + Sync>;

/// For each resource that the main loop has inserted: what copies it to a server that this machine starts later.
#[derive(Default)]
pub(crate) struct SharedResources(pub(crate) BTreeMap<TypeId, fn(&World, &mut World)>);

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
/// Dropping a session [leaves](Self::leave) it, and may wait up to a second for the disconnect
/// message to get out.
///
/// ```
/// use tickwire::prelude::*;
///
/// #[net_game(schema = "doc-examples/door.toml")]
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
    pub(crate) driver: Box<dyn Driver>,
    /// What features keep for the whole machine, such as its microphone.
    pub(crate) features: TypeMap,
    pub(crate) game: PhantomData<fn() -> G>,
}

impl<G: Game> Session<G> {
    /// Where the session stands. A host's status is that of its own player.
    pub fn status(&self) -> Status {
        self.driver.status()
    }

    /// Runs `handler` on an entity or part of the local world, typically to call one of its RPCs.
    ///
    /// # Errors
    ///
    /// If the entity is absent.
    pub fn with<T: Networked + InGame<G>, R>(
        &mut self,
        id: Id<T>,
        handler: impl FnOnce(&mut T, &mut Cx<'_, T>) -> R,
    ) -> Result<R, AccessError> {
        let world = self.world_mut();
        world.settle();
        world.with(id, None, handler)
    }

    /// Runs `handler` on an entity's part of the type that `handler` takes. Of several, it is the
    /// [first](World::parts_of), unless `of` is the id of one.
    ///
    /// # Errors
    ///
    /// If the entity is absent, or has no such part.
    pub fn with_part<P: Part, R>(
        &mut self,
        of: impl PartOwner,
        handler: impl FnOnce(&mut P, &mut Cx<'_, P>) -> R,
    ) -> Result<R, AccessError> {
        let world = self.world_mut();
        world.settle();
        world.with(world.find_part(of)?, None, handler)
    }

    /// Runs `handler` on the game in the server's world, if this machine has that world.
    pub fn with_server<R>(
        &mut self,
        handler: impl FnOnce(&mut G, &mut ServerCx<'_, G>) -> R,
    ) -> Option<R> {
        let [world, _] = self.driver.worlds_mut();
        let world = world?;
        world.settle();
        let run = |game: &mut G, cx: &mut Cx<'_, G>| handler(game, &mut cx.as_server());
        world.with(AnyId::GAME.cast(), None, run).ok()
    }

    /// Runs `handler` on the game in the player's world, if this machine has a player who has joined.
    pub fn with_client<R>(
        &mut self,
        handler: impl FnOnce(&mut G, &mut ClientCx<'_, G>) -> R,
    ) -> Option<R> {
        let world = self.player_world_mut()?;
        let run = |game: &mut G, cx: &mut Cx<'_, G>| handler(game, &mut cx.as_client());
        world.with(AnyId::GAME.cast(), None, run).ok()
    }

    /// Gives each world on this machine its own copy of a value that is not networked.
    pub fn insert_resource<R: Clone + Send + Sync + 'static>(&mut self, resource: R) {
        for world in self.driver.worlds_mut().into_iter().flatten() {
            world.resources.insert(resource.clone());
            world
                .state_mut::<SharedResources>()
                .0
                .insert(TypeId::of::<R>(), |from, to| {
                    from.resources
                        .get::<R>()
                        .inspect(|&it| to.resources.insert(it.clone()));
                });
        }
    }

    /// Takes what has happened since this was last called.
    pub fn events(&mut self) -> impl Iterator<Item = Event> + use<G> {
        let worlds = self.driver.worlds_mut();
        let is_host = worlds.iter().all(Option::is_some);
        let take = |world: &mut World| std::mem::take(&mut world.mailbox.events);
        let [mut events, mut players] = worlds.map(|it| it.map(take).unwrap_or_default());
        if is_host {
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
        let [server, _] = self.driver.worlds_mut();
        let emitted = server.map(|world| world.mailbox.emitted());
        emitted.map(std::mem::take).unwrap_or_default().into_iter()
    }

    /// The local world: the player's if this machine has one, and else the server's.
    pub fn world(&self) -> &World {
        let [server, player] = self.driver.worlds();
        player.or(server).expect(HAS_A_WORLD)
    }

    /// The server's world, if this machine has it.
    pub fn server_world(&self) -> Option<&World> {
        self.driver.worlds()[0]
    }

    /// Every entity of a type in the local world, as it should be drawn now.
    pub fn view<T: EntityOf<G>>(&self) -> impl Iterator<Item = (Id<T>, &T)> {
        self.world().iter()
    }

    /// Every part of a type in the local world, whatever holds it, as it should be drawn now.
    pub fn view_parts<P: Part>(&self) -> impl Iterator<Item = (Id<P>, &P)> {
        self.world().parts()
    }

    /// An entity's part of this type, in the local world. Of several, it is the [first](World::parts_of).
    pub fn part<P: Part>(&self, of: impl PartOwner) -> Option<&P> {
        self.world().part(of)
    }

    /// An entity or part of the local world.
    pub fn get<T: Networked + InGame<G>>(&self, id: Id<T>) -> Option<&T> {
        self.world().get(id)
    }

    /// The game in the local world. A client has it while it is joined.
    pub fn game(&self) -> Option<&G> {
        self.get(AnyId::GAME.cast())
    }

    /// An entity of this type that this machine's player owns, or a part of this type in one.
    pub fn mine<T: Networked + InGame<G>>(&self) -> Option<Id<T>> {
        self.world().owned_by(self.local_peer()?).next()
    }

    /// This machine's player, once the server has admitted them.
    pub fn local_peer(&self) -> Option<PeerId> {
        self.world().local_peer()
    }

    /// What this machine is to an entity. Empty if no world here has it.
    pub fn role(&self, id: impl Into<AnyId>) -> Role {
        let id = id.into();
        let server = self.server_world().map(|world| world.role_of(id));
        self.world().role_of(id) | server.map_or(Role::empty(), |role| role & Role::Server)
    }

    pub(crate) fn player_world_mut(&mut self) -> Option<&mut World> {
        let [_, player] = self.driver.worlds_mut();
        player
    }

    pub(crate) fn world_mut(&mut self) -> &mut World {
        let [server, player] = self.driver.worlds_mut();
        player.or(server).expect(HAS_A_WORLD)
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
