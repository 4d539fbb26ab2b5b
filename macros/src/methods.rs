//! `#[net_entity]`, `#[net_part]` and `#[net_game]` on an `impl` block.

mod check;
mod expand;
mod field_uses;
mod lints;
mod parse;
mod part;
mod rpc;
mod server_code;
mod signature;
mod step_calls;

use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::{Ident, ImplItemFn, ItemImpl};
use tickwire_schema::Target;

use self::signature::Context;
use crate::codec::CodecOptions;
use crate::entity::Subject;
use crate::errors::Errors;
use crate::options::Setting;
use crate::side::Only;

/// A function of the block, with what our attributes say about it.
struct Method {
    /// The function without our attributes.
    item: ImplItemFn,
    cfgs: TokenStream,
    /// The first parameter that is a context.
    context: Option<Context>,
    only: Option<Only>,
    role: Role,
    /// Whether a mistake in it has been reported. It is then kept but not registered.
    is_broken: bool,
}

enum Role {
    Plain,
    Hook(Vec<Event>),
    Rpc(Box<Rpc>),
    /// A `#[predicted]` method.
    Step,
    /// A `#[collider]` or `#[rigid_body]` method, with that word.
    Physics(Ident),
}

/// What `#[on(..)]` can name.
#[derive(Clone, Copy, PartialEq)]
struct Event {
    name: &'static str,
    /// The variant of `Hook`.
    variant: &'static str,
    payload: Option<Payload>,
}

impl Event {
    /// Whether only a predicting client has this event.
    fn is_of_prediction(&self) -> bool {
        matches!(self.name, "reconcile" | "rejected")
    }
}

/// What an event passes after the context.
#[derive(Clone, Copy, PartialEq)]
struct Payload {
    /// What a parameter for it is called.
    noun: &'static str,
    /// Its type, in the root of the `tickwire` crate.
    ty: &'static str,
    /// Whether only the game has the event. Such a payload is lent, and any other is copied.
    is_of_game: bool,
}

/// An `#[rpc(..)]` attribute.
struct Rpc {
    /// The target and the word that names it, unless that is missing or misspelt.
    target: Option<(Target, Ident)>,
    require_owner: Option<(bool, Setting)>,
    exclude_owner: Option<(bool, Setting)>,
    with_input: Option<(bool, Setting)>,
    channel: Option<Ident>,
    /// Whether the attribute holds something that could not be understood.
    has_unread_options: bool,
    /// The codec of each argument.
    codecs: Vec<CodecOptions>,
}

impl Method {
    fn name(&self) -> String {
        self.item.sig.ident.unraw().to_string()
    }

    fn rpc(&self) -> Option<&Rpc> {
        match &self.role {
            Role::Rpc(rpc) => Some(rpc),
            _ => None,
        }
    }
}

impl Rpc {
    fn target(&self) -> Option<Target> {
        self.target.as_ref().map(|(target, _)| *target)
    }

    fn requires_owner(&self) -> bool {
        self.target() == Some(Target::Server) && !matches!(self.require_owner, Some((false, _)))
    }

    fn is_with_input(&self) -> bool {
        matches!(self.with_input, Some((true, _)))
    }

    fn excludes_owner(&self) -> bool {
        matches!(self.exclude_owner, Some((true, _)))
    }
}

/// The block without our attributes, with its RPC stubs, its method table and its checks.
pub fn expand(mut item: ItemImpl, subject: Subject, errors: &mut Errors) -> TokenStream {
    let mut methods = parse::methods(&mut item, errors);
    if server_code::is_trait_block(&item, &methods) {
        return server_code::trait_block(item, &methods);
    }
    if !check::block(&item, subject, errors) {
        return expand::refused(item, &methods);
    }
    for method in &mut methods {
        let before = errors.count();
        check::method(method, subject, errors);
        method.is_broken |= errors.count() > before;
        if method.is_broken {
            // Left in place, `async` would add an error about the context's elided lifetime.
            method.item.sig.asyncness = None;
        }
    }
    check::collisions(&methods, errors);
    step_calls::check(&methods, errors);
    expand::block(item, &methods, subject)
}
