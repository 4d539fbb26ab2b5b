//! What the compile-time checks know of a struct and of the parts that it holds.

use super::checks::{lists, refuse, same_bytes};

/// The runtime keeps a bit for each field that has a `visible_if`.
const MAX_CONDITIONS: usize = 64;

/// A struct, as far as constants can tell.
pub struct TypeInfo {
    /// Whether it has `#[net_part]`.
    pub is_part: bool,
    /// Whether it has `#[net_entity(library)]`.
    pub is_library: bool,
    /// The fields that client code may not touch.
    pub server_only: &'static [&'static str],
    /// The fields that server code may not touch.
    pub client_only: &'static [&'static str],
    /// Whether it lacks `#[save(skip)]`.
    pub is_saved: bool,
    /// The fields that are never sent, and do not say whether they are saved, each as `Type.field`.
    pub unmarked: &'static [&'static str],
    /// Its `#[part]` fields.
    pub parts: &'static [(&'static str, &'static TypeInfo)],
    /// How many of its own fields have a `visible_if`.
    pub conditions: usize,
    /// Its package, if that has a `server-code` feature which is off.
    pub lacks_server_code: Option<&'static str>,
}

impl TypeInfo {
    /// An entity with none of these.
    pub const PLAIN: Self = Self {
        is_part: false,
        is_library: false,
        server_only: &[],
        client_only: &[],
        is_saved: true,
        unmarked: &[],
        parts: &[],
        conditions: 0,
        lacks_server_code: None,
    };

    /// Refuses an entity in a `#[part]` field.
    #[track_caller]
    pub const fn can_be_held(&self) {
        assert!(
            self.is_part,
            "an entity cannot be a part of another; mark its struct `#[net_part]`, or hold its `Id`"
        );
    }

    /// Refuses any other type where the schema file lists `library_entities`.
    #[track_caller]
    pub const fn can_be_listed(&self, name: &str) {
        if self.is_part {
            refuse(&[
                "`",
                name,
                "` is a part, which the entity that holds it brings along; remove it from the schema file",
            ]);
        } else if !self.is_library {
            refuse(&[
                "`",
                name,
                "` is not marked `#[net_entity(library)]`; mark it so, or move it to `entities`",
            ]);
        }
    }

    /// Refuses more `visible_if` fields than there are bits for.
    #[track_caller]
    pub const fn has_room(&self) {
        assert!(
            self.all_conditions() <= MAX_CONDITIONS,
            "at most 64 fields of an entity and its parts have a `visible_if`; group some in a struct"
        );
    }

    const fn all_conditions(&self) -> usize {
        let (mut count, mut parts) = (self.conditions, self.parts);
        while let [(_, first), rest @ ..] = parts {
            (count, parts) = (count + first.all_conditions(), rest);
        }
        count
    }

    /// Refuses to serve a game that has any of these entities without its server code.
    pub(crate) const fn can_serve(mut all: &[&Self]) {
        while let [first, rest @ ..] = all {
            if let Some(package) = first.lacks_server_code {
                refuse(&[
                    "this build cannot serve or host, since it lacks the server code of `",
                    package,
                    "`; turn on that package's `server-code` feature",
                ]);
            }
            let mut parts = first.parts;
            while let [(_, part), others @ ..] = parts {
                Self::can_serve(&[part]);
                parts = others;
            }
            all = rest;
        }
    }

    /// Refuses to save a game in which any of these entities would lose a field unasked.
    pub(crate) const fn can_save(mut all: &[&Self]) {
        while let [first, rest @ ..] = all {
            if let (true, [field, ..]) = (first.is_saved, first.unmarked) {
                refuse(&[
                    "a save would lose `",
                    field,
                    "`; mark that field `#[save]`, or `#[save(skip)]` if it may be lost",
                ]);
            }
            let mut parts = first.parts;
            while let (true, [(_, part), others @ ..]) = (first.is_saved, parts) {
                Self::can_save(&[part]);
                parts = others;
            }
            all = rest;
        }
    }

    /// The field on a `path` that is only for the server, or else only for clients.
    pub(super) const fn one_sided<'a>(&self, path: &[&'a str], of_server: bool) -> Option<&'a str> {
        let (mut parts, [name, within @ ..]) = (self.parts, path) else {
            return None;
        };
        while let [(part, info), rest @ ..] = parts {
            if same_bytes(part.as_bytes(), name.as_bytes()) {
                return info.one_sided(within, of_server);
            }
            parts = rest;
        }
        let names = if of_server {
            self.server_only
        } else {
            self.client_only
        };
        if lists(names, name) { Some(name) } else { None }
    }
}
