//! What outlives a connection whose client may resume: all that is reliable, in both directions.

use std::time::Duration;

use super::ClientConnection;
use crate::{
    messages::{MessageKind, QueuedMessage},
    protocol::{MAIN_STREAM, StreamAcks, TypeRegistry, Unacked},
    rpc::Call,
    transport::Transport,
};

/// The server's reliable calls that a client has not run, by channel. `None` is the place of a bulk
/// message. Their packets are not kept, since a client that resumes is sent the world afresh.
#[derive(Debug, Default)]
pub(super) struct KeptCalls {
    /// Empty unless the client can resume.
    channels: Vec<Unacked<Option<Call>>>,
    bytes: usize,
}

impl KeptCalls {
    pub(super) fn push(&mut self, channel: u8, call: Option<&Call>) {
        if let Some(kept) = self.channels.get_mut(usize::from(channel)) {
            self.bytes += size(call);
            kept.items.push_back(call.cloned());
        }
    }
}

fn size(call: Option<&Call>) -> usize {
    call.map_or(size_of::<Call>(), Call::size)
}

impl ClientConnection {
    pub(crate) fn allow_resume(&mut self, registry: &TypeRegistry) {
        self.log.allow_resume(registry);
        (self.kept.channels).resize_with(registry.protocol.channels.len(), Unacked::default);
    }

    pub(super) fn handle_acks(&mut self, acks: &StreamAcks) {
        self.log.handle_acks(acks);
        for (channel, kept) in (0..).zip(&mut self.kept.channels) {
            let acked = kept.handle_ack(acks.count(channel));
            self.kept.bytes -= acked.map(|it| size(it.as_ref())).sum::<usize>();
        }
    }

    /// When the link last worked in both directions.
    pub(crate) fn last_answer(&self) -> Duration {
        let unanswered = self.sent_packets.unanswered_since();
        unanswered.map_or(self.heard_at, |since| since.min(self.heard_at))
    }

    /// The memory that waits for the client's acknowledgement.
    pub(crate) fn kept_bytes(&self) -> usize {
        self.kept.bytes + self.log.bytes()
    }

    /// Keeps a call for a client that is away, if it is reliable.
    pub(crate) fn keep_call(&mut self, registry: &TypeRegistry, call: &Call) {
        let info = call.info(registry);
        if info.delivery == tickwire_schema::Delivery::Reliable {
            self.kept.push(info.channel, Some(call));
        }
    }

    /// The same for a message. One that has a place among the calls `is_marked`.
    pub(crate) fn keep_message(&mut self, queued: QueuedMessage, is_marked: bool) {
        if is_marked {
            self.kept.push(MAIN_STREAM, None);
        }
        if queued.message.kind() != MessageKind::Unreliable {
            self.push_message(queued);
        }
    }

    /// Goes on from the `last` connection, of which the client has had what `acks` says.
    pub(crate) fn resume(
        &mut self,
        last: Self,
        acks: &StreamAcks,
        transport: &mut dyn Transport,
        now: Duration,
    ) {
        (self.log, self.kept, self.actions) = (last.log, last.kept, last.actions);
        (self.outbound, self.inbound) = (last.outbound.resumed(now), last.inbound);
        self.relayed.outbound = last.relayed.outbound.resumed(now);
        self.main_packets = self.log.received.count(MAIN_STREAM);
        self.allowance = last.allowance;
        self.allowance.note_resume(now);
        self.handle_acks(acks);
        let to = self.address.connection;
        self.stream_bytes = self.log.send_acks(transport, to) + self.log.resend(transport, to);
        self.stats.bytes_sent += self.stream_bytes;
    }

    /// Takes the calls and places that are to follow the world, for a client that has resumed.
    pub(crate) fn take_kept_calls(&mut self) -> Vec<Option<Call>> {
        self.kept.bytes = 0;
        let channels = self.kept.channels.iter_mut();
        channels
            .flat_map(|it| std::mem::take(&mut it.items))
            .collect()
    }
}
