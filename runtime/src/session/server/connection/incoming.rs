//! Reads one client's packets.

use std::time::Duration;

use super::{ClientConnection, actions::Action};
use crate::{
    messages::MessageKind,
    protocol::{
        Ack, MAIN_STREAM, OUT_OF_PLACE, Options, Reason, SUBTICKS, Tag, read_tick, subticks,
    },
    replication::{Publisher, read_write},
    rollback, voice,
    wire::{BitReader, Malformed},
    world::World,
};

/// Of the inputs that first arrive together, only this many count towards the client's lead. A
/// longer run is an outage, which no lead would cover.
const MAX_LEAD_INPUTS: u64 = 6;
/// At a high tick rate this much of a run counts, so that a slow frame is not taken for an outage.
const MAX_LEAD_RUN: Duration = Duration::from_millis(100);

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
        let (tag, options) = Options::read(input)?;
        // A message or a match's state is only copied as it comes, and has a limit of its own.
        let is_copied = match tag {
            Tag::Match => stream.is_some() && rollback::is_owed_state(world, self.peer),
            _ => matches!(tag, Tag::Message | Tag::More),
        };
        let decoded = if is_copied { 0 } else { bytes.len() };
        self.allowance
            .spend_packet(decoded, stream.is_some(), now)?;
        if let Some((count, tick)) = options.uncopied {
            let expected = &mut self.actions.expected;
            *expected = (expected.0.max(count), expected.1.max(tick));
        }
        match (tag, stream) {
            (Tag::Report, None | Some(MAIN_STREAM)) => {
                self.read_report(world, publisher, now, age, input)?;
                self.events_run = self.events_run.max(options.events.unwrap_or(0));
                if let Some(tick) = options.set {
                    self.set
                        .handle_ack(world, self.peer, [tick, self.inputs.newest()]);
                }
                for (number, copy) in &options.copies {
                    self.read_main(world, *number, copy, now)?;
                }
            }
            (Tag::Calls | Tag::Writes | Tag::Marker, Some(MAIN_STREAM)) => {
                self.main_packets += 1;
                return self.read_main(world, self.main_packets - 1, bytes, now);
            }
            (Tag::Calls, _) => {
                stream.inspect(|&stream| self.log.count_received(stream));
                self.read_calls(world, stream, &options, now, input)?;
            }
            (Tag::Writes, None) => {
                let tick = read_tick(world.tick, input)?;
                let after = options.after.map(|it| it.tick).unwrap_or_default();
                self.actions.newest_writes = self.actions.newest_writes.max(tick);
                while input.bit()? {
                    self.writes
                        .read(world, [tick, after], &mut self.stats, input)?;
                }
            }
            (Tag::Acks, Some(MAIN_STREAM)) => self.handle_acks(&self.log.read_acks(input)?),
            (Tag::Message | Tag::More | Tag::Fragment, _) => {
                return self.read_message(world, stream, bytes, now);
            }
            #[cfg(quic)]
            (Tag::Term, Some(MAIN_STREAM)) => {
                let follower = world.peer_state_mut::<crate::migration::Follower>(self.peer);
                follower.ok_or(OUT_OF_PLACE)?.read_answer(input)?;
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

    /// Reads a packet of the main stream, unless it has come already: by the stream, or as a copy.
    fn read_main(
        &mut self,
        world: &mut World,
        number: u64,
        packet: &[u8],
        now: Duration,
    ) -> Result<(), Reason> {
        if number != self.log.received.count(MAIN_STREAM) {
            return Ok(());
        }
        self.log.count_received(MAIN_STREAM);
        let input = &mut BitReader::new(packet);
        let (tag, mut options) = Options::read(input)?;
        match tag {
            Tag::Calls => self.read_calls(world, Some(MAIN_STREAM), &options, now, input)?,
            Tag::Writes => {
                let tick = read_tick(world.tick, input)?;
                options.writes = Some(number + 1);
                while input.bit()? {
                    let mut write = read_write(&world.registry, tick, input)?;
                    write.is_after_tick = true;
                    (self.actions).push(world, MAIN_STREAM, &options, Action::Write(write))?;
                }
            }
            Tag::Marker if !input.bit()? => {
                (self.actions).push(world, MAIN_STREAM, &options, Action::Bulk(None))?
            }
            _ => return Err(OUT_OF_PLACE.into()),
        }
        input.finish()?;
        self.run_actions(world)
    }

    fn read_calls(
        &mut self,
        world: &mut World,
        stream: Option<u8>,
        options: &Options,
        now: Duration,
        input: &mut BitReader<'_>,
    ) -> Result<(), Reason> {
        self.call_reader.begin(stream, options, input)?;
        while let Some(received) = self.call_reader.next(&world.registry, input)? {
            self.allowance.spend_call(now)?;
            if let Some(channel) = stream {
                (self.actions).push(world, channel, options, Action::Call(received.call))?;
                self.run_actions(world)?;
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
        stream.inspect(|&stream| self.log.count_received(stream));
        let Some(queued) = self.inbound.read(stream, bytes)? else {
            return Ok(());
        };
        self.allowance.spend_call(now)?;
        match queued.message.kind {
            MessageKind::Bulk => self.actions.messages.push_back(queued),
            _ => self.route(world, queued),
        }
        self.run_actions(world)
    }
}
