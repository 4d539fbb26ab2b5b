//! Changes a machine's role in host migration: an heir becomes the host, and a host that has been deposed a guest.

use std::time::Duration;

use super::{
    Endpoints,
    server::Server,
    start::link_own_player,
    venue::{self, Venue},
};
use crate::{
    config::Config,
    migration::{Estate, Inheritance, Will},
    protocol::{PeerId, Randomness, Reason},
    transport::{
        Certificate, Fingerprint, Liaison, Link, OTHER_HOST, Standing, Transport,
        relay_notes::{Appointment, SealKey},
    },
    world::{Event, SharedResources, Status, Warning},
};

type Error = Box<dyn std::error::Error>;

/// What a new lobby's first host starts with, if it may be succeeded.
pub(super) struct Tenure {
    pub(super) venue: Box<dyn Venue>,
    pub(super) liaison: Liaison,
    /// For its copies, and for its certificate.
    pub(super) keys: (SealKey, Vec<u8>),
    pub(super) fingerprint: Fingerprint,
}

/// What a machine keeps through its roles.
pub(super) struct Migration {
    venue: Box<dyn Venue>,
    /// That of its present role.
    liaison: Liaison,
    pub(super) config: Config,
    /// The key that every host of the session has, once this machine has been one.
    fingerprint: Option<Fingerprint>,
    /// Whether its own player has yet to be given a ticket, with which to follow another host.
    lacks_ticket: bool,
    pub(super) is_paused: bool,
}

impl Migration {
    pub(super) fn new(venue: Box<dyn Venue>, liaison: Liaison, config: Config) -> Box<Self> {
        Box::new(Self {
            venue,
            liaison,
            config,
            fingerprint: None,
            lacks_ticket: false,
            is_paused: false,
        })
    }
}

impl Endpoints {
    pub(super) fn begin_tenure(
        &mut self,
        Tenure {
            venue,
            liaison,
            keys,
            fingerprint,
        }: Tenure,
    ) {
        let Some(server) = &mut self.server else {
            return;
        };
        make_will(server, &liaison, keys, None, Vec::new());
        let migration =
            self.migration
                .insert(Migration::new(venue, liaison, server.config.clone()));
        (migration.fingerprint, migration.lacks_ticket) = (Some(fingerprint), true);
    }

    /// Call it before each update.
    pub(super) fn migrate(&mut self) {
        let Some(mut migration) = self.migration.take() else {
            return;
        };
        if self.server.is_none() {
            self.bid(&mut migration);
        }
        if self.server.is_none() || self.hold_office(&mut migration) {
            self.migration = Some(migration);
        }
    }

    fn bid(&mut self, migration: &mut Migration) {
        let appointment = migration.liaison.appointment();
        let Some(client) = &mut self.client else {
            return;
        };
        if appointment.is_some() {
            // The last host's last words may still be unread.
            client.update(self.now);
        }
        let is_in = matches!(client.status, Status::Joined | Status::Resuming);
        let bid = client
            .world
            .state_mut::<Inheritance>()
            .bid()
            .filter(|_| is_in);
        migration.liaison.set_bid(bid);
        if let Some((appointment, bid)) = appointment.zip(bid)
            && let Err(error) = self.take_over(migration, appointment, PeerId(bid.peer))
        {
            migration.liaison.set_bid(None);
            self.tell_player(Event::Warning(Warning::MigrationFailed {
                cause: error.to_string(),
            }));
        }
    }

    fn take_over(
        &mut self,
        migration: &mut Migration,
        mut appointment: Appointment,
        peer: PeerId,
    ) -> Result<(), Error> {
        let (client, lobby) = self
            .client
            .as_mut()
            .zip(migration.liaison.lobby())
            .ok_or("it is in no lobby")?;
        let Estate {
            affairs,
            identity,
            save,
        } = client
            .world
            .state_mut::<Inheritance>()
            .open(&appointment.key)?;
        let mut config = migration.config.clone();
        affairs.rules.apply(&mut config.online.admission);
        (config.max_clients, config.has_peer_messages) =
            (affairs.max_clients as usize, affairs.has_peer_messages);
        (config.online.resume_grace, config.online.listing) = (
            Some(Duration::from_millis(affairs.grace_millis)),
            affairs.listing,
        );
        let mut world = (config
            .online
            .migration
            .as_ref()
            .ok_or("it has no plan")?
            .load)(&save)?;
        for copy in client
            .world
            .features
            .get::<SharedResources>()
            .iter()
            .flat_map(|it| it.0.values())
        {
            copy(&client.world, &mut world);
        }
        // While the last host may come back, this one needs its leases even with no other heir.
        appointment.heirs.retain(|&it| it != peer.0);
        appointment.heirs.extend(
            affairs
                .host
                .map(|it| it.0)
                .filter(|it| !appointment.heirs.contains(it)),
        );
        let (key, certificate) = (
            Randomness::default().bytes(),
            Certificate::self_signed_by(&identity)?,
        );
        let liaison = migration
            .venue
            .liaison(&config)
            .returning_to(lobby)
            .with_deed(key, Some(&appointment));
        let limits = world.registry.server_limits();
        let opening = venue::host(
            &*migration.venue,
            &config,
            limits,
            (certificate.clone(), liaison.clone()),
            Link::perfect(),
        )?;

        tracing::info!(
            term = appointment.term,
            tick = world.tick.0,
            "this machine is taking over as the host"
        );
        let mut server = Server::new(world, config.clone(), None);
        make_will(
            &mut server,
            &liaison,
            (key, identity),
            Some(peer),
            appointment.heirs.into_iter().map(PeerId).collect(),
        );
        server.leftovers = Some(affairs.leftovers.into_iter().collect());
        let (own, set_link) = link_own_player(&mut server, config.seed.unwrap_or(0));
        server.world.settle_after(&client.world);
        (self.server, self.set_link) = (Some(server), set_link);
        self.move_player(own, config.without_timeouts(), false);
        self.attach(opening);
        (migration.liaison, migration.fingerprint) = (liaison, Some(certificate.fingerprint()));
        Ok(())
    }

