//! The rules for an entity's `impl` block, its hooks and its RPCs.

use quote::ToTokens;
use syn::{
    GenericParam, Ident, ItemImpl, PatType, ReceiverKind, ReturnType, Safety, Signature, Type,
};
use tickwire_schema::Target;

use super::signature::{arguments, returned, rpc_id};
use super::{Event, Method, Payload, Role, Rpc};
use crate::entity::Subject;
use crate::errors::Errors;
use crate::manifest::refuse_gate;
use crate::side::Side;
use crate::syntax::peel;

/// Whether the block can hold a method table.
pub(super) fn block(item: &ItemImpl, subject: Subject, errors: &mut Errors) -> bool {
    let attribute = subject.attribute();
    if let Some((path, _)) = &item.trait_ {
        let message = format!(
            "{attribute} goes on the type's own `impl` block, not on a trait's, unless that has only plain methods and one takes a `ServerCx`"
        );
        errors.add(path, message);
    } else if !item.generics.params.is_empty() {
        let message = format!("a {attribute} type has no generic parameters; remove these");
        errors.add(&item.generics, message);
    }
    item.trait_.is_none() && item.generics.params.is_empty()
}

pub(super) fn method(method: &Method, subject: Subject, errors: &mut Errors) {
    let before = errors.count();
    if matches!(method.role, Role::Rpc(_) | Role::Step) {
        let fix = ", since the body of a server's method is left out anyway";
        refuse_gate(&method.cfgs, fix, errors);
    }
    match &method.role {
        Role::Plain => {}
        Role::Step => step(method, subject, errors),
        Role::Physics(word) if subject == Subject::Part => errors.add(
            word,
            format!("a `#[{word}]` is a whole entity's; move this method to the entity that holds the part"),
        ),
        Role::Physics(word) => physics(method, word, errors),
        Role::Hook(events) => hook(method, events, subject, errors),
        Role::Rpc(rpc) => {
            rpc_signature(method, rpc, errors);
            rpc_options(rpc, subject, errors);
        }
    }
    if errors.count() == before {
        only(method, errors);
    }
}

/// The context is what keeps the other side from calling a one-sided method.
fn only(method: &Method, errors: &mut Errors) {
    let Some(only) = &method.only else { return };
    let (side, expected) = (only.side.word(), only.side.context());
    let message = format!(
        "a `#[{side}_only]` method takes `cx: &mut {expected}<Self>`, which only {side} code has"
    );
    match &method.context {
        Some(context) if context.side == Some(only.side) => {}
        Some(context) => errors.add(&context.ty, message),
        None => errors.add(&only.attribute, message),
    }
}

fn hook(method: &Method, events: &[Event], subject: Subject, errors: &mut Errors) {
    let contexts =
        "`cx: &mut ServerCx<Self>`, `ClientCx<Self>` or, to run on both sides, `Cx<Self>`";
    if !handler(method, "a hook", contexts, errors) {
        return;
    }
    if let Some(Event { name, .. }) = events.iter().find(|event| event.is_of_prediction())
        && let Some(context) = &method.context
        && context.side == Some(Side::Server)
    {
        let message =
            format!("`{name}` happens on the client that predicts; write `&mut ClientCx<Self>`");
        errors.add(&context.ty, message);
    }
    if events.iter().any(|event| event.name == "load")
        && let Some(context) = &method.context
        && context.side == Some(Side::Client)
    {
        errors.add(
            &context.ty,
            "only the server loads a save; write `&mut ServerCx<Self>`",
        );
    }
    let Some(&Event { name, payload, .. }) = events.first() else {
        return;
    };
    let signature = &method.item.sig;
    if payload.is_some_and(|it| it.is_of_game) && subject != Subject::Game {
        let message =
            format!("only the game has `{name}`; move this method to the `#[net_game]` block");
        errors.add(&signature.ident, message);
    } else if let Some(extra) = arguments(signature).nth(usize::from(payload.is_some())) {
        let last = payload.map_or("context", |it| it.noun);
        errors.add(
            extra,
            format!("`{name}` passes nothing after the {last}; remove this parameter"),
        );
    } else if let Some(payload) = payload.filter(|_| arguments(signature).next().is_none()) {
        let Payload { noun, ty, .. } = payload;
        let borrow = if payload.is_of_game { "&" } else { "" };
        let message =
            format!("`{name}` passes the {noun}; add `{noun}: {borrow}{ty}` after the context");
        errors.add(&signature.ident, message);
    }
}

