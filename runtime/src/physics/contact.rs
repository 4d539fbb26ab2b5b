//! Contact events: which things have begun to touch or have parted, each told once.

mod heard;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Mutex,
};

use glam::Vec3;
use rapier3d::{
    dynamics::{RigidBodySet, SoftBodySet, SoftBodyTearEvent},
    geometry::{ColliderHandle, ColliderSet, CollisionEvent, ContactPair},
    pipeline::{EventHandler, PhysicsWorld},
};

use self::heard::Heard;
use super::{Physics, StaticId, hit::Holder};
use crate::{
    protocol::AnyId,
    world::{Entity, Hook, Id, World},
};

/// What an `#[on(contact)]` or `#[on(contact_ended)]` hook is passed: something that the entity's colliders
/// have begun to touch, or have all parted from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Contact {
    /// Whether either collider is a [sensor](super::Collider::sensor).
    pub is_sensor: bool,
    /// Where they met, in the world. This and the next two are zero for a sensor, and when they part.
    pub point: Vec3,
    /// The unit vector that points out of the other there.
    pub normal: Vec3,
    /// The size of the impulse between them in that tick.
    pub impulse: f32,
    other: Holder,
}

impl Contact {
    /// The other entity, if it is a `T`. When they part, it may have despawned.
    pub fn entity<T: Entity>(&self) -> Option<Id<T>> {
        self.any_entity()?.typed()
    }

    /// The other entity, of whatever type. `None` if it is the level.
    pub fn any_entity(&self) -> Option<AnyId> {
        self.other.entity()
    }

    /// The piece of the level. `None` if the other is an entity.
    pub fn static_id(&self) -> Option<StaticId> {
        self.other.piece()
    }
}

/// Two things, the lesser first, and whether it is a sensor that they meet with.
type Pair = ([Holder; 2], bool);

/// A pair that has begun to touch or has parted, and the contact as its first sees it.
#[derive(Clone, Copy)]
pub(super) struct Change {
    pair: [Holder; 2],
    has_begun: bool,
    contact: Contact,
}

impl Change {
    /// One with no point, normal or impulse.
    fn new((pair, is_sensor): Pair, has_begun: bool) -> Self {
        let contact = Contact {
            is_sensor,
            point: Vec3::ZERO,
            normal: Vec3::ZERO,
            impulse: 0.0,
            other: pair[1],
        };
        Self {
            pair,
            has_begun,
            contact,
        }
    }

    fn key(&self) -> Pair {
        (self.pair, self.contact.is_sensor)
    }

    pub(super) fn saved(&self) -> Option<SavedContact> {
        let (entity, other) = (self.pair[1].entity()?, self.pair[0].entity());
        Some(SavedContact {
            entity,
            other,
            is_sensor: self.contact.is_sensor,
        })
    }
}

/// A pair that was touching when the world was saved.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, crate::Wire)]
pub(super) struct SavedContact {
    entity: AnyId,
    /// `None` is any piece of the level, whose ids start again in each process.
    other: Option<AnyId>,
    is_sensor: bool,
}

/// After the first step of a loaded world: hooks have heard of these contacts, and are owed the end of any that is over.
fn carry_over(loaded: BTreeSet<SavedContact>, changes: &mut Vec<Change>) {
    let changed = loaded.into_iter().map(
        |SavedContact {
             entity,
             other,
             is_sensor,
         }| {
            let mut pair = [
                other.map_or(Holder::Static(StaticId::GONE), Holder::Entity),
                Holder::Entity(entity),
            ];
            // A type's number may have changed.
            pair.sort_unstable();
            Change::new((pair, is_sensor), false)
        },
    );
    let mut ends = BTreeMap::from_iter(changed.map(|it| (it.saved(), Some(it))));
    changes.retain(|it| !it.has_begun || ends.get_mut(&it.saved()).map(Option::take).is_none());
    changes.extend(ends.into_values().flatten());
}

/// Collects rapier's events of one step.
#[derive(Default)]
pub(super) struct Collisions(Mutex<Vec<CollisionEvent>>);

impl EventHandler for Collisions {
    fn handle_collision_event(
        &self,
        _: &RigidBodySet,
        _: &ColliderSet,
        event: CollisionEvent,
        _: Option<&ContactPair>,
    ) {
        if let Ok(mut events) = self.0.lock() {
            events.push(event);
        }
    }

    fn handle_contact_force_event(
        &self,
        _: f32,
        _: &RigidBodySet,
        _: &ColliderSet,
        _: &ContactPair,
        _: f32,
    ) {
    }

