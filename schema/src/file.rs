//! The reader of `net.toml`.
//!
//! ```
//! use tickwire_schema::file::Schema;
//!
//! let (schema, mistakes) = Schema::read(b"[protocol]\nname = \"arena\"");
//! assert!(mistakes.is_empty());
//! assert_eq!((schema.tick_rate, schema.send_rate), (60, 30));
//! ```

mod codecs;
mod matches;
mod mistake;
mod reader;
mod sections;

use toml::de::DeTable;

pub use self::codecs::{Codec, NamedCodec, Precision, Scale};
pub use self::matches::ListedMatch;
pub use self::mistake::{Mistake, Position};
use self::reader::Reader;
use crate::text::{self, NotText};
use crate::{Channel, Limits};

/// Each costs a pass over the text, and a file with more is of some other kind.
const MAX_MISTAKES: usize = 100;

/// What a schema file says, with defaults filled in.
#[derive(Clone, Debug, PartialEq)]
pub struct Schema {
    /// The game's name.
    pub name: String,
    /// Simulation ticks per second.
    pub tick_rate: u32,
    /// State updates per second. It divides `tick_rate`.
    pub send_rate: u32,
    /// The type of a client's input.
    pub input: Option<TypePath>,
    /// The entity types, sorted by [`TypePath::name`].
    pub entities: Vec<TypePath>,
    /// The paths of those that belong to no one game, which `library_entities` lists.
    pub library_entities: Vec<String>,
    /// The codecs, sorted by name.
    pub codecs: Vec<NamedCodec>,
    /// The channels beyond the built-in ones, sorted by name.
    pub channels: Vec<Channel>,
    /// The types of match, sorted by name.
    pub matches: Vec<ListedMatch>,
    /// The bounds on one value.
    pub limits: Limits,
}

/// A Rust type that the file names, such as `weapons::Rocket`.
#[derive(Clone, Debug, PartialEq)]
pub struct TypePath {
    /// The path, as seen from the module of the `#[net_game]` struct.
    pub path: String,
    /// Where the file names it.
    pub position: Position,
}

impl TypePath {
    /// The path's last segment.
    pub fn name(&self) -> &str {
        self.path.rsplit("::").next().unwrap_or(&self.path)
    }
}

/// What a file that sets nothing would say.
impl Default for Schema {
    fn default() -> Self {
        Self {
            name: String::new(),
            tick_rate: sections::DEFAULT_TICK_RATE,
            send_rate: sections::default_send_rate(sections::DEFAULT_TICK_RATE),
            input: None,
            entities: Vec::new(),
            library_entities: Vec::new(),
            codecs: Vec::new(),
            channels: Vec::new(),
            matches: Vec::new(),
            limits: Limits::default(),
        }
    }
}

impl Schema {
    /// Reads a file's bytes, and gives its mistakes in the order they appear.
    ///
    /// The schema is valid only if there are none. Otherwise it holds what could be understood,
    /// which lets a caller go on without raising errors that merely follow from the first.
    pub fn read(bytes: &[u8]) -> (Self, Vec<Mistake>) {
        let text = match text::decode(bytes) {
            Ok(text) => text,
            Err(NotText { text, offset }) => {
                let mistake = Mistake::new(&text, offset..offset, NotText::CAUSE.to_owned());
                return (Self::default(), vec![mistake]);
            }
        };
        let (root, syntax_errors) = DeTable::parse_recoverable(&text);
        let syntax = |error| Mistake::syntax(&text, error);
        if syntax_errors.len() > MAX_MISTAKES {
            let first = syntax_errors
                .iter()
                .min_by_key(|it| it.span().map(|it| it.start));
            return (Self::default(), first.into_iter().map(syntax).collect());
        }
        let mut reader = Reader::new(&text);
        let schema = sections::read(&mut reader, root.get_ref());

        // Broken syntax garbles the values around it, so it is reported alone, once for a line.
        let mut mistakes = if syntax_errors.is_empty() {
            reader.mistakes
        } else {
            syntax_errors.iter().map(syntax).collect()
        };
        mistakes.sort_by_key(|mistake| mistake.position);
        if !syntax_errors.is_empty() {
            mistakes.dedup_by_key(|mistake| mistake.position.line);
        }
        (schema, mistakes)
    }
}
