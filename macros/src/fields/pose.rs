//! Writes the accessors of a struct's position and rotation.

use proc_macro2::TokenStream;
use quote::format_ident;
use syn::spanned::Spanned;

use super::{Field, Replicated};
use crate::options::Setting;
use crate::syntax::{generate, generate_at};

type Mark = fn(&Replicated) -> Option<&Setting>;

/// Each is the struct's own field with that mark, or else that of the first part which has one.
pub(super) fn items(fields: &[Field]) -> TokenStream {
    let position = accessors(fields, ["position", "Vec3", "ZERO"], |it| {
        it.position.as_ref()
    });
    let rotation = accessors(fields, ["rotation", "Quat", "IDENTITY"], |it| {
        it.rotation.as_ref()
    });
    generate!(#position #rotation)
}

fn accessors(fields: &[Field], [name, glam, none]: [&str; 3], mark: Mark) -> TokenStream {
    let [getter, glam, none] = [name, glam, none].map(|it| format_ident!("{it}"));
    let (setter, has) = (
        format_ident!("set_{name}"),
        format_ident!("HAS_{}", name.to_uppercase()),
    );
    let write = |cfgs: &TokenStream, [test, get, set]: [TokenStream; 3]| {
        generate! {
            #cfgs
            const #has: bool = #test;

            #cfgs
            fn #getter(&self) -> ::tickwire::glam::#glam {
                #get
            }

            #cfgs
            fn #setter(&mut self, value: ::tickwire::glam::#glam) {
                #set
            }
        }
    };
    let mut own = Vec::from_iter(
        fields
            .iter()
            .filter(|it| it.replicated.as_ref().and_then(mark).is_some()),
    );
    // A second mark has been reported already.
    if let Some(&first) = own.iter().find(|it| it.cfgs.is_empty()) {
        own = vec![first];
    }
    let mut code = TokenStream::from_iter(own.iter().map(|Field { ident, ty, cfgs, .. }| {
        let part = generate_at!(ty.span() => <#ty as ::tickwire::__private::PosePart<::tickwire::glam::#glam>>);
        write(cfgs, [generate!(true), generate!(#part::get(&self.#ident)), generate!(#part::set(&mut self.#ident, value);)])
    }));

    let parts = Vec::from_iter(fields.iter().filter(|it| it.part.is_some()));
    if !parts.is_empty() && own.iter().all(|it| !it.cfgs.is_empty()) {
        let first = |found: &dyn Fn(&Field, &TokenStream) -> TokenStream| {
            let tests = parts.iter().map(|field| {
                let (cfgs, part) = (&field.cfgs, field.as_fields());
                let found = found(field, &part);
                generate!(#cfgs if #part::#has { #found; })
            });
            TokenStream::from_iter(tests)
        };
        let test = first(&|_, _| generate!(break 'found true));
        let get =
            first(&|Field { ident, .. }, part| generate!(return #part::#getter(&self.#ident)));
        let set = first(
            &|Field { ident, .. }, part| generate!(return #part::#setter(&mut self.#ident, value)),
        );
        let conditions = own
            .iter()
            .map(|it| &it.conditions)
            .map(|it| generate!(all(#(#it),*)));
        let cfgs = (!own.is_empty()).then(|| generate!(#[cfg(not(any(#(#conditions),*)))]));
        let bodies = [
            generate!('found: { #test false }),
            generate!(#get ::tickwire::glam::#glam::#none),
            set,
        ];
        code.extend(write(&cfgs.unwrap_or_default(), bodies));
    }
    code
}
