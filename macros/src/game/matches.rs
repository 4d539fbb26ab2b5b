//! Writes what the schema file's `[matches]` declare.

use std::collections::BTreeSet;

use proc_macro2::{Literal, TokenStream};
use syn::{Ident, LitStr};
use tickwire_schema::file::{ListedMatch, TypePath};

use super::expand::alias;
use crate::syntax::{generate, generate_at};

/// The impls that tie each match to the game, and the statements that register them.
pub(super) fn expand(game: &Ident, matches: &[ListedMatch], file: &LitStr) -> [TokenStream; 2] {
    let [mut items, mut registration] = [TokenStream::new(), TokenStream::new()];
    let mut marked = BTreeSet::new();
    for (kind, listed) in matches.iter().enumerate() {
        let mut sent = |role: &'static str, path: &Option<TypePath>| {
            let Some(path) = path else {
                return generate!(());
            };
            let alias = alias(&format!("Match{kind}{role}"), path, file);
            let name = alias.name;
            items.extend(alias.definition);
            // Two matches may share a type.
            if marked.insert((role, path.path.clone())) {
                let marker = quote::format_ident!("Has{role}");
                items.extend(generate! {
                    #[automatically_derived]
                    impl ::tickwire::__private::#marker<#name> for #game {}
                });
            }
            generate_at!(name.span() => #name)
        };
        let (input, order) = (sent("Input", &listed.input), sent("Order", &listed.order));
        let alias = alias("Match", &listed.state, file);
        let (state, name) = (alias.name, listed.state.name());
        let kind = Literal::usize_unsuffixed(kind);
        items.extend(alias.definition);
        items.extend(generate_at! { state.span() =>
            #[automatically_derived]
            impl ::tickwire::__private::Listed for #state {
                type Game = #game;
                type Input = #input;
                type Order = #order;
                const MATCH_NAME: &'static str = #name;
                const MATCH_KIND: u16 = #kind;
            }
        });
        registration.extend(generate! {
            ::tickwire::__private::register_match::<#state>(&mut registry);
        });
    }
    [items, registration]
}
