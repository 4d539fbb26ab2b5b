//! The client's half of a session: joins, shows what arrives, runs its ticks and reports back.

/// The client's connection as a [`LoggedSink`]. A method would borrow its other fields too.
macro_rules! sink {
    ($client:ident) => {
        LoggedSink {
            transport: &mut *$client.transport,
            to: $client.connection.filter(|_| !$client.awaits_acks),
            log: &mut $client.log,
        }
    };
}

mod follow;
mod load_bot;
mod outgoing;
mod pacing;
mod receive;
mod resume;
mod simulate;
mod timeline;

use std::{collections::VecDeque, time::Duration};

use self::{load_bot::LoadBot, outgoing::Deeds, pacing::Pacing, timeline::Timeline};
use super::{Arrival, Config};
use crate::{
    clock::Tick,
    messages::{
        MessageLane, MessageReceiver, MessageSender, Messages, Progress, QueuedMessage, Transfer,
    },
    prediction::{InputCalls, InputSender, Predictor, write_lags},
    protocol::{
        BATCH_BYTES, Batch, Handshake, LoggedSink, LossMeter, MAIN_STREAM, PULSE_INTERVAL, Reason,
        ReceivedPackets, Sink, Stats, StreamLog, Tag, subticks,
    },
    replication::{Replica, WriteSender},
    rollback,
    rpc::{self, CallBatches, CallReader},
    transport::{ConnectionId, MAX_DATAGRAM, Transport, TransportKind},
    voice,
    wire::BitWriter,
    world::{Event, Status, World},
};

/// How often the server is told the counts that only a client can make.
const COUNTS_INTERVAL: Duration = Duration::from_millis(250);
/// How often it is told which events have run, so that it can forget those.
const EVENTS_INTERVAL: Duration = Duration::from_secs(1);

/// What one datagram said of the server's progress. It holds once `events` events have come.
#[derive(Clone, Copy, Debug)]
struct Settling {
    events: u64,
    /// The datagram's tick, if it left this client's own entities as they were on it.
    settled: Option<Tick>,
    consumed: Option<Tick>,
}

/// The client's end of a session: its connection, its world, and each feature's client half.
pub(super) struct Client {
    pub(super) world: World,
    pub(super) status: Status,
    pub(super) stats: Stats,
    /// The state datagrams of the latest update.
    pub(super) arrivals: Vec<Arrival>,
    config: Config,
    handshake: Handshake,
    transport: Box<dyn Transport>,
    connection: Option<ConnectionId>,
    /// The whole text of the disconnect message that is to come.
    detail: Option<Vec<u8>>,
    resume: resume::Resume,
    bot: Option<LoadBot>,
    pub(super) replica: Replica,
    timeline: Timeline,
    pacing: Pacing,
    received_packets: ReceivedPackets,
    call_reader: CallReader,
    calls: CallBatches,
    deeds: Deeds,
    log: StreamLog,
    /// Whether the server has yet to say how much it had of the last connection.
    awaits_acks: bool,
    outbound: MessageSender,
    inbound: MessageReceiver,
    /// The server's reliable and unreliable messages that the game has yet to be handed, and all
    /// those of other players.
    mail: VecDeque<QueuedMessage>,
    relayed_mail: VecDeque<QueuedMessage>,
    writes: WriteSender,
    written: Batch,
    inputs: InputSender,
    input_calls: InputCalls,
    pub(super) predictor: Predictor,
    predicted_tick: Tick,
    progress: VecDeque<Settling>,
    /// The newest tick on which the server's verdict on all this client's own entities is known.
    settled: Option<Tick>,
    has_ticked: bool,
    loss_meter: LossMeter,
    counts_due: Duration,
    events_due: Duration,
    now: Duration,
    /// When the server was last heard or, until its welcome, when the first update was.
    heard_at: Option<Duration>,
    reported_at: Option<Duration>,
    scratch: BitWriter,
}

