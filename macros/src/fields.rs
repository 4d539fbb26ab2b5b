//! `#[net_entity]`, `#[net_part]` and `#[net_game]` on a struct.

mod check;
mod expand;
mod parse;
mod pose;
mod saved;
mod type_info;

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Attribute, Ident, ItemStruct, Type};

pub use self::expand::stub;
use crate::codec::CodecOptions;
use crate::entity::{Subject, TypeOptions};
use crate::errors::Errors;
use crate::options::Setting;
use crate::save::Save;
use crate::side::Only;

/// A named field, with what our attributes say about it.
struct Field {
    ident: Ident,
    ty: Type,
    cfgs: TokenStream,
    /// What those `#[cfg]`s test.
    conditions: Vec<TokenStream>,
    replicated: Option<Replicated>,
    only: Option<Only>,
    save: Option<Save>,
    /// Its `#[part]` attribute.
    part: Option<Attribute>,
    /// Whether its type has been reported, so that nothing more should be asked of that.
    is_refused: bool,
}

/// A `#[replicated(..)]` or `#[predicted(..)]` attribute.
struct Replicated {
    attribute: Attribute,
    on_change: Option<Ident>,
    interval_ms: u32,
    /// The word `Owner`, if the field goes to the owner alone.
    owner: Option<Ident>,
    /// The method that says who sees the field.
    visible_if: Option<Ident>,
    /// The word `Owner`, if the owner writes the field.
    writer: Option<Ident>,
    /// The method that passes or refuses what the owner writes.
    check: Option<Ident>,
    codec: CodecOptions,
    is_predicted: bool,
    /// Its value, if it has one, is the function that blends.
    interpolate: Option<Setting>,
    position: Option<Setting>,
    rotation: Option<Setting>,
}

impl Field {
    /// The name in the protocol.
    fn name(&self) -> String {
        self.ident.unraw().to_string()
    }
}

/// The struct without our attributes, and its `Fields` impl.
pub fn expand(
    mut item: ItemStruct,
    subject: Subject,
    options: &TypeOptions,
    errors: &mut Errors,
) -> TokenStream {
    let fields = parse::fields(&mut item, errors);
    let save = Save::take(&mut item.attrs, saved::options_of(subject), errors);
    check::fields(&fields, subject, errors);
    let implementation = if check::form(&item, subject, errors) {
        expand::implementation(&item.ident, &fields, subject, options, save.as_ref())
    } else {
        stub(&item.ident, &item.generics, subject, options)
    };
    quote!(#item #implementation)
}
