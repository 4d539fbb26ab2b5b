//! Predicted spawns: pairs a client's provisional entities with the server's, and translates their ids.
//!
//! Both sides name a spawn by a [`SpawnKey`], and on a clean link the keys are equal. An input that
//! reaches the server late shifts whatever follows from it, such as the next shot of a held trigger
//! or the end of a wind-up. So each provisional entity has a *slack*: the most that an input up to
//! its tick may have been late. Within that, a spawn with another key can take its place.

use std::{collections::BTreeMap, time::Duration};

use super::{Call, Entity, Event, Hook, Id, RowPacker, SlotIndex, World};
use crate::{
    clock::Tick,
    protocol::{AnyId, PeerId, SpawnKey},
    wire::Form,
};

/// Provisional entities take their indices from here on, above any that a server gives.
const FIRST_PROVISIONAL_INDEX: u32 = 1 << 31;
/// No input is later than this, since a client keeps none for longer.
const MAX_SLACK: Duration = Duration::from_secs(2);
/// The id of an entity that has despawned is still translated until this many more have spawned.
const REMEMBERED_IDS: u32 = 1024;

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

#[derive(Debug, Default)]
pub(crate) struct Provisionals {
    /// The predicted spawns of this tick: who caused each, and its kind.
    spawned: Vec<(Option<PeerId>, u16)>,
    /// A key outlives its entity, so that a replay spawns no second one.
    keys: BTreeMap<SpawnKey, AnyId>,
    /// By provisional index, which is unique across kinds and counts up.
    pending: BTreeMap<u32, Pending>,
    confirmed: BTreeMap<u32, AnyId>,
    count: u32,
    /// The generation of every provisional id is its client's peer number. One that reaches another
    /// client, by way of an input or a call, then names nothing there.
    generation: u32,
}

impl Provisionals {
    /// For a client's next connection. An id that the game has kept must never name another entity.
    pub(super) fn restarted(self) -> Self {
        Self {
            count: self.count,
            ..Self::default()
        }
    }

    /// Starts the steps of one tick.
    pub(super) fn begin_steps(&mut self) {
        self.spawned.clear();
    }

    /// A replay is about to run `spawner`'s step of `tick` again, which may make nothing this time.
    pub(super) fn begin_replay(&mut self, spawner: AnyId, tick: Tick) {
        for pending in self.pending.values_mut() {
            pending.is_orphan |= pending.spawner.kind == spawner.kind
                && pending.key.tick == tick
                && (pending.spawner == spawner
                    || self.confirmed.get(&pending.spawner.index) == Some(&spawner));
        }
    }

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

    /// Translates the value at the front of `words` into `out`. Returns whether it holds an id that
    /// is still waiting for the server's word.
    fn translate(&self, form: &Form, words: &mut &[u32], out: &mut Vec<u32>) -> bool {
        let mut is_pending = false;
        form.rewrite_ids(words, out, |id @ [index, made_by]| {
            if made_by != self.generation {
                return id;
            }
            is_pending |= self.pending.contains_key(&index);
            let real = self.confirmed.get(&index);
            real.map_or(id, |real| [real.index, real.generation])
        });
        is_pending
    }

    /// Gives the confirmed spawns in a value the server's ids.
    pub(crate) fn translate_value(&self, form: &Form, words: &mut Vec<u32>) {
        if form.has_ids() && !self.confirmed.is_empty() {
            let old = words.clone();
            words.clear();
            self.translate(form, &mut &*old, words);
        }
    }
}

impl AnyId {
    /// Whether a client made this id up for a predicted spawn.
    pub(crate) fn is_provisional(self) -> bool {
        self.index >= FIRST_PROVISIONAL_INDEX
    }
}

impl World {
    pub(super) fn spawn_predicted<U: Entity>(&mut self, entity: U, spawner: AnyId) -> Id<U> {
        let (owner, spawned) = (self.owner_of(spawner), &mut self.provisionals.spawned);
        let earlier = spawned.iter().filter(|&&other| other == (owner, U::KIND));
        let ordinal = earlier.count() as u32;
        spawned.push((owner, U::KIND));
        let pressed_on = owner.and_then(|owner| self.peers.get(&owner)?.pressed_on);
        let key = SpawnKey {
            tick: pressed_on.unwrap_or(self.tick),
            kind: U::KIND,
            ordinal,
        };
        if !self.is_server {
            let is_pressed = pressed_on.is_some();
            if !is_pressed {
                self.provisionals.adopt_orphan(key);
            }
            let id = match self.provisionals.keys.get(&key) {
                Some(&id) => self.predict_again(entity, id),
                None => self.spawn_provisional(entity, key, spawner, is_pressed),
            };
            return id.cast();
        }
        let id = self.spawn(entity, owner);
        if self.stepping.is_in_step && owner.is_some() {
            self.table_mut(U::KIND).slots[AnyId::from(id).index as usize].spawn_key = Some(key);
        }
        id
    }

    /// A replay has made an entity again. It keeps its local fields, and takes the new prediction.
    fn predict_again<U: Entity>(&mut self, entity: U, id: AnyId) -> AnyId {
        if let (Some(slot), Some(pending)) =
            (self.find(id), self.provisionals.pending.get_mut(&id.index))
        {
            pending.is_orphan = false;
            let mut packed = self.take_packer();
            packed.pack_entity(&entity, true, self.registry.kind(U::KIND).teleports(0));
            let _ = self.write_predicted(U::KIND, slot, &|field| packed.words_of(field), None);
            self.spare_packers.push(packed);
            self.stepping.born.push(id);
        }
        id
    }

