//! What a session tells the game's main loop.

use thiserror::Error;

use crate::{
    protocol::{AnyId, PeerId, Reason},
    transport::LobbyCode,
    wire::{Rules, Violation},
};

/// Something that happened in a session. [`Session::events`](crate::Session::events) yields them.
///
/// ```
/// # use tickwire::{Bare, prelude::*};
/// let mut net = Session::offline(Bare, Config::default());
/// while !net.events().any(|event| event == Event::Joined) {
///     net.update();
/// }
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// This machine's player has joined, and holds the world as it was at that moment.
    Joined,
    /// This machine's player was refused, or is no longer connected.
    Disconnected(Reason),
    /// This machine's player has lost the link, and the session is trying to get their place back.
    Resuming,
    /// They have it back. Every entity has despawned and spawned again since, under the same id.
    /// Those who joined or left meanwhile have had their events.
    Resumed,
    /// The server that this player is resuming with has been restarted from a [save](mod@crate::save), which may be older than
    /// what they last saw. The calls and messages that were under way are lost.
    ServerRestarted,
    /// The player is resuming with [another host](crate::Config::host_migration), which may be this machine.
    HostChanged {
        /// Its player. A dedicated server has none.
        host: Option<PeerId>,
        /// How much of the play that this player saw is undone. It is zero if the last host left on purpose.
        lost: std::time::Duration,
    },
    /// A [save](mod@crate::save) is on the disk.
    Saved,
    /// A peer's link has dropped, and its place is being kept. Only the server's machine is told.
    PeerAway(PeerId),
    /// A peer that was away is back. Only the server's machine is told.
    PeerResumed(PeerId),
    /// The relay has given this host or server a lobby.
    LobbyOpened(LobbyCode),
    /// The relay has refused this host or server, or is out of reach. It is asked again, and may
    /// then give another code.
    LobbyClosed(Reason),
    /// A peer is on the roster: one that just joined, or was there before this one.
    PeerJoined(PeerId),
    /// A peer is off the roster.
    PeerLeft {
        /// Who left.
        peer: PeerId,
        /// Why. Only the server's machine is told.
        reason: Option<Reason>,
    },
    /// An entity appeared. The game is the first.
    Spawned(AnyId),
    /// An entity disappeared: it despawned, or is no longer relevant to this client.
    Despawned(AnyId),
    /// The server began to tell this client of an authored entity, which is now up to date.
    Thawed(AnyId),
    /// An authored entity is no longer relevant to this client, and stays as it is.
    Frozen(AnyId),
    /// The layer of this name was loaded.
    LayerLoaded(String),
    /// The layer of this name was unloaded.
    LayerUnloaded(String),
    /// The server made a spawn that this client predicted, and the entity has the server's id now.
    Confirmed {
        /// The id that it was spawned with here, which still resolves to it.
        provisional: AnyId,
        /// Its id from now on.
        id: AnyId,
    },
    /// The game did something that Tickwire refused or corrected.
    Warning(Warning),
}

