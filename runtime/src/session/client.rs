//! The client's half of a session: joins, shows what arrives, runs its ticks and reports back.

mod outgoing;
mod pacing;
mod receive;
mod resume;
mod simulate;
mod timeline;

use std::{collections::VecDeque, time::Duration};

use self::{pacing::Pacing, timeline::Timeline};
use super::{Arrival, Config};
use crate::{
    clock::Tick,
    messages::{
        MessageLane, MessageReceiver, MessageSender, Messages, Progress, QueuedMessage, Transfer,
    },
    prediction::{InputCalls, InputSender, Predictor, write_lags},
    protocol::{
        Batch, Handshake, LossMeter, MAIN_STREAM, PULSE_INTERVAL, Reason, ReceivedPackets, Sink,
        Stats, Tag, subticks,
    },
    replication::{Replica, WriteSender},
    rollback,
    rpc::{CallBatches, CallReader},
    transport::{ConnectionId, MAX_DATAGRAM, Transport},
    voice,
    wire::BitWriter,
    world::{Erased, Event, Status, World},
};

/// How often the server is told the counts that only a client can make.
const COUNTS_INTERVAL: Duration = Duration::from_millis(250);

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
    pub(super) replica: Replica,
    timeline: Timeline,
    pacing: Pacing,
    received_packets: ReceivedPackets,
    call_reader: CallReader,
    calls: CallBatches,
    /// The calls that wait for the id of a predicted spawn, each with the view at which it was made.
    held_calls: Vec<(f64, Erased)>,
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
    progress: VecDeque<Settling>,
    /// The newest tick on which the server's verdict on all this client's own entities is known.
    settled: Option<Tick>,
    has_ticked: bool,
    loss_meter: LossMeter,
    counts_due: Duration,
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
        Self {
            status: Status::Connecting,
            stats: Stats::default(),
            inputs: InputSender::new(registry),
            arrivals: Vec::new(),
            handshake: Handshake::new(registry, &config.content),
            pacing: Pacing::new(registry, &config),
            input_calls: InputCalls::default(),
            predictor: Predictor::new(config.correction_fade),
            progress: VecDeque::new(),
            settled: None,
            has_ticked: false,
            loss_meter: LossMeter::after(first_count),
            counts_due: Duration::ZERO,
            outbound: config.message_sender(registry, MessageLane::Client),
            inbound: MessageReceiver::new(registry, None, first_count),
            mail: VecDeque::new(),
            relayed_mail: VecDeque::new(),
            writes: WriteSender::default(),
            written: Batch::of_datagrams(),
            config,
            transport,
            connection: None,
            detail: None,
            resume: resume::Resume::default(),
            replica: Replica::new(world.code.clone()),
            timeline: Timeline::after(first_count),
            received_packets: ReceivedPackets::after(first_count),
            call_reader: CallReader::new(false, first_count),
            calls: CallBatches::new(registry, first_count),
            held_calls: Vec::new(),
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
        self.send_calls(connection);
        let sink = &mut Sink {
            transport: &mut *self.transport,
            to: connection,
            stats: &mut self.stats,
        };
        voice::speak(&mut self.world, sink, self.now);
        rollback::play(&mut self.world, self.now, sink);
        // Acknowledgements wait for the next input, if inputs are flowing.
        let is_due = input_lag.is_some()
            || (!self.inputs.is_active() && self.received_packets.has_news())
            || (self.reported_at).is_none_or(|last| self.now >= last + PULSE_INTERVAL);
        if is_due {
            self.send_report(connection, input_lag.unwrap_or(0.0));
        }
        if self.transport.backlog(connection) > self.config.backlog_bytes {
            return Err(Reason::TooSlow);
        }
        Ok(())
    }

    fn send_calls(&mut self, connection: ConnectionId) {
        self.collect_calls();
        let transport = &mut *self.transport;
        (self.world.state_mut::<Messages>().post.drain(..))
            .for_each(|queued| self.outbound.push(queued));
        let calls = self.calls.flush(transport, connection);
        let writes = (self.written).drain(|packet| transport.send_datagram(connection, packet));
        let messages = (self.outbound).flush(transport, connection, self.now, usize::MAX);
        self.stats.bytes_sent += calls + writes + messages[0] + messages[1];
    }

    /// Writes what [`Report::read`](super::Report::read) reads, and then the inputs.
    fn send_report(&mut self, connection: ConnectionId, input_lag: f64) {
        let (registry, out) = (&self.world.registry, &mut self.scratch);
        out.clear();
        Tag::Report.write(out);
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
        self.inputs.write(registry, MAX_DATAGRAM * 8, out);
        let report = out.finish();
        self.stats.bytes_sent += report.len() as u64;
        self.transport.send_datagram(connection, report);
        self.reported_at = Some(self.now);
    }

    /// Sends the calls made so far, and the disconnect message. Runs none of the game's code.
    pub(super) fn close(&mut self, reason: &Reason) {
        if let Some(connection) = self.connection.take() {
            self.release_held_calls();
            self.send_calls(connection);
            if *reason == Reason::Left {
                self.outbound.finish(&mut *self.transport, connection);
            }
            self.handshake
                .close(&mut *self.transport, connection, reason);
            self.transport.flush(self.now);
        }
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
        self.world.state_mut::<Messages>().uplink = None;
        if !matches!(
            reason,
            Reason::Left | Reason::Malformed(_) | Reason::LevelMismatch { .. }
        ) {
            // A fault in what is left changes nothing: the connection is over either way.
            let _ = self.show(Tick(u64::MAX));
        }
        if is_resuming {
            self.world.set_roster_aside();
            self.world.empty();
        } else {
            self.world.end();
        }
    }
}
