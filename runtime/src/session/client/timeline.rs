//! Puts what a client receives in order, and holds it until the view reaches its tick.
//!
//! Events on the main stream are numbered. A call on any other channel says how many of them came
//! before it, so it runs in its place whenever it arrives in time. Whatever concerns an entity that
//! this client owns runs on arrival. A bulk message holds back the main stream's calls after it.

mod held;

use std::collections::{BTreeSet, VecDeque};

use self::held::Held;
use crate::{
    clock::Tick,
    messages::{Progress, QueuedMessage},
    protocol::{AnyId, PeerId, Stats},
    replication::{EntityEvent, Replica},
    rpc::{self, Call, CallPlace},
    session::ServerEvent,
    wire::Malformed,
    world::World,
};

/// The most events and calls that may wait.
const MAX_WAITING: usize = 1 << 22;

#[derive(Debug)]
struct Entry {
    place: CallPlace,
    item: ServerEvent,
}

impl Entry {
    fn entity(&self) -> Option<AnyId> {
        match &self.item {
            ServerEvent::EntityEvent(change) => Some(change.id),
            ServerEvent::Call(call) => Some(call.entity),
            _ => None,
        }
    }

    /// The entities whose earlier events must have run before it does.
    fn entities(&self) -> impl Iterator<Item = AnyId> {
        let (change, called) = match &self.item {
            ServerEvent::EntityEvent(change) => (Some(change), None),
            _ => (None, self.entity()),
        };
        let changed = change.into_iter().flat_map(EntityEvent::entities);
        changed.chain(called)
    }
}

/// What the timeline acts on.
pub(super) struct Stage<'a> {
    pub(super) world: &'a mut World,
    pub(super) replica: &'a mut Replica,
    pub(super) stats: &'a mut Stats,
}

/// A playout buffer for events and calls, which delivers them in causal order.
#[derive(Debug, Default)]
pub(super) struct Timeline {
    /// Events of the main stream that came in this update, and those that wait from earlier.
    arrived: VecDeque<Entry>,
    main: VecDeque<Entry>,
    event_count: u64,
    /// Calls of the other reliable channels. Each channel's are in order.
    reliable: VecDeque<Entry>,
    /// In order of place.
    unreliable: VecDeque<Entry>,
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

    /// Adds the next event of the main stream. `None` is one that has been dealt with already.
    pub(super) fn push_event(&mut self, tick: Tick, item: Option<ServerEvent>) {
        let after = self.event_count;
        self.event_count += 1;
        let place = CallPlace { tick, after };
        self.arrived.extend(item.map(|item| Entry { place, item }));
    }

    pub(super) fn push_call(&mut self, place: CallPlace, call: Call, is_reliable: bool) {
        let queue = if is_reliable {
            &mut self.reliable
        } else {
            &mut self.unreliable
        };
        let key = |place: CallPlace| (place.tick, place.after);
        let index = queue.partition_point(|entry| key(entry.place) <= key(place));
        let item = ServerEvent::Call(call);
        queue.insert(index, Entry { place, item });
    }

    /// Whether a peer's joining has arrived, and is waiting for the view.
    pub(super) fn is_about_to_add(&self, peer: PeerId) -> bool {
        (self.main.iter())
            .any(|entry| matches!(entry.item, ServerEvent::PeerJoined(it) if it == peer))
    }

    /// Runs what is this client's own, and everything else up to the `view`.
    pub(super) fn run(&mut self, stage: &mut Stage<'_>, view: Tick) -> Result<(), Malformed> {
        self.sort_arrivals(stage)?;
        if self.main.len() + self.reliable.len() + self.unreliable.len() + self.held.len()
            > MAX_WAITING
        {
            return Err(Malformed("too many events lie in the future"));
        }
        while let Some(tick) = self.next_tick(stage).filter(|&tick| tick <= view) {
            loop {
                self.run_calls_due(stage, tick)?;
                if let Some(entry) = self.held.pop_due(tick, self.main.front()) {
                    self.perform(stage, entry)?;
                    for entry in self.held.take_if_open() {
                        self.sort(stage, entry)?;
                    }
                } else if let Some(entry) = self.main.pop_front_if(|it| it.place.tick <= tick) {
                    self.perform(stage, entry)?;
                } else {
                    break;
                }
            }
            while let Some(entry) = self.unreliable.pop_front_if(|it| it.place.tick <= tick) {
                self.perform(stage, entry)?;
            }
            stage.replica.show_frames(stage.world, tick)?;
        }
        stage.replica.finish(stage.world, view)
    }

    fn sort_arrivals(&mut self, stage: &mut Stage<'_>) -> Result<(), Malformed> {
        while let Some(entry) = self.arrived.pop_front() {
            if let Some(entry) = self.held.admit(entry) {
                self.sort(stage, entry)?;
            }
        }
        self.run_calls_where(stage, |world, entry| {
            entry.entity().is_some_and(|id| world.owns(id))
        })
    }

