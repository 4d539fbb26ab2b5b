//! Builds a world's entities and resources from a save, or says all that does not fit. It runs no hook.

use std::{any::Any, collections::BTreeMap, sync::Arc};

use tickwire_schema::Shape;

use super::{
    OldFields, Save, SaveError, SavedTable,
    convert::{Converter, Ids, Problem, names, pair},
    describe::{Catalogue, Described},
    migrate::{Overwrite, Source},
    sections::{RESOURCE, SavedWorld},
};
use crate::{
    protocol::{AnyId, MAX_TICK, Timing},
    wire::{Packer, Reading, Unpacker, codec::saved::explain},
    world::{EntityList, Fields, Game, Renumbering, RowReader, World},
};

/// The most problems that an error lists.
const MAX_PROBLEMS: usize = 20;

/// A world with its entities and resources, and nothing else.
pub(super) struct Loaded {
    pub(super) world: World,
    pub(super) ids: Ids,
    /// By kind: whether the save holds the type's entities.
    pub(super) is_saved: Vec<bool>,
}

/// A sentence for each place that does not fit, by that place.
#[derive(Default)]
struct Problems(BTreeMap<String, String>);

impl Problems {
    fn add(&mut self, item: &str, problem: &Problem) {
        self.0
            .entry(format!("{item}{}", problem.path))
            .or_insert_with(|| problem.of(item));
    }
}

pub(super) fn load<G: Game>(save: &Save, game: G) -> Result<Loaded, SaveError> {
    let (code, catalogue) = (
        Arc::new(G::register().finish()),
        Catalogue::of(Some(&game))?,
    );
    let SavedWorld {
        game: name,
        tick,
        seed,
        private_seed,
        ..
    } = save.section(&Ids::default())?;
    let has_game = save.tables.first().is_some_and(|it| {
        it.is_saved && it.count == 1 && it.generations == [AnyId::GAME.generation]
    });
    if !has_game || tick.0 >= MAX_TICK / 2 {
        return Err(SaveError::damaged(
            "it holds no game, or an impossible tick",
        ));
    }
    let own = &code.registry.protocol.name;
    if name != *own && !catalogue.entities[0].former_names.contains(&&*name) {
        let cause = format!(
            "it is a save of the game {name:?}, and this is {own:?}; if that was renamed, give its struct `#[save(was = {name:?})]`"
        );
        return Err(SaveError::Incompatible(vec![cause]));
    }
    let mut world = World::empty_server(code, [seed, private_seed]);
    world.tick = tick;
    let timing = save.section::<Option<Timing>>(&Ids::default())?;
    world.retime(
        timing
            .map(Timing::checked)
            .transpose()
            .map_err(|it| SaveError::damaged(it.0))?,
    );
    let mut problems = Problems::default();
    let (ids, sources) = match_types(save, &world, &catalogue, &mut problems);
    let converter = Converter {
        old: &save.types,
        new: &catalogue.types,
        ids: &ids,
    };
    let tables = Vec::from_iter(sources.iter().map(|it| it.map(|it| &save.tables[it])));
    ids.renumbering.during(|| {
        let (entities, game) = (&catalogue.entities, &mut Some(game));
        G::__tickwire_entities(&mut Tables {
            world: &mut world,
            converter,
            entities,
            tables: &tables,
            kind: 0,
            game,
            problems: &mut problems,
        });
        load_resources(save, &mut world, &catalogue, converter, &mut problems);
    });
    if !problems.0.is_empty() {
        let more = problems.0.len().saturating_sub(MAX_PROBLEMS);
        let more = (more > 0).then(|| format!("and {more} more"));
        return Err(SaveError::Incompatible(
            problems
                .0
                .into_values()
                .take(MAX_PROBLEMS)
                .chain(more)
                .collect(),
        ));
    }
    let is_saved = tables
        .iter()
        .zip(&catalogue.entities)
        .map(|(old, new)| new.is_saved && old.is_some_and(|it| it.is_saved));
    Ok(Loaded {
        is_saved: is_saved.collect(),
        world,
        ids,
    })
}

