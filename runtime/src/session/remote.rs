//! The server's end of one client's connection: reads its packets, and builds those it is sent.

use std::time::Duration;

use super::{
    Config,
    acks::Ledger,
    calls::{CallBatches, Place},
    gauge::Gauge,
    handshake::Welcome,
    matches,
    packet::{
        Batch, EventTag, Feedback, MAIN_STREAM, NUMBER_BITS, OUT_OF_PLACE, PULSE_INTERVAL,
        SUBTICKS, Tag, subticks, write_tick,
    },
    report::{self, InputCalls},
};
use crate::{
    clock::Tick,
    prediction::InputBuffer,
    replication::{Outlet, Publisher},
    rpc::{self, Allowance, Sequencer},
    transport::{ConnectionId, Transport},
    wire::{BitReader, BitWriter, Malformed},
    world::{Blueprint, Call, PeerId, Reason, Stamp, Stats, World},
};

/// Of the inputs that first arrive together, only this many count towards the client's lead. A
/// longer run is an outage, which no lead would cover.
const MAX_LEAD_INPUTS: u64 = 6;
/// At a high tick rate this much of a run counts, so that a slow frame is not taken for an outage.
const MAX_LEAD_RUN: Duration = Duration::from_millis(100);
/// The ticks that a client may hold an acknowledgement back, waiting for its next frame or input.
const ACK_DELAY_TICKS: f64 = 2.0;

/// A connection, and which of the server's transports it is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Address {
    pub(super) transport: usize,
    pub(super) connection: ConnectionId,
}

pub(super) struct Remote {
    pub(super) peer: PeerId,
    pub(super) address: Address,
    /// Whether it has been sent the world.
    pub(super) is_introduced: bool,
    pub(super) heard_at: Duration,
    pub(super) stats: Stats,
    inputs: InputBuffer,
    gauge: Gauge,
    ledger: Ledger,
    sequencer: Sequencer,
    allowance: Allowance,
    /// For the next state datagram.
    feedback: Feedback,
    round_trip_due: Duration,
    /// The tick and time of the sending under way, or of the last.
    tick: Tick,
    now: Duration,
    events: Batch,
    event_count: u64,
    calls: CallBatches,
    state: Batch,
    /// Whether the last sending had state. The next says so if it has none, lest the client extrapolate.
    had_state: bool,
    /// The client cannot tick until it has a lead, so the first does not wait for a pulse.
    has_sent_lead: bool,
}

impl Remote {
    pub(super) fn new(
        blueprint: &Blueprint,
        config: &Config,
        peer: PeerId,
        address: Address,
        now: Duration,
    ) -> Self {
        Self {
            peer,
            address,
            is_introduced: false,
            heard_at: now,
            stats: Stats::default(),
            inputs: InputBuffer::default(),
            gauge: Gauge::default(),
            had_state: false,
            has_sent_lead: false,
            ledger: Ledger::default(),
            sequencer: Sequencer::default(),
            allowance: Allowance::new(config.calls_per_second, now),
            feedback: Feedback::default(),
            round_trip_due: now,
            tick: Tick(0),
            now,
            events: Batch::of_messages(),
            event_count: 0,
            calls: CallBatches::new(blueprint),
            state: Batch::of_datagrams(),
        }
    }

    /// Handles a message from `stream`, or else a datagram, that has waited `age` by `now`.
    pub(super) fn handle_packet(
        &mut self,
        world: &mut World,
        publisher: &mut Publisher,
        stream: Option<u8>,
        bytes: &[u8],
        now: Duration,
        age: Duration,
    ) -> Result<(), Reason> {
        self.heard_at = self.heard_at.max(now.saturating_sub(age));
        self.stats.bytes_received += bytes.len() as u64;
        let input = &mut BitReader::new(bytes);
        match (Tag::read(input)?, stream) {
            (Tag::Report, None) => self.read_report(world, publisher, now, age, input)?,
            (Tag::Calls, _) => self.read_calls(world, stream, now, input)?,
            (Tag::Match, _) => {
                return Ok(matches::handle_up(world, self.peer, stream, bytes, now)?);
            }
            _ => return Err(OUT_OF_PLACE.into()),
        }
        Ok(input.finish()?)
    }

