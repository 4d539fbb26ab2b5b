//! `#[net_game]`: an entity, and the schema file turned into the game's registry.

mod expand;
mod load;
mod matches;

use std::path::PathBuf;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Item, ItemEnum, ItemStruct};

use crate::entity::{self, Subject, TypeOptions};
use crate::errors::Errors;

/// Expands `#[net_game]`. The schema file is looked for in each of `folders` in turn.
pub fn expand(arguments: TokenStream, item: TokenStream, folders: &[PathBuf]) -> TokenStream {
    let mut errors = Errors::default();
    let Some(item) = errors.keep(crate::item::parse(item)) else {
        return quote!(#errors);
    };
    let game = match &item {
        Item::Struct(ItemStruct {
            ident, generics, ..
        })
        | Item::Enum(ItemEnum {
            ident, generics, ..
        }) if generics.params.is_empty() => {
            let file = load::schema_file(arguments, ident, folders, &mut errors);
            Some(expand::game(ident, &file))
        }
        Item::Impl(_) if !arguments.is_empty() => {
            let message = "the options go on the game's struct; write `#[net_game]` here";
            errors.add(arguments, message);
            None
        }
        _ => None,
    };
    let entity = entity::expand_item(item, Subject::Game, &TypeOptions::default(), &mut errors);
    quote!(#errors #entity #game)
}
