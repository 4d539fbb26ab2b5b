//! `[matches.NAME]`: the types of rollback or lockstep match.

use super::TypePath;
use super::reader::{Entry, Reader};
use super::sections::{parse_path, type_path};

const KEYS: &[&str] = &["input", "order"];

/// One `[matches.NAME]` table.
#[derive(Clone, Debug, PartialEq)]
pub struct ListedMatch {
    /// The `#[rollback]` type, which the table is named after.
    pub state: TypePath,
    /// What a player sends each frame.
    pub input: Option<TypePath>,
    /// What a player may send besides.
    pub order: Option<TypePath>,
}

pub(super) fn read(reader: &mut Reader<'_>, section: &Entry<'_>) -> Vec<ListedMatch> {
    let entries = reader.table(section, "matches.NAME").map(|it| it.entries);
    let mut matches: Vec<ListedMatch> = Vec::new();
    for entry in entries.iter().flatten() {
        let Some(listed) = one(reader, entry) else {
            continue;
        };
        let name = listed.state.name();
        match matches.iter().find(|other| other.state.name() == name) {
            Some(other) => reader.report(
                &entry.key_span,
                format!(
                    "`{}` and `{}` share a name, and the protocol knows matches by name; rename one",
                    other.state.path, listed.state.path
                ),
            ),
            None => matches.push(listed),
        }
    }
    matches.sort_by(|a, b| a.state.name().cmp(b.state.name()));
    matches
}

fn one(reader: &mut Reader<'_>, entry: &Entry<'_>) -> Option<ListedMatch> {
    let mut table = reader.table(entry, "matches.NAME")?;
    reader.check_keys(&mut table, &format!("in `[matches.{}]`", entry.key), KEYS);
    let key = Entry {
        span: entry.key_span.clone(),
        ..entry.clone()
    };
    Some(ListedMatch {
        input: table.get("input").and_then(|it| type_path(reader, it)),
        order: table.get("order").and_then(|it| type_path(reader, it)),
        state: parse_path(reader, &key, entry.key)?,
    })
}
