//! `#[rollback]`: on a type, the code that copies, hashes and compares it. On an `impl` block, its
//! rules.

mod rules;
mod state;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::Item;

pub use self::state::derive;
use crate::errors::Errors;

/// Expands `#[rollback]`.
pub fn expand(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    if !arguments.is_empty() {
        let message = "write `#[rollback]` with no options here; `skip` and `serde` go on a field";
        errors.add(arguments, message);
    }
    let code = errors.keep(syn::parse2(item)).map(|item| match item {
        // A derive sees the fields after `cfg` has been applied, and an attribute does not.
        Item::Struct(_) | Item::Enum(_) => quote!(#[derive(::tickwire::__Rollback)] #item),
        Item::Impl(block) => rules::expand(block, &mut errors),
        other => {
            let message = "`#[rollback]` goes on a struct, an enum or a match's `impl` block";
            errors.push(syn::Error::new(Span::call_site(), message));
            other.into_token_stream()
        }
    });
    quote!(#errors #code)
}
