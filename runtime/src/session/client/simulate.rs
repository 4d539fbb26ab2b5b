//! What a client does with its world in an update: shows what arrived, predicts, and draws.

use super::{Client, timeline::Stage};
use crate::{
    clock::Tick,
    replication::lag_of,
    wire::Malformed,
    world::{Status, World},
};

impl Client {
    /// If it ran a tick, returns how many ticks ago the newest was due.
    pub(super) fn simulate(&mut self) -> Result<Option<f64>, Malformed> {
        // The player gave the inputs and made the calls so far on seeing the last view.
        let seen = self.pacing.view;
        self.collect_calls();
        let has_inputs = self.world.consumed_input().is_some();
        let clock = (self.pacing).advance_ticks(self.now, self.stats.round_trip, has_inputs);
        let has_writes = self.world.registry.has_writes;
        if let Some((position, _)) = clock.filter(|_| has_writes) {
            self.writes.begin_frame(&mut self.world, position);
        }
        let follow_the_frame = self.calls_follow_the_frame();
        if !follow_the_frame {
            self.send_deeds(false);
        }

        self.stats.view_delay = self.pacing.advance_view(self.now);
        self.replica.set_lags(&self.pacing.lags);
        self.predictor.restore(&mut self.world)?;
        // A call must find the server's changes to predicted fields, too.
        self.take_progress();
        self.reconcile()?;
        self.show(self.pacing.view)?;
        (self.writes).take_back(
            &mut self.world,
            &self.replica,
            self.status == Status::Joined,
        )?;
        self.replica
            .draw(&mut self.world, self.pacing.view_time())?;

        let clock = clock.filter(|_| self.status == Status::Joined);
        let (position, lead) = clock.unwrap_or_default();
        self.stats.input_lead = lead;
        let mut due = self.world.registry.rate.due(self.world.tick, position);
        if !due.is_empty() {
            self.collect_calls();
            if !follow_the_frame {
                self.send_deeds(false);
            }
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
            let has_press = has_writes && self.inputs.has_presses();
            self.stamp_input(seen);
            self.as_pressed(has_press, |client| {
                let step = |world: &mut World| client.predictor.step(world, &client.inputs);
                client.replica.with_newest(&mut client.world, step)
            })?;
            self.world.run_tick_hooks();
            if has_writes {
                self.as_pressed(has_press, |client| {
                    client.send_writes(follow_the_frame, has_press);
                    Ok(())
                })?;
            }
            self.collect_calls();
            if !follow_the_frame {
                self.send_deeds(false);
            }
        }
        let lag = (position - self.world.tick.position()).clamp(0.0, 1.0);
        let view_of = |kind| self.pacing.view - lag_of(&self.pacing.lags, kind);
        (self.predictor).draw(&mut self.world, lag as f32, self.now, view_of)?;
        self.writes.end_frame(&mut self.world);
        Ok(has_ticks.then_some(lag))
    }

    pub(super) fn show(&mut self, view: f64) -> Result<(), Malformed> {
        let mut stage = Stage {
            world: &mut self.world,
            replica: &mut self.replica,
            stats: &mut self.stats,
            log: &mut self.log,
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
        let state_of = |world: &World, id| replica.owned_state(world, id, settled);
        let reconcile = |it: &mut World| {
            self.predictor
                .reconcile(it, &self.inputs, self.now, state_of)
        };
        self.stats.corrections += replica.with_newest(&mut self.world, reconcile)?;
        if !self.predictor.is_idle() {
            self.inputs.activate(&self.world.code);
        }
        Ok(())
    }

    pub(in crate::session) fn view_position(&self) -> f64 {
        self.pacing.view
    }
}
