//! One setting: its name, its kind, and how its value is read from text.

use std::{fmt, ops::RangeInclusive, time::Duration};

use tickwire_schema::spelling::suggestion;

use super::units::Unit;

/// A setting of a game's own, for [`Options::with`](super::Options::with).
///
/// One that is named `map_size` is also the flag `--map-size` and the variable `TICKWIRE_MAP_SIZE`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Setting {
    pub(super) name: &'static str,
    pub(super) help: &'static str,
    pub(super) kind: Kind,
    pub(super) default: Value,
    /// Whether a number may be `none`.
    pub(super) is_optional: bool,
    may_be_blank: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Kind {
    Switch,
    Number {
        range: RangeInclusive<f64>,
        is_whole: bool,
        unit: Unit,
    },
    Choice(&'static [&'static str]),
    /// What it is called in the help.
    Text(&'static str),
    /// Likewise, for a text that `none` clears.
    Name(&'static str),
    /// A text that is never printed.
    Secret,
    /// In a file, it is relative to that file.
    Path,
    Paths,
    List,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value {
    None,
    Switch(bool),
    Number(f64),
    Text(String),
    List(Vec<String>),
}

/// A value as it was written.
#[derive(Clone, Debug)]
pub(super) enum Written {
    One(String),
    Many(Vec<String>),
}

impl Setting {
    /// One that is off unless it is turned on.
    pub fn switch(name: &'static str, help: &'static str) -> Self {
        Self::new(name, Kind::Switch, help).or(Value::Switch(false))
    }

    /// A whole number.
    pub fn integer(
        name: &'static str,
        default: u32,
        range: RangeInclusive<u32>,
        help: &'static str,
    ) -> Self {
        let kind = Kind::Number {
            range: f64::from(*range.start())..=f64::from(*range.end()),
            is_whole: true,
            unit: Unit::NONE,
        };
        Self::new(name, kind, help).or(Value::Number(default.into()))
    }

    /// Any number.
    pub fn number(
        name: &'static str,
        default: f64,
        range: RangeInclusive<f64>,
        help: &'static str,
    ) -> Self {
        Self::measure(name, Unit::NONE, range, help).or(Value::Number(default))
    }

    /// One of a few words, of which the first is the default.
    pub fn choice(name: &'static str, words: &'static [&'static str], help: &'static str) -> Self {
        Self::new(name, Kind::Choice(words), help).or_text(words.first().copied())
    }

    /// Any text.
    pub fn text(name: &'static str, default: &str, help: &'static str) -> Self {
        Self::new(name, Kind::Text("TEXT"), help).or_text(Some(default))
    }

    pub(super) fn new(name: &'static str, kind: Kind, help: &'static str) -> Self {
        Self {
            name,
            help,
            kind,
            default: Value::None,
            is_optional: false,
            may_be_blank: true,
        }
    }

    /// A number of `unit`, which may be written after it. A time or a bandwidth may be in any of its
    /// units.
    pub(super) fn measure(
        name: &'static str,
        unit: Unit,
        range: RangeInclusive<f64>,
        help: &'static str,
    ) -> Self {
        let kind = Kind::Number {
            range,
            is_whole: false,
            unit,
        };
        Self::new(name, kind, help)
    }

    pub(super) fn address(name: &'static str, help: &'static str) -> Self {
        Self::new(name, Kind::Name("ADDRESS"), help)
    }

    pub(super) fn optional(mut self) -> Self {
        self.is_optional = true;
        self
    }

    /// For a setting that guards the server. A script's unset variable must not switch it off.
    pub(super) fn never_blank(mut self) -> Self {
        self.may_be_blank = false;
        self
    }

    pub(super) fn is_list(&self) -> bool {
        matches!(self.kind, Kind::List | Kind::Paths)
    }

    pub(super) fn or(self, default: Value) -> Self {
        Self { default, ..self }
    }

    pub(super) fn or_text(self, default: Option<&str>) -> Self {
        let default = default.filter(|text| !text.is_empty());
        self.or(default.map_or(Value::None, |text| Value::Text(text.to_owned())))
    }

    pub(super) fn or_time(self, default: Duration) -> Self {
        let number = default.as_nanos() as f64 / (self.seconds_in_unit() * 1e9);
        self.or(Value::Number(number))
    }

    pub(super) fn or_some_time(self, default: Option<Duration>) -> Self {
        match default {
            Some(default) => self.or_time(default),
            None => self.or(Value::None),
        }
    }

    pub(super) fn seconds_in_unit(&self) -> f64 {
        match &self.kind {
            Kind::Number { unit, .. } => unit.seconds(),
            _ => 1.0,
        }
    }

    pub(super) fn flag(&self) -> String {
        self.name.replace('_', "-")
    }

    pub(super) fn variable(&self, prefix: &str) -> String {
        format!("{prefix}{}", self.name.to_uppercase())
    }

    /// What the help calls its value.
    pub(super) fn placeholder(&self) -> &'static str {
        match self.kind {
            Kind::Switch => "BOOL",
            Kind::Number { .. } => "NUMBER",
            Kind::Choice(_) => "WORD",
            Kind::Text(name) | Kind::Name(name) => name,
            Kind::Secret => "SECRET",
            Kind::Path | Kind::Paths => "PATH",
            Kind::List => "A,B",
        }
    }

    /// Its help, with its default and range.
    pub(super) fn describe(&self) -> String {
        let range = match &self.kind {
            Kind::Number { range, unit, .. } => {
                format!("; {} to {} {}", range.start(), range.end(), unit.symbol)
            }
            Kind::Choice(words) => format!("; one of {}", words.join(", ")),
            _ => String::new(),
        };
        let default = self.show(&self.default);
        format!("{} [default: {default}{}]", self.help, range.trim_end())
    }

    pub(super) fn show(&self, value: &Value) -> String {
        match (&self.kind, value) {
            (Kind::Secret, Value::Text(_)) => "hidden".to_owned(),
            (Kind::Number { unit, .. }, Value::Number(number)) if unit.is_needed_by(*number) => {
                format!("{number}{}", unit.symbol)
            }
            _ => value.to_string(),
        }
    }

    /// Gives the value, or says what to write instead.
    pub(super) fn read(&self, written: Written) -> Result<Value, String> {
        // `deny = []` is plainly meant, where a blank text may be a script's unset variable.
        let is_meant = matches!((&self.kind, &written), (Kind::List, Written::Many(_)));
        if !self.may_be_blank && !is_meant && written.is_blank() {
            return Err(match self.kind {
                Kind::Secret => "is blank; give it a value, or leave it out".to_owned(),
                _ => "is blank; give it a value, or `none` to do without".to_owned(),
            });
        }
        let text = match written {
            Written::One(text) if self.is_list() => return split(&text),
            Written::Many(items) if self.is_list() => {
                return list(items.iter().map(|it| &**it));
            }
            Written::Many(_) => return Err("takes one value, not a list".to_owned()),
            Written::One(text) => text,
        };
        let text = text.trim();
        let wrong = |advice: String| format!("cannot be `{text}`; {advice}");
        match &self.kind {
            // The help shows it as a default. Any other text may really be this word.
            Kind::Path | Kind::Name(_) if text.eq_ignore_ascii_case("none") => Ok(Value::None),
            // That is how a secret that is not set is printed, and nobody means it as one.
            Kind::Secret if text.eq_ignore_ascii_case("none") => match self.may_be_blank {
                true => Ok(Value::None),
                false => Err(wrong("to do without, leave it out".to_owned())),
            },
            Kind::Number { .. }
                if self.is_optional && matches!(&*text.to_lowercase(), "" | "none") =>
            {
                Ok(Value::None)
            }
            Kind::Switch => match &*text.to_lowercase() {
                "true" | "yes" | "on" | "1" => Ok(Value::Switch(true)),
                "false" | "no" | "off" | "0" => Ok(Value::Switch(false)),
                _ => Err(wrong(suggestion(text, &["true", "false"]))),
            },
            Kind::Number {
                range,
                is_whole,
                unit,
            } => (unit.read(text, range, *is_whole).map(Value::Number)).map_err(wrong),
            Kind::Choice(words) => (words.iter())
                .find(|word| word.eq_ignore_ascii_case(text))
                .map(|&word| Value::Text(word.to_owned()))
                .ok_or_else(|| wrong(suggestion(text, words))),
            _ if text.is_empty() => Ok(Value::None),
            _ => Ok(Value::Text(text.to_owned())),
        }
    }
}

impl Written {
    fn is_blank(&self) -> bool {
        let is_blank = |text: &String| text.chars().all(|c| c == ',' || c.is_whitespace());
        match self {
            Self::One(text) => is_blank(text),
            Self::Many(items) => items.iter().all(is_blank),
        }
    }
}

/// Reads a list that is written as one text.
fn split(text: &str) -> Result<Value, String> {
    let text = text.trim();
    if text.eq_ignore_ascii_case("none") {
        return Ok(Value::List(Vec::new()));
    }
    // Taken as it stands, it would be one id that matches nobody.
    let is_enclosed = text.starts_with(['[', '"', '\'']) && text.ends_with([']', '"', '\'']);
    if is_enclosed || text.contains(';') {
        return Err(format!(
            "cannot be `{text}`; write only commas between its items, or `none`. \
             An item that really has these marks goes in a list in the file"
        ));
    }
    list(text.split([',', '\n']))
}

/// An empty list stays a list: it is not the lack of one.
fn list<'a>(items: impl Iterator<Item = &'a str>) -> Result<Value, String> {
    let items = items.map(str::trim).filter(|item| !item.is_empty());
    let check = |item: &str| match item.starts_with(['“', '‘']) {
        true => Err(format!("has curly quotes in `{item}`; leave them out")),
        false => Ok(item.to_owned()),
    };
    items.map(check).collect::<Result<_, _>>().map(Value::List)
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("none"),
            Self::List(items) if items.is_empty() => f.write_str("none"),
            Self::Switch(is_on) => is_on.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
            Self::List(items) => items.join(",").fmt(f),
        }
    }
}
