//! Gives a loaded world its owners, its hierarchy and each feature's state, and runs its hooks again.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{
    Save, SaveError,
    describe::Catalogue,
    load::{Loaded, load},
    migrate::{Overwrite, Source},
    sections::{RESOURCE, SavedCall, SavedLink, SavedOwner, SavedWorld, Section},
    snapshot::pack_game,
};
use crate::{
    auth::SavedRoster,
    interest::SavedInterest,
    levels::SavedLevels,
    prediction::{Predict, Prediction},
    protocol::AnyId,
    rejoin::{self, Players},
    rpc::{Call, OwnCalls},
    voice::SavedRoutes,
    wire::{Packer, Reading, Unpacker},
    world::{EntityList, Fields, Game, Hook, Loading, Outgoing, World},
};

/// What waits for a world's first update, when the game has inserted its resources.
struct Restoration {
    is_saved: Vec<bool>,
    /// The entities and resources as they were loaded, in this version's shapes.
    values: Save,
    catalogue: Catalogue,
    calls: Vec<SavedCall>,
    roster: SavedRoster,
    players: Option<Players>,
    levels: SavedLevels,
    interest: SavedInterest,
    predicted: BTreeMap<AnyId, Predict>,
    voice: SavedRoutes,
    #[cfg(feature = "physics")]
    physics: crate::physics::SavedPhysics,
}

/// Reads the rest of a save, and defers what needs the features or runs a hook.
fn restore<G: Game>(
    save: &Save,
    Loaded {
        mut world,
        ids,
        is_saved,
    }: Loaded,
) -> Result<World, SaveError> {
    let (mut roster, mut players) = (
        save.section::<SavedRoster>(&ids)?,
        save.section::<Players>(&ids)?,
    );
    let peers = || roster.peers.iter().map(|it| it.peer);
    if !peers().is_sorted_by(|a, b| a < b) || peers().chain(players.peers()).any(|it| it.0 == 0) {
        return Err(SaveError::damaged("its roster is malformed"));
    }
    roster.count = peers()
        .chain(players.peers())
        .map(|it| it.0)
        .fold(roster.count, u32::max);
    let parked = players
        .parked
        .values()
        .flatten()
        .filter_map(|it| Some((it.id, it.parent?)));
    attach(&mut world, save.section(&ids)?, parked);
    players.retain(&world, |peer| {
        roster
            .peers
            .binary_search_by_key(&peer, |it| it.peer)
            .is_ok()
    });
    for SavedOwner {
        id,
        owner,
        spawned_for,
    } in save.section::<Vec<_>>(&ids)?
    {
        if let Some(slot) = world.find(id).filter(|_| id != AnyId::GAME) {
            let table = world.table_mut(id.kind);
            table.set_owner(
                slot,
                owner.filter(|peer| {
                    roster
                        .peers
                        .binary_search_by_key(peer, |it| it.peer)
                        .is_ok()
                }),
            );
            table.slots[slot].avatar_of = spawned_for;
        }
    }
    let mut calls: Vec<SavedCall> = save.section(&ids)?;
    let fingerprint = tickwire_schema::hash(&world.registry.protocol.description());
    if !calls.is_empty() && save.section::<SavedWorld>(&ids)?.fingerprint != fingerprint {
        tracing::warn!(
            calls = calls.len(),
            "the game has changed, so the calls that the server had made to itself are not run"
        );
        calls.clear();
    }
    let restoration = Restoration {
        values: pack_game::<G>(&world, Catalogue::of::<G>(None)?)?.0,
        catalogue: Catalogue::of::<G>(None)?,
        levels: save.section(&ids)?,
        interest: save.section(&ids)?,
        predicted: save.section(&ids)?,
        voice: save.section(&ids)?,
        #[cfg(feature = "physics")]
        physics: save.section(&ids)?,
        is_saved,
        calls,
        roster,
        players: save.sections.contains_key(Players::NAME).then_some(players),
    };
    world.defer(move |world| restoration.run::<G>(world));
    Ok(world)
}

/// Links children in their order. One whose parent is not saved goes with it.
fn attach(world: &mut World, links: Vec<SavedLink>, parked: impl Iterator<Item = (AnyId, AnyId)>) {
    let mut younger =
        FxHashMap::from_iter(links.iter().filter_map(|it| Some((it.older_sibling?, it))));
    let mut ordered = Vec::new();
    for eldest in links.iter().filter(|it| it.older_sibling.is_none()) {
        ordered.extend(
            std::iter::successors(Some(eldest), |it| younger.remove(&it.child))
                .map(|it| (it.child, it.parent)),
        );
    }
    let mut orphans = Vec::new();
    for (child, parent) in ordered
        .into_iter()
        .chain(parked)
        .filter(|it| it.0 != AnyId::GAME)
    {
        match (world.contains(child), world.contains(parent)) {
            (true, true) => world.attach(parent, child),
            (true, false) => orphans.push(child),
            _ => {}
        }
    }
    if !orphans.is_empty() {
        tracing::info!(
            entities = orphans.len(),
            "some saved entities go with their parents, which are skipped or discarded"
        );
    }
    for orphan in orphans {
        for id in Vec::from_iter(world.rigs.members(orphan).filter(|&id| world.contains(id))) {
            world.vacate(id.kind, id.index as usize);
        }
    }
}

