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
        let delay = self
            .pacing
            .advance_input_delay(self.now, self.stats.round_trip);
        self.skip_to_delay(delay);
        self.predictor.restore(&mut self.world)?;
        // A call must find the server's changes to predicted fields, too.
        self.take_progress();
        self.reconcile()?;
        for id in self.predictor.borrowed() {
            self.replica.take_back(&mut self.world, id)?;
        }
        self.show(self.pacing.view)?;
        (self.writes).take_back(
            &mut self.world,
            &self.replica,
            self.status == Status::Joined,
        )?;
        self.replica
            .draw(&mut self.world, self.pacing.view_time())?;
        self.predicting(|client| client.predictor.regroup(&mut client.world))?;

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
            self.skip_to_delay(delay);
        }
        self.reconcile()?;

        let (has_ticks, target) = (!due.is_empty(), position - delay);
        for tick in due {
            self.world.tick = Tick(tick);
            let has_press = has_writes && self.inputs.has_presses();
            self.stamp_input(seen);
            self.as_pressed(has_press, |client| client.predict_until(target))?;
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
        self.predict_until(target)?;
        let lag = (position - self.world.tick.position()).clamp(0.0, 1.0);
        let fraction = (target - self.predicted_tick.position()).clamp(0.0, 1.0);
        self.predicting(|client| {
            let view_of = |kind| client.pacing.view - lag_of(&client.pacing.lags, kind);
            (client.predictor).draw(&mut client.world, fraction as f32, client.now, view_of)
        })?;
        self.writes.end_frame(&mut self.world);
        Ok(has_ticks.then_some(lag))
    }

    /// Gives up the ticks that are further behind the newest input than the `delay`.
    fn skip_to_delay(&mut self, delay: f64) {
        let oldest = self.world.tick.0.saturating_sub(delay.ceil() as u64);
        self.predicted_tick = self.predicted_tick.max(Tick(oldest));
    }

    /// Runs the steps up to a `position`, as far as there are inputs.
    fn predict_until(&mut self, position: f64) -> Result<(), Malformed> {
        while self.predicted_tick < self.world.tick.min(Tick::reached_at(position)) {
            self.predicted_tick = self.predicted_tick + 1;
            self.predicting(|client| {
                let step = |world: &mut World| client.predictor.step(world, &client.inputs);
                client.replica.with_newest(&mut client.world, step)
            })?;
        }
        Ok(())
    }

    /// Runs `work` with the world on the tick of the prediction, which trails the inputs by their delay.
    fn predicting<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let tick = std::mem::replace(&mut self.world.tick, self.predicted_tick);
        let result = work(self);
        self.world.tick = tick;
        result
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
        if !self.world.registry.predicts && self.predictor.is_idle() {
            return Ok(());
        }
        let [own, others] = self.predicting(|client| {
            let (replica, settled) = (&client.replica, client.settled);
            let state_of = |world: &World, id| replica.owned_state(world, id, settled);
            let reconcile = |it: &mut World| {
                (client.predictor).reconcile(it, &client.inputs, client.now, state_of)
            };
            replica.with_newest(&mut client.world, reconcile)
        })?;
        self.stats.corrections += own;
        self.stats.set_corrections += others;
        if self.predictor.has_own() {
            self.inputs.activate(&self.world.code);
        }
        Ok(())
    }

    pub(in crate::session) fn view_position(&self) -> f64 {
        self.pacing.view
    }
}
