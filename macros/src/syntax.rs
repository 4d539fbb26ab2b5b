//! Small tools for reading attributes and for writing generated code.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote_spanned};
use syn::ext::IdentExt;
use syn::{Attribute, GenericArgument, Ident, Member, PathArguments, PathSegment, Type};

use crate::errors::Errors;

/// The attributes that go on the fields and methods of an entity.
pub const OURS: &[&str] = &[
    "part",
    "replicated",
    "predicted",
    "server_only",
    "client_only",
    "rpc",
    "on",
    "collider",
    "rigid_body",
    "save",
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
        let message = format!(
            "`#[{name}]` cannot go inside `cfg_attr`; write two versions, each under a `#[cfg]`"
        );
        errors.add(attribute, message);
        false
    });
}

fn conditional_name(attribute: &Attribute) -> Option<Ident> {
    let list = attribute.meta.require_list().ok();
    let list = list.filter(|list| list.path.is_ident("cfg_attr"))?;
    let tokens = list.tokens.clone().into_iter();
    let mut after_predicate = tokens.skip_while(|it| !is_punct(it, ','));
    after_predicate.find_map(|token| match token {
        TokenTree::Ident(name) if OURS.iter().any(|ours| name == ours) => Some(name),
        _ => None,
    })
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
    argument: Option<TokenStream>,
) -> TokenStream {
    let tokens = Vec::from_iter(culprit.into_token_stream());
    let span = |token: Option<&TokenTree>| token.map_or(Span::call_site(), TokenTree::span);
    let [first, last] = [tokens.first(), tokens.last()].map(span);
    let check = Ident::new(check, first);
    let function =
        quote_spanned!(first=> <#entity as ::tickwire::__private::Annotated>::CHECK.#check);
    let arguments = quote_spanned!(last=> (#argument));
    generate!(const _: () = #function #arguments;)
}

/// `ty` without parentheses, or the invisible brackets of a `macro_rules!` substitution.
pub fn peel(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => peel(&group.elem),
        Type::Paren(paren) => peel(&paren.elem),
        other => other,
    }
}

/// The last segment of the path that `ty` is, or that it refers to, and whether it is a reference.
pub fn referent(ty: &Type) -> Option<(&Ident, bool)> {
    let (referent, is_reference) = match peel(ty) {
        Type::Reference(reference) => (peel(&reference.elem), true),
        other => (other, false),
    };
    match referent {
        Type::Path(path) => Some((&path.path.segments.last()?.ident, is_reference)),
        _ => None,
    }
}

/// The types in a segment's angle brackets.
pub fn type_arguments(segment: &PathSegment) -> impl Iterator<Item = &Type> {
    let arguments = match &segment.arguments {
        PathArguments::AngleBracketed(bracketed) => Some(&bracketed.args),
        _ => None,
    };
    (arguments.into_iter().flatten()).filter_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    })
}

/// A field's name in the protocol, or its position if it has none.
pub fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    }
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
