//! Writes what is checked of a struct at compile time, and what it asks of a game.

use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, format_ident, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Ident, Type};

use super::Field;
use crate::entity::{Subject, TypeOptions};
use crate::manifest::{self, SERVER_CODE};
use crate::needs::Needs;
use crate::save::Save;
use crate::side::Side;
use crate::syntax::{generate, generate_at, mentions, peel};

/// The `TYPE_INFO` of the `Fields` impl, unless the default will do.
pub(super) fn constant(
    ident: &Ident,
    fields: &[Field],
    subject: Subject,
    options: &TypeOptions,
    save: Option<&Save>,
) -> TokenStream {
    let mut members = Vec::new();
    match subject {
        Subject::Part => members.push(generate!(is_part: true)),
        _ if options.needs.is_some() => members.push(generate!(is_library: true)),
        _ => {}
    }
    let mut list = |member: &str, entry: &dyn Fn(&Field) -> Option<TokenStream>| {
        let entries = fields.iter().filter_map(|field| {
            let (cfgs, entry) = (&field.cfgs, entry(field)?);
            Some(generate!(#cfgs #entry))
        });
        let (member, entries) = (format_ident!("{member}"), Vec::from_iter(entries));
        members.extend((!entries.is_empty()).then(|| generate!(#member: &[#(#entries),*])));
    };
    for side in Side::BOTH {
        list(&format!("{}_only", side.word()), &|field| {
            (field.only.as_ref()?.side == side).then(|| field.name().into_token_stream())
        });
    }
    list("unmarked", &|field| {
        (field.is_unmarked())
            .then(|| format!("{}.{}", ident.unraw(), field.name()).into_token_stream())
    });
    list("parts", &|field| {
        let (name, part) = (field.name(), field.as_fields());
        field
            .part
            .as_ref()
            .map(|_| generate!((#name, #part::TYPE_INFO)))
    });
    if save.is_some_and(|it| it.is_skipped) {
        members.push(generate!(is_saved: false));
    }
    let conditions = fields
        .iter()
        .filter_map(|it| it.replicated.as_ref()?.visible_if.as_ref());
    if let count @ 1.. = conditions.count() {
        let count = Literal::usize_unsuffixed(count);
        members.push(generate!(conditions: #count));
    }
    if manifest::has_server_code_feature() {
        members.push(generate! {
            lacks_server_code: match ::core::cfg!(feature = #SERVER_CODE) {
                true => ::core::option::Option::None,
                false => ::core::option::Option::Some(::core::env!("CARGO_PKG_NAME")),
            }
        });
    }
    if members.is_empty() {
        return TokenStream::new();
    }
    generate! {
        const TYPE_INFO: &'static ::tickwire::__private::TypeInfo = &::tickwire::__private::TypeInfo {
            #(#members,)*
            ..::tickwire::__private::TypeInfo::PLAIN
        };
    }
}

/// What follows the `Fields` impl.
pub(super) fn items(ident: &Ident, fields: &[Field], options: &TypeOptions) -> TokenStream {
    let (mut items, mut held) = (TokenStream::new(), Vec::new());
    for field @ Field { ty, cfgs, .. } in fields {
        let is_part = generate_at!(ty.span() => ::tickwire::__private::Probe::<#ty>::IS_PART);
        if field.part.is_some() {
            let (alias, part) = (format_ident!("__Part{}", held.len()), field.as_fields());
            let check = quote_spanned!(ty.span()=> #part::TYPE_INFO.can_be_held());
            items.extend(generate! {
                #cfgs const _: () = #check;
                #cfgs type #alias = ::tickwire::__private::Held<#ty, { #is_part }>;
            });
            if let conditions @ [_, ..] = &field.conditions[..] {
                items.extend(generate!(#[cfg(not(all(#(#conditions),*)))] type #alias = ::tickwire::__private::Held<(), false>;));
            }
            held.push(alias);
        } else if field.replicated.is_none() && field.only.is_none() && may_be_a_part(ty) {
            let check =
                quote_spanned!(field.ident.span()=> ::tickwire::__private::is_local(#is_part));
            items.extend(generate!(#cfgs const _: () = #check;));
        }
    }
    let probes = (!items.is_empty()).then(|| {
        generate!(
            use ::tickwire::__private::ProbeFallback as _;
        )
    });
    if !held.is_empty() {
        let check = quote_spanned!(ident.span()=> <#ident as ::tickwire::__private::Fields>::TYPE_INFO.has_room());
        items.extend(generate!(const _: () = #check;));
    }
    match &options.needs {
        Some(needs) => items.extend([needs.membership(ident), needs.fits(ident, &held)]),
        None if !held.is_empty() => items.extend(Needs::default().fits(ident, &held)),
        None if items.is_empty() => return items,
        None => {}
    }
    generate!(const _: () = { #probes #items };)
}

/// A part is a struct with no generics.
fn may_be_a_part(ty: &Type) -> bool {
    let Type::Path(path) = peel(ty) else {
        return false;
    };
    let is_plain = |last: &syn::PathSegment| {
        last.arguments.is_none()
            && last
                .ident
                .to_string()
                .starts_with(|it: char| !it.is_lowercase())
    };
    path.path.segments.last().is_some_and(is_plain) && !mentions(ty.to_token_stream(), "Self")
}
