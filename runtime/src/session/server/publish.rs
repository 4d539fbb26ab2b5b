//! One sending: records the world, and sends each client its events, calls and state.

use super::{ClientConnection, Server};
use crate::{
    messages::{QueuedMessage, To},
    protocol::AnyId,
    replication::Publisher,
    rpc::OutgoingCall,
    transport::Transport,
    world::{Outgoing, World},
};

impl Server {
    pub(super) fn publish(&mut self) {
        let (world, publisher, filter) = (&mut self.world, &mut self.publisher, &mut self.filter);
        let (clients, outbox) = (&mut self.clients, &mut self.outbox);
        if world.interest().is_filtering {
            filter.track(world);
        }
        publisher.capture(world);
        std::mem::swap(&mut world.outbox, outbox);
        for client in clients.values_mut() {
            client.begin(world.tick, self.now);
            if world.interest().is_filtering {
                let diff = filter.filter(world, client.peer);
                client.stats.withheld = diff.withheld;
                if client.is_introduced {
                    publisher.adjust(world, client.peer, &diff.left, &diff.entered, client);
                }
            }
        }

        for item in &*outbox {
            let introduced = clients.values_mut().filter(|client| client.is_introduced);
            match item {
                &Outgoing::PeerJoined(peer) => {
                    introduced.for_each(|it| it.events.push_roster(peer, true))
                }
                &Outgoing::PeerLeft(peer) => {
                    introduced.for_each(|it| it.events.push_roster(peer, false))
                }
                Outgoing::Other(_) => match item.downcast() {
                    Some(change) => {
                        introduced.for_each(|it| it.events.push_layer(&world.registry, change))
                    }
                    None => {
                        debug_assert!(
                            item.downcast::<OutgoingCall>().is_some()
                                || item.downcast::<QueuedMessage>().is_some()
                        );
                        introduced.for_each(|it| forward(world, publisher, item, it))
                    }
                },
                _ => publisher.publish(world, item, introduced.map(|client| (client.peer, client))),
            }
        }
        // The game's own spawn is held back while a field of it breaks a limit.
        let has_game = publisher.is_published(AnyId::GAME);
        for client in clients.values_mut().filter(|_| has_game) {
            let transport = &mut *self.transports[client.address.transport];
            if !std::mem::replace(&mut client.is_introduced, true) {
                introduce(world, publisher, client, transport);
                (outbox.iter()).for_each(|item| forward(world, publisher, item, client));
            }
            std::mem::swap(&mut client.state, &mut self.state);
            client.send_state(world, publisher);
            client.flush(transport);
            std::mem::swap(&mut client.state, &mut self.state);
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
    client: &mut ClientConnection,
    transport: &mut dyn Transport,
) {
    let (peer, roots) = (client.peer, publisher.introduction(world, client.peer));
    client.send_welcome(transport, world.seed);
    client.events.push_loading(1 + roots.len());
    publisher.reveal(world, peer, AnyId::GAME, client);
    for change in world.levels().introduction() {
        client.events.push_layer(&world.registry, &change);
    }
    for root in roots {
        publisher.reveal(world, peer, root, client);
    }
    for &peer in world.peers.keys() {
        client.events.push_roster(peer, true);
    }
    client.events.push_ready();
}

/// Sends `item` to a client, if it is a call that the client should run or a message for it.
fn forward(world: &World, publisher: &Publisher, item: &Outgoing, client: &mut ClientConnection) {
    if let Some(OutgoingCall(call, recipients)) = item.downcast() {
        if recipients.include(client.peer) && publisher.is_known(world, client.peer, call.entity) {
            client.push_call(&world.registry, call);
        }
    } else if let Some(bulk) = item.downcast::<QueuedMessage>()
        && bulk.to == To::Peer(client.peer)
    {
        client.push_bulk(bulk.clone());
    }
}
