//! Turns a game's names into identifiers, and its text into literals, that are harmless in any language.

use std::collections::HashSet;

use heck::{ToLowerCamelCase, ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};

/// The names that are in use in one place.
#[derive(Clone)]
pub struct Scope(HashSet<String>);

impl Scope {
    /// One in which these words, with spaces between them, are taken.
    pub fn new(reserved: &str) -> Self {
        Self(reserved.split_whitespace().map(str::to_owned).collect())
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains(name)
    }

    /// Takes `wanted` or, if that is taken, `wanted_`, `wanted_2` and so on.
    pub fn claim(&mut self, wanted: impl Into<String>) -> String {
        let wanted = wanted.into();
        let (mut name, mut number) = (wanted.clone(), 1);
        while !self.0.insert(name.clone()) {
            name = if number == 1 {
                format!("{wanted}_")
            } else {
                format!("{wanted}_{number}")
            };
            number += 1;
        }
        name
    }
}

pub fn pascal(name: &str) -> String {
    identifier(&name.to_upper_camel_case(), "Item")
}

pub fn camel(name: &str) -> String {
    identifier(&name.to_lower_camel_case(), "item")
}

pub fn snake(name: &str) -> String {
    identifier(&name.to_snake_case(), "item")
}

pub fn shouting(name: &str) -> String {
    identifier(&name.to_shouty_snake_case(), "ITEM")
}

/// Keeps the letters that all three languages allow, and spells out the rest.
fn identifier(name: &str, prefix: &str) -> String {
    let is_letter =
        |c: char| c.is_alphabetic() && unicode_ident::is_xid_start(c) && c.len_utf16() == 1;
    let spell = |c: char| match is_letter(c) || c.is_ascii_digit() || c == '_' {
        true => c.to_string(),
        false => format!("u{:04x}", u32::from(c)),
    };
    let name: String = name.chars().map(spell).collect();
    match name.starts_with(is_letter) {
        true => name,
        false => format!("{prefix}{name}"),
    }
}

/// A string literal of C# or TypeScript, in printable ASCII.
pub fn quoted(text: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ b' '..=b'~') if !b"\"\\".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    format!(
        "\"{}\"",
        text.encode_utf16().map(escape).collect::<String>()
    )
}

/// The same for C, where two question marks can start a trigraph.
pub fn quoted_for_c(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

/// Text that cannot end a comment, continue it on the next line, or be taken for a tag or a directive.
pub fn remark(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || " _.,:-()".contains(c);
    text.chars()
        .map(|c| if is_plain(c) { c } else { '_' })
        .collect()
}

/// A list of arguments or members.
pub fn commas(items: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}
