//! Predicted spawns: pairs a client's provisional entities with the server's, and translates their ids.
//!
//! Both sides name a spawn by a [`SpawnKey`], and on a clean link the keys are equal. An input that
//! reaches the server late shifts whatever follows from it, such as the next shot of a held trigger
//! or the end of a wind-up. So each provisional entity has a *slack*: the most that an input up to
//! its tick may have been late. Within that, a spawn with another key can take its place.

use std::{collections::BTreeMap, time::Duration};

use super::{Prediction, input::PeerInput};
use crate::{
    clock::Tick,
    protocol::{AnyId, PeerId, SpawnKey},
    rpc::Call,
    world::{AnyEntity, Event, Hook, Id, World},
};

/// No input is later than this, since a client keeps none for longer.
const MAX_SLACK: Duration = Duration::from_secs(2);

/// A predicted spawn that the server has neither confirmed nor rejected.
#[derive(Debug)]
struct Pending {
    id: AnyId,
    key: SpawnKey,
    /// The entity whose step made it.
    spawner: AnyId,
    /// A press keeps its tick on the server however late it is, so its spawns are never shifted.
    is_pressed: bool,
    /// In ticks.
    slack: u64,
    /// Whether the server, or the latest replay, has run its tick without making it.
    is_orphan: bool,
}

impl Pending {
    fn is_within_slack(&self, key: SpawnKey) -> bool {
        self.key.kind == key.kind && self.key.tick.0.abs_diff(key.tick.0) <= self.slack
    }
}

/// A client's predicted spawns, by the keys that pair them with the server's.
#[derive(Debug, Default)]
pub(super) struct Provisionals {
    /// The predicted spawns of this tick: who caused each, and its kind.
    pub(super) spawned: Vec<(Option<PeerId>, u16)>,
    /// A key outlives its entity, so that a replay spawns no second one.
    keys: BTreeMap<SpawnKey, AnyId>,
    /// By provisional index, which is unique across kinds and counts up.
    pending: BTreeMap<u32, Pending>,
}

impl Provisionals {
    /// Gives `key` to the oldest orphan that a late input may have shifted there, unless the server
    /// has settled whose it is.
    fn adopt_orphan(&mut self, key: SpawnKey) {
        if (self.keys.get(&key)).is_some_and(|id| !self.pending.contains_key(&id.index)) {
            return;
        }
        let mut pending = self.pending.values_mut();
        if let Some(orphan) = pending.find(|it| it.is_orphan && it.is_within_slack(key)) {
            let (id, old) = (orphan.id, std::mem::replace(&mut orphan.key, key));
            if self.keys.get(&old) == Some(&id) {
                self.keys.remove(&old);
            }
            self.assign(key, id);
        }
    }

    /// Whichever had `key` is an orphan now, so a whole series moves up in order.
    fn assign(&mut self, key: SpawnKey, id: AnyId) {
        let displaced = self.keys.insert(key, id).filter(|&other| other != id);
        if let Some(displaced) = displaced.and_then(|it| self.pending.get_mut(&it.index)) {
            displaced.is_orphan = true;
        }
    }

    /// The provisional entity that predicted the spawn which the server sent on `tick`.
    fn prediction_of(&self, key: SpawnKey, tick: Tick) -> Option<AnyId> {
        let exact = (self.keys.get(&key)).and_then(|it| self.pending.get(&it.index));
        let near =
            || (self.pending.values()).filter(|it| it.key.tick <= tick && it.is_within_slack(key));
        let shifted = || near().find(|it| !it.is_pressed && it.key.tick < key.tick);
        let best = exact.filter(|it| it.is_pressed).or_else(shifted).or(exact);
        Some(best.or_else(|| near().next())?.id)
    }
}

impl World {
    /// A replay is about to run `spawner`'s step of this tick again, which may make nothing this time.
    pub(super) fn begin_replay(&mut self, spawner: AnyId) {
        let all = &mut self.features.or_default::<Prediction>().provisionals;
        for pending in all.pending.values_mut() {
            pending.is_orphan |= pending.spawner.kind == spawner.kind
                && pending.key.tick == self.tick
                && (pending.spawner == spawner
                    || self.local_ids.confirmed.get(&pending.spawner.index) == Some(&spawner));
        }
    }

    pub(super) fn spawn_predicted<U: AnyEntity>(&mut self, entity: U, spawner: AnyId) -> Id<U> {
        let (kind, owner) = (self.kind_to_spawn::<U>(), self.owner_of(spawner));
        if self.handlers.is_in_guests_step {
            // The server's spawn is the only one, since this client would never be told its key.
            return self.make_up_id(kind).cast();
        }
        let spawned = &mut self.provisionals().spawned;
        let earlier = spawned.iter().filter(|&&other| other == (owner, kind));
        let ordinal = earlier.count() as u32;
        spawned.push((owner, kind));
        let pressed_on = owner.and_then(|owner| self.peer_state::<PeerInput>(owner)?.pressed_on);
        let key = SpawnKey {
            tick: pressed_on.unwrap_or(self.tick),
            kind,
            ordinal,
        };
        if !self.is_server() {
            let is_pressed = pressed_on.is_some();
            if !is_pressed {
                self.provisionals().adopt_orphan(key);
            }
            let id = match self.provisionals().keys.get(&key) {
                Some(&id) => self.predict_again(entity, id),
                None => self.spawn_provisional(entity, key, spawner, is_pressed),
            };
            return id.cast();
        }
        let id = self.spawn(entity, owner);
        if self.handlers.is_in_step && owner.is_some() {
            self.table_mut(kind).slots[AnyId::from(id).index as usize].spawn_key = Some(key);
        }
        id
    }

