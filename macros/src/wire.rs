//! `#[derive(Wire)]`.

mod bounds;
mod evolution;
mod expand;
mod model;

use proc_macro2::TokenStream;
use quote::quote;
use syn::DeriveInput;

use crate::errors::Errors;
use crate::save::Save;

/// The impl of `Wire`. After a mistake it is a stub, so that uses of the type add no more errors.
pub fn derive(input: TokenStream) -> TokenStream {
    let input: DeriveInput = match syn::parse2(input) {
        Ok(input) => input,
        Err(error) => return error.to_compile_error(),
    };
    let mut errors = Errors::default();
    let body = model::parse(&input, &mut errors);
    let save = Save::read(&input.attrs, &["was", "discard"], &mut errors);
    if errors.count() == 0 {
        return expand::implementation(&input, &body, save.as_ref());
    }
    let stub = expand::stub(&input);
    quote!(#errors #stub)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_mistake_is_reported_beside_a_stub() {
        let output = derive(quote! {
            #[wire(skip)]
            enum Order<'a> {
                #[wire(skip)]
                Stop,
                Say(#[wire(skip, codec = Serde)] &'a str, #[wire(skipp)] u8),
            }
        })
        .to_string();
        for expected in [
            "not on the whole type",
            "has no lifetimes",
            "not on the whole variant",
            "remove `codec` or `skip`",
            "unknown option `skipp`",
            ":: tickwire :: Wire for Order",
        ] {
            assert!(output.contains(expected), "no {expected:?} in {output}");
        }
        assert_eq!(output.matches("compile_error").count(), 5);
    }
}
