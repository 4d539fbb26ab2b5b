//! Reads one client's packets, and runs what they ask for.

use std::{collections::VecDeque, time::Duration};

use super::ClientConnection;
use crate::{
    messages::{MessageKind, QueuedMessage, To},
    prediction::{InputCalls, ViewTimestamp},
    protocol::{Ack, MAIN_STREAM, OUT_OF_PLACE, Reason, SUBTICKS, Tag, read_tick, subticks},
    replication::Publisher,
    rollback,
    rpc::{self, Call},
    voice,
    wire::{BitReader, Malformed},
    world::World,
};

/// Of the inputs that first arrive together, only this many count towards the client's lead. A
/// longer run is an outage, which no lead would cover.
const MAX_LEAD_INPUTS: u64 = 6;
/// At a high tick rate this much of a run counts, so that a slow frame is not taken for an outage.
const MAX_LEAD_RUN: Duration = Duration::from_millis(100);
/// The most memory that calls may take while they wait for a bulk message.
const MAX_HELD_BYTES: usize = 16 << 20;

/// The calls of the main stream that wait for a bulk message made before them.
#[derive(Debug, Default)]
pub(super) struct Held {
    /// `None` is the place of a message.
    queue: VecDeque<Option<Call>>,
    bytes: usize,
    /// The messages that have come before their turn.
    messages: VecDeque<QueuedMessage>,
}

impl Held {
    fn push(&mut self, call: Option<Call>) -> Result<(), Reason> {
        self.bytes += Self::size(call.as_ref());
        self.queue.push_back(call);
        if self.bytes > MAX_HELD_BYTES {
            return Err(Reason::TooManyCalls);
        }
        Ok(())
    }

    fn size(call: Option<&Call>) -> usize {
        size_of::<Call>() + call.map_or(0, |call| size_of_val(&*call.words))
    }
}

