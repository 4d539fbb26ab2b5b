//! The rules of interest in a save, and the exceptions to them.

use std::{collections::BTreeMap, sync::Arc};

use glam::Vec3;

use super::{Interest, InterestState, Relevance, Sightline, Viewpoint, relevance::PeerInterest};
use crate::{
    Wire,
    protocol::{AnyId, PeerId},
    world::World,
};

#[derive(Wire, Default)]
pub(crate) struct SavedInterest {
    /// Those that the game set as it started are left to it.
    rules: Option<SavedRules>,
    peers: BTreeMap<PeerId, SavedPeerInterest>,
}

#[derive(Wire)]
struct SavedRules {
    radius: Option<f32>,
    hysteresis: Option<f32>,
    tests_sight: bool,
    eye: Vec3,
    damping: u8,
}

#[derive(Wire)]
struct SavedPeerInterest {
    viewpoint: Viewpoint,
    /// An id of each kind, since those follow a type to its new number.
    owned_kinds: Vec<AnyId>,
    overrides: BTreeMap<AnyId, Relevance>,
}

impl SavedInterest {
    pub(crate) fn of(world: &World) -> Self {
        let InterestState {
            rules,
            is_set_in_play,
            ..
        } = world.interest();
        let &Interest {
            radius,
            hysteresis,
            eye,
            damping,
            ..
        } = rules;
        let peers = world.peers.keys().filter_map(|&peer| {
            let it: &PeerInterest = world.peer_state(peer)?;
            let owned_kinds = it
                .owned_kinds
                .iter()
                .map(|&kind| AnyId {
                    kind,
                    ..AnyId::GAME
                })
                .collect();
            Some((
                peer,
                SavedPeerInterest {
                    viewpoint: it.viewpoint,
                    owned_kinds,
                    overrides: it.overrides.clone(),
                },
            ))
        });
        let tests_sight = rules.sight.is_some();
        Self {
            rules: is_set_in_play.then_some(SavedRules {
                radius,
                hysteresis,
                tests_sight,
                eye,
                damping,
            }),
            peers: peers.collect(),
        }
    }

    /// Call it once the game's hooks have run.
    pub(crate) fn restore(self, world: &mut World, is_saved: impl Fn(AnyId) -> bool) {
        let (kinds, mut hides) = (world.registry.kinds.len(), self.rules.is_some());
        for (peer, mut saved) in self.peers {
            saved.overrides.retain(|&id, _| world.contains(id));
            hides |= saved
                .overrides
                .values()
                .any(|&it| it == Relevance::Withheld);
            if let Some(it) = world.peer_state_mut::<PeerInterest>(peer) {
                let mut owned = Vec::from_iter(
                    saved
                        .owned_kinds
                        .iter()
                        .map(|it| it.kind)
                        .filter(|&it| usize::from(it) < kinds),
                );
                it.owned_kinds.retain(|kind| !owned.contains(kind));
                owned.append(&mut it.owned_kinds);
                (it.viewpoint, it.owned_kinds) = (saved.viewpoint, owned);
                it.overrides.retain(|&id, _| !is_saved(id));
                it.overrides.extend(saved.overrides);
            }
        }
        let state = world.state_mut::<InterestState>();
        state.is_filtering |= hides;
        state.version += 1;
        if let Some(SavedRules {
            radius,
            hysteresis,
            tests_sight,
            eye,
            damping,
        }) = self.rules
        {
            // A save cannot hold the test. To show all that it hid would be worse than to show nothing.
            let blind = || {
                tracing::warn!(
                    "the saved world had a sight test, and nothing is in sight until the game sets it again"
                );
                Arc::new(|_: &World, _: Sightline| false) as _
            };
            let sight = tests_sight.then(|| state.rules.sight.take().unwrap_or_else(blind));
            let [radius, hysteresis] = [radius, hysteresis].map(|it| it.map(|it| it.max(0.0)));
            (state.rules, state.is_set_in_play) = (
                Interest {
                    radius,
                    hysteresis,
                    sight,
                    eye,
                    damping,
                },
                true,
            );
        }
    }
}
