//! Writes a struct's `Fields` impl.

use proc_macro2::{Literal, TokenStream};
use quote::format_ident;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Generics, Ident};

use super::{Field, Replicated};
use crate::side::Side;
use crate::syntax::{generate, generate_at, local};

/// A replicated field.
type Sent<'a> = (&'a Field, &'a Replicated);

/// The parts of the impl that differ between structs.
#[derive(Default)]
struct Bodies {
    server_only: TokenStream,
    client_only: TokenStream,
    describe: TokenStream,
    pack: TokenStream,
    build: TokenStream,
    apply: TokenStream,
}

pub(super) fn implementation(ident: &Ident, fields: &[Field]) -> TokenStream {
    let declared: Vec<Sent<'_>> = fields
        .iter()
        .filter_map(|field| Some((field, field.replicated.as_ref()?)))
        .collect();
    // Sorting keeps the protocol the same when the code is reordered.
    let mut sorted = declared.clone();
    sorted.sort_by_key(|(field, _)| field.name());

    let reads = sorted.iter().map(read);
    let defaults = fields
        .iter()
        .filter(|it| it.replicated.is_none())
        .map(default);
    let updates = sorted.iter().map(update);
    let hooks = declared.iter().filter_map(on_change);
    let bodies = Bodies {
        server_only: names(fields, Side::Server),
        client_only: names(fields, Side::Client),
        describe: sorted.iter().map(describe).collect(),
        pack: sorted.iter().map(pack).collect(),
        build: generate!(::core::result::Result::Ok(Self { #(#reads,)* #(#defaults,)* })),
        apply: generate!(#(#updates)* #(#hooks)* ::core::result::Result::Ok(())),
    };
    let implementation = frame(ident, &Generics::default(), bodies);
    let codecs = sorted.iter().map(codec);
    let codecs = (!sorted.is_empty()).then(|| generate!(impl #ident { #(#codecs)* }));
    generate!(#codecs #implementation)
}

/// An impl for a type that is refused, so that its uses raise no errors of their own.
pub fn stub(ident: &Ident, generics: &Generics) -> TokenStream {
    let bodies = Bodies {
        build: generate!(::core::unreachable!()),
        apply: generate!(::core::unreachable!()),
        ..Bodies::default()
    };
    let mut generics = generics.clone();
    let bound = syn::parse_quote!(Self: ::core::marker::Send + ::core::marker::Sync + 'static);
    generics.make_where_clause().predicates.push(bound);
    frame(ident, &generics, bodies)
}

fn frame(ident: &Ident, generics: &Generics, bodies: Bodies) -> TokenStream {
    let Bodies {
        server_only,
        client_only,
        describe,
        pack,
        build,
        apply,
    } = bodies;
    let name = ident.unraw().to_string();
    let (parameters, arguments, bounds) = generics.split_for_impl();
    generate! {
        #[automatically_derived]
        impl #parameters ::tickwire::__private::Fields for #ident #arguments #bounds {
            const NAME: &'static str = #name;
            const SERVER_ONLY: &'static [&'static str] = &[#server_only];
            const CLIENT_ONLY: &'static [&'static str] = &[#client_only];

            fn describe(fields: &mut ::tickwire::__private::FieldList<'_>) {
                #describe
            }

            fn pack(&self, row: &mut ::tickwire::__private::RowPacker) {
                #pack
            }

            fn build(
                row: &mut ::tickwire::__private::RowReader<'_>,
            ) -> ::core::result::Result<Self, ::tickwire::__private::Malformed> {
                #build
            }

            fn apply(
                &mut self,
                row: &mut ::tickwire::__private::RowReader<'_>,
                cx: &mut ::tickwire::ClientCx<'_, Self>,
            ) -> ::core::result::Result<(), ::tickwire::__private::Malformed> {
                #apply
            }
        }
    }
}

fn names(fields: &[Field], side: Side) -> TokenStream {
    let names = fields
        .iter()
        .filter(|field| field.only.as_ref().is_some_and(|only| only.side == side))
        .map(|field| {
            let (cfgs, name) = (&field.cfgs, field.name());
            generate!(#cfgs #name)
        });
    generate!(#(#names),*)
}

fn codec((field, replicated): &Sent<'_>) -> TokenStream {
    let accessor = replicated.codec.accessor(&codec_name(field), &field.ty);
    let cfgs = &field.cfgs;
    generate!(#cfgs #accessor)
}

fn codec_name(field: &Field) -> Ident {
    format_ident!("__tickwire_codec_{}", field.name())
}

fn describe((field, replicated): &Sent<'_>) -> TokenStream {
    let Field { ty, cfgs, .. } = field;
    let (name, codec) = (field.name(), codec_name(field));
    let interval = Literal::u32_unsuffixed(replicated.interval_ms);
    let add = match replicated.owner {
        Some(_) => generate_at!(ty.span() => add_for_owner),
        None => generate_at!(ty.span() => add),
    };
    generate_at!(ty.span() => #cfgs fields.#add::<#ty>(#name, Self::#codec(), #interval);)
}

fn pack((field, _): &Sent<'_>) -> TokenStream {
    let Field {
        ident, ty, cfgs, ..
    } = field;
    let codec = codec_name(field);
    generate_at!(ty.span() => #cfgs row.field(&self.#ident, Self::#codec());)
}

fn read((field, _): &Sent<'_>) -> TokenStream {
    let Field {
        ident, ty, cfgs, ..
    } = field;
    let codec = codec_name(field);
    generate_at!(ty.span() => #cfgs #ident: row.field(Self::#codec())?)
}

fn default(
    Field {
        ident, ty, cfgs, ..
    }: &Field,
) -> TokenStream {
    generate_at!(ty.span() => #cfgs #ident: <#ty as ::core::default::Default>::default())
}

fn update((field, replicated): &Sent<'_>) -> TokenStream {
    let Field {
        ident, ty, cfgs, ..
    } = field;
    let codec = codec_name(field);
    if replicated.on_change.is_some() {
        let change = change(field);
        generate_at!(ty.span() => #cfgs let #change = row.watch(&mut self.#ident, Self::#codec())?;)
    } else {
        generate_at!(ty.span() => #cfgs row.update(&mut self.#ident, Self::#codec())?;)
    }
}

fn on_change((field, replicated): &Sent<'_>) -> Option<TokenStream> {
    let method = replicated.on_change.as_ref()?;
    let (cfgs, change) = (&field.cfgs, change(field));
    Some(generate_at! { method.span() =>
        #cfgs
        ::tickwire::__private::on_change(self, cx, #change, |this, cx, old, new| {
            this.#method(cx, old, new)
        });
    })
}

/// The local that holds a field's change until every field is up to date.
fn change(field: &Field) -> Ident {
    local(&format!("{}_change", field.name()))
}
