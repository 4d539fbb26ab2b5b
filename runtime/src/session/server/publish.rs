//! One sending: records the world, and sends each client its events, calls and state.

use super::{ClientConnection, Server, program_order};
use crate::{
    messages::{QueuedMessage, To},
    prediction::SetSender,
    protocol::AnyId,
    replay,
    replication::Publisher,
    rpc::{OutgoingCall, OwnersViews},
    transport::Transport,
    world::{Outgoing, World},
};

/// An outbox that has grown past this many items gives the memory back.
const KEPT_OUTBOX: usize = 4096;

/// Whether clients can do without the state of a send.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Urgency {
    /// A later one is due already.
    Superseded,
    Usual,
    /// There will be no other.
    Last,
}

impl Server {
    pub(super) fn publish(&mut self, urgency: Urgency) {
        let (world, publisher, filter) = (&mut self.world, &mut self.publisher, &mut self.filter);
        let (clients, outbox) = (&mut self.clients, &mut self.outbox);
        program_order::restore(&world.registry, &mut world.outbox);
        replay::sample(
            world,
            world.registry.rate.time(world.tick.position()),
            world.tick,
        );
        if world.interest().is_filtering {
            filter.track(world);
        }
        if world.registry.has_intervals {
            for item in &world.outbox {
                match item.downcast() {
                    Some(OutgoingCall(call, _)) => {
                        publisher.hurry(world, &call.entities(&world.registry));
                    }
                    None => publisher.hurry_for(world, item),
                }
            }
        }
        std::mem::swap(
            &mut publisher.owners_views,
            &mut world.state_mut::<OwnersViews>().0,
        );
        publisher.capture(world);
        std::mem::swap(&mut world.outbox, outbox);
        let shares_inputs = world.code.share_input.is_some() && SetSender::is_needed(world);
        let is_filtering = world.interest().is_filtering;
        if is_filtering {
            filter.filter(world, &self.config.pool);
        }
        for client in clients.values_mut() {
            let needs_all = urgency == Urgency::Last
                || !client.is_introduced
                || Some(client.address.transport) == self.local_transport
                || world.is_kicked(client.peer);
            let strides = match self.overload.strides(&world.registry, client.peer) {
                _ if needs_all => Some([1; 2]),
                _ if urgency == Urgency::Superseded => None,
                [near, _] if !is_filtering => Some([near; 2]),
                strides => Some(strides),
            };
            client.begin(world, self.now, strides);
            if shares_inputs {
                SetSender::share_inputs(world, client.peer, &client.inputs);
            }
            if let Some(diff) = filter.diff(client.peer) {
                client.stats.withheld = diff.withheld;
                if client.is_introduced {
                    publisher.adjust(world, client.peer, &diff.left, &diff.entered, client);
                }
            }
            if client.is_introduced {
                publisher.tell_moves(world, client.peer, client);
            }
        }

        for item in &*outbox {
            let introduced = clients.values_mut().filter(|client| client.is_introduced);
            match item {
                Outgoing::Spawned(_) | Outgoing::Despawned(_) | Outgoing::OwnerChanged(..) => {
                    publisher.publish(world, item, introduced.map(|client| (client.peer, client)))
                }
                _ => {
                    forward(world, publisher, item, introduced);
                    for away in self.resume_table.away.values_mut() {
                        keep(world, publisher, item, &mut away.connection);
                    }
                }
            }
        }
        // The game's own spawn is held back while a field of it breaks a limit.
        let has_game = publisher.is_published(AnyId::GAME);
        for client in clients.values_mut().filter(|_| has_game) {
            let transport = &mut *self.transports[client.address.transport];
            if !std::mem::replace(&mut client.is_introduced, true) {
                introduce(world, publisher, client, transport);
                // The world that it has been sent holds the rest already.
                let is_mail = |it: &&Outgoing| {
                    it.downcast::<OutgoingCall>().is_some()
                        || it.downcast::<QueuedMessage>().is_some()
                };
                for item in outbox.iter().filter(is_mail) {
                    forward(world, publisher, item, [&mut *client].into_iter());
                }
            }
        }
        if has_game {
            publisher.send_state(world, &self.config.pool, clients);
            for client in clients.values_mut() {
                client.flush(&mut *self.transports[client.address.transport]);
            }
        }
        if is_filtering {
            filter.finish(world, outbox);
        }
        outbox.clear();
        outbox.shrink_to(KEPT_OUTBOX);
        publisher.lend(world);
        #[cfg(feature = "physics")]
        crate::physics::handle_send(world);
    }
}

/// Sends a new client the world as it is: the game, the layers, the entities and the roster. One that
/// has resumed then gets the calls that it has not run.
fn introduce(
    world: &World,
    publisher: &mut Publisher,
    client: &mut ClientConnection,
    transport: &mut dyn Transport,
) {
    let (peer, roots) = (client.peer, publisher.introduction(world, client.peer));
    client.send_welcome(transport, world);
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
    client.resend_calls(world, publisher);
}

/// Sends clients a call, a bulk message, or a change of the roster or the layers.
fn forward<'a>(
    world: &World,
    publisher: &mut Publisher,
    item: &Outgoing,
    clients: impl Iterator<Item = &'a mut ClientConnection>,
) {
    if let Some(OutgoingCall(call, recipients)) = item.downcast() {
        let ids = call.entities(&world.registry);
        for client in clients.filter(|it| recipients.include(it.peer)) {
            if call.is_reply || publisher.is_known(world, client.peer, call.entity) {
                client.keep_call(world, publisher, call, &ids);
                client.push_call(world, publisher, call, &ids);
            }
        }
        return;
    }
    let bulk = item.downcast::<QueuedMessage>();
    for client in clients.filter(|it| bulk.is_none_or(|bulk| bulk.to == To::Peer(it.peer))) {
        client.has_mail = true;
        // Each of these runs hooks, which may read the game.
        publisher.carry(world, client.peer, &[AnyId::GAME], client);
        match (item, bulk) {
            (&Outgoing::PeerJoined(peer), _) => client.events.push_roster(peer, true),
            (&Outgoing::PeerLeft(peer), _) => client.events.push_roster(peer, false),
            (_, Some(bulk)) => {
                client.push_marker();
                client.push_message(bulk.clone());
            }
            _ => {
                let change = item.downcast().expect("a server orders nothing else");
                client.events.push_layer(&world.registry, change);
            }
        }
    }
}

/// Keeps `item` for a client that is away, if it is a call or a bulk message that it would have been sent.
fn keep(world: &World, publisher: &Publisher, item: &Outgoing, client: &mut ClientConnection) {
    if let Some(OutgoingCall(call, recipients)) = item.downcast() {
        let has_entity = publisher.is_known(world, client.peer, call.entity)
            && world.sees(client.peer, call.entity);
        if recipients.include(client.peer) && (call.is_reply || has_entity) {
            client.keep_call(world, publisher, call, &call.entities(&world.registry));
        }
    } else if let Some(bulk) = item.downcast::<QueuedMessage>()
        && bulk.to == To::Peer(client.peer)
    {
        client.keep_message(bulk.clone(), true);
    }
}
