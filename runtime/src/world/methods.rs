//! The table of an entity type's hooks and RPCs, which its annotated impl block fills.

use std::any::Any;

use tickwire_schema::{Shape, Target, Types};

use super::{ClientCx, Cx, Entity, Game, PeerId, ServerCx};
use crate::wire::{Codec, Malformed, Unpacker};

/// A moment in an entity's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook {
    /// It entered the world.
    Spawn,
    /// It is about to leave the world.
    Despawn,
    /// This world became its owner.
    AuthorityGained,
    /// This world stopped being its owner.
    AuthorityLost,
    /// The world's clock ticked.
    Tick,
    /// The server disagreed with this client's prediction, and the steps since have run again.
    Reconcile,
    /// The server did not make this predicted spawn.
    Rejected,
}

/// A change of the roster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PeerHook {
    /// A peer joined.
    Joined,
    /// A peer left.
    Left,
}

/// The options of an `#[rpc]` attribute.
#[derive(Clone, Copy, Debug)]
pub struct RpcSpec {
    /// The hash of its name and signature.
    pub id: u32,
    /// The method's name.
    pub name: &'static str,
    /// Who runs it.
    pub target: Target,
    /// Whether the server refuses it from any peer but the owner.
    pub require_owner: bool,
    /// Whether the owner is left out.
    pub exclude_owner: bool,
    /// Whether it travels with the caller's input.
    pub with_input: bool,
    /// The channel's name.
    pub channel: &'static str,
}

/// Collects the shapes of an RPC's arguments.
pub struct ArgumentList<'a> {
    pub(super) types: &'a mut Types,
    pub(super) arguments: Vec<(String, Shape)>,
}

impl ArgumentList<'_> {
    /// Adds the next argument.
    pub fn add<T>(&mut self, name: &str, codec: &(impl Codec<T> + ?Sized)) {
        self.arguments
            .push((name.to_owned(), codec.shape(self.types)));
    }
}

/// The arguments of a received call.
pub struct Arguments<'a>(pub(super) Unpacker<'a>);

impl Arguments<'_> {
    /// Takes the next argument.
    pub fn read<T>(&mut self, codec: &(impl Codec<T> + ?Sized)) -> Result<T, Malformed> {
        codec.unpack(&mut self.0)
    }
}

type Describe = fn(&mut ArgumentList<'_>);
type ServerRpc<T> = fn(&mut T, &mut ServerCx<'_, T>, &mut Arguments<'_>) -> Result<(), Malformed>;
type ClientRpc<T> = fn(&mut T, &mut ClientCx<'_, T>, &mut Arguments<'_>) -> Result<(), Malformed>;

/// What makes a hook run, without the peer that a roster hook is told of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    Own(Hook),
    Roster(PeerHook),
}

