//! The options by which a part or a library's entity asks for what it needs of a game.

use proc_macro2::{Literal, TokenStream};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, Ident, Path};
use tickwire_schema::BUILT_IN_CHANNELS;

use crate::errors::Errors;
use crate::options::Options;
use crate::syntax::{generate, generate_at};

#[derive(Default)]
pub struct Needs {
    /// The traits that the game and its input must implement.
    game: Option<Path>,
    input: Option<Path>,
    channels: Vec<Ident>,
    /// The entities that the game must list.
    spawns: Vec<Path>,
}

impl Needs {
    pub const NAMES: &[&str] = &["game", "input", "channels", "spawns"];

    pub fn parse(options: &Options, errors: &mut Errors) -> Self {
        let mut one = |name: &str| match options.get(name)?.value("SomeTrait", errors)? {
            Expr::Path(path) => Some(path.path.clone()),
            other => errors.fail(
                other,
                format!("`{name}` names a trait, as in `{name} = SomeTrait`"),
            ),
        };
        let (game, input) = (one("game"), one("input"));
        let channels = list(options, "channels", "[Maps]", errors).into_iter();
        let channels = channels.filter_map(|path| Some(path.segments.last()?.ident.clone()));
        let mut channels: Vec<_> = channels
            .filter(|it| !BUILT_IN_CHANNELS.iter().any(|known| it == known.0))
            .collect();
        channels.sort();
        channels.dedup();
        let spawns = list(options, "spawns", "[Coin]", errors);
        Self {
            game,
            input,
            channels,
            spawns,
        }
    }

    /// The impl that gives the type no game but the traits that it asks for.
    pub fn membership(&self, ident: &Ident) -> TokenStream {
        let [game, input] = [&self.game, &self.input].map(|asked| match asked {
            Some(path) => generate!(::tickwire::__private::Asks<dyn #path>),
            None => generate!(()),
        });
        let own = self
            .channels
            .iter()
            .map(|it| (it.unraw().to_string(), true));
        let channels = channel_list(own)
            .map(|list| generate!(const MAY_USE: &'static [(&'static str, bool)] = #list;));
        generate! {
            #[automatically_derived]
            impl ::tickwire::__private::Scoped for #ident {
                type Scope = ::tickwire::__private::AnyGame<#game, #input>;
                #channels
            }
        }
    }

    /// The impls that hold a game to these needs, and to those of the `parts`, which are `Held` types.
    pub fn fits(&self, ident: &Ident, parts: &[Ident]) -> TokenStream {
        let mut bounds = Vec::from_iter(
            parts
                .iter()
                .map(|it| generate!(#it: ::tickwire::__private::Fits<__Game>)),
        );
        let mut offers =
            Vec::from_iter(parts.iter().map(
                |it| generate!(<#it as ::tickwire::__private::Fits<__Game>>::offer(registry);),
            ));
        if let Some(path) = &self.game {
            bounds.push(generate_at!(path.span() => __Game: #path));
            offers.push(generate! {
                registry.offer_game::<dyn #path>(
                    |game| ::tickwire::__private::known::<__Game>(game),
                    |game| ::tickwire::__private::known_mut::<__Game>(game),
                );
            });
        }
        if let Some(path) = &self.input {
            bounds.push(generate_at!(path.span() => __Game::Input: #path));
            offers.push(generate!(registry.offer_input::<dyn #path>(|input| ::tickwire::__private::known::<__Game::Input>(input));));
        }
        bounds.extend(
            self.spawns
                .iter()
                .map(|it| generate_at!(it.span() => #it: ::tickwire::InGame<__Game>)),
        );
        let channels = &self.channels;
        bounds.extend(channels.iter().map(|name| {
            let hash = channel_hash(&name.unraw().to_string());
            generate_at!(name.span() => __Game: ::tickwire::__private::HasChannel<__channels::#name, #hash>)
        }));
        let names =
            (!channels.is_empty()).then(|| generate!(mod __channels { #(pub enum #channels {})* }));
        let offer = (!offers.is_empty()).then(
            || generate!(fn offer(registry: &mut ::tickwire::__private::Registry) { #(#offers)* }),
        );
        generate! {
            #names

            #[automatically_derived]
            impl ::tickwire::__private::HasNeeds for #ident {}

            #[automatically_derived]
            impl<__Game: ::tickwire::Game> ::tickwire::__private::Fits<__Game> for #ident where #(#bounds,)* {
                #offer
            }
        }
    }
}

/// What stands for a channel's name in a type.
pub fn channel_hash(name: &str) -> Literal {
    Literal::u64_unsuffixed(tickwire_schema::hash(name))
}

/// The built-in channels and these others, each with whether it is reliable. `None` if there are no others.
pub fn channel_list(own: impl Iterator<Item = (String, bool)>) -> Option<TokenStream> {
    let built_in = BUILT_IN_CHANNELS
        .map(|(name, it)| (name.to_owned(), it == tickwire_schema::Delivery::Reliable));
    let all = Vec::from_iter(
        built_in
            .into_iter()
            .chain(own)
            .map(|(name, is_reliable)| generate!((#name, #is_reliable))),
    );
    (all.len() > BUILT_IN_CHANNELS.len()).then(|| generate!(&[#(#all),*]))
}

/// The names in an option's brackets. One alone needs none.
fn list(options: &Options, name: &str, example: &str, errors: &mut Errors) -> Vec<Path> {
    let elements = match options.get(name).and_then(|it| it.value(example, errors)) {
        Some(Expr::Array(array)) => array.elems.iter().collect(),
        single => Vec::from_iter(single),
    };
    let path = |element: &Expr| match element {
        Expr::Path(path) => Some(path.path.clone()),
        other => errors.fail(
            other,
            format!("`{name}` takes a list of names, as in `{name} = {example}`"),
        ),
    };
    elements.into_iter().filter_map(path).collect()
}