    fn read_report(
        &mut self,
        world: &mut World,
        publisher: &mut Publisher,
        now: Duration,
        age: Duration,
        input: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        let stamp = input.bits(16)? as u16;
        let on_ack = |datagram| {
            publisher.handle_ack(self.peer, datagram);
            self.gauge.count_arrival(datagram);
        };
        self.ledger.read(now.saturating_sub(age), input, on_ack)?;
        publisher.handle_rows_arrived(self.peer, input.golomb(0)?);
        report::read_counts(&mut self.stats, input)?;
        report::read_lags(&world.blueprint, &mut self.inputs.lags, input)?;
        if let Some(round_trip) = self.ledger.round_trip.smoothed() {
            (self.stats.round_trip, self.stats.jitter) =
                (round_trip, self.ledger.round_trip.deviation());
            world
                .peers
                .entry(self.peer)
                .and_modify(|peer| peer.round_trip = Some(round_trip));
        }

        let new_inputs = self.inputs.read(
            &world.blueprint,
            world.server_tick(),
            &mut self.stats,
            input,
        )?;
        if new_inputs.is_some() {
            self.feedback.input = Some(self.inputs.newest());
        }
        // The stamp is when the newest input was due on the client's own clock. Each one before
        // it that is new was due a tick earlier, and took that much longer to get here.
        let most = MAX_LEAD_INPUTS.max(world.blueprint.rate.ticks(MAX_LEAD_RUN).ceil() as u64);
        if let Some(earlier) = new_inputs.unwrap_or(1).min(most).checked_sub(1) {
            let arrival = world.server_position - world.blueprint.rate.ticks(age);
            let lead = subticks(arrival)
                .wrapping_sub(stamp)
                .wrapping_add(earlier as u16 * SUBTICKS as u16);
            if new_inputs.is_some() {
                let early = world
                    .blueprint
                    .rate
                    .time(self.inputs.newest().position() - arrival);
                self.stats.input_lead = (self.stats.input_lead * 15 + early) / 16;
            }
            if self
                .feedback
                .lead
                .is_none_or(|other| lead.wrapping_sub(other).cast_signed() > 0)
            {
                self.feedback.lead = Some(lead);
            }
        }
        Ok(())
    }

    fn read_calls(
        &mut self,
        world: &mut World,
        stream: Option<u8>,
        now: Duration,
        input: &mut BitReader<'_>,
    ) -> Result<(), Reason> {
        let number = self.sequencer.read_number(stream, input)?;
        while input.bit()? {
            if !self.allowance.spend(now) {
                return Err(Reason::TooManyCalls);
            }
            let call = rpc::read(&world.blueprint, true, stream.into(), input)?;
            if !self.is_kicked(world)
                && self
                    .sequencer
                    .admit(&world.blueprint, &call, number, &mut self.stats)
            {
                rpc::run(world, &call, Some(self.peer), &mut self.stats)?;
            }
        }
        Ok(())
    }

    fn is_kicked(&self, world: &World) -> bool {
        world.kicks.iter().any(|(peer, _)| *peer == self.peer)
    }

    /// Takes up the input for the world's tick.
    pub(super) fn consume_input(&mut self, world: &mut World) -> Result<(), Reason> {
        Ok(self.inputs.consume(world, self.peer, &mut self.stats)?)
    }

    /// Runs the calls that came with the inputs just taken up.
    pub(super) fn run_input_calls(
        &mut self,
        world: &mut World,
        now: Duration,
    ) -> Result<(), Reason> {
        for (tick, bytes) in std::mem::take(&mut self.inputs.attached) {
            let input = &mut BitReader::new(&bytes);
            while let Some((view, call)) = InputCalls::read(&world.blueprint, tick, input)? {
                if !self.allowance.spend(now) {
                    return Err(Reason::TooManyCalls);
                }
                if !self.is_kicked(world) {
                    let lags = self.inputs.lags.clone();
                    world.stamp = Some(Stamp { view, lags });
                    let ran = rpc::run(world, &call, Some(self.peer), &mut self.stats);
                    world.stamp = None;
                    ran?;
                }
            }
        }
        Ok(())
    }

    /// Lets the client work out when its own entities, and its predicted spawns, are up to date.
    /// Call it after this tick's events.
    pub(super) fn set_progress(&mut self, private_rows: u32) {
        self.feedback.progress = Some((private_rows, self.event_count as u16));
    }

