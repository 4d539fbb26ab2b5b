//! Which stream carries what, and the most that each side accepts on them.

use super::{BATCH_BYTES, TypeRegistry, packet::MAX_DETAIL_BYTES};
use crate::transport::TransportLimits;

/// The stream of the handshake, of events, and of the `Reliable` channel. Each other reliable channel
/// has the stream of its own number, and the rest follow those.
pub(crate) const MAIN_STREAM: u8 = 0;

impl TypeRegistry {
    /// The stream of every match's reliable messages.
    pub(crate) fn match_stream(&self) -> u8 {
        self.protocol.channels.len() as u8
    }

    /// The streams of reliable and of bulk messages. Those that the server passes on have their own.
    pub(crate) fn message_streams(&self, is_relayed: bool) -> [u8; 2] {
        let first = self.match_stream() + if is_relayed { 3 } else { 1 };
        [first, first + 1]
    }

    /// What a server's transport accepts: a batch of calls, or the largest single one.
    pub(crate) fn server_limits(&self) -> TransportLimits {
        TransportLimits {
            message_bytes: BATCH_BYTES + self.protocol.limits.rpc_bytes,
            streams: self.message_streams(false)[1] + 1,
        }
    }

    /// What a client's transport accepts: as above, and the largest entity or explanation.
    pub(crate) fn client_limits(&self) -> TransportLimits {
        let rows = self.kinds.iter().map(|kind| {
            let layout = kind.view(true);
            // A delta can be a little larger than the value itself.
            layout.blobs.len() * self.protocol.limits.field_bytes * 2 + layout.lanes.len() * 8
        });
        let mut limits = self.server_limits();
        limits.streams = self.message_streams(true)[1] + 1;
        limits.message_bytes += rows.max().unwrap_or(0).max(MAX_DETAIL_BYTES);
        limits
    }
}
