//! Copies a server's world into a [`Save`]. This is all of saving that holds up a tick, so it only packs words.

use std::collections::BTreeMap;

use super::{
    Save, SaveError, SavedTable, Value,
    describe::Catalogue,
    sections::{RESOURCE, SavedCall, SavedLink, SavedOwner, SavedWorld},
};
use crate::{
    auth::SavedRoster,
    interest::SavedInterest,
    levels::SavedLevels,
    prediction::Prediction,
    rejoin::Players,
    rpc::OwnCalls,
    voice::SavedRoutes,
    wire::{Codec, Member, Packer},
    world::{EntityList, Fields, Game, Presence, SavedList, Session, TypeInfo, World},
};

/// Whether the clients that are connected may resume with a server that loads the save.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tickets {
    Kept,
    Dropped,
    /// They may, with an heir. That is not the same host, and keeps absent players only if this world does.
    Inherited,
}

impl<G: Game> Session<G> {
    /// A copy of the server's world as it is now, to keep where you like. A world that is
    /// [in a file](super::Persistent::open) saves itself.
    ///
    /// It does not compile if a field that is never sent has no [`#[save]`](macro@crate::save).
    ///
    /// # Errors
    ///
    /// On a client, once the session is over, or if a value cannot be saved.
    pub fn save(&mut self) -> Result<Save, SaveError> {
        const { TypeInfo::can_save(G::ENTITIES) };
        let [server, _] = self.driver.worlds_mut();
        snapshot::<G>(server.ok_or(SaveError::NoWorld)?, Tickets::Kept)
    }
}

pub(crate) fn snapshot<G: Game>(world: &mut World, tickets: Tickets) -> Result<Save, SaveError> {
    world.settle();
    if world.is_ending() || !world.is_at_rest() {
        return Err(SaveError::NoWorld);
    }
    let (mut save, owners) = pack_game::<G>(world, Catalogue::of::<G>(None)?)?;
    let protocol = &world.registry.protocol;
    save.put(&SavedWorld {
        game: protocol.name.clone(),
        fingerprint: tickwire_schema::hash(&protocol.description()),
        tick: world.tick,
        seed: world.seed,
        private_seed: world.private_seed,
    });
    save.put(&Some(world.registry.timing));
    save.put(&owners);
    save.put(&Vec::from_iter(world.rigs.links().map(
        |(child, parent, older_sibling)| SavedLink {
            child,
            parent,
            older_sibling,
        },
    )));
    let calls = world
        .features
        .get::<OwnCalls>()
        .into_iter()
        .flat_map(|it| &it.0);
    save.put(&Vec::from_iter(calls.map(|(it, _)| SavedCall {
        entity: it.entity,
        rpc: it.rpc,
        words: it.words.clone(),
    })));
    save.put(&SavedRoster::of(world, tickets != Tickets::Dropped));
    match world.features.get::<Players>() {
        Some(players) if tickets == Tickets::Inherited => save.put(&players.clone().without_host()),
        None if tickets == Tickets::Inherited => {}
        Some(players) => save.put(players),
        None => save.put(&Players::on_roster(world)),
    }
    save.put(&SavedLevels::of(world));
    save.put(&SavedInterest::of(world));
    save.put(&world.state::<Prediction>().marks);
    save.put(&SavedRoutes::of(world));
    #[cfg(feature = "physics")]
    save.put(&crate::physics::SavedPhysics::of(world));
    Ok(save)
}

/// A save of only what the game declares: its entities and its resources. The entities' owners are found on the way.
pub(super) fn pack_game<G: Game>(
    world: &World,
    catalogue: Catalogue,
) -> Result<(Save, Vec<SavedOwner>), SaveError> {
    let mut list = Tables {
        world,
        packed: Vec::new(),
        owners: Vec::new(),
    };
    G::__tickwire_entities(&mut list);
    let mut save = Save {
        types: catalogue.types,
        sections: BTreeMap::new(),
        tables: Vec::new(),
    };
    let names = world.registry.protocol.entities.iter().map(|it| &it.name);
    for ((name, entity), (generations, count, rows)) in
        names.zip(catalogue.entities).zip(list.packed)
    {
        save.tables.push(SavedTable {
            name: name.clone(),
            is_saved: entity.is_saved,
            parts: entity
                .parts
                .into_iter()
                .map(|mut it| it.swap_remove(0))
                .collect(),
            fields: entity
                .fields
                .into_iter()
                .map(|mut it| (it.paths.swap_remove(0), it.shape))
                .collect(),
            generations,
            count,
            rows: finish(rows, name)?,
        });
    }
    for (name, shape, resource) in catalogue.resources {
        let mut out = Packer::for_saves();
        if (resource.pack)(world, &mut out) {
            save.sections.insert(
                format!("{RESOURCE}{name}"),
                Value {
                    shape,
                    words: finish(out, name)?,
                },
            );
        }
    }
    Ok((save, list.owners))
}

fn finish(mut packer: Packer, item: &str) -> Result<Vec<u32>, SaveError> {
    match packer.take_flags().refused {
        Some(cause) => Err(SaveError::Unsavable {
            item: item.to_owned(),
            cause: cause.to_string(),
        }),
        None => Ok(packer.into_words()),
    }
}

struct Tables<'a> {
    world: &'a World,
    /// By kind: the generations, the count and the rows.
    packed: Vec<(Vec<u32>, usize, Packer)>,
    owners: Vec<SavedOwner>,
}

impl EntityList for Tables<'_> {
    fn entity<T: Fields>(&mut self, _: &str, _: Option<fn() -> T>) {
        let table = self.world.table(self.packed.len() as u16);
        let (mut generations, mut count, mut rows) = (
            Vec::with_capacity(table.slots.len()),
            0,
            Packer::for_saves(),
        );
        for (slot, value) in table.slots.iter().zip(table.values::<T>()) {
            generations.push(slot.id.generation);
            let is_kept =
                T::TYPE_INFO.is_saved && (slot.presence == Presence::Live || slot.is_parked);
            let Some(value) = value.as_ref().filter(|_| is_kept) else {
                continue;
            };
            rows.word(slot.id.index);
            T::__tickwire_saved(&mut Pack {
                value,
                out: &mut rows,
            });
            count += 1;
            if count == 1 {
                rows.reserve(rows.len().min(64) * table.slots.len());
            }
            if slot.owner.or(slot.avatar_of).is_some() {
                self.owners.push(SavedOwner {
                    id: slot.id,
                    owner: slot.owner,
                    spawned_for: slot.avatar_of,
                });
            }
        }
        self.packed.push((generations, count, rows));
    }
}

struct Pack<'a, H> {
    value: &'a H,
    out: &'a mut Packer,
}

impl<H> SavedList<H> for Pack<'_, H> {
    #[inline(always)]
    fn field<T>(
        &mut self,
        member: Member<T>,
        codec: &(impl Codec<T> + ?Sized),
        get: impl Fn(&H) -> &T,
        _: impl Fn(&mut H) -> &mut T,
    ) {
        if member.is_saved {
            codec.pack(get(self.value), self.out);
        }
    }

    #[inline(always)]
    fn part<P: Fields>(
        &mut self,
        _: &str,
        _: &[&str],
        get: impl Fn(&H) -> &P,
        _: impl Fn(&mut H) -> &mut P,
    ) {
        P::__tickwire_saved(&mut Pack {
            value: get(self.value),
            out: self.out,
        });
    }
}
