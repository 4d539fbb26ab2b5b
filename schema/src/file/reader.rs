//! Typed access to TOML values, which records each mistake and carries on.

use std::ops::{Range, RangeInclusive};

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Mistake;
use super::sections::home_of;
use crate::spelling;

/// A value, with the key that it was given under.
#[derive(Clone)]
pub(super) struct Entry<'a> {
    pub key: &'a str,
    pub key_span: Range<usize>,
    pub value: &'a DeValue<'a>,
    pub span: Range<usize>,
}

impl<'a> Entry<'a> {
    fn new(key: &'a str, key_span: Range<usize>, value: &'a Spanned<DeValue<'a>>) -> Self {
        Self {
            key,
            key_span,
            value: value.get_ref(),
            span: value.span(),
        }
    }

    /// The elements, if the value is an array.
    pub fn elements(&self) -> Option<Vec<Self>> {
        let element = |value| Self::new(self.key, self.key_span.clone(), value);
        Some(self.value.as_array()?.iter().map(element).collect())
    }
}

/// The entries of a TOML table, sorted by key.
pub(super) struct Table<'a> {
    pub entries: Vec<Entry<'a>>,
}

impl<'a> Table<'a> {
    pub fn new(table: &'a DeTable<'a>) -> Self {
        let mut entries: Vec<_> = table
            .iter()
            .map(|(key, value)| Entry::new(key.get_ref(), key.span(), value))
            .collect();
        entries.sort_by_key(|entry| entry.key);
        Self { entries }
    }

    pub fn get(&self, key: &str) -> Option<&Entry<'a>> {
        self.entries.iter().find(|entry| entry.key == key)
    }
}

/// One file's text and the mistakes found in it so far.
pub(super) struct Reader<'t> {
    pub text: &'t str,
    pub mistakes: Vec<Mistake>,
    /// The values under misspelt keys. The guess may be wrong, so nothing in them is reported.
    guessed: Vec<Range<usize>>,
}

impl<'t> Reader<'t> {
    pub fn new(text: &'t str) -> Self {
        Self {
            text,
            mistakes: Vec::new(),
            guessed: Vec::new(),
        }
    }

    pub fn report(&mut self, span: &Range<usize>, cause: impl Into<String>) {
        if self.mistakes.len() >= super::MAX_MISTAKES
            || self.guessed.iter().any(|value| value.contains(&span.start))
        {
            return;
        }
        let mistake = Mistake::new(self.text, span.clone(), cause.into());
        self.mistakes.push(mistake);
    }

    /// Reports `cause` against the value unless `value` is `Some`.
    pub fn expect<T>(&mut self, entry: &Entry<'_>, value: Option<T>, cause: &str) -> Option<T> {
        if value.is_none() {
            self.report(&entry.span, format!("`{}` {cause}", entry.key));
        }
        value
    }