    /// Runs an event of the main stream now if it is this client's own, and else has it wait.
    fn sort(&mut self, stage: &mut Stage<'_>, entry: Entry) -> Result<(), Malformed> {
        let is_own = entry.entity().is_some_and(|id| stage.world.owns(id));
        let is_gain = !is_own
            && matches!(&entry.item, ServerEvent::EntityEvent(change) if stage.world.is_owner(change.new_owner()));
        if is_gain {
            for earlier in self.take_causes_of(&entry) {
                self.perform_early(stage, earlier)?;
            }
        }
        if is_gain || is_own {
            self.perform_early(stage, entry)
        } else if self.is_ready {
            let index = (self.main).partition_point(|other| other.place.after < entry.place.after);
            self.main.insert(index, entry);
            Ok(())
        } else {
            self.perform(stage, entry)
        }
    }

    /// Takes the waiting events that `entry` builds on: those of its entities, and all up to the
    /// last change of layers, since it may stand on their ground.
    fn take_causes_of(&mut self, entry: &Entry) -> Vec<Entry> {
        let mut entities: BTreeSet<AnyId> = entry.entities().collect();
        let (mut causes, mut takes_all) = (Vec::new(), false);
        let earlier = (self.main).partition_point(|other| other.place.after < entry.place.after);
        for index in (0..earlier).rev() {
            let other = &self.main[index];
            takes_all |= matches!(other.item, ServerEvent::Layer(_));
            if takes_all || other.entities().any(|id| entities.contains(&id)) {
                entities.extend(other.entities());
                causes.extend(self.main.remove(index));
            }
        }
        causes.reverse();
        causes
    }

    /// Runs an event ahead of the view, after the calls to its entity that were made before it.
    fn perform_early(&mut self, stage: &mut Stage<'_>, entry: Entry) -> Result<(), Malformed> {
        self.run_calls_where(stage, |_, call| {
            call.entity() == entry.entity() && call.place.after <= entry.place.after
        })?;
        self.perform(stage, entry)
    }

    fn run_calls_where(
        &mut self,
        stage: &mut Stage<'_>,
        is_due: impl Fn(&World, &Entry) -> bool,
    ) -> Result<(), Malformed> {
        let is_due = |entry: &Entry| is_due(stage.world, entry);
        let mut due = take_where(&mut self.reliable, is_due);
        due.extend(take_where(&mut self.unreliable, is_due));
        due.into_iter()
            .try_for_each(|entry| self.perform(stage, entry))
    }

    /// Runs the calls of other channels that come before the next event of the main stream.
    fn run_calls_due(&mut self, stage: &mut Stage<'_>, tick: Tick) -> Result<(), Malformed> {
        loop {
            let is_due = |it: &Entry| it.place.tick <= tick && self.has_turn(stage.world, it);
            let call = if self.reliable.front().is_some_and(is_due) {
                self.reliable.pop_front()
            } else if self.unreliable.front().is_some_and(is_due) {
                self.unreliable.pop_front()
            } else {
                None
            };
            let Some(call) = call else { return Ok(()) };
            self.perform(stage, call)?;
        }
    }

    /// Whether the events before a call have run. It waits for late ones only if it lacks its entity.
    fn has_turn(&self, world: &World, call: &Entry) -> bool {
        let has_entity = call.entity().is_some_and(|id| world.contains(id));
        let next = self.main.front().map(|entry| entry.place.after);
        call.place.after <= next.unwrap_or(self.event_count)
            || (self.is_ready && next.is_none() && has_entity)
    }

    fn next_tick(&self, stage: &Stage<'_>) -> Option<Tick> {
        let reliable = (self.reliable.front()).filter(|call| self.has_turn(stage.world, call));
        let held = self.held.next(self.main.front());
        let fronts = [self.main.front(), held, reliable, self.unreliable.front()];
        let ticks = fronts.into_iter().flatten().map(|entry| entry.place.tick);
        ticks.chain(stage.replica.next_frame()).min()
    }

    fn perform(&mut self, stage: &mut Stage<'_>, entry: Entry) -> Result<(), Malformed> {
        let Stage { world, replica, .. } = stage;
        match entry.item {
            ServerEvent::EntityEvent(change) => {
                replica.show_change(world, entry.place.tick, change)?;
                if let Some(loading) = &mut self.loading {
                    loading.done += 1;
                }
            }
            ServerEvent::Layer(change) => world.change_layers(change),
            ServerEvent::Marker => {
                if let Some(queued) = self.held.messages.pop_front() {
                    world.deliver(queued.message);
                }
            }
            ServerEvent::Loading(total) => self.loading = Some(Progress { done: 0, total }),
            ServerEvent::Call(call) => {
                replica.catch_up(world, call.entity, entry.place.tick)?;
                rpc::run(world, &call, None, stage.stats)?;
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

/// Removes the entries that match, and keeps the order of both those and the rest.
fn take_where(queue: &mut VecDeque<Entry>, matches: impl Fn(&Entry) -> bool) -> VecDeque<Entry> {
    if !queue.iter().any(&matches) {
        return VecDeque::new();
    }
    let (taken, kept) = std::mem::take(queue).into_iter().partition(matches);
    *queue = kept;
    taken
}
