//! The entry to `#[net_entity]` and `#[net_part]`, and what `#[net_game]` shares with them.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Attribute, Item};

use crate::errors::Errors;
use crate::needs::Needs;
use crate::options::Options;
use crate::relevance::Relevance;
use crate::syntax::refuse;
use crate::{fields, item, methods};

const BOTH: &str = "the game is an entity already; remove `#[net_entity]`";
const EITHER: &str = "a type is a part or an entity; keep one of the two attributes";

/// Which of the three macros is running.
#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Entity,
    /// The game, which is an entity that no peer owns.
    Game,
    Part,
}

impl Subject {
    /// The attribute, as an error message names it.
    pub fn attribute(self) -> &'static str {
        match self {
            Self::Entity => "`#[net_entity]`",
            Self::Game => "`#[net_game]`",
            Self::Part => "`#[net_part]`",
        }
    }
}

/// What the attribute on a struct says.
#[derive(Default)]
pub struct TypeOptions {
    pub relevance: Relevance,
    /// Only a part and a library's entity have any.
    pub needs: Option<Needs>,
}

impl TypeOptions {
    fn parse(arguments: TokenStream, subject: Subject, errors: &mut Errors) -> Self {
        if subject == Subject::Part {
            let options = Options::parse("net_part", arguments, Needs::NAMES, errors);
            let needs = Some(Needs::parse(&options, errors));
            return Self {
                needs,
                ..Self::default()
            };
        }
        let known = [Relevance::NAMES, &["library"], Needs::NAMES].concat();
        let options = Options::parse("net_entity", arguments, &known, errors);
        let is_library = options.flag("library", errors).is_some();
        if let Some(need) = Needs::NAMES.iter().find_map(|it| options.get(it))
            && options.lacks("library")
        {
            let message = format!(
                "only an entity that knows no game asks for this; add `library`, or remove `{}`",
                need.name
            );
            errors.add(need, message);
        }
        Self {
            relevance: Relevance::parse(&options, errors),
            needs: is_library.then(|| Needs::parse(&options, errors)),
        }
    }
}

/// Expands `#[net_entity]`.
pub fn expand(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand_as(Subject::Entity, arguments, item)
}

/// Expands `#[net_part]`.
pub fn expand_part(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand_as(Subject::Part, arguments, item)
}

fn expand_as(subject: Subject, arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let code = errors.keep(item::parse(item)).map(|mut item| {
        if let Some(attributes) = attributes(&mut item)
            && attributes.iter().any(|it| it.path().is_ident("net_game"))
        {
            let message = if subject == Subject::Part {
                EITHER
            } else {
                BOTH
            };
            errors.push(syn::Error::new(Span::call_site(), message));
            return item.into_token_stream();
        }
        let mut options = TypeOptions::default();
        match item {
            Item::Impl(_) if !arguments.is_empty() => {
                let (noun, attribute) = (
                    if subject == Subject::Part {
                        "part"
                    } else {
                        "entity"
                    },
                    subject.attribute(),
                );
                errors.add(
                    arguments,
                    format!("the options go on the {noun}'s struct; write {attribute} here"),
                );
            }
            _ => options = TypeOptions::parse(arguments, subject, &mut errors),
        }
        expand_item(item, subject, &options, &mut errors)
    });
    quote!(#errors #code)
}

/// The item without our attributes, followed by what is generated for it.
pub fn expand_item(
    mut item: Item,
    subject: Subject,
    options: &TypeOptions,
    errors: &mut Errors,
) -> TokenStream {
    let attribute = subject.attribute();
    if let Some(attributes) = attributes(&mut item) {
        let twice = format!("{attribute} is given twice; keep one");
        let (as_entity, as_part) = match subject {
            Subject::Entity => (&*twice, EITHER),
            Subject::Game => (BOTH, EITHER),
            Subject::Part => (EITHER, &*twice),
        };
        refuse(attributes, "net_entity", as_entity, errors);
        refuse(attributes, "net_part", as_part, errors);
        refuse(attributes, "net_game", &twice, errors);
    }
    match item {
        Item::Struct(item) => fields::expand(item, subject, options, errors),
        Item::Impl(item) => methods::expand(item, subject, errors),
        Item::Enum(item) => {
            errors.add(
                item.enum_token,
                format!(
                    "{attribute} goes on a struct; derive `Wire` for the enum and make it a field"
                ),
            );
            let stub = fields::stub(&item.ident, &item.generics, subject, options);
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