    fn handle_soft_body_tear_event(&self, _: &SoftBodySet, _: &SoftBodyTearEvent) {}
}

/// A collider's handle in a form that sorts.
type RawHandle = (u32, u32);

/// What is touching in a simulation.
#[derive(Clone, Default)]
pub(super) struct Touching {
    colliders: BTreeMap<[RawHandle; 2], (Pair, [ColliderHandle; 2])>,
    /// How many of those each pair has.
    counts: BTreeMap<Pair, u32>,
}

impl Touching {
    /// Takes a step's events. An entity whose colliders were only made anew has no change.
    pub(super) fn follow(
        &mut self,
        rapier: &PhysicsWorld,
        events: Collisions,
        holder: impl Fn(ColliderHandle) -> Option<Holder>,
    ) -> Vec<Change> {
        let mut before = BTreeMap::new();
        for event in events.0.into_inner().unwrap_or_default() {
            let mut handles = [event.collider1(), event.collider2()];
            let mut key = handles.map(|it| it.into_raw_parts());
            key.sort_unstable();
            handles.sort_by_key(|&it| holder(it));
            let pair = match (event.started(), handles.map(&holder)) {
                (true, [Some(a), Some(b)]) if a != b => Some(([a, b], event.sensor()))
                    .filter(|&it| self.colliders.insert(key, (it, handles)).is_none()),
                (true, _) => None,
                (false, _) => self.colliders.remove(&key).map(|it| it.0),
            };
            let Some(pair) = pair else { continue };
            let count = self.counts.entry(pair).or_default();
            before.entry(pair).or_insert((*count > 0, handles));
            *count = if event.started() {
                *count + 1
            } else {
                *count - 1
            };
        }
        let mut changes = Vec::new();
        for (key, (touched, handles)) in before {
            if !touched {
                changes.push(Change::begun(rapier, key, handles));
            }
            if self.counts[&key] == 0 {
                self.counts.remove(&key);
                changes.push(Change::new(key, false));
            }
        }
        changes
    }

    /// All that is touching, as if it had just begun to.
    pub(super) fn all(&self, rapier: &PhysicsWorld) -> impl Iterator<Item = Change> {
        (self.colliders.values()).map(|&(pair, handles)| Change::begun(rapier, pair, handles))
    }
}

impl Change {
    fn begun(rapier: &PhysicsWorld, pair: Pair, [own, other]: [ColliderHandle; 2]) -> Self {
        let mut change = Self::new(pair, true);
        if let Some(pair) = rapier.contact_pair(own, other)
            && let Some((manifold, deepest)) = pair.find_deepest_contact()
            // The contacts of a collider that has been removed last until the next step.
            && let Some(first) = rapier.colliders.get(pair.collider1)
        {
            change.contact.point = *first.position()
                * manifold
                    .subshape_pos1()
                    .map_or(deepest.local_p1, |it| *it * deepest.local_p1);
            change.contact.normal =
                manifold.data.normal * if pair.collider1 == own { -1.0 } else { 1.0 };
            change.contact.impulse = pair.total_impulse_magnitude();
        }
        change
    }
}

/// The changes that hooks have yet to hear of, and on a client those that they have.
#[derive(Default)]
pub(super) struct ContactLog {
    pub(super) waiting: Vec<Change>,
    pub(super) heard: Heard,
    pub(super) loaded: Option<BTreeSet<SavedContact>>,
}

/// Runs the hooks of the changes that wait.
pub(super) fn announce(world: &mut World) {
    let log = &mut world.state_mut::<Physics>().contacts;
    let mut changes = std::mem::take(&mut log.waiting);
    if let Some(loaded) = log.loaded.take() {
        carry_over(loaded, &mut changes);
    }
    if changes.is_empty() {
        return;
    }
    let (code, was_replaying) = (
        world.code.clone(),
        std::mem::take(&mut world.handlers.is_replaying),
    );
    for Change {
        pair: [first, second],
        has_begun,
        contact,
    } in changes
    {
        let hook = if has_begun {
            Hook::Contact
        } else {
            Hook::ContactEnded
        };
        let reverse = Contact {
            other: first,
            normal: Vec3::ZERO - contact.normal,
            ..contact
        };
        for (holder, contact) in [(first, contact), (second, reverse)] {
            if let Some((id, slot)) = holder
                .entity()
                .and_then(|id| Some((id, world.find_visible(id)?)))
            {
                code.vtable(id.kind).run_hooks(world, slot, hook, &contact);
            }
        }
    }
    world.handlers.is_replaying = was_replaying;
    super::simulation::keep_touched(world);
}
