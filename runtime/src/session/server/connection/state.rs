//! A client's turn at being sent state: its budget, and the datagrams that the chunks go in.

use std::time::Duration;

use super::ClientConnection;
use crate::{
    protocol::{AnyId, DATAGRAM_OVERHEAD, Options, PULSE_INTERVAL, StateHeader, Tag},
    replication::{Outlet, Recipient, SendContext, Sent, Turn},
    session::ServerEvent,
    transport::{Allowance, Streams},
    wire::{BitWriter, Span},
    world::World,
};

/// A client that acknowledges nothing for this much longer than it should is sent little.
const SILENCE: Duration = Duration::from_millis(250);
/// Streams that hold more than this are competing with state for the link.
const BUSY_BACKLOG: usize = 32 * 1024;
/// The ticks that a client may hold an acknowledgement back, waiting for its next frame or input.
const ACK_DELAY_TICKS: f64 = 2.0;

impl ClientConnection {
    /// Gives the budgets their income for a send. Returns that of state, how long an acknowledgement
    /// may take, and whether the client has been silent for much longer.
    pub(super) fn poll_budgets(&mut self, world: &World) -> (Allowance, Duration, bool) {
        let (now, ack_delay) = (self.now, world.registry.rate.time(ACK_DELAY_TICKS));
        let patience = self.sent_packets.round_trip.patience() + ack_delay;
        let is_silent =
            (self.sent_packets.unanswered_since()).is_some_and(|it| now > it + patience + SILENCE);
        let streams = Streams {
            taken: self.stream_bytes.saturating_sub(self.backlog as u64),
            is_busy: self.backlog > BUSY_BACKLOG || self.outbound.is_busy(),
        };
        if is_silent {
            self.allowance.note_outage(now);
        }
        (self.relayed).refill(now, streams.taken, self.stats.bytes_sent, is_silent);
        (
            self.budget.poll(now, streams, is_silent),
            patience,
            is_silent,
        )
    }

    /// Adds a datagram with no state to a sending that has none, if the client needs to hear.
    pub(super) fn pulse_if_due(&mut self) {
        let is_due = std::mem::replace(&mut self.had_state, !self.state.is_empty())
            || self.feedback.input.is_some()
            || (self.feedback.lead.is_some() && !std::mem::replace(&mut self.has_sent_lead, true))
            || (self.sent_packets.sent_at()).is_none_or(|last| self.now >= last + PULSE_INTERVAL);
        if is_due && self.state.is_empty() {
            let (sent, time) = (&mut self.sent_packets, (self.tick, self.now));
            self.state.push_header(|out| {
                Tag::Pulse.write(out);
                StateHeader::write(sent, time, &mut self.feedback, out)
            });
        }
    }
}

impl Recipient for ClientConnection {
    fn turn(&self) -> Turn {
        self.rota.turn
    }

    fn begin_state<'a>(
        &mut self,
        world: &'a World,
        private_rows: u32,
        is_known: &dyn Fn(AnyId) -> bool,
    ) -> SendContext<'a> {
        if world.registry.predicts {
            // It lets the client tell when its own entities and predicted spawns are up to date.
            self.feedback.progress = Some((private_rows, self.events.count as u16));
        }
        let peer = self.peer;
        self.turn_began_after = self.sent_packets.newest();
        let (allowance, patience, is_silent) = self.poll_budgets(world);
        // The predicted set may have half of the budget.
        let income = if is_silent { 0 } else { allowance.income / 2 };
        (self.set).write(world, (peer, self.stats.round_trip), income, is_known);
        let interval = world.registry.send_interval;
        self.guessed = (self.inputs.guessed_on)
            .filter(|_| world.registry.predicts)
            .map(|it| world.tick.since(it))
            .filter(|&age| age < 2 * (1 + u64::from(self.rota.gap)) * interval);
        SendContext {
            world,
            peer,
            patience: (world.registry.rate.ticks(patience) / interval as f64).ceil() as u64,
            events_run: self.events_run,
            allowance,
            turn: self.rota.turn,
        }
    }

    fn end_state(&mut self, sent: Sent) {
        let datagrams = (self.sent_packets.newest() - self.turn_began_after) as usize;
        let bytes = (sent.bits + self.set.packet.len()) / 8 + datagrams * DATAGRAM_OVERHEAD;
        self.budget.spend(bytes, sent.was_limited);
        (self.stats.state_budget, self.stats.withheld.fields) =
            (self.budget.rate(), sent.hidden_fields);
    }
}

impl Outlet for ClientConnection {
    #[inline]
    fn send_chunk(&mut self, bits: &BitWriter, span: Span) -> u64 {
        let header = |out: &mut BitWriter| {
            let (sent, time) = (&mut self.sent_packets, (self.tick, self.now));
            let options = Options {
                events: self.hooks_wait.map(|(events, _)| events),
                guessed: self.guessed,
                skipped: self.rota.gap,
                ..Options::default()
            };
            options.write(Tag::State, out);
            StateHeader::write(sent, time, &mut self.feedback, out);
        };
        self.state.push(span.len, header).append_span(bits, span);
        self.sent_packets.grow(span.len);
        self.loss_meter.count_update(self.tick);
        self.stats.state_bits += span.len as u64 + 1;
        self.sent_packets.newest()
    }

    fn send_change(&mut self, bits: &BitWriter) {
        self.events.push_entity(bits);
        self.stats.state_bits += (1 + ServerEvent::TAG_BITS + bits.len()) as u64;
    }

    fn event_count(&self) -> u64 {
        self.events.count
    }

    fn hold_hooks_until(&mut self, events: u64) {
        if events > self.hooks_wait.map_or(0, |(events, _)| events) {
            self.hooks_wait = Some((events, self.now));
        }
    }
}