impl Client {
    pub(super) fn new(mut world: World, config: Config, transport: Box<dyn Transport>) -> Self {
        super::features::install(&mut world);
        world.panics.are_contained = config.contains_panics();
        let (registry, first_count) = (&world.registry, config.first_count);
        let pacing = Pacing::new(registry, &config);
        Self {
            status: Status::Connecting,
            stats: Stats::default(),
            inputs: InputSender::new(registry),
            arrivals: Vec::new(),
            handshake: Handshake::new(registry, &config.content),
            input_calls: InputCalls::default(),
            predictor: Predictor::new(config.correction_fade),
            predicted_tick: Tick(0),
            progress: VecDeque::new(),
            settled: None,
            has_ticked: false,
            loss_meter: LossMeter::after(first_count),
            counts_due: Duration::ZERO,
            events_due: Duration::ZERO,
            outbound: config.message_sender(registry, MessageLane::Client),
            inbound: MessageReceiver::new(registry, None, first_count),
            mail: VecDeque::new(),
            relayed_mail: VecDeque::new(),
            writes: WriteSender::default(),
            written: Batch::of_datagrams(),
            bot: config.is_load_bot.then(LoadBot::default),
            config,
            transport,
            connection: None,
            detail: None,
            resume: resume::Resume::default(),
            replica: Replica::new(world.code.clone(), &pacing.lags),
            pacing,
            timeline: Timeline::after(first_count),
            received_packets: ReceivedPackets::after(first_count),
            call_reader: CallReader::new(false, first_count),
            calls: CallBatches::new(registry, first_count),
            deeds: Deeds::default(),
            log: StreamLog::new(registry, false),
            awaits_acks: false,
            now: Duration::ZERO,
            heard_at: None,
            reported_at: None,
            scratch: BitWriter::default(),
            world,
        }
    }

    pub(super) fn map_transport(
        mut self,
        wrap: impl FnOnce(Box<dyn Transport>) -> Box<dyn Transport>,
    ) -> Self {
        self.transport = wrap(self.transport);
        self
    }

    pub(super) fn transport_kind(&self) -> Option<TransportKind> {
        Some(self.transport.kind(self.connection?))
    }

    pub(super) fn loading(&self) -> Option<Progress> {
        self.timeline.loading().filter(|_| self.status.is_active())
    }

    pub(super) fn transfers(&self) -> impl Iterator<Item = Transfer> {
        let inbound = self.inbound.transfers(self.world.local_peer);
        let all = inbound.chain(self.outbound.transfers());
        all.filter(|_| self.status.is_active())
    }

    pub(super) fn update(&mut self, now: Duration) {
        self.now = now;
        if !self.status.is_active() || self.is_redialing() {
            return;
        }
        if let Err(reason) = self.try_update() {
            self.handle_failure(reason);
        }
        self.transport.flush(now);
    }

    fn try_update(&mut self) -> Result<(), Reason> {
        self.heard_at.get_or_insert(self.now);
        self.receive()?;
        let silence = self.now.saturating_sub(self.heard_at.unwrap_or(self.now));
        let Some(peer) = self.world.local_peer else {
            if silence > self.config.join_timeout {
                return Err(Reason::NoAnswer);
            }
            return Ok(());
        };
        if silence > self.config.timeout {
            return Err(Reason::TimedOut);
        }

        let round_trip = self.stats.round_trip;
        if let Some(position) = self.pacing.server_position(self.now, round_trip) {
            self.world.server_position = self.world.server_position.max(position);
        }
        self.stats.state_age = self.pacing.state_age(self.now, round_trip);
        self.loss_meter.poll(self.now, &mut self.stats);
        let input_lag = self.simulate()?;
        if self.world.registry.has_input_calls {
            rpc::expire(&mut self.world);
        }
        if let Some(layer) = self.world.levels_mut().mismatch.take() {
            return Err(Reason::LevelMismatch { layer });
        }
        self.world.set_round_trip(peer, Some(round_trip));
        self.send(input_lag)
    }

    fn send_hello(&mut self, connection: ConnectionId) {
        self.connection = Some(connection);
        self.scratch.clear();
        self.handshake.write_hello(&mut self.scratch);
        self.config.online.credentials.write(&mut self.scratch);
        let hello = self.scratch.finish();
        self.stats.bytes_sent += hello.len() as u64;
        self.transport.send_message(connection, MAIN_STREAM, hello);
    }

