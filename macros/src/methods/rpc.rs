//! Writes the three parts of an RPC: the stub that sends it, its body, and its entry in the table.

use proc_macro2::{Span, TokenStream};
use quote::format_ident;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    AttrStyle, Attribute, FnArg, Ident, ImplItemFn, LitInt, Meta, Pat, Type, Visibility,
    parse_quote,
};
use tickwire_schema::Target;

use super::signature::{self, LEADING};
use super::{Method, Rpc, lints};
use crate::codec::CodecOptions;
use crate::entity::Subject;
use crate::side::Side;
use crate::syntax::{generate, generate_at, local, named_if};

/// The attributes that speak to an RPC's callers, and so go on its stub and not on its body.
const FOR_CALLERS: &[&str] = &["doc", "deprecated", "must_use"];
/// The attributes that go on both.
const SHARED: &[&str] = &["cfg", "allow"];

/// An argument, as generated code names it.
struct Argument<'a> {
    /// Its name in the protocol, which stays the same whether or not the body uses it.
    name: String,
    ident: Ident,
    ty: &'a Type,
    /// The associated function that gives its codec.
    codec: Ident,
}

/// The side on which the body of an RPC to `target` runs.
pub(super) fn receiving_side(target: Target) -> Side {
    match target {
        Target::Server => Side::Server,
        Target::Observers | Target::Owner | Target::Peers => Side::Client,
    }
}

