//! Lays a file, the environment and flags over the defaults.

use std::{collections::BTreeMap, ffi::OsString, fmt, path::Path, time::Duration};

use clap::{Arg, ArgAction, ArgMatches, Command};
use tickwire_schema::spelling::{nearest, suggestion};

use super::{
    Error, file,
    setting::{Kind, Setting, Value, Written},
};
use crate::Config;

/// The setting that names the file.
const FILE: &str = "config";
const PRINT: &str = "print-settings";
/// The settings of the link simulator start with this, which their flags may leave out.
const LINK: &str = "link-";
/// A file with more is not a file of settings.
const MAX_MISTAKES: usize = 20;

/// Every setting's value, from [`Options::parse`](super::Options::parse).
///
/// The methods that take a name panic if no setting of that name and kind was declared.
#[derive(Clone)]
pub struct Settings {
    declared: Vec<Setting>,
    /// Those that are not left at their defaults, each with where it was given.
    given: BTreeMap<&'static str, (Value, String)>,
    pub(super) displaced: Vec<Setting>,
    pub(super) config: Config,
    pub(super) agones_port: Option<u16>,
}

/// What tells one program's settings from another's.
pub(super) struct Program<'a> {
    pub(super) name: &'a str,
    pub(super) about: &'a str,
    /// What its environment variables start with.
    pub(super) prefix: &'static str,
}

impl Settings {
    /// The session's settings.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The value of a [`Setting::switch`].
    #[track_caller]
    pub fn switch(&self, name: &str) -> bool {
        match self.value(name) {
            Value::Switch(is_on) => *is_on,
            _ => panic!("the setting `{name}` is not a switch"),
        }
    }

    /// The value of a [`Setting::number`].
    #[track_caller]
    pub fn number(&self, name: &str) -> f64 {
        match self.value(name) {
            Value::Number(number) => *number,
            _ => panic!("the setting `{name}` is not a number"),
        }
    }

    /// The value of a [`Setting::integer`].
    #[track_caller]
    pub fn integer(&self, name: &str) -> u32 {
        self.number(name) as u32
    }

    /// The value of a [`Setting::text`] or [`Setting::choice`].
    #[track_caller]
    pub fn text(&self, name: &str) -> &str {
        match self.value(name) {
            Value::Text(text) => text,
            Value::None => "",
            _ => panic!("the setting `{name}` is not a text"),
        }
    }

    /// These with Tickwire's own, at their defaults, in place of the game's that have taken their names.
    pub(super) fn of_tickwire(&self) -> Self {
        let mut settings = self.clone();
        for own in &self.displaced {
            settings.given.remove(own.name);
            settings.declared.retain(|it| it.name != own.name);
            settings.declared.push(own.clone());
        }
        settings
    }

    pub(super) fn time(&self, name: &str) -> Duration {
        let time =
            Duration::try_from_secs_f64(self.number(name) * self.find(name).seconds_in_unit());
        time.unwrap_or(Duration::MAX)
    }

    pub(super) fn some_text(&self, name: &str) -> Option<&str> {
        Some(self.text(name)).filter(|text| !text.is_empty())
    }

    pub(super) fn list(&self, name: &str) -> &[String] {
        match self.value(name) {
            Value::List(items) => items,
            _ => &[],
        }
    }

    pub(super) fn is_some(&self, name: &str) -> bool {
        *self.value(name) != Value::None
    }

    /// Rewrites a text, if it was given.
    pub(super) fn change_text(&mut self, name: &str, change: impl FnOnce(&str) -> String) {
        if let Some((Value::Text(text), _)) = self.given.get_mut(name) {
            *text = change(text);
        }
    }

    pub(super) fn is_given(&self, name: &str) -> bool {
        self.given.contains_key(self.find(name).name)
    }