/// Returns the table in the save of each kind.
fn match_types(
    save: &Save,
    world: &World,
    catalogue: &Catalogue,
    problems: &mut Problems,
) -> (Ids, Vec<Option<usize>>) {
    let (old, new) = (
        names(&save.tables, |it| &it.name),
        names(&world.registry.protocol.entities, |it| &it.name),
    );
    let others = pair(&old[1..], &new[1..], |it| {
        &catalogue.entities[it + 1].former_names
    });
    let sources = Vec::from_iter(
        [Some(0)]
            .into_iter()
            .chain(others.into_iter().map(|it| Some(it? + 1))),
    );
    let renumbered = save.tables.iter().enumerate().map(|(index, table)| {
        let Some(kind) = sources.iter().position(|&it| it == Some(index)) else {
            if table.count > 0 && !catalogue.entities[0].discarded.contains(&table.name) {
                problems.add(&table.name, &gone(&table.name));
            }
            return None;
        };
        let parts = &catalogue.entities[kind].parts;
        let sources = pair(
            &names(&table.parts, |it| it),
            &names(parts, |it| &it[0]),
            |it| &parts[it][1..],
        );
        let number = |old| {
            sources
                .iter()
                .position(|&it| it == Some(old))
                .map_or(u16::MAX, |it| it as u16 + 1)
        };
        Some((
            kind as u16,
            [0].into_iter()
                .chain((0..table.parts.len()).map(number))
                .collect(),
        ))
    });
    let renumbering = Arc::new(Renumbering(renumbered.collect()));
    let [old_names, new_names] = [old, new].map(|it| it.into_iter().map(str::to_owned).collect());
    (
        Ids {
            renumbering,
            old_names,
            new_names,
        },
        sources,
    )
}

fn gone(name: &str) -> Problem {
    Problem::new(format!(
        "would be dropped; if it was renamed write `#[save(was = {name:?})]` on its struct, or else add it to the game's `discard`"
    ))
}

fn load_resources(
    save: &Save,
    world: &mut World,
    catalogue: &Catalogue,
    converter: Converter<'_>,
    problems: &mut Problems,
) {
    let (old, values): (Vec<_>, Vec<_>) = save
        .sections
        .iter()
        .filter_map(|(name, it)| Some((name.strip_prefix(RESOURCE)?, it)))
        .unzip();
    let former = |index: usize| match (&catalogue.resources[index].1, &catalogue.types.evolutions) {
        (Shape::Named(name), Some(all)) => all
            .get(name)
            .and_then(|it| it.former_names.get(""))
            .copied()
            .unwrap_or_default(),
        _ => &[],
    };
    let sources = pair(
        &old,
        &Vec::from_iter(catalogue.resources.iter().map(|it| it.0)),
        former,
    );
    for (index, (name, value)) in old.into_iter().zip(values).enumerate() {
        let resource = sources
            .iter()
            .position(|&it| it == Some(index))
            .map(|it| &catalogue.resources[it]);
        let loaded = resource
            .ok_or_else(|| gone(name))
            .and_then(|(_, shape, resource)| {
                let mut out = Packer::for_saves();
                converter.convert(&value.shape, shape, &mut &*value.words, &mut out)?;
                (resource.insert)(world, &mut Unpacker::for_field(out.words(), Reading::SAVED))
                    .map_err(does_not_load)
            });
        if let Some(problem) = loaded
            .err()
            .filter(|_| !catalogue.entities[0].discarded.iter().any(|it| it == name))
        {
            problems.add(name, &problem);
        }
    }
}

fn does_not_load(error: crate::wire::Malformed) -> Problem {
    Problem::new(format!("does not load: {}", explain(error)))
}

/// Fills each of a world's tables in turn.
struct Tables<'a> {
    world: &'a mut World,
    converter: Converter<'a>,
    entities: &'a [Described],
    tables: &'a [Option<&'a SavedTable>],
    kind: u16,
    /// An `Option` of the game, which keeps the fields that the save lacks.
    game: &'a mut dyn Any,
    problems: &'a mut Problems,
}

impl EntityList for Tables<'_> {
    fn entity<T: Fields>(&mut self, _: &str, default: Option<fn() -> T>) {
        let kind = self.kind;
        self.kind += 1;
        let (Some(table), described) = (
            self.tables[usize::from(kind)],
            &self.entities[usize::from(kind)],
        ) else {
            return;
        };
        let registry = self.world.registry.clone();
        let mut row = Row::new(table, described, self.converter);
        let replicated = Vec::from_iter(
            registry
                .kind(kind)
                .view(true)
                .fields
                .iter()
                .map(|it| row.place_of(&it.name)),
        );
        let mut entities = table
            .entities(self.converter.old)
            .filter(|_| described.is_saved)
            .peekable();
        let mut scratch = Packer::for_saves();
        for (slot, &generation) in table.generations.iter().enumerate() {
            let value = entities.next_if(|it| it.0 == slot).and_then(|(_, fields)| {
                let old = row.convert(fields, self.problems)?;
                let given = self
                    .game
                    .downcast_mut::<Option<T>>()
                    .and_then(Option::take)
                    .or_else(|| default.map(|it| it()));
                let words = |field: usize| Some(row.words_at(replicated[field]?));
                let built =
                    given.map_or_else(|| T::build(&mut RowReader::new(&words, Reading::SAVED)), Ok);
                let mut value = built
                    .map_err(|it| self.problems.add(&table.name, &does_not_load(it)))
                    .ok()?;
                let mut source = Source {
                    words: row.out.words(),
                    old: Some(old),
                    scratch: &mut scratch,
                    failure: None,
                };
                T::__tickwire_saved(&mut Overwrite(&mut value, &mut source));
                row.finish(source, self.problems);
                Some(value)
            });
            self.world.table_mut(kind).push_saved(generation, value);
        }
    }
}

