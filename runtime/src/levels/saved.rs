//! The layers in a save, and how their hooks find the entities that they placed before.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use glam::Vec3;

use super::{Layer, LayerEvent, Reach, loading::Tombstone, player_slots::PlayerSlot};
use crate::{Wire, protocol::AnyId, world::World};

#[derive(Wire, Default)]
pub(crate) struct SavedLevels {
    layers: Vec<SavedLayer>,
    player_slots: Vec<PlayerSlot>,
    has_offsets: bool,
    /// They stay secrets even if no layer places them any more.
    secrets: Vec<AnyId>,
}

#[derive(Wire)]
struct SavedLayer {
    name: String,
    offset: Vec3,
    reach: Reach,
    is_on: bool,
    placed: Vec<Placed>,
}

#[derive(Wire, Clone, Copy)]
struct Placed {
    id: AnyId,
    at: Vec3,
    despawned_at: Option<Vec3>,
}

/// The entities that the layer which is being loaded had in the save.
pub(super) struct Expected {
    /// [`World::swap_in_saved`], by pointer, so that a program which loads no save leaves it out.
    pub(super) swap_in: fn(&mut World, Self),
    /// By kind and by the bits of where each was placed, with its position in the layer.
    unclaimed: BTreeMap<Key, VecDeque<(usize, Placed)>>,
    /// The positions in the layer of those that the hook has made again, with the saved one of each if that is known.
    remade: Vec<(usize, Option<Placed>)>,
}

impl SavedLevels {
    pub(crate) fn of(world: &World) -> Self {
        let levels = world.levels();
        let layers = levels.loaded.iter().map(|loaded| {
            let placed = loaded.placed.iter().zip(&loaded.origins).map(|(&id, &at)| {
                let despawned_at = levels.tombstones.get(&id).and_then(|it| it.position);
                Placed {
                    id,
                    at,
                    despawned_at,
                }
            });
            let Layer {
                name,
                offset,
                reach,
                is_on,
            } = loaded.layer.clone();
            SavedLayer {
                name,
                offset,
                reach,
                is_on,
                placed: placed.collect(),
            }
        });
        Self {
            layers: layers.collect(),
            player_slots: levels.slots.slots.clone(),
            has_offsets: world.has_offsets,
            secrets: levels.secrets.iter().copied().collect(),
        }
    }

    /// Loads each layer, which runs the game's hooks.
    pub(crate) fn restore(self, world: &mut World) {
        world.has_offsets = self.has_offsets;
        for id in self.secrets {
            if world.contains(id) {
                world.keep_secret(id);
            }
        }
        for SavedLayer {
            name,
            offset,
            reach,
            is_on,
            placed,
        } in self.layers
        {
            let mut expected = Expected {
                swap_in: World::swap_in_saved,
                unclaimed: BTreeMap::new(),
                remade: Vec::new(),
            };
            for (index, placed) in placed.into_iter().enumerate() {
                if world.is_left_to_save(placed.id) {
                    expected
                        .unclaimed
                        .entry(key(placed.id.kind, placed.at))
                        .or_default()
                        .push_back((index, placed));
                }
            }
            world.levels_mut().expected = Some(expected);
            world.load_layer(
                Layer {
                    name,
                    offset,
                    reach,
                    is_on,
                },
                Vec::new(),
            );
            world.run_commands();
        }
        let saved = BTreeMap::from_iter(self.player_slots.into_iter().map(|it| (it.id, it)));
        for slot in &mut world.levels_mut().slots.slots {
            if let Some(saved) = saved.get(&slot.id) {
                *slot = PlayerSlot {
                    layer: slot.layer,
                    ..*saved
                };
            }
        }
        world.notify(LayerEvent::Changing);
        let off = Vec::from_iter(
            world
                .levels()
                .off
                .iter()
                .flat_map(|&id| world.rigs.members(id)),
        );
        Arc::make_mut(&mut world.levels_mut().off).extend(off);
    }
}

type Key = (u16, [u32; 3]);

fn key(kind: u16, at: Vec3) -> Key {
    (kind, at.to_array().map(f32::to_bits))
}

impl World {
    /// The saved entity that was placed at the same point as the next one is, if it is still there.
    pub(super) fn claim_saved(&mut self, kind: u16, at: Vec3) -> Option<AnyId> {
        let index = self.levels().loaded.last()?.placed.len();
        let same = self
            .levels_mut()
            .expected
            .as_mut()?
            .unclaimed
            .get_mut(&key(kind, at));
        let saved = same.and_then(VecDeque::pop_front).map(|it| it.1);
        if let Some(saved) = saved.filter(|it| self.contains(it.id)) {
            return Some(saved.id);
        }
        self.levels_mut()
            .expected
            .as_mut()?
            .remade
            .push((index, saved));
        None
    }

    /// Once a layer's hooks have run: has saved entities take the places of those that were made again. One
    /// that has no match by position takes the next of its type, since a hook may place things at random.
    fn swap_in_saved(
        &mut self,
        Expected {
            unclaimed, remade, ..
        }: Expected,
    ) {
        let mut spare = BTreeMap::from_iter(
            unclaimed
                .into_values()
                .flatten()
                .map(|(index, it)| ((it.id.kind, index), it)),
        );
        let (last, mut swapped, mut new) =
            (self.levels().loaded.len() - 1, BTreeMap::new(), Vec::new());
        for (index, saved) in remade {
            let made = self.levels().loaded[last].placed[index];
            let mut of_its_kind =
                spare.extract_if((made.kind, 0)..=(made.kind, usize::MAX), |_, _| true);
            let Some(saved) = saved.or_else(|| of_its_kind.next().map(|it| it.1)) else {
                new.push(made);
                continue;
            };
            swapped.insert(made, saved.id);
            self.take_place_of(made, saved);
            self.levels_mut().loaded[last].placed[index] = saved.id;
        }
        for slot in &mut self.levels_mut().slots.slots {
            slot.id = *swapped.get(&slot.id).unwrap_or(&slot.id);
        }
        new.sort_unstable();
        for (id, is_new) in self
            .handlers
            .loading
            .iter_mut()
            .flat_map(|it| &mut it.spawned)
        {
            *is_new |= new.binary_search(id).is_ok();
        }
        let entities = spare.values().filter(|it| self.contains(it.id)).count();
        if entities > 0 {
            let layer = &self.levels().loaded[last].layer.name;
            tracing::warn!(
                ?layer,
                entities,
                "a layer no longer places some saved entities, which stay as spawned ones"
            );
        }
    }

    fn take_place_of(&mut self, made: AnyId, saved: Placed) {
        let (is_there, is_told) = (
            self.contains(saved.id),
            self.layer_of(made)
                .is_some_and(|it| it.reach != Reach::Server),
        );
        let levels = self.levels_mut();
        let (number, is_off) = (
            levels.members.remove(&made),
            Arc::make_mut(&mut levels.off).remove(&made),
        );
        if is_there {
            levels.members.extend(number.map(|it| (saved.id, it)));
            Arc::make_mut(&mut levels.off).extend(is_off.then_some(saved.id));
        } else if is_told {
            let code = self.code.clone();
            let condition = (code.registry.kind(made.kind).is_conditional).then(|| {
                code.vtable(made.kind)
                    .take_condition(self.table_mut(made.kind), made.index as usize)
            });
            let tombstone = Tombstone {
                position: saved.despawned_at,
                condition: condition.flatten(),
            };
            self.levels_mut().tombstones.insert(saved.id, tombstone);
        }
    }
}
