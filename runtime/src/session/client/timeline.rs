//! Puts what a client receives in order, and holds it until the view reaches its tick.
//!
//! The events of the main stream are one queue, whoever owns their entities. For each tick, the rows
//! are written first, then the events run, and then the change hooks. A call on another channel runs in
//! its place if it comes in time, and waits only for its own causes.

mod channel;
mod held;

use std::collections::VecDeque;

use self::{
    channel::{Channel, SideCall},
    held::Held,
};
use crate::{
    clock::Tick,
    messages::{Progress, QueuedMessage},
    protocol::{AnyId, MAIN_STREAM, MAX_WAIT, PeerId, Stats, StreamLog},
    replication::{EntityEvent, Replica},
    rpc::{self, Call, CallPlace},
    session::ServerEvent,
    wire::Malformed,
    world::World,
};

/// The most events and calls that may wait.
const MAX_WAITING: usize = 1 << 22;

/// An event of the main stream, after so many others.
#[derive(Debug)]
struct Entry {
    tick: Tick,
    after: u64,
    item: ServerEvent,
}

/// A queue whose first item may run. Of two that are due together, the earlier variant goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    /// The number of the call, and of its channel.
    Channel(u64, usize),
    Held,
    Main,
}

/// What the timeline acts on.
pub(super) struct Stage<'a> {
    pub(super) world: &'a mut World,
    pub(super) replica: &'a mut Replica,
    pub(super) stats: &'a mut Stats,
    pub(super) log: &'a mut StreamLog,
}

/// A playout buffer for events and calls, which delivers them in causal order.
#[derive(Debug, Default)]
pub(super) struct Timeline {
    main: VecDeque<Entry>,
    event_count: u64,
    channels: Vec<Channel>,
    call_count: u64,
    held: Held,
    loading: Option<Progress>,
    is_ready: bool,
}

impl Timeline {
    pub(super) fn after(event_count: u64) -> Self {
        Self {
            event_count,
            ..Self::default()
        }
    }

    /// Takes over the bulk messages whose places had not come on the `last` connection.
    pub(super) fn resume(&mut self, last: Self) {
        self.held.messages = last.held.messages;
    }

    /// Whether the world as it was on joining has been shown.
    pub(super) fn is_ready(&self) -> bool {
        self.is_ready
    }

    pub(super) fn loading(&self) -> Option<Progress> {
        self.loading
    }

    /// Adds a bulk message that has arrived whole.
    pub(super) fn push_bulk(&mut self, queued: QueuedMessage) {
        self.held.messages.push_back(queued);
    }

    /// How many events of the main stream have come.
    pub(super) fn event_count(&self) -> u64 {
        self.event_count
    }

    /// How many have had their turn.
    pub(super) fn done_count(&self) -> u64 {
        self.main.front().map_or(self.event_count, |it| it.after)
    }

    /// Adds the next event of the main stream. `None` is one that has been dealt with already.
    pub(super) fn push_event(&mut self, tick: Tick, item: Option<ServerEvent>) {
        let after = self.event_count;
        self.event_count += 1;
        self.main
            .extend(item.map(|item| Entry { tick, after, item }));
    }

    pub(super) fn push_call(
        &mut self,
        channel: u8,
        is_reliable: bool,
        place: CallPlace,
        call: Call,
    ) {
        let count = self.channels.len().max(usize::from(channel) + 1);
        self.channels.resize_with(count, Channel::default);
        self.call_count += 1;
        let arrival = self.call_count;
        self.channels[usize::from(channel)].push(
            is_reliable,
            SideCall {
                place,
                call,
                arrival,
            },
        );
    }

    /// Whether a peer's joining has arrived, and is waiting for the view.
    pub(super) fn is_about_to_add(&self, peer: PeerId) -> bool {
        (self.main.iter())
            .any(|entry| matches!(entry.item, ServerEvent::PeerJoined(it) if it == peer))
    }

    /// Shows everything up to the position `view`.
    pub(super) fn run(&mut self, stage: &mut Stage<'_>, view: f64) -> Result<(), Malformed> {
        let calls: usize = self.channels.iter().map(|it| it.calls.len()).sum();
        if self.main.len() + calls + self.held.len() > MAX_WAITING {
            return Err(Malformed("too many events lie in the future"));
        }
        // A spawn catches up with the frames that have gone by, so those that are late go by first.
        stage.replica.show_frames(stage.world, 0.0)?;
        // A joiner is shown the world as it comes.
        while let Some(entry) = self.main.pop_front_if(|_| !self.is_ready) {
            self.perform(stage, entry)?;
        }
        loop {
            let event = self.next(stage).map(|next| next.0);
            let next = event.into_iter().chain(stage.replica.next_frame());
            let moment = stage
                .replica
                .show_frames(stage.world, next.fold(view, f64::min))?;
            while let Some((.., source)) = self.next(stage).filter(|it| it.0 <= moment) {
                self.run_first(stage, source)?;
            }
            stage.replica.announce(stage.world, self.done_count())?;
            if moment >= view {
                stage.replica.finish(stage.world);
                return Ok(());
            }
        }
    }

