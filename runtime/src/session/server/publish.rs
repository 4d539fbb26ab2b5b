//! One sending: records the world, and sends each client its events, calls and state.

use super::Server;
use crate::{
    messages::{QueuedMessage, To},
    protocol::AnyId,
    replication::Publisher,
    rpc::OutgoingCall,
    session::connection::ClientConnection,
    transport::Transport,
    world::{Outgoing, World},
};

impl Server {
    pub(super) fn publish(&mut self) {
        let Self {
            world,
            publisher,
            filter,
            remotes,
            outbox,
            now,
            ..
        } = self;
        if world.interest().is_filtering {
            filter.track(world);
        }
        publisher.capture(world);
        std::mem::swap(&mut world.outbox, outbox);
        for remote in remotes.values_mut() {
            remote.begin(world.tick, *now);
            if world.interest().is_filtering {
                let diff = filter.filter(world, remote.peer);
                remote.stats.withheld = diff.withheld;
                if remote.is_introduced {
                    publisher.adjust(world, remote.peer, &diff.left, &diff.entered, remote);
                }
            }
        }

        for item in &*outbox {
            let introduced = remotes.values_mut().filter(|remote| remote.is_introduced);
            match item {
                &Outgoing::PeerJoined(peer) => introduced.for_each(|r| r.push_roster(peer, true)),
                &Outgoing::PeerLeft(peer) => introduced.for_each(|r| r.push_roster(peer, false)),
                Outgoing::Other(_) => match item.downcast() {
                    Some(change) => introduced.for_each(|r| r.push_layer(&world.registry, change)),
                    None => introduced.for_each(|r| forward(world, publisher, item, r)),
                },
                _ => publisher.publish(world, item, introduced.map(|remote| (remote.peer, remote))),
            }
        }
        // The game's own spawn is held back while a field of it breaks a limit.
        let has_game = publisher.is_published(AnyId::GAME);
        for remote in remotes.values_mut().filter(|_| has_game) {
            let transport = &mut *self.transports[remote.address.transport];
            if !std::mem::replace(&mut remote.is_introduced, true) {
                introduce(world, publisher, remote, transport);
                (outbox.iter()).for_each(|item| forward(world, publisher, item, remote));
            }
            std::mem::swap(&mut remote.state, &mut self.state);
            remote.send_state(world, publisher);
            remote.flush(transport);
            std::mem::swap(&mut remote.state, &mut self.state);
        }
        if world.interest().is_filtering {
            filter.finish(world, outbox);
        }
        outbox.clear();
        publisher.lend(world);
        #[cfg(feature = "physics")]
        crate::physics::handle_send(world);
    }
}

/// Sends a new client the world as it is: the game, the layers, the entities and the roster.
fn introduce(
    world: &World,
    publisher: &mut Publisher,
    remote: &mut ClientConnection,
    transport: &mut dyn Transport,
) {
    let (peer, roots) = (remote.peer, publisher.introduction(world, remote.peer));
    remote.send_welcome(transport, world.seed);
    remote.push_loading(1 + roots.len());
    publisher.reveal(world, peer, AnyId::GAME, remote);
    for change in world.levels().introduction() {
        remote.push_layer(&world.registry, &change);
    }
    for root in roots {
        publisher.reveal(world, peer, root, remote);
    }
    for &peer in world.peers.keys() {
        remote.push_roster(peer, true);
    }
    remote.push_ready();
}

/// Sends `item` to a client, if it is a call that the client should run or a message for it.
fn forward(world: &World, publisher: &Publisher, item: &Outgoing, remote: &mut ClientConnection) {
    if let Some(OutgoingCall(call, recipients)) = item.downcast() {
        if recipients.include(remote.peer) && publisher.is_known(world, remote.peer, call.entity) {
            remote.push_call(&world.registry, call);
        }
    } else if let Some(bulk) = item.downcast::<QueuedMessage>()
        && bulk.to == To::Peer(remote.peer)
    {
        remote.push_bulk(bulk.clone());
    }
}
