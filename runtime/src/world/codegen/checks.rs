//! Compile-time checks of what one macro uses and another declares.
//!
//! Generated code calls each in a constant, so a panic here is a compile error. `#[track_caller]`
//! puts that error on the user's own token.

use super::TypeInfo;
use crate::world::Networked;

/// The room for a message. A longer one loses its last parts.
const MAX_MESSAGE_BYTES: usize = 512;
/// A longer name is given no suggestion.
const MAX_NAME_BYTES: usize = 64;

/// What the checks need to know of an entity or a part.
pub struct Checks {
    kind: Option<u16>,
    info: &'static TypeInfo,
    channels: Channels,
}

/// Each channel's name, and whether it is reliable.
type Channels = &'static [(&'static str, bool)];

impl Checks {
    pub(crate) const fn of<T: Networked>() -> Self {
        Self {
            kind: T::KIND,
            info: T::TYPE_INFO,
            channels: T::MAY_USE,
        }
    }

    /// Refuses a `#[client_only]` field, at this path from `self`, in a method that runs on the server.
    #[track_caller]
    pub const fn server_may_use(&self, path: &[&str]) {
        let cause = "` is `#[client_only]`, and this method runs on the server; \
                     use it where there is a `ClientCx`, or take the attribute off the field";
        if let Some(field) = self.info.one_sided(path, false) {
            refuse(&["`", field, cause]);
        }
    }

    /// Refuses a `#[server_only]` field in a method that runs on a client.
    #[track_caller]
    pub const fn client_may_use(&self, path: &[&str]) {
        let cause = "` is `#[server_only]`, and this method runs on the client; \
                     use it where there is a `ServerCx`, or take the attribute off the field";
        if let Some(field) = self.info.one_sided(path, true) {
            refuse(&["`", field, cause]);
        }
    }

    /// Refuses a channel that the game does not have, or that a library's type has not asked for.
    #[track_caller]
    pub const fn has_channel(&self, name: &str) {
        if is_reliable(self.channels, name).is_some() {
            return;
        }
        let start = "unknown channel `";
        match (nearest(self.channels, name), self.kind) {
            (Some(meant), _) => refuse(&[start, name, "`; did you mean `", meant, "`?"]),
            (None, Some(_)) => refuse(&[
                start,
                name,
                "`; add `[channels.",
                name,
                "]` to the schema file",
            ]),
            (None, None) => refuse(&[
                start,
                name,
                "`; ask the game for it with `channels = [",
                name,
                "]` in the attribute on the struct",
            ]),
        }
    }

    /// Refuses a channel that may lose a call whose caller waits for the reply.
    #[track_caller]
    pub const fn can_reply_on(&self, name: &str) {
        if let Some(false) = is_reliable(self.channels, name) {
            refuse(&[
                "`",
                name,
                "` may lose a call, and its caller would wait for ever; use a reliable channel, or return nothing",
            ]);
        }
    }

    /// Refuses an RPC that needs an owner, where the game's block was marked as an entity's.
    #[track_caller]
    pub const fn can_be_owned(&self) {
        assert!(
            !matches!(self.kind, Some(0)),
            "no peer owns the game; mark its `impl` block `#[net_game]`"
        );
    }

    /// Refuses a `#[net_part]` block of an entity.
    #[track_caller]
    pub const fn is_part(&self) {
        assert!(
            self.info.is_part,
            "this type is an entity; mark its `impl` block `#[net_entity]`"
        );
    }
}

/// Refuses a `#[net_entity]` block of a part.
#[track_caller]
pub const fn is_entity(is_part: bool) {
    assert!(
        !is_part,
        "this type is a part; mark its `impl` block `#[net_part]`"
    );
}

/// Refuses a field whose type is a part, and that has no attribute.
#[track_caller]
pub const fn is_local(is_part: bool) {
    assert!(
        !is_part,
        "this field's type is a part, and none of it would be sent; add `#[part]`, \
         or keep it local with `#[server_only]` or `#[client_only]`"
    );
}

