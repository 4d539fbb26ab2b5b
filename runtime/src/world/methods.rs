//! The table of an entity type's hooks and RPCs, which its annotated impl block fills.

use std::any::Any;

use tickwire_schema::{Rpc, Shape, Target, Types};

use super::{ClientCx, Cx, Entity, ServerCx, codegen::InputOf};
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
    /// A peer joined. It passes a `PeerId`.
    PeerJoined,
    /// A peer left. It passes a `PeerId`.
    PeerLeft,
    /// A layer is being loaded. It passes a `LayerLoad`.
    LayerLoaded,
    /// A layer is about to be unloaded. It passes a `Layer`.
    LayerUnloaded,
    /// A message came. It passes the `Message`.
    Message,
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
    types: &'a mut Types,
    arguments: Vec<(String, Shape)>,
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

/// A method, and whatever it is passed after its context.
type Handler<T> = Box<dyn Fn(&mut T, &mut Cx<'_, T>, &dyn Any) + Send + Sync>;

pub(crate) struct HookEntry<T> {
    hook: Hook,
    is_for_server: bool,
    pub(super) body: Handler<T>,
}

impl<T> HookEntry<T> {
    pub(super) fn answers(&self, hook: Hook, on_server: bool) -> bool {
        self.hook == hook && self.is_for_server == on_server
    }
}

fn passed<P: 'static>(payload: &dyn Any) -> &P {
    (payload.downcast_ref()).expect("a method is registered for what it is passed")
}

enum RpcBody<T> {
    Server(ServerRpc<T>),
    Client(ClientRpc<T>),
}

pub(super) struct RpcEntry<T> {
    spec: RpcSpec,
    describe: Describe,
    body: RpcBody<T>,
}

impl<T> RpcEntry<T> {
    pub(super) fn describe(&self, types: &mut Types) -> Rpc {
        let (spec, arguments) = (self.spec, Vec::new());
        let mut list = ArgumentList { types, arguments };
        (self.describe)(&mut list);
        Rpc {
            id: spec.id,
            name: spec.name.to_owned(),
            target: spec.target,
            require_owner: spec.require_owner,
            exclude_owner: spec.exclude_owner,
            with_input: spec.with_input,
            channel: spec.channel.to_owned(),
            arguments: list.arguments,
        }
    }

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

/// The hooks, RPCs and steps of `T`.
pub struct Methods<T> {
    pub(crate) hooks: Vec<HookEntry<T>>,
    pub(super) rpcs: Vec<RpcEntry<T>>,
    pub(super) steps: Vec<Handler<T>>,
    /// What features keep with the type, such as its `#[collider]` methods.
    #[cfg(feature = "physics")]
    pub(crate) attachments: Vec<super::Erased>,
}

impl<T: 'static> Methods<T> {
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
        self.add_hook(hook, true, move |entity, cx, _| {
            body(entity, &mut cx.as_server())
        });
    }

    /// Adds a hook for a client's world.
    pub fn client_hook(&mut self, hook: Hook, body: fn(&mut T, &mut ClientCx<'_, T>)) {
        self.add_hook(hook, false, move |entity, cx, _| {
            body(entity, &mut cx.as_client())
        });
    }

    /// Adds a hook for the server's world that is passed a `P`.
    pub fn server_hook_with<P: 'static>(
        &mut self,
        hook: Hook,
        body: fn(&mut T, &mut ServerCx<'_, T>, &P),
    ) {
        self.add_hook(hook, true, move |entity, cx, payload| {
            body(entity, &mut cx.as_server(), passed(payload));
        });
    }

    /// Adds a hook for a client's world that is passed a `P`.
    pub fn client_hook_with<P: 'static>(
        &mut self,
        hook: Hook,
        body: fn(&mut T, &mut ClientCx<'_, T>, &P),
    ) {
        self.add_hook(hook, false, move |entity, cx, payload| {
            body(entity, &mut cx.as_client(), passed(payload));
        });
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
    pub fn step(&mut self, body: fn(&mut T, &mut Cx<'_, T>)) {
        self.steps
            .push(Box::new(move |entity, cx, _| body(entity, cx)));
    }

    /// Adds a predicted step that is passed the input.
    pub fn step_with<I: InputOf<T::Game, Form>, Form>(
        &mut self,
        body: fn(&mut T, &mut Cx<'_, T>, &I),
    ) where
        T: Entity,
    {
        self.steps.push(Box::new(move |entity, cx, input| {
            body(entity, cx, passed(input))
        }));
    }

    fn add_hook(
        &mut self,
        hook: Hook,
        is_for_server: bool,
        body: impl Fn(&mut T, &mut Cx<'_, T>, &dyn Any) + Send + Sync + 'static,
    ) {
        let body = Box::new(body);
        self.hooks.push(HookEntry {
            hook,
            is_for_server,
            body,
        });
    }

    fn add_rpc(&mut self, spec: RpcSpec, describe: Describe, body: RpcBody<T>) {
        self.rpcs.push(RpcEntry {
            spec,
            describe,
            body,
        });
    }
}
