//! What a host says of its game to those who search, and how they choose among those.

use std::collections::BTreeSet;

use thiserror::Error;

use crate::Wire;

/// A game's name and tags, for [`Config::listing`](crate::Config::listing). Anyone who has the game can read them.
#[derive(Clone, Debug, PartialEq, Eq, Wire)]
#[must_use]
pub struct Listing {
    name: String,
    tags: BTreeSet<String>,
}

/// A name or tag cannot be listed.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum ListingError {
    /// It has nothing but spaces.
    #[error("a name or tag cannot be blank")]
    Blank,
    /// It takes more than this many bytes of UTF-8.
    #[error("a name or tag is over its limit of {0} bytes")]
    TooLong(usize),
    /// It has this character, which would break the line or reorder the text around it.
    #[error("a name or tag cannot have the character {0:?}")]
    Unprintable(char),
    /// There are more than [`Listing::MAX_TAGS`].
    #[error("a game may have {} tags", Listing::MAX_TAGS)]
    TooManyTags,
}

impl Listing {
    /// The longest name, in bytes of UTF-8.
    pub const MAX_NAME_BYTES: usize = 96;
    /// The longest tag.
    pub const MAX_TAG_BYTES: usize = 32;
    /// The most tags.
    pub const MAX_TAGS: usize = 8;

    /// One with no tags. Spaces around the name are dropped.
    ///
    /// # Errors
    ///
    /// If the name is blank, too long or not one line of text.
    pub fn new(name: &str) -> Result<Self, ListingError> {
        let name = check(name, Self::MAX_NAME_BYTES)?.to_owned();
        Ok(Self {
            name,
            tags: BTreeSet::new(),
        })
    }

    /// Adds a tag, such as `pvp` or `map=docks`.
    ///
    /// # Errors
    ///
    /// As for the name, or if it is one too many.
    pub fn tag(mut self, tag: &str) -> Result<Self, ListingError> {
        self.tags
            .insert(check(tag, Self::MAX_TAG_BYTES)?.to_owned());
        match self.tags.len() {
            ..=Self::MAX_TAGS => Ok(self),
            _ => Err(ListingError::TooManyTags),
        }
    }

    /// Its name, which a stranger may have chosen.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its tags, in the order of their bytes.
    pub fn tags(&self) -> impl Iterator<Item = &str> {
        self.tags.iter().map(String::as_str)
    }

    /// Whether one that has come from elsewhere could have been made here.
    pub(crate) fn is_sound(&self) -> bool {
        Self::new(&self.name)
            .and_then(|it| self.tags().try_fold(it, Self::tag))
            .as_ref()
            == Ok(self)
    }
}

fn check(text: &str, most: usize) -> Result<&str, ListingError> {
    let is_unprintable = |c: &char| {
        c.is_control()
            || matches!(c, '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
    };
    match (text.trim(), text.trim().chars().find(is_unprintable)) {
        ("", _) => Err(ListingError::Blank),
        (text, _) if text.len() > most => Err(ListingError::TooLong(most)),
        (_, Some(character)) => Err(ListingError::Unprintable(character)),
        (text, None) => Ok(text),
    }
}

/// A listing, and what the session adds to it.
#[derive(Clone, Debug, PartialEq, Eq, Wire)]
pub(crate) struct Advert {
    /// It is equal for builds that can play together.
    pub(crate) game: u64,
    pub(crate) listing: Listing,
    pub(crate) players: u32,
    pub(crate) capacity: Option<u32>,
}

/// Which games a [search](crate::discovery::Search) is for. The default is all that this build can join, full ones too.
#[derive(Clone, Debug, Default, PartialEq, Eq, Wire)]
#[must_use]
pub struct Filter {
    name: String,
    tags: BTreeSet<String>,
    needs_room: bool,
    min_players: u32,
}

impl Filter {
    /// Only those whose name has this text, in any case.
    pub fn name(mut self, text: &str) -> Self {
        self.name = text.trim().to_lowercase();
        self
    }

    /// Only those that have this tag, and those of earlier calls.
    pub fn tag(mut self, tag: &str) -> Self {
        self.tags.insert(tag.trim().to_owned());
        self
    }

    /// Only those that are not full.
    pub fn with_room(mut self) -> Self {
        self.needs_room = true;
        self
    }

    /// Only those with at least this many players.
    pub fn min_players(mut self, count: u32) -> Self {
        self.min_players = count;
        self
    }

    /// Whether any listing could pass it. One that none could may be too long to send.
    pub(crate) fn is_possible(&self) -> bool {
        // Some letters take more bytes in lower case.
        self.name.len() <= 2 * Listing::MAX_NAME_BYTES
            && self.tags.len() <= Listing::MAX_TAGS
            && self
                .tags
                .iter()
                .all(|it| it.len() <= Listing::MAX_TAG_BYTES)
    }

    pub(crate) fn passes(&self, advert: &Advert) -> bool {
        advert.players >= self.min_players
            && (!self.needs_room || advert.capacity.is_none_or(|it| advert.players < it))
            && self.tags.is_subset(&advert.listing.tags)
            && (self.name.is_empty() || advert.listing.name.to_lowercase().contains(&self.name))
    }
}
