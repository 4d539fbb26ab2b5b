//! What a client does with its world in an update: shows what arrived, predicts, and draws.

use super::{Client, timeline::Stage};
use crate::{
    clock::Tick,
    protocol::{Tag, write_tick},
    wire::{BitWriter, Malformed, Wire},
    world::{Status, World},
};

impl Client {
    /// If it stamped an input, returns how many ticks ago the newest was due.
    pub(super) fn simulate(&mut self) -> Result<Option<f64>, Malformed> {
        // The player gave the inputs and made the calls so far on seeing the last view.
        let seen = self.pacing.view;
        self.collect_calls();
        self.stats.view_delay = self.pacing.advance_view(self.now);
        self.predictor.restore(&mut self.world)?;
        self.show(Tick::reached_at(self.pacing.view))?;
        self.take_progress();
        self.replica
            .draw(&mut self.world, self.pacing.view_time())?;

        let has_inputs = self.world.consumed_input().is_some();
        let clock = (self.pacing).advance_ticks(self.now, self.stats.round_trip, has_inputs);
        let clock = clock.filter(|_| self.status == Status::Joined);
        let (position, lead) = clock.unwrap_or_default();
        self.stats.input_lead = lead;
        let mut due = self.world.registry.rate.due(self.world.tick, position);
        if !due.is_empty() {
            if !std::mem::replace(&mut self.has_ticked, true) {
                // The ticks since the welcome are not worth running: their inputs would be late.
                due.start = due.end;
            }
            self.world.tick = Tick(due.start - 1);
        }
        self.reconcile()?;

        let has_ticks = !due.is_empty();
        for tick in due {
            self.world.tick = Tick(tick);
            let attached = self.input_calls.take(&self.world.registry, Tick(tick));
            self.inputs.stamp(&self.world, seen, attached);
            self.predictor.step(&mut self.world, &self.inputs)?;
            self.world.run_tick_hooks();
            self.collect_calls();
        }
        if has_ticks {
            let tick = self.world.tick;
            self.writes.poll(&mut self.world, &self.replica, |write| {
                let header = |out: &mut BitWriter| {
                    Tag::Writes.write(out);
                    write_tick(tick, out);
                };
                self.written.push(write.len(), header).append(write);
            });
        }
        let lag = (position - self.world.tick.position()).clamp(0.0, 1.0);
        self.predictor.draw(&mut self.world, lag as f32, self.now)?;
        Ok((has_ticks && self.inputs.is_active()).then_some(lag))
    }

    pub(super) fn show(&mut self, view: Tick) -> Result<(), Malformed> {
        let mut stage = Stage {
            world: &mut self.world,
            replica: &mut self.replica,
            stats: &mut self.stats,
        };
        let shown = self.timeline.run(&mut stage, view);
        if self.timeline.is_ready() {
            self.status = Status::Joined;
            while let Some(queued) = self.mail.pop_front() {
                self.world.deliver(queued.message);
            }
            // A reply to a newcomer needs them on the roster.
            while let Some(queued) = self.relayed_mail.pop_front_if(|queued| {
                let stranger =
                    (queued.message.sender()).filter(|it| !self.world.peers.contains_key(it));
                !stranger.is_some_and(|peer| self.timeline.is_about_to_add(peer))
            }) {
                self.world.deliver(queued.message);
            }
        }
        shown
    }

    /// Acts on what the server has said of its progress, once every event before it has come too.
    fn take_progress(&mut self) {
        let received = self.timeline.event_count();
        while let Some(progress) = self.progress.pop_front_if(|it| it.events <= received) {
            self.settled = self.settled.max(progress.settled);
            if let Some(consumed) = progress.consumed {
                self.world.reject_until(consumed);
            }
        }
    }

    fn reconcile(&mut self) -> Result<(), Malformed> {
        if !self.world.registry.predicts {
            return Ok(());
        }
        let (replica, settled) = (&self.replica, self.settled);
        let state_of = |world: &World, id| {
            let (tick, row) = replica.owned_state(world, id)?;
            Some((settled.map_or(tick, |settled| settled.max(tick)), row))
        };
        self.stats.corrections +=
            self.predictor
                .reconcile(&mut self.world, &self.inputs, self.now, state_of)?;
        if !self.predictor.is_idle() {
            self.inputs.activate(&self.world.code);
        }
        Ok(())
    }

    pub(in crate::session) fn set_input(&mut self, input: &impl Wire) {
        self.inputs.set(&mut self.world, input, self.pacing.view);
        // Clicks on a loading screen must not fire when play begins.
        if self.status != Status::Joined {
            self.inputs.forget_presses();
        }
    }

    pub(in crate::session) fn view_position(&self) -> f64 {
        self.pacing.view
    }
}