    /// The queue whose first item is the next to run, with its moment and its place.
    fn next(&self, stage: &Stage<'_>) -> Option<(f64, u64, Source)> {
        let patience = stage.world.registry.rate.ticks(MAX_WAIT);
        let main = self.main.front().map(|entry| {
            // An entity stays for the calls that were made on it, whichever channel they took.
            let callers = self.departure().into_iter().flat_map(|(_, change)| {
                (self.channels.iter()).filter_map(|it| it.last_to_read(change.id, entry.after))
            });
            let wait = callers.chain(self.held.wait_of(entry)).max();
            let moment =
                moment_of(stage, entry).max(wait.map_or(0.0, |it| it.position() + patience));
            (moment, entry.after, Source::Main)
        });
        let held = (self.held.next()).map(|it| (moment_of(stage, it), it.after, Source::Held));
        let channels = self.channels.iter().enumerate().filter(|_| self.is_ready);
        let calls = channels.filter_map(|(number, channel)| {
            let first = channel.calls.front()?;
            let SideCall {
                place,
                call,
                arrival,
            } = first;
            let moment = moment_of_call(stage, place.tick, call);
            let moment = match self.causes_met_at(stage, first) {
                Some(met) => moment.max(met),
                None if channel.is_reliable && !self.can_find(stage.world, first) => return None,
                None => moment.max(place.tick.position() + patience),
            };
            Some((moment, place.after, Source::Channel(*arrival, number)))
        });
        let all = main.into_iter().chain(held).chain(calls);
        all.min_by(|a, b| a.0.total_cmp(&b.0).then((a.1, a.2).cmp(&(b.1, b.2))))
    }

    /// The next event and its tick, if it takes an entity away.
    fn departure(&self) -> Option<(Tick, &EntityEvent)> {
        match self.main.front()? {
            Entry {
                tick,
                item: ServerEvent::EntityEvent(change),
                ..
            } if change.is_departure() => Some((*tick, change)),
            _ => None,
        }
    }

    /// The moment from which the events and the rows that a call depends on have taken effect, if they
    /// have all come. An entity that is about to go gets no more rows, but its despawn has its last.
    fn causes_met_at(&self, stage: &Stage<'_>, side: &SideCall) -> Option<f64> {
        let (causes, mut moment) = (&side.place.causes, 0.0);
        for &(id, tick) in &causes.rows {
            if !stage.replica.has_reached(stage.world, id, tick) {
                moment = self.departure().filter(|it| it.1.id == id)?.0.position();
            }
        }
        (causes.events <= self.done_count() && self.can_find(stage.world, side)).then_some(moment)
    }

    /// Whether a call's entity is here, or else no event before the call is left to bring it.
    fn can_find(&self, world: &World, side: &SideCall) -> bool {
        world.contains(side.call.entity) || side.place.after <= self.done_count()
    }

    fn run_first(&mut self, stage: &mut Stage<'_>, source: Source) -> Result<(), Malformed> {
        let entry = match source {
            Source::Channel(_, number) => return self.run_side_call(stage, number),
            Source::Held => self.held.pop(),
            Source::Main => self.main.pop_front().and_then(|it| self.held.admit(it)),
        };
        entry.map_or(Ok(()), |entry| self.perform(stage, entry))
    }

    /// A call that has waited in vain runs on the state that there is, or is dropped if it is unreliable.
    fn run_side_call(&mut self, stage: &mut Stage<'_>, channel: usize) -> Result<(), Malformed> {
        let Some(side) = self.channels[channel].calls.pop_front() else {
            return Ok(());
        };
        if self.channels[channel].is_reliable {
            stage.log.count_received(channel as u8);
        } else if self.causes_met_at(stage, &side).is_none() {
            stage.stats.calls_dropped += 1;
            return Ok(());
        }
        if let Some((tick, change)) = self.departure()
            && let Some(&(id, needed)) = side.place.causes.rows.iter().find(|it| it.0 == change.id)
            && !stage.replica.has_reached(stage.world, id, needed)
        {
            (stage.replica).show_carried(stage.world, id, tick, change.state.clone())?;
        }
        self.run_call(stage, &side.call)
    }

    fn run_call(&self, stage: &mut Stage<'_>, call: &Call) -> Result<(), Malformed> {
        let ids = call.entities(&stage.world.registry);
        (stage.replica).prepare_call(stage.world, &ids, self.done_count())?;
        rpc::run(stage.world, call, None, stage.stats)
    }

    fn perform(&mut self, stage: &mut Stage<'_>, entry: Entry) -> Result<(), Malformed> {
        let world = &mut *stage.world;
        match entry.item {
            ServerEvent::EntityEvent(change) => {
                stage
                    .replica
                    .show_change(world, entry.tick, change, self.done_count())?;
                if let Some(loading) = &mut self.loading {
                    loading.done += 1;
                }
            }
            ServerEvent::Layer(change) => world.change_layers(change),
            ServerEvent::Marker => {
                stage.log.count_received(MAIN_STREAM);
                if let Some(queued) = self.held.messages.pop_front() {
                    world.deliver(queued.message);
                }
            }
            ServerEvent::Loading(total) => self.loading = Some(Progress { done: 0, total }),
            ServerEvent::Call(call) => {
                stage.log.count_received(MAIN_STREAM);
                self.run_call(stage, &call)?;
            }
            ServerEvent::PeerJoined(peer) => world.add_peer(peer),
            ServerEvent::PeerLeft(peer) => world.remove_peer(peer, None),
            ServerEvent::Ready => {
                (self.is_ready, self.loading) = (true, None);
                world.announce_arrival();
            }
        }
        Ok(())
    }
}

/// The position of the view at which an event is due. That is its tick, unless it concerns a type
/// that is drawn later.
fn moment_of(stage: &Stage<'_>, entry: &Entry) -> f64 {
    match &entry.item {
        ServerEvent::EntityEvent(change) => {
            stage
                .replica
                .moment_of_change(stage.world, entry.tick, change)
        }
        ServerEvent::Call(call) => moment_of_call(stage, entry.tick, call),
        _ => stage.replica.moment_of(entry.tick, [AnyId::GAME]),
    }
}

fn moment_of_call(stage: &Stage<'_>, tick: Tick, call: &Call) -> f64 {
    match stage.replica.has_lags() {
        true => (stage.replica).moment_of(tick, call.entities(&stage.world.registry)),
        false => tick.position(),
    }
}
