//! Keeps clippy from objecting to a signature that the user had no choice in.

use quote::{ToTokens, quote};
use syn::{Attribute, Type, parse_quote};

use super::signature::arguments;
use super::{Method, Role};
use crate::syntax::{mentions, peel};

/// The `#[allow]` that the method needs, if any.
pub(super) fn allowance(method: &Method) -> Option<Attribute> {
    let signature = &method.item.sig;
    let borrowed = arguments(signature).filter(|it| matches!(peel(&it.ty), Type::Reference(_)));
    let (count, borrowed) = (arguments(signature).count(), borrowed.count());
    // The struct names its `on_change` and `check` methods, so here they are known by their form.
    let is_for_field = matches!(method.role, Role::Plain)
        && method.context.as_ref().is_some_and(|it| it.index == 1)
        && matches!((count, borrowed), (1, 1) | (2, 2));
    if matches!(method.role, Role::Plain) && !is_for_field {
        return None;
    }
    let mut lints = Vec::new();
    if !mentions(method.item.block.to_token_stream(), "self") {
        lints.push(quote!(clippy::unused_self));
    }
    match method.role {
        Role::Rpc(_) if count > 0 => lints.push(quote!(clippy::needless_pass_by_value)),
        Role::Plain | Role::Step if borrowed > 0 => {
            lints.push(quote!(
                clippy::ref_option,
                clippy::trivially_copy_pass_by_ref
            ));
        }
        _ => {}
    }
    (!lints.is_empty()).then(|| parse_quote!(#[allow(#(#lints),*)]))
}
