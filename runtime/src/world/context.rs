//! The contexts that a game's handlers are given.

use std::{
    fmt,
    ops::{Deref, DerefMut},
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
};

use super::{AccessError, Game, Id, InGame, KnowsGame, Networked, Part, PartOwner, Role, World};
use crate::protocol::{AnyId, PeerId};

/// The context of a handler of `T` that may run on the server or on a client.
///
/// It dereferences to the [`World`], for everything that only reads.
///
/// ```
/// # use tickwire::prelude::*;
/// # #[net_game(schema = "doc-examples/door.toml")]
/// # struct House;
/// #[net_entity]
/// struct Door {
///     #[replicated]
///     open: bool,
/// }
///
/// #[net_entity]
/// impl Door {
///     #[on(spawn)]
///     fn appear(&mut self, cx: &mut Cx<Self>) {
///         match cx.server() {
///             Some(_) => self.open = true,
///             None => cx.emit("creak"),
///         }
///     }
/// }
/// # fn main() {
/// # let mut sim = tickwire::testing::Sim::new(House, 1, Link::perfect());
/// # sim.server.with_server(|_, cx| cx.spawn(Door { open: false }));
/// # sim.run_until(|sim| sim.clients[0].drain::<&str>().eq(["creak"]));
/// # }
/// ```
pub struct Cx<'w, T> {
    pub(crate) world: &'w mut World,
    id: Id<T>,
    /// Where the running entity is, and where the `T` in it is, to tell those from others of their types.
    base: usize,
    address: usize,
    sender: Option<PeerId>,
}

/// The context of a handler of `T` that runs on the server. It is also a [`Cx`].
///
/// ```
/// # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc-examples/house.rs"));
/// # fn main() {
/// # let mut sim = Sim::new(House, 1, Link::perfect());
/// let peer = sim.peer(0);
/// let door = sim.server.with_server(|_, cx| cx.spawn_for(peer, Door::default()));
/// sim.run_until(|sim| sim.clients[0].mine::<Door>() == door);
/// # }
/// ```
pub struct ServerCx<'w, T>(pub(crate) Cx<'w, T>);

/// The context of a handler of `T` that runs on a client. It is also a [`Cx`].
///
/// ```
/// # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc-examples/house.rs"));
/// # fn main() {
/// # let mut net = Sim::new(House, 1, Link::perfect()).clients.remove(0);
/// net.with_client(|_, cx| cx.emit("footstep"));
/// assert!(net.drain::<&str>().eq(["footstep"]));
/// # }
/// ```
pub struct ClientCx<'w, T>(Cx<'w, T>);

impl<'w, T> Cx<'w, T> {
    #[inline]
    pub(super) fn new(world: &'w mut World, id: AnyId, entity: &T, sender: Option<PeerId>) -> Self {
        let address = std::ptr::from_ref(entity).addr();
        Self {
            world,
            id: id.cast(),
            base: address,
            address,
            sender,
        }
    }

