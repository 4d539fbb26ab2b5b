//! A `#[rollback]` type as a list of variants, checked. A struct has one.

use proc_macro2::{Literal, Span, TokenStream};
use quote::{format_ident, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Fields, Ident, Member, PathSegment, Type};

use crate::errors::Errors;
use crate::options::Options;
use crate::syntax::{generate, member_name, peel, take_one, type_arguments};

pub(super) struct Variant<'a> {
    pub path: TokenStream,
    /// Empty for a struct.
    pub name: String,
    pub tag: Literal,
    /// How many variants the type has.
    pub siblings: Literal,
    pub fields: Vec<Field<'a>>,
}

pub(super) struct Field<'a> {
    member: Member,
    ty: &'a Type,
    /// What has the functions of `Rollback` for it, unless it is skipped.
    pub keeper: Option<TokenStream>,
}

impl Field<'_> {
    pub fn name(&self) -> String {
        member_name(&self.member)
    }

    /// What a pattern for one `side` binds it to.
    pub fn local(&self, side: &str) -> Ident {
        format_ident!("{side}_{}", self.name(), span = Span::mixed_site())
    }
}

impl Variant<'_> {
    pub fn kept(&self) -> impl Iterator<Item = (&Field<'_>, &TokenStream)> {
        (self.fields.iter()).filter_map(|field| Some((field, field.keeper.as_ref()?)))
    }

    pub fn pattern(&self, side: &str) -> TokenStream {
        let path = &self.path;
        let fields = self.kept().map(|(field, _)| {
            let (member, local) = (&field.member, field.local(side));
            generate!(#member: #local,)
        });
        generate!(#path { #(#fields)* .. })
    }

    /// An expression for the variant, with defaults in its skipped fields.
    pub fn build(&self, value: impl Fn(&Field<'_>, &TokenStream) -> TokenStream) -> TokenStream {
        let path = &self.path;
        let fields = self.fields.iter().map(|field| {
            let (member, ty) = (&field.member, field.ty);
            let value = match &field.keeper {
                Some(keeper) => value(field, keeper),
                None => quote_spanned!(ty.span()=> <#ty as ::core::default::Default>::default()),
            };
            generate!(#member: #value,)
        });
        generate!(#path { #(#fields)* })
    }
}

pub(super) fn variants<'a>(input: &'a DeriveInput, errors: &mut Errors) -> Vec<Variant<'a>> {
    let listed = match &input.data {
        Data::Struct(data) => vec![(generate!(Self), String::new(), &data.fields)],
        Data::Enum(data) => Vec::from_iter(data.variants.iter().map(|variant| {
            for attribute in (variant.attrs.iter()).filter(|it| it.path().is_ident("rollback")) {
                errors.add(
                    attribute,
                    "this goes on a field; a variant cannot be left out",
                );
            }
            let (name, fields) = (&variant.ident, &variant.fields);
            (generate!(Self::#name), name.unraw().to_string(), fields)
        })),
        Data::Union(_) => Vec::new(),
    };
    let siblings = listed.len();
    if siblings == 0 {
        errors.add(
            &input.ident,
            "`#[rollback]` needs a struct, or an enum with a variant",
        );
    }
    let variant = |(tag, (path, name, declared))| Variant {
        path,
        name,
        tag: Literal::usize_unsuffixed(tag),
        siblings: Literal::usize_unsuffixed(siblings),
        fields: fields(declared, errors),
    };
    listed.into_iter().enumerate().map(variant).collect()
}

fn fields<'a>(declared: &'a Fields, errors: &mut Errors) -> Vec<Field<'a>> {
    let field = |(field, member): (&'a syn::Field, Member)| Field {
        member,
        ty: &field.ty,
        keeper: keeper(field, errors),
    };
    declared.iter().zip(declared.members()).map(field).collect()
}

fn keeper(field: &syn::Field, errors: &mut Errors) -> Option<TokenStream> {
    let ty = &field.ty;
    let Some(attribute) = take_one(&mut field.attrs.clone(), "rollback", errors) else {
        check_type(ty, false, errors);
        return Some(quote_spanned!(ty.span()=> <#ty as ::tickwire::Rollback>));
    };
    let before = errors.count();
    let options = Options::of(&attribute, &["skip", "serde"], errors);
    let mut is_set = |name| options.flag(name, errors).is_some();
    match (is_set("skip"), is_set("serde")) {
        (false, true) => {
            check_type(ty, true, errors);
            Some(quote_spanned!(ty.span()=> <#ty as ::tickwire::__private::ViaSerde>))
        }
        (is_skipped, is_serde) => {
            if is_skipped == is_serde && errors.count() == before {
                let message = "write `#[rollback(skip)]` or `#[rollback(serde)]`, or no attribute";
                errors.add(attribute, message);
            }
            None
        }
    }
}

/// Why a standard type would break a match, and what to use.
fn objection(segment: &PathSegment, is_serde: bool) -> Option<String> {
    let (name, is_generic) = (segment.ident.to_string(), !segment.arguments.is_none());
    let cause = match (&*name, is_generic) {
        ("HashMap", true) => "has no order that every machine shares; use a `BTreeMap`",
        ("HashSet" | "BinaryHeap", true) => {
            "has no order that every machine shares; use a `BTreeSet` or a `Vec`"
        }
        _ if is_serde => return None,
        ("Instant" | "SystemTime", false) => {
            "is one machine's time; keep a `Frame` from `cx.frame()`"
        }
        ("Rc" | "Arc" | "Weak", true) => {
            "is shared, so a snapshot would change with it; own the value, or keep an index to it"
        }
        ("Cell" | "RefCell" | "Mutex" | "RwLock", true) => {
            "can change outside a frame; keep the value itself, since the rules have `&mut self`"
        }
        _ => return None,
    };
    Some(format!("`{name}` {cause}"))
}

/// Reports the types that have a better alternative than implementing `Rollback`. Behind an alias
/// they do not compile either, with that trait's own error.
fn check_type(ty: &Type, is_serde: bool, errors: &mut Errors) {
    let ty = peel(ty);
    let mut check = |inner| check_type(inner, is_serde, errors);
    match ty {
        Type::FnPtr(_) | Type::TraitObject(_) | Type::Reference(_) | Type::Ptr(_) if is_serde => {}
        Type::FnPtr(_) | Type::TraitObject(_) => errors.add(
            ty,
            "a function or a `dyn` value cannot be saved or compared; \
             keep an enum that says which one to use",
        ),
        Type::Reference(_) | Type::Ptr(_) => errors.add(
            ty,
            "a reference cannot be restored; own the value, or keep an index to it",
        ),
        Type::Array(array) => check(&array.elem),
        Type::Tuple(tuple) => tuple.elems.iter().for_each(check),
        Type::Path(path) => {
            let last = path.path.segments.last();
            let last = last.filter(|segment| segment.ident != "PhantomData");
            match last.and_then(|it| objection(it, is_serde)) {
                Some(message) => errors.add(ty, message),
                None => last.into_iter().flat_map(type_arguments).for_each(check),
            }
        }
        _ => {}
    }
}
