//! Performs a replay's frames on a client's world, with the game's hooks and calls in the order that a client runs them.

use std::{collections::BTreeSet, sync::Arc};

use tickwire_schema::Target;

use super::{
    frame::{Frame, Item, LoadedLayer, Row},
    scene::Scene,
};
use crate::{
    levels::{Layer, LayerChange},
    messages::{Message, MessageKind},
    protocol::{AnyId, Jumps, Stats},
    rpc::{self, Call},
    wire::{BitWriter, Malformed},
    world::{Blend, Blender, RowReader, World},
};

/// A frame that is being performed, after the `scene`.
pub(super) struct Stage<'a> {
    world: &'a mut World,
    scene: &'a Scene,
    frame: &'a Frame,
    /// The entities whose rows have been written, and whose change hooks have yet to run.
    unannounced: BTreeSet<AnyId>,
    /// Those that have been built, and wait for the rest of their run of spawns.
    built: Vec<AnyId>,
}

/// `install` readies the world again if the frame resets it.
pub(super) fn perform(
    world: &mut World,
    scene: &Scene,
    frame: &Frame,
    install: fn(&mut World),
) -> Result<(), Malformed> {
    let unannounced = frame
        .rows
        .keys()
        .copied()
        .filter(|&id| scene.row(id).is_some())
        .collect();
    let mut stage = Stage {
        world,
        scene,
        frame,
        unannounced,
        built: Vec::new(),
    };
    stage
        .unannounced
        .clone()
        .into_iter()
        .try_for_each(|id| stage.write(id, scene.row(id), false))?;
    for item in &frame.items {
        if !matches!(item, Item::Enter { .. }) {
            stage.announce_built();
        }
        stage.run(item, install)?;
    }
    stage.announce_built();
    std::mem::take(&mut stage.unannounced)
        .into_iter()
        .try_for_each(|id| stage.write(id, scene.row(id), true))
}

/// Empties a world as a resume does. Its entities are only lost from sight, so nothing explodes.
pub(super) fn reset(world: &mut World, install: fn(&mut World)) {
    world.handlers.is_unseen = true;
    world.set_roster_aside();
    world.empty();
    let (peer, seed, blank) = (
        world.local_peer,
        world.seed,
        World::for_client(world.code.clone()),
    );
    *world = std::mem::replace(world, blank).into_resumed();
    (world.local_peer, world.seed) = (peer, seed);
    install(world);
}

/// Draws the entities that change in the `next` frame this far towards it.
pub(super) fn blend(
    world: &mut World,
    scene: &Scene,
    next: &Frame,
    fraction: f32,
) -> Result<(), Malformed> {
    let registry = world.registry.clone();
    for (&id, to) in &next.rows {
        let layout = registry.kind(id.kind).view(false);
        let Some((slot, from)) = world
            .find(id)
            .zip(scene.row(id))
            .filter(|_| !layout.interpolated.is_empty())
        else {
            continue;
        };
        if teleports(world, id, from).teleports() == teleports(world, id, to).teleports() {
            let (from, to) = (
                |field: usize| Some(&*from[field]),
                |field: usize| Some(&*to[field]),
            );
            world.blend(
                id.kind,
                slot,
                &mut Blender::new(layout, &from, &to, Blend::Mix(fraction)),
            )?;
        }
    }
    Ok(())
}

fn teleports(world: &World, id: AnyId, row: &Row) -> Jumps {
    let field = world.registry.kind(id.kind).view(false).teleports;
    Jumps(field.and_then(|it| row[it].first().copied()).unwrap_or(0))
}

