//! Writes a struct's `Fields` impl.

use proc_macro2::{Literal, Span, TokenStream};
use quote::format_ident;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Generics, Ident};

use super::{Field, Replicated, pose, saved, type_info};
use crate::codec::CodecOptions;
use crate::entity::{Subject, TypeOptions};
use crate::save::Save;
use crate::syntax::{generate, generate_at, local, mentions, named_if};

/// A replicated field.
pub(super) type Sent<'a> = (&'a Field, &'a Replicated);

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

/// The replicated fields and the parts, by name. Sorting keeps the protocol the same when the code is reordered.
struct Row<'a>(Vec<&'a Field>);

impl<'a> Row<'a> {
    /// Something for each, in order: what `sent` gives for a field, and `part` for a part and its `Fields` impl.
    fn each(
        &self,
        sent: impl Fn(&Sent<'a>) -> Option<TokenStream>,
        part: impl Fn(&Ident, TokenStream) -> TokenStream,
    ) -> TokenStream {
        let one = |field: &&'a Field| {
            let code = match &field.replicated {
                Some(replicated) => sent(&(field, replicated))?,
                None => part(&field.ident, field.as_fields()),
            };
            let cfgs = &field.cfgs;
            Some(generate!(#cfgs #code))
        };
        self.0.iter().filter_map(one).collect()
    }

    fn sent(&self) -> impl Iterator<Item = Sent<'a>> {
        self.0
            .iter()
            .filter_map(|&field| Some((field, field.replicated.as_ref()?)))
    }

    /// Whether a field passes `test`, or a part may have one that does.
    fn may_have(&self, test: impl Fn(&Replicated) -> bool) -> bool {
        self.0
            .iter()
            .any(|it| it.replicated.as_ref().is_none_or(&test))
    }
}

impl Field {
    /// The path to its type's `Fields` impl.
    pub(super) fn as_fields(&self) -> TokenStream {
        let ty = &self.ty;
        generate_at!(ty.span() => <#ty as ::tickwire::__private::Fields>)
    }
}

pub(super) fn implementation(
    ident: &Ident,
    fields: &[Field],
    subject: Subject,
    options: &TypeOptions,
    save: Option<&Save>,
) -> TokenStream {
    let is_in_row = |it: &&Field| it.replicated.is_some() || it.part.is_some();
    let mut row = Row(fields.iter().filter(is_in_row).collect());
    row.0.sort_by_key(|field| field.name());

    let with_codec = |write: fn(&Ident, TokenStream, Span) -> TokenStream| {
        move |sent @ (field, _): &Sent<'_>| {
            Some(write(&field.ident, codec_of(sent), field.ty.span()))
        }
    };
    let reads = row.each(
        with_codec(|name, codec, span| generate_at!(span => #name: row.field(#codec)?,)),
        |name, part| generate!(#name: #part::build(row)?,),
    );
    let defaults = fields.iter().filter(|it| !is_in_row(it)).map(|field| {
        let (ident, ty, cfgs) = (&field.ident, &field.ty, &field.cfgs);
        match field.is_refused {
            true => generate!(#cfgs #ident: ::core::option::Option::None.unwrap()),
            false => generate_at!(ty.span() => #cfgs #ident: <#ty as ::core::default::Default>::default()),
        }
    });
    let updates = row.each(
        with_codec(|name, codec, span| generate_at!(span => row.update(&mut self.#name, #codec)?;)),
        |name, part| generate!(#part::apply(&mut self.#name, row)?;),
    );
    // A part's fields must be passed over even if it has no use for them.
    let is_part = subject == Subject::Part && !row.0.is_empty();
    let announce =
        (is_part || row.may_have(|it| it.on_change.is_some())).then(|| announce(&row, fields));
    let refuses = (is_part || row.may_have(|it| it.writer.is_some())).then(|| refuses(&row));
    let (relevance, pose) = (options.relevance.items(), pose::items(fields));
    let (parts, blend, conceal) = (parts(fields), blend(&row), conceal(&row));
    let saved = saved::list(fields, save);
    let bodies = Bodies {
        constants: type_info::constant(ident, fields, subject, options, save),
        describe: row.each(
            |sent| Some(describe(sent)),
            |name, part| {
                let name = name.unraw().to_string();
                generate!(fields.add_part(#name, #part::describe);)
            },
        ),
        pack: row.each(
            with_codec(|name, codec, span| generate_at!(span => row.field(&self.#name, #codec);)),
            |name, part| generate!(#part::pack(&self.#name, row);),
        ),
        build: generate!(::core::result::Result::Ok(Self { #reads #(#defaults,)* })),
        apply: generate!(#updates ::core::result::Result::Ok(())),
        overrides: generate!(#relevance #parts #announce #blend #conceal #refuses #pose #saved),
    };
    let implementation = frame(ident, &Generics::default(), subject, bodies);
    let codecs = Vec::from_iter(row.sent().map(|it| codec(&it)));
    let codecs = (!codecs.is_empty()).then(|| generate!(impl #ident { #(#codecs)* }));
    let rest = type_info::items(ident, fields, options);
    generate!(#codecs #implementation #rest)
}

/// An impl for a type that is refused, so that its uses raise no errors of their own.
pub fn stub(
    ident: &Ident,
    generics: &Generics,
    subject: Subject,
    options: &TypeOptions,
) -> TokenStream {
    let bodies = Bodies {
        constants: type_info::constant(ident, &[], subject, options, None),
        build: generate!(::core::unreachable!()),
        apply: generate!(::core::unreachable!()),
        ..Bodies::default()
    };
    let rest = generics
        .params
        .is_empty()
        .then(|| type_info::items(ident, &[], options));
    let mut generics = generics.clone();
    let bound = syn::parse_quote!(Self: ::core::marker::Send + ::core::marker::Sync + 'static);
    generics.make_where_clause().predicates.push(bound);
    let implementation = frame(ident, &generics, subject, bodies);
    generate!(#implementation #rest)
}

fn frame(ident: &Ident, generics: &Generics, subject: Subject, bodies: Bodies) -> TokenStream {
    let Bodies {
        constants,
        describe,
        pack,
        build,
        apply,
        overrides,
    } = bodies;
    let name = ident.unraw().to_string();
    let [fields, packer, reader, updates] = [
        (&describe, "fields"),
        (&pack, "row"),
        (&build, "row"),
        (&apply, "row"),
    ]
    .map(|(body, name)| named_if(mentions(body.clone(), name), name));
    let key = match subject {
        Subject::Part => generate!(::tickwire::__private::AnyPart),
        _ => generate!(Self),
    };
    let (parameters, arguments, bounds) = generics.split_for_impl();
    generate! {
        #[automatically_derived]
        impl #parameters ::tickwire::__private::Fields for #ident #arguments #bounds {
            type Key = #key;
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

            #[inline]
            fn apply(
                &mut self,
                #updates: &mut ::tickwire::__private::RowReader<'_>,
            ) -> ::core::result::Result<(), ::tickwire::__private::Malformed> {
                #apply
            }

            #overrides
        }
    }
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

pub(super) fn codec_name(field: &Field) -> Ident {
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
    let ty = &field.ty;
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
        (replicated.rotation.is_some(), generate!(.rotation())),
        (replicated.writer.is_some(), generate!(.owner_written())),
        (replicated.on_change.is_some(), generate!(.watched())),
    ];
    let marks = marks.map(|(is_set, call)| is_set.then_some(call));
    generate_at! { ty.span() =>
        fields.#add::<#ty>(#name, Self::#codec()) #interval #predicted #(#marks)*;
    }
}

fn parts(fields: &[Field]) -> Option<TokenStream> {
    let add = |field: &Field| {
        let (
            Field {
                ident, ty, cfgs, ..
            },
            name,
        ) = (field, field.name());
        generate_at! { ty.span() =>
            #cfgs
            <#ty as ::tickwire::__private::Fields>::__tickwire_join(parts, #name, ::core::mem::offset_of!(Self, #ident), |it| &it.#ident, |it| &mut it.#ident);
        }
    };
    let statements = Vec::from_iter(fields.iter().filter(|it| it.part.is_some()).map(add));
    (!statements.is_empty()).then(|| {
        generate! {
            fn __tickwire_parts(parts: &mut impl ::tickwire::__private::PartList<Self>) {
                #(#statements)*
            }
        }
    })
}

/// Runs the hooks of the parts, and then its own in the order that their fields are `declared`.
fn announce(row: &Row<'_>, declared: &[Field]) -> TokenStream {
    let change = |field: &Field| local(&format!("{}_change", field.name()));
    let reads = row.each(
        |sent @ (field, replicated)| {
            let (change, codec, ty) = (change(field), codec_of(sent), &field.ty);
            Some(match replicated.on_change {
                Some(_) => generate_at!(ty.span() => let #change = row.watch::<#ty>(#codec)?;),
                None => generate!(row.skip();),
            })
        },
        |name, part| {
            generate!({
                let cx = &mut cx.for_part(&self.#name);
                #part::__tickwire_announce(&mut self.#name, row, cx)?;
            })
        },
    );
    let hooks = declared.iter().filter_map(|field| {
        let method = field.replicated.as_ref()?.on_change.as_ref()?;
        let (cfgs, change) = (&field.cfgs, change(field));
        Some(generate_at!(method.span() => #cfgs ::tickwire::__private::on_change(self, cx, #change, Self::#method);))
    });
    let body = generate!(#reads #(#hooks)*);
    let cx = named_if(row.may_have(|it| it.on_change.is_some()), "cx");
    generate! {
        fn __tickwire_announce(
            &mut self,
            row: &mut ::tickwire::__private::RowReader<'_>,
            #cx: &mut ::tickwire::ClientCx<'_, Self>,
        ) -> ::core::result::Result<(), ::tickwire::__private::Malformed> {
            #body
            ::core::result::Result::Ok(())
        }
    }
}

fn blend(row: &Row<'_>) -> Option<TokenStream> {
    let statements = row.each(
        |sent @ (field, replicated)| {
            let (Field { ident, ty, .. }, codec) = (field, codec_of(sent));
            let mix = match &replicated.interpolate.as_ref()?.value {
                Some(function) => generate!(#function),
                None => generate_at!(ty.span() => ::tickwire::Interpolate::interpolate),
            };
            Some(generate_at!(ty.span() => row.field(&mut self.#ident, #codec, #mix)?;))
        },
        |name, part| generate!(#part::blend(&mut self.#name, row)?;),
    );
    (!statements.is_empty()).then(|| {
        generate! {
            #[inline]
            fn blend(
                &mut self,
                row: &mut ::tickwire::__private::Blender<'_>,
            ) -> ::core::result::Result<(), ::tickwire::__private::Malformed> {
                #statements
                ::core::result::Result::Ok(())
            }
        }
    })
}

fn conceal(row: &Row<'_>) -> Option<TokenStream> {
    let statements = row.each(
        |(_, replicated)| {
            let method = replicated.visible_if.as_ref()?;
            Some(generate_at!(method.span() => fields.field(::tickwire::__private::is_visible(self, world, peer, Self::#method));))
        },
        |name, part| generate!(#part::__tickwire_conceal(&self.#name, world, peer, fields);),
    );
    (!statements.is_empty()).then(|| {
        generate! {
            fn __tickwire_conceal(
                &self,
                world: &::tickwire::World,
                peer: ::tickwire::PeerId,
                fields: &mut ::tickwire::__private::Concealment,
            ) {
                #statements
            }
        }
    })
}

/// Reads all that the owner sent, so that none is written if any is malformed, and runs every check.
fn refuses(row: &Row<'_>) -> TokenStream {
    let new = |field: &Field| local(&format!("new_{}", field.name()));
    let reads = row.each(
        |sent @ (field, replicated)| {
            let (new, codec, ty) = (new(field), codec_of(sent), &field.ty);
            Some(match (&replicated.writer, &replicated.check) {
                (None, _) => generate!(row.skip();),
                (_, None) => generate_at!(ty.span() => row.proposed::<#ty>(#codec)?;),
                _ => generate_at!(ty.span() => let #new = row.proposed::<#ty>(#codec)?;),
            })
        },
        |name, part| {
            generate!({
                let cx = &mut cx.for_part(&self.#name);
                if #part::__tickwire_refuses(&mut self.#name, row, cx)? {
                    return ::core::result::Result::Ok(true);
                }
            })
        },
    );
    let checks = row.sent().filter_map(|(field, replicated)| {
        let (method, cfgs, new) = (replicated.check.as_ref()?, &field.cfgs, new(field));
        Some(generate_at! { method.span() =>
            #cfgs
            if ::tickwire::__private::refuses(self, cx, #new.as_ref(), Self::#method) {
                return ::core::result::Result::Ok(true);
            }
        })
    });
    let cx = named_if(row.may_have(|it| it.check.is_some()), "cx");
    generate! {
        fn __tickwire_refuses(
            &mut self,
            row: &mut ::tickwire::__private::RowReader<'_>,
            #cx: &mut ::tickwire::ServerCx<'_, Self>,
        ) -> ::core::result::Result<bool, ::tickwire::__private::Malformed> {
            #reads #(#checks)*
            ::core::result::Result::Ok(false)
        }
    }
}
