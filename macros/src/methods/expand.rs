//! Writes an entity's `impl` block, its method table and the checks that follow it.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{ImplItem, ItemImpl, Type};
use tickwire_schema::{BUILT_IN_CHANNELS, Target};

use super::field_uses::{self, FieldUse};
use super::signature::{arguments, returned};
use super::{Event, Method, Role, lints, part, rpc, server_code};
use crate::entity::Subject;
use crate::manifest;
use crate::side::Side;
use crate::syntax::{const_check, generate, generate_at, local, peel};

pub(super) fn block(mut item: ItemImpl, methods: &[Method], subject: Subject) -> TokenStream {
    let sound = || methods.iter().filter(|method| !method.is_broken);
    let has_feature = manifest::has_server_code_feature();
    for method in methods {
        let function = function(&item.self_ty, method, subject, has_feature);
        item.items.push(ImplItem::Verbatim(function));
    }

    let entity = &item.self_ty;
    let registrations: TokenStream = sound().filter_map(registration).collect();
    let first = methods.first().map(Method::name);
    let table = (!registrations.is_empty()).then(|| {
        generate! {
            enum __Block {}

            #[automatically_derived]
            impl ::tickwire::__private::ImplBlock<__Block> for #entity {
                fn register(methods: &mut ::tickwire::__private::Methods<Self>) {
                    #registrations
                }
            }

            ::tickwire::__private::submit! {
                ::tickwire::__private::Block::of::<#entity, __Block>(::core::module_path!(), ::core::line!(), #first)
            }
        }
    });
    let is_marked_right = match subject {
        Subject::Part => Some(const_check(entity, "is_part", entity, None)),
        Subject::Entity => {
            let check = quote_spanned!(entity.span()=> ::tickwire::__private::is_entity(::tickwire::__private::Probe::<#entity>::IS_PART));
            Some(generate!(use ::tickwire::__private::ProbeFallback as _; const _: () = #check;))
        }
        Subject::Game => None,
    };
    let checks = sound().flat_map(|method| {
        let checks = side_checks(entity, method)
            .into_iter()
            .chain(channel_check(entity, method))
            .chain(reply_check(entity, method))
            .chain(owner_check(entity, method).filter(|_| subject == Subject::Entity));
        let cfgs = &method.cfgs;
        checks.map(move |check| quote!(#cfgs #check))
    });
    let rest = quote!(#table #is_marked_right #(#checks)*);
    let rest = (!rest.is_empty()).then(|| generate!(const _: () = { #rest };));
    quote!(#item #rest)
}

/// A block that cannot hold a method table, as the user wrote it but for our attributes.
pub(super) fn refused(mut item: ItemImpl, methods: &[Method]) -> TokenStream {
    let functions = methods
        .iter()
        .map(|method| ImplItem::Fn(method.item.clone()));
    item.items.extend(functions);
    generate!(#[allow(dead_code)] #item)
}

fn function(entity: &Type, method: &Method, subject: Subject, has_feature: bool) -> TokenStream {
    let mut item = method.item.clone();
    match method.rpc() {
        Some(rpc) => {
            let stub = rpc::stub_and_codecs(entity, method, rpc, subject);
            let body = server_code::split(&rpc::body(method, rpc), method, has_feature);
            generate!(#stub #body)
        }
        None if method.is_broken => generate!(#[allow(dead_code)] #item),
        None => {
            item.attrs.extend(lints::allowance(method));
            if subject == Subject::Part && matches!(method.role, Role::Plain) {
                part::widen_context(&mut item, method, entity);
            }
            server_code::split(&item, method, has_feature)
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
    let check = |FieldUse { receiver, path }| {
        let names = path.iter().map(|it| it.unraw().to_string());
        const_check(
            quote!(#receiver #(#path)*),
            &function,
            entity,
            Some(quote!(&[#(#names),*])),
        )
    };
    let uses = field_uses::find(method.item.block.to_token_stream());
    uses.into_iter().map(check).collect()
}

/// Refuses a channel that the schema file does not declare.
fn channel_check(entity: &Type, method: &Method) -> Option<TokenStream> {
    let channel = method.rpc()?.channel.as_ref()?;
    let name = channel.unraw().to_string();
    let is_built_in = BUILT_IN_CHANNELS.iter().any(|(known, _)| *known == name);
    (!is_built_in).then(|| const_check(channel, "has_channel", entity, Some(quote!(#name))))
}

/// Refuses a channel that is not reliable, for an RPC that returns a value.
fn reply_check(entity: &Type, method: &Method) -> Option<TokenStream> {
    let channel = returned(&method.item.sig).and(method.rpc()?.channel.as_ref())?;
    let name = channel.unraw().to_string();
    Some(const_check(
        channel,
        "can_reply_on",
        entity,
        Some(quote!(#name)),
    ))
}

/// Refuses an RPC that needs an owner, where the game's block was marked as an entity's.
fn owner_check(entity: &Type, method: &Method) -> Option<TokenStream> {
    let rpc = method.rpc()?;
    let (target, word) = rpc.target.as_ref()?;
    (rpc.requires_owner() || *target == Target::Owner)
        .then(|| const_check(word, "can_be_owned", entity, None))
}