/// Converts the rows of one table, one at a time.
struct Row<'a> {
    table: &'a SavedTable,
    described: &'a Described,
    converter: Converter<'a>,
    /// For each field, its position in the save.
    sources: Vec<Option<usize>>,
    out: Packer,
    /// Where each field starts in that, and then its end.
    bounds: Vec<usize>,
    /// By position in the save: why the value did not convert.
    failures: BTreeMap<usize, Problem>,
}

impl<'a> Row<'a> {
    fn new(table: &'a SavedTable, described: &'a Described, converter: Converter<'a>) -> Self {
        let fields = &described.fields;
        let sources = pair(
            &names(&table.fields, |it| &it.0),
            &names(fields, |it| &it.paths[0]),
            |it| &fields[it].paths[1..],
        );
        Self {
            table,
            described,
            converter,
            sources,
            out: Packer::for_saves(),
            bounds: Vec::new(),
            failures: BTreeMap::new(),
        }
    }

    /// Counts the saved fields, and then the skipped ones.
    fn place_of(&self, path: &str) -> Option<usize> {
        let Described {
            fields, skipped, ..
        } = self.described;
        fields
            .iter()
            .map(|it| &it.paths[0])
            .chain(skipped.iter().map(|it| &it.0))
            .position(|it| it == path)
    }

    fn words_at(&self, place: usize) -> &[u32] {
        match place.checked_sub(self.sources.len()) {
            Some(skipped) => &self.described.skipped[skipped].1,
            None => &self.out.words()[self.bounds[place]..self.bounds[place + 1]],
        }
    }

    /// Returns what is left over, unless a field has no value.
    fn convert(
        &mut self,
        fields: Vec<&'a [u32]>,
        problems: &mut Problems,
    ) -> Option<OldFields<'a>> {
        let (mut words, mut is_whole, table) = (
            Vec::from_iter(fields.into_iter().map(Some)),
            true,
            self.table,
        );
        self.out.clear();
        self.bounds.clear();
        self.failures.clear();
        for (field, &source) in self.described.fields.iter().zip(&self.sources) {
            let start = self.out.len();
            self.bounds.push(start);
            if let Some(source) = source {
                match self.converter.convert(
                    &table.fields[source].1,
                    &field.shape,
                    &mut words[source]?,
                    &mut self.out,
                ) {
                    Ok(()) => {
                        words[source] = None;
                        continue;
                    }
                    Err(problem) => self.failures.insert(source, problem),
                };
            }
            self.out.splice(
                start..self.out.len(),
                field.default.as_deref().unwrap_or_default(),
            );
            if field.default.is_none() {
                let mut problem =
                    source.map_or_else(Problem::no_default, |it| self.failures[&it].clone());
                problem.cause += source.map_or("", |_| ", and give it `#[save(default = ..)]`");
                problems.add(&format!("{}.{}", table.name, field.paths[0]), &problem);
                is_whole = false;
            }
        }
        self.bounds.push(self.out.len());
        let Converter {
            old: types, ids, ..
        } = self.converter;
        is_whole.then_some(OldFields {
            entity: &table.name,
            types,
            ids,
            fields: &table.fields,
            words,
            within: Vec::new(),
        })
    }

    /// Reports what the entity's migrations have left.
    fn finish(&self, source: Source<'_, '_>, problems: &mut Problems) {
        if let Some(failure) = source.failure {
            let sentence = match failure {
                SaveError::Incompatible(sentences) => sentences.join("; "),
                other => other.to_string(),
            };
            problems
                .0
                .entry(self.table.name.clone())
                .or_insert(sentence);
            return;
        }
        for (index, _) in source
            .old
            .iter()
            .flat_map(|it| &it.words)
            .enumerate()
            .filter(|it| it.1.is_some())
        {
            let path = &self.table.fields[index].0;
            let covers = |it: &String| {
                path.strip_prefix(it)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
            };
            if !self.described.discarded.iter().any(covers) {
                let dropped = || Problem::dropped(path.rsplit('.').next().unwrap_or(path));
                problems.add(
                    &format!("{}.{path}", self.table.name),
                    &self.failures.get(&index).cloned().unwrap_or_else(dropped),
                );
            }
        }
    }
}
