//! Points generated code at the runtime, under whatever name the game's `Cargo.toml` gives it.

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Group, Ident, TokenStream, TokenTree};

use crate::syntax::is_punct;

/// The name that the expanders write.
const USUAL_NAME: &str = "tickwire";

/// `code` with each leading `::tickwire` turned to the dependency's name.
pub fn resolve(code: TokenStream) -> TokenStream {
    match crate_name(USUAL_NAME) {
        Ok(FoundCrate::Name(name)) if name != USUAL_NAME => renamed(&code, &name).unwrap_or(code),
        _ => code,
    }
}

/// Gives `None` if nothing changes, so that the user's own blocks keep their spans.
fn renamed(code: &TokenStream, name: &str) -> Option<TokenStream> {
    let mut tokens: Vec<_> = code.clone().into_iter().collect();
    let mut has_changed = false;
    for index in 0..tokens.len() {
        let mut new: TokenTree = match &tokens[index] {
            TokenTree::Ident(word) if word == USUAL_NAME && is_root(&tokens[..index]) => {
                syn::parse_str(name)
                    .or_else(|_| syn::parse_str::<Ident>(&format!("r#{name}")))
                    .ok()?
                    .into()
            }
            TokenTree::Group(group) => match renamed(&group.stream(), name) {
                Some(inner) => Group::new(group.delimiter(), inner).into(),
                None => continue,
            },
            _ => continue,
        };
        new.set_span(tokens[index].span());
        (tokens[index], has_changed) = (new, true);
    }
    has_changed.then(|| tokens.into_iter().collect())
}

/// Whether `before` ends in a `::` that starts a path.
fn is_root(before: &[TokenTree]) -> bool {
    let [earlier @ .., first, second] = before else {
        return false;
    };
    let is_segment = |token: &TokenTree| syn::parse2::<syn::Path>(token.clone().into()).is_ok();
    is_punct(first, ':') && is_punct(second, ':') && !earlier.last().is_some_and(is_segment)
}

#[cfg(test)]
mod tests {
    use quote::quote;

    use super::renamed;

    #[test]
    fn only_a_path_that_starts_at_the_crate_is_renamed() {
        let code =
            |root| quote!(impl ::#root::A for B { fn f(a: &mut ::#root::C) -> ::#root::D {} });
        for (name, root) in [("net", quote!(net)), ("loop", quote!(r#loop))] {
            let found = renamed(&code(quote!(tickwire)), name).unwrap();
            assert_eq!(found.to_string(), code(root).to_string());
        }
        let own = quote!({ crate::tickwire::f(a::tickwire, A { b: tickwire }) });
        assert!(renamed(&own, "net").is_none());
    }
}
