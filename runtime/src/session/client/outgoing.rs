//! Puts what a player does in one order: inputs, writes, calls and bulk messages.
//!
//! The server keeps that order by ticks. An input and its `with_input` calls belong to a tick, and
//! everything else is stamped with the tick that it came after. So a call that follows an input stays
//! here until that input has its tick, and whatever follows the call stays behind it.

mod provisional;
mod writes;

use std::{collections::VecDeque, time::Duration};

use super::Client;
use crate::{
    clock::Tick,
    messages::QueuedMessage,
    protocol::{After, AnyId, LoggedSink, MAIN_STREAM, MAX_COPIED_BYTES, MAX_WAIT, Options},
    rpc::Call,
    wire::Wire,
    world::{Erased, RowPacker, Status},
};

/// How many ticks a press or a `with_input` call may wait, so as not to share one with an earlier.
const MAX_INPUT_WAIT: u64 = 3;

#[derive(Debug)]
enum Deed {
    Input(Vec<u32>),
    InputCall(Call),
    Call(Call),
    Bulk(QueuedMessage),
    /// An owner's fields as they were then.
    Writes(Vec<(AnyId, RowPacker)>, Before),
}

/// What must find an owner's writes, and follows them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Before {
    Call,
    InputCall,
    Press,
}

#[derive(Debug)]
struct Done {
    deed: Deed,
    /// How many ticks had run before it, the time of the last update, and where the player's view was.
    ticks: u64,
    frame: Duration,
    view: f64,
}

/// A send queue that keeps program order across a client's datagrams and streams.
#[derive(Default)]
pub(super) struct Deeds {
    waiting: VecDeque<Done>,
    /// How many ticks have run. The clock's own count skips after a stall.
    ticks: u64,
    /// The calls that wait for the id of a predicted spawn, each with the view at which it was made.
    provisional: Vec<(f64, Erased)>,
    /// For each run of the main stream's packets that is not acknowledged: the count up to its end,
    /// and the tick that it came after.
    runs: VecDeque<(u64, Tick)>,
    /// The count up to the last packet with writes.
    last_writes: u64,
    /// While a press waits for its tick: the frame that made it, and the owner's fields as they were then.
    pressed_in: Duration,
    before_press: Vec<(AnyId, RowPacker)>,
}

impl Deeds {
    /// The main stream's packets are numbered from zero again.
    pub(super) fn forget_sent(&mut self) {
        (self.runs, self.last_writes) = Default::default();
    }
}

impl Client {
    pub(in crate::session) fn set_input(&mut self, input: &impl Wire) {
        let Some(words) = self.inputs.pack(&mut self.world, input) else {
            return;
        };
        self.collect_calls();
        if self.world.registry.has_writes
            && self.inputs.is_press(&self.world, &words)
            && self.status == Status::Joined
        {
            self.enqueue_all_writes(Before::Press);
        }
        if self.deeds.waiting.is_empty() || self.status != Status::Joined {
            self.take_input(words, self.pacing.view, self.now);
        } else {
            self.enqueue(Deed::Input(words), self.pacing.view);
        }
    }

    fn take_input(&mut self, words: Vec<u32>, view: f64, frame: Duration) {
        if !self.inputs.has_presses() {
            self.deeds.pressed_in = frame;
        }
        self.inputs.set(&self.world, words, view);
        // Clicks on a loading screen must not fire when play begins.
        if self.status != Status::Joined {
            self.inputs.forget_presses();
        }
    }

    fn enqueue(&mut self, deed: Deed, view: f64) {
        let (ticks, frame) = (self.deeds.ticks, self.now);
        self.deeds.waiting.push_back(Done {
            deed,
            ticks,
            frame,
            view,
        });
    }

    /// Fixes the input of the world's tick, which the player gave on seeing `view`.
    pub(super) fn stamp_input(&mut self, view: f64) {
        let attached = (self.input_calls).take(&self.world.registry, self.world.tick);
        self.inputs.stamp(&self.world, view, attached);
        self.deeds.ticks += 1;
    }

    /// Sends what has been done, up to the first thing that must wait for a tick, unless it `cannot_wait`.
    pub(super) fn send_deeds(&mut self, cannot_wait: bool) {
        while let Some(next) = self.deeds.waiting.front() {
            if !cannot_wait && self.must_wait(next) {
                break;
            }
            let Some(Done {
                deed, frame, view, ..
            }) = self.deeds.waiting.pop_front()
            else {
                break;
            };
            match deed {
                Deed::Input(words) => self.take_input(words, view, frame),
                Deed::InputCall(call) => {
                    self.inputs.activate(&self.world.code);
                    self.input_calls.push(view, call);
                }
                Deed::Call(call) => {
                    let options = self.options_for(call.info(&self.world.registry).channel);
                    self.calls.push(&self.world.registry, &call, None, &options);
                }
                Deed::Bulk(queued) => {
                    self.calls.push_marker(&self.options_for(MAIN_STREAM));
                    self.outbound.push(queued);
                }
                Deed::Writes(entities, before) => self.send_writes_reliably(entities, before),
            }
        }
        self.flush_calls();
    }

