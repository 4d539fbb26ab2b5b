//! Compile-time checks of what one macro uses and another declares.
//!
//! Generated code calls each in a constant, so a panic here is a compile error. `#[track_caller]`
//! puts that error on the user's own token.

use crate::world::{Entity, Game};

/// The room for a message. A longer one loses its last parts.
const MAX_MESSAGE_BYTES: usize = 512;
/// A longer name is given no suggestion.
const MAX_NAME_BYTES: usize = 64;

/// What the checks need to know of an entity type.
pub struct Checks {
    is_game: bool,
    server_only: &'static [&'static str],
    client_only: &'static [&'static str],
    channels: &'static [&'static str],
}

impl Checks {
    pub(crate) const fn of<T: Entity>() -> Self {
        Self {
            is_game: T::KIND == 0,
            server_only: T::SERVER_ONLY,
            client_only: T::CLIENT_ONLY,
            channels: <T::Game as Game>::CHANNELS,
        }
    }

    /// Refuses a `#[client_only]` field in a method that runs on the server.
    #[track_caller]
    pub const fn server_may_use(&self, field: &str) {
        let cause = "` is `#[client_only]`, and this method runs on the server; \
                     use it where there is a `ClientCx`, or take the attribute off the field";
        if lists(self.client_only, field) {
            refuse(&["`", field, cause]);
        }
    }

    /// Refuses a `#[server_only]` field in a method that runs on a client.
    #[track_caller]
    pub const fn client_may_use(&self, field: &str) {
        let cause = "` is `#[server_only]`, and this method runs on the client; \
                     use it where there is a `ServerCx`, or take the attribute off the field";
        if lists(self.server_only, field) {
            refuse(&["`", field, cause]);
        }
    }

    /// Refuses a channel that the game does not have.
    #[track_caller]
    pub const fn has_channel(&self, name: &str) {
        if lists(self.channels, name) {
            return;
        }
        let start = "unknown channel `";
        match nearest(self.channels, name) {
            Some(meant) => refuse(&[start, name, "`; did you mean `", meant, "`?"]),
            None => refuse(&[
                start,
                name,
                "`; add `[channels.",
                name,
                "]` to the schema file",
            ]),
        }
    }

    /// Refuses an RPC that needs an owner, where the game's block was marked as an entity's.
    #[track_caller]
    pub const fn can_be_owned(&self) {
        assert!(
            !self.is_game,
            "no peer owns the game; mark its `impl` block `#[net_game]`"
        );
    }
}

/// Panics with `parts` end to end, since a constant cannot format.
#[track_caller]
const fn refuse(mut parts: &[&str]) -> ! {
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

const fn lists(mut names: &[&str], name: &str) -> bool {
    while let [first, rest @ ..] = names {
        if same_bytes(first.as_bytes(), name.as_bytes()) {
            return true;
        }
        names = rest;
    }
    false
}

const fn same_bytes(mut a: &[u8], mut b: &[u8]) -> bool {
    while let ([x, a_rest @ ..], [y, b_rest @ ..]) = (a, b) {
        if *x != *y {
            return false;
        }
        (a, b) = (a_rest, b_rest);
    }
    a.is_empty() && b.is_empty()
}

/// The one of `names` that `name` most likely misspells, if any is close enough.
const fn nearest<'a>(mut names: &[&'a str], name: &str) -> Option<&'a str> {
    if name.len() > MAX_NAME_BYTES {
        return None;
    }
    let (mut found, mut to_beat) = (None, name.len().div_ceil(3) + 1);
    while let [first, rest @ ..] = names {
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
        let names = ["Reliable", "Unreliable", "Maps", "Mail"];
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
