//! Leaves the bodies of the server's methods out of a build whose `server-code` feature is off.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::ImplItemFn;
use tickwire_schema::Target;

use super::Method;
use crate::manifest::SERVER_CODE;
use crate::side::Side;
use crate::syntax::generate;

/// The `function` that holds a method's body. If only the server runs it, and the package `has_feature`,
/// a second stands in for it while that is off. Its signature stays, for shared code and for the protocol.
pub(super) fn split(function: &ImplItemFn, method: &Method, has_feature: bool) -> TokenStream {
    let is_for_server = method
        .context
        .as_ref()
        .is_some_and(|it| it.side == Some(Side::Server))
        || method
            .rpc()
            .is_some_and(|it| it.target() == Some(Target::Server));
    if !(has_feature && is_for_server) {
        return function.to_token_stream();
    }
    let ImplItemFn {
        attrs, vis, sig, ..
    } = function;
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
