//! What a client has sent on its reliable streams, until all that it did earlier has taken effect.

use std::collections::VecDeque;

use crate::{
    clock::Tick,
    messages::QueuedMessage,
    protocol::{After, MAX_WAIT, Options, Reason},
    replication::OwnerWrite,
    rpc::Call,
    world::World,
};

/// The most memory that actions may take while they wait.
const MAX_WAITING_BYTES: usize = 16 << 20;

#[derive(Debug)]
pub(super) enum Action {
    Call(Call),
    Write(OwnerWrite),
    /// A bulk message, which only gets here once its turn has come. Until then this is its place.
    Bulk(Option<QueuedMessage>),
}

#[derive(Debug)]
struct Waiting {
    action: Action,
    after: Option<After>,
    /// How many packets of the main stream must have come, for the writes up to it.
    writes: u64,
    /// Once so many ticks have run, it waits for neither.
    deadline: u64,
}

impl Waiting {
    fn size(&self) -> usize {
        size_of::<Self>()
            + match &self.action {
                Action::Call(call) => call.size(),
                Action::Write(write) => write.size(),
                Action::Bulk(_) => 0,
            }
    }
}

/// How far the server has got with one client.
#[derive(Clone, Copy, Debug)]
pub(super) struct Progress {
    /// The client's ticks and inputs that have had their effect.
    pub(super) ticks: Tick,
    pub(super) inputs: Tick,
    /// The packets that have come of the main stream.
    pub(super) packets: u64,
}

/// A reorder buffer that merges a client's reliable streams with its inputs, by their ticks.
#[derive(Debug, Default)]
pub(super) struct Actions {
    /// By channel.
    queues: Vec<VecDeque<Waiting>>,
    bytes: usize,
    /// How many ticks have run. The clock's own count skips after a stall.
    ticks_run: u64,
    /// The client's newest tick that has had writes.
    pub(super) newest_writes: Tick,
    /// For each tick of the longest wait, oldest first: up to which of the client's ticks were both here and due.
    due: VecDeque<Tick>,
    /// The bulk messages that have come before their turn.
    pub(super) messages: VecDeque<QueuedMessage>,
    /// How many packets the main stream is known to have, and a tick that any that are missing came after.
    pub(super) expected: (u64, Tick),
}

impl Actions {
    pub(super) fn push(
        &mut self,
        world: &World,
        channel: u8,
        options: &Options,
        action: Action,
    ) -> Result<(), Reason> {
        let patience = world.registry.rate.ticks(MAX_WAIT) as u64;
        let due = options.after.map_or(world.tick, |it| it.tick);
        let waiting = Waiting {
            action,
            after: options.after,
            writes: options.writes.unwrap_or(0),
            deadline: self.ticks_run + due.since(world.tick).min(patience) + patience,
        };
        self.bytes += waiting.size();
        let count = self.queues.len().max(usize::from(channel) + 1);
        self.queues.resize_with(count, VecDeque::new);
        self.queues[usize::from(channel)].push_back(waiting);
        if self.bytes > MAX_WAITING_BYTES {
            return Err(Reason::TooManyCalls);
        }
        Ok(())
    }

    /// Starts a tick, by which the client's inputs have come up to `newest_input`.
    #[inline]
    pub(super) fn begin_tick(&mut self, world: &World, newest_input: Tick) {
        self.ticks_run += 1;
        if self.due.len() as f64 > world.registry.rate.ticks(MAX_WAIT) {
            self.due.pop_front();
        }
        (self.due).push_back(newest_input.max(self.newest_writes).min(world.tick));
    }

    /// Whether what belongs to `tick` may still wait for something that is on its way. What came late
    /// has the whole wait too.
    pub(super) fn may_wait(&self, world: &World, tick: Tick) -> bool {
        self.due.len() as f64 <= world.registry.rate.ticks(MAX_WAIT) || self.due[0] < tick
    }

    pub(super) fn is_empty(&self) -> bool {
        self.bytes == 0
    }

    /// The main stream's come last, since only they can be held up for long.
    #[cfg(quic)]
    pub(super) fn waiting(&self) -> impl Iterator<Item = &Action> {
        self.queues.iter().rev().flatten().map(|it| &it.action)
    }

    /// Takes the next action whose turn has come.
    #[inline]
    pub(super) fn pop(&mut self, progress: Progress) -> Option<Action> {
        let has_turn = |it: &Waiting| {
            let has_passed = |it: After| {
                it.tick <= progress.ticks && (!it.has_input || it.tick <= progress.inputs)
            };
            it.deadline <= self.ticks_run
                || (it.after.is_none_or(has_passed) && it.writes <= progress.packets)
        };
        let ready = self.fronts().filter(|(_, it)| has_turn(it));
        // Within a tick, a call on another channel goes between the writes before it and those after.
        let place = |(_, it): &(usize, &Waiting)| (it.after.map(|after| after.tick), it.writes);
        let (channel, _) = ready.min_by_key(place)?;
        let waiting = self.queues[channel].pop_front()?;
        self.bytes -= waiting.size();
        Some(match waiting.action {
            Action::Bulk(_) => Action::Bulk(self.messages.pop_front()),
            action => action,
        })
    }

    /// Whether an action that came before the input of `tick` is here, and has not run.
    #[inline]
    pub(super) fn has_any_before(&self, tick: Tick) -> bool {
        (self.fronts()).any(|(_, it)| it.after.is_some_and(|after| after.tick < tick))
    }

    /// Whether the input and the writes of `tick` must wait: for such an action, or for a while for one
    /// that is still on its way.
    #[inline]
    pub(super) fn hold_back(&self, world: &World, tick: Tick, packets: u64) -> bool {
        self.has_any_before(tick)
            || (packets < self.expected.0 && self.expected.1 < tick && self.may_wait(world, tick))
    }

    /// Each channel's first action. A bulk message that is still coming holds back only its own channel.
    fn fronts(&self) -> impl Iterator<Item = (usize, &Waiting)> {
        let fronts = self.queues.iter().enumerate();
        let fronts = fronts.filter_map(|(channel, queue)| Some((channel, queue.front()?)));
        fronts.filter(|(_, it)| !matches!(it.action, Action::Bulk(_)) || !self.messages.is_empty())
    }
}
