//! The `name` and `name = value` lists inside Tickwire's attributes.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, ExprLit, Ident, Lit, Meta, Token};

use crate::errors::Errors;

/// One option, as written.
#[derive(Clone)]
pub struct Setting {
    pub name: Ident,
    pub value: Option<Expr>,
}

impl Parse for Setting {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        const FORM: &str = "write each option as `name` or `name = value`, with commas between";
        let name = Ident::parse_any(input).map_err(|error| syn::Error::new(error.span(), FORM))?;
        let value = match input.parse::<Option<Token![=]>>()? {
            Some(_) => Some(ungroup(input.parse()?)),
            None => None,
        };
        if input.is_empty() || input.peek(Token![,]) {
            Ok(Self { name, value })
        } else {
            Err(input.error(FORM))
        }
    }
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
        if self.value.is_none() {
            let name = &self.name;
            errors.add(
                name,
                format!("`{name}` needs a value, as in `{name} = {example}`"),
            );
        }
        self.value.as_ref()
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
        errors.add(
            value,
            format!("`{name}` takes a bare name: write `{name} = {example}`"),
        );
        None
    }

    /// The value of a switch, written `name`, `name = true` or `name = false`.
    pub fn switch(&self, errors: &mut Errors) -> Option<bool> {
        let Some(value) = &self.value else {
            return Some(true);
        };
        if let Some(Lit::Bool(switch)) = literal(value) {
            return Some(switch.value);
        }
        errors.add(value, format!("`{}` is `true` or `false`", self.name));
        None
    }
}

/// The options of one attribute, each known and given once.
#[derive(Default)]
pub struct Options(Vec<Setting>);

impl Options {
    /// Reads the options of `attribute`, and reports any that is not in `known`.
    pub fn of(attribute: &Attribute, known: &[&str], errors: &mut Errors) -> Self {
        match &attribute.meta {
            Meta::Path(_) => Self::default(),
            Meta::List(list) => Self::parse(list.tokens.clone(), known, errors),
            Meta::NameValue(pair) => {
                let name = pair.path.to_token_stream();
                errors.add(pair, format!("options go in parentheses: `#[{name}(..)]`"));
                Self::default()
            }
        }
    }

    /// Reads a list of options, and reports any that is not in `known`.
    pub fn parse(tokens: TokenStream, known: &[&str], errors: &mut Errors) -> Self {
        let list = Punctuated::<Setting, Token![,]>::parse_terminated.parse2(tokens);
        let mut options = Self::default();
        for setting in errors.keep(list).into_iter().flatten() {
            let name = setting.name.to_string();
            if !known.contains(&name.as_str()) {
                errors.unknown(&setting.name, "option", known);
            } else if options.get(&name).is_some() {
                errors.add(&setting, format!("`{name}` is given twice; keep one"));
            } else {
                options.0.push(setting);
            }
        }
        options
    }

    /// The option called `name`, if it was given.
    pub fn get(&self, name: &str) -> Option<&Setting> {
        self.0.iter().find(|setting| setting.name == name)
    }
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