    /// The entry as the table that is written `[header]`.
    pub fn table<'a>(&mut self, entry: &Entry<'a>, header: &str) -> Option<Table<'a>> {
        let table = entry.value.as_table().map(Table::new);
        if table.is_none() {
            let cause = format!("expected a table here, headed `[{header}]`");
            self.report(&entry.key_span, cause);
        }
        table
    }

    /// Reports each key of `table` that is not in `known`.
    ///
    /// A misspelt key is then read as the one that was meant, so that the code which relies on its
    /// value raises no errors of its own.
    pub fn check_keys(&mut self, table: &mut Table<'_>, place: &str, known: &[&'static str]) {
        for index in 0..table.entries.len() {
            let Entry { key, key_span, .. } = table.entries[index].clone();
            if known.contains(&key) {
                continue;
            }
            if let Some(header) = home_of(key) {
                let cause = format!("`{key}` belongs under a `[{header}]` line");
                self.report(&key_span, cause);
                continue;
            }
            let suggestion = spelling::suggestion(key, known);
            let cause = format!("unknown key `{key}` {place}; {suggestion}");
            self.report(&key_span, cause);
            if let Some(meant) = spelling::nearest(key, known).filter(|it| table.get(it).is_none())
            {
                let entry = &mut table.entries[index];
                entry.key = meant;
                if !entry.value.is_table() {
                    self.guessed.push(entry.span.clone());
                }
            }
        }
    }

    /// The entry under `key`. If there is none, reports that `parent` needs one like `example`.
    pub fn require<'a, 'b>(
        &mut self,
        parent: &Entry<'_>,
        table: &'b Table<'a>,
        key: &str,
        example: &str,
    ) -> Option<&'b Entry<'a>> {
        if table.get(key).is_none() {
            let cause = format!("`{}` needs `{key}`, as in `{key} = {example}`", parent.key);
            self.report(&parent.key_span, cause);
        }
        table.get(key)
    }

    pub fn string<'a>(&mut self, entry: &Entry<'a>) -> Option<&'a str> {
        let cause = if entry.value.is_array() {
            "takes one name in quotes, not a list"
        } else {
            "takes text in quotes"
        };
        self.expect(entry, entry.value.as_str(), cause)
    }

    /// A string that is one of `choices`.
    pub fn choice<'c>(&mut self, entry: &Entry<'_>, choices: &[&'c str]) -> Option<&'c str> {
        let word = self.string(entry)?;
        let choice = choices.iter().copied().find(|&choice| choice == word);
        if choice.is_none() {
            let suggestion = spelling::suggestion(word, choices);
            let cause = format!("unknown {} `{word}`; {suggestion}", entry.key);
            self.report(&entry.span, cause);
        }
        choice
    }

    /// A finite number, written with or without a fraction.
    pub fn number(&mut self, entry: &Entry<'_>) -> Option<f64> {
        let cause = format!("takes a finite number{}", quotes_hint(entry));
        self.expect(entry, as_number(entry.value), &cause)
    }

    /// A whole number within `bounds`. `60.0` counts as whole.
    pub fn whole(&mut self, entry: &Entry<'_>, bounds: RangeInclusive<u32>) -> Option<u32> {
        let (min, max) = bounds.into_inner();
        let whole = as_number(entry.value)
            .filter(|n| n.fract() == 0.0 && (f64::from(min)..=f64::from(max)).contains(n))
            .map(|n| n as u32);
        let hint = quotes_hint(entry);
        let cause = format!("takes a whole number from {min} to {max}{hint}");
        self.expect(entry, whole, &cause)
    }

    /// Whether the entry's key can name a Rust constant. If not, reports it.
    pub fn check_name(&mut self, entry: &Entry<'_>, what: &str) -> bool {
        let is_valid = is_identifier(entry.key);
        if !is_valid {
            let name = entry.key;
            let cause = format!(
                "`{name}` cannot name a {what} in Rust; use letters, digits and `_`, and no keyword"
            );
            self.report(&entry.key_span, cause);
        }
        is_valid
    }
}

fn as_number(value: &DeValue<'_>) -> Option<f64> {
    let number = match value {
        DeValue::Integer(int) => i64::from_str_radix(int.as_str(), int.radix()).ok()? as f64,
        DeValue::Float(float) => float.as_str().parse().ok()?,
        _ => return None,
    };
    number.is_finite().then_some(number)
}

fn quotes_hint(entry: &Entry<'_>) -> &'static str {
    if entry.value.is_str() {
        ", with no quotes"
    } else {
        ""
    }
}

/// Whether Rust accepts `word` as the name of an item.
pub(super) fn is_identifier(word: &str) -> bool {
    const KEYWORDS: &str = "_ Self abstract as async await become box break const continue crate \
        do dyn else enum extern false final fn for gen if impl in let loop macro match mod move \
        mut override priv pub ref return self static struct super trait true try type typeof \
        unsafe unsized use virtual where while yield";
    word.starts_with(|c| c == '_' || unicode_ident::is_xid_start(c))
        && word.chars().all(unicode_ident::is_xid_continue)
        && !KEYWORDS.split(' ').any(|keyword| keyword == word)
}
