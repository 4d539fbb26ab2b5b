//! Everything that two builds of a game must agree on to play together.

mod cursor;
mod description;
mod diff;
mod parse;

use xxhash_rust::xxh64::xxh64;

pub use self::diff::{Difference, diff, differences};
use crate::{Shape, Types};

/// The channels that every game has, by the name that `#[rpc(channel = ..)]` uses.
pub const BUILT_IN_CHANNELS: [(&str, Delivery); 3] = [
    ("Reliable", Delivery::Reliable),
    ("UnreliableSequenced", Delivery::UnreliableSequenced),
    ("Unreliable", Delivery::Unreliable),
];

/// The name of the field that counts an entity's teleports. No field of a game can have it.
pub const TELEPORTS: &str = "(teleports)";

/// The most ticks in a second.
pub const MAX_TICK_RATE: u32 = 240;
/// Beside those that are built in.
pub(crate) const MAX_CHANNELS: usize = 32;
pub(crate) const MAX_VALUE_BYTES: u32 = 4 * 1024 * 1024;
pub(crate) const MAX_DEPTH: u32 = 64;

/// A game's protocol: its schema file together with what its annotated types declare.
#[derive(Clone, Debug, PartialEq)]
pub struct Protocol {
    /// The game's name.
    pub name: String,
    /// Simulation ticks per second.
    pub tick_rate: u32,
    /// State updates per second.
    pub send_rate: u32,
    /// What a client sends each tick.
    pub input: Shape,
    /// The entity types. An index is a kind number, and the game itself comes first.
    pub entities: Vec<EntityType>,
    /// The channels that RPCs travel on.
    pub channels: Vec<Channel>,
    /// The types of rollback or lockstep match, sorted by name.
    pub matches: Vec<MatchType>,
    /// The bounds on one value.
    pub limits: Limits,
    /// The structs and enums that the shapes name.
    pub types: Types,
}

/// A `#[net_entity]` or `#[net_game]` type.
#[derive(Clone, Debug, PartialEq)]
pub struct EntityType {
    /// The type's name, without its module.
    pub name: String,
    /// The replicated fields, sorted by name.
    pub fields: Vec<Field>,
    /// The remote calls.
    pub rpcs: Vec<Rpc>,
    /// Whether it has a `#[predicted]` method.
    pub has_step: bool,
}

/// A `#[rollback]` type that the schema file lists under `[matches]`.
#[derive(Clone, Debug, PartialEq)]
pub struct MatchType {
    /// The type's name, without its module.
    pub name: String,
    /// What a player sends each frame.
    pub input: Shape,
    /// What a player may send besides.
    pub order: Shape,
    /// Each field and variant that its state reaches, with its position and type.
    pub state: Vec<(String, String)>,
}

/// A `#[replicated]` or `#[predicted]` field.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    /// The field's name, after the path of its part if it has one: `health.points`.
    pub name: String,
    /// Its type and codec.
    pub shape: Shape,
    /// Who receives it.
    pub audience: Audience,
    /// The least time between two updates, or 0 to send every change.
    pub interval_ms: u32,
    /// For a predicted field, the shape in which its owner is sent it: its type with no codec.
    pub predicted: Option<Shape>,
    /// Whether clients blend it between updates.
    pub is_interpolated: bool,
    /// Whether it is the entity's position, which may lie past the ends of its range.
    pub is_position: bool,
    /// Whether the entity's owner writes it.
    pub is_owner_written: bool,
}

/// Who receives a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// Every client that sees the entity.
    Observers,
    /// Only the client that owns the entity.
    Owner,
}

/// An `#[rpc]` method.
#[derive(Clone, Debug, PartialEq)]
pub struct Rpc {
    /// Its [`rpc_id`], unique within the entity type. A part's is XORed with the [`hash`] of its path.
    pub id: u32,
    /// The method's name, after the path of its part if it has one.
    pub name: String,
    /// Where its body runs.
    pub target: Target,
    /// Whether the server refuses it from a client that does not own the entity.
    pub require_owner: bool,
    /// Whether the entity's owner is left out of the receivers.
    pub exclude_owner: bool,
    /// Whether it travels with the caller's input, and not on its channel.
    pub with_input: bool,
    /// The name of the channel that carries it.
    pub channel: String,
    /// The name and shape of each argument, in order.
    pub arguments: Vec<(String, Shape)>,
    /// The shape of the value that its caller is sent back, if it returns one.
    pub reply: Option<Shape>,
}

/// Where an RPC's body runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// On the server.
    Server,
    /// On every client that sees the entity.
    Observers,
    /// On the client that owns the entity.
    Owner,
    /// On the clients that the caller names.
    Peers,
}

/// A named path for RPCs. Order holds within a channel, not between channels.
#[derive(Clone, Debug, PartialEq)]
pub struct Channel {
    /// The name that `#[rpc(channel = ..)]` uses.
    pub name: String,
    /// What it promises.
    pub delivery: Delivery,
}

/// What a channel promises about the calls on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// Each arrives once, in the order sent.
    Reliable,
    /// Some may be lost, and one that arrives after a newer one is dropped.
    UnreliableSequenced,
    /// Some may be lost or reordered.
    Unreliable,
}

impl Delivery {
    /// The spelling in the schema file.
    pub const fn keyword(self) -> &'static str {
        match self {
            Self::Reliable => "reliable",
            Self::UnreliableSequenced => "unreliable_sequenced",
            Self::Unreliable => "unreliable",
        }
    }

    pub(crate) fn from_keyword(word: &str) -> Option<Self> {
        let mut all = BUILT_IN_CHANNELS.into_iter().map(|(_, delivery)| delivery);
        all.find(|it| it.keyword() == word)
    }
}

/// The bounds on one value, from `[limits]` in the schema file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The most bytes in one encoded field.
    pub field_bytes: usize,
    /// The most bytes in one call's encoded arguments.
    pub rpc_bytes: usize,
    /// The deepest nesting within one value.
    pub depth: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            field_bytes: 64 * 1024,
            rpc_bytes: 64 * 1024,
            depth: 16,
        }
    }
}

impl Protocol {
    /// The hash of [`Self::description`]. Two builds play together only if theirs are equal.
    pub fn fingerprint(&self) -> u64 {
        hash(&self.description())
    }
}

/// The one hash that the protocol uses: xxh64 with a seed of zero.
pub fn hash(text: &str) -> u64 {
    xxh64(text.as_bytes(), 0)
}

/// The number that names an RPC on the wire: the low half of the xxh64 of `name(A,B)`.
///
/// The macros pass each argument's type with no spaces and with paths cut to their last segment.
pub fn rpc_id(name: &str, argument_types: impl IntoIterator<Item = impl AsRef<str>>) -> u32 {
    let types: Vec<_> = argument_types.into_iter().collect();
    let types: Vec<_> = types.iter().map(AsRef::as_ref).collect();
    hash(&format!("{name}({})", types.join(","))) as u32
}
