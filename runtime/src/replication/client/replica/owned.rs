//! The server's state of a client's own entities, which prediction uses as soon as it arrives.

use super::{Replica, Shown, shown::write};
use crate::{
    clock::Tick,
    protocol::{AnyId, RowRef},
    wire::Malformed,
    world::{RowReader, World},
};

impl Replica {
    /// The row that an entity is showing, if that is in the owner's view.
    pub(crate) fn owned_row(&self, world: &World, id: AnyId) -> Option<RowRef<'_>> {
        let (_, shown) = self.shown(world, id)?;
        shown.is_owned().then(|| shown.row.as_ref())
    }

    /// Puts the view's values back in the pose and the predicted fields of an entity, but for those that
    /// this client sets as its owner.
    pub(crate) fn take_back(&self, world: &mut World, id: AnyId) -> Result<(), Malformed> {
        let Some((slot, shown)) = self.shown(world, id) else {
            return Ok(());
        };
        let (layout, owners) = (
            shown.layout(&self.code),
            self.code.registry.kind(id.kind).view(true),
        );
        world.table_mut(id.kind).disturb(slot);
        shown.rewrite(world, &self.code, slot, |field| {
            !layout.fields[field].is_local()
                && (owners.fields[field].is_predicted || layout.pose.contains(&field))
        })
    }

    /// The newest of its rows that has arrived, and the newest tick that it holds for. The client is
    /// known to have every row of its own as it was on the tick `settled`.
    pub(crate) fn owned_state(
        &self,
        world: &World,
        id: AnyId,
        settled: Option<Tick>,
    ) -> Option<(Tick, RowRef<'_>)> {
        let (_, shown) = self.shown(world, id)?;
        let (tick, row, is_leaving) = self.newest_owned(world, id, shown)?;
        let settled = settled.filter(|_| !is_leaving);
        Some((settled.map_or(tick, |settled| settled.max(tick)), row))
    }

    /// Runs `steps` with the newest values in those fields of the client's own entities that it does not
    /// predict. The server's steps read those too, so older ones would only cause corrections.
    pub(crate) fn with_newest<R>(
        &self,
        world: &mut World,
        steps: impl FnOnce(&mut World) -> Result<R, Malformed>,
    ) -> Result<R, Malformed> {
        if !self.code.registry.predicts {
            return steps(world);
        }
        self.swap_newest(world, true)?;
        let result = steps(world)?;
        self.swap_newest(world, false)?;
        Ok(result)
    }

    fn swap_newest(&self, world: &mut World, is_newest: bool) -> Result<(), Malformed> {
        let owned = world
            .local_peer
            .into_iter()
            .flat_map(|peer| world.all_owned_by(peer));
        let stepped = owned.filter(|id| self.code.registry.kind(id.kind).has_step);
        let ahead = stepped.filter_map(|id| {
            let (slot, shown) = self.shown(world, id)?;
            let (tick, row, _) = self.newest_owned(world, id, shown)?;
            (tick > shown.tick).then_some((slot, shown, row))
        });
        for (slot, shown, newest) in ahead.collect::<Vec<_>>() {
            let (layout, rows) = (shown.layout(&self.code), [shown.row.as_ref(), newest]);
            let [from, to] = [!is_newest, is_newest].map(|it| rows[usize::from(it)]);
            let changed = |field: usize| {
                let is_set =
                    !layout.fields[field].is_local() && !layout.interpolated.contains(&field);
                layout.changed_field(from, to, field).filter(|_| is_set)
            };
            let reader = RowReader::new(&changed, layout.reading);
            write(world, &self.code, (shown.handle, slot), reader)?;
        }
        Ok(())
    }

    /// Also says whether a change has arrived that takes the entity out of the owner's view.
    fn newest_owned<'a>(
        &'a self,
        world: &World,
        id: AnyId,
        shown: &'a Shown,
    ) -> Option<(Tick, RowRef<'a>, bool)> {
        let block = (self.blocks.get(shown.handle.block)).filter(|_| shown.is_owned())?;
        // A provisional id finds the entity too, but the server's changes name it by its own.
        let id = world.table(id.kind).slots[world.find(id)?].id;
        let (carried, is_leaving) = self.upcoming.carried(id, shown.handle);
        let framed = block.newest_row(shown.handle, shown.tick, Tick(u64::MAX));
        let rows = [Some((shown.tick, shown.row.as_ref())), framed, carried];
        let (tick, row) = rows.into_iter().flatten().max_by_key(|it| it.0)?;
        Some((tick, row, is_leaving))
    }
}
