//! Reads the server's packets. It stores and queues, and runs none of the game's code.

use std::time::Duration;

use super::{Client, Pacing, Settling};
use crate::{
    clock::{Tick, widen},
    messages::{MessageKind, Messages},
    protocol::{
        MAIN_STREAM, OUT_OF_PLACE, Options, Reason, StateHeader, Tag, Timing, Welcome, read_tick,
    },
    replication::Replica,
    rollback, round_trips,
    session::{Arrival, ServerEvent},
    transport::Incoming,
    voice,
    wire::{BitReader, Malformed},
};

/// A state datagram that is this much older than the newest is ignored.
const MAX_LATENESS: Duration = Duration::from_secs(1);
/// The most reports of progress that wait for events. The oldest is the first that can hold.
const MAX_PROGRESS: usize = 64;

impl Client {
    pub(super) fn receive(&mut self) -> Result<(), Reason> {
        while let Some((connection, incoming)) = self.transport.poll(self.now) {
            match incoming {
                Incoming::Opened => self.send_hello(connection),
                Incoming::Datagram { bytes, age } => self.handle_packet(None, &bytes, age)?,
                Incoming::Message { stream, bytes } => {
                    self.handle_packet(Some(stream), &bytes, Duration::ZERO)?;
                }
                Incoming::Closed(close_reason) => {
                    self.connection = None;
                    let detail = self.detail.as_deref();
                    return Err(self.handshake.server_reason(close_reason, detail));
                }
            }
        }
        Ok(())
    }

    fn handle_packet(
        &mut self,
        stream: Option<u8>,
        bytes: &[u8],
        age: Duration,
    ) -> Result<(), Malformed> {
        self.stats.bytes_received += bytes.len() as u64;
        let input = &mut BitReader::new(bytes);
        let is_welcome = self.world.local_peer.is_some();
        if is_welcome {
            self.heard_at = self.heard_at.max(Some(self.now.saturating_sub(age)));
        }
        let (tag, options) = Options::read(input)?;
        if tag != Tag::Detail {
            self.note_answer();
        }
        if let (Tag::Message | Tag::More | Tag::Receipt, Some(stream)) = (tag, stream) {
            self.log.count_received(stream);
        }
        match (tag, stream) {
            (Tag::Acks, Some(MAIN_STREAM)) => self.read_acks(input)?,
            (Tag::Welcome, Some(MAIN_STREAM)) if !is_welcome => {
                self.read_welcome(options.timing, input)?
            }
            (Tag::Events, Some(MAIN_STREAM)) if is_welcome => self.read_events(input)?,
            (Tag::RoundTrips, Some(MAIN_STREAM)) => {
                round_trips::handle_packet(&mut self.world, input)?
            }
            (Tag::Ticket, Some(MAIN_STREAM)) if !is_welcome => self.read_ticket(input)?,
            (Tag::Term, Some(MAIN_STREAM)) if !is_welcome => self.read_term(input)?,
            #[cfg(quic)]
            (Tag::Copy, Some(_)) if self.config.online.is_heir => return self.read_copy(bytes),
            (Tag::Detail, Some(MAIN_STREAM)) => self.detail = Some(input.bytes(bytes.len() - 1)?),
            (Tag::Calls, stream) if stream != Some(MAIN_STREAM) => {
                self.read_calls(stream, &options, input)?
            }
            (Tag::State | Tag::Pulse, None) => {
                // Before the welcome its tick means nothing. Unacknowledged, it is sent again.
                let events = (tag == Tag::State).then_some(options.events.unwrap_or(0));
                if !is_welcome || !self.read_state((events, &options), bytes.len(), age, input)? {
                    return Ok(());
                }
            }
            (Tag::PredictedSet, None) if is_welcome => {
                return self
                    .predictor
                    .read_frame(&self.world, self.pacing.newest, input);
            }
            (Tag::PredictedSet, None) => return Ok(()),
            (Tag::Receipt, Some(_)) => self.outbound.handle_receipt(input)?,
            (Tag::Message | Tag::More | Tag::Fragment | Tag::RelayedFragment, _) => {
                match self.inbound.read(stream, bytes)? {
                    Some(queued) if queued.message.sender.is_some() => {
                        self.relayed_mail.push_back(queued)
                    }
                    Some(queued) if queued.message.kind == MessageKind::Bulk => {
                        self.timeline.push_bulk(queued)
                    }
                    queued => self.mail.extend(queued),
                }
                return Ok(());
            }
            (Tag::Voice, None) => {
                return voice::handle_down(&mut self.world, &mut self.stats, bytes, self.now);
            }
            (Tag::Match, _) => {
                return rollback::handle_down(&mut self.world, stream, bytes, self.now);
            }
            _ => return Err(OUT_OF_PLACE),
        }
        input.finish()
    }

