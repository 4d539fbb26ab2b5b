//! Hands each emitted value to the main loop once, however often its frame runs.

use std::{
    any::Any,
    collections::{BTreeMap, VecDeque},
};

use crate::world::{Erased, World};

/// An emitted value that is on its way to the main loop.
pub(crate) struct Effect {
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

    pub(crate) fn post(self, world: &mut World) {
        (self.post)(self.value, world);
    }
}

struct Played {
    value: Erased,
    /// Whether the frame's latest run has emitted it.
    is_claimed: bool,
}

#[derive(Default)]
pub(super) struct Effects {
    pub(super) ready: Vec<Effect>,
    /// What was handed over on each frame that may yet run again.
    played: BTreeMap<u64, Vec<Played>>,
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
        let earlier = played.iter_mut().find(|it| {
            let other: &dyn Any = &*it.value;
            !it.is_claimed && other.downcast_ref().is_some_and(is_same)
        });
        match earlier {
            Some(earlier) => earlier.is_claimed = true,
            None => {
                let (copy, is_claimed) = (Box::new(value.clone()), true);
                played.push(Played {
                    value: copy,
                    is_claimed,
                });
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
        let played = self.played.range_mut(frame..).flat_map(|(_, list)| list);
        played.for_each(|it| it.is_claimed = false);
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

    /// Takes the values of one type that are ready.
    pub(super) fn drain<V: 'static>(&mut self) -> impl Iterator<Item = V> + use<V> {
        let taken = self.ready.extract_if(.., |effect| effect.value.is::<V>());
        let values = taken.filter_map(|effect| Some(*effect.value.downcast().ok()?));
        values.collect::<Vec<V>>().into_iter()
    }
}