    /// A replay has made an entity again. It keeps its local fields, and takes the new prediction.
    fn predict_again<U: AnyEntity>(&mut self, entity: U, id: AnyId) -> AnyId {
        if let Some(slot) = self.find(id)
            && let Some(pending) = self.provisionals().pending.get_mut(&id.index)
        {
            pending.is_orphan = false;
            let kind = id.kind;
            let packed = self.packed_value(kind, &entity, self.registry.kind(kind).teleports(0));
            let _ = self.write_predicted(kind, slot, &packed, None);
            self.spare_packers.push(packed);
            self.prediction().born.push(id);
        }
        id
    }

    fn spawn_provisional<U: AnyEntity>(
        &mut self,
        entity: U,
        key: SpawnKey,
        spawner: AnyId,
        is_pressed: bool,
    ) -> AnyId {
        let id = self.make_up_id(key.kind);
        let owner = self.local_peer;
        self.table_mut(key.kind).insert(entity, Some(id), owner);
        let pending = Pending {
            id,
            key,
            spawner,
            is_pressed,
            slack: 0,
            is_orphan: false,
        };
        self.provisionals().keys.insert(key, id);
        self.provisionals().pending.insert(id.index, pending);
        self.prediction().born.push(id);
        self.defer(move |world| {
            // It appears once, even if that is during a replay.
            let was_replaying = std::mem::take(&mut world.handlers.is_replaying);
            world.announce(id);
            world.handlers.is_replaying = was_replaying;
        });
        id
    }

    /// The server has reached `tick`, and used the inputs up to `consumed`. Any input that it was not
    /// known to have used may have been used as late as that.
    pub(crate) fn note_server_progress(&mut self, tick: Tick, consumed: Option<Tick>) {
        let most = self.registry.rate.ticks(MAX_SLACK) as u64;
        let state = self.prediction();
        if let Some(before) = state.consumed_input {
            let lateness = tick.since(before + 1).min(most);
            let all = state.provisionals.pending.values_mut();
            for pending in all.filter(|it| it.key.tick > before) {
                pending.slack = pending.slack.max(lateness);
            }
        }
        state.consumed_input = consumed.max(state.consumed_input);
    }

    /// Gives the `id` of the server's spawn, sent on `tick`, to the provisional entity that predicted
    /// it, if there is one.
    pub(crate) fn confirm(&mut self, key: SpawnKey, id: AnyId, tick: Tick) {
        self.note_server_progress(tick, None);
        let Some(provisional) = self.provisionals().prediction_of(key, tick) else {
            return;
        };
        self.provisionals().pending.remove(&provisional.index);
        // Its old key stays too, since a replay may start from before the server's verdict on the spawner.
        self.provisionals().assign(key, provisional);
        let Some(slot) = self.find(provisional) else {
            return;
        };
        self.table_mut(id.kind).rename(slot, id);
        self.local_ids.confirmed.insert(provisional.index, id);
        let event = Event::Confirmed { provisional, id };
        self.mailbox.events.push(event);
    }

    /// The server has used the inputs up to `tick`, and sent what they spawned. Removes the predicted
    /// spawns that it can no longer make.
    pub(crate) fn reject_until(&mut self, tick: Tick) {
        let rejected = self.provisionals().pending.extract_if(.., |_, pending| {
            pending.is_orphan |= pending.key.tick <= tick;
            pending.key.tick + pending.slack <= tick
        });
        for (_, Pending { id, .. }) in rejected.collect::<Vec<_>>() {
            self.run_hooks(id, Hook::Rejected);
            self.despawn(id);
        }
    }

    /// Forgets the spawns that are gone, and that no replay from `oldest` on could make again.
    pub(super) fn forget_spawns_before(&mut self, oldest: Tick) {
        let mut keys = std::mem::take(&mut self.provisionals().keys);
        keys.retain(|key, &mut id| key.tick >= oldest || self.find(id).is_some());
        self.provisionals().keys = keys;
        self.forget_local_ids();
    }

    /// Gives the confirmed spawns that a call is on or names the server's ids. Returns whether it
    /// has to wait, because one of them is still provisional.
    pub(crate) fn translate_call(&self, call: &mut Call) -> bool {
        let all = &self.local_ids;
        let pending = &self.state::<Prediction>().provisionals.pending;
        if all.is_unused() {
            return false;
        }
        let mut must_wait = false;
        if call.entity.is_provisional() {
            must_wait = pending.contains_key(&call.entity.index);
            let confirmed = all.confirmed.get(&call.entity.index);
            call.entity = confirmed.copied().unwrap_or(call.entity);
        }
        let arguments = &call.info(&self.registry).arguments;
        if arguments.iter().any(|(_, form)| form.has_ids()) {
            let old = std::mem::take(&mut call.words);
            let rest = &mut &*old;
            call.encoded.clear();
            for (_, form) in arguments {
                let start = call.words.len();
                all.translate(form, rest, &mut call.words, |index| {
                    must_wait |= pending.contains_key(&index)
                });
                form.write(&call.words[start..], None, &mut call.encoded);
            }
        }
        must_wait
    }
}
