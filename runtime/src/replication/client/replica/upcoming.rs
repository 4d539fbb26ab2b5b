//! The changes that have arrived and wait for the view, which drawing and prediction look ahead to.

use std::{collections::VecDeque, ops::Range};

use rustc_hash::FxHashMap;

use crate::{
    clock::Tick,
    protocol::{AnyId, Row, RowRef, TypeRegistry},
    replication::{
        EntityEvent,
        coding::{change::Step, handle::RowHandle},
    },
};

/// The end of an entity's path. No frame has its last row, which comes with its despawn.
pub(super) struct LastLeg<'a> {
    /// The positions between which it is drawn.
    pub(super) span: Range<f64>,
    pub(super) handle: RowHandle,
    pub(super) row: RowRef<'a>,
}

#[derive(Debug)]
struct Change {
    tick: Tick,
    is_departure: bool,
    /// Only for a type that is interpolated, or has an owner's view.
    state: Option<(RowHandle, Row)>,
    span: Range<f64>,
}

impl Change {
    fn takes_from(&self, handle: RowHandle) -> bool {
        self.is_departure || self.state.as_ref().is_some_and(|it| it.0 != handle)
    }
}

/// Each entity's changes but for its spawns, oldest first.
#[derive(Debug, Default)]
pub(super) struct Upcoming(FxHashMap<AnyId, VecDeque<Change>>);

impl Upcoming {
    /// Adds a change that arrived when its entity had been drawn up to the position `drawn`.
    pub(super) fn push(
        &mut self,
        registry: &TypeRegistry,
        tick: Tick,
        change: &EntityEvent,
        drawn: f64,
    ) {
        let kind = registry.kind(change.id.kind);
        let is_needed = kind.owner_view.is_some() || !kind.observer_view.interpolated.is_empty();
        if is_needed && !matches!(change.step, Step::Spawn(_)) {
            // A despawn that is late still gets its send's time.
            let send = registry.send_interval as f64;
            let start = drawn.max(tick.position() - send);
            self.0.entry(change.id).or_default().push_back(Change {
                tick,
                is_departure: change.is_departure(),
                state: change.state.clone(),
                span: start..start + send,
            });
        }
    }

    pub(super) fn pop(&mut self, id: AnyId) {
        if let Some(changes) = self.0.get_mut(&id)
            && changes.pop_front().is_some()
            && changes.is_empty()
        {
            self.0.remove(&id);
        }
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = AnyId> {
        self.0.keys().copied()
    }

    pub(super) fn last_leg(&self, id: AnyId) -> Option<LastLeg<'_>> {
        let change = self.of(id).find(|it| it.is_departure)?;
        let (handle, row) = change.state.as_ref()?;
        Some(LastLeg {
            span: change.span.clone(),
            handle: *handle,
            row: row.as_ref(),
        })
    }

    pub(super) fn departs_on(&self, id: AnyId, tick: Tick) -> bool {
        self.of(id).any(|it| it.is_departure && it.tick == tick)
    }

    /// Whether a change after `tick` takes the entity from `handle`.
    pub(super) fn leaves(&self, id: AnyId, handle: RowHandle, tick: Tick) -> bool {
        self.of(id)
            .any(|it| it.tick > tick && it.takes_from(handle))
    }

    /// The newest row that has been carried for an entity at `handle`, and whether it is going to
    /// leave there. A row of the send on which it leaves may be from between two sends.
    pub(super) fn carried(
        &self,
        id: AnyId,
        handle: RowHandle,
    ) -> (Option<(Tick, RowRef<'_>)>, bool) {
        let end = self
            .of(id)
            .find(|it| it.takes_from(handle))
            .map(|it| it.tick);
        let stay = self
            .of(id)
            .take_while(|it| end.is_none_or(|end| it.tick < end));
        let rows = stay.filter_map(|it| Some((it.tick, it.state.as_ref()?.1.as_ref())));
        (rows.last(), end.is_some())
    }

    fn of(&self, id: AnyId) -> impl Iterator<Item = &Change> {
        self.0.get(&id).into_iter().flatten()
    }
}
