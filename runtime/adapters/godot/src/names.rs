//! What GDScript calls the fields and calls of an entity type.

use std::collections::HashSet;

use godot::prelude::*;
use tickwire::reflect::EntityType;

/// The properties and signals that every entity has.
const TAKEN: [&str; 6] = [
    "script",
    "script_changed",
    "property_list_changed",
    "fields_changed",
    "despawned",
    "entity",
];

/// A part's `health.points` is `health_points`. A name that is taken gets an underscore.
pub(crate) struct Names {
    pub(crate) entity: StringName,
    pub(crate) fields: Vec<StringName>,
    pub(crate) calls: Vec<StringName>,
}

impl Names {
    pub(crate) fn of(entity: &EntityType) -> Self {
        let mut taken: HashSet<_> = TAKEN.map(str::to_owned).into();
        let mut claim = |name: &str| {
            let mut name = name.replace('.', "_");
            while !taken.insert(name.clone()) {
                name.push('_');
            }
            StringName::from(&name)
        };
        Self {
            entity: StringName::from(&entity.name),
            fields: entity.fields.iter().map(|it| claim(&it.name)).collect(),
            calls: entity.calls.iter().map(|it| claim(&it.name)).collect(),
        }
    }
}

/// For a message that says what there is.
pub(crate) fn listed(names: impl IntoIterator<Item = impl ToString>) -> String {
    let names = Vec::from_iter(names.into_iter().map(|it| it.to_string()));
    if names.is_empty() {
        "none".to_owned()
    } else {
        names.join(", ")
    }
}
