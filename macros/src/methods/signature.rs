//! What a method's parameters say: where it runs, and what an RPC is called on the wire.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{FnArg, PatType, ReturnType, Signature, Type};

use crate::side::Side;
use crate::syntax::{is_punct, peel, referent};

/// The parameters of a hook or an RPC that come before its arguments: `self` and the context.
pub(super) const LEADING: usize = 2;

/// A parameter whose type is `Cx`, `ServerCx` or `ClientCx`.
pub(super) struct Context {
    /// The only side that has this type, or `None` for `Cx`.
    pub side: Option<Side>,
    /// Its place among the parameters, counting `self`.
    pub index: usize,
    pub is_reference: bool,
    pub ty: Type,
}

impl Context {
    /// The first context in `signature`, known by the last segment of its type's path.
    pub fn find(signature: &Signature) -> Option<Self> {
        let mut parameters = signature.inputs.iter().enumerate();
        parameters.find_map(|(index, parameter)| Self::of(index, &typed(parameter)?.ty))
    }

    fn of(index: usize, ty: &Type) -> Option<Self> {
        let (name, is_reference) = referent(ty)?;
        let side = Side::BOTH.into_iter().find(|side| name == side.context());
        (side.is_some() || name == "Cx").then(|| Self {
            side,
            index,
            is_reference,
            ty: ty.clone(),
        })
    }
}

fn typed(parameter: &FnArg) -> Option<&PatType> {
    match parameter {
        FnArg::Typed(typed) => Some(typed),
        FnArg::Receiver(_) => None,
    }
}

/// The parameters after `self` and the context.
pub(super) fn arguments(signature: &Signature) -> impl Iterator<Item = &PatType> {
    signature.inputs.iter().skip(LEADING).filter_map(typed)
}

/// What a method returns, unless that is nothing.
pub(super) fn returned(signature: &Signature) -> Option<&Type> {
    match &signature.output {
        ReturnType::Type(_, ty) if !matches!(peel(ty), Type::Tuple(unit) if unit.elems.is_empty()) => {
            Some(ty)
        }
        _ => None,
    }
}

/// The id of the RPC that has this signature.
pub(super) fn rpc_id(signature: &Signature) -> u32 {
    let types = arguments(signature).map(|argument| type_text(argument.ty.to_token_stream()));
    tickwire_schema::rpc_id(&signature.ident.unraw().to_string(), types)
}

/// A type's text without what imports and formatting change: modules, spaces and trailing commas.
fn type_text(ty: TokenStream) -> String {
    let tokens: Vec<_> = ty.into_iter().collect();
    let mut text = String::new();
    for (index, token) in tokens.iter().enumerate() {
        let rest = &tokens[index + 1..];
        match token {
            TokenTree::Ident(_) if matches!(rest, [colon, _, TokenTree::Ident(_), ..] if is_punct(colon, ':')) =>
                {}
            _ if is_punct(token, ':') => {}
            _ if is_punct(token, ',') && rest.first().is_none_or(|next| is_punct(next, '>')) => {}
            TokenTree::Group(group) => {
                let inner = type_text(group.stream());
                text += &match group.delimiter() {
                    Delimiter::Parenthesis => format!("({inner})"),
                    Delimiter::Bracket => format!("[{inner}]"),
                    Delimiter::Brace => format!("{{{inner}}}"),
                    Delimiter::None => inner,
                };
            }
            other => text += &other.to_string(),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use quote::quote;

    use super::type_text;

    #[test]
    fn imports_and_formatting_leave_a_type_text_alone() {
        for ty in [
            quote!(Map<Id<Player>, (u8, [Vec3; 2])>),
            quote!(::std::Map::<tickwire::Id<crate::a::Player>, (u8, [glam::Vec3; 2],)>),
        ] {
            assert_eq!(type_text(ty), "Map<Id<Player>,(u8,[Vec3;2])>");
        }
    }
}
