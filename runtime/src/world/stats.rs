//! What a session counts about each connection.

use std::time::Duration;

/// Measurements of one connection, as one end sees it. Counts start when it opens.
///
/// Bytes are Tickwire's payload, its own headers included, without QUIC, UDP or IP.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// The smoothed round trip. Zero until it has been measured.
    pub round_trip: Duration,
    /// The mean deviation of the round trip.
    pub jitter: Duration,
    /// Bytes that this end sent.
    pub bytes_sent: u64,
    /// Bytes that this end received.
    pub bytes_received: u64,
    /// Bits of entity state, spawns, despawns and changes of owner that the server sent or the
    /// client received, without packet headers. It stands still while the world does.
    pub state_bits: u64,
    /// Received calls that were refused because the sender does not own the entity.
    pub calls_refused: u64,
    /// Received calls that were dropped because their entity is absent, or because a newer call
    /// on their sequenced channel had come.
    pub calls_dropped: u64,
    /// Inputs that the server refused because they were stamped too far in the future.
    pub inputs_refused: u64,
}
