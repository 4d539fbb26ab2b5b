//! The server's end of one client's connection: reads its packets, and builds those it is sent.

mod actions;
mod allowance;
mod in_order;
mod incoming;
#[cfg(quic)]
mod leftovers;
mod resume;
mod state;

use std::time::Duration;

use self::{actions::Actions, allowance::Allowance, resume::KeptCalls};
use super::overload::Rota;
use crate::{
    clock::Tick,
    config::Config,
    messages::{MessageLane, MessageReceiver, MessageSender, QueuedMessage, Relayed, Transfer},
    prediction::{InputBuffer, SetSender},
    protocol::{
        AnyId, Batch, Feedback, LoggedSink, LossMeter, MAIN_STREAM, MAX_WAIT, Options,
        PULSE_INTERVAL, PeerId, SentPackets, Stats, StreamLog, TypeRegistry, Welcome,
    },
    replication::{Publisher, Turn, WriteBuffer},
    rpc::{Call, CallBatches, CallPlace, CallReader},
    session::{Report, events::EventWriter},
    transport::{Budget, ConnectionId, Transport},
    wire::BitWriter,
    world::World,
};

/// A connection, and which of the server's transports it is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Address {
    pub(super) transport: usize,
    pub(super) connection: ConnectionId,
}

/// The server's state for one connected client: its acks, input buffer, budget and rate limits.
pub(super) struct ClientConnection {
    pub(super) peer: PeerId,
    pub(super) address: Address,
    /// Whether it has been sent the world.
    pub(super) is_introduced: bool,
    pub(super) heard_at: Duration,
    pub(super) stats: Stats,
    report: Report,
    pub(super) inputs: InputBuffer,
    pub(super) set: SetSender,
    writes: WriteBuffer,
    outbound: MessageSender,
    relayed: Relayed,
    inbound: MessageReceiver,
    actions: Actions,
    /// How many packets the main stream itself has brought. Copies in reports may be ahead of that.
    main_packets: u64,
    log: StreamLog,
    kept: KeptCalls,
    /// How many events the client is known to have run. It says so if the game has other channels.
    events_run: u64,
    /// The events that change hooks wait for, and when that last grew.
    hooks_wait: Option<(u64, Duration)>,
    has_peer_messages: bool,
    budget: Budget,
    /// The bytes that have been put on streams, and those that the transport last held.
    stream_bytes: u64,
    backlog: usize,
    /// What `stream_bytes` was then, and when that was.
    measured: (u64, Duration),
    loss_meter: LossMeter,
    sent_packets: SentPackets,
    call_reader: CallReader,
    allowance: Allowance,
    /// For the next state datagram.
    feedback: Feedback,
    /// How many ticks before this send the client's input was guessed, if that was within two sends.
    guessed: Option<u64>,
    round_trip_due: Duration,
    /// The tick and time of the sending under way, or of the last.
    tick: Tick,
    now: Duration,
    pub(super) events: EventWriter,
    calls: CallBatches,
    state: Batch,
    rota: Rota,
    /// The newest datagram before the turn under way.
    turn_began_after: u64,
    /// Whether the sending under way has a call or the like, which does not wait for the client's turn.
    pub(super) has_mail: bool,
    /// Whether the last sending had state. The next says so if it has none, lest the client extrapolate.
    had_state: bool,
    /// The client cannot tick until it has a lead, so the first does not wait for a pulse.
    has_sent_lead: bool,
}

impl ClientConnection {
    pub(super) fn new(
        registry: &TypeRegistry,
        config: &Config,
        peer: PeerId,
        address: Address,
        now: Duration,
    ) -> Self {
        let sender = |lane| config.message_sender(registry, lane);
        let interval = registry.rate.time(registry.send_interval as f64);
        let budget = |cap| Budget::new(interval, config.min_state_bytes_per_second, cap);
        Self {
            peer,
            address,
            is_introduced: false,
            heard_at: now,
            stats: Stats::default(),
            report: Report::default(),
            inputs: InputBuffer::default(),
            set: SetSender::default(),
            writes: WriteBuffer::default(),
            outbound: sender(MessageLane::Server),
            relayed: Relayed::new(sender(MessageLane::Relayed), budget(0)),
            inbound: MessageReceiver::new(registry, Some(peer), config.first_count),
            actions: Actions::default(),
            main_packets: 0,
            log: StreamLog::new(registry, true),
            kept: KeptCalls::default(),
            hooks_wait: None,
            has_peer_messages: config.has_peer_messages,
            budget: budget(config.state_bytes_per_second),
            stream_bytes: 0,
            backlog: 0,
            measured: (0, now),
            events_run: 0,
            loss_meter: LossMeter::after(config.first_count),
            had_state: false,
            has_sent_lead: false,
            sent_packets: SentPackets::after(config.first_count),
            call_reader: CallReader::new(true, config.first_count),
            allowance: Allowance::new(config, registry.protocol.limits.rpc_bytes, now),
            feedback: Feedback::default(),
            guessed: None,
            round_trip_due: now,
            tick: Tick(0),
            now,
            events: EventWriter {
                batch: Batch::of_messages(),
                count: config.first_count,
                tick: Tick(0),
            },
            calls: CallBatches::new(registry, config.first_count),
            state: Batch::of_datagrams(),
            rota: Rota::default(),
            turn_began_after: 0,
            has_mail: false,
        }
    }

    /// Takes a message that has no place among the calls: the server's own, or another player's.
    pub(super) fn push_message(&mut self, queued: QueuedMessage) {
        match queued.message.sender() {
            None => self.outbound.push(queued),
            Some(_) => self.relayed.outbound.push(queued),
        }
    }