    fn send(&mut self, input_lag: Option<f64>) -> Result<(), Reason> {
        let Some(connection) = self.connection else {
            return Ok(());
        };
        self.collect_calls();
        self.send_deeds(false);
        self.send_messages();
        self.stats.bytes_sent += self.log.send_news(&mut *self.transport, connection);
        let sink = &mut Sink {
            transport: &mut *self.transport,
            to: connection,
            stats: &mut self.stats,
        };
        voice::speak(&mut self.world, sink, self.now);
        rollback::play(&mut self.world, self.now, sink);
        // Acknowledgements wait for the next input, if inputs are flowing.
        let is_due = input_lag.is_some_and(|_| self.inputs.is_active() || self.has_unacked_calls())
            || (!self.inputs.is_active() && self.received_packets.has_news())
            || (self.reported_at).is_none_or(|last| self.now >= last + PULSE_INTERVAL);
        if is_due {
            let input_lag = input_lag.filter(|_| self.inputs.is_active());
            self.send_report(None, input_lag.unwrap_or(0.0));
        }
        if sink!(self).backlog() > self.config.backlog_bytes {
            return Err(Reason::TooSlow);
        }
        Ok(())
    }

    fn send_messages(&mut self) {
        (self.world.state_mut::<Messages>().post.drain(..))
            .for_each(|queued| self.outbound.push(queued));
        let bytes = self.outbound.flush(&mut sink!(self), self.now, usize::MAX);
        self.stats.bytes_sent += bytes[0] + bytes[1];
    }

    /// Writes what [`Report::read`](super::Report::read) reads, and then the inputs. Only the last
    /// report goes on a `stream`.
    fn send_report(&mut self, stream: Option<u8>, input_lag: f64) {
        let Some(to) = self.connection else { return };
        let mut options = self.report_options();
        options.set = self.predictor.take_ack();
        if self.world.registry.has_side_calls && self.now >= self.events_due {
            self.events_due = self.now + EVENTS_INTERVAL;
            options.events = Some(self.timeline.done_count());
        }
        let (registry, out) = (&self.world.registry, &mut self.scratch);
        out.clear();
        options.write(Tag::Report, out);
        let stamp = subticks(registry.rate.ticks(self.now) - input_lag);
        out.bits(stamp.into(), 16);
        self.received_packets.write(self.now, out);
        out.golomb(self.replica.rows_arrived(), 0);
        let has_counts =
            self.now >= self.counts_due && self.stats.corrections + self.stats.stale_drops > 0;
        out.bit(has_counts);
        if has_counts {
            self.counts_due = self.now + COUNTS_INTERVAL;
            out.golomb(self.stats.corrections, 0);
            out.golomb(self.stats.stale_drops, 0);
        }
        write_lags(registry, &self.pacing.lags, out);
        let most = stream.map_or(MAX_DATAGRAM, |_| BATCH_BYTES);
        self.inputs.write(registry, most * 8, out);
        let (transport, stats) = (&mut *self.transport, &mut self.stats);
        Sink {
            transport,
            to,
            stats,
        }
        .send(stream, out.finish());
        self.reported_at = Some(self.now);
    }

    /// Sends what has been done so far, and the disconnect message. Runs none of the game's handlers.
    pub(super) fn close(&mut self, reason: &Reason) {
        let Some(connection) = self.connection else {
            return;
        };
        if *reason == Reason::Left {
            self.finish_deeds();
        }
        self.release_provisional_calls();
        self.send_deeds(true);
        self.send_messages();
        if *reason == Reason::Left {
            self.outbound.finish(&mut sink!(self));
        }
        self.connection = None;
        (self.handshake).close(&mut *self.transport, connection, reason);
        self.transport.flush(self.now);
    }

    /// Ends the connection, shows what the server had sent, and then empties the world.
    pub(super) fn disconnect(&mut self, reason: Reason) {
        if !self.status.is_active() {
            return;
        }
        tracing::info!(reason = ?reason.to_string(), "this client is disconnected");
        self.close(&reason);
        self.empty_world(&reason, false);
        (self.world.mailbox.events).push(Event::Disconnected(reason.clone()));
        self.status = match self.status {
            Status::Joined | Status::Resuming => Status::Disconnected(reason),
            _ => Status::Refused(reason),
        };
    }

    fn empty_world(&mut self, reason: &Reason, is_resuming: bool) {
        if !is_resuming {
            self.world.state_mut::<Messages>().uplink = None;
        }
        if !matches!(
            reason,
            Reason::Left | Reason::Malformed(_) | Reason::LevelMismatch { .. }
        ) {
            // A fault in what is left changes nothing: the connection is over either way.
            let _ = self.show(f64::INFINITY);
        }
        if is_resuming {
            self.keep_deeds();
            rpc::interrupt(&mut self.world);
            self.writes.set_aside(&mut self.world, &self.replica);
            self.world.set_roster_aside();
            self.world.empty();
        } else {
            self.world.end();
        }
    }
}