impl ClientConnection {
    /// Handles a message from `stream`, or else a datagram, that has waited `age` by `now`.
    pub(crate) fn handle_packet(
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
        let tag = Tag::read(input)?;
        // A message or a match's state is only copied as it comes, and has a limit of its own.
        let is_copied = match tag {
            Tag::Match => stream.is_some() && rollback::is_owed_state(world, self.peer),
            _ => matches!(tag, Tag::Message | Tag::More),
        };
        let decoded = if is_copied { 0 } else { bytes.len() };
        self.allowance
            .spend_packet(decoded, stream.is_some(), now)?;
        match (tag, stream) {
            (Tag::Report, None) => self.read_report(world, publisher, now, age, input)?,
            (Tag::Calls, _) => self.read_calls(world, stream, now, input)?,
            (Tag::Writes, None) => {
                let tick = read_tick(world.tick, input)?;
                while input.bit()? {
                    self.writes.read(world, tick, &mut self.stats, input)?;
                }
            }
            (Tag::Marker, Some(MAIN_STREAM)) if !input.bit()? => {
                self.held.push(None)?;
                self.release(world)?;
            }
            (Tag::Message | Tag::More | Tag::Fragment, _) => {
                return self.read_message(world, stream, bytes, now);
            }
            (Tag::Voice, None) => {
                return Ok(voice::handle_up(world, self.peer, &mut self.stats, bytes)?);
            }
            (Tag::Match, _) => {
                return Ok(rollback::handle_up(world, self.peer, stream, bytes, now)?);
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
        self.report.read(&world.registry, input)?;
        let on_ack = |ack: Ack| {
            publisher.handle_ack(self.peer, ack.number);
            self.loss_meter.count_arrival(ack.number);
            self.budget.handle_ack(ack.bytes, ack.timing);
            self.relayed.budget.handle_ack(ack.bytes, ack.timing);
        };
        (self.sent_packets).handle_acks(&self.report.acks, now.saturating_sub(age), on_ack)?;
        publisher.handle_rows_arrived(self.peer, self.report.rows_arrived);
        [self.stats.corrections, self.stats.stale_drops] = self.report.counts;
        if self.inputs.lags != self.report.lags {
            self.inputs.lags = self.report.lags.clone();
        }
        if let Some(round_trip) = self.sent_packets.round_trip.smoothed() {
            (self.stats.round_trip, self.stats.jitter) =
                (round_trip, self.sent_packets.round_trip.deviation());
            world.set_round_trip(self.peer, Some(round_trip));
        }

        let (rate, tick) = (world.registry.rate, world.server_tick());
        let new_inputs = (self.inputs).read(&world.registry, tick, &mut self.stats, input)?;
        if new_inputs.is_some() {
            self.feedback.input = Some(self.inputs.newest());
        }
        // The stamp is when the newest input was due on the client's own clock. Each one before
        // it that is new was due a tick earlier, and took that much longer to get here.
        let most = MAX_LEAD_INPUTS.max(rate.ticks(MAX_LEAD_RUN).ceil() as u64);
        if let Some(earlier) = new_inputs.unwrap_or(1).min(most).checked_sub(1) {
            let arrival = world.server_position - rate.ticks(age);
            let lead = subticks(arrival)
                .wrapping_sub(self.report.stamp)
                .wrapping_add(earlier as u16 * SUBTICKS as u16);
            if new_inputs.is_some() {
                let early = rate.time(self.inputs.newest().position() - arrival);
                self.stats.input_lead = (self.stats.input_lead * 15 + early) / 16;
            }
            let exceeds = |other| lead.wrapping_sub(other).cast_signed() > 0;
            if self.feedback.lead.is_none_or(exceeds) {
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
        self.call_reader.begin(stream, input)?;
        while let Some(received) = self.call_reader.next(&world.registry, input)? {
            self.allowance.spend_call(now)?;
            if stream == Some(MAIN_STREAM) && !self.held.queue.is_empty() {
                self.held.push(Some(received.call))?;
            } else if received.is_admitted(&mut self.stats) {
                self.run(world, &received.call)?;
            }
        }
        Ok(())
    }

    fn read_message(
        &mut self,
        world: &mut World,
        stream: Option<u8>,
        bytes: &[u8],
        now: Duration,
    ) -> Result<(), Reason> {
        let Some(queued) = self.inbound.read(stream, bytes)? else {
            return Ok(());
        };
        self.allowance.spend_call(now)?;
        match queued.message.kind {
            MessageKind::Bulk => self.held.messages.push_back(queued),
            _ => self.route(world, queued),
        }
        Ok(self.release(world)?)
    }

    /// Handles each bulk message whose turn has come, and the calls that waited for it.
    fn release(&mut self, world: &mut World) -> Result<(), Malformed> {
        while let Some(call) =
            (self.held.queue).pop_front_if(|call| call.is_some() || !self.held.messages.is_empty())
        {
            self.held.bytes -= Held::size(call.as_ref());
            if let Some(call) = call {
                self.run(world, &call)?;
            } else if let Some(queued) = self.held.messages.pop_front() {
                self.route(world, queued);
            }
        }
        Ok(())
    }

    fn route(&mut self, world: &mut World, queued: QueuedMessage) {
        match queued.to {
            _ if world.is_kicked(self.peer) => {}
            To::Server => world.deliver(queued.message),
            _ if self.has_peer_messages => world.relay(queued),
            _ => self.stats.calls_refused += 1,
        }
    }

    fn run(&mut self, world: &mut World, call: &Call) -> Result<(), Malformed> {
        if world.is_kicked(self.peer) {
            return Ok(());
        }
        rpc::run(world, call, Some(self.peer), &mut self.stats)
    }

    /// Takes up the input and the writes for the world's tick.
    pub(crate) fn consume_input(&mut self, world: &mut World) -> Result<(), Reason> {
        if world.is_kicked(self.peer) {
            return Ok(());
        }
        // An input's `Wire` impl may be the game's own code.
        let consume = |world: &mut World| self.inputs.consume(world, self.peer, &mut self.stats);
        let consumed = world.contain(|| "the input".to_owned(), consume);
        consumed.transpose()?;
        Ok(self.writes.apply(world, self.peer, &mut self.stats)?)
    }

    /// Runs the calls that came with the inputs just taken up.
    pub(crate) fn run_input_calls(
        &mut self,
        world: &mut World,
        now: Duration,
    ) -> Result<(), Reason> {
        for (tick, bytes) in std::mem::take(&mut self.inputs.attached) {
            let input = &mut BitReader::new(&bytes);
            while let Some((view, call)) = InputCalls::read(&world.registry, tick, input)? {
                self.allowance.spend_call(now)?;
                let (viewer, lags) = (Some(self.peer), self.inputs.lags.clone());
                let stamp = Some(ViewTimestamp { viewer, view, lags });
                world.as_seen(stamp, |world| self.run(world, &call))?;
            }
        }
        Ok(())
    }
}
