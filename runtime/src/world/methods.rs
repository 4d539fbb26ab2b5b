//! The table of an entity type's hooks and RPCs, which its annotated impl blocks and its parts fill.

use std::any::{Any, TypeId, type_name};

use tickwire_schema::{Rpc, Shape, Target, Types};

use super::{ClientCx, Cx, Networked, RowPacker, ServerCx, codegen::InputOf, known};
use crate::{
    protocol::Site,
    wire::{Codec, Malformed, Unpacker},
};

/// A moment in an entity's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook {
    /// It entered the world.
    Spawn,
    /// The world that it was saved in has been loaded.
    Load,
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
    /// A collider of the entity began to touch something. It passes a `Contact`.
    Contact,
    /// The two have parted. It passes a `Contact`.
    ContactEnded,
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

/// Collects the shapes of an RPC's arguments, or checks that some words are values of their types.
pub struct ArgumentList<'a> {
    types: &'a mut Types,
    /// What is left to check, until one fails.
    words: Option<Result<Unpacker<'a>, Malformed>>,
    arguments: Vec<(String, Shape)>,
    reply: Option<Shape>,
}

impl ArgumentList<'_> {
    /// Adds the next argument.
    pub fn add<T>(&mut self, name: &str, codec: &(impl Codec<T> + ?Sized)) {
        match &mut self.words {
            None => self
                .arguments
                .push((name.to_owned(), codec.shape(self.types))),
            Some(Ok(words)) => {
                if let Err(mistake) = codec.unpack(words) {
                    self.words = Some(Err(mistake));
                }
            }
            Some(Err(_)) => {}
        }
    }

    /// Whether the receiver could unpack these words. A shape alone cannot say, as for a `Duration`.
    pub(crate) fn check(describe: Describe, words: Unpacker<'_>) -> Result<(), Malformed> {
        let (types, words) = (&mut Types::default(), Some(Ok(words)));
        let mut list = ArgumentList {
            types,
            words,
            arguments: Vec::new(),
            reply: None,
        };
        describe(&mut list);
        list.words.transpose().map(drop)
    }

    /// Says what the RPC returns.
    pub fn returns<T>(&mut self, codec: &impl Codec<T>) {
        self.reply = Some(codec.shape(self.types));
    }
}

/// The arguments of a received call, and the place for what it returns.
pub struct Arguments<'a>(
    pub(crate) Unpacker<'a>,
    pub(crate) Option<&'a mut RowPacker>,
);

impl Arguments<'_> {
    /// Takes the next argument.
    pub fn read<T>(&mut self, codec: &(impl Codec<T> + ?Sized)) -> Result<T, Malformed> {
        codec.unpack(&mut self.0)
    }

    /// Takes what the body returned.
    pub fn reply<T>(&mut self, value: &T, codec: &impl Codec<T>) {
        if let Some(reply) = &mut self.1 {
            reply.present(value, codec);
        }
    }
}

