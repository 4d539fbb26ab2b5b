//! Hands each emitted value to the main loop once, however often its frame runs.

use std::collections::{BTreeMap, VecDeque};

use crate::world::{Erased, World};

/// An emitted value that is on its way to the main loop.
struct Effect {
    value: Erased,
    post: fn(Erased, &mut World),
}

impl Effect {
    fn new<V: Send + Sync + 'static>(value: V) -> Self {
        Self {
            value: Box::new(value),
            post: |value, world| {
                let value = value.downcast::<V>().map(|value| *value);
                world.mailbox.emitted().extend(value.ok());
            },
        }
    }
}

/// What was handed over on one frame.
#[derive(Default)]
struct Played {
    /// By its latest run.
    latest: VecDeque<Erased>,
    /// By earlier runs only, so far.
    earlier: VecDeque<Erased>,
}

/// De-duplicates side effects across rollbacks, and holds back those that wait for confirmation.
#[derive(Default)]
pub(super) struct Effects {
    ready: Vec<Effect>,
    /// What was handed over on each frame that may yet run again.
    played: BTreeMap<u64, Played>,
    held: VecDeque<(u64, Effect)>,
    /// `emit` does nothing on the frames before this one.
    quiet_before: u64,
    /// The held effects of the frames before this one have been handed over.
    released: u64,
}

impl Effects {
    /// For frames that are only being looked at.
    pub(super) fn muted() -> Self {
        Self {
            quiet_before: u64::MAX,
            released: u64::MAX,
            ..Self::default()
        }
    }

    pub(super) fn play<V: Clone + PartialEq + Send + Sync + 'static>(
        &mut self,
        frame: u64,
        value: V,
    ) {
        if frame < self.quiet_before {
            return;
        }
        // A value that holds NaN does not even equal itself.
        #[expect(clippy::eq_op)]
        let is_same = |other: &V| *other == value || (other != other && value != value);
        let played = self.played.entry(frame).or_default();
        let place = played
            .earlier
            .iter()
            .position(|other| other.downcast_ref().is_some_and(is_same));
        match place {
            Some(place) => played.latest.extend(played.earlier.remove(place)),
            None => {
                played.latest.push_back(Box::new(value.clone()));
                self.ready.push(Effect::new(value));
            }
        }
    }

    pub(super) fn hold<V: Send + Sync + 'static>(&mut self, frame: u64, value: V) {
        if frame >= self.released {
            self.held.push_back((frame, Effect::new(value)));
        }
    }

    /// Keeps `emit` quiet on the frames before `frame`.
    pub(super) fn quieten(&mut self, frame: u64) {
        self.quiet_before = self.quiet_before.max(frame);
    }

    /// The frames from `frame` on are about to run again.
    pub(super) fn rewind(&mut self, frame: u64) {
        for (_, played) in self.played.range_mut(frame..) {
            played.latest.append(&mut played.earlier);
            std::mem::swap(&mut played.latest, &mut played.earlier);
        }
        while self.held.pop_back_if(|held| held.0 >= frame).is_some() {}
    }

    /// The frames before `frame` will not run again.
    pub(super) fn confirm(&mut self, frame: u64) {
        self.released = self.released.max(frame);
        while let Some((_, effect)) = self.held.pop_front_if(|held| held.0 < frame) {
            self.ready.push(effect);
        }
        while let Some(entry) = self.played.first_entry().filter(|it| *it.key() < frame) {
            entry.remove();
        }
    }

    /// Hands the values that are ready to the main loop.
    pub(super) fn post(&mut self, world: &mut World) {
        for effect in self.ready.drain(..) {
            (effect.post)(effect.value, world);
        }
    }

    /// Takes the values of one type that are ready.
    pub(super) fn drain<V: 'static>(&mut self) -> impl Iterator<Item = V> + use<V> {
        let taken = self.ready.extract_if(.., |effect| effect.value.is::<V>());
        let values = taken.filter_map(|effect| Some(*effect.value.downcast().ok()?));
        values.collect::<Vec<V>>().into_iter()
    }
}
