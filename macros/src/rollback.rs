//! `#[rollback]`: on a type, the code that copies, hashes and compares it. On an `impl` block, its
//! rules.

mod rules;
mod state;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Attribute, Item};

pub use self::state::derive;
use crate::errors::Errors;
use crate::syntax::{OURS, refuse};

/// Expands `#[rollback]`.
pub fn expand(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    if !arguments.is_empty() {
        let message = "write `#[rollback]` with no options here; `skip` and `serde` go on a field";
        errors.add(arguments, message);
    }
    let code = errors.keep(crate::item::parse(item)).map(|item| match item {
        // A derive sees the fields after `cfg` has been applied, and an attribute does not.
        Item::Struct(mut item) => {
            let is_entity = item.attrs.iter().any(|it| it.path().is_ident("net_entity"));
            for field in &mut item.fields {
                let advice = "remove it, since a match keeps every field that is not `#[rollback(skip)]`";
                if !is_entity {
                    refuse_those_of_entities(&mut field.attrs, advice, &mut errors);
                }
            }
            quote!(#[derive(::tickwire::__Rollback)] #item)
        }
        Item::Enum(_) => quote!(#[derive(::tickwire::__Rollback)] #item),
        Item::Impl(block) => rules::expand(block, &mut errors),
        other => {
            let message = "`#[rollback]` goes on a struct, an enum or a match's `impl` block";
            errors.push(syn::Error::new(Span::call_site(), message));
            other.into_token_stream()
        }
    });
    quote!(#errors #code)
}

fn refuse_those_of_entities(attributes: &mut Vec<Attribute>, advice: &str, errors: &mut Errors) {
    for name in OURS {
        let message = format!("`#[{name}]` is for an entity; {advice}");
        refuse(attributes, name, &message, errors);
    }
}
