//! Runs what one client did, in the order that it was done.

use std::time::Duration;

use super::{
    ClientConnection,
    actions::{Action, Progress},
};
use crate::{
    clock::Tick,
    messages::{QueuedMessage, To},
    prediction::{InputCalls, ViewTimestamp},
    protocol::{MAIN_STREAM, Reason},
    replication::OwnerWrite,
    rpc::{self, Call},
    wire::{BitReader, Malformed},
    world::World,
};

const END: Tick = Tick(u64::MAX);

impl ClientConnection {
    /// Takes up the input for the world's tick.
    pub(crate) fn consume_input(&mut self, world: &mut World, now: Duration) -> Result<(), Reason> {
        if world.is_kicked(self.peer) {
            return Ok(());
        }
        self.actions.begin_tick(world, self.inputs.newest());
        let packets = self.log.received.count(MAIN_STREAM);
        while let Some(tick) = self.inputs.next_due(world.tick) {
            // Late inputs are taken up together, and there may be calls between them.
            self.run_actions_before(world, tick, now)?;
            if self.actions.hold_back(world, tick, packets) {
                break;
            }
            self.inputs.take(&world.registry, world.tick);
        }
        // An input's `Wire` impl may be the game's own code.
        let present = |world: &mut World| self.inputs.present(world, self.peer, &mut self.stats);
        let presented = world.contain(|| "the input".to_owned(), present);
        Ok(presented.unwrap_or(Ok(()))?)
    }

    /// Applies the writes for the world's tick. Its `with_input` calls brought what came before them.
    pub(crate) fn apply_writes(&mut self, world: &mut World) -> Result<(), Reason> {
        if world.is_kicked(self.peer) {
            return Ok(());
        }
        let packets = self.log.received.count(MAIN_STREAM);
        let must_wait = |world: &World, it: &OwnerWrite| {
            self.actions.hold_back(world, it.tick, packets)
                || (self.inputs.precedes(it.tick, it.after_input)
                    && self.actions.may_wait(world, it.tick))
        };
        Ok((self.writes).apply(world, self.peer, &mut self.stats, must_wait)?)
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

    /// Between two ticks, runs the actions whose turn has come.
    #[inline]
    pub(crate) fn run_actions(&mut self, world: &mut World) -> Result<(), Reason> {
        if self.actions.is_empty() {
            return Ok(());
        }
        let inputs = self.inputs.consumed().unwrap_or_default();
        Ok(self.run_actions_up_to(world, world.tick, inputs)?)
    }

    /// Runs all that a client did before it left. No more ticks will, so its last presses are lost.
    pub(crate) fn finish(&mut self, world: &mut World, now: Duration) -> Result<(), Reason> {
        while let Some(tick) = self.inputs.next_due(END) {
            self.inputs.forget_presses();
            self.run_actions_before(world, tick, now)?;
            self.inputs.take(&world.registry, world.tick);
        }
        self.run_input_calls(world, now)?;
        Ok(self.run_actions_up_to(world, END, END)?)
    }

    /// Runs the actions that came before the input of `tick`, but for those that a press precedes
    /// which no step has had yet.
    fn run_actions_before(
        &mut self,
        world: &mut World,
        tick: Tick,
        now: Duration,
    ) -> Result<(), Reason> {
        if self.actions.has_any_before(tick) {
            self.run_input_calls(world, now)?;
            let passed = self.inputs.passed_before(tick);
            self.run_actions_up_to(world, passed, passed)?;
        }
        Ok(())
    }

    fn run_actions_up_to(
        &mut self,
        world: &mut World,
        ticks: Tick,
        inputs: Tick,
    ) -> Result<(), Malformed> {
        let progress = Progress {
            ticks,
            inputs,
            packets: self.log.received.count(MAIN_STREAM),
        };
        while let Some(action) = self.actions.pop(progress) {
            match action {
                Action::Call(call) => self.run(world, &call)?,
                Action::Bulk(queued) => queued.into_iter().for_each(|it| self.route(world, it)),
                Action::Write(_) if world.is_kicked(self.peer) => {}
                Action::Write(write) => {
                    self.stats.stale_writes += u64::from(!world.take_write(self.peer, &write)?);
                }
            }
        }
        Ok(())
    }

    pub(super) fn route(&mut self, world: &mut World, queued: QueuedMessage) {
        match queued.to {
            _ if world.is_kicked(self.peer) => {}
            To::Server => world.deliver(queued.message),
            _ if self.has_peer_messages => world.relay(queued),
            _ => self.stats.calls_refused += 1,
        }
    }

    pub(super) fn run(&mut self, world: &mut World, call: &Call) -> Result<(), Malformed> {
        if world.is_kicked(self.peer) {
            return Ok(());
        }
        rpc::run(world, call, Some(self.peer), &mut self.stats)
    }
}
