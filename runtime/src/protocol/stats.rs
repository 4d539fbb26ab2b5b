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
    /// The share of the server's datagrams that were lost, over the last whole second.
    pub loss: f32,
    /// How many times a second there was state to send or receive, over the last whole second.
    pub state_rate: f32,
    /// How long ago the server sent the newest state that the client is known to have. It counts
    /// word that nothing has changed, which an idle world sends ten times a second.
    pub state_age: Duration,
    /// How far the client's view of others trails the typical arrival of state. The client only.
    pub view_delay: Duration,
    /// How long a typical input reaches the server before its tick.
    pub input_lead: Duration,
    /// Datagrams of state that came after both a newer one and the view had passed them.
    pub stale_drops: u64,
    /// How many times the server disagreed with the client's prediction of an entity that it owns.
    pub corrections: u64,
    /// The same for the rest of its predicted set. The client only.
    pub set_corrections: u64,
    /// The ticks that the server has run since the client's first input. The server only.
    pub inputs_due: u64,
    /// Those of them whose input had not arrived, and was guessed. The server only.
    pub inputs_late: u64,
    /// Bytes that this end sent.
    pub bytes_sent: u64,
    /// Bytes that this end received.
    pub bytes_received: u64,
    /// Those of the bytes sent that were voice.
    pub voice_bytes_sent: u64,
    /// Those of the bytes received that were voice.
    pub voice_bytes_received: u64,
    /// The client's datagrams of voice that were over the rate limit. The server only.
    pub voice_dropped: u64,
    /// Bits of entity state, spawns, despawns and changes of owner that the server sent or the
    /// client received, without packet headers. It stands still while the world does.
    pub state_bits: u64,
    /// Received calls that were refused because the sender does not own the entity, and messages
    /// that were because players may not message each other.
    pub calls_refused: u64,
    /// Received calls that were dropped because their entity is absent, or because a newer call
    /// on their sequenced channel had come.
    pub calls_dropped: u64,
    /// Inputs that the server refused because they were stamped too far in the future.
    pub inputs_refused: u64,
    /// Writes of owner-written fields that came after a newer one, or after the server had
    /// overruled them or taken the entity away. The server only.
    pub stale_writes: u64,
    /// The bytes of state a second that the link is thought to carry. The server only.
    pub state_budget: u64,
    /// The sends on which an [overloaded](crate::Load) server left out the client's state, or that of far
    /// things. The server only.
    pub sends_shed: u64,
    /// What the client was not told of, as of the last send. The server only.
    pub withheld: Withheld,
}

/// How many entities each rule is keeping from one peer. A rig counts as one, under the first rule
/// that hides it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Withheld {
    /// By [`Relevance::Withheld`](crate::Relevance::Withheld).
    pub by_override: u32,
    /// By [`Interest::radius`](crate::Interest::radius), or for want of a viewpoint.
    pub by_radius: u32,
    /// By the `visible_if` of their struct.
    pub by_condition: u32,
    /// By line of sight.
    pub by_sight: u32,
    /// The fields that a `visible_if` hides, in the entities that the peer is told of.
    pub fields: u32,
}
