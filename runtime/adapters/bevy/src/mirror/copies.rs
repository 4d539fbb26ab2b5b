//! The [`Net`] components of each kind of entity.

use bevy_ecs::prelude::*;
use tickwire::{
    Game,
    reflect::{Copier, Row, TypeVisitor, visit_types},
};

use crate::Net;

/// By kind. An entity's own comes after those of its parts, so an observer of it finds them there.
#[derive(Default)]
pub(super) struct Copies(Vec<Vec<Box<dyn AnyCopier>>>);

impl Copies {
    pub(super) fn of<G: Game>() -> Self {
        let mut copies = Self::default();
        visit_types::<G>(&mut copies);
        copies
    }

    pub(super) fn insert(&self, entity: &mut EntityWorldMut<'_>, row: &Row) {
        for copier in &self.0[row.id().kind()] {
            if !entity.is_despawned() {
                copier.insert(entity, row);
            }
        }
    }

    /// Writes these fields, and the id if that is new.
    pub(super) fn refresh(&self, entity: &mut EntityWorldMut<'_>, row: &Row, fields: &[usize]) {
        self.0[row.id().kind()]
            .iter()
            .for_each(|it| it.update(entity, row, fields));
    }
}

impl TypeVisitor for Copies {
    fn visit<T: Send + Sync + 'static>(&mut self, copier: Copier<T>) {
        self.0.resize_with(copier.kind() + 1, Vec::new);
        self.0[copier.kind()].push(Box::new(copier));
    }
}

trait AnyCopier: Send + Sync {
    fn insert(&self, entity: &mut EntityWorldMut<'_>, row: &Row);
    fn update(&self, entity: &mut EntityWorldMut<'_>, row: &Row, fields: &[usize]);
}

impl<T: Send + Sync + 'static> AnyCopier for Copier<T> {
    fn insert(&self, entity: &mut EntityWorldMut<'_>, row: &Row) {
        if let Some(value) = self.copy(row) {
            entity.insert(Net {
                id: self.id(row),
                value,
            });
        }
    }

    fn update(&self, entity: &mut EntityWorldMut<'_>, row: &Row, fields: &[usize]) {
        let Some(mut net) = entity.get_mut::<Net<T>>() else {
            return;
        };
        net.bypass_change_detection().id = self.id(row);
        if self.has_any(fields) {
            self.refresh(&mut net.value, row, fields);
        }
    }
}
