//! Lends a client that has resumed an entity that has gone, for the calls that it missed on that.

use super::Publisher;
use crate::{
    protocol::{AnyId, PeerId, Row},
    replication::{
        Outlet,
        coding::{
            blobs::BlobWriter,
            change::{Spawn, Step},
            handle::RowHandle,
        },
    },
    world::World,
};

/// An entity as one peer could observe it when a call was sent.
#[derive(Debug)]
pub(crate) struct StandIn {
    owner: Option<PeerId>,
    row: Row,
}

impl Publisher {
    /// `None` for the game, which never goes, and for an entity that the peer is not told of.
    pub(crate) fn stand_in(&self, world: &World, peer: PeerId, id: AnyId) -> Option<StandIn> {
        let kind = self.registry.kind(id.kind);
        let row = self.shared.row(self.shared.handle(id)).filter(|_| {
            id != AnyId::GAME && self.is_known(world, peer, id) && world.sees(peer, id)
        });
        let (mut row, slot) = (row?.to_row(), id.index as usize);
        if !kind.observer_view.conditional.is_empty() {
            row.conceal(
                &kind.observer_view,
                world.hidden_fields(id.kind, slot, peer),
            );
        }
        // A client must not predict, or write to, what the server no longer has.
        let owner = world.table(id.kind).slots[slot].owner;
        let owner = owner.filter(|&it| it != peer);
        Some(StandIn { owner, row })
    }

    /// Spawns an entity that a client does not have, until [`take_back`](Self::take_back).
    pub(crate) fn lend_stand_in(
        &mut self,
        peer: PeerId,
        (id, stand_in): (AnyId, &StandIn),
        outlet: &mut impl Outlet,
    ) {
        let spawn = Spawn {
            owner: stand_in.owner,
            ..Spawn::default()
        };
        let state = Some((RowHandle::shared(id), stand_in.row.as_ref()));
        let (registry, mut out) = (self.registry.clone(), std::mem::take(&mut self.scratch));
        out.clear();
        let stream = &mut self.subscriber(peer).stream;
        stream.write_change(
            &registry,
            id,
            Step::Spawn(spawn),
            state,
            (&mut BlobWriter::default(), &mut out),
        );
        outlet.send_change(&out);
        self.scratch = out;
    }

    pub(crate) fn take_back(
        &mut self,
        world: &World,
        peer: PeerId,
        id: AnyId,
        outlet: &mut impl Outlet,
    ) {
        // Whether one that is out of sight has despawned is not for this client to know.
        let step = match world.sees(peer, id) {
            true => Step::Despawn,
            false => Step::Leave,
        };
        self.write(world, peer, id, step, false, outlet);
    }
}
