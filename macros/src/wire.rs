//! `#[derive(Wire)]`.

mod bounds;
mod expand;
mod model;

use proc_macro2::TokenStream;
use quote::quote;
use syn::DeriveInput;

use crate::errors::Errors;

/// The impl of `Wire`. After a mistake it is a stub, so that uses of the type add no more errors.
pub fn derive(input: TokenStream) -> TokenStream {
    let input: DeriveInput = match syn::parse2(input) {
        Ok(input) => input,
        Err(error) => return error.to_compile_error(),
    };
    let mut errors = Errors::default();
    let body = model::parse(&input, &mut errors);
    if errors.count() == 0 {
        return expand::implementation(&input, &body);
    }
    let stub = expand::stub(&input);
    quote!(#errors #stub)
}
