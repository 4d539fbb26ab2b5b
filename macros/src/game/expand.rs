//! Writes what the schema file declares: the codecs, the game's members and its registry.

use proc_macro2::{Literal, Span, TokenStream};
use quote::{format_ident, quote_spanned};
use syn::{Ident, LitStr, ext::IdentExt};
use tickwire_schema::file::{Codec, NamedCodec, Position, Precision, Scale, Schema, TypePath};
use tickwire_schema::{Channel, Delivery};

use super::load::SchemaFile;
use crate::needs;
use crate::syntax::{generate, generate_at};

pub(super) fn game(game: &Ident, file: &SchemaFile) -> TokenStream {
    let schema = &file.schema;
    let codecs = codecs(&schema.codecs);
    let rebuild = file.path.as_ref().and_then(|path| path.to_str());
    let rebuild = rebuild.map(|path| {
        generate!(
            /// Rebuilds the game when its schema file changes.
            const _: &[u8] = ::core::include_bytes!(#path);
        )
    });

    let alias = |role, listed| alias(role, listed, &file.name);
    let entities = Vec::from_iter(schema.entities.iter().map(|it| alias("Entity", it)));
    let input = schema.input.as_ref().map(|it| alias("Input", it));
    let aliases = entities.iter().chain(&input).map(|alias| &alias.definition);
    let entities: Vec<_> = entities.iter().map(|alias| &alias.name).collect();
    let input = match &input {
        Some(Alias { name, .. }) => generate!(#name),
        None => generate!(()),
    };
    let own_channels = schema
        .channels
        .iter()
        .map(|it| (it.name.clone(), it.delivery == Delivery::Reliable));
    let may_use = needs::channel_list(own_channels);
    let names = schema.entities.iter().map(|it| {
        (
            it.name().to_owned(),
            schema.library_entities.contains(&it.path),
        )
    });
    let listed = Vec::from_iter(
        std::iter::once((game, (game.unraw().to_string(), false)))
            .chain(entities.iter().copied().zip(names)),
    );
    let members =
        listed.iter().enumerate().map(
            |(kind, &(member, (ref name, is_library)))| match is_library {
                true => library_member(game, member, name),
                false => self::member(game, member, name, kind, may_use.as_ref()),
            },
        );
    let infos = listed.iter().map(|(member, _)| generate_at!(member.span() => ::tickwire::__private::Probe::<#member>::TYPE_INFO));
    let channels = schema
        .channels
        .iter()
        .map(|it| needs::channel_hash(&it.name));
    let listed = Vec::from_iter(listed.iter().map(|(member, (name, _))| (*member, &**name)));
    let [matches, register_matches] = super::matches::expand(game, &schema.matches, &file.name);
    let register = register(schema, &listed, &register_matches);
    generate! {
        #codecs

        const _: () = {
            use ::tickwire::__private::ProbeFallback as _;

            #rebuild
            #(#aliases)*
            #(#members)*
            #(#[automatically_derived] impl<Name> ::tickwire::__private::HasChannel<Name, #channels> for #game {})*
            #matches

            #[automatically_derived]
            impl ::tickwire::Game for #game {
                type Input = #input;
                const ENTITIES: &'static [&'static ::tickwire::__private::TypeInfo] = &[#(#infos),*];
                #register
            }
        };
    }
}

/// A local name for a type that the file lists.
pub(super) struct Alias {
    pub name: Ident,
    pub definition: TokenStream,
}

/// Names the type once, so that a wrong path gives one error. No span can point into the file, but
/// the compiler names the macro that an error comes from, and that name holds the line.
pub(super) fn alias(role: &str, listed: &TypePath, file: &LitStr) -> Alias {
    let span = Span::call_site().located_at(file.span());
    let name = format_ident!("__{role}{}", listed.name(), span = span);
    let Position { line, column } = listed.position;
    let place = format_ident!("schema_line_{line}_column_{column}");
    let segments = listed
        .path
        .split("::")
        .map(|segment| Ident::new(segment, span));
    let definition = generate! {
        macro_rules! #place { () => { #(#segments)::* }; }
        type #name = #place!();
    };
    Alias { name, definition }
}

fn member(
    game: &Ident,
    member: &Ident,
    name: &str,
    kind: usize,
    channels: Option<&TokenStream>,
) -> TokenStream {
    let kind = Literal::usize_unsuffixed(kind);
    let channels =
        channels.map(|list| generate!(const CHANNELS: &'static [(&'static str, bool)] = #list;));
    generate_at! { member.span() =>
        #[automatically_derived]
        impl ::tickwire::__private::ListedUnderEntities for #member {
            type Game = #game;
            const NUMBER: u16 = #kind;
            const LISTED_AS: &'static str = #name;
            #channels
        }

        #[automatically_derived]
        impl ::tickwire::__private::Lists<#member> for #game {}
    }
}

fn library_member(game: &Ident, member: &Ident, name: &str) -> TokenStream {
    let check = quote_spanned!(member.span()=> <#member as ::tickwire::__private::Fields>::TYPE_INFO.can_be_listed(#name));
    generate_at! { member.span() =>
        const _: () = #check;

        #[automatically_derived]
        impl ::tickwire::__private::Lists<#member> for #game {}
    }
}

fn register(schema: &Schema, entities: &[(&Ident, &str)], matches: &TokenStream) -> TokenStream {
    let name = &schema.name;
    let limits = &schema.limits;
    let field_bytes = Literal::usize_unsuffixed(limits.field_bytes);
    let rpc_bytes = Literal::usize_unsuffixed(limits.rpc_bytes);
    let [tick_rate, send_rate, depth] =
        [schema.tick_rate, schema.send_rate, limits.depth].map(Literal::u32_unsuffixed);
    let channels = schema.channels.iter().map(|Channel { name, delivery }| {
        let delivery = format_ident!("{delivery:?}");
        generate!(registry.channel(#name, ::tickwire::__private::Delivery::#delivery);)
    });
    let probe =
        |entity: &Ident| generate_at!(entity.span() => ::tickwire::__private::Probe::<#entity>);
    let probes = entities.iter().map(|it| probe(it.0));
    let entities = entities.iter().enumerate().map(|(kind, (entity, name))| {
        let probe = probe(entity);
        let constructor = match kind {
            0 => generate!(::core::option::Option::None),
            _ => generate!(#probe::DEFAULT),
        };
        generate!(list.entity::<#entity>(#name, #constructor);)
    });
    generate! {
        fn register() -> ::tickwire::__private::Registry {
            let settings = ::tickwire::__private::Settings {
                name: #name,
                tick_rate: #tick_rate,
                send_rate: #send_rate,
                limits: ::tickwire::__private::Limits {
                    field_bytes: #field_bytes,
                    rpc_bytes: #rpc_bytes,
                    depth: #depth,
                },
            };
            let mut registry = ::tickwire::__private::Registry::new::<Self>(settings);
            #(#channels)*
            Self::__tickwire_entities(&mut registry);
            #(#probes::offer::<Self>(&mut registry);)*
            #matches
            registry
        }

        fn __tickwire_entities(list: &mut impl ::tickwire::__private::EntityList) {
            #(#entities)*
        }
    }
}

fn codecs(codecs: &[NamedCodec]) -> Option<TokenStream> {
    let constants = codecs.iter().map(constant);
    (!codecs.is_empty()).then(|| {
        generate! {
            /// The codecs that the schema file declares.
            pub mod codecs {
                #(#constants)*
            }
        }
    })
}

fn constant(NamedCodec { name, codec }: &NamedCodec) -> TokenStream {
    let name = format_ident!("{name}");
    let Some(codec) = codec else {
        return generate!(pub const #name: ::tickwire::__private::Unknown = ::tickwire::__private::Unknown;);
    };
    let with_bits = |ty: TokenStream, bits| {
        let bits = Literal::u32_unsuffixed(bits);
        let value = generate!(::tickwire::codec::#ty::with_bits(#bits));
        (ty, value)
    };
    let (ty, value) = match *codec {
        Codec::Number(scale) => (generate!(Ranged), ranged(scale)),
        Codec::Vector { components, scale } => {
            let (components, scale) = (Literal::usize_unsuffixed(components), ranged(scale));
            (
                generate!(Vector<#components>),
                generate!(::tickwire::codec::Vector::new(#scale)),
            )
        }
        Codec::Angle { bits } => with_bits(generate!(Angle), bits),
        Codec::Rotation { bits } => with_bits(generate!(Rotation), bits),
    };
    let doc = format!(" Sends {codec}.");
    generate! {
        #[doc = #doc]
        pub const #name: ::tickwire::codec::#ty = #value;
    }
}

fn ranged(scale: Scale) -> TokenStream {
    let [min, max] = [scale.min, scale.max].map(Literal::f64_unsuffixed);
    let (constructor, division) = match scale.precision {
        Precision::Whole => (generate!(whole), None),
        Precision::Step(step) => (generate!(with_step), Some(Literal::f64_unsuffixed(step))),
        Precision::Bits(bits) => (generate!(with_bits), Some(Literal::u32_unsuffixed(bits))),
    };
    generate!(::tickwire::codec::Ranged::#constructor(#min, #max, #division))
}
