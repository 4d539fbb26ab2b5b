//! The attributes of fields and methods, where no annotated struct or block has consumed them.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{FnArg, ImplItemFn};

use crate::syntax::{OURS, take};

/// Says where `#[name]` belongs, and gives the item back.
pub fn expand(name: &str, item: TokenStream) -> TokenStream {
    let method = syn::parse2::<ImplItemFn>(item.clone()).ok();
    let message = match (name, &method) {
        ("replicated", _) => {
            "`#[replicated]` goes on a field of a `#[net_entity]` or `#[net_game]` struct"
                .to_owned()
        }
        ("part", _) => "`#[part]` goes on a field of a `#[net_entity]`, `#[net_part]` or `#[net_game]` struct; \
                        a part's own struct has `#[net_part]`"
            .to_owned(),
        ("save", _) => "`#[save]` goes below `#[net_entity]`, `#[net_part]`, `#[net_game]` or `#[derive(Wire)]`, \
                        on that type or on one of its fields"
            .to_owned(),
        ("on", Some(_)) => "`#[on]` works on a method whose `impl` block has `#[net_entity]`, \
                            `#[net_game]` or `#[rollback]`; add that above the block"
            .to_owned(),
        (_, Some(_)) => format!(
            "`#[{name}]` works on a method whose `impl` block has `#[net_entity]` or `#[net_game]`; \
             add that above the block"
        ),
        ("predicted" | "server_only" | "client_only", None) => {
            format!("`#[{name}]` goes on one field or one method of an entity; move it there")
        }
        (_, None) => format!("`#[{name}]` goes on one method of an entity; move it there"),
    };
    let error = syn::Error::new(Span::call_site(), message).into_compile_error();
    let item = method.map_or(item, |method| plain(method).into_token_stream());
    quote!(#error #item)
}

/// The method without our other attributes, each of which would be another error.
fn plain(mut method: ImplItemFn) -> ImplItemFn {
    for name in OURS {
        take(&mut method.attrs, name);
    }
    for parameter in &mut method.sig.inputs {
        if let FnArg::Typed(typed) = parameter {
            take(&mut typed.attrs, "wire");
        }
    }
    method
}
