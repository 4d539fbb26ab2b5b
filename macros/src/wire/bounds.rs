//! Works out what a generic type asks of its parameters.
//!
//! The bounds go on the parameters. Bounds on whole field types would send the compiler in circles
//! on a recursive type.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Generics, Ident, Type, TypePath};

use super::model::{Body, Treatment};
use crate::codec::CodecOptions;
use crate::syntax::{mentions, peel, type_arguments};

/// Types that are `Wire` whatever their argument is.
const MARKERS: [&str; 2] = ["Id", "PhantomData"];

pub struct Bounds<'a> {
    parameters: Vec<&'a Ident>,
    /// The parameters whose values are sent by their own `Wire` impl.
    pub sent: Vec<&'a Ident>,
    pub predicates: Vec<TokenStream>,
}

impl<'a> Bounds<'a> {
    pub fn of(generics: &'a Generics, body: &Body<'_>) -> Self {
        let mut bounds = Self {
            parameters: generics.type_params().map(|it| &it.ident).collect(),
            sent: Vec::new(),
            predicates: Vec::new(),
        };
        for field in body.fields() {
            if matches!(field.saved_alone(), Some(CodecOptions::Plain)) {
                bounds.send(field.ty);
            }
            match field.treatment {
                Treatment::Plain => bounds.send(field.ty),
                Treatment::Skip => bounds.require(field.ty, quote!(::core::default::Default)),
                Treatment::Codec(_) => {}
            }
        }
        for parameter in bounds.parameters.clone() {
            if !bounds.sent.contains(&parameter) {
                bounds.require(parameter, quote!('static));
            }
        }
        bounds
    }

    fn send(&mut self, ty: &Type) {
        match peel(ty) {
            Type::Array(array) => self.send(&array.elem),
            Type::Tuple(tuple) => tuple.elems.iter().for_each(|element| self.send(element)),
            Type::Path(path) => self.send_path(path),
            other => self.require(other, quote!(::tickwire::Wire)),
        }
    }

    fn send_path(&mut self, ty: &TypePath) {
        let (Some(first), Some(last)) = (ty.path.segments.first(), ty.path.segments.last()) else {
            return;
        };
        let parameter = self.parameters.iter().find(|it| ***it == first.ident);
        if ty.qself.is_some() || parameter.is_some() {
            self.sent
                .extend(parameter.filter(|_| ty.path.segments.len() == 1));
            return self.require(ty, quote!(::tickwire::Wire));
        }
        let name = last.ident.to_string();
        if MARKERS.contains(&name.as_str()) {
            return;
        }
        for (position, argument) in type_arguments(last).enumerate() {
            match (name.as_str(), position) {
                ("BTreeMap" | "BTreeSet", 0) => self.require(argument, quote!(::core::cmp::Ord)),
                ("HashMap" | "HashSet", 0) => {
                    self.require(argument, quote!(::core::cmp::Eq + ::core::hash::Hash));
                }
                ("HashMap", 2) | ("HashSet", 1) => {
                    let hasher = quote!(::core::hash::BuildHasher + ::core::default::Default);
                    self.require(argument, hasher);
                    continue;
                }
                _ => {}
            }
            self.send(argument);
        }
    }

    /// Adds a bound, if the type depends on a parameter. Any other is checked where it is used.
    fn require(&mut self, ty: impl ToTokens, bound: TokenStream) {
        let predicate = quote!(#ty: #bound);
        let text = predicate.to_string();
        let is_new = self.predicates.iter().all(|it| it.to_string() != text);
        let is_mentioned = |name: &&Ident| mentions(ty.to_token_stream(), &name.to_string());
        if is_new && self.parameters.iter().any(is_mentioned) {
            self.predicates.push(predicate);
        }
    }
}
