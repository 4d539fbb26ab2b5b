//! Takes our attributes off the functions of an `impl` block.

use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::{Attribute, FnArg, Ident, ImplItem, ImplItemFn, ItemImpl, Meta, Signature, Token};
use tickwire_schema::Target;

use super::signature::Context;
use super::{Event, Method, Payload, Role, Rpc};
use crate::codec::CodecOptions;
use crate::errors::Errors;
use crate::options::Options;
use crate::side::Only;
use crate::syntax::{cfgs, refuse, refuse_conditional, take, take_one};

const EVENTS: [Event; 15] = [
    event("spawn", "Spawn", None),
    event("load", "Load", None),
    event("despawn", "Despawn", None),
    event("authority_gained", "AuthorityGained", None),
    event("authority_lost", "AuthorityLost", None),
    event("tick", "Tick", None),
    event("peer_joined", "PeerJoined", PEER),
    event("peer_left", "PeerLeft", PEER),
    event("reconcile", "Reconcile", None),
    event("rejected", "Rejected", None),
    event("contact", "Contact", CONTACT),
    event("contact_ended", "ContactEnded", CONTACT),
    event("layer_loaded", "LayerLoaded", of_game("layer", "LayerLoad")),
    event("layer_unloaded", "LayerUnloaded", of_game("layer", "Layer")),
    event("message", "Message", of_game("message", "Message")),
];

const PEER: Option<Payload> = Some(Payload {
    noun: "peer",
    ty: "PeerId",
    is_of_game: false,
});

const CONTACT: Option<Payload> = Some(Payload {
    noun: "contact",
    ty: "Contact",
    is_of_game: false,
});

/// The attributes that give a method its role by their name alone.
const MARKS: [&str; 3] = ["predicted", "collider", "rigid_body"];

const TARGETS: [(&str, Target); 4] = [
    ("Server", Target::Server),
    ("Observers", Target::Observers),
    ("Owner", Target::Owner),
    ("Peers", Target::Peers),
];

const fn event(name: &'static str, variant: &'static str, payload: Option<Payload>) -> Event {
    Event {
        name,
        variant,
        payload,
    }
}

const fn of_game(noun: &'static str, ty: &'static str) -> Option<Payload> {
    Some(Payload {
        noun,
        ty,
        is_of_game: true,
    })
}

/// Moves the functions out of `block`, and leaves its other items.
pub(super) fn methods(block: &mut ItemImpl, errors: &mut Errors) -> Vec<Method> {
    let mut methods = Vec::new();
    for item in std::mem::take(&mut block.items) {
        match item {
            ImplItem::Fn(function) => methods.push(method(function, errors)),
            other => block.items.push(other),
        }
    }
    methods
}

fn method(mut item: ImplItemFn, errors: &mut Errors) -> Method {
    let before = errors.count();
    refuse_conditional(&mut item.attrs, errors);
    let message = "`#[replicated]` goes on a field; a method takes `#[rpc]`";
    refuse(&mut item.attrs, "replicated", message, errors);
    let message = "`#[part]` goes on a field whose type has `#[net_part]`";
    refuse(&mut item.attrs, "part", message, errors);
    let message = "`#[wire]` goes on one of an RPC's arguments";
    refuse(&mut item.attrs, "wire", message, errors);

    let only = Only::take(&mut item.attrs, errors);
    let role = role(&mut item, errors);
    for parameter in &mut item.sig.inputs {
        let message = "`#[wire]` goes on an RPC's argument, and this is not one";
        refuse(attributes(parameter), "wire", message, errors);
    }
    Method {
        cfgs: cfgs(&item.attrs),
        context: Context::find(&item.sig),
        is_broken: errors.count() > before,
        item,
        only,
        role,
    }
}

