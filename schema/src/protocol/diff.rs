//! Finds how two protocols differ, and tells a player's client.

use std::collections::{BTreeMap, BTreeSet};

/// The most differences that are spelled out. A last sentence counts the rest.
const MAX_SENTENCES: usize = 20;
/// The most characters quoted from one key or value.
const MAX_QUOTED_CHARS: usize = 200;
/// The most lines read from one description.
const MAX_LINES: usize = 65_536;

type Entries<'a> = BTreeMap<&'a str, &'a str>;

/// A line that two descriptions do not share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Difference<'a> {
    /// What the line is about, such as `field Player.health`.
    pub key: &'a str,
    /// Its value in the first, if that has it.
    pub old: Option<&'a str>,
    /// Its value in the second.
    pub new: Option<&'a str>,
}

/// The differences between two [descriptions](crate::Protocol::description), settings first.
///
/// An entity on one side only explains its own members and the other entities' kind numbers, so
/// those are left out.
pub fn differences<'a>(old: &'a str, new: &'a str) -> Vec<Difference<'a>> {
    let (old, new) = (entries(old), entries(new));
    let keys: BTreeSet<_> = old.keys().chain(new.keys()).copied().collect();
    let is_one_sided = |key: &str| old.contains_key(key) != new.contains_key(key);
    let kinds_shifted = keys.iter().any(|key| is_entity(key) && is_one_sided(key));
    let value = |entries: &Entries<'a>, key: &str| {
        let value = *entries.get(key)?;
        let after_kind = value.split_once(',').unwrap_or_default().1;
        Some(if kinds_shifted && is_entity(key) {
            after_kind
        } else {
            value
        })
    };
    let mut differences: Vec<_> = (keys.into_iter())
        .filter(|key| value(&old, key) != value(&new, key))
        .filter(|key| !entity_of(key).is_some_and(|entity| is_one_sided(&entity)))
        .map(|key| Difference {
            key,
            old: old.get(key).copied(),
            new: new.get(key).copied(),
        })
        .collect();
    differences.sort_by_key(|it| !it.key.starts_with("protocol."));
    differences
}

/// The [`differences`] as sentences for the client that holds `ours`. It is empty only if they
/// have the same lines.
///
/// `theirs` may be any text. The output is bounded and holds no control characters.
pub fn diff(ours: &str, theirs: &str) -> Vec<String> {
    let differences = differences(ours, theirs);
    let mut sentences: Vec<_> = differences
        .iter()
        .take(MAX_SENTENCES)
        .map(|it| sentence(it.key, it.old, it.new))
        .collect();
    if differences.len() > MAX_SENTENCES {
        sentences.push(format!("and {} more", differences.len() - MAX_SENTENCES));
    }
    if sentences.is_empty() && !ours.lines().eq(theirs.lines()) {
        sentences.push("the server describes its protocol in another form".to_owned());
    }
    sentences
}

fn entries(description: &str) -> Entries<'_> {
    description
        .lines()
        .take(MAX_LINES)
        .filter_map(|line| line.split_once(" = "))
        .collect()
}

fn is_entity(key: &str) -> bool {
    key.starts_with("entity ")
}

/// The key of the entity that a field or an RPC belongs to.
fn entity_of(key: &str) -> Option<String> {
    let member = key.strip_prefix("field ").or(key.strip_prefix("rpc "))?;
    let (entity, _) = member.split_once('.')?;
    Some(format!("entity {entity}"))
}

fn sentence(key: &str, here: Option<&str>, there: Option<&str>) -> String {
    let key = quote(key);
    match (here.map(quote), there.map(quote)) {
        (Some(here), Some(there)) => format!("{key} is {here} here and {there} on the server"),
        (Some(_), None) => format!("{key} exists here but not on the server"),
        (None, _) => format!("{key} exists on the server but not here"),
    }
}

/// `text`, cut to length and safe to print on a terminal.
pub(super) fn quote(text: &str) -> String {
    let mut characters = text.chars();
    let mut quoted: String = characters
        .by_ref()
        .take(MAX_QUOTED_CHARS)
        .map(|c| if c.is_control() { '?' } else { c })
        .collect();
    if characters.next().is_some() {
        quoted += "...";
    }
    quoted
}

#[cfg(test)]
mod tests {
    use super::*;

    const OURS: &str = "entity Player = kind 1\n\
                        field Player.health = u16\n\
                        protocol.tick_rate = 60\n";

    #[test]
    fn equal_descriptions_have_no_differences() {
        assert!(diff(OURS, OURS).is_empty());
        assert!(diff(OURS, &OURS.replace('\n', "\r\n")).is_empty());
    }

    #[test]
    fn changed_values_name_both_sides_with_settings_first() {
        assert_eq!(
            diff(OURS, &OURS.replace("u16", "u32").replace("60", "30")),
            [
                "protocol.tick_rate is 60 here and 30 on the server",
                "field Player.health is u16 here and u32 on the server",
            ]
        );
    }

    #[test]
    fn a_new_entity_is_one_difference() {
        let theirs =
            OURS.replace("kind 1", "kind 2") + "entity Door = kind 1\nfield Door.open = bool";
        assert_eq!(
            diff(OURS, &theirs),
            ["entity Door exists on the server but not here"]
        );
        assert_eq!(
            diff(&theirs, OURS),
            ["entity Door exists here but not on the server"]
        );
    }

    #[test]
    fn unreadable_extras_are_still_a_difference() {
        assert_eq!(diff(OURS, &format!("{OURS}noise")).len(), 1);
    }

    #[test]
    fn any_text_gives_short_printable_output() {
        let theirs: String = (0..1000)
            .map(|n| format!("{n}\x1b[2J{} = x\n", "é".repeat(1000)))
            .collect();
        let sentences = diff(OURS, &theirs);
        assert_eq!(sentences.len(), MAX_SENTENCES + 1);
        for sentence in sentences {
            assert!(sentence.chars().count() < 4 * MAX_QUOTED_CHARS);
            assert!(!sentence.contains(char::is_control));
        }
    }
}
