//! Writes the impl of `Rollback` for a struct or an enum.

mod model;

use proc_macro2::{Literal, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::{DeriveInput, parse_quote};

use self::model::Variant;
use crate::errors::Errors;
use crate::syntax::{generate, local};

/// Expands the derive that `#[rollback]` puts on a type.
pub fn derive(item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let Some(input) = errors.keep(syn::parse2::<DeriveInput>(item)) else {
        return quote!(#errors);
    };
    let variants = model::variants(&input, &mut errors);
    let items = match errors.count() {
        0 => items(&input, &variants),
        _ => stubs(),
    };

    let mut generics = input.generics.clone();
    let bounded = input.generics.type_params().map(|it| &it.ident);
    let predicates = &mut generics.make_where_clause().predicates;
    for name in bounded {
        predicates.push(parse_quote!(#name: ::tickwire::Rollback));
    }
    if errors.count() > 0 {
        predicates.push(parse_quote!(
            for<'__a> Self: ::core::marker::Send + ::core::marker::Sync + 'static
        ));
    }
    let (parameters, arguments, clause) = generics.split_for_impl();
    let name = &input.ident;
    generate! {
        #errors
        #[automatically_derived]
        impl #parameters ::tickwire::Rollback for #name #arguments #clause {
            #items
        }
    }
}

fn items(input: &DeriveInput, variants: &[Variant<'_>]) -> TokenStream {
    let name = input.ident.unraw().to_string();
    let each = |part: fn(&Variant<'_>) -> TokenStream| variants.iter().map(part).collect();
    let [outline, snapshot, restore, save, load, diff]: [TokenStream; 6] =
        [outline, snapshot, restore, save, load, diff].map(each);
    let names = variants.iter().map(|variant| {
        let (path, name) = (&variant.path, &variant.name);
        generate!(#path { .. } => #name,)
    });
    let flat = variants.iter().flat_map(|it| &it.fields);
    let flat: Option<Vec<_>> = flat.map(|field| field.keeper.as_ref()).collect();
    let is_flat = match flat {
        None => generate!(false),
        Some(keepers) if keepers.is_empty() => generate!(true),
        Some(keepers) => generate!(#(#keepers::IS_FLAT)&&*),
    };
    let count = Literal::usize_unsuffixed(variants.len());
    // The arms for two values of different variants.
    let [replace, report] = [
        generate!((to, from) => *to = ::tickwire::Rollback::snapshot(from),),
        generate!(_ => differ.report([self, other].map(|value| match value { #(#names)* })),),
    ]
    .map(|arm| (variants.len() > 1).then_some(arm));
    generate! {
        const IS_FLAT: bool = #is_flat;

        fn outline(outline: &mut ::tickwire::__private::Outline) -> ::std::string::String {
            outline.define::<Self>(#name, |outline| { #outline })
        }

        #[inline]
        fn snapshot(&self) -> Self {
            match self { #snapshot }
        }

        #[inline]
        fn restore(&mut self, from: &Self) {
            match (self, from) {
                #restore
                #replace
            }
        }

        fn restore_all(to: &mut [Self], from: &[Self]) {
            use ::tickwire::__private::{WithCopy as _, WithoutCopy as _};
            (&::tickwire::__private::Restorer::<Self>::NEW).restore_all(to, from);
        }

        #[inline]
        fn save(&self, saver: &mut ::tickwire::__private::Saver) {
            match self { #save }
        }

        fn load(
            loader: &mut ::tickwire::__private::Loader<'_>,
        ) -> ::core::result::Result<Self, ::tickwire::__private::Malformed> {
            match loader.variant(#count)? {
                #load
                _ => loader.unknown_variant(),
            }
        }

        fn diff(&self, other: &Self, differ: &mut ::tickwire::__private::Differ) {
            match (self, other) {
                #diff
                #report
            }
        }
    }
}

/// After a mistake, these keep the type's users from giving errors of their own.
fn stubs() -> TokenStream {
    let body = generate!({ ::core::unreachable!() });
    generate! {
        fn outline(_: &mut ::tickwire::__private::Outline) -> ::std::string::String #body
        fn snapshot(&self) -> Self #body
        fn save(&self, _: &mut ::tickwire::__private::Saver) #body
        fn load(
            _: &mut ::tickwire::__private::Loader<'_>,
        ) -> ::core::result::Result<Self, ::tickwire::__private::Malformed> #body
        fn diff(&self, _: &Self, _: &mut ::tickwire::__private::Differ) #body
    }
}

fn outline(variant: &Variant<'_>) -> TokenStream {
    let (tag, name) = (&variant.tag, &variant.name);
    let fields = variant.kept().map(|(field, keeper)| {
        let name = field.name();
        generate!((#name, #keeper::outline(outline)))
    });
    let outline = local("outline");
    generate! {
        let fields = [#(#fields),*];
        #outline.variant(#tag, #name, &fields);
    }
}

fn snapshot(variant: &Variant<'_>) -> TokenStream {
    let pattern = variant.pattern("from");
    let value = variant.build(|field, keeper| {
        let from = field.local("from");
        generate!(#keeper::snapshot(#from))
    });
    generate!(#pattern => #value,)
}

fn restore(variant: &Variant<'_>) -> TokenStream {
    let [to, from] = ["to", "from"].map(|side| variant.pattern(side));
    let fields = variant.kept().map(|(field, keeper)| {
        let [to, from] = ["to", "from"].map(|side| field.local(side));
        generate!(#keeper::restore(#to, #from);)
    });
    generate!((#to, #from) => { #(#fields)* })
}

fn save(variant: &Variant<'_>) -> TokenStream {
    let (pattern, tag, count) = (variant.pattern("own"), &variant.tag, &variant.siblings);
    let fields = variant.kept().map(|(field, keeper)| {
        let own = field.local("own");
        generate!(#keeper::save(#own, saver);)
    });
    generate!(#pattern => { saver.variant(#tag, #count); #(#fields)* })
}

fn load(variant: &Variant<'_>) -> TokenStream {
    let tag = &variant.tag;
    let value = variant.build(|_, keeper| generate!(#keeper::load(loader)?));
    generate!(#tag => ::core::result::Result::Ok(#value),)
}

fn diff(variant: &Variant<'_>) -> TokenStream {
    let [own, other] = ["own", "other"].map(|side| variant.pattern(side));
    let fields = variant.kept().map(|(field, keeper)| {
        let [own, other] = ["own", "other"].map(|side| field.local(side));
        let name = field.name();
        generate!(differ.field(#name, |differ| #keeper::diff(#own, #other, differ));)
    });
    generate!((#own, #other) => { #(#fields)* })
}