    /// How long it may take to hear that a datagram arrived.
    pub(super) fn patience(&self, blueprint: &Blueprint) -> Duration {
        self.ledger.round_trip.patience() + blueprint.rate.time(ACK_DELAY_TICKS)
    }

    /// Starts the sending of one tick. [`flush`](Self::flush) ends it.
    pub(super) fn begin(&mut self, tick: Tick, now: Duration) {
        (self.tick, self.now) = (tick, now);
        self.feedback.consumed = self.inputs.consumed();
        self.gauge.poll(now, &mut self.stats);
        self.stats.state_age = now - self.ledger.acked_sent_at.unwrap_or(now);
        if now >= self.round_trip_due && self.ledger.round_trip.smoothed().is_some() {
            self.feedback.round_trip = Some((self.stats.round_trip, self.stats.jitter));
            self.round_trip_due = now + PULSE_INTERVAL;
        }
    }

    pub(super) fn send_welcome(&mut self, transport: &mut dyn Transport, seed: u64) {
        let (peer, tick, mut out) = (self.peer, self.tick, BitWriter::default());
        Welcome { peer, seed, tick }.write(&mut out);
        let bytes = out.finish();
        self.stats.bytes_sent += bytes.len() as u64;
        transport.send_message(self.address.connection, MAIN_STREAM, bytes);
    }

    pub(super) fn push_roster(&mut self, peer: PeerId, has_joined: bool) {
        let out = self.push_event(EventTag::Roster, 80);
        out.bit(has_joined);
        PeerId::write(Some(peer), out);
    }

    pub(super) fn push_ready(&mut self) {
        self.push_event(EventTag::Ready, 0);
    }

    pub(super) fn push_call(&mut self, blueprint: &Blueprint, call: &Call) {
        if call.info(blueprint).channel == MAIN_STREAM {
            rpc::write(
                blueprint,
                call,
                self.push_event(EventTag::Call, call.encoded.len() + 192),
            );
        } else {
            let (tick, after) = (self.tick, self.event_count);
            self.calls
                .push(blueprint, call, Some(Place { tick, after }));
        }
    }

    fn push_event(&mut self, tag: EventTag, bits: usize) -> &mut BitWriter {
        self.event_count += 1;
        let out = self.events.push(bits + EventTag::BITS as usize, |header| {
            Tag::Events.write(header);
            write_tick(self.tick, header);
        });
        out.bits(tag as u64, EventTag::BITS);
        out
    }

    pub(super) fn flush(&mut self, transport: &mut dyn Transport) {
        let is_due = std::mem::replace(&mut self.had_state, !self.state.is_empty())
            || self.feedback.input.is_some()
            || (self.feedback.lead.is_some() && !std::mem::replace(&mut self.has_sent_lead, true))
            || self
                .ledger
                .sent_at()
                .is_none_or(|last| self.now >= last + PULSE_INTERVAL);
        if is_due && self.state.is_empty() {
            let (ledger, feedback) = (&mut self.ledger, &mut self.feedback);
            self.state.push_header(|out| {
                write_header(Tag::Pulse, ledger.issue(self.now), self.tick, feedback, out)
            });
        }
        let to = self.address.connection;
        self.stats.bytes_sent += self
            .events
            .drain(|packet| transport.send_message(to, MAIN_STREAM, packet))
            + self.calls.flush(transport, to)
            + self
                .state
                .drain(|packet| transport.send_datagram(to, packet));
    }
}

impl Outlet for Remote {
    fn send_chunk(&mut self, bits: &BitWriter) -> u64 {
        let (ledger, feedback) = (&mut self.ledger, &mut self.feedback);
        let header = |out: &mut BitWriter| {
            write_header(Tag::State, ledger.issue(self.now), self.tick, feedback, out)
        };
        self.state.push(bits.len(), header).append(bits);
        self.gauge.count_update(self.tick);
        self.stats.state_bits += bits.len() as u64 + 1;
        self.ledger.newest()
    }

    fn send_change(&mut self, bits: &BitWriter) {
        self.push_event(EventTag::Change, bits.len()).append(bits);
        self.stats.state_bits += bits.len() as u64 + 1 + u64::from(EventTag::BITS);
    }
}

fn write_header(tag: Tag, number: u64, tick: Tick, feedback: &mut Feedback, out: &mut BitWriter) {
    tag.write(out);
    out.bits(number, NUMBER_BITS);
    write_tick(tick, out);
    std::mem::take(feedback).write(tick, out);
}
