//! Leaves the bodies of the server's methods out of a build whose `server-code` feature is off.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::{ImplItem, ImplItemFn, ItemImpl};
use tickwire_schema::Target;

use super::{Method, Role, Rpc};
use crate::manifest::{SERVER_CODE, has_server_code_feature};
use crate::side::Side;
use crate::syntax::{generate, mentions};

/// The `function` that holds a method's body. If only the server runs it, and the package `has_feature`,
/// a second stands in for it while that is off. Its signature stays, for shared code and for the protocol.
pub(super) fn split(function: &ImplItemFn, method: &Method, has_feature: bool) -> TokenStream {
    if !(has_feature && is_for_server(method)) {
        return function.to_token_stream();
    }
    let ImplItemFn {
        attrs, vis, sig, ..
    } = function;
    // No stand-in can return an `impl Trait`, and only server code can call the method.
    if mentions(sig.output.to_token_stream(), "impl") {
        return generate!(#[cfg(feature = #SERVER_CODE)] #function);
    }
    let kept = ["cfg", "doc", "deprecated", "must_use"];
    let attributes = attrs.iter().filter(|it| {
        matches!(it.style, syn::AttrStyle::Outer)
            && kept.iter().any(|name| it.path().is_ident(name))
    });
    generate! {
        #[cfg(feature = #SERVER_CODE)]
        #function

        #[cfg(not(feature = #SERVER_CODE))]
        #(#attributes)*
        #[allow(dead_code, unused_mut, unused_variables, clippy::all, clippy::pedantic)]
        #vis #sig {
            ::core::unreachable!("a build without its server code cannot serve")
        }
    }
}

/// Whether it is a trait's block that is annotated for nothing but its server code.
pub(super) fn is_trait_block(item: &ItemImpl, methods: &[Method]) -> bool {
    let is_plain = |it: &Method| matches!(it.role, Role::Plain) && it.only.is_none();
    item.trait_.is_some() && methods.iter().all(is_plain) && methods.iter().any(is_for_server)
}

pub(super) fn trait_block(mut item: ItemImpl, methods: &[Method]) -> TokenStream {
    let has_feature = has_server_code_feature();
    let functions = methods.iter().map(|it| split(&it.item, it, has_feature));
    item.items.extend(functions.map(ImplItem::Verbatim));
    item.into_token_stream()
}

fn is_for_server(method: &Method) -> bool {
    let side = method.context.as_ref().and_then(|it| it.side);
    side == Some(Side::Server) || method.rpc().and_then(Rpc::target) == Some(Target::Server)
}
