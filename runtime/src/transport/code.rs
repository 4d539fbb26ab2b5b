//! The letters by which a friend finds a lobby.

use std::{
    fmt::{self, Write},
    str::FromStr,
};

use thiserror::Error;

/// The letters that a relay knows a lobby by, in upper case.
pub(crate) type Letters = [u8; 5];

/// A lobby's five letters, after the letter of its relay's region if it has one.
///
/// It parses as people type it: in any case, with stray spaces and dashes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LobbyCode {
    pub(crate) region: Option<char>,
    pub(crate) letters: Letters,
}

impl LobbyCode {
    /// The leading letter of a six-letter code.
    pub fn region(&self) -> Option<char> {
        self.region
    }
}

/// A text is not a [`LobbyCode`].
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[error("a lobby code is five or six letters, with no digits")]
#[non_exhaustive]
pub struct LobbyCodeError;

impl FromStr for LobbyCode {
    type Err = LobbyCodeError;

    fn from_str(text: &str) -> Result<Self, LobbyCodeError> {
        // Chat programs turn a hyphen into other dashes, and add marks of no width.
        let is_stray = |c: char| {
            c.is_whitespace() || matches!(c, '-' | '_' | '\u{200B}'..='\u{2015}' | '\u{2212}')
        };
        let typed = text.chars().filter(|&c| !is_stray(c)).take(7);
        let letters: Option<Vec<u8>> = typed
            .map(|c| {
                c.is_ascii_alphabetic()
                    .then(|| c.to_ascii_uppercase() as u8)
            })
            .collect();
        match letters.as_deref().and_then(<[u8]>::split_last_chunk) {
            Some((region @ ([] | [_]), &letters)) => Ok(Self {
                region: region.first().map(|&letter| letter.into()),
                letters,
            }),
            _ => Err(LobbyCodeError),
        }
    }
}

impl fmt::Display for LobbyCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut letters = self.region.into_iter().chain(self.letters.map(char::from));
        letters.try_for_each(|letter| f.write_char(letter))
    }
}

impl fmt::Debug for LobbyCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "LobbyCode({self})")
    }
}
