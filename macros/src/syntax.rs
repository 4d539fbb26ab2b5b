//! Small tools for reading attributes and for writing generated code.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote_spanned};
use syn::{Attribute, Ident, Meta, Type};

use crate::errors::Errors;

/// The attributes that go on the fields and methods of an entity.
pub const OURS: &[&str] = &[
    "replicated",
    "predicted",
    "server_only",
    "client_only",
    "rpc",
    "on",
    "collider",
    "rigid_body",
];

/// Like `quote!`, but the locals that it names cannot meet the user's.
macro_rules! generate {
    ($($tokens:tt)*) => {
        quote::quote_spanned!(proc_macro2::Span::mixed_site()=> $($tokens)*)
    };
}

/// Like [`generate!`], and errors in the code point at `span`.
macro_rules! generate_at {
    ($span:expr => $($tokens:tt)*) => {
        quote::quote_spanned!(proc_macro2::Span::mixed_site().located_at($span)=> $($tokens)*)
    };
}

pub(crate) use {generate, generate_at};

/// The name of a local that only generated code can see.
pub fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// Removes the attributes called `name` and gives them back.
pub fn take(attributes: &mut Vec<Attribute>, name: &str) -> Vec<Attribute> {
    attributes
        .extract_if(.., |attribute| attribute.path().is_ident(name))
        .collect()
}

/// Removes the attribute called `name` and gives it back. A second one is a mistake.
pub fn take_one(
    attributes: &mut Vec<Attribute>,
    name: &str,
    errors: &mut Errors,
) -> Option<Attribute> {
    let mut found = take(attributes, name).into_iter();
    let first = found.next();
    for extra in found {
        errors.add(extra, format!("`#[{name}]` is given twice; keep one"));
    }
    first
}

/// Removes the attributes called `name`, and reports each as `message`.
pub fn refuse(attributes: &mut Vec<Attribute>, name: &str, message: &str, errors: &mut Errors) {
    for attribute in take(attributes, name) {
        errors.add(attribute, message);
    }
}

/// Removes and reports each `#[cfg_attr]` that holds one of our attributes. The compiler resolves
/// those after the macro has run, too late for it to act on them.
pub fn refuse_conditional(attributes: &mut Vec<Attribute>, errors: &mut Errors) {
    attributes.retain(|attribute| {
        let Some(name) = conditional_name(attribute) else {
            return true;
        };
        errors.add(
            attribute,
            format!(
                "`#[{name}]` cannot go inside `cfg_attr`; write two versions, each under a `#[cfg]`"
            ),
        );
        false
    });
}

fn conditional_name(attribute: &Attribute) -> Option<Ident> {
    let Meta::List(list) = &attribute.meta else {
        return None;
    };
    if !list.path.is_ident("cfg_attr") {
        return None;
    }
    let after_predicate = list
        .tokens
        .clone()
        .into_iter()
        .skip_while(|it| !is_punct(it, ','));
    after_predicate
        .filter_map(|token| match token {
            TokenTree::Ident(name) => Some(name),
            _ => None,
        })
        .find(|name| OURS.iter().any(|ours| name == ours))
}

/// The `#[cfg]`s among `attributes`, to be repeated on code that is generated for their item.
pub fn cfgs(attributes: &[Attribute]) -> TokenStream {
    attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("cfg"))
        .map(|Attribute { meta, .. }| generate!(#[#meta]))
        .collect()
}

/// Whether `token` is the punctuation `character`.
pub fn is_punct(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == character)
}

/// An item that calls the runtime's `check` at compile time, and underlines `culprit` if that fails.
/// It checks what one macro cannot see, because another one declares it.
pub fn const_check(
    culprit: impl ToTokens,
    check: &str,
    entity: &Type,
    name: Option<&str>,
) -> TokenStream {
    let spans: Vec<_> = culprit
        .into_token_stream()
        .into_iter()
        .map(|it| it.span())
        .collect();
    let [first, last] = [spans.first(), spans.last()].map(|it| *it.unwrap_or(&Span::call_site()));
    let check = Ident::new(check, first);
    let function =
        quote_spanned!(first=> <#entity as ::tickwire::__private::Networked>::CHECK.#check);
    let arguments = quote_spanned!(last=> (#name));
    generate!(const _: () = #function #arguments;)
}

/// Whether `word` is anywhere in `tokens`.
pub fn mentions(tokens: TokenStream, word: &str) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => ident == word,
        TokenTree::Group(group) => mentions(group.stream(), word),
        _ => false,
    })
}

/// The name of a closure's parameter, or `_` if nothing uses it.
pub fn named_if(is_used: bool, name: &str) -> TokenStream {
    if is_used {
        local(name).into_token_stream()
    } else {
        generate!(_)
    }
}