const fn is_reliable(mut channels: Channels, name: &str) -> Option<bool> {
    while let [(first, is_reliable), rest @ ..] = channels {
        if same_bytes(first.as_bytes(), name.as_bytes()) {
            return Some(*is_reliable);
        }
        channels = rest;
    }
    None
}

/// Panics with `parts` end to end, since a constant cannot format.
#[track_caller]
pub(super) const fn refuse(mut parts: &[&str]) -> ! {
    let (mut buffer, mut length) = ([0; MAX_MESSAGE_BYTES], 0);
    while let [part, rest @ ..] = parts
        && let Some((room, _)) = buffer
            .split_at_mut(length)
            .1
            .split_at_mut_checked(part.len())
    {
        room.copy_from_slice(part.as_bytes());
        (parts, length) = (rest, length + part.len());
    }
    match str::from_utf8(buffer.split_at(length).0) {
        Ok(message) => panic!("{}", message),
        Err(_) => unreachable!(),
    }
}

pub(super) const fn lists(mut names: &[&str], name: &str) -> bool {
    while let [first, rest @ ..] = names {
        if same_bytes(first.as_bytes(), name.as_bytes()) {
            return true;
        }
        names = rest;
    }
    false
}

pub(super) const fn same_bytes(mut a: &[u8], mut b: &[u8]) -> bool {
    while let ([x, a_rest @ ..], [y, b_rest @ ..]) = (a, b) {
        if *x != *y {
            return false;
        }
        (a, b) = (a_rest, b_rest);
    }
    a.is_empty() && b.is_empty()
}

/// The one of `names` that `name` most likely misspells, if any is close enough.
const fn nearest<'a>(mut names: &[(&'a str, bool)], name: &str) -> Option<&'a str> {
    if name.len() > MAX_NAME_BYTES {
        return None;
    }
    let (mut found, mut to_beat) = (None, name.len().div_ceil(3) + 1);
    while let [(first, _), rest @ ..] = names {
        let distance = edit_distance(first.as_bytes(), name.as_bytes());
        if distance < to_beat {
            (found, to_beat) = (Some(*first), distance);
        }
        names = rest;
    }
    found
}

/// The Levenshtein distance, ignoring case. `short` has at most [`MAX_NAME_BYTES`].
const fn edit_distance(mut other: &[u8], short: &[u8]) -> usize {
    const fn min(a: usize, b: usize) -> usize {
        if a < b { a } else { b }
    }
    // `row[n]` is the distance from what has been read of `other` to the first `n` bytes of `short`.
    let (mut row, mut n) = ([0; MAX_NAME_BYTES + 1], 0);
    while n < short.len() {
        n += 1;
        row[n] = n;
    }
    while let [byte, rest @ ..] = other {
        let (mut diagonal, mut n) = (row[0], 0);
        row[0] += 1;
        while n < short.len() {
            let replaced = diagonal + !byte.eq_ignore_ascii_case(&short[n]) as usize;
            diagonal = row[n + 1];
            row[n + 1] = min(replaced, min(row[n], diagonal) + 1);
            n += 1;
        }
        other = rest;
    }
    row[short.len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_finds_the_nearest_name_and_another_word_finds_none() {
        let names = ["Reliable", "Unreliable", "Maps", "Mail"].map(|it| (it, true));
        for (written, meant) in [
            ("Map", Some("Maps")),
            ("Mpas", Some("Maps")),
            ("MAIL", Some("Mail")),
            ("Unrelaible", Some("Unreliable")),
            ("reliable", Some("Reliable")),
            ("Music", None),
            (&"Maps".repeat(17), None),
        ] {
            assert_eq!(nearest(&names, written), meant, "{written}");
        }
    }

    #[test]
    fn a_message_too_long_for_its_room_keeps_its_whole_parts() {
        let long = "é".repeat(MAX_MESSAGE_BYTES);
        let payload = std::panic::catch_unwind(|| refuse(&["a ", "name ", &long])).unwrap_err();
        assert_eq!(payload.downcast_ref::<String>().unwrap(), "a name ");
    }
}
