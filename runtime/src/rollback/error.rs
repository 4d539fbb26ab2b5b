//! Why something could not be done to a match.

use thiserror::Error;

use super::MatchId;
use crate::protocol::PeerId;

/// Why a match could not be started, joined or acted on.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum MatchError {
    /// A setting of the [`MatchConfig`](super::MatchConfig) is out of its range.
    #[error("`{name}` is {value}{unit}, and must be from {min} to {max}{unit}")]
    #[non_exhaustive]
    Setting {
        /// The setting.
        name: &'static str,
        /// What it was set to.
        value: u64,
        /// The least that it may be.
        min: u64,
        /// The most that it may be.
        max: u64,
        /// `" ms"`, or empty.
        unit: &'static str,
    },
    /// There are more players than [`MatchConfig::players`](super::MatchConfig::players).
    #[error("all {0} slots are taken; `MatchConfig::players` sets how many there are")]
    Full(usize),
    /// The peer is not on the roster.
    #[error("{0} is not in the session")]
    NoSuchPeer(PeerId),
    /// The peer has a slot in a match that has not ended.
    #[error("{0} already plays in {1}")]
    AlreadyPlaying(PeerId, MatchId),
    /// The match has ended, or never was.
    #[error("{0} is not running")]
    NoSuchMatch(MatchId),
    /// This machine's player has no slot in a running match that takes this type.
    #[error("this machine plays in no such match")]
    NotPlaying,
    /// The state, an input or an order is too large or too deep, or holds what cannot be sent.
    #[error("it cannot be sent: {0}")]
    Unsendable(String),
    /// 256 orders, or 1,024 inputs, are waiting for their frames already.
    #[error("too many orders or inputs are waiting")]
    QueueFull,
    /// There is no state to record from: the match has not started or this machine is in none, or a
    /// server that does not simulate has outrun its log.
    #[error("there is no state of the match to record from")]
    NothingToRecord,
    /// The text is not what a [`SlotToken`](super::SlotToken) displays as.
    #[error("a slot's token is 40 hexadecimal digits")]
    NotAToken,
}

impl MatchError {
    pub(super) fn unsendable(cause: impl ToString) -> Self {
        Self::Unsendable(cause.to_string())
    }
}