    /// The context of the entity's part of this number.
    #[inline]
    pub(super) fn at_part<P>(&mut self, number: u16, part: &P) -> Cx<'_, P> {
        Cx {
            id: self.id.entity.part(number),
            address: std::ptr::from_ref(part).addr(),
            base: self.base,
            sender: self.sender,
            world: self.world,
        }
    }

    /// The context of a `part` of any running entity, found by its address. One that is in none gets an id
    /// that names nothing.
    #[inline]
    fn find_part<P: 'static>(&mut self, part: &P) -> Cx<'_, P> {
        let (address, sites) = (std::ptr::from_ref(part).addr(), &self.world.registry.sites);
        let own = (self.id.entity, self.base);
        let outer = self.world.handlers.holders.iter().rev().copied();
        let found = std::iter::once(own).chain(outer).find_map(|(id, base)| {
            // A part of no size has no address to speak of, and an entity holds at most one of each such type.
            let site = (sites.within::<P>(id.kind))
                .find(|it| base + it.offset == address || size_of::<P>() == 0)?;
            Some((id.part(site.part), base))
        });
        let nothing = AnyId {
            generation: 0,
            ..self.id.entity
        };
        Cx {
            id: found.map_or(nothing.part(u16::MAX), |it| it.0),
            base: found.map_or(0, |it| it.1),
            address,
            sender: self.sender,
            world: self.world,
        }
    }

    /// The id of the entity whose handler this is, or that holds the part whose handler it is.
    pub fn entity(&self) -> AnyId {
        self.id.entity
    }

    /// The id of the entity or part whose handler this is.
    pub fn id(&self) -> Id<T> {
        self.id
    }

    /// The peer whose call is running, as its connection says. `None` if the server made the call,
    /// and outside a call.
    pub fn sender(&self) -> Option<PeerId> {
        self.sender
    }

    /// The server's context, if this is the server's world.
    pub fn server(&mut self) -> Option<ServerCx<'_, T>> {
        self.is_server().then(|| self.as_server())
    }

    /// The client's context, if this is a client's world.
    pub fn client(&mut self) -> Option<ClientCx<'_, T>> {
        (!self.is_server()).then(|| self.as_client())
    }

    /// Hands a value to the main loop, which takes it with [`Session::drain`](crate::Session::drain).
    pub fn emit<V: Send + Sync + 'static>(&mut self, value: V) {
        if !self.world.handlers.is_replaying {
            self.world.mailbox.emitted().push(value);
        }
    }

    /// Gives this world a value that is not networked, in place of any of the same type.
    pub fn insert_resource<R: Send + Sync + 'static>(&mut self, resource: R) {
        self.world.resources.insert(resource);
    }

    /// This world's resource of type `R`, to change.
    pub fn resource_mut<R: 'static>(&mut self) -> Option<&mut R> {
        self.world.resources.get_mut()
    }

    pub(crate) fn is_running(&self, entity: &T) -> bool {
        self.id.part != u16::MAX
            && (size_of::<T>() == 0 || std::ptr::from_ref(entity).addr() == self.address)
    }

    #[inline]
    pub(super) fn as_server(&mut self) -> ServerCx<'_, T> {
        ServerCx(self.as_shared())
    }

    #[inline]
    pub(super) fn as_client(&mut self) -> ClientCx<'_, T> {
        ClientCx(self.as_shared())
    }

    #[inline]
    fn as_shared(&mut self) -> Cx<'_, T> {
        Cx {
            world: self.world,
            ..*self
        }
    }
}

impl<T: Networked> Cx<'_, T> {
    /// What this world is to the entity.
    pub fn role(&self) -> Role {
        self.role_of(self.id)
    }

    /// The peer that owns the entity, or `None` if the server does.
    pub fn owner(&self) -> Option<PeerId> {
        self.owner_of(self.id)
    }

    /// The game's id, for [`with`](Self::with) and [`later`](Self::later).
    pub fn game_id(&self) -> Id<T::Scope>
    where
        T::Scope: Game,
    {
        AnyId::GAME.cast()
    }

    /// The game, unless one of its own handlers is running. A part or a library's entity gets the trait
    /// object that it has [asked for](crate::net_part).
    pub fn game(&self) -> Option<&<T::Scope as KnowsGame>::Seen>
    where
        T::Scope: KnowsGame,
    {
        let (kind, slot) = (AnyId::GAME.kind, self.find(AnyId::GAME)?);
        let game = self.code.vtable(kind).value(self.table(kind), slot, 0)?;
        Some(T::Scope::game(self, game))
    }
}