    /// The names of those that were given.
    pub(super) fn given(&self) -> impl Iterator<Item = &'static str> {
        self.given.keys().copied()
    }

    /// A mistake in a setting's value, with its place.
    pub(super) fn mistake(&self, name: &str, cause: impl fmt::Display) -> Error {
        let place = self.given.get(name).map_or("default", |(_, place)| place);
        Error::Settings(vec![format!("{place}: `{name}`: {cause}")])
    }

    #[track_caller]
    fn find(&self, name: &str) -> &Setting {
        let Some(setting) = self.declared.iter().find(|setting| setting.name == name) else {
            panic!("no setting is named `{name}`");
        };
        setting
    }

    #[track_caller]
    fn value(&self, name: &str) -> &Value {
        let default = &self.find(name).default;
        self.given.get(name).map_or(default, |(value, _)| value)
    }

    /// Reads every layer, and has `finish` check the values together. `flags` leaves out the
    /// program's own name.
    pub(super) fn read(
        program: &Program<'_>,
        mut declared: Vec<Setting>,
        flags: Vec<OsString>,
        environment: &[(String, String)],
        finish: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        declared.insert(0, file_setting());
        let flags = command(program, &declared).try_get_matches_from(flags);
        let flags = flags.map_err(|error| match error.to_string().strip_prefix("error: ") {
            Some(text) => Error::Settings(vec![text.trim_end().to_owned()]),
            None => Error::Answered(error.to_string()),
        })?;
        let mut settings = Self {
            declared,
            given: BTreeMap::new(),
            displaced: Vec::new(),
            config: Config::default(),
            agones_port: None,
        };
        // The highest layer comes first, since it may name the file.
        let mut mistakes = Vec::new();
        settings.read_flags(&flags, &mut mistakes);
        settings.read_environment(program.prefix, environment, &mut mistakes);
        if let Some(path) = settings.some_text(FILE).map(str::to_owned) {
            settings.read_file(Path::new(&path), &mut mistakes);
        }
        if !mistakes.is_empty() {
            return Err(Error::Settings(mistakes));
        }
        finish(&mut settings)?;
        if flags.get_flag(PRINT) {
            return Err(Error::Answered(settings.to_string()));
        }
        Ok(settings)
    }
}

/// A line for each setting but the file's name. Secrets are hidden.
impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.declared.iter().skip(1).try_for_each(|setting| {
            let value = setting.show(self.value(setting.name));
            writeln!(f, "{} = {value}", setting.name)
        })
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Settings").field(&self.to_string()).finish()
    }
}

pub(super) fn file_setting() -> Setting {
    Setting::new(FILE, Kind::Path, "A TOML or YAML file of these settings")
}

fn command(program: &Program<'_>, declared: &[Setting]) -> Command {
    let args = declared.iter().map(|setting| {
        let flag = setting.flag();
        let short = flag.strip_prefix(LINK).map(str::to_owned);
        let short = short.filter(|short| declared.iter().all(|other| other.flag() != *short));
        let arg = Arg::new(setting.name)
            .long(flag)
            .visible_aliases(short)
            .value_name(setting.placeholder())
            .help(setting.describe());
        match setting.kind {
            Kind::Switch => {
                (arg.num_args(0..=1).require_equals(true)).default_missing_value("true")
            }
            Kind::List | Kind::Paths => arg.action(ArgAction::Append),
            _ => arg.allow_negative_numbers(true),
        }
    });
    let print = Arg::new(PRINT).long(PRINT).action(ArgAction::SetTrue);
    Command::new(program.name.to_owned())
        .about(program.about.to_owned())
        .no_binary_name(true)
        .args_override_self(true)
        .args(args)
        .arg(print.help("Check the settings, print them and exit"))
        .after_help(format!(
            "A flag such as --log-level is also the key log_level in the file, and the variable \
             {}LOG_LEVEL.\nFlags outrank variables, and variables the file.",
            program.prefix
        ))
}

/// The layers. Each adds to `mistakes` and goes on, so that one run reports them all.
impl Settings {
    fn read_flags(&mut self, flags: &ArgMatches, mistakes: &mut Vec<String>) {
        for setting in self.declared.clone() {
            if let Some(values) = flags.get_many::<String>(setting.name) {
                let written = Written::One(values.cloned().collect::<Vec<_>>().join(","));
                let place = format!("--{}", setting.flag());
                mistakes.extend(self.give(&setting, written, place, Path::new("")).err());
            }
        }
    }