/// The stub, and the codecs of its arguments and its reply.
pub(super) fn stub_and_codecs(
    entity: &Type,
    method: &Method,
    rpc: &Rpc,
    subject: Subject,
) -> TokenStream {
    match rpc.target() {
        Some(target) if !method.is_broken => {
            let (stub, codecs) = (stub(entity, method, target, subject), codecs(method, rpc));
            generate!(#stub #codecs)
        }
        _ => lenient_stub(method, rpc),
    }
}

fn codecs(method: &Method, rpc: &Rpc) -> TokenStream {
    let cfgs = &method.cfgs;
    let arguments = arguments(method).into_iter().zip(&rpc.codecs);
    let accessors = arguments.map(|(argument, codec)| {
        let doc = format!(" How `{}` of `{}` is sent.", argument.name, method.name());
        codec.accessor(&argument.codec, argument.ty, &doc)
    });
    let reply = reply(method).map(|(ty, name)| {
        let doc = format!(" How the reply to `{}` is sent.", method.name());
        CodecOptions::Plain.accessor(&name, ty, &doc)
    });
    let accessors = accessors.chain(reply);
    generate!(#(#cfgs #accessors)*)
}

/// The type that it returns, and the associated function that gives the codec of that.
fn reply(method: &Method) -> Option<(&Type, Ident)> {
    let ty = signature::returned(&method.item.sig)?;
    Some((
        ty,
        format_ident!("__tickwire_reply_codec_of_{}", method.name()),
    ))
}

fn stub(entity: &Type, method: &Method, target: Target, subject: Subject) -> TokenStream {
    let ImplItemFn { vis, sig, .. } = &method.item;
    let (attributes, name, id) = (stub_attributes(method), &sig.ident, id(method));
    let (context, call) = match target {
        Target::Server if reply(method).is_some() => (generate!(Cx), generate!(request)),
        Target::Server => (generate!(Cx), generate!(call_server)),
        Target::Observers | Target::Owner => (generate!(ServerCx), generate!(call_clients)),
        Target::Peers => (generate!(ServerCx), generate!(call_peers)),
    };
    let mut parameters = Vec::from_iter((target == Target::Peers).then(peers_parameter));
    let peers = (target == Target::Peers).then(|| generate!(peers,));
    let mut writes = Vec::new();
    for argument in arguments(method) {
        let (ident, ty, codec) = (argument.ident, argument.ty, argument.codec);
        parameters.push(generate!(#ident: #ty));
        writes.push(generate_at!(ty.span() => arguments.field(&#ident, Self::#codec());));
    }
    let packer = named_if(!writes.is_empty(), "arguments");
    // A part's stub takes the context of whatever holds it, too.
    let (of, cx) = match subject {
        Subject::Part => (
            generate!(impl ::core::marker::Sized),
            generate!(&mut cx.for_part(self)),
        ),
        _ => (generate!(Self), generate!(cx)),
    };
    let (output, unpack, end) = match reply(method) {
        Some((ty, codec)) => (
            generate!(-> ::tickwire::Pending<#ty>),
            generate_at!(ty.span() => , |reply| ::tickwire::__private::Codec::unpack(Self::#codec(), reply)),
            generate!(),
        ),
        None => (generate!(), generate!(), generate!(;)),
    };
    generate! {
        #(#attributes)*
        #vis fn #name(&self, cx: &mut ::tickwire::#context<'_, #of>, #(#parameters),*) #output {
            <#entity as ::tickwire::__private::Annotated>::#call(self, #cx, #id, #peers |#packer| { #(#writes)* } #unpack) #end
        }
    }
}

/// The stub of an RPC with a mistake. It takes any context, so that calls raise no second error.
fn lenient_stub(method: &Method, rpc: &Rpc) -> TokenStream {
    let (attributes, vis) = (stub_attributes(method), &method.item.vis);
    let mut signature = method.item.sig.clone();
    for (index, parameter) in signature.inputs.iter_mut().enumerate() {
        let FnArg::Typed(typed) = parameter else {
            continue;
        };
        *typed.pat = parse_quote!(_);
        if method.context.as_ref().is_some_and(|it| it.index == index) {
            *typed.ty = parse_quote!(&mut ::tickwire::Cx<'_, impl ::core::marker::Sized>);
        }
    }
    if let Some((ty, _)) = reply(method)
        .filter(|it| rpc.target() == Some(Target::Server) && !matches!(it.0, Type::ImplTrait(_)))
    {
        signature.output = parse_quote!(-> ::tickwire::Pending<#ty>);
    } else {
        signature.output = syn::ReturnType::Default;
    }
    if rpc.target() == Some(Target::Peers) {
        let peers = peers_parameter();
        let index = LEADING.min(signature.inputs.len());
        signature.inputs.insert(index, parse_quote!(#peers));
    }
    generate! {
        #(#attributes)*
        #[allow(dead_code)]
        #vis #signature { ::core::unreachable!() }
    }
}

fn peers_parameter() -> TokenStream {
    generate!(peers: impl ::core::iter::IntoIterator<Item = ::tickwire::PeerId>)
}

fn stub_attributes(method: &Method) -> impl Iterator<Item = Attribute> {
    attributes(method)
        .filter(|attribute| matches!(attribute.style, AttrStyle::Outer))
        .filter(|attribute| is_among(attribute, FOR_CALLERS) || is_among(attribute, SHARED))
}

/// The user's function, under a private name.
pub(super) fn body(method: &Method, rpc: &Rpc) -> ImplItemFn {
    let mut body = method.item.clone();
    body.vis = Visibility::Inherited;
    body.sig.ident = body_name(method);
    body.attrs = attributes(method)
        .filter(|it| !is_among(it, FOR_CALLERS))
        .collect();
    if let Some(target) = rpc.target() {
        let (name, side) = (method.name(), receiving_side(target).word());
        let doc = format!(" The body of `{name}`, which runs on the {side} that receives it.");
        body.attrs.insert(0, parse_quote!(#[doc = #doc]));
    }
    body.attrs.extend(lints::allowance(method));
    body
}

/// The method's attributes with `expect` turned to `allow`: a lint fires on only one of the halves.
fn attributes(method: &Method) -> impl Iterator<Item = Attribute> {
    method.item.attrs.iter().cloned().map(|mut attribute| {
        if let Meta::List(list) = &mut attribute.meta
            && list.path.is_ident("expect")
        {
            list.path = parse_quote!(allow);
        }
        attribute
    })
}

fn is_among(attribute: &Attribute, names: &[&str]) -> bool {
    names.iter().any(|name| attribute.path().is_ident(name))
}

fn body_name(method: &Method) -> Ident {
    let span = Span::call_site().located_at(method.item.sig.ident.span());
    format_ident!("__tickwire_rpc_{}", method.name(), span = span)
}

/// The statement that adds the RPC to its entity's table.
pub(super) fn registration(method: &Method, rpc: &Rpc, target: Target) -> TokenStream {
    let (cfgs, name, id, body) = (&method.cfgs, method.name(), id(method), body_name(method));
    let register = format_ident!("{}_rpc", receiving_side(target).word());
    let target = format_ident!("{target:?}");
    let (require_owner, exclude_owner) = (rpc.requires_owner(), rpc.excludes_owner());
    let with_input = rpc.is_with_input();
    let channel = rpc.channel.as_ref().map(|it| it.unraw().to_string());
    let channel = channel.as_deref().unwrap_or("Reliable");
    let (mut descriptions, mut reads, mut idents) = (Vec::new(), Vec::new(), Vec::new());
    for argument in arguments(method) {
        let (name, ident, ty, codec) = (argument.name, argument.ident, argument.ty, argument.codec);
        descriptions.push(generate_at!(ty.span() => arguments.add::<#ty>(#name, Self::#codec());));
        reads.push(generate_at!(ty.span() => let #ident = arguments.read(Self::#codec())?;));
        idents.push(ident);
    }
    let list = named_if(!idents.is_empty() || reply(method).is_some(), "arguments");
    // A context of the wrong entity is underlined.
    let context = method.context.as_ref();
    let place = context.map_or(body.span(), |it| it.ty.span());
    let cx = generate_at!(place => cx);
    let mut call = generate_at!(body.span() => this.#body(#cx #(, #idents)*););
    if let Some((ty, codec)) = reply(method) {
        descriptions.push(generate_at!(ty.span() => arguments.returns::<#ty>(Self::#codec());));
        call =
            generate_at!(ty.span() => let reply = #call arguments.reply(&reply, Self::#codec()););
    }
    generate! {
        #cfgs
        methods.#register(
            ::tickwire::__private::RpcSpec {
                id: #id,
                name: #name,
                target: ::tickwire::__private::Target::#target,
                require_owner: #require_owner,
                exclude_owner: #exclude_owner,
                with_input: #with_input,
                channel: #channel,
            },
            |#list| { #(#descriptions)* },
            |this, cx, #list| {
                #(#reads)*
                #call
                ::core::result::Result::Ok(())
            },
        );
    }
}

fn arguments(method: &Method) -> Vec<Argument<'_>> {
    signature::arguments(&method.item.sig)
        .enumerate()
        .map(|(index, argument)| Argument {
            name: protocol_name(&argument.pat).unwrap_or_else(|| format!("argument_{index}")),
            ident: match &*argument.pat {
                Pat::Ident(name) if !name.ident.to_string().starts_with('_') => name.ident.clone(),
                _ => local(&format!("argument_{index}")),
            },
            ty: &argument.ty,
            codec: format_ident!("__tickwire_codec_{index}_of_{}", method.name()),
        })
        .collect()
}

/// The id in hexadecimal, as the protocol's description shows it.
fn id(method: &Method) -> LitInt {
    let id = signature::rpc_id(&method.item.sig);
    let digits = format!("0x{:04x}_{:04x}", id >> 16, id & 0xffff);
    LitInt::new(&digits, Span::call_site())
}

fn protocol_name(pattern: &Pat) -> Option<String> {
    let Pat::Ident(pattern) = pattern else {
        return None;
    };
    let name = pattern.ident.unraw().to_string();
    Some(name.trim_start_matches('_').to_owned()).filter(|name| !name.is_empty())
}
