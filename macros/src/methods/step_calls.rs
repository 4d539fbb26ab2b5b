//! Refuses a server RPC that a step would call on both sides, and so run twice.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::Ident;
use syn::ext::IdentExt;
use tickwire_schema::Target;

use super::{Method, Role};
use crate::errors::Errors;
use crate::syntax::is_punct;

/// A word that has one of these in it may tell the sides apart, as `is_server` and `local_peer` do.
const SIDE_WORDS: [&str; 4] = ["client", "server", "role", "local"];

pub(super) fn check(methods: &[Method], errors: &mut Errors) {
    let sound = || methods.iter().filter(|it| !it.is_broken);
    let to_server =
        sound().filter(|it| it.rpc().and_then(|it| it.target()) == Some(Target::Server));
    let rpcs = Vec::from_iter(to_server.map(Method::name));
    for step in sound().filter(|it| matches!(it.role, Role::Step)) {
        let mut words = Vec::new();
        flatten(step.item.block.to_token_stream(), &mut words);
        for (word, is_own_call) in words {
            let name = word.unraw().to_string();
            if is_own_call && rpcs.contains(&name) {
                let message = format!(
                    "a step runs on the server and on the owner, so `{name}` would run twice; \
                     call it inside `if let Some(mut cx) = cx.client()`, or `cx.server()`"
                );
                errors.add(word, message);
            } else if SIDE_WORDS.iter().any(|it| name.contains(it)) {
                break;
            }
        }
    }
}

/// Lists the identifiers in order, each with whether it is called as a method of `self`.
fn flatten(tokens: TokenStream, words: &mut Vec<(Ident, bool)>) {
    let tokens = Vec::from_iter(tokens);
    for (index, token) in tokens.iter().enumerate() {
        match token {
            TokenTree::Group(group) => flatten(group.stream(), words),
            TokenTree::Ident(word) => {
                let is_own = matches!(&tokens[..index], [.., TokenTree::Ident(it), dot] if it == "self" && is_punct(dot, '.'));
                let is_call = matches!(tokens.get(index + 1), Some(TokenTree::Group(it)) if it.delimiter() == Delimiter::Parenthesis);
                words.push((word.clone(), is_own && is_call));
            }
            _ => {}
        }
    }
}