    fn spawn_provisional<U: Entity>(
        &mut self,
        entity: U,
        key: SpawnKey,
        spawner: AnyId,
        is_pressed: bool,
    ) -> AnyId {
        let id = self.make_up_id(U::KIND);
        let owner = self.local_peer;
        self.table_mut(U::KIND).insert(entity, Some(id), owner);
        let pending = Pending {
            id,
            key,
            spawner,
            is_pressed,
            slack: 0,
            is_orphan: false,
        };
        self.provisionals.keys.insert(key, id);
        self.provisionals.pending.insert(id.index, pending);
        self.stepping.born.push(id);
        self.defer(move |world| {
            // It appears once, even if that is during a replay.
            let was_replaying = std::mem::take(&mut world.stepping.is_replaying);
            world.announce(id);
            world.stepping.is_replaying = was_replaying;
        });
        id
    }

    /// An id that no server gives.
    pub(super) fn make_up_id(&mut self, kind: u16) -> AnyId {
        self.provisionals.count += 1;
        self.provisionals.generation = self.local_peer.map_or(0, PeerId::get);
        AnyId {
            kind,
            index: FIRST_PROVISIONAL_INDEX | self.provisionals.count,
            generation: self.provisionals.generation,
        }
    }

    /// The server has reached `tick`. Any input that it was not known to have used may have been
    /// used as late as that.
    pub(crate) fn note_server_progress(&mut self, tick: Tick) {
        let Some(consumed) = self.consumed_input else {
            return;
        };
        let most = self.registry.rate.ticks(MAX_SLACK) as u64;
        let lateness = tick.since(consumed + 1).min(most);
        let pending = self.provisionals.pending.values_mut();
        for pending in pending.filter(|it| it.key.tick > consumed) {
            pending.slack = pending.slack.max(lateness);
        }
    }

    /// Gives the `id` of the server's spawn, sent on `tick`, to the provisional entity that predicted
    /// it, if there is one.
    pub(crate) fn confirm(&mut self, key: SpawnKey, id: AnyId, tick: Tick) -> Option<SlotIndex> {
        self.note_server_progress(tick);
        let provisional = self.provisionals.prediction_of(key, tick)?;
        self.provisionals.pending.remove(&provisional.index);
        // Its old key stays too, since a replay may start from before the server's verdict on the spawner.
        self.provisionals.assign(key, provisional);
        let slot = self.find(provisional)?;
        self.table_mut(id.kind).rename(slot, id);
        self.provisionals.confirmed.insert(provisional.index, id);
        self.mailbox
            .events
            .push(Event::Confirmed { provisional, id });
        Some(slot)
    }

    /// The server has used the inputs up to `tick`, and sent what they spawned. Removes the predicted
    /// spawns that it can no longer make.
    pub(crate) fn reject_until(&mut self, tick: Tick) {
        let rejected = self.provisionals.pending.extract_if(.., |_, pending| {
            pending.is_orphan |= pending.key.tick <= tick;
            pending.key.tick + pending.slack <= tick
        });
        for (_, Pending { id, .. }) in rejected.collect::<Vec<_>>() {
            self.run_hooks(id, Hook::Rejected);
            self.despawn(id);
        }
    }

    /// Forgets the spawns that are gone, and that no replay from `oldest` on could make again.
    pub(crate) fn forget_spawns_before(&mut self, oldest: Tick) {
        let mut all = std::mem::take(&mut self.provisionals);
        all.keys
            .retain(|key, &mut id| key.tick >= oldest || self.find(id).is_some());
        let newest = FIRST_PROVISIONAL_INDEX | all.count;
        let old = ..newest - REMEMBERED_IDS.min(all.count);
        let gone = all
            .confirmed
            .extract_if(old, |_, id| self.find(*id).is_none());
        gone.for_each(drop);
        self.provisionals = all;
    }

    /// Gives the confirmed spawns in an entity's fields the server's ids. `is_exact` is as it was packed.
    pub(crate) fn translate_row(&self, kind: u16, is_exact: bool, row: &mut RowPacker) {
        if self.provisionals.confirmed.is_empty() || row.is_refused() {
            return;
        }
        let fields = &self.registry.kind(kind).view(is_exact).fields;
        for (index, field) in fields.iter().enumerate().filter(|it| it.1.form.has_ids()) {
            let (mut rest, mut words) = (row.words_of(index), Vec::new());
            self.provisionals
                .translate(&field.form, &mut rest, &mut words);
            // What is left pads the value to its lanes.
            words.extend_from_slice(rest);
            row.replace_field(index, &words);
        }
    }

    /// Gives the confirmed spawns that a call is on or names the server's ids. Returns whether it
    /// has to wait, because one of them is still provisional.
    pub(crate) fn translate_call(&self, call: &mut Call) -> bool {
        let all = &self.provisionals;
        if all.count == 0 {
            return false;
        }
        let mut must_wait = false;
        if call.entity.is_provisional() {
            must_wait = all.pending.contains_key(&call.entity.index);
            call.entity = *all
                .confirmed
                .get(&call.entity.index)
                .unwrap_or(&call.entity);
        }
        let arguments = &call.info(&self.registry).arguments;
        if arguments.iter().any(|(_, form)| form.has_ids()) {
            let old = std::mem::take(&mut call.words);
            let rest = &mut &*old;
            call.encoded.clear();
            for (_, form) in arguments {
                let start = call.words.len();
                must_wait |= all.translate(form, rest, &mut call.words);
                form.write(&call.words[start..], None, &mut call.encoded);
            }
        }
        must_wait
    }
}

impl Pending {
    fn is_within_slack(&self, key: SpawnKey) -> bool {
        self.key.kind == key.kind && self.key.tick.0.abs_diff(key.tick.0) <= self.slack
    }
}