fn step(method: &Method, subject: Subject, errors: &mut Errors) {
    let signature = &method.item.sig;
    if subject == Subject::Game {
        let message =
            "no peer owns the game, so nobody would predict this method; write `#[on(tick)]`";
        return errors.add(&signature.ident, message);
    }
    if !handler(method, "a predicted step", "`cx: &mut Cx<Self>`", errors) {
        return;
    }
    if let Some(context) = &method.context
        && context.side.is_some()
    {
        let message = "a predicted step runs on the server and on the owner; \
                       write `&mut Cx<Self>`, and narrow it with `cx.server()` or `cx.client()`";
        errors.add(&context.ty, message);
    }
    let mut arguments = arguments(signature);
    if let Some(input) = arguments.next()
        && !matches!(peel(&input.ty), Type::Reference(it) if it.mutability.is_none())
    {
        errors.add(
            &input.ty,
            "a predicted step borrows the input; write `&` and the input's type",
        );
    }
    if let Some(extra) = arguments.next() {
        errors.add(
            extra,
            "a predicted step is passed nothing after the input; remove this parameter",
        );
    }
}

fn physics(method: &Method, word: &Ident, errors: &mut Errors) {
    let signature = &method.item.sig;
    let reads_self = |it: &syn::Receiver| matches!(it.kind, ReceiverKind::Reference(_, _, None));
    if !signature.receiver().is_some_and(reads_self) || signature.inputs.len() > 1 {
        errors.add(
            &signature.ident,
            format!("a `#[{word}]` method takes `&self` and nothing else"),
        );
    } else if matches!(signature.output, ReturnType::Default) {
        let ty = if word == "collider" {
            "Collider"
        } else {
            "RigidBody"
        };
        let message = format!("a `#[{word}]` method returns one; add `-> {ty}`");
        errors.add(&signature.ident, message);
    }
}

/// Checks what hooks and RPCs share. Says whether the method starts with `self` and a context.
fn handler(method: &Method, what: &str, contexts: &str, errors: &mut Errors) -> bool {
    let signature = &method.item.sig;
    qualifiers(signature, what, errors);
    if method.rpc().is_none() && returned(signature).is_some() {
        let message = format!("nobody receives what {what} returns; remove the return type");
        errors.add(&signature.output, message);
    }
    let receiver_message = format!("{what} takes `&self` or `&mut self` first");
    let context_message = format!("after `self`, {what} takes {contexts}");
    match (signature.receiver(), &method.context) {
        (None, _) => errors.add(&signature.ident, receiver_message),
        (Some(receiver), _) if !matches!(receiver.kind, ReceiverKind::Reference(..)) => {
            errors.add(receiver, receiver_message);
        }
        (_, None) => errors.add(&signature.ident, context_message),
        (_, Some(context)) if context.index != 1 => {
            errors.add(&context.ty, "move the context to just after `self`");
        }
        (_, Some(context)) if !context.is_reference => {
            errors.add(
                &context.ty,
                "a context is borrowed; put `&mut` before its type",
            );
        }
        _ => return true,
    }
    false
}

fn qualifiers(signature: &Signature, what: &str, errors: &mut Errors) {
    if let Some(token) = &signature.asyncness {
        errors.add(
            token,
            format!("{what} runs to its end within a tick; remove `async`"),
        );
    }
    if let Safety::Unsafe(token) = &signature.safety {
        errors.add(
            token,
            format!("{what} is called from safe code; remove `unsafe`"),
        );
    }
    let mut generics = signature.generics.params.iter();
    if let Some(generic) = generics.find(|it| !matches!(it, GenericParam::Lifetime(_))) {
        errors.add(
            generic,
            format!("{what} cannot be generic; name the type that it takes"),
        );
    }
}