    /// Sends the messages that the link has room for.
    pub(super) fn send_messages(&mut self, transport: &mut dyn Transport, now: Duration) {
        let (to, log) = (Some(self.address.connection), &mut self.log);
        let sink = &mut LoggedSink { transport, to, log };
        let own = self.outbound.flush(sink, now, usize::MAX);
        let relayed = self.relayed.flush(sink, now);
        let (mut on_streams, in_datagrams) = (own[0] + relayed[0], own[1] + relayed[1]);
        if let Some((stream, mut receipt)) = self.inbound.poll_receipt() {
            on_streams += receipt.finish().len() as u64;
            sink.send_message(stream, receipt.finish());
        }
        self.stream_bytes += on_streams;
        self.stats.bytes_sent += on_streams + in_datagrams;
    }

    /// Hands the transport every reliable message, before the connection closes.
    pub(super) fn finish_messages(&mut self, transport: &mut dyn Transport) {
        let (to, log) = (Some(self.address.connection), &mut self.log);
        let sink = &mut LoggedSink { transport, to, log };
        self.outbound.finish(sink);
        self.relayed.outbound.finish(sink);
    }

    /// When the link last took some of a waiting message, or none was waiting.
    pub(super) fn last_headway(&self) -> Duration {
        (self.outbound.last_headway()).min(self.relayed.outbound.last_headway())
    }

    /// The bytes that the transport holds. It is asked only now and then while the streams are idle.
    pub(super) fn backlog(&mut self, transport: &dyn Transport, now: Duration) -> usize {
        if self.backlog > 0
            || self.measured.0 != self.stream_bytes
            || now >= self.measured.1 + PULSE_INTERVAL
        {
            self.backlog = transport.backlog(self.address.connection);
            self.measured = (self.stream_bytes, now);
        }
        self.backlog
    }

    pub(super) fn transfers(&self) -> impl Iterator<Item = Transfer> {
        self.inbound
            .transfers(None)
            .chain(self.outbound.transfers())
            .chain(self.relayed.outbound.transfers())
    }

    /// Starts the sending of one tick, with the `strides` that [`Rota::advance`] takes. [`flush`](Self::flush) ends it.
    pub(super) fn begin(&mut self, world: &World, now: Duration, strides: Option<[u64; 2]>) {
        let tick = world.tick;
        (self.rota).advance(self.peer, tick.0 / world.registry.send_interval, strides);
        self.stats.sends_shed += u64::from(self.rota.turn != Turn::Whole);
        // The client's view is behind this clock, and counts its wait from there.
        (self.hooks_wait).take_if(|(_, since)| now > *since + 2 * MAX_WAIT);
        (self.tick, self.events.tick, self.now) = (tick, tick, now);
        if self.rota.turn == Turn::Skipped {
            self.poll_budgets(world);
        }
        self.feedback.consumed = self.inputs.consumed();
        self.loss_meter.poll(now, &mut self.stats);
        self.stats.state_age = now - self.sent_packets.acked_sent_at.unwrap_or(now);
        if now >= self.round_trip_due && self.sent_packets.round_trip.smoothed().is_some() {
            self.feedback.round_trip = Some((self.stats.round_trip, self.stats.jitter));
            self.round_trip_due = now + PULSE_INTERVAL;
        }
    }

    pub(super) fn send_welcome(&mut self, transport: &mut dyn Transport, world: &World) {
        let (peer, seed, tick) = (self.peer, world.seed, self.tick);
        let mut out = BitWriter::default();
        Welcome { peer, seed, tick }.write(&world.registry, &mut out);
        let bytes = out.finish();
        self.stats.bytes_sent += bytes.len() as u64;
        transport.send_message(self.address.connection, MAIN_STREAM, bytes);
    }

    /// Sends the place of the next bulk message.
    pub(super) fn push_marker(&mut self) {
        self.events.push_marker();
        self.kept.push(MAIN_STREAM, None);
    }

    /// Sends a call, behind whatever the client lacks of the state of `ids`.
    pub(super) fn push_call(
        &mut self,
        world: &World,
        publisher: &mut Publisher,
        call: &Call,
        ids: &[AnyId],
    ) {
        let registry = &world.registry;
        self.has_mail = true;
        if call.info(registry).channel == MAIN_STREAM {
            publisher.carry(world, self.peer, ids, self);
            return self.events.push_call(registry, call);
        }
        let causes = publisher.causes(world, self.peer, ids, self);
        let (tick, after) = (self.tick, self.events.count);
        let options = Options {
            has_causes: true,
            ..Options::default()
        };
        (self.calls).push(
            registry,
            call,
            Some(&CallPlace {
                tick,
                after,
                causes,
            }),
            &options,
        );
    }

    pub(super) fn flush(&mut self, transport: &mut dyn Transport) {
        let has_mail = std::mem::take(&mut self.has_mail);
        if self.rota.turn != Turn::Skipped {
            self.pulse_if_due();
        } else if !has_mail {
            // A packet costs the server more than all that is in it.
            return self.events.batch.close();
        }
        let to = self.address.connection;
        let events =
            (self.events.batch).drain(|packet| transport.send_message(to, MAIN_STREAM, packet));
        let acks = self.log.send_news(transport, to);
        let log = &mut self.log;
        let calls = acks
            + self.calls.flush(&mut LoggedSink {
                transport,
                to: Some(to),
                log,
            });
        if !self.set.packet.is_empty() {
            let frame = self.set.packet.finish();
            self.stats.bytes_sent += frame.len() as u64;
            transport.send_datagram(to, frame);
            self.set.packet.clear();
        }
        let state = (self.state).drain(|packet| transport.send_datagram(to, packet));
        self.stream_bytes += events + calls;
        self.stats.bytes_sent += events + calls + state;
    }
}
