//! The entry to `#[net_entity]`, and what `#[net_game]` shares with it.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Attribute, Item};

use crate::errors::Errors;
use crate::relevance::Relevance;
use crate::syntax::refuse;
use crate::{fields, item, methods};

const BOTH: &str = "the game is an entity already; remove `#[net_entity]`";

/// Which of the two macros is running.
#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Entity,
    /// The game, which is an entity that no peer owns.
    Game,
}

impl Subject {
    /// The attribute, as an error message names it.
    pub fn attribute(self) -> &'static str {
        match self {
            Self::Entity => "`#[net_entity]`",
            Self::Game => "`#[net_game]`",
        }
    }
}

/// Expands `#[net_entity]`.
pub fn expand(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let code = errors.keep(item::parse(item)).map(|mut item| {
        if let Some(attributes) = attributes(&mut item)
            && attributes.iter().any(|it| it.path().is_ident("net_game"))
        {
            errors.push(syn::Error::new(Span::call_site(), BOTH));
            return item.into_token_stream();
        }
        let mut relevance = Relevance::default();
        match item {
            Item::Impl(_) if !arguments.is_empty() => {
                let message = "the options go on the entity's struct; write `#[net_entity]` here";
                errors.add(arguments, message);
            }
            _ => relevance = Relevance::parse(arguments, &mut errors),
        }
        expand_item(item, Subject::Entity, &relevance, &mut errors)
    });
    quote!(#errors #code)
}

/// The item without our attributes, followed by what is generated for it.
pub fn expand_item(
    mut item: Item,
    subject: Subject,
    relevance: &Relevance,
    errors: &mut Errors,
) -> TokenStream {
    let attribute = subject.attribute();
    if let Some(attributes) = attributes(&mut item) {
        let twice = format!("{attribute} is given twice; keep one");
        let message = if subject == Subject::Game {
            BOTH
        } else {
            &twice
        };
        refuse(attributes, "net_entity", message, errors);
        refuse(attributes, "net_game", &twice, errors);
    }
    match item {
        Item::Struct(item) => fields::expand(item, subject, relevance, errors),
        Item::Impl(item) => methods::expand(item, subject, errors),
        Item::Enum(item) => {
            errors.add(
                item.enum_token,
                format!(
                    "{attribute} goes on a struct; derive `Wire` for the enum and make it a field"
                ),
            );
            let stub = fields::stub(&item.ident, &item.generics);
            quote!(#item #stub)
        }
        other => {
            let message = format!("{attribute} goes on a struct or on its `impl` block");
            errors.push(syn::Error::new(Span::call_site(), message));
            other.into_token_stream()
        }
    }
}

fn attributes(item: &mut Item) -> Option<&mut Vec<Attribute>> {
    match item {
        Item::Struct(item) => Some(&mut item.attrs),
        Item::Impl(item) => Some(&mut item.attrs),
        _ => None,
    }
}
