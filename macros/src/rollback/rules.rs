//! `#[rollback]` on an `impl` block: calls its `#[on(frame)]` methods.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Attribute, FnArg, Ident, ImplItem, ImplItemFn, ItemImpl, Type};

use crate::errors::Errors;
use crate::syntax::{
    cfgs, generate, generate_at, mentions, named_if, referent, refuse_conditional, take_one,
};

pub(super) fn expand(mut block: ItemImpl, errors: &mut Errors) -> TokenStream {
    let mut calls = Vec::new();
    for item in &mut block.items {
        let ImplItem::Fn(method) = item else { continue };
        refuse_conditional(&mut method.attrs, errors);
        if let Some(attribute) = take_one(&mut method.attrs, "on", errors) {
            check_event(&attribute, errors);
            calls.push(call(method, errors));
        }
        let advice = "a match has only `#[on(frame)]` methods, which every player runs";
        super::refuse_those_of_entities(&mut method.attrs, advice, errors);
    }
    let state = &block.self_ty;
    if block.trait_.is_some() || !block.generics.params.is_empty() {
        let message =
            "`#[rollback]` goes on the match's own `impl` block, with no trait or generics";
        errors.add(state, message);
        return block.into_token_stream();
    }
    if calls.is_empty() && errors.count() == 0 {
        let message = "a match needs its rules: mark a method of this block `#[on(frame)]`";
        errors.add(state, message);
    }
    let used = quote!(#(#calls)*);
    let [cx, inputs, orders] =
        ["cx", "inputs", "orders"].map(|name| named_if(mentions(used.clone(), name), name));
    let rules = generate_at! { state.span() =>
        #[automatically_derived]
        impl ::tickwire::__private::Rules for #state {
            fn __tickwire_step(
                &mut self,
                #cx: &mut ::tickwire::MatchCx<'_>,
                #inputs: &::tickwire::Inputs<<Self as ::tickwire::__private::Listed>::Input>,
                #orders: &::tickwire::Orders<<Self as ::tickwire::__private::Listed>::Order>,
            ) {
                #(#calls)*
            }
        }
    };
    quote!(#block #rules)
}

fn check_event(attribute: &Attribute, errors: &mut Errors) {
    match attribute.parse_args::<Ident>() {
        Ok(event) if event == "frame" => {}
        Ok(event) => errors.add(event, "a match has one event; write `#[on(frame)]`"),
        Err(_) => errors.add(attribute, "name the event: `#[on(frame)]`"),
    }
}

/// The statement that calls a method with what its parameters ask for.
fn call(method: &ImplItemFn, errors: &mut Errors) -> Option<TokenStream> {
    let (signature, before) = (&method.sig, errors.count());
    let name = &signature.ident;
    let receiver = signature.receiver().map(|it| &it.kind);
    if !matches!(receiver, Some(syn::ReceiverKind::Reference(..))) {
        errors.add(name, "a frame's method takes `&mut self` first");
    }
    if signature.asyncness.is_some() || signature.generics.type_params().next().is_some() {
        errors.add(name, "a frame's method is neither `async` nor generic");
    }
    if let syn::ReturnType::Type(_, ty) = &signature.output {
        errors.add(
            ty,
            "a frame's method returns nothing; end the match with `cx.finish(..)`",
        );
    }
    let arguments: Vec<_> = (signature.inputs.iter())
        .filter_map(|parameter| match parameter {
            FnArg::Receiver(_) => None,
            FnArg::Typed(typed) => argument(&typed.ty, errors),
        })
        .collect();
    let conditions = cfgs(&method.attrs);
    (errors.count() == before).then(|| generate!(#conditions Self::#name(self, #(#arguments),*);))
}

fn argument(ty: &Type, errors: &mut Errors) -> Option<TokenStream> {
    let borrowed = referent(ty).filter(|&(_, is_reference)| is_reference);
    match borrowed.map(|(name, _)| name.to_string()).as_deref() {
        Some("MatchCx") => Some(generate_at!(ty.span() => cx)),
        Some("Inputs") => Some(generate_at!(ty.span() => inputs)),
        Some("Orders") => Some(generate_at!(ty.span() => orders)),
        _ => {
            let message = "a frame's method takes any of `&mut MatchCx`, `&Inputs<..>` and \
                           `&Orders<..>`, and nothing else";
            errors.fail(ty, message)
        }
    }
}
