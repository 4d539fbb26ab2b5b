//! Gathers mistakes, so that one build reports all of them.

use std::fmt::Display;

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::Ident;
use syn::ext::IdentExt;
use tickwire_schema::spelling;

/// The mistakes found so far in one macro's input.
#[derive(Default)]
pub struct Errors(Vec<syn::Error>);

impl Errors {
    /// Reports `message`, underlining `tokens`.
    pub fn add(&mut self, tokens: impl ToTokens, message: impl Display) {
        self.push(syn::Error::new_spanned(tokens, message));
    }

    /// The same, for a step that gives up with no value.
    pub fn fail<T>(&mut self, tokens: impl ToTokens, message: impl Display) -> Option<T> {
        self.add(tokens, message);
        None
    }

    /// Reports an error that is already made.
    pub fn push(&mut self, error: syn::Error) {
        self.0.push(error);
    }

    /// Reports the error in `result`, or gives its value.
    pub fn keep<T>(&mut self, result: syn::Result<T>) -> Option<T> {
        result.map_err(|error| self.push(error)).ok()
    }

    /// Reports that `name` is no known `what`, and suggests the nearest of `known`.
    pub fn unknown(&mut self, name: &Ident, what: &str, known: &[&str]) {
        let written = name.unraw().to_string();
        let suggestion = spelling::suggestion(&written, known);
        self.add(name, format!("unknown {what} `{written}`; {suggestion}"));
    }

    /// How many mistakes have been reported. Compare two counts to learn whether a step failed.
    pub fn count(&self) -> usize {
        self.0.len()
    }
}

/// One `compile_error!` for each mistake.
impl ToTokens for Errors {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.0.iter().map(syn::Error::to_compile_error));
    }
}
