//! A world as a replay knows it, with no game code. The recorder and the viewer keep the same one, frame by frame.

use std::collections::{BTreeMap, BTreeSet};

use super::frame::{Frame, Item, LoadedLayer, Row};
use crate::protocol::{AnyId, PeerId};

#[derive(Debug, Default)]
pub(super) struct Scene {
    entities: BTreeMap<AnyId, Entity>,
    entered: u64,
    layers: Vec<LoadedLayer>,
    /// The authored entities of those layers, each with whether it has despawned.
    authored: BTreeMap<AnyId, bool>,
    peers: BTreeSet<PeerId>,
}

#[derive(Debug)]
struct Entity {
    /// How many had entered before it.
    number: u64,
    owner: Option<PeerId>,
    parent: Option<AnyId>,
    row: Row,
}

impl Scene {
    pub(super) fn row(&self, id: AnyId) -> Option<&Row> {
        self.entities.get(&id).map(|it| &it.row)
    }

    /// Empty if the entity is absent.
    pub(super) fn field(&self, id: AnyId, field: usize) -> &[u32] {
        self.row(id).map_or(&[], |it| &it[field])
    }

    pub(super) fn apply(&mut self, frame: &Frame) {
        for (id, row) in &frame.rows {
            self.entities
                .get_mut(id)
                .into_iter()
                .for_each(|it| it.row.clone_from(row));
        }
        for item in &frame.items {
            match *item {
                Item::Enter { id, owner, parent } => {
                    let (number, row) = (self.entered, frame.rows.get(&id).cloned());
                    self.entities.extend(row.map(|row| {
                        (
                            id,
                            Entity {
                                number,
                                owner,
                                parent,
                                row,
                            },
                        )
                    }));
                    self.entered += 1;
                }
                Item::Leave { id, has_despawned } => {
                    self.entities.remove(&id);
                    self.authored
                        .entry(id)
                        .and_modify(|it| *it |= has_despawned);
                }
                Item::Owner(id, owner) => {
                    _ = self.entities.entry(id).and_modify(|it| it.owner = owner)
                }
                Item::Peer {
                    peer,
                    has_joined: true,
                } => _ = self.peers.insert(peer),
                Item::Peer { peer, .. } => _ = self.peers.remove(&peer),
                Item::Load(ref layer) => {
                    self.unload(&layer.name);
                    self.authored
                        .extend(layer.placed.iter().map(|&id| (id, false)));
                    self.layers.push(layer.clone());
                }
                Item::Unload(ref name) => self.unload(name),
                Item::Switch(ref name, is_on) => self
                    .layers
                    .iter_mut()
                    .filter(|it| it.name == *name)
                    .for_each(|it| it.is_on = is_on),
                Item::Reset => *self = Self::default(),
                Item::Call { .. } | Item::Message { .. } => {}
            }
        }
    }

    fn unload(&mut self, name: &str) {
        for id in self
            .layers
            .extract_if(.., |it| it.name == name)
            .flat_map(|it| it.placed)
        {
            self.authored.remove(&id);
        }
    }

    /// The frame that makes this scene of an empty one, in the order in which a client is sent a world.
    pub(super) fn introduction(&self) -> Frame {
        let mut entities = Vec::from_iter(&self.entities);
        entities.sort_unstable_by_key(|it| it.1.number);
        let mut enters = entities.into_iter().map(|(&id, it)| Item::Enter {
            id,
            owner: it.owner,
            parent: it.parent,
        });
        let mut items = Vec::from_iter(enters.next());
        items.extend(self.layers.iter().cloned().map(Item::Load));
        items.extend(
            self.authored
                .iter()
                .filter(|it| *it.1)
                .map(|(&id, _)| Item::Leave {
                    id,
                    has_despawned: true,
                }),
        );
        items.extend(enters);
        items.extend(self.peers.iter().map(|&peer| Item::Peer {
            peer,
            has_joined: true,
        }));
        Frame {
            rows: self
                .entities
                .iter()
                .map(|(&id, it)| (id, it.row.clone()))
                .collect(),
            items,
        }
    }
}