impl Restoration {
    fn run<G: Game>(self, world: &mut World) {
        let roots = world
            .all_ids()
            .into_iter()
            .filter(|&id| world.rigs.parent(id).is_none());
        let loaded = Vec::from_iter(roots.flat_map(|id| world.rigs.members(id)));
        // A resource that the main loop has inserted since is only a default.
        write_values::<G>(world, &self.values, &self.catalogue);
        self.roster.restore(world);
        world.handlers.loading = Some(Box::new(Loading {
            is_saved: self.is_saved.clone(),
            ..Loading::default()
        }));
        announce(world, &loaded[..1]);
        self.levels.restore(world);
        announce(world, &loaded[1..]);
        for peer in world.peers() {
            // So a child that is not saved is made for the entity that the player really has.
            let spawned_for =
                |id: &AnyId| world.table(id.kind).slots[id.index as usize].avatar_of == Some(peer);
            let roots = world.all_owned_by(peer).filter(spawned_for);
            world.handlers.returned = roots.flat_map(|id| world.rigs.members(id)).collect();
            world.run_hooks_of_all(Hook::PeerJoined, &peer);
            world.handlers.returned.clear();
            world.run_commands();
        }
        // A skipped entity was there before, so what its own hooks do to the saved world has been done.
        let is_skipped = |kind: u16| !self.catalogue.entities[usize::from(kind)].is_saved;
        while let remade @ [_, ..] = &world.take_remade(is_skipped)[..] {
            announce(world, remade);
        }
        let new = world.end_loading();

        write_values::<G>(world, &self.values, &self.catalogue);
        let is_saved = |id: AnyId| self.is_saved.get(usize::from(id.kind)) == Some(&true);
        self.interest.restore(world, is_saved);
        let predicted =
            Vec::from_iter(self.predicted.into_iter().filter(|it| world.contains(it.0)));
        let marks = &mut world.state_mut::<Prediction>().marks;
        marks.retain(|&id, _| !is_saved(id));
        marks.extend(predicted);
        self.voice.restore(world);
        #[cfg(feature = "physics")]
        self.physics.restore(world);
        for SavedCall { entity, rpc, words } in self.calls {
            if world.contains(entity) && rpc < world.registry.kind(entity.kind).rpcs.len() {
                let call = Call::stored(entity, rpc, words);
                world.state_mut::<OwnCalls>().0.push((call, None));
            }
        }

        let is_persistent = self.players.map(|it| rejoin::install(world, it)).is_some();
        announce(world, &new);
        for id in loaded {
            world.run_hooks(id, Hook::Load);
        }
        world.run_commands();
        if is_persistent {
            rejoin::park_loaded(world);
        }
        world.hand_out_slots();
    }
}

fn announce(world: &mut World, ids: &[AnyId]) {
    world
        .outbox
        .extend(ids.iter().copied().map(Outgoing::Spawned));
    ids.iter().for_each(|&id| world.announce(id));
    world.run_commands();
}

/// Gives the saved fields and resources these values, which were packed from this build's own.
fn write_values<G: Game>(world: &mut World, values: &Save, catalogue: &Catalogue) {
    G::__tickwire_entities(&mut Rewrite {
        world,
        values,
        kind: 0,
    });
    for (name, _, resource) in &catalogue.resources {
        if let Some(value) = values.sections.get(&format!("{RESOURCE}{name}")) {
            let _ = (resource.insert)(
                world,
                &mut Unpacker::for_field(&value.words, Reading::SAVED),
            );
        }
    }
}

struct Rewrite<'a> {
    world: &'a mut World,
    values: &'a Save,
    kind: u16,
}

impl EntityList for Rewrite<'_> {
    fn entity<T: Fields>(&mut self, _: &str, _: Option<fn() -> T>) {
        let (table, words) = (
            self.world.table_mut(self.kind),
            &self.values.tables[usize::from(self.kind)].rows,
        );
        let mut source = Source {
            words,
            old: None,
            scratch: &mut Packer::for_saves(),
            failure: None,
        };
        while let (Some(&slot), None) = (source.words.split_off_first(), &source.failure)
            && let Some(value) = &mut table.values_mut::<T>()[slot as usize]
        {
            T::__tickwire_saved(&mut Overwrite(value, &mut source));
            table.note_change(slot as usize);
        }
        self.kind += 1;
    }
}

/// The world in a save, which has run no hook yet.
pub(crate) fn world_in<G: Game>(save: &Save, game: G) -> Result<World, SaveError> {
    restore::<G>(save, load(save, game)?)
}
