//! Writes a struct's `Fields` impl.

use proc_macro2::{Literal, TokenStream};
use quote::format_ident;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Generics, Ident};

use super::{Field, Replicated};
use crate::codec::CodecOptions;
use crate::relevance::Relevance;
use crate::side::Side;
use crate::syntax::{generate, generate_at, local, mentions, named_if};

/// A replicated field.
type Sent<'a> = (&'a Field, &'a Replicated);

/// The parts of the impl that differ between structs.
#[derive(Default)]
struct Bodies {
    /// The constants that have a default in the trait.
    constants: TokenStream,
    describe: TokenStream,
    pack: TokenStream,
    build: TokenStream,
    apply: TokenStream,
    /// The items that have a default in the trait.
    overrides: TokenStream,
}

pub(super) fn implementation(
    ident: &Ident,
    fields: &[Field],
    relevance: &Relevance,
) -> TokenStream {
    let declared: Vec<Sent<'_>> = fields
        .iter()
        .filter_map(|field| Some((field, field.replicated.as_ref()?)))
        .collect();
    // Sorting keeps the protocol the same when the code is reordered.
    let mut sorted = declared.clone();
    sorted.sort_by_key(|(field, _)| field.name());

    let (mut packs, mut reads, mut updates) = (TokenStream::new(), Vec::new(), Vec::new());
    for sent @ (field, replicated) in &sorted {
        let (ident, cfgs, span) = (&field.ident, &field.cfgs, field.ty.span());
        let (codec, change) = (codec_of(sent), change(field));
        packs.extend(generate_at!(span => #cfgs row.field(&self.#ident, #codec);));
        reads.push(generate_at!(span => #cfgs #ident: row.field(#codec)?));
        updates.push(if replicated.on_change.is_some() {
            generate_at!(span => #cfgs let #change = row.watch(&mut self.#ident, #codec)?;)
        } else {
            generate_at!(span => #cfgs row.update(&mut self.#ident, #codec)?;)
        });
    }
    let unsent = fields.iter().filter(|it| it.replicated.is_none());
    let defaults = unsent.map(|field| {
        let (ident, ty, cfgs) = (&field.ident, &field.ty, &field.cfgs);
        generate_at!(ty.span() => #cfgs #ident: <#ty as ::core::default::Default>::default())
    });
    let hooks = declared.iter().filter_map(on_change);
    let [server_only, client_only] = Side::BOTH.map(|side| one_sided(fields, side));
    let (relevance, pose) = (relevance.items(), pose(&declared));
    let (blend, conceal, accept) = (blend(&sorted), conceal(&sorted), accept(&sorted));
    let bodies = Bodies {
        constants: generate!(#server_only #client_only),
        describe: sorted.iter().map(describe).collect(),
        pack: packs,
        build: generate!(::core::result::Result::Ok(Self { #(#reads,)* #(#defaults,)* })),
        apply: generate!(#(#updates)* #(#hooks)* ::core::result::Result::Ok(())),
        overrides: generate!(#relevance #blend #conceal #accept #(#pose)*),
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
        constants,
        describe,
        pack,
        build,
        apply,
        overrides,
    } = bodies;
    let name = ident.unraw().to_string();
    let [fields, packer, reader, updates, cx] = [
        (&describe, "fields"),
        (&pack, "row"),
        (&build, "row"),
        (&apply, "row"),
        (&apply, "cx"),
    ]
    .map(|(body, name)| named_if(mentions(body.clone(), name), name));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    generate! {
        #[automatically_derived]
        impl #parameters ::tickwire::__private::Fields for #ident #arguments #bounds {
            const NAME: &'static str = #name;
            #constants

            fn describe(#fields: &mut ::tickwire::__private::FieldList<'_>) {
                #describe
            }

            #[inline]
            fn pack(&self, #packer: &mut ::tickwire::__private::RowPacker) {
                #pack
            }

            fn build(
                #reader: &mut ::tickwire::__private::RowReader<'_>,
            ) -> ::core::result::Result<Self, ::tickwire::__private::Malformed> {
                #build
            }

            fn apply(
                &mut self,
                #updates: &mut ::tickwire::__private::RowReader<'_>,
                #cx: &mut ::tickwire::ClientCx<'_, Self>,
            ) -> ::core::result::Result<(), ::tickwire::__private::Malformed> {
                #apply
            }

            #overrides
        }
    }
}

/// The constant that lists the fields of one side, if there are any.
fn one_sided(fields: &[Field], side: Side) -> Option<TokenStream> {
    let names: Vec<_> = fields
        .iter()
        .filter(|field| field.only.as_ref().is_some_and(|only| only.side == side))
        .map(|field| {
            let (cfgs, name) = (&field.cfgs, field.name());
            generate!(#cfgs #name)
        })
        .collect();
    let list = format_ident!("{}_ONLY", side.word().to_uppercase());
    (!names.is_empty()).then(|| generate!(const #list: &'static [&'static str] = &[#(#names),*];))
}

fn codec((field, replicated): &Sent<'_>) -> TokenStream {
    let (name, ty, cfgs) = (field.name(), &field.ty, &field.cfgs);
    let doc = format!(" How `{name}` is sent.");
    let accessor = replicated.codec.accessor(&codec_name(field), ty, &doc);
    let exact = replicated.is_predicted.then(|| {
        let doc = format!(" How `{name}` is sent to the owner, who predicts it.");
        let accessor = CodecOptions::Plain.accessor(&exact_name(field), ty, &doc);
        generate!(#cfgs #accessor)
    });
    generate!(#cfgs #accessor #exact)
}

/// Names the codec by which a predicted field's owner is sent it.
fn exact_name(field: &Field) -> Ident {
    format_ident!("__tickwire_exact_{}", field.name())
}

fn codec_name(field: &Field) -> Ident {
    format_ident!("__tickwire_codec_{}", field.name())
}

/// The codec that packs and unpacks a field.
fn codec_of((field, replicated): &Sent<'_>) -> TokenStream {
    let (codec, span) = (codec_name(field), field.ty.span());
    let mut codec = generate_at!(span => Self::#codec());
    if replicated.position.is_some() {
        codec = generate_at!(span => &::tickwire::__private::Placed(#codec));
    }
    if replicated.is_predicted {
        let exact = exact_name(field);
        codec = generate_at!(span => &::tickwire::__private::Predicted(#codec, Self::#exact()));
    }
    codec
}

fn describe((field, replicated): &Sent<'_>) -> TokenStream {
    let Field { ty, cfgs, .. } = field;
    let (name, codec) = (field.name(), codec_name(field));
    let interval = Literal::u32_unsuffixed(replicated.interval_ms);
    let interval = (replicated.interval_ms > 0).then(|| generate!(.interval_ms(#interval)));
    let add = match replicated.owner {
        Some(_) => generate_at!(ty.span() => add_for_owner),
        None if replicated.visible_if.is_some() => generate_at!(ty.span() => add_conditional),
        None => generate_at!(ty.span() => add),
    };
    let exact = exact_name(field);
    let predicted = replicated
        .is_predicted
        .then(|| generate_at!(ty.span() => .predicted::<#ty>(Self::#exact())));
    let marks = [
        (replicated.interpolate.is_some(), generate!(.interpolated())),
        (replicated.position.is_some(), generate!(.position())),
        (replicated.writer.is_some(), generate!(.owner_written())),
        (replicated.on_change.is_some(), generate!(.watched())),
    ];
    let marks = marks.map(|(is_set, call)| is_set.then_some(call));
    generate_at! { ty.span() =>
        #cfgs fields.#add::<#ty>(#name, Self::#codec()) #interval #predicted #(#marks)*;
    }
}

fn on_change((field, replicated): &Sent<'_>) -> Option<TokenStream> {
    let method = replicated.on_change.as_ref()?;
    let (cfgs, change) = (&field.cfgs, change(field));
    Some(generate_at! { method.span() =>
        #cfgs
        ::tickwire::__private::on_change(self, cx, #change, Self::#method);
    })
}

/// The local that holds a field's change until every field is up to date.
fn change(field: &Field) -> Ident {
    local(&format!("{}_change", field.name()))
}

fn blend(sorted: &[Sent<'_>]) -> Option<TokenStream> {
    let statement = |sent @ (field, replicated): &Sent<'_>| {
        let Field {
            ident, ty, cfgs, ..
        } = field;
        let mix = match &replicated.interpolate.as_ref()?.value {
            Some(function) => generate!(#function),
            None => generate_at!(ty.span() => ::tickwire::Interpolate::interpolate),
        };
        let codec = codec_of(sent);
        Some(generate_at!(ty.span() => #cfgs row.field(&mut self.#ident, #codec, #mix)?;))
    };
    let statements: Vec<_> = sorted.iter().filter_map(statement).collect();
    (!statements.is_empty()).then(|| {
        generate! {
            fn blend(
                &mut self,
                row: &mut ::tickwire::__private::Blender<'_>,
            ) -> ::core::result::Result<(), ::tickwire::__private::Malformed> {
                #(#statements)*
                ::core::result::Result::Ok(())
            }
        }
    })
}

fn conceal(sorted: &[Sent<'_>]) -> Option<TokenStream> {
    let statement = |(field, replicated): &Sent<'_>| {
        let (cfgs, method) = (&field.cfgs, replicated.visible_if.as_ref()?);
        Some(
            generate_at!(method.span() => #cfgs fields.field(::tickwire::__private::is_visible(self, world, peer, Self::#method));),
        )
    };
    let statements: Vec<_> = sorted.iter().filter_map(statement).collect();
    (!statements.is_empty()).then(|| {
        generate! {
            fn __tickwire_conceal(
                &self,
                world: &::tickwire::World,
                peer: ::tickwire::PeerId,
                fields: &mut ::tickwire::__private::Concealment,
            ) {
                #(#statements)*
            }
        }
    })
}

/// Reads what the owner sent, runs every check, and only then writes.
fn accept(sorted: &[Sent<'_>]) -> Option<TokenStream> {
    sorted.iter().find(|(_, it)| it.writer.is_some())?;
    let (mut reads, mut checks, mut writes) = (Vec::new(), Vec::new(), Vec::new());
    for sent @ (field, replicated) in sorted {
        let Field {
            ident, ty, cfgs, ..
        } = field;
        if replicated.writer.is_none() {
            reads.push(generate!(#cfgs row.skip();));
            continue;
        }
        let (new, codec) = (local(&format!("new_{}", field.name())), codec_of(sent));
        reads.push(generate_at!(ty.span() => #cfgs let #new = row.proposed::<#ty>(#codec)?;));
        writes.push(
            generate!(#cfgs if let ::core::option::Option::Some(new) = #new { self.#ident = new; }),
        );
        checks.extend(replicated.check.iter().map(|method| {
            generate_at! { method.span() =>
                #cfgs
                if ::tickwire::__private::refuses(self, cx, #new.as_ref(), Self::#method) {
                    return ::core::result::Result::Ok(false);
                }
            }
        }));
    }
    let cx = named_if(!checks.is_empty(), "cx");
    Some(generate! {
        fn __tickwire_accept(
            &mut self,
            row: &mut ::tickwire::__private::RowReader<'_>,
            #cx: &mut ::tickwire::ServerCx<'_, Self>,
        ) -> ::core::result::Result<bool, ::tickwire::__private::Malformed> {
            #(#reads)* #(#checks)* #(#writes)*
            ::core::result::Result::Ok(true)
        }
    })
}

/// The accessors of the fields marked `position` and `rotation`.
fn pose(declared: &[Sent<'_>]) -> Vec<TokenStream> {
    let mut items = Vec::new();
    let mut seen = Vec::new();
    for (field, replicated) in declared {
        let Field {
            ident, ty, cfgs, ..
        } = field;
        let marks = [
            (&replicated.position, "Vec3"),
            (&replicated.rotation, "Quat"),
        ];
        for (getter, glam) in marks
            .into_iter()
            .filter_map(|(mark, glam)| Some((&mark.as_ref()?.name, glam)))
        {
            // A second mark has been reported already.
            if cfgs.is_empty() && seen.contains(&getter) {
                continue;
            }
            seen.push(getter);
            if getter == "position" {
                items.push(generate!(#cfgs const HAS_POSITION: bool = true;));
            }
            let (setter, glam) = (format_ident!("set_{getter}"), format_ident!("{glam}"));
            let part = generate_at!(ty.span() => <#ty as ::tickwire::__private::PosePart<::tickwire::glam::#glam>>);
            items.push(generate! {
                #cfgs
                fn #getter(&self) -> ::tickwire::glam::#glam {
                    #part::get(&self.#ident)
                }

                #cfgs
                fn #setter(&mut self, value: ::tickwire::glam::#glam) {
                    #part::set(&mut self.#ident, value);
                }
            });
        }
    }
    items
}