fn role(item: &mut ImplItemFn, errors: &mut Errors) -> Role {
    for name in MARKS {
        let Some(attribute) = take_one(&mut item.attrs, name, errors) else {
            continue;
        };
        if !matches!(attribute.meta, Meta::Path(_)) {
            errors.add(
                &attribute,
                format!("on a method, write `#[{name}]` with no options"),
            );
        }
        for other in MARKS.into_iter().chain(["rpc", "on"]) {
            let message =
                format!("this method is `#[{name}]`; move `#[{other}]` to a method of its own");
            refuse(&mut item.attrs, other, &message, errors);
        }
        return match attribute.path().get_ident() {
            Some(word) if name != "predicted" => Role::Physics(word.clone()),
            _ => Role::Step,
        };
    }
    if let Some(attribute) = take_one(&mut item.attrs, "rpc", errors) {
        let message = "a method is an RPC or a hook; move `#[on]` to a method of its own";
        refuse(&mut item.attrs, "on", message, errors);
        return Role::Rpc(Box::new(rpc(&attribute, &mut item.sig, errors)));
    }
    match take(&mut item.attrs, "on").as_slice() {
        [] => Role::Plain,
        attributes => Role::Hook(events(attributes, errors)),
    }
}

fn events(attributes: &[Attribute], errors: &mut Errors) -> Vec<Event> {
    let mut events: Vec<Event> = Vec::new();
    for attribute in attributes {
        let words = attribute
            .parse_args_with(Punctuated::<Ident, Token![,]>::parse_terminated)
            .unwrap_or_default();
        if words.is_empty() {
            errors.add(
                attribute,
                "name the event with a bare word, as in `#[on(spawn)]` or `#[on(tick)]`",
            );
        }
        for word in &words {
            match EVENTS.into_iter().find(|event| word.unraw() == event.name) {
                None if word == "frame" => errors.add(
                    word,
                    "only a `#[rollback]` match has frames; for an entity, write `#[on(tick)]`",
                ),
                None => errors.unknown(word, "event", &EVENTS.map(|event| event.name)),
                Some(event) if events.contains(&event) => {
                    errors.add(word, format!("`{word}` is given twice; keep one"));
                }
                Some(event) if events.iter().any(|it| it.payload != event.payload) => errors.add(
                    word,
                    "these events pass different arguments; give this one a method of its own",
                ),
                Some(event) => events.push(event),
            }
        }
    }
    events
}

fn rpc(attribute: &Attribute, signature: &mut Signature, errors: &mut Errors) -> Rpc {
    let known = [
        "to",
        "require_owner",
        "exclude_owner",
        "with_input",
        "channel",
    ];
    let options = Options::of(attribute, &known, errors);
    if options.lacks("to") {
        errors.add(
            attribute,
            "say where the RPC runs: `to = Server`, `to = Observers`, `to = Owner` or `to = Peers`",
        );
    }
    let mut switch = |name| {
        let setting = options.get(name)?;
        Some((setting.switch(errors)?, setting.clone()))
    };
    Rpc {
        require_owner: switch("require_owner"),
        exclude_owner: switch("exclude_owner"),
        with_input: switch("with_input"),
        target: target(&options, errors),
        channel: options.word("channel", "Unreliable", errors),
        has_unread_options: options.is_incomplete,
        codecs: codecs(signature, errors),
    }
}

fn target(options: &Options, errors: &mut Errors) -> Option<(Target, Ident)> {
    let word = options.word("to", "Server", errors)?;
    let found = TARGETS.into_iter().find(|(name, _)| word == name);
    if found.is_none() {
        errors.unknown(&word, "target", &TARGETS.map(|(name, _)| name));
    }
    found.map(|(_, target)| (target, word))
}

/// Takes `#[wire]` off the parameters that follow the context.
fn codecs(signature: &mut Signature, errors: &mut Errors) -> Vec<CodecOptions> {
    let leading = Context::find(signature).map_or(0, |context| context.index + 1);
    let parameters = signature.inputs.iter_mut().skip(leading);
    parameters
        .map(|it| CodecOptions::from_attributes(&take(attributes(it), "wire"), errors))
        .collect()
}

fn attributes(parameter: &mut FnArg) -> &mut Vec<Attribute> {
    match parameter {
        FnArg::Receiver(receiver) => &mut receiver.attrs,
        FnArg::Typed(typed) => &mut typed.attrs,
    }
}