    /// Pauses a host's world while it may have been succeeded, and ends it if so. Returns whether the session goes on.
    fn hold_office(&mut self, migration: &mut Migration) -> bool {
        let Some(server) = &mut self.server else {
            return true;
        };
        let grace = server.config.online.resume_grace.unwrap_or_default();
        if let (Some(client), Some(term), true) = (
            &mut self.client,
            server.will.as_ref().map(|it| it.term.id),
            migration.lacks_ticket,
        ) && let Some(peer) = client.world.local_peer
        {
            client.hold_ticket(server.make_ticket(peer), grace, term);
            migration.lacks_ticket = false;
        }
        let was_paused = migration.is_paused;
        let reason = match migration.liaison.standing() {
            Standing::Deposed => Reason::Relay(OTHER_HOST.into()),
            Standing::InDoubt(time) if time > grace => Reason::NoRelay,
            standing => {
                migration.is_paused = standing != Standing::Host;
                if migration.is_paused != was_paused
                    && self
                        .client
                        .as_ref()
                        .is_some_and(|it| it.status == Status::Joined)
                {
                    self.tell_player(if was_paused {
                        Event::Resumed
                    } else {
                        Event::Resuming
                    });
                }
                return true;
            }
        };
        tracing::info!(%reason, "this machine is no longer the host");
        migration.is_paused = false;
        let follows =
            reason != Reason::NoRelay && self.follow_heir(migration, was_paused).is_some();
        if let Some(client) = self.client.as_mut().filter(|_| !follows) {
            client.disconnect(reason.clone());
        }
        if let Some(server) = &mut self.server {
            // Any guest that it still reaches is to look for the heir.
            (server.will, server.parting) = (None, Reason::Restarting);
            (server.entry.close)(server);
        }
        self.server.take_if(|_| follows);
        self.host_info = None;
        self.tell_player(Event::LobbyClosed(reason));
        follows
    }

    fn follow_heir(&mut self, migration: &mut Migration, is_told: bool) -> Option<()> {
        let client = self
            .client
            .as_ref()
            .filter(|it| matches!(it.status, Status::Joined | Status::Resuming))?;
        let (lobby, config) = (migration.liaison.lobby()?, &mut migration.config);
        let liaison = migration.venue.liaison(config).returning_to(lobby);
        let (transport, set_link) = migration
            .venue
            .join(
                config,
                client.world.registry.client_limits(),
                (lobby.0, migration.fingerprint?),
                liaison.clone(),
            )
            .ok()?;
        (migration.liaison, self.set_link, config.online.is_heir) = (liaison, set_link, true);
        self.move_player(transport, config.clone(), is_told);
        Some(())
    }

    /// The game `is_told` if it has had its [`Event::Resuming`].
    fn move_player(&mut self, mut transport: Box<dyn Transport>, config: Config, is_told: bool) {
        if let Some((wrap, false)) = &self.wrap {
            transport = wrap(0, transport);
        }
        if !is_told
            && self
                .client
                .as_ref()
                .is_some_and(|it| it.status == Status::Joined)
        {
            self.tell_player(Event::Resuming);
        }
        if let Some(client) = &mut self.client {
            client.move_to(transport, config, self.now);
        }
    }

    fn tell_player(&mut self, event: Event) {
        let world = self
            .client
            .as_mut()
            .map(|it| &mut it.world)
            .or(self.server.as_mut().map(|it| &mut it.world));
        match (world, event) {
            (Some(world), Event::Warning(warning)) => world.warn(warning),
            (Some(world), event) => world.mailbox.events.push(event),
            (None, _) => {}
        }
    }
}

fn make_will(
    server: &mut Server,
    liaison: &Liaison,
    keys: (SealKey, Vec<u8>),
    host: Option<PeerId>,
    heirs: Vec<PeerId>,
) {
    let term = (
        u64::from_le_bytes(server.config.secret()),
        host,
        server.world.tick,
    );
    server.will = server
        .config
        .online
        .migration
        .clone()
        .map(|plan| Box::new(Will::new(plan, liaison.clone(), keys, term, heirs)));
}