/// A mistake in the game's own code that types cannot catch. Each is also logged with `tracing`.
///
/// An `item` names the place, such as `Player.name` or `Player.say(text)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Error)]
#[non_exhaustive]
pub enum Warning {
    /// A value was over `field_bytes` or `rpc_bytes` in the schema's `[limits]`, or an input, an
    /// unreliable call or a `with_input` call did not fit a datagram. Nothing of it was sent.
    #[error("{item} is {bytes} bytes, over the limit of {limit}, so it was not sent")]
    TooLarge {
        /// The field or argument.
        item: String,
        /// Its encoded size.
        bytes: usize,
        /// The most that is allowed.
        limit: usize,
    },
    /// A value was nested deeper than `depth` in the schema's `[limits]`. It was not sent.
    #[error("{item} is nested deeper than the limit of {limit}, so it was not sent")]
    TooDeep {
        /// The field or argument.
        item: String,
        /// The deepest nesting that is allowed.
        limit: u32,
    },
    /// A client's input or argument held NaN or an infinity. It was not sent.
    #[error("{item} holds a number that is not finite, so it was not sent")]
    NonFinite {
        /// The input or argument.
        item: String,
    },
    /// A value under the `Serde` codec could not be encoded. It was not sent.
    #[error("{item} could not be serialized, so it was not sent: {cause}")]
    Unserializable {
        /// The field or argument.
        item: String,
        /// What serde or bitcode said.
        cause: String,
    },
    /// A value was outside its codec's range, and was sent clamped. Reported once for each item.
    #[error("{item} is outside the range of its codec, and was clamped")]
    Clamped {
        /// The field or argument.
        item: String,
    },
    /// Client code wrote a replicated field, which was put back. Reported once for each field.
    #[error("a client wrote {item}, which only the server may; the server's value was put back")]
    ClientWrite {
        /// The field.
        item: String,
    },
    /// A predicted step wrote a replicated field that is not predicted, which was put back.
    /// Reported once for each field.
    #[error(
        "a predicted step wrote {item}; mark it `#[predicted]`, or write it on the server only"
    )]
    UnpredictedWrite {
        /// The field.
        item: String,
    },
    /// A client called an RPC with `require_owner` on an entity that it does not own.
    #[error("{item} was not sent: this client does not own the entity")]
    NotOwner {
        /// The RPC.
        item: String,
    },
    /// An RPC was called on one entity with the context of another.
    #[error("{item} was not sent: it was called with another entity's context; use `cx.with`")]
    WrongContext {
        /// The RPC.
        item: String,
    },
    /// A handler panicked over what a peer had sent, and the panic was
    /// [contained](crate::Config::contain_panics). What it had changed until then stays changed.
    #[error("{item} panicked over what a player sent: {cause:?}")]
    HandlerPanicked {
        /// The RPC, or the type whose step, hook or check it was.
        item: String,
        /// Whose call, input, write or message it was. `None` for one who was asking to join.
        peer: Option<PeerId>,
        /// The panic's message.
        cause: String,
    },
    /// A [capture](crate::Session::capture) could not be written, and has stopped.
    #[error("the capture has stopped: {cause}")]
    CaptureFailed {
        /// What the writer said.
        cause: String,
    },
    /// A [replay](crate::Session::record) could not be written, and has stopped. What was written plays.
    #[error("the recording has stopped: {cause}")]
    RecordingFailed {
        /// What the writer said.
        cause: String,
    },
    /// The world could not be copied to [an heir](crate::Config::host_migration), or this machine could not take over.
    #[error("host migration has failed: {cause}")]
    MigrationFailed {
        /// Why.
        cause: String,
    },
    /// The game has a [listing](crate::Config::listing) that nobody can find.
    #[error("the game is not listed: {cause}")]
    ListingFailed {
        /// Why not.
        cause: String,
    },
    /// The world could not be [saved](mod@crate::save). The last save is still whole.
    #[error("the world was not saved: {cause}")]
    SaveFailed {
        /// Why not.
        cause: String,
    },
}

impl Warning {
    pub(crate) fn refused(item: String, violation: Violation, rules: Rules) -> Self {
        match violation {
            Violation::TooLarge { bytes } => {
                let limit = rules.limits.bytes;
                Self::TooLarge { item, bytes, limit }
            }
            Violation::TooDeep => {
                let limit = rules.limits.depth;
                Self::TooDeep { item, limit }
            }
            Violation::NonFinite => Self::NonFinite { item },
            Violation::Unserializable(cause) => Self::Unserializable { item, cause },
        }
    }

    /// The warning without the details that vary, so that repeats of it compare equal.
    pub(super) fn topic(&self) -> Self {
        let mut topic = self.clone();
        match &mut topic {
            Self::TooLarge { bytes, .. } => *bytes = 0,
            Self::Unserializable { cause, .. } => cause.clear(),
            _ => {}
        }
        topic
    }
}

/// Why a handler could not reach an entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum AccessError {
    /// The entity has despawned, or this client has not been told of it.
    #[error("the entity is absent")]
    Absent,
    /// One of the entity's handlers is running further up the stack. `later` is never busy.
    #[error("the entity is busy: one of its own handlers is running")]
    Busy,
    /// The entity's type holds no part of the type that was asked for.
    #[error("the entity has no such part")]
    NoSuchPart,
}

/// Why [`ServerCx::spawn_named`](crate::ServerCx::spawn_named) spawned nothing.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum SpawnError {
    /// The schema's `entities` has no type of this name.
    #[error("the schema lists no entity named {0:?}")]
    UnknownName(String),
    /// The type does not implement `Default`.
    #[error("{0} cannot be spawned by name, because it does not implement Default")]
    NoDefault(String),
}
