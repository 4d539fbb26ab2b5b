//! Lets a part's methods take the context of whatever holds the part.

use syn::{
    FnArg, GenericArgument, ImplItemFn, Pat, PathArguments, ReceiverKind, Type, parse_quote,
};

use super::Method;
use crate::syntax::{generate, referent};

/// Makes a `&mut` context of `Self` one of any type, which the body first turns into the part's. So a
/// holder writes `self.health.hurt(cx, 5)`.
pub(super) fn widen_context(item: &mut ImplItemFn, method: &Method, part: &Type) -> Option<()> {
    let receiver = item.sig.receiver();
    let this = receiver
        .filter(|it| matches!(it.kind, ReceiverKind::Reference(..)))?
        .self_token;
    let FnArg::Typed(parameter) = &mut item.sig.inputs[method.context.as_ref()?.index] else {
        return None;
    };
    let (Type::Reference(reference), Pat::Ident(_) | Pat::Wild(_)) =
        (&mut *parameter.ty, &*parameter.pat)
    else {
        return None;
    };
    // What is borrowed for a named lifetime may be returned, and a shared one cannot be narrowed.
    reference
        .mutability
        .filter(|_| reference.lifetime.is_none())?;
    let Type::Path(context) = &mut *reference.elem else {
        return None;
    };
    let PathArguments::AngleBracketed(arguments) = &mut context.path.segments.last_mut()?.arguments
    else {
        return None;
    };
    let Some(GenericArgument::Type(of)) = arguments.args.last_mut() else {
        return None;
    };
    referent(of)
        .filter(|(name, _)| *name == "Self" || referent(part).is_some_and(|it| it.0 == *name))?;
    *of = parse_quote!(impl ::core::marker::Sized);
    if let Pat::Ident(pattern) = &mut *parameter.pat {
        let (binding, name) = (pattern.clone(), pattern.ident.clone());
        pattern.mutability = None;
        item.block.stmts.insert(
            0,
            syn::parse2(generate!(let #binding = &mut #name.for_part::<Self>(#this);)).ok()?,
        );
    }
    Some(())
}
