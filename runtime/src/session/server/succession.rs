//! A server's part in host migration: what it tells those who follow it, and what it hands on.

use super::{Address, ClientConnection, Server};
use crate::{
    auth::Credentials,
    config::Config,
    migration::{Follower, Settings},
    protocol::{MAIN_STREAM, Reason, Term},
    wire::BitWriter,
    world::Host,
};

impl Server {
    pub(super) fn announce_term(&mut self, address: Address, keeps_streams: bool) {
        if let Some(will) = &self.will {
            let mut out = BitWriter::default();
            Term {
                keeps_streams,
                ..will.term
            }
            .write(&mut out);
            self.transports[address.transport].send_message(
                address.connection,
                MAIN_STREAM,
                out.finish(),
            );
        }
    }

    /// Gives what the client's new connection goes on from, which is the `last` unless it has been with another host since.
    pub(super) fn announce_term_on_resume(
        &mut self,
        mut last: ClientConnection,
        address: Address,
        credentials: &Credentials,
    ) -> ClientConnection {
        let (Some(will), Some(follower)) =
            (&self.will, self.world.peer_state_mut::<Follower>(last.peer))
        else {
            return last;
        };
        let unanswered = follower
            .keeps_streams
            .filter(|_| credentials.term != Some(will.term.id));
        let keeps_streams = credentials.is_afresh.then_some(unanswered.unwrap_or(false));
        follower.reconnect(keeps_streams);
        if credentials.is_afresh && unanswered.is_none() {
            last = ClientConnection::new(
                &self.world.registry,
                &self.config,
                last.peer,
                address,
                self.now,
            );
            last.allow_resume(&self.world.registry);
        }
        self.announce_term(address, keeps_streams.unwrap_or(true));
        last
    }

    /// Call it once the places of a loaded world's peers are kept.
    pub(super) fn take_up_leftovers(&mut self) {
        let Some(mut leftovers) = self.leftovers.take() else {
            return;
        };
        for (&peer, away) in &mut self.resume_table.away {
            let is_taken = leftovers
                .remove(&peer)
                .is_some_and(|it| away.connection.take_up(&self.world, it).is_ok());
            self.world
                .peer_state_mut::<Follower>(peer)
                .into_iter()
                .for_each(|it| it.reconnect(Some(is_taken)));
        }
    }

    pub(super) fn supply_heirs(&mut self) {
        if let Some(will) = &mut self.will {
            if let Host::Joined(peer) = self.world.host {
                will.term.host = Some(peer);
            }
            will.serve(
                &mut self.world,
                settings(&self.config),
                self.now,
                &mut (&mut self.clients, &mut self.transports),
            );
        }
    }

    /// As it closes: keeps its will only if it is leaving the world to an heir.
    pub(super) fn decide_succession(&mut self) {
        let Some(will) = &mut self.will else { return };
        if self.parting == Reason::ServerClosed
            && will.has_heir(&self.world, &(&mut self.clients, &mut self.transports))
        {
            let now = self.now;
            self.parting = Reason::HostLeft;
            self.for_each_client(|client, world| client.finish(world, now));
        } else {
            self.will.take().inspect(|it| it.liaison.resign(None));
        }
    }

    /// Call it after the last send.
    pub(super) fn hand_over(&mut self) {
        let Some(mut will) = self.will.take() else {
            return;
        };
        if self.parting != Reason::HostLeft {
            // It has panicked. Its guests wait for an heir, as if it had been killed.
            return self.parting = Reason::Restarting;
        }
        let away = self.resume_table.away.values().map(|it| &it.connection);
        let is_in_step = |it: &&ClientConnection| {
            self.world
                .peer_state::<Follower>(it.peer)
                .is_none_or(|it| it.keeps_streams != Some(false))
        };
        let leftovers = self
            .clients
            .values()
            .chain(away)
            .filter(is_in_step)
            .map(|it| (it.peer, it.leftovers()))
            .collect();
        will.hand_over(
            &mut self.world,
            settings(&self.config),
            leftovers,
            &mut (&mut self.clients, &mut self.transports),
        );
    }
}

fn settings(config: &Config) -> Settings<'_> {
    Settings {
        bytes_per_second: config.online.migration_bytes_per_second,
        max_clients: config.max_clients,
        grace: config.online.resume_grace.unwrap_or_default(),
        has_peer_messages: config.has_peer_messages,
        listing: config.online.listing.as_ref(),
    }
}
