//! What one client has lately been told of, so that a rewind holds that and nothing else.

use std::{
    collections::VecDeque,
    sync::{Arc, OnceLock},
};

use rustc_hash::FxHashMap;

use crate::{clock::Tick, protocol::AnyId, world::World};

/// One unbroken spell in which a client has an entity.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Spell {
    /// The send that brought the entity, and the one that took it away.
    pub(crate) since: Tick,
    pub(crate) until: Option<Tick>,
    /// The `visible_if` fields that the client may not see, a bit each.
    pub(crate) hidden: u64,
}

#[derive(Clone, Copy, Debug)]
struct Change {
    tick: Tick,
    id: AnyId,
    before: Option<Spell>,
}

/// The entities that one client has now, and an undo log that reaches as far back as a rewind does.
/// A send that changes nothing of this costs nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Disclosures {
    /// The send that brought the client the world.
    pub(super) introduced_on: Option<Tick>,
    /// By kind: the send from which its entities can be hidden. Until then a client has them all.
    filtered_on: Vec<Option<Tick>>,
    present: FxHashMap<AnyId, Spell>,
    /// Oldest first.
    changes: VecDeque<Change>,
}

impl Disclosures {
    pub(super) fn start_filtering(&mut self, kind: u16, now: Tick) {
        let kind = usize::from(kind);
        (self.filtered_on).resize(self.filtered_on.len().max(kind + 1), None);
        self.filtered_on[kind] = Some(now);
    }

    /// From this send on, the client has an entity with these `hidden` fields, or else lacks it.
    pub(crate) fn record(self: &mut Arc<Self>, world: &World, id: AnyId, hidden: Option<u64>) {
        if !world.registry.stamps_views() {
            return;
        }
        let (tick, before) = (world.tick, self.present.get(&id).copied());
        if before.map(|spell| spell.hidden) == hidden {
            return;
        }
        // This copies only if the game is still holding a `Past`.
        let log = Arc::make_mut(self);
        let before = match hidden {
            Some(hidden) => {
                let spell = Spell {
                    since: before.map_or(tick, |spell| spell.since),
                    until: None,
                    hidden,
                };
                log.present.insert(id, spell)
            }
            None => log.present.remove(&id).map(|spell| Spell {
                until: Some(tick),
                ..spell
            }),
        };
        let is_over = |change: &mut Change| change.tick.position() < world.rewind_limit();
        while log.changes.pop_front_if(is_over).is_some() {}
        log.changes.push_back(Change { tick, id, before });
    }
}

/// What one client had at one moment.
#[derive(Clone)]
pub(crate) struct Knowledge {
    /// `None` until the client has been sent the world.
    disclosures: Option<Arc<Disclosures>>,
    /// The moment, and the player's view, which is earlier if the rewind was clamped.
    moment: Tick,
    view: Tick,
    /// The entities for which the present differs, worked out by the first lookup.
    undone: OnceLock<FxHashMap<AnyId, Option<Spell>>>,
}

impl Knowledge {
    pub(crate) fn new(disclosures: Option<Arc<Disclosures>>, moment: f64, view: f64) -> Self {
        // A joiner shows the world on arrival, before its view has reached that tick.
        let start = disclosures.as_ref().and_then(|it| it.introduced_on);
        let [moment, view] =
            [moment, view].map(|it| Tick::reached_at(it).max(start.unwrap_or_default()));
        Self {
            disclosures,
            moment,
            view,
            undone: OnceLock::new(),
        }
    }

    /// What the same client had at another moment.
    pub(crate) fn at(&self, moment: f64) -> Self {
        Self::new(self.disclosures.clone(), moment, moment)
    }

    /// The spell that the entity was in, if the client had it.
    pub(crate) fn spell(&self, id: AnyId) -> Option<Spell> {
        let log = self.disclosures.as_deref()?;
        let filtered_on = log.filtered_on.get(usize::from(id.kind)).copied().flatten();
        let Some(filtered_on) = filtered_on.filter(|&tick| tick <= self.moment) else {
            return Some(Spell::default());
        };
        let undone = self.undone.get_or_init(|| self.undo(log)).get(&id);
        let mut spell = undone.map_or_else(|| log.present.get(&id).copied(), |&it| it)?;
        if spell.since == filtered_on {
            // The client had it before, when it had everything.
            spell.since = Tick(0);
        }
        (spell.since <= self.view).then_some(spell)
    }

    fn undo(&self, log: &Disclosures) -> FxHashMap<AnyId, Option<Spell>> {
        let mut undone = FxHashMap::<_, Option<Spell>>::default();
        let changes = log.changes.iter().rev();
        for change in changes.take_while(|change| change.tick > self.moment) {
            let later = undone.entry(change.id).or_default();
            // A change of hidden fields is within a spell, whose end a later change has given.
            let until = later.and_then(|spell| spell.until);
            *later = change.before.map(|spell| Spell {
                until: spell.until.or(until),
                ..spell
            });
        }
        undone
    }
}