impl Stage<'_> {
    fn run(&mut self, item: &Item, install: fn(&mut World)) -> Result<(), Malformed> {
        match item.clone() {
            Item::Enter { id, owner, parent } => self.enter(id, owner, parent)?,
            Item::Leave { id, has_despawned } => {
                self.announce_changes(id)?;
                match has_despawned {
                    true if self.world.is_frozen(id) => self.world.despawn_unseen(id),
                    true => self.world.despawn(id),
                    false => self.world.lose_sight_of(id),
                }
            }
            Item::Owner(id, owner) => self.world.set_owner(id, owner),
            Item::Call {
                entity,
                rpc,
                arguments,
            } => {
                let info = self
                    .world
                    .registry
                    .kinds
                    .get(usize::from(entity.kind))
                    .and_then(|it| it.rpcs.get(rpc as usize));
                info.filter(|it| it.spec.target != Target::Server)
                    .ok_or(Malformed("a call is of no RPC that a client runs"))?;
                let call = Call {
                    entity,
                    rpc: rpc as usize,
                    is_reply: false,
                    follows: Vec::new(),
                    words: arguments,
                    encoded: BitWriter::default(),
                };
                call.entities(&self.world.registry)
                    .into_iter()
                    .try_for_each(|id| self.announce_changes(id))?;
                rpc::run(self.world, &call, None, &mut Stats::default())?;
            }
            Item::Peer {
                peer,
                has_joined: true,
            } => self.world.add_peer(peer),
            Item::Peer { peer, .. } => self.world.remove_peer(peer, None),
            Item::Load(LoadedLayer {
                name,
                offset,
                is_client_only,
                is_on,
                placed,
            }) => {
                (name.len() <= Layer::MAX_NAME_BYTES)
                    .then_some(())
                    .ok_or(Malformed("a layer's name is too long"))?;
                let layer = Layer {
                    is_on,
                    ..Layer::new(name).at(offset)
                };
                self.world.change_layers(LayerChange::Load(
                    if is_client_only {
                        layer.client_only()
                    } else {
                        layer
                    },
                    placed,
                ));
            }
            Item::Unload(name) => self.world.change_layers(LayerChange::Unload(name)),
            Item::Switch(name, is_on) => self.world.change_layers(LayerChange::Switch(name, is_on)),
            Item::Message {
                sender,
                kind,
                bytes,
            } => {
                let kind = [
                    MessageKind::Unreliable,
                    MessageKind::Reliable,
                    MessageKind::Bulk,
                    MessageKind::Sequenced,
                ][usize::from(kind.min(3))];
                self.world.deliver(Message {
                    sender,
                    kind,
                    bytes: Arc::new(bytes),
                });
            }
            Item::Reset => {
                self.unannounced.clear();
                reset(self.world, install);
            }
        }
        self.world.settle();
        Ok(())
    }

    fn enter(
        &mut self,
        id: AnyId,
        owner: Option<crate::protocol::PeerId>,
        parent: Option<AnyId>,
    ) -> Result<(), Malformed> {
        let row = self
            .frame
            .rows
            .get(&id)
            .ok_or(Malformed("a spawn has no state"))?;
        match self.world.find(id) {
            Some(slot) if self.world.is_frozen(id) => {
                self.world.thaw(id);
                self.world.set_owner(id, owner);
                let mut packed = self.world.take_packer();
                self.world.pack(id.kind, slot, false, &mut packed);
                let old = (0..row.len())
                    .map(|it| packed.words_of(it).to_vec())
                    .collect();
                self.write(id, Some(&old), !packed.is_refused())?;
                self.world.spare_packers.push(packed);
            }
            Some(_) => return Err(Malformed("an entity spawned twice")),
            None => {
                let (source, reading) = (
                    |field: usize| Some(&*row[field]),
                    self.world.registry.kind(id.kind).view(false).reading,
                );
                let slot = self
                    .world
                    .build(id, owner, &mut RowReader::new(&source, reading))?;
                self.world.table_mut(id.kind).slots[slot].teleports =
                    teleports(self.world, id, row).0;
                self.built.push(id);
            }
        }
        if let Some(parent) = parent.filter(|&it| self.world.contains(it)) {
            self.world.attach(parent, id);
        }
        Ok(())
    }

    fn announce_changes(&mut self, id: AnyId) -> Result<(), Malformed> {
        match self.unannounced.remove(&id) {
            true => self.write(id, self.scene.row(id), true),
            false => Ok(()),
        }
    }

    fn announce_built(&mut self) {
        self.built.drain(..).for_each(|id| self.world.announce(id));
        self.world.settle();
    }

    /// Writes the fields in which an entity's row in this frame differs from the `old`.
    fn write(&mut self, id: AnyId, old: Option<&Row>, runs_hooks: bool) -> Result<(), Malformed> {
        let (Some(slot), Some(old), code) = (self.world.find(id), old, self.world.code.clone())
        else {
            return Ok(());
        };
        let (row, layout) = (
            &self.frame.rows[&id],
            code.registry.kind(id.kind).view(false),
        );
        let (source, previous) = (
            |field: usize| Some(&*row[field]).filter(|_| row[field] != old[field]),
            |field: usize| Some(&*old[field]),
        );
        let mut reader = RowReader::new(&source, layout.reading);
        if runs_hooks && !layout.watched.is_empty() {
            reader = reader.with_previous(&previous);
        }
        self.world.table_mut(id.kind).slots[slot].teleports = teleports(self.world, id, row).0;
        code.vtable(id.kind).apply(self.world, slot, &mut reader)
    }
}
