//! The options of `#[net_entity]` on a struct, which say who is told of it and how urgently.

use proc_macro2::{Literal, TokenStream};
use syn::{Ident, Lit};

use crate::errors::Errors;
use crate::options::{Options, Setting, literal};
use crate::syntax::{generate, generate_at};

/// How much more or less often than the default a type may be sent.
const MAX_PRIORITY: f32 = 100.0;

#[derive(Default)]
pub struct Relevance {
    is_always: bool,
    priority: Option<f32>,
    visible_if: Option<Ident>,
}

impl Relevance {
    pub const NAMES: &[&str] = &["always_relevant", "priority", "visible_if"];

    pub fn parse(options: &Options, errors: &mut Errors) -> Self {
        let always = options.flag("always_relevant", errors);
        let visible_if = options.get("visible_if");
        if let (Some(_), Some(visible_if)) = (always, visible_if) {
            let message =
                "an `always_relevant` entity cannot be hidden; remove one of the two options";
            errors.add(visible_if, message);
        }
        Self {
            is_always: always.is_some(),
            priority: options.get("priority").and_then(|it| priority(it, errors)),
            visible_if: options.word("visible_if", "method_name", errors),
        }
    }

    /// The items of the `Fields` impl that the options set.
    pub fn items(&self) -> TokenStream {
        let always = self.is_always.then(|| {
            generate!(
                const ALWAYS_RELEVANT: bool = true;
            )
        });
        let priority = self.priority.map(Literal::f32_unsuffixed);
        let priority = priority.map(|weight| generate!(const PRIORITY: f32 = #weight;));
        let visible_if = self.visible_if.as_ref().map(|method| {
            let call = generate_at!(method.span() => ::tickwire::__private::is_visible(self, world, peer, Self::#method));
            generate! {
                const IS_CONDITIONAL: bool = true;

                fn __tickwire_is_visible(&self, world: &::tickwire::World, peer: ::tickwire::PeerId) -> bool {
                    #call
                }
            }
        });
        generate!(#always #priority #visible_if)
    }
}

fn priority(setting: &Setting, errors: &mut Errors) -> Option<f32> {
    let value = setting.value("4", errors)?;
    let weight = match literal(value) {
        Some(Lit::Int(number)) => number.base10_parse().ok(),
        Some(Lit::Float(number)) => number.base10_parse().ok(),
        _ => None,
    };
    let weight = weight.filter(|weight| (1.0 / MAX_PRIORITY..=MAX_PRIORITY).contains(weight));
    let message = "`priority` is a number from 0.01 to 100, and the default is 1";
    weight.or_else(|| errors.fail(value, message))
}
