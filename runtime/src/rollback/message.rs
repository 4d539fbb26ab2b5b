//! What the match server and its peers tell each other on the reliable stream.
//!
//! Messages are saved and loaded as states are.

use std::time::Duration;

use super::{Desync, Difference, MatchConfig, MatchId, Outcome, Slot, SlotToken};
use crate::{protocol::PeerId, rollback, wire::Malformed};

/// The largest saved state.
pub(super) const MAX_STATE_BYTES: usize = 16 << 20;
/// The longest message to a client, or from one that was asked for a state.
pub(super) const MAX_DOWN_BYTES: usize = MAX_STATE_BYTES + 4096;
/// The longest message from any other client. The largest batch of orders fits.
pub(super) const MAX_UP_BYTES: usize = 160 << 10;
/// Far beyond any real match, and small enough for exact arithmetic in an `f64`.
const MAX_FRAME: u64 = 1 << 40;

pub(super) const OUT_OF_PLACE: Malformed = Malformed("a match's message is out of place");

pub(super) fn plausible(frame: u64) -> Result<u64, Malformed> {
    (frame < MAX_FRAME)
        .then_some(frame)
        .ok_or(Malformed("a frame is out of range"))
}

/// What a peer is to a match.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Standing {
    Playing(Slot),
    /// It holds the slot, and is catching up.
    Returning(Slot),
    #[default]
    Watching,
}

impl Standing {
    pub(super) fn playing(self) -> Option<Slot> {
        match self {
            Self::Playing(slot) => Some(slot),
            _ => None,
        }
    }

    pub(super) fn slot(self) -> Option<Slot> {
        match self {
            Self::Playing(slot) | Self::Returning(slot) => Some(slot),
            Self::Watching => None,
        }
    }
}

/// Something for the other side.
pub(super) enum Out<M> {
    Datagram(Vec<u8>),
    Message(M),
}

/// A saved state, and the frame that it is at.
#[rollback]
#[derive(Clone)]
pub(super) struct Snapshot {
    pub(super) frame: u64,
    pub(super) bytes: Vec<u8>,
}

/// Puts a peer into a match, in place of any that it was in. The log follows.
#[rollback]
#[derive(Clone)]
pub(super) struct Start {
    pub(super) id: MatchId,
    pub(super) kind: u16,
    pub(super) epoch: u8,
    pub(super) config: MatchConfig,
    pub(super) players: Vec<Option<PeerId>>,
    pub(super) role: Role,
    pub(super) state: Snapshot,
    /// How far the log was complete when this was sent.
    pub(super) complete: u64,
    pub(super) frame_time: Duration,
    pub(super) limit: Option<u64>,
}

#[rollback]
#[derive(Clone, Copy)]
pub(super) enum Role {
    /// It plays from the first frame, after a wait that lets the slowest link deliver this.
    Opener(Slot, SlotToken, Duration),
    /// It watches until it has caught up, and then asks for its slot.
    Returner(Slot, SlotToken),
    Spectator,
}

impl Start {
    pub(super) fn token(&self) -> Option<SlotToken> {
        match self.role {
            Role::Opener(_, token, _) | Role::Returner(_, token) => Some(token),
            Role::Spectator => None,
        }
    }
}

/// How a match ended. The log up to `frame` has been sent.
#[rollback]
#[derive(Clone, Copy)]
pub(super) struct End {
    pub(super) id: MatchId,
    pub(super) frame: u64,
    pub(super) outcome: Outcome,
    pub(super) hash: Option<u64>,
}

/// From the match server.
#[rollback]
#[derive(Clone)]
pub(super) enum Down {
    Start(Box<Start>),
    /// The peer is in no match.
    Dismiss,
    ReturnRefused(MatchId),
    /// A run of entries, with their orders.
    Log {
        slot: Slot,
        start: u64,
        run: Vec<u8>,
    },
    Orders {
        slot: Slot,
        frame: u64,
        batch: Vec<u8>,
    },
    /// The answer to [`Note::Inputs`]: the match server has the player's entries before this frame.
    Ack(u64),
    /// Who plays a slot from a frame on.
    Presence {
        slot: Slot,
        peer: Option<PeerId>,
        frame: u64,
    },
    /// The returner plays from the end of its slot's track.
    Resume,
    FrameTime(Duration),
    /// The frame at which the match is paused, if it is.
    Limit(Option<u64>),
    /// Asks for the state at a hashed frame or a keyframe, once that is confirmed.
    RequestSnapshot(u64),
    /// Asks how the peer's own state at that frame differs.
    Examine(Snapshot),
    Desync(Desync),
    Restore(Snapshot),
    End(End),
}

/// From a client.
#[rollback]
pub(super) enum Up {
    Return(SlotToken),
    /// A note on the match of this epoch.
    Note(u8, Note),
}

#[rollback]
pub(super) enum Note {
    /// A datagram, when none seem to get through.
    Inputs(Vec<u8>),
    Orders {
        frame: u64,
        batch: Vec<u8>,
    },
    Hashes(Vec<(u64, u64)>),
    /// A returner has caught up.
    Ready,
    /// The answer to [`Down::RequestSnapshot`].
    SnapshotReply {
        frame: u64,
        bytes: Option<Vec<u8>>,
    },
    /// The answer to [`Down::Examine`].
    Findings(Vec<Difference>),
    /// The answer to [`Down::Restore`]. Hashes before it are of the old state.
    Restored,
    Finished {
        frame: u64,
        outcome: Outcome,
    },
    Leave,
}