pub(crate) type Describe = fn(&mut ArgumentList<'_>);
type Outcome = Result<(), Malformed>;
type RpcBody<T> = Box<dyn Fn(&mut T, &mut Cx<'_, T>, &mut Arguments<'_>) -> Outcome + Send + Sync>;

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

pub(super) struct RpcEntry<T> {
    spec: RpcSpec,
    /// The path of its part and a dot, or nothing.
    prefix: String,
    pub(super) describe: Describe,
    pub(super) body: RpcBody<T>,
}

impl<T> RpcEntry<T> {
    pub(super) fn describe(&self, types: &mut Types) -> Rpc {
        let (spec, arguments, reply) = (self.spec, Vec::new(), None);
        let mut list = ArgumentList {
            types,
            words: None,
            arguments,
            reply,
        };
        (self.describe)(&mut list);
        Rpc {
            id: spec.id,
            name: format!("{}{}", self.prefix, spec.name),
            target: spec.target,
            require_owner: spec.require_owner,
            exclude_owner: spec.exclude_owner,
            with_input: spec.with_input,
            channel: spec.channel.to_owned(),
            arguments: list.arguments,
            reply: list.reply,
        }
    }
}

/// The hooks, RPCs and steps of `T`.
pub struct Methods<T> {
    pub(crate) hooks: Vec<HookEntry<T>>,
    pub(super) rpcs: Vec<RpcEntry<T>>,
    pub(super) steps: Vec<Handler<T>>,
    /// The types that steps take for the input without knowing the game: each with its name, and
    /// that of the step's own type.
    pub(super) assumed_inputs: Vec<(TypeId, [&'static str; 2])>,
    /// What features keep with the type, such as its `#[collider]` methods.
    #[cfg(feature = "physics")]
    pub(crate) attachments: Vec<super::Erased>,
}

impl<T> Default for Methods<T> {
    fn default() -> Self {
        Self {
            hooks: Vec::new(),
            rpcs: Vec::new(),
            steps: Vec::new(),
            assumed_inputs: Vec::new(),
            #[cfg(feature = "physics")]
            attachments: Vec::new(),
        }
    }
}

impl<T: 'static> Methods<T> {
    /// Adds the methods of the part that `get` reaches, which has this path and site.
    pub(super) fn nest<P: 'static>(
        &mut self,
        part: Methods<P>,
        (path, site): (&str, Site),
        get: impl Fn(&mut T) -> &mut P + Copy + Send + Sync + 'static,
    ) {
        let handler = |body: Handler<P>| -> Handler<T> {
            Box::new(move |entity, cx, payload| {
                let part = get(entity);
                body(part, &mut cx.at_part(site.part, part), payload);
            })
        };
        self.hooks
            .extend(part.hooks.into_iter().map(|it| HookEntry {
                hook: it.hook,
                is_for_server: it.is_for_server,
                body: handler(it.body),
            }));
        self.steps.extend(part.steps.into_iter().map(handler));
        self.assumed_inputs.extend(part.assumed_inputs);
        for RpcEntry {
            spec,
            describe,
            body,
            ..
        } in part.rpcs
        {
            self.insert_rpc(RpcEntry {
                spec: RpcSpec {
                    id: spec.id ^ site.salt,
                    ..spec
                },
                prefix: format!("{path}."),
                describe,
                body: Box::new(move |entity, cx, arguments| {
                    let part = get(entity);
                    body(part, &mut cx.at_part(site.part, part), arguments)
                }),
            });
        }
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
            body(entity, &mut cx.as_server(), known(payload));
        });
    }

    /// Adds a hook for a client's world that is passed a `P`.
    pub fn client_hook_with<P: 'static>(
        &mut self,
        hook: Hook,
        body: fn(&mut T, &mut ClientCx<'_, T>, &P),
    ) {
        self.add_hook(hook, false, move |entity, cx, payload| {
            body(entity, &mut cx.as_client(), known(payload));
        });
    }

    /// Adds an RPC that the server runs.
    pub fn server_rpc(
        &mut self,
        spec: RpcSpec,
        describe: Describe,
        body: fn(&mut T, &mut ServerCx<'_, T>, &mut Arguments<'_>) -> Outcome,
    ) {
        let body: RpcBody<T> =
            Box::new(move |this, cx, list| body(this, &mut cx.as_server(), list));
        self.add_rpc(spec, describe, body);
    }

    /// Adds an RPC that clients run.
    pub fn client_rpc(
        &mut self,
        spec: RpcSpec,
        describe: Describe,
        body: fn(&mut T, &mut ClientCx<'_, T>, &mut Arguments<'_>) -> Outcome,
    ) {
        let body: RpcBody<T> =
            Box::new(move |this, cx, list| body(this, &mut cx.as_client(), list));
        self.add_rpc(spec, describe, body);
    }

    /// Adds a predicted step.
    pub fn step(&mut self, body: fn(&mut T, &mut Cx<'_, T>)) {
        self.steps
            .push(Box::new(move |entity, cx, _| body(entity, cx)));
    }

    /// Adds a predicted step that is passed the input.
    pub fn step_with<I: InputOf<T::Scope, Form> + ?Sized, Form>(
        &mut self,
        body: fn(&mut T, &mut Cx<'_, T>, &I),
    ) where
        T: Networked,
    {
        let names = [type_name::<I>(), T::NAME];
        self.assumed_inputs.extend(I::ASSUMED.map(|ty| (ty, names)));
        self.steps.push(Box::new(move |entity, cx, input| {
            body(entity, cx, I::of(cx.world, input))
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
        self.insert_rpc(RpcEntry {
            spec,
            prefix: String::new(),
            describe,
            body,
        });
    }

    /// Keeps them in the order of their ids. A sort would be a third of the code that each type compiles to.
    fn insert_rpc(&mut self, entry: RpcEntry<T>) {
        let earlier = self
            .rpcs
            .iter()
            .take_while(|it| it.spec.id <= entry.spec.id);
        self.rpcs.insert(earlier.count(), entry);
    }
}
