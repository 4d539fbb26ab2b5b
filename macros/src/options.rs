//! The `name` and `name = value` lists inside Tickwire's attributes.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Expr, ExprLit, Ident, Lit, Meta, Token};

use crate::errors::Errors;
use crate::hints;

const FORM: &str = "write each option as `name` or `name = value`, with commas between";

/// One option, as written.
#[derive(Clone)]
pub struct Setting {
    pub name: Ident,
    pub value: Option<Expr>,
}

impl ToTokens for Setting {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.name.to_tokens(tokens);
        self.value.to_tokens(tokens);
    }
}

impl Setting {
    /// The value. If there is none, reports that the option is written as `name = example`.
    pub fn value(&self, example: &str, errors: &mut Errors) -> Option<&Expr> {
        let name = &self.name;
        let message = || format!("`{name}` needs a value, as in `{name} = {example}`");
        self.value.as_ref().or_else(|| errors.fail(name, message()))
    }

    /// The value, which must be a bare name such as `example`.
    pub fn word(&self, example: &str, errors: &mut Errors) -> Option<Ident> {
        let value = self.value(example, errors)?;
        if let Expr::Path(path) = value
            && let Some(word) = path.path.get_ident()
        {
            return Some(word.clone());
        }
        let meant = match (value, literal(value)) {
            (_, Some(Lit::Str(text))) => text.parse::<Ident>().ok(),
            (Expr::Path(path), _) => path.path.segments.last().map(|last| last.ident.clone()),
            _ => None,
        };
        let name = &self.name;
        let example = meant.map_or(example.to_owned(), |word| word.to_string());
        let message = format!("`{name}` takes a bare name: write `{name} = {example}`");
        errors.fail(value, message)
    }

    /// The value of a switch, written `name`, `name = true` or `name = false`.
    pub fn switch(&self, errors: &mut Errors) -> Option<bool> {
        let Some(value) = &self.value else {
            return Some(true);
        };
        match literal(value) {
            Some(Lit::Bool(switch)) => Some(switch.value),
            _ => errors.fail(value, format!("`{}` is `true` or `false`", self.name)),
        }
    }
}

/// The options of one attribute, each known and given once.
#[derive(Default)]
pub struct Options {
    settings: Vec<Setting>,
    /// Whether something was not understood. It may be the very option that seems to be missing.
    pub is_incomplete: bool,
}

impl Options {
    /// Reads the options of `attribute`, and reports any that is not in `known`.
    pub fn of(attribute: &Attribute, known: &[&str], errors: &mut Errors) -> Self {
        let name = attribute.path().to_token_stream().to_string();
        match &attribute.meta {
            Meta::Path(_) => Self::default(),
            Meta::List(list) => Self::parse(&name, list.tokens.clone(), known, errors),
            Meta::NameValue(pair) => {
                errors.add(pair, format!("options go in parentheses: `#[{name}(..)]`"));
                Self {
                    is_incomplete: true,
                    ..Self::default()
                }
            }
        }
    }

    /// The same, for the `tokens` in the parentheses of the attribute called `attribute`.
    pub fn parse(
        attribute: &str,
        tokens: TokenStream,
        known: &[&str],
        errors: &mut Errors,
    ) -> Self {
        let mut options = Self::default();
        let read_all = |input: ParseStream<'_>| {
            while !input.is_empty() {
                match errors.keep(setting(input)) {
                    Some(setting) => options.add(attribute, setting, known, errors),
                    None => {
                        options.is_incomplete = true;
                        while !ends_a_setting(input) {
                            input.parse::<TokenTree>()?;
                        }
                    }
                }
                input.parse::<Option<Token![,]>>()?;
            }
            Ok(())
        };
        // Tokens left over inside a value's own brackets are found only at the end.
        let result = read_all.parse2(tokens);
        errors.keep(result);
        options
    }

    fn add(&mut self, attribute: &str, mut setting: Setting, known: &[&str], errors: &mut Errors) {
        let name = setting.name.unraw().to_string();
        if known.contains(&name.as_str()) {
            if self.get(&name).is_some() {
                return errors.add(&setting, format!("`{name}` is given twice; keep one"));
            }
            setting.name = setting.name.unraw();
            return self.settings.push(setting);
        }
        self.is_incomplete = true;
        match hints::advice(attribute, &name) {
            Some(advice) => errors.add(&setting.name, format!("unknown option `{name}`; {advice}")),
            None => errors.unknown(&setting.name, "option", known),
        }
    }

    /// The option called `name`, if it was given.
    pub fn get(&self, name: &str) -> Option<&Setting> {
        self.settings.iter().find(|setting| setting.name == name)
    }

    /// The switch called `name`, if it is on.
    pub fn flag(&self, name: &str, errors: &mut Errors) -> Option<&Setting> {
        self.get(name).filter(|it| it.switch(errors) == Some(true))
    }

    /// The value of the option called `name`, as [`Setting::word`] reads it.
    pub fn word(&self, name: &str, example: &str, errors: &mut Errors) -> Option<Ident> {
        self.get(name)?.word(example, errors)
    }

    /// Whether the option is surely absent.
    pub fn lacks(&self, name: &str) -> bool {
        self.get(name).is_none() && !self.is_incomplete
    }
}

fn setting(input: ParseStream<'_>) -> syn::Result<Setting> {
    let name = Ident::parse_any(input).map_err(|error| syn::Error::new(error.span(), FORM))?;
    if input.peek(syn::token::Paren) || (input.peek(Token![:]) && !input.peek(Token![::])) {
        return Err(input.error(format!(
            "a value follows an equals sign: write `{name} = ..`"
        )));
    }
    let value = match input.parse::<Option<Token![=]>>()? {
        Some(sign) if ends_a_setting(input) => {
            let message = format!("write a value after `{name} =`");
            return Err(syn::Error::new_spanned(sign, message));
        }
        Some(_) => Some(ungroup(input.parse()?)),
        None => None,
    };
    if ends_a_setting(input) {
        Ok(Setting { name, value })
    } else {
        Err(input.error(FORM))
    }
}

fn ends_a_setting(input: ParseStream<'_>) -> bool {
    input.is_empty() || input.peek(Token![,])
}

/// The literal that `expression` is, if it is one.
pub fn literal(expression: &Expr) -> Option<&Lit> {
    match expression {
        Expr::Lit(ExprLit { lit, .. }) => Some(lit),
        _ => None,
    }
}

/// Removes the invisible brackets that `macro_rules!` puts around a substituted expression.
fn ungroup(expression: Expr) -> Expr {
    match expression {
        Expr::Group(group) => ungroup(*group.expr),
        other => other,
    }
}
