//! A save as JSON, for `tickwire inspect`. It needs no game code.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::{Map, Value as Json, json};
use tickwire_schema::Shape;

use super::{
    Save, SaveError,
    convert::Ids,
    sections::{RESOURCE, SavedLink, SavedOwner},
};
use crate::{
    protocol::AnyId,
    rejoin::Players,
    wire::{codec::saved::CBOR, to_json},
    world::Renumbering,
};

impl Save {
    /// Everything but the entities and what is said with each of them.
    #[doc(hidden)]
    pub fn overview(&self) -> Json {
        let (mut overview, mut resources) = (Map::new(), Map::new());
        for (name, value) in self
            .sections
            .iter()
            .filter(|it| !["owners", "hierarchy"].contains(&&**it.0))
        {
            let (map, name) = name
                .strip_prefix(RESOURCE)
                .map_or((&mut overview, &**name), |it| (&mut resources, it));
            map.insert(name.to_owned(), self.show(&value.shape, &value.words));
        }
        // Output gets pasted into bug reports, and this one foretells a game's loot.
        overview
            .get_mut("world")
            .and_then(Json::as_object_mut)
            .map(|it| it.remove("private_seed"));
        overview.insert("resources".to_owned(), resources.into());
        overview.insert(
            "entities".to_owned(),
            self.tables
                .iter()
                .map(|it| (it.name.clone(), json!(it.count)))
                .collect(),
        );
        overview.into()
    }

    /// An object for each entity.
    #[doc(hidden)]
    pub fn listing(&self) -> Result<impl Iterator<Item = Json>, SaveError> {
        let same = (0..self.tables.len() as u16).map(|kind| Some((kind, vec![0])));
        let ids = Ids {
            renumbering: Arc::new(Renumbering(same.collect())),
            ..Ids::default()
        };
        let owners = FxHashMap::from_iter(
            self.section::<Vec<SavedOwner>>(&ids)?
                .into_iter()
                .filter_map(|it| Some((it.id, it.owner?))),
        );
        let mut parents = FxHashMap::from_iter(
            self.section::<Vec<SavedLink>>(&ids)?
                .into_iter()
                .map(|it| (it.child, it.parent)),
        );
        let mut kept = FxHashMap::default();
        for (peer, all) in self.section::<Players>(&ids)?.parked {
            kept.extend(all.iter().map(|it| (it.id, peer)));
            parents.extend(all.iter().filter_map(|it| Some((it.id, it.parent?))));
        }
        let entities = (0..).zip(&self.tables).flat_map(|(kind, table)| {
            table
                .entities(&self.types)
                .map(move |row| (kind, table, row))
        });
        Ok(entities.map(move |(kind, table, (slot, values))| {
            let id = AnyId {
                kind,
                index: slot as u32,
                generation: table.generations[slot],
            };
            let fields = table
                .fields
                .iter()
                .zip(values)
                .map(|((name, shape), words)| (name.clone(), self.show(shape, words)));
            json!({
                "id": self.name(id),
                "type": table.name,
                "owner": owners.get(&id),
                "kept_for": kept.get(&id),
                "parent": parents.get(&id).map(|&it| self.name(it)),
                "fields": Map::from_iter(fields),
            })
        }))
    }

    fn name(
        &self,
        AnyId {
            kind,
            index,
            generation,
        }: AnyId,
    ) -> String {
        format!(
            "{}#{index}v{generation}",
            self.tables
                .get(usize::from(kind))
                .map_or("gone", |it| &it.name)
        )
    }

    fn show(&self, shape: &Shape, mut words: &[u32]) -> Json {
        let mut value = to_json(shape, &self.types, &mut words).unwrap_or_default();
        self.tidy(&mut value);
        value
    }

    /// Names each `AnyId` as the entities are named, and opens each serde value that JSON can hold.
    fn tidy(&self, value: &mut Json) {
        let number = |name| value.get(name)?.as_u64();
        let bytes = value
            .get("bitcode")
            .and_then(Json::as_str)
            .and_then(|it| hex::decode(it).ok());
        if let (Some(kind), Some(index), Some(generation), Some(3)) = (
            number("kind"),
            number("index"),
            number("generation"),
            value.as_object().map(Map::len),
        ) {
            *value = self
                .name(AnyId {
                    kind: kind as u16,
                    index: index as u32,
                    generation: generation as u32,
                })
                .into();
        } else if let Some([CBOR, bytes @ ..]) = bytes.as_deref() {
            *value = cbor4ii::serde::from_slice(bytes)
                .unwrap_or_else(|_| json!({ "cbor": hex::encode(bytes) }));
        } else if let Json::Array(items) = value {
            items.iter_mut().for_each(|it| self.tidy(it));
        } else if let Json::Object(members) = value {
            members.values_mut().for_each(|it| self.tidy(it));
        }
    }
}
