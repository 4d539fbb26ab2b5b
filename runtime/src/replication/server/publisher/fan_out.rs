//! Sends every client the state that it is behind on, on as many threads as there is work for.

use std::collections::BTreeMap;

use super::Publisher;
use crate::{
    clock::Tick,
    pool::Pool,
    protocol::{AnyId, PeerId},
    replication::{
        Outlet, SendContext, Sent,
        server::subscriber::{Commons, Turn},
    },
    world::World,
};

/// With this many clients, a shared block is coded against frames that many of them have.
const CROWD: usize = 4;

/// A client's connection, on whichever thread its state is encoded.
pub(crate) trait Recipient: Outlet + Send {
    /// What it is to be sent on this send.
    fn turn(&self) -> Turn;

    /// Starts its turn. It must get so many `private_rows` to have all of them as they are now.
    fn begin_state<'a>(
        &mut self,
        world: &'a World,
        private_rows: u32,
        is_known: &dyn Fn(AnyId) -> bool,
    ) -> SendContext<'a>;

    fn end_state(&mut self, sent: Sent);
}

impl Publisher {
    /// Gives each client its turn. What it is sent does not depend on the `pool`.
    pub(crate) fn send_state(
        &mut self,
        world: &World,
        pool: &Pool,
        clients: &mut BTreeMap<PeerId, impl Recipient>,
    ) {
        debug_assert!(clients.keys().eq(self.subscribers.keys()));
        self.workspaces.iter_mut().for_each(|it| it.encoder.begin());
        // The hooks that a client's own blocks will run are known only once those are up to date.
        if self.has_change_hooks {
            self.fan_out(world, pool, clients, false);
            for (&peer, client) in clients.iter_mut() {
                self.carry_for_changes(world, peer, client);
            }
        }
        self.fan_out(world, pool, clients, true);
        for (&peer, client) in clients.iter_mut().filter(|_| world.registry.has_side_calls) {
            let awaited = std::mem::take(&mut self.subscriber(peer).awaited);
            self.carry(world, peer, &awaited, client);
        }
    }

    /// Brings the filtered blocks of the clients whose turn it is up to date, and `sends` their state.
    fn fan_out(
        &mut self,
        world: &World,
        pool: &Pool,
        clients: &mut BTreeMap<PeerId, impl Recipient>,
        sends: bool,
    ) {
        let commons = Commons {
            archive: &self.shared,
            backlog: self.backlog.ids(),
            send: self.send,
            is_crowded: clients.len() >= CROWD,
        };
        let (entities, filtered, changed_on) = (&self.entities, &self.filtered, &self.changed_on);
        let mirrors = !(sends && self.has_change_hooks);
        // An idle world is not worth waking a thread for.
        let has_work = self.is_filtering || !commons.backlog.is_empty();
        let count = if has_work { clients.len() } else { 0 };
        let pairs = clients.iter_mut().zip(self.subscribers.values_mut());
        let turns = pairs.filter(|((_, client), _)| client.turn() != Turn::Skipped);
        pool.each(
            (turns, count),
            &mut self.workspaces,
            |workspace, ((&peer, client), subscriber)| {
                if mirrors {
                    subscriber.mirror(world, commons, peer, (filtered, changed_on));
                }
                if sends {
                    let is_known = |id| Self::has(entities, filtered, world, subscriber, id);
                    let sending =
                        client.begin_state(world, subscriber.private_rows_due(), &is_known);
                    let sent = subscriber.send(commons, workspace, sending, client);
                    client.end_state(sent);
                }
            },
        );
    }

    /// Takes off the backlog the blocks that every client has had a turn for, and has not wanted.
    pub(super) fn forget_delivered_blocks(&mut self, now: Tick) {
        if self.backlog.ids().is_empty() {
            return;
        }
        let turns = self.subscribers.values().filter_map(|it| it.last_turn);
        let oldest = turns
            .min()
            .map_or(now, |send| Tick(send * self.registry.send_interval));
        self.backlog.retain(&mut self.shared.blocks, |id, block| {
            let mut wanted = self.workspaces.iter().filter_map(|it| it.wanted_on.get(id));
            block.changed_on > Some(oldest) || wanted.any(|&tick| tick >= oldest)
        });
    }
}
