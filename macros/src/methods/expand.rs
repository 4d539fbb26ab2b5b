//! Writes an entity's `impl` block, its method table and the checks that follow it.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{ImplItem, ItemImpl, Type};
use tickwire_schema::{BUILT_IN_CHANNELS, Target, spelling};

use super::field_uses::{self, FieldUse};
use super::{Event, Method, Role, rpc};
use crate::entity::Subject;
use crate::side::Side;
use crate::syntax::{const_assert, generate, generate_at, local};

pub(super) fn block(mut item: ItemImpl, methods: &[Method], subject: Subject) -> TokenStream {
    let sound = || methods.iter().filter(|method| !method.is_broken);
    let functions = methods.iter().map(function);
    let registrations = sound().map(registration);
    item.items.push(ImplItem::Verbatim(generate! {
        #(#functions)*

        #[doc(hidden)]
        pub fn __tickwire_methods(methods: &mut ::tickwire::__private::Methods<Self>) {
            #(#registrations)*
        }
    }));

    let entity = &item.self_ty;
    let checks = sound().flat_map(|method| {
        let checks = side_checks(entity, method)
            .into_iter()
            .chain(channel_check(entity, method))
            .chain(owner_check(entity, method).filter(|_| subject == Subject::Entity));
        let cfgs = &method.cfgs;
        checks.map(move |check| quote!(#cfgs #check))
    });
    quote!(#item #(#checks)*)
}

/// A block that cannot hold a method table, as the user wrote it but for our attributes.
pub(super) fn refused(mut item: ItemImpl, methods: &[Method]) -> TokenStream {
    let functions = methods
        .iter()
        .map(|method| ImplItem::Fn(method.item.clone()));
    item.items.extend(functions);
    generate!(#[allow(dead_code)] #item)
}

fn function(method: &Method) -> TokenStream {
    let item = &method.item;
    match method.rpc() {
        Some(rpc) => rpc::functions(method, rpc),
        None if method.is_broken => generate!(#[allow(dead_code)] #item),
        None => item.to_token_stream(),
    }
}

fn registration(method: &Method) -> Option<TokenStream> {
    match &method.role {
        Role::Plain => None,
        Role::Step => Some(step(method)),
        Role::Physics(word) => {
            let (cfgs, name) = (&method.cfgs, &method.item.sig.ident);
            let add = format_ident!("__add_{word}");
            Some(
                generate_at!(word.span() => #cfgs ::tickwire::physics::#add(methods, Self::#name);),
            )
        }
        Role::Rpc(rpc) => Some(rpc::registration(method, rpc, rpc.target()?)),
        Role::Hook(events) => {
            let only = method.context.as_ref()?.side;
            let sides = Side::BOTH
                .into_iter()
                .filter(|&side| only != Some(side.opposite()));
            let hooks = sides.flat_map(|side| events.iter().map(move |it| hook(method, it, side)));
            Some(hooks.collect())
        }
    }
}

fn step(method: &Method) -> TokenStream {
    let (cfgs, name) = (&method.cfgs, &method.item.sig.ident);
    let call = match super::signature::arguments(&method.item.sig).next() {
        Some(input) => generate_at!(input.ty.span() => |this, cx, input| this.#name(cx, input)),
        None => generate_at!(name.span() => |this, cx, _| this.#name(cx)),
    };
    generate!(#cfgs methods.step(#call);)
}

fn hook(method: &Method, event: &Event, side: Side) -> TokenStream {
    let (cfgs, name) = (&method.cfgs, &method.item.sig.ident);
    let variant = format_ident!("{}", event.variant);
    if let Some(payload) = event.payload {
        let register = format_ident!("{}_hook_with", side.word());
        let (ty, noun) = (format_ident!("{}", payload.ty), local(payload.noun));
        let pattern = if payload.is_of_game {
            generate!(#noun)
        } else {
            generate!(&#noun)
        };
        let call = generate_at!(name.span() => |this, cx, #pattern| this.#name(cx, #noun));
        generate!(#cfgs methods.#register::<::tickwire::#ty>(::tickwire::__private::Hook::#variant, #call);)
    } else {
        let register = format_ident!("{}_hook", side.word());
        let call = generate_at!(name.span() => |this, cx| this.#name(cx));
        generate!(#cfgs methods.#register(::tickwire::__private::Hook::#variant, #call);)
    }
}

/// Refuses each field of the other side that a one-sided method touches.
fn side_checks(entity: &Type, method: &Method) -> Vec<TokenStream> {
    let Some(side) = method.context.as_ref().and_then(|context| context.side) else {
        return Vec::new();
    };
    let (here, there) = (side.word(), side.opposite().word());
    let list = format_ident!("{}_ONLY", there.to_uppercase());
    let check = |FieldUse { receiver, field }| {
        let name = field.unraw().to_string();
        let condition = generate! {
            !::tickwire::__private::lists(<#entity as ::tickwire::__private::Fields>::#list, #name)
        };
        let message = format!(
            "`{name}` is `#[{there}_only]`, and this method runs on the {here}; \
             use it where there is a `{}`, or take the attribute off the field",
            side.opposite().context()
        );
        const_assert(quote!(#receiver #field), condition, &message)
    };
    let uses = field_uses::find(method.item.block.to_token_stream());
    uses.into_iter().map(check).collect()
}

/// Refuses a channel that the schema file does not declare.
fn channel_check(entity: &Type, method: &Method) -> Option<TokenStream> {
    let channel = method.rpc()?.channel.as_ref()?;
    let name = channel.unraw().to_string();
    let built_in = BUILT_IN_CHANNELS.map(|(name, _)| name);
    if built_in.contains(&name.as_str()) {
        return None;
    }
    let message = match spelling::nearest(&name, &built_in) {
        Some(meant) => format!("unknown channel `{name}`; did you mean `{meant}`?"),
        None => format!("unknown channel `{name}`; add `[channels.{name}]` to the schema file"),
    };
    let condition = generate!(::tickwire::__private::has_channel::<#entity>(#name));
    Some(const_assert(channel, condition, &message))
}

/// Refuses an RPC that needs an owner, where the game's block was marked as an entity's.
fn owner_check(entity: &Type, method: &Method) -> Option<TokenStream> {
    let rpc = method.rpc()?;
    let (target, word) = rpc.target.as_ref()?;
    let condition = generate!(<#entity as ::tickwire::__private::Member>::KIND != 0);
    let message = "no peer owns the game; mark its `impl` block `#[net_game]`";
    (rpc.requires_owner() || *target == Target::Owner)
        .then(|| const_assert(word, condition, message))
}
