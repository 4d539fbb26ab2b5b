//! What the `Cargo.toml` of the crate that is being compiled says.

use std::{env, fs, path::Path};

use proc_macro2::TokenStream;
use toml::de::{DeTable, DeValue};

use crate::errors::Errors;

/// A package that declares this feature has its server's code only while that is on.
pub const SERVER_CODE: &str = "server-code";

/// Whether the package has that feature. Cargo rebuilds a crate when its list of features changes.
pub fn has_server_code_feature() -> bool {
    has_key(&["features"], SERVER_CODE)
}

/// Whether a path that starts with this word starts in another crate.
pub fn is_dependency(word: &str) -> bool {
    let tables = ["dependencies", "dev-dependencies"];
    has_key(&tables, word) || has_key(&tables, &word.replace('_', "-"))
}

fn has_key(tables: &[&str], key: &str) -> bool {
    let folder = env::var_os("CARGO_MANIFEST_DIR");
    let text = folder.and_then(|it| fs::read_to_string(Path::new(&it).join("Cargo.toml")).ok());
    // Every annotated item asks, and the answer is nearly always no.
    let Some(text) = text.filter(|it| it.contains(key)) else {
        return false;
    };
    let (root, _) = DeTable::parse_recoverable(&text);
    let is_in = |table: &DeValue<'_>| table.as_table().is_some_and(|it| it.contains_key(key));
    (tables.iter()).any(|&name| {
        root.get_ref()
            .get(name)
            .is_some_and(|it| is_in(it.get_ref()))
    })
}

/// Refuses a piece of the protocol whose `cfgs` name that feature, since a client could then not join.
pub fn refuse_gate(cfgs: &TokenStream, fix: &str, errors: &mut Errors) {
    if cfgs.to_string().contains(&format!("{SERVER_CODE:?}")) {
        let cause = "a client and its server need the same protocol; remove this `cfg`";
        errors.add(cfgs, format!("{cause}{fix}"));
    }
}