/// The methods that hand their closure a context of the same side as their own.
macro_rules! reaching_methods {
    ($context:ident, $narrow:ident, $wrap:path) => {
        impl<T: Networked> $context<'_, T> {
            /// Runs `handler` on another entity, or on a part of one, now.
            ///
            /// # Errors
            ///
            /// If the entity is absent, or one of its handlers is further up the stack.
            #[inline]
            pub fn with<U: Networked + InGame<T::Scope>, R>(
                &mut self,
                id: Id<U>,
                handler: impl FnOnce(&mut U, &mut $context<'_, U>) -> R,
            ) -> Result<R, AccessError> {
                let cx: &mut Cx<'_, T> = self;
                let has_parts = const { T::TYPE_INFO.is_part || !T::TYPE_INFO.parts.is_empty() };
                if has_parts {
                    cx.world.handlers.holders.push((cx.id.entity, cx.base));
                }
                let result = cx.world.with(id, cx.sender, |entity, cx| {
                    handler(entity, &mut cx.$narrow())
                });
                if has_parts {
                    cx.world.handlers.holders.pop();
                }
                result
            }

            /// Runs `handler` on another entity's part of the type that `handler` takes, now. Of several,
            /// it is the [first](World::parts_of), unless `of` is the id of one.
            ///
            /// # Errors
            ///
            /// If the entity is absent or has no such part, or one of its handlers is further up the stack.
            pub fn with_part<P: Part, R>(
                &mut self,
                of: impl PartOwner,
                handler: impl FnOnce(&mut P, &mut $context<'_, P>) -> R,
            ) -> Result<R, AccessError> {
                let cx: &mut Cx<'_, T> = self;
                let id = cx.world.find_part(of)?;
                cx.world
                    .with(id, cx.sender, |part, cx| handler(part, &mut cx.$narrow()))
            }

            /// Lends the game to `handler`, along with this context. A part or a library's entity is lent
            /// the trait object that it has [asked for](crate::net_part).
            ///
            /// # Errors
            ///
            /// If one of the game's handlers is running.
            pub fn with_game<R>(
                &mut self,
                handler: impl FnOnce(&mut <T::Scope as KnowsGame>::Seen, &mut $context<'_, T>) -> R,
            ) -> Result<R, AccessError>
            where
                T::Scope: KnowsGame,
            {
                let cx: &mut Cx<'_, T> = self;
                let Cx {
                    id,
                    base,
                    address,
                    sender,
                    ..
                } = *cx;
                let slot = cx.find(AnyId::GAME).ok_or(AccessError::Absent)?;
                (cx.world).with_any((AnyId::GAME.kind, slot, 0), sender, |game, inner| {
                    let game = T::Scope::game_mut(inner, game);
                    inner.world.handlers.holders.push((AnyId::GAME, inner.base));
                    let world = &mut *inner.world;
                    let result = handler(
                        game,
                        &mut Cx {
                            world,
                            id,
                            base,
                            address,
                            sender,
                        }
                        .$narrow(),
                    );
                    inner.world.handlers.holders.pop();
                    result
                })
            }

            /// Runs `handler` on an entity or part when the outermost handler has returned, if the entity
            /// is still there. It may be this entity, or one that is running further up the stack.
            pub fn later<U: Networked + InGame<T::Scope>>(
                &mut self,
                id: Id<U>,
                handler: impl FnOnce(&mut U, &mut $context<'_, U>) + Send + Sync + 'static,
            ) {
                let cx: &mut Cx<'_, T> = self;
                let sender = cx.sender;
                cx.world.defer(move |world| {
                    world.contain(
                        || U::NAME.to_owned(),
                        |world| {
                            world.with(id, sender, |entity, cx| handler(entity, &mut cx.$narrow()))
                        },
                    );
                });
            }

            /// Lends this world's resource of type `R` to `handler`, along with this context.
            /// Returns `None` if there is no such resource, or it is already lent.
            pub fn with_resource<R: 'static, V>(
                &mut self,
                handler: impl FnOnce(&mut R, &mut Self) -> V,
            ) -> Option<V> {
                let cx: &mut Cx<'_, T> = self;
                let mut lent = cx.world.resources.lend::<R>()?;
                let run = || lent.downcast_mut().map(|resource| handler(resource, self));
                let result = catch_unwind(AssertUnwindSafe(run));
                let cx: &mut Cx<'_, T> = self;
                cx.world.resources.give_back::<R>(lent);
                result.unwrap_or_else(|payload| resume_unwind(payload))
            }
        }

        impl<T> $context<'_, T> {
            /// The context of one of the running entity's parts. A part's own methods call this for
            /// themselves, so it is needed only for a function outside its annotated blocks.
            #[inline]
            pub fn for_part<P: 'static>(&mut self, part: &P) -> $context<'_, P> {
                let cx: &mut Cx<'_, T> = self;
                $wrap(cx.find_part(part))
            }
        }

        impl<T: Networked> fmt::Debug for $context<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($context))
                    .field(&self.id())
                    .finish()
            }
        }
    };
}

reaching_methods!(Cx, as_shared, std::convert::identity);
reaching_methods!(ServerCx, as_server, ServerCx);
reaching_methods!(ClientCx, as_client, ClientCx);

impl<T> Deref for Cx<'_, T> {
    type Target = World;

    fn deref(&self) -> &World {
        self.world
    }
}

macro_rules! deref_to_shared {
    ($context:ident) => {
        // These are repeated here because, through `DerefMut`, an argument could not read the context.
        impl<T> $context<'_, T> {
            /// See [`Cx::emit`].
            pub fn emit<V: Send + Sync + 'static>(&mut self, value: V) {
                self.0.emit(value);
            }

            /// See [`Cx::insert_resource`].
            pub fn insert_resource<R: Send + Sync + 'static>(&mut self, resource: R) {
                self.0.insert_resource(resource);
            }
        }

        impl<'w, T> Deref for $context<'w, T> {
            type Target = Cx<'w, T>;

            fn deref(&self) -> &Cx<'w, T> {
                &self.0
            }
        }

        impl<T> DerefMut for $context<'_, T> {
            fn deref_mut(&mut self) -> &mut Self::Target {
                &mut self.0
            }
        }
    };
}

deref_to_shared!(ServerCx);
deref_to_shared!(ClientCx);