fn rpc_signature(method: &Method, rpc: &Rpc, errors: &mut Errors) {
    let side = rpc.target().map(super::rpc::receiving_side);
    let expected = side.map_or("Cx", Side::context);
    let context = format!("`cx: &mut {expected}<Self>`");
    if !handler(method, "an RPC", &context, errors) {
        return;
    }
    if let (Some(side), Some(context)) = (side, &method.context)
        && context.side == Some(side.opposite())
    {
        let side = side.word();
        errors.add(
            &context.ty,
            format!(
                "this RPC's body runs on the {side} that receives it; write `&mut {expected}<Self>`"
            ),
        );
    }
    for argument in arguments(&method.item.sig) {
        rpc_argument(argument, errors);
    }
    match returned(&method.item.sig).map(peel) {
        Some(_) if side == Some(Side::Client) => errors.add(
            &method.item.sig.output,
            "only an RPC with `to = Server` has a reply; remove the return type, and answer with such an RPC",
        ),
        Some(ty @ (Type::Reference(_) | Type::ImplTrait(_))) => {
            errors.add(ty, "a reply is sent to the caller; return an owned type that is `Wire`");
        }
        _ => {}
    }
}

fn rpc_argument(argument: &PatType, errors: &mut Errors) {
    if let Some(cfg) = argument.attrs.iter().find(|it| it.path().is_ident("cfg")) {
        errors.add(
            cfg,
            "an RPC's id covers all its arguments; put the `#[cfg]` on the method",
        );
    }
    match peel(&argument.ty) {
        Type::Reference(reference) => {
            let owned = match peel(&reference.elem) {
                Type::Path(path) if path.path.is_ident("str") => "write `String`",
                Type::Slice(_) => "write a `Vec`",
                _ => "remove the `&`",
            };
            errors.add(
                reference,
                format!("the receiver owns an RPC's arguments; {owned}"),
            );
        }
        Type::ImplTrait(ty) => {
            errors.add(ty, "an RPC cannot be generic; name the type that it takes");
        }
        _ => {}
    }
}

fn rpc_options(rpc: &Rpc, subject: Subject, errors: &mut Errors) {
    let Some((target, word)) = &rpc.target else {
        return;
    };
    if let Some((_, setting)) = &rpc.require_owner
        && *target != Target::Server
    {
        let message =
            "`require_owner` checks a calling client, so it is only for `to = Server`; remove it";
        errors.add(setting, message);
    }
    if let Some((_, setting)) = &rpc.exclude_owner
        && !matches!(target, Target::Observers | Target::Peers)
    {
        let message = "`exclude_owner` is only for `to = Observers` and `to = Peers`; remove it";
        errors.add(setting, message);
    }
    if let Some((true, setting)) = &rpc.with_input {
        if *target != Target::Server {
            errors.add(
                setting,
                "inputs go to the server, so `with_input` is only for `to = Server`; remove it",
            );
        } else if let Some(channel) = &rpc.channel {
            errors.add(
                channel,
                "a `with_input` call travels with the input, on no channel; remove `channel`",
            );
        }
    }
    if subject == Subject::Game && *target == Target::Owner {
        let message = "no peer owns the game, so nobody would receive this RPC; \
                       write `to = Observers` or `to = Peers`";
        errors.add(word, message);
    }
    // A misspelt option may be the very one that is missing.
    if subject == Subject::Game && rpc.requires_owner() && !rpc.has_unread_options {
        let culprit: &dyn ToTokens = match &rpc.require_owner {
            Some((_, setting)) => setting,
            None => word,
        };
        let message = "no peer owns the game, so every client's call would be refused; \
                       write `require_owner = false`";
        errors.add(culprit, message);
    }
}

/// Reports RPCs that share an id. Namesakes are left to the compiler, which knows their `#[cfg]`s.
pub(super) fn collisions(methods: &[Method], errors: &mut Errors) {
    let rpcs: Vec<_> = methods
        .iter()
        .filter(|method| method.rpc().is_some() && !method.is_broken)
        .map(|method| (rpc_id(&method.item.sig), method.name(), method))
        .collect();
    for (index, (id, name, method)) in rpcs.iter().enumerate() {
        let mut earlier = rpcs[..index].iter();
        if let Some((_, other, _)) = earlier.find(|other| other.0 == *id && other.1 != *name) {
            errors.add(
                &method.item.sig.ident,
                format!(
                    "the RPCs `{other}` and `{name}` both hash to the id {id:#010x}; rename one"
                ),
            );
        }
    }
}