    fn read_environment(
        &mut self,
        prefix: &str,
        environment: &[(String, String)],
        mistakes: &mut Vec<String>,
    ) {
        for (variable, text) in environment {
            let Some(key) = variable.strip_prefix(prefix) else {
                continue;
            };
            // Kubernetes sets variables like these for every service, whatever its name.
            let is_of_a_service = key.split('_').any(|it| matches!(it, "PORT" | "SERVICE"));
            if let Some(setting) = self.named(key) {
                let (written, place) = (Written::One(text.clone()), variable.clone());
                mistakes.extend(self.give(&setting, written, place, Path::new("")).err());
            } else if !is_of_a_service {
                // One that is like no setting is another program's.
                mistakes.extend(nearest(key, &self.names()).map(|name| {
                    let meant = name.to_uppercase();
                    format!("{variable}: there is no such setting; did you mean `{prefix}{meant}`?")
                }));
            }
        }
    }

    fn read_file(&mut self, path: &Path, mistakes: &mut Vec<String>) {
        let entries = match file::read(path) {
            Ok(entries) => entries,
            Err(mistake) => return mistakes.push(mistake),
        };
        let (mut lines, folder) = (BTreeMap::new(), path.parent().unwrap_or(path));
        for file::Entry { key, value, line } in entries {
            let place = format!("{}:{line}", path.display());
            if mistakes.len() >= MAX_MISTAKES {
                return mistakes.push(format!("{place}: the rest was not checked"));
            }
            let value = match value {
                Some(value) => value,
                // `allow = {}` is an empty list to whoever wrote it.
                None if self.named(&key).is_some_and(|it| it.is_list()) => {
                    Written::Many(Vec::new())
                }
                None => continue,
            };
            let section = format!("{key}_");
            if matches!(&value, Written::One(text) if text.is_empty())
                && self.named(&key).is_none()
                && self.names().iter().any(|name| name.starts_with(&section))
            {
                // A section of a YAML file, with nothing in it.
                continue;
            }
            let Some(setting) = self.named(&key).filter(|setting| setting.name != FILE) else {
                let advice = self.advise(&key);
                mistakes.push(format!("{place}: there is no setting `{key}`; {advice}"));
                continue;
            };
            if let Some(first) = lines.insert(setting.name, line) {
                mistakes.push(format!("{place}: `{key}` is also set on line {first}"));
            }
            mistakes.extend(self.give(&setting, value, place, folder).err());
        }
    }

    /// A key may be right but for its section, as when it is written below one in TOML.
    fn advise(&self, key: &str) -> String {
        let names = &self.names()[1..];
        let inner = key.split_once('_').and_then(|(_, inner)| self.named(inner));
        let outer = names.iter().find(|name| name.ends_with(&format!("_{key}")));
        match (inner, outer) {
            (Some(Setting { name, .. }), _) => {
                format!("did you mean `{name}`, outside any section?")
            }
            (_, Some(name)) => format!("did you mean `{name}`?"),
            _ => suggestion(key, names),
        }
    }

    /// Checks a value, and keeps it unless a higher layer has given one. A path starts at `folder`.
    fn give(
        &mut self,
        setting: &Setting,
        written: Written,
        place: String,
        folder: &Path,
    ) -> Result<(), String> {
        let wrong = |cause| format!("{place}: `{}` {cause}", setting.name);
        let mut value = setting.read(written).map_err(wrong)?;
        let locate = |text: &mut String| *text = folder.join(&text).display().to_string();
        match (&setting.kind, &mut value) {
            (Kind::Path, Value::Text(path)) => locate(path),
            (Kind::Paths, Value::List(paths)) => paths.iter_mut().for_each(locate),
            _ => {}
        }
        self.given.entry(setting.name).or_insert((value, place));
        Ok(())
    }

    fn named(&self, key: &str) -> Option<Setting> {
        let name = key.trim().to_lowercase().replace(['-', '.'], "_");
        self.declared.iter().find(|it| it.name == name).cloned()
    }

    fn names(&self) -> Vec<&'static str> {
        self.declared.iter().map(|it| it.name).collect()
    }
}
