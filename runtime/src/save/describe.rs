//! What the running game saves of each of its types, with their parts flattened.

use std::any::Any;

use tickwire_schema::{Shape, Types};

use super::SaveError;
use crate::{
    wire::{Codec, Malformed, Member, Packer, Unpacker, Wire, saved_words},
    world::{EntityList, Fields, Game, SavedList, TypeInfo, World},
};

/// A type in the game's `#[save(resources = ..)]`.
#[derive(Clone, Copy, Debug)]
pub struct SavedResource {
    name: &'static str,
    shape: fn(&mut Types) -> Shape,
    /// Returns whether the world has one.
    pub(super) pack: fn(&World, &mut Packer) -> bool,
    pub(super) insert: fn(&mut World, &mut Unpacker<'_>) -> Result<(), Malformed>,
}

impl SavedResource {
    /// `name` is the last segment of its path.
    pub fn of<R: Wire + Send + Sync>(name: &'static str) -> Self {
        Self {
            name,
            shape: R::shape,
            pack: |world, out| world.resource::<R>().map(|it| it.pack(out)).is_some(),
            insert: |world, words| R::unpack(words).map(|it| world.resources.insert(it)),
        }
    }
}

/// A game's saved types and resources.
pub(super) struct Catalogue {
    pub(super) types: Types,
    /// By kind.
    pub(super) entities: Vec<Described>,
    pub(super) resources: Vec<(&'static str, Shape, SavedResource)>,
    unmarked: Vec<String>,
}

/// One entity type.
#[derive(Default)]
pub(super) struct Described {
    pub(super) is_saved: bool,
    pub(super) former_names: Vec<&'static str>,
    /// In the order of a row.
    pub(super) fields: Vec<Field>,
    /// The replicated fields that are not saved, each with the words of its default.
    pub(super) skipped: Vec<(String, Vec<u32>)>,
    /// The paths of each part, by its number from 1.
    pub(super) parts: Vec<Paths>,
    pub(super) discarded: Vec<String>,
    resources: Vec<SavedResource>,
}

pub(super) struct Field {
    pub(super) paths: Paths,
    pub(super) shape: Shape,
    pub(super) default: Option<Vec<u32>>,
}

/// Where something is in its entity, and then each place that it has been.
pub(super) type Paths = Vec<String>;

impl Catalogue {
    /// The fields of `game` are its defaults.
    pub(super) fn of<G: Game>(game: Option<&G>) -> Result<Self, SaveError> {
        let catalogue = Self {
            types: Types::for_saves(),
            entities: Vec::new(),
            resources: Vec::new(),
            unmarked: Vec::new(),
        };
        let mut list = (catalogue, game.map(|it| it as &dyn Any));
        G::__tickwire_entities(&mut list);
        let mut catalogue = list.0;
        for resource in std::mem::take(&mut catalogue.entities[0].resources) {
            assert!(
                catalogue.resources.iter().all(|it| it.0 != resource.name),
                "two saved resources are called `{}`; list one by an alias",
                resource.name
            );
            catalogue.resources.push((
                resource.name,
                (resource.shape)(&mut catalogue.types),
                resource,
            ));
        }
        for (name, evolution) in catalogue.types.evolutions.iter().flatten() {
            catalogue.unmarked.extend(
                evolution
                    .unmarked
                    .iter()
                    .map(|field| format!("`{name}.{field}`")),
            );
        }
        catalogue.unmarked.sort_unstable();
        catalogue.unmarked.dedup();
        match catalogue.unmarked.is_empty() {
            true => Ok(catalogue),
            false => Err(SaveError::Unmarked(catalogue.unmarked)),
        }
    }

    fn add_unmarked(&mut self, info: &TypeInfo) {
        self.unmarked
            .extend(info.unmarked.iter().map(|it| format!("`{it}`")));
        info.parts.iter().for_each(|it| self.add_unmarked(it.1));
    }
}

impl EntityList for (Catalogue, Option<&dyn Any>) {
    fn entity<T: Fields>(&mut self, _: &str, _: Option<fn() -> T>) {
        let (catalogue, mut entity) = (
            &mut self.0,
            Described {
                is_saved: T::TYPE_INFO.is_saved,
                ..Described::default()
            },
        );
        T::__tickwire_saved(&mut Describe {
            types: &mut catalogue.types,
            entity: &mut entity,
            prefixes: vec![String::new()],
            given: self.1.and_then(|it| it.downcast_ref()),
            default: None,
        });
        entity.parts.sort_unstable();
        if entity.is_saved {
            catalogue.add_unmarked(T::TYPE_INFO);
        }
        catalogue.entities.push(entity);
    }
}

/// The walk, at an entity or one of its parts.
struct Describe<'a, H> {
    types: &'a mut Types,
    entity: &'a mut Described,
    /// Its paths, each with a dot after it.
    prefixes: Paths,
    /// Its value in its holder's default, and its own default.
    given: Option<&'a H>,
    default: Option<H>,
}

impl<H> Describe<'_, H> {
    fn paths(&self, name: &str, former_names: &[&str]) -> Paths {
        let names = || [name].into_iter().chain(former_names.iter().copied());
        self.prefixes
            .iter()
            .flat_map(|prefix| names().map(move |name| format!("{prefix}{name}")))
            .collect()
    }
}

impl<H> SavedList<H> for Describe<'_, H> {
    fn default(&mut self, default: Option<fn() -> H>) {
        self.default = default.filter(|_| self.given.is_none()).map(|it| it());
    }

    fn options(
        &mut self,
        former_names: &'static [&'static str],
        discarded: &'static [&'static str],
    ) {
        self.entity.former_names.extend(former_names);
        for name in discarded {
            let paths = self.paths(name, &[]);
            self.entity.discarded.extend(paths);
        }
    }

    fn field<T>(
        &mut self,
        member: Member<T>,
        codec: &(impl Codec<T> + ?Sized),
        get: impl Fn(&H) -> &T,
        _: impl Fn(&mut H) -> &mut T,
    ) {
        let default = match self
            .given
            .or(self.default.as_ref())
            .filter(|_| !member.is_explicit)
        {
            Some(holder) => Some(saved_words(get(holder), codec)),
            None => member.default.map(|it| saved_words(&it(), codec)),
        };
        let paths = self.paths(member.name, member.former_names);
        match member.is_saved {
            true => self.entity.fields.push(Field {
                paths,
                shape: codec.shape(self.types),
                default,
            }),
            false => {
                self.entity
                    .skipped
                    .push((paths[0].clone(), default.unwrap_or_default()));
                self.entity.discarded.extend(paths);
            }
        }
    }

    fn part<P: Fields>(
        &mut self,
        name: &'static str,
        former_names: &'static [&'static str],
        get: impl Fn(&H) -> &P,
        _: impl Fn(&mut H) -> &mut P,
    ) {
        let paths = self.paths(name, former_names);
        let prefixes = paths.iter().map(|it| format!("{it}.")).collect();
        self.entity.parts.push(paths);
        let given = self.given.or(self.default.as_ref()).map(get);
        P::__tickwire_saved(&mut Describe {
            types: self.types,
            entity: self.entity,
            prefixes,
            given,
            default: None,
        });
    }

    fn attach(&mut self, item: &dyn Any) {
        self.entity
            .resources
            .extend(item.downcast_ref::<SavedResource>());
    }
}
