//! Writes the impl of `Wire`.

use proc_macro2::{Literal, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{ConstParam, DeriveInput, GenericParam, Ident, TypeParam};

use super::bounds::Bounds;
use super::model::{Body, Field, Treatment, Variant};
use crate::codec::CodecOptions;
use crate::save::Save;
use crate::syntax::{local, member_name, named_if};

pub fn implementation(input: &DeriveInput, body: &Body<'_>, save: Option<&Save>) -> TokenStream {
    let bounds = Bounds::of(&input.generics, body);
    let [types, packer, unpacker] = parameters();
    let name = input.ident.unraw().to_string();
    let arguments = generic_arguments(input, &bounds);
    let (definition, pack, unpack) = match body {
        Body::Struct(fields) => expand_struct(fields),
        Body::Enum(variants) => expand_enum(variants),
    };
    // A closure that has no use for its argument leaves it unnamed.
    let packs_fields = body.fields().into_iter().any(is_packed);
    let has_tag = matches!(body, Body::Enum(variants) if !variants.is_empty());
    let inner_types = named_if(packs_fields, "types");
    let inner_packer = named_if(packs_fields || has_tag, "packer");
    let inner_unpacker = named_if(packs_fields || matches!(body, Body::Enum(_)), "unpacker");
    let (bind_arguments, arguments) = match arguments.as_slice() {
        [] => (None, quote!(&[])),
        _ => {
            let name = local("arguments");
            (Some(quote!(let #name = [#(#arguments),*];)), quote!(&#name))
        }
    };
    let (shape, evolution) = (local("shape"), super::evolution::list(body, save));
    wire_impl(
        input,
        &bounds.predicates,
        [quote!(#types), quote!(#packer), quote!(#unpacker)],
        [
            quote! {
                use ::tickwire::__private::ProbeFallback as _;
                #bind_arguments
                let #shape = #types.define::<Self>(#name, #arguments, |#inner_types| #definition);
                ::tickwire::__private::evolve(#types, #shape, ::tickwire::__private::Probe::<Self>::DEFAULT, #evolution)
            },
            quote!(#packer.nested(|#inner_packer| #pack);),
            quote!(#unpacker.nested(|#inner_unpacker| #unpack)),
        ],
        sharing(body),
    )
}

pub fn stub(input: &DeriveInput) -> TokenStream {
    let body = quote!(::core::unreachable!());
    wire_impl(
        input,
        &[quote!(Self: 'static)],
        [quote!(_), quote!(_), quote!(_)],
        [body.clone(), body.clone(), body],
        None,
    )
}

fn wire_impl(
    input: &DeriveInput,
    predicates: &[TokenStream],
    [types, packer, unpacker]: [TokenStream; 3],
    [shape, pack, unpack]: [TokenStream; 3],
    sharing: Option<TokenStream>,
) -> TokenStream {
    let name = &input.ident;
    let (parameters, arguments, own_clause) = input.generics.split_for_impl();
    let own: Vec<_> = own_clause.iter().flat_map(|it| &it.predicates).collect();
    let clause = (!own.is_empty() || !predicates.is_empty())
        .then(|| quote!(where #(#own,)* #(#predicates,)*));
    quote! {
        #[automatically_derived]
        impl #parameters ::tickwire::Wire for #name #arguments #clause {
            fn shape(#types: &mut ::tickwire::__private::Types) -> ::tickwire::__private::Shape {
                #shape
            }

            #[inline]
            fn pack(&self, #packer: &mut ::tickwire::__private::Packer) {
                #pack
            }

            #[inline]
            fn unpack(
                #unpacker: &mut ::tickwire::__private::Unpacker<'_>,
            ) -> ::core::result::Result<Self, ::tickwire::__private::Malformed> {
                #unpack
            }

            #sharing
        }
    }
}

fn sharing(body: &Body<'_>) -> Option<TokenStream> {
    let shared = body.fields().into_iter().filter(|it| it.is_shared);
    let (members, other) = (Vec::from_iter(shared.map(|it| &it.member)), local("other"));
    (!members.is_empty()).then(|| {
        quote! {
            const HAS_SHARED: bool = true;

            fn swap_shared(&mut self, #other: &mut Self) {
                #(::core::mem::swap(&mut self.#members, &mut #other.#members);)*
            }
        }
    })
}

fn parameters() -> [Ident; 3] {
    ["types", "packer", "unpacker"].map(local)
}

/// The text of each generic argument that affects the encoding, for the type's name.
fn generic_arguments(input: &DeriveInput, bounds: &Bounds<'_>) -> Vec<TokenStream> {
    let [types, ..] = parameters();
    let values = input.generics.params.iter().filter_map(|it| match it {
        GenericParam::Type(TypeParam { ident, .. }) if bounds.sent.contains(&ident) => {
            Some(quote!(<#ident as ::tickwire::Wire>::shape(#types)))
        }
        GenericParam::Const(ConstParam { ident, .. }) => Some(quote!(#ident)),
        _ => None,
    });
    let text = |value| quote!(::std::string::ToString::to_string(&#value));
    values.map(text).collect()
}

/// The expressions that define, pack and unpack a struct.
fn expand_struct(fields: &[Field<'_>]) -> (TokenStream, TokenStream, TokenStream) {
    let described = describe(fields);
    let packs = fields.iter().filter_map(|field| {
        let member = &field.member;
        pack(field, quote!(&self.#member))
    });
    let values = unpack(fields);
    (
        quote!(::tickwire::__private::Definition::Struct(#described)),
        quote!({ #(#packs)* }),
        quote!(::core::result::Result::Ok(Self { #values })),
    )
}

/// The expressions that define, pack and unpack an enum.
fn expand_enum(variants: &[Variant<'_>]) -> (TokenStream, TokenStream, TokenStream) {
    let [_, packer, unpacker] = parameters();
    let (mut definitions, mut packs, mut unpacks) = (Vec::new(), Vec::new(), Vec::new());
    for (position, Variant { name, fields, .. }) in variants.iter().enumerate() {
        let tag = Literal::usize_unsuffixed(position);
        let text = name.unraw().to_string();
        let described = describe(fields);
        definitions.push(quote!(::tickwire::__private::Variant::new(#text, #described)));

        let sent = || fields.iter().filter(|field| is_packed(field));
        let members = sent().map(|field| &field.member);
        let bindings = sent().map(binding);
        let calls = sent().filter_map(|field| pack(field, binding(field)));
        packs.push(quote! {
            Self::#name { #(#members: #bindings,)* .. } => {
                #packer.variant(#tag);
                #(#calls)*
            }
        });

        let values = unpack(fields);
        unpacks.push(quote!(#tag => ::core::result::Result::Ok(Self::#name { #values }),));
    }
    // A reference to an empty enum is not itself empty.
    let subject = if variants.is_empty() {
        quote!(*self)
    } else {
        quote!(self)
    };
    (
        quote!(::tickwire::__private::Definition::Enum(
            ::std::vec![#(#definitions),*]
        )),
        quote!(match #subject { #(#packs)* }),
        quote!(match #unpacker.variant()? {
            #(#unpacks)*
            _ => #unpacker.unknown_variant(),
        }),
    )
}

/// Whether it is ever packed, if only for a save.
fn is_packed(field: &Field<'_>) -> bool {
    !matches!(field.treatment, Treatment::Skip) || field.saved_alone().is_some()
}

fn binding(field: &Field<'_>) -> TokenStream {
    let name = local(&format!("field_{}", field.position));
    quote!(#name)
}

/// A call of the field's `method`, placed so that an unsuitable type is underlined.
fn call(field: &Field<'_>, method: &str, arguments: TokenStream) -> Option<TokenStream> {
    let codec = match &field.treatment {
        Treatment::Plain => &CodecOptions::Plain,
        Treatment::Codec(codec) => codec,
        Treatment::Skip => field.saved_alone()?,
    };
    Some(call_by(codec, field.ty, method, arguments))
}

pub fn call_by(
    codec: &CodecOptions,
    ty: &syn::Type,
    method: &str,
    arguments: TokenStream,
) -> TokenStream {
    let method = Ident::new(method, ty.span());
    if matches!(codec, CodecOptions::Plain) {
        return quote_spanned!(ty.span()=> <#ty as ::tickwire::Wire>::#method(#arguments));
    }
    let codec = codec.expression();
    quote_spanned!(ty.span()=> ::tickwire::codec::Codec::<#ty>::#method(&#codec, #arguments))
}

/// An expression for the `Vec` that describes them.
fn describe(fields: &[Field<'_>]) -> TokenStream {
    let [types, ..] = parameters();
    let differs_in_saves = fields.iter().any(|it| it.saved_alone().is_some());
    let described = fields.iter().filter_map(|field| {
        let name = member_name(&field.member);
        let shape = call(field, "shape", quote!(#types))?;
        let described = quote!(::tickwire::__private::TypeField::new(#name, #shape));
        Some(match field.saved_alone() {
            Some(_) => quote!(#types.is_for_saves().then(|| #described)),
            None if differs_in_saves => quote!(::core::option::Option::Some(#described)),
            None => described,
        })
    });
    match differs_in_saves {
        true => {
            quote!(::std::vec::Vec::from_iter(::core::iter::Iterator::flatten(::core::iter::IntoIterator::into_iter([#(#described),*]))))
        }
        false => quote!(::std::vec![#(#described),*]),
    }
}

fn pack(field: &Field<'_>, value: TokenStream) -> Option<TokenStream> {
    let [_, packer, _] = parameters();
    let call = call(field, "pack", quote!(#value, #packer))?;
    Some(match field.saved_alone() {
        Some(_) => quote!(if #packer.is_for_save() { #call; }),
        None => quote!(#call;),
    })
}

fn unpack(fields: &[Field<'_>]) -> TokenStream {
    let [.., unpacker] = parameters();
    let values = fields.iter().map(|field| {
        let Field { member, ty, .. } = field;
        let default = quote_spanned!(ty.span()=> <#ty as ::core::default::Default>::default());
        let value = match call(field, "unpack", quote!(#unpacker)) {
            Some(call) if field.saved_alone().is_some() => {
                quote!(if #unpacker.is_for_save() { #call? } else { #default })
            }
            Some(call) => quote!(#call?),
            None => default,
        };
        quote!(#member: #value)
    });
    quote!(#(#values),*)
}
