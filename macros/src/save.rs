//! The `#[save]` attribute, on a type and on a field.

use proc_macro2::TokenStream;
use syn::spanned::Spanned;
use syn::{Attribute, Expr, Lit, Type};

use crate::codec::CodecOptions;
use crate::errors::Errors;
use crate::options::{Options, Setting, literal};
use crate::syntax::{generate, generate_at};

/// What one `#[save]` says.
pub struct Save {
    pub attribute: Attribute,
    pub is_skipped: bool,
    pub former_names: Vec<String>,
    pub discarded: Vec<String>,
    default: Option<Expr>,
    pub migrate: Option<Expr>,
    pub resources: Vec<syn::Path>,
    pub codec: CodecOptions,
}

impl Save {
    /// Reads the one among `attributes`, if there is one. Its options are any of those `known`.
    pub fn read(attributes: &[Attribute], known: &[&str], errors: &mut Errors) -> Option<Self> {
        let mut found = attributes.iter().filter(|it| it.path().is_ident("save"));
        let attribute = found.next()?.clone();
        found.for_each(|extra| errors.add(extra, "put all the options in one `#[save(..)]`"));
        let options = Options::of(&attribute, known, errors);
        let is_skipped = options.flag("skip", errors).is_some();
        let for_loading = ["default", "migrate", "discard", "codec"]
            .iter()
            .find_map(|it| options.get(it));
        if let Some(extra) = for_loading.filter(|_| is_skipped) {
            errors.add(
                extra,
                format!(
                    "what is skipped is never loaded; remove `{}` or `skip`",
                    extra.name
                ),
            );
        }
        let mut value = |name, example| options.get(name)?.value(example, errors).cloned();
        let (default, migrate) = (value("default", "100"), value("migrate", "method_name"));
        let resources = items(options.get("resources"), "[Weather]", errors).into_iter();
        let resources = resources.filter_map(|item| match item {
            Expr::Path(path) => Some(path.path.clone()),
            other => errors.fail(
                other,
                "`resources` lists types, as in `resources = [Weather]`",
            ),
        });
        Some(Self {
            resources: resources.collect(),
            former_names: names(options.get("was"), errors),
            discarded: names(options.get("discard"), errors),
            codec: CodecOptions::from_options(&options, errors),
            attribute,
            is_skipped,
            default,
            migrate,
        })
    }

    /// The same, and removes it.
    pub fn take(
        attributes: &mut Vec<Attribute>,
        known: &[&str],
        errors: &mut Errors,
    ) -> Option<Self> {
        Self::read(&crate::syntax::take(attributes, "save"), known, errors)
    }
}

/// The elements of a list, or a value that stands alone.
fn items<'a>(setting: Option<&'a Setting>, example: &str, errors: &mut Errors) -> Vec<&'a Expr> {
    match setting.and_then(|it| it.value(example, errors)) {
        Some(Expr::Array(array)) => array.elems.iter().collect(),
        value => Vec::from_iter(value),
    }
}

fn names(setting: Option<&Setting>, errors: &mut Errors) -> Vec<String> {
    let items = items(setting, "\"old_name\"", errors).into_iter();
    let names = items.filter_map(|item| match literal(item) {
        Some(Lit::Str(text)) => Some(text.value().trim().to_owned()),
        _ => errors.fail(
            item,
            "an old name goes in quotes, and several in brackets: `\"a\"` or `[\"a\", \"b\"]`",
        ),
    });
    names.collect()
}

/// The runtime's `Member` for a field. It needs `ProbeFallback` in scope.
pub fn member(name: &str, ty: &Type, save: Option<&Save>) -> TokenStream {
    let was = save.map(|it| &it.former_names).filter(|it| !it.is_empty());
    let was = was.map(|names| generate!(.was(&[#(#names),*])));
    let default = save
        .and_then(|it| it.default.as_ref())
        .map(|it| generate_at!(it.span() => .or(|| #it)));
    generate_at! {
        ty.span() => ::tickwire::__private::Member::new(#name, ::tickwire::__private::Probe::<#ty>::DEFAULT) #was #default
    }
}
