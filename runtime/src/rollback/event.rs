//! What a match tells the game's main loop.

use std::time::Duration;

use super::{Desync, Frame, MatchId, Slot};
use crate::{Wire, protocol::PeerId, rollback, world::World};

/// Something that happened in a match. [`Session::match_events`](crate::Session::match_events) and
/// [`ServerCx::match_events`](crate::ServerCx::match_events) yield them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MatchEvent {
    /// The slots are full and the match has begun, or this machine has joined it midway.
    Started,
    /// A guess at another player's input was wrong, and frames were run again.
    RolledBack {
        /// The first frame that ran again.
        to: Frame,
        /// How many did.
        frames: u32,
    },
    /// A frame is due, and cannot run until inputs arrive. It is reported once for each wait.
    Stalled {
        /// The frame.
        frame: Frame,
        /// The slot whose input is furthest behind.
        waiting_for: Slot,
    },
    /// A slot's player has gone.
    SlotLeft {
        /// The slot.
        slot: Slot,
        /// From this frame on, its input is neutral on every peer.
        frame: Frame,
    },
    /// A slot has a player again.
    SlotReturned {
        /// The slot.
        slot: Slot,
        /// The player.
        peer: PeerId,
        /// The first frame with their input.
        frame: Frame,
    },
    /// A peer's state is not the host's. Everyone in the match is told, once until it is resynced.
    Desync(Desync),
    /// This machine's state has been replaced by the host's.
    Resynced,
    /// The token given to [`Session::return_to_match`](crate::Session::return_to_match) opens no
    /// slot of a running match, this player has a slot in another, or the server has no state to send.
    ReturnRefused,
    /// This machine is no longer in the match: the server took it out, or another took its slot with
    /// its token.
    Dismissed,
    /// A recording has stopped for this reason: its writer failed, or this machine lost its place by
    /// a timeout, a return or a dropped link. What was written still plays.
    RecordingFailed(String),
    /// The match is over. No rollback can undo it.
    Ended(Outcome),
}

impl MatchEvent {
    /// The event for a slot that `peer` plays from a frame on, or that nobody does.
    pub(super) fn presence(slot: Slot, peer: Option<PeerId>, frame: u64) -> Self {
        let frame = Frame(frame);
        match peer {
            Some(peer) => Self::SlotReturned { slot, peer, frame },
            None => Self::SlotLeft { slot, frame },
        }
    }
}

/// How a match ended.
#[rollback]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Wire)]
#[non_exhaustive]
pub enum Outcome {
    /// A player won.
    Winner(Slot),
    /// Nobody did.
    Draw,
    /// A result that the game numbers for itself, such as the winning team.
    Custom(u32),
    /// The server called [`stop_match`](crate::ServerCx::stop_match).
    Stopped,
    /// Every player was away for [`MatchConfig::abandon_after`](super::MatchConfig::abandon_after).
    Abandoned,
    /// The server does not simulate, and no result had a majority of the players.
    Disputed,
    /// The match's rules panicked, and that was logged. The last state is as the panic left it.
    Panicked,
}

/// What a match is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Phase {
    /// It has empty slots, and has not started. Only the server sees this.
    Waiting,
    /// It is being played.
    Running,
    /// This machine is waiting for inputs.
    Stalled,
    /// This machine is far behind, and is running frames as fast as it may. Draw a progress bar.
    CatchingUp,
    /// The server has [paused](crate::ServerCx::pause_match) it.
    Paused,
    /// It is over.
    Ended(Outcome),
}

impl Phase {
    pub(super) fn outcome(self) -> Option<Outcome> {
        match self {
            Self::Ended(outcome) => Some(outcome),
            _ => None,
        }
    }
}

/// Where a match stands on this machine.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MatchInfo {
    /// The match.
    pub id: MatchId,
    /// What it is doing.
    pub phase: Phase,
    /// Who plays in each slot now.
    pub players: Vec<Option<PeerId>>,
    /// This machine's slot. `None` for a spectator, and on the server.
    pub slot: Option<Slot>,
    /// The frame of the state on view: how many steps have led to it.
    pub frame: Frame,
    /// The frames before this one can no longer change.
    pub confirmed: Frame,
    /// The frame that this machine's next input is for.
    pub input_frame: Frame,
    /// How far the clock is towards the next frame, from 0 to 1, for drawing between two.
    pub fraction: f32,
    /// How long a frame lasts. A turn may have stretched.
    pub frame_time: Duration,
    /// The newest hash of a confirmed state. The last state of a finished match is always hashed,
    /// unless hashing is off.
    pub hash: Option<(Frame, u64)>,
    /// How many frames this machine is ahead of the other players. Its clock steers that to zero.
    pub advantage: f32,
    /// How many times it has rolled back.
    pub rollbacks: u64,
    /// How many times it has stalled.
    pub stalls: u64,
    /// On the server: how many packets had inputs for frames too far ahead.
    pub refused_inputs: u64,
}

/// An event in a world's mailbox, which bounds how many go unread.
struct Posted(MatchId, MatchEvent);

pub(super) fn post_events(world: &mut World, events: &mut Vec<(MatchId, MatchEvent)>) {
    if !events.is_empty() {
        let is_panic = |it: &&_| matches!(it, (_, MatchEvent::Ended(Outcome::Panicked)));
        world.panics.count += events.iter().filter(is_panic).count() as u64;
        let posted = events.drain(..).map(|(id, event)| Posted(id, event));
        world.mailbox.emitted().extend(posted);
    }
}

pub(super) fn take_events(
    world: &mut World,
) -> impl Iterator<Item = (MatchId, MatchEvent)> + use<> {
    let posted = std::mem::take(world.mailbox.emitted());
    posted.into_iter().map(|Posted(id, event)| (id, event))
}