    /// Whether something that was done before it has no tick yet.
    fn must_wait(&self, done: &Done) -> bool {
        let ticks = self.deeds.ticks - done.ticks;
        // A tick takes one press of each button. A game that makes them faster must not fall behind for good.
        let is_recent = (ticks as f64) < self.world.registry.rate.ticks(MAX_WAIT);
        let has_events = self.inputs.has_presses() || !self.input_calls.is_empty();
        let has_input = self.inputs.has_changed() && self.has_ticked;
        match &done.deed {
            Deed::Input(_) => false,
            Deed::Call(_) | Deed::Bulk(_) | Deed::Writes(_, Before::Call) => {
                (has_events && is_recent) || (has_input && ticks == 0)
            }
            _ if ticks >= MAX_INPUT_WAIT => false,
            // It would run before the step of the press. One of the same frame goes with that input.
            Deed::InputCall(_) => self.inputs.has_presses() && self.deeds.pressed_in < done.frame,
            Deed::Writes(entities, _) => {
                let is_new = |(id, fields): &_| self.writes.has_stepped(&self.world, *id, fields);
                has_events && entities.iter().any(is_new)
            }
        }
    }

    /// Places a packet on a channel after this tick, if anything else has travelled by ticks.
    fn options_for(&self, channel: u8) -> Options {
        let (tick, input) = (self.world.tick, self.inputs.newest());
        let has_input = input == Some(tick);
        let is_timed = self.has_ticked && (has_input || self.writes.is_active());
        let writes = self.deeds.last_writes;
        Options {
            after: is_timed.then_some(After { tick, has_input }),
            writes: (channel != MAIN_STREAM && writes > self.main_packets().start)
                .then_some(writes),
            ..Options::default()
        }
    }

    fn flush_calls(&mut self) {
        self.stats.bytes_sent += self.calls.flush(&mut sink!(self));
        let (packets, runs) = (self.main_packets(), &mut self.deeds.runs);
        while runs.pop_front_if(|run| run.0 <= packets.start).is_some() {}
        if runs.back().map_or(packets.start, |run| run.0) < packets.end {
            runs.push_back((packets.end, self.world.tick));
        }
    }

    /// Whether later inputs and writes may be waiting for a packet of the main stream.
    pub(super) fn has_unacked_calls(&self) -> bool {
        !self.main_packets().is_empty() && (self.inputs.is_active() || self.writes.is_active())
    }

    /// What a report says of those packets. It repeats the first few, so that the loss of a call holds
    /// up nothing.
    pub(super) fn report_options(&self) -> Options {
        let (mut options, mut bytes) = (Options::default(), 0);
        if let Some(unacked) = self
            .log
            .unacked(MAIN_STREAM)
            .filter(|_| self.has_unacked_calls())
        {
            let packets = unacked.numbers().zip(&unacked.items);
            let fitting = packets.take_while(|(_, packet)| {
                bytes += packet.len() + COPY_OVERHEAD;
                bytes <= MAX_COPIED_BYTES
            });
            options.copies = fitting.map(|(number, it)| (number, it.to_vec())).collect();
            options.uncopied =
                self.unacked_from(unacked.numbers().start + options.copies.len() as u64);
        }
        options
    }

    /// If there are packets from this number on: the count of all, and the tick that it came after.
    fn unacked_from(&self, number: u64) -> Option<(u64, Tick)> {
        let run = self.deeds.runs.iter().find(|run| run.0 > number)?;
        Some((self.main_packets().end, run.1))
    }

    /// The numbers of the main stream's packets that are not acknowledged.
    fn main_packets(&self) -> std::ops::Range<u64> {
        (self.log.unacked(MAIN_STREAM)).map_or(0..0, |it| it.numbers())
    }

    /// Sends all that a player who is leaving has done, without waiting for the clock.
    pub(super) fn finish_deeds(&mut self) {
        // Packing runs the game's codecs, and a second panic would abort the process.
        if self.world.is_at_rest() && !std::thread::panicking() {
            self.collect_calls();
            self.enqueue_all_writes(Before::Call);
        }
        self.release_provisional_calls();
        let tick = self.world.tick;
        self.send_deeds(false);
        while !(self.deeds.waiting.is_empty() && self.input_calls.is_empty()) {
            self.world.tick = self.world.tick + 1;
            self.stamp_input(self.pacing.view);
            self.send_deeds(false);
        }
        self.world.tick = tick;
        if self.inputs.has_unacked_calls() {
            self.send_report(Some(MAIN_STREAM), 0.0);
        }
    }
}

/// What it takes to number a copy and give its length, in bytes.
const COPY_OVERHEAD: usize = 6;
