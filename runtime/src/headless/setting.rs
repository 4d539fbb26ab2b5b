//! One setting: its name, its kind, and how its value is read from text.

use std::{fmt, ops::RangeInclusive, time::Duration};

use tickwire_schema::spelling::suggestion;

/// The units that a time may be written in, with the milliseconds in each.
const TIME_UNITS: Units = &[
    (&["ms", "msec"], 1.0),
    (&["s", "sec", "secs", "second", "seconds"], 1e3),
    (&["m", "min", "mins", "minute", "minutes"], 60e3),
    (&["h", "hour", "hours"], 3600e3),
];
/// Those of a bandwidth, with the kilobits a second in each. None could be taken for bytes.
const BANDWIDTH_UNITS: Units = &[
    (&["kbit/s", "kbit"], 1.0),
    (&["mbit/s", "mbit"], 1e3),
    (&["gbit/s", "gbit"], 1e6),
];

const ADDRESS: &str = "ADDRESS";

type Units = &'static [(&'static [&'static str], f64)];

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
}

#[derive(Clone, Debug)]
pub(super) enum Kind {
    Switch,
    Number {
        range: RangeInclusive<f64>,
        is_whole: bool,
        unit: &'static str,
    },
    Choice(&'static [&'static str]),
    /// What it is called in the help.
    Text(&'static str),
    /// A text that is never printed.
    Secret,
    /// In a file, it is relative to that file.
    Path,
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
            unit: "",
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
        Self::measure(name, "", range, help).or(Value::Number(default))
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
        let default = Value::None;
        Self {
            name,
            help,
            kind,
            default,
            is_optional: false,
        }
    }

    /// A number of `unit`, which may be written after it. A time or a bandwidth may be in any of its units.
    pub(super) fn measure(
        name: &'static str,
        unit: &'static str,
        range: RangeInclusive<f64>,
        help: &'static str,
    ) -> Self {
        let is_whole = false;
        Self::new(
            name,
            Kind::Number {
                range,
                is_whole,
                unit,
            },
            help,
        )
    }

    pub(super) fn address(name: &'static str, help: &'static str) -> Self {
        Self::new(name, Kind::Text(ADDRESS), help)
    }

    pub(super) fn optional(mut self) -> Self {
        self.is_optional = true;
        self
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

    pub(super) fn seconds_in_unit(&self) -> f64 {
        match self.kind {
            Kind::Number { unit, .. } => size_of_unit(TIME_UNITS, unit).map_or(1.0, |ms| ms / 1e3),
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
            Kind::Text(name) => name,
            Kind::Secret => "SECRET",
            Kind::Path => "PATH",
            Kind::List => "A,B",
        }
    }

    /// Its help, with its default and range.
    pub(super) fn describe(&self) -> String {
        let range = match &self.kind {
            Kind::Number { range, unit, .. } => {
                format!("; {} to {} {unit}", range.start(), range.end())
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
            _ => value.to_string(),
        }
    }

    /// Gives the value, or says what to write instead.
    pub(super) fn read(&self, written: Written) -> Result<Value, String> {
        let text = match (written, &self.kind) {
            (Written::One(text), Kind::List) => return Ok(list(text.split(','))),
            (Written::Many(items), Kind::List) => return Ok(list(items.iter().map(|it| &**it))),
            (Written::Many(_), _) => return Err("takes one value, not a list".to_owned()),
            (Written::One(text), _) => text,
        };
        let text = text.trim();
        let wrong = |advice: String| format!("cannot be `{text}`; {advice}");
        match &self.kind {
            // The help shows it as a default. Any other text may really be this word.
            Kind::Path | Kind::Text(ADDRESS) if text.eq_ignore_ascii_case("none") => {
                Ok(Value::None)
            }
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
            } => read_number(text, range, *is_whole, unit).map_err(wrong),
            Kind::Choice(words) => (words.iter())
                .find(|word| word.eq_ignore_ascii_case(text))
                .map(|&word| Value::Text(word.to_owned()))
                .ok_or_else(|| wrong(suggestion(text, words))),
            _ if text.is_empty() => Ok(Value::None),
            _ => Ok(Value::Text(text.to_owned())),
        }
    }
}

fn list<'a>(items: impl Iterator<Item = &'a str>) -> Value {
    let items = items.map(str::trim).filter(|item| !item.is_empty());
    let items: Vec<_> = items.map(str::to_owned).collect();
    if items.is_empty() {
        Value::None
    } else {
        Value::List(items)
    }
}

fn size_of_unit(units: Units, unit: &str) -> Option<f64> {
    let unit = unit.to_ascii_lowercase();
    let found = units.iter().find(|(names, _)| names.contains(&&*unit));
    found.map(|&(_, size)| size)
}

fn read_number(
    text: &str,
    range: &RangeInclusive<f64>,
    is_whole: bool,
    unit: &str,
) -> Result<Value, String> {
    let (&least, &most) = (range.start(), range.end());
    let kind = if is_whole { "whole number" } else { "number" };
    let expected = format!("expected a {kind} from {least} to {most} {unit}");
    let expected = expected.trim_end();

    let digits = text.trim_end_matches(|c: char| c.is_ascii_alphabetic() || "%/".contains(c));
    let scale = match &text[digits.len()..] {
        suffix if suffix.is_empty() || suffix == unit => Some((1.0, 1.0)),
        suffix => [TIME_UNITS, BANDWIDTH_UNITS]
            .into_iter()
            .find_map(|units| size_of_unit(units, suffix).zip(size_of_unit(units, unit))),
    };
    let number = digits.trim().replace('_', "").parse::<f64>().ok();
    let number = number
        .zip(scale)
        .map(|(number, (from, to))| number * from / to);
    let number = number.filter(|number| number.is_finite()).ok_or(expected)?;
    let nearest = if is_whole { number.round() } else { number }.clamp(least, most);
    if nearest != number {
        return Err(format!("{expected}, and the nearest is {nearest}"));
    }
    // The addition turns a negative zero into zero.
    Ok(Value::Number(number + 0.0))
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("none"),
            Self::Switch(is_on) => is_on.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
            Self::List(items) => items.join(",").fmt(f),
        }
    }
}