enum HookBody<T> {
    Server(fn(&mut T, &mut ServerCx<'_, T>)),
    Client(fn(&mut T, &mut ClientCx<'_, T>)),
    ServerPeer(fn(&mut T, &mut ServerCx<'_, T>, PeerId)),
    ClientPeer(fn(&mut T, &mut ClientCx<'_, T>, PeerId)),
}

pub(super) struct HookEntry<T> {
    cause: Cause,
    body: HookBody<T>,
}

impl<T> HookEntry<T> {
    pub(super) fn answers(&self, cause: Cause, on_server: bool) -> bool {
        let for_server = matches!(self.body, HookBody::Server(_) | HookBody::ServerPeer(_));
        self.cause == cause && for_server == on_server
    }

    pub(super) fn run(&self, entity: &mut T, cx: &mut Cx<'_, T>, peer: Option<PeerId>) {
        match (&self.body, peer) {
            (HookBody::Server(body), _) => body(entity, &mut cx.as_server()),
            (HookBody::Client(body), _) => body(entity, &mut cx.as_client()),
            (HookBody::ServerPeer(body), Some(peer)) => body(entity, &mut cx.as_server(), peer),
            (HookBody::ClientPeer(body), Some(peer)) => body(entity, &mut cx.as_client(), peer),
            (_, None) => {}
        }
    }
}

enum RpcBody<T> {
    Server(ServerRpc<T>),
    Client(ClientRpc<T>),
}

pub(super) struct RpcEntry<T> {
    pub(super) spec: RpcSpec,
    pub(super) describe: Describe,
    body: RpcBody<T>,
}

impl<T> RpcEntry<T> {
    pub(super) fn run(
        &self,
        entity: &mut T,
        cx: &mut Cx<'_, T>,
        arguments: &mut Arguments<'_>,
    ) -> Result<(), Malformed> {
        match self.body {
            RpcBody::Server(body) => body(entity, &mut cx.as_server(), arguments),
            RpcBody::Client(body) => body(entity, &mut cx.as_client(), arguments),
        }
    }
}

/// A predicted step, which is passed the game's input.
type Step<T> = Box<dyn Fn(&mut T, &mut Cx<'_, T>, &dyn Any) + Send + Sync>;

/// The hooks, RPCs and steps of `T`.
pub struct Methods<T> {
    pub(super) hooks: Vec<HookEntry<T>>,
    pub(super) rpcs: Vec<RpcEntry<T>>,
    pub(super) steps: Vec<Step<T>>,
    #[cfg(feature = "physics")]
    pub(super) attachments: Vec<super::Erased>,
}

impl<T> Methods<T> {
    /// The table that `fill` writes, with its RPCs in the order of their ids.
    pub(super) fn collect(fill: fn(&mut Self)) -> Self {
        let mut methods = Self {
            hooks: Vec::new(),
            rpcs: Vec::new(),
            steps: Vec::new(),
            #[cfg(feature = "physics")]
            attachments: Vec::new(),
        };
        fill(&mut methods);
        methods.rpcs.sort_by_key(|rpc| rpc.spec.id);
        methods
    }

    /// Adds a hook for the server's world.
    pub fn server_hook(&mut self, hook: Hook, body: fn(&mut T, &mut ServerCx<'_, T>)) {
        self.add_hook(Cause::Own(hook), HookBody::Server(body));
    }

    /// Adds a hook for a client's world.
    pub fn client_hook(&mut self, hook: Hook, body: fn(&mut T, &mut ClientCx<'_, T>)) {
        self.add_hook(Cause::Own(hook), HookBody::Client(body));
    }

    /// Adds a roster hook for the server's world.
    pub fn server_peer_hook(
        &mut self,
        hook: PeerHook,
        body: fn(&mut T, &mut ServerCx<'_, T>, PeerId),
    ) {
        self.add_hook(Cause::Roster(hook), HookBody::ServerPeer(body));
    }

    /// Adds a roster hook for a client's world.
    pub fn client_peer_hook(
        &mut self,
        hook: PeerHook,
        body: fn(&mut T, &mut ClientCx<'_, T>, PeerId),
    ) {
        self.add_hook(Cause::Roster(hook), HookBody::ClientPeer(body));
    }

    /// Adds an RPC that the server runs.
    pub fn server_rpc(&mut self, spec: RpcSpec, describe: Describe, body: ServerRpc<T>) {
        self.add_rpc(spec, describe, RpcBody::Server(body));
    }

    /// Adds an RPC that clients run.
    pub fn client_rpc(&mut self, spec: RpcSpec, describe: Describe, body: ClientRpc<T>) {
        self.add_rpc(spec, describe, RpcBody::Client(body));
    }

    /// Adds a predicted step.
    pub fn step(&mut self, body: fn(&mut T, &mut Cx<'_, T>, &<T::Game as Game>::Input))
    where
        T: Entity,
    {
        self.steps.push(Box::new(move |entity, cx, input| {
            body(
                entity,
                cx,
                input
                    .downcast_ref()
                    .expect("a world holds its own game's inputs"),
            );
        }));
    }

    /// Keeps a value with the entity type, for a feature to find.
    #[cfg(feature = "physics")]
    pub(crate) fn attach(&mut self, value: impl Any + Send + Sync) {
        self.attachments.push(Box::new(value));
    }

    fn add_hook(&mut self, cause: Cause, body: HookBody<T>) {
        self.hooks.push(HookEntry { cause, body });
    }

    fn add_rpc(&mut self, spec: RpcSpec, describe: Describe, body: RpcBody<T>) {
        self.rpcs.push(RpcEntry {
            spec,
            describe,
            body,
        });
    }
}

/// Supplies the table of a type that has no annotated impl block. An inherent function of the
/// same name wins, but only where the type is concrete, so only macro output may call it.
pub trait NoMethods: Sized {
    /// Adds nothing.
    fn __tickwire_methods(_: &mut Methods<Self>) {}
}

impl<T> NoMethods for T {}