    fn read_welcome(
        &mut self,
        timing: Option<Timing>,
        input: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        let Welcome { peer, seed, tick } = Welcome::read(input)?;
        if self.world.retime(timing) {
            self.pacing = Pacing::new(&self.world.registry, &self.config);
            self.replica = Replica::new(self.world.code.clone(), &self.pacing.lags);
        }
        (self.world.local_peer, self.world.seed, self.world.tick) = (Some(peer), seed, tick);
        self.heard_at = Some(self.now);
        self.world
            .state_mut::<Messages>()
            .uplink
            .get_or_insert_default();
        self.pacing.start(tick, self.now);
        Ok(())
    }

    fn read_events(&mut self, input: &mut BitReader<'_>) -> Result<(), Malformed> {
        let (tick, registry) = (
            read_tick(self.pacing.newest, input)?,
            self.world.registry.clone(),
        );
        while input.bit()? {
            let before = input.remaining() + 1;
            let event = ServerEvent::read(&registry, input, |input| {
                let (events, peer) = (self.timeline.event_count(), self.world.local_peer);
                let is_kept = |it: &_| self.bot.as_mut().is_none_or(|bot| bot.keeps(peer, it));
                let change = self.replica.read_change(tick, events, is_kept, input)?;
                self.stats.state_bits += (before - input.remaining()) as u64;
                if let Some(change) = &change {
                    self.replica.confirm_spawns(&mut self.world, tick, change);
                }
                Ok(change)
            })?;
            let is_kept = |it: &_| self.bot.is_none() || !matches!(it, ServerEvent::Layer(_));
            self.timeline.push_event(tick, event.filter(is_kept));
        }
        Ok(())
    }

    fn read_calls(
        &mut self,
        stream: Option<u8>,
        options: &Options,
        input: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        self.call_reader.begin(stream, options, input)?;
        while let Some(received) = self.call_reader.next(&self.world.registry, input)? {
            if received.is_admitted(&mut self.stats)
                && let Some(place) = received.place
            {
                let channel = received.call.info(&self.world.registry).channel;
                (self.timeline).push_call(channel, stream.is_some(), place, received.call);
            }
        }
        Ok(())
    }

    /// Returns whether all of the datagram could be decoded. Only then is it acknowledged. Unless
    /// it is a pulse, its change hooks wait for so many `events`.
    fn read_state(
        &mut self,
        (events, options): (Option<u64>, &Options),
        bytes: usize,
        age: Duration,
        input: &mut BitReader<'_>,
    ) -> Result<bool, Malformed> {
        let has_state = events.is_some();
        let arrived = self.now.saturating_sub(age);
        let newest = (self.received_packets.newest(), self.pacing.newest);
        let header = StateHeader::read(newest, input)?;
        let (tick, feedback) = (header.tick, header.feedback);
        let is_stale = tick < self.pacing.newest && tick.position() < self.pacing.view;
        self.stats.stale_drops += u64::from(is_stale && has_state);
        // A straggler from long ago says nothing about the link as it is now.
        let lateness = self.pacing.newest.since(tick) as f64;
        if self.world.registry.rate.time(lateness) > MAX_LATENESS {
            return Ok(false);
        }
        // The view must trail as far as if the sends that were left out had come only now.
        if options.skipped > 0 {
            let skipped = u64::from(options.skipped) * self.world.registry.send_interval;
            (self.pacing).handle_arrival(Tick(tick.0.saturating_sub(skipped)), arrived);
        }
        self.pacing.handle_arrival(tick, arrived);
        if let Some(lead) = feedback.lead {
            self.pacing.handle_lead(lead, tick, arrived);
        }
        if let Some(newest) = feedback.input {
            self.inputs.handle_ack(newest);
        }
        if let Some(round_trip) = feedback.round_trip {
            (self.stats.round_trip, self.stats.jitter) = round_trip;
        }

        let guessed_on = options.guessed.map(|age| Tick(tick.0.saturating_sub(age)));
        self.predictor.guessed_on = self.predictor.guessed_on.max(guessed_on);
        self.world.note_server_progress(tick, feedback.consumed);

        let (before, mut private_rows) = (input.remaining(), 0);
        while self.bot.is_none() && input.bit()? {
            match self.replica.read_chunk(tick, events.unwrap_or(0), input)? {
                Some(rows) => private_rows += rows,
                None => return Ok(false),
            }
        }
        if self.bot.is_some() {
            // It holds only chunks from here on.
            *input = BitReader::new(&[]);
        }
        if let Some((rows_due, events)) = feedback.progress
            && self.progress.len() < MAX_PROGRESS
        {
            self.progress.push_back(Settling {
                events: widen(events.into(), 16, self.timeline.event_count()),
                settled: (private_rows == rows_due && self.bot.is_none()).then_some(tick),
                consumed: feedback.consumed,
            });
        }
        if has_state {
            self.stats.state_bits += (before - input.remaining() - 1) as u64;
            self.loss_meter.count_update(tick);
            self.arrivals.push(Arrival { tick, age, bytes });
        }
        // An ack means decoded and stored, never just arrived: the server makes it a baseline.
        if self.received_packets.insert(header.number, arrived) {
            self.loss_meter.count_arrival(header.number);
        }
        Ok(true)
    }
}
