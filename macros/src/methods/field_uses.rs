//! Finds each `self.field` in a method's body.
//!
//! The search reads tokens, so that it also sees into macro calls such as `println!`.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::Ident;

use crate::syntax::is_punct;

/// One `self.field`, with the fields of that which follow it.
pub(super) struct FieldUse {
    pub receiver: Ident,
    pub path: Vec<Ident>,
}

/// The first use of each path in `body`.
pub(super) fn find(body: TokenStream) -> Vec<FieldUse> {
    let mut uses = Vec::new();
    collect(body, &mut uses);
    uses
}

fn collect(tokens: TokenStream, uses: &mut Vec<FieldUse>) {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let mut rest = tokens.as_slice();
    while let [first, tail @ ..] = rest {
        rest = tail;
        match (first, tail) {
            (TokenTree::Group(group), _) => collect(group.stream(), uses),
            // A nested function has a `self` of its own.
            (TokenTree::Ident(word), [TokenTree::Ident(_), ..]) if word == "fn" => {
                let end = tail.iter().position(ends_a_function);
                rest = end.map_or(tail, |end| &tail[end + 1..]);
            }
            (TokenTree::Ident(receiver), _) if receiver == "self" => {
                let mut path = Vec::new();
                while let [dot, TokenTree::Ident(field), after @ ..] = rest
                    && is_punct(dot, '.')
                    && !is_call(after)
                {
                    path.push(field.clone());
                    rest = after;
                }
                if !path.is_empty() && uses.iter().all(|known| known.path != path) {
                    let receiver = receiver.clone();
                    uses.push(FieldUse { receiver, path });
                }
            }
            _ => {}
        }
    }
}

fn ends_a_function(token: &TokenTree) -> bool {
    is_group(token, Delimiter::Brace) || is_punct(token, ';')
}

fn is_call(after_name: &[TokenTree]) -> bool {
    match after_name {
        [first, ..] if is_group(first, Delimiter::Parenthesis) => true,
        [first, second, ..] => is_punct(first, ':') && is_punct(second, ':'),
        _ => false,
    }
}

fn is_group(token: &TokenTree, delimiter: Delimiter) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == delimiter)
}

#[cfg(test)]
mod tests {
    use quote::quote;

    #[test]
    fn fields_are_found_once_and_calls_are_not() {
        let body = quote! {
            self.a += self.a.b + other.c;
            self.call(self.d);
            self.generic::<u8>();
            impl Other { fn nested(&self) { self.e } }
            println!("{}", self.f);
        };
        let fields: Vec<_> = super::find(body)
            .iter()
            .map(|it| {
                it.path
                    .iter()
                    .map(ToString::to_string)
                    .collect::<Vec<_>>()
                    .join(".")
            })
            .collect();
        assert_eq!(fields, ["a", "a.b", "d", "f"]);
    }
}
