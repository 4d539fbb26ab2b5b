//! What outlives a connection whose client may resume: all that is reliable, in both directions.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    time::Duration,
};

use super::ClientConnection;
use crate::{
    messages::QueuedMessage,
    protocol::{AnyId, MAIN_STREAM, StreamAcks, TypeRegistry, Unacked},
    replication::{Publisher, StandIn},
    rpc::Call,
    transport::Transport,
    world::World,
};

/// The server's reliable calls that a client has not run, by channel. `None` is the place of a bulk
/// message. Their packets are not kept, since a client that resumes is sent the world afresh.
#[derive(Debug, Default)]
pub(super) struct KeptCalls {
    /// Empty unless the client can resume.
    channels: Vec<Unacked<Option<Call>>>,
    /// For each entity that they are on: how many are, and how it was when a call last read it.
    entities: BTreeMap<AnyId, (usize, Option<StandIn>)>,
    bytes: usize,
}

impl KeptCalls {
    pub(super) fn push(&mut self, channel: u8, call: Option<&Call>) {
        if let Some(kept) = self.channels.get_mut(usize::from(channel)) {
            self.bytes += size(call);
            kept.items.push_back(call.cloned());
            if let Some(call) = call.filter(|it| !it.is_reply) {
                self.entities.entry(call.entity).or_default().0 += 1;
            }
        }
    }

    fn handle_acks(&mut self, acks: &StreamAcks) {
        for (channel, kept) in (0..).zip(&mut self.channels) {
            for call in kept.handle_ack(acks.count(channel)) {
                self.bytes -= size(call.as_ref());
                if let Some(Entry::Occupied(mut entry)) = call
                    .filter(|it| !it.is_reply)
                    .map(|it| self.entities.entry(it.entity))
                {
                    entry.get_mut().0 -= 1;
                    if entry.get().0 == 0 {
                        entry.remove();
                    }
                }
            }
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
        self.kept.handle_acks(acks);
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

    /// Keeps a call that reads these `ids` until the client has run it, if it is reliable.
    pub(crate) fn keep_call(
        &mut self,
        world: &World,
        publisher: &Publisher,
        call: &Call,
        ids: &[AnyId],
    ) {
        let info = call.info(&world.registry);
        if info.delivery == tickwire_schema::Delivery::Reliable {
            self.kept.push(info.channel, Some(call));
            for &id in ids {
                if let Some((_, kept)) = self.kept.entities.get_mut(&id)
                    && let Some(stand_in) = publisher.stand_in(world, self.peer, id)
                {
                    *kept = Some(stand_in);
                }
            }
        }
    }

    /// The same for a message. One that has a place among the calls `is_marked`.
    pub(crate) fn keep_message(&mut self, queued: QueuedMessage, is_marked: bool) {
        if is_marked {
            self.kept.push(MAIN_STREAM, None);
        }
        if queued.message.kind().is_reliable() {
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

    /// Sends a client that has resumed, and has been sent the world, the calls that it has not run.
    pub(crate) fn resend_calls(&mut self, world: &World, publisher: &mut Publisher) {
        let (peer, mut lent) = (self.peer, Vec::new());
        let kept = std::mem::take(&mut self.kept);
        for (&id, (_, stand_in)) in &kept.entities {
            if let Some(stand_in) = stand_in
                .as_ref()
                .filter(|_| !publisher.is_known(world, peer, id))
            {
                publisher.lend_stand_in(peer, (id, stand_in), self);
                lent.push(id);
            }
        }
        for call in kept.channels.iter().flat_map(|it| &it.items) {
            match call {
                // It follows every row as it is now, so it needs none carried.
                Some(call) => self.push_call(world, publisher, call, &[]),
                None => self.events.push_marker(),
            }
        }
        for id in lent {
            publisher.take_back(world, peer, id, self);
        }
        self.kept = kept;
    }
}
