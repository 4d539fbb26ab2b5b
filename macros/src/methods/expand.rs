//! Writes an entity's `impl` block, its method table and the checks that follow it.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{ImplItem, ItemImpl, Type};
use tickwire_schema::{BUILT_IN_CHANNELS, Target};

use super::field_uses::{self, FieldUse};
use super::signature::arguments;
use super::{Event, Method, Role, lints, rpc};
use crate::entity::Subject;
use crate::side::Side;
use crate::syntax::{const_check, generate, generate_at, local, named_if, peel};

pub(super) fn block(mut item: ItemImpl, methods: &[Method], subject: Subject) -> TokenStream {
    let sound = || methods.iter().filter(|method| !method.is_broken);
    for method in methods {
        let function = function(&item.self_ty, method);
        item.items.push(ImplItem::Verbatim(function));
    }

    let entity = &item.self_ty;
    let registrations: TokenStream = sound().filter_map(registration).collect();
    let table = named_if(!registrations.is_empty(), "methods");
    let table = generate! {
        #[automatically_derived]
        impl ::tickwire::__private::OneAnnotatedBlock for #entity {
            fn register(#table: &mut ::tickwire::__private::Methods<Self>) {
                #registrations
            }
        }
    };
    let checks = sound().flat_map(|method| {
        let checks = side_checks(entity, method)
            .into_iter()
            .chain(channel_check(entity, method))
            .chain(owner_check(entity, method).filter(|_| subject == Subject::Entity));
        let cfgs = &method.cfgs;
        checks.map(move |check| quote!(#cfgs #check))
    });
    quote!(#item #table #(#checks)*)
}

/// A block that cannot hold a method table, as the user wrote it but for our attributes.
pub(super) fn refused(mut item: ItemImpl, methods: &[Method]) -> TokenStream {
    let functions = methods
        .iter()
        .map(|method| ImplItem::Fn(method.item.clone()));
    item.items.extend(functions);
    generate!(#[allow(dead_code)] #item)
}

fn function(entity: &Type, method: &Method) -> TokenStream {
    let item = &method.item;
    match method.rpc() {
        Some(rpc) => rpc::functions(entity, method, rpc),
        None if method.is_broken => generate!(#[allow(dead_code)] #item),
        None => {
            let mut item = item.clone();
            item.attrs.extend(lints::allowance(method));
            item.into_token_stream()
        }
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
    let input = arguments(&method.item.sig).next();
    match input.map(|input| peel(&input.ty)) {
        Some(Type::Reference(input)) => {
            let input = &input.elem;
            let call = generate_at!(name.span() => |this, cx, input| this.#name(cx, input));
            generate!(#cfgs methods.step_with::<#input, _>(#call);)
        }
        _ => {
            let call = generate_at!(name.span() => |this, cx| this.#name(cx));
            generate!(#cfgs methods.step(#call);)
        }
    }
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
        // A parameter of the wrong type is underlined.
        let mut passed = noun;
        if let Some(parameter) = arguments(&method.item.sig).next() {
            passed.set_span(passed.span().located_at(parameter.ty.span()));
        }
        let call = generate_at!(name.span() => |this, cx, #pattern| this.#name(cx, #passed));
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
    let function = format!("{}_may_use", side.word());
    let check = |FieldUse { receiver, field }| {
        let name = field.unraw().to_string();
        const_check(quote!(#receiver #field), &function, entity, Some(&name))
    };
    let uses = field_uses::find(method.item.block.to_token_stream());
    uses.into_iter().map(check).collect()
}

/// Refuses a channel that the schema file does not declare.
fn channel_check(entity: &Type, method: &Method) -> Option<TokenStream> {
    let channel = method.rpc()?.channel.as_ref()?;
    let name = channel.unraw().to_string();
    let is_built_in = BUILT_IN_CHANNELS.iter().any(|(known, _)| *known == name);
    (!is_built_in).then(|| const_check(channel, "has_channel", entity, Some(&name)))
}

/// Refuses an RPC that needs an owner, where the game's block was marked as an entity's.
fn owner_check(entity: &Type, method: &Method) -> Option<TokenStream> {
    let rpc = method.rpc()?;
    let (target, word) = rpc.target.as_ref()?;
    (rpc.requires_owner() || *target == Target::Owner)
        .then(|| const_check(word, "can_be_owned", entity, None))
}
