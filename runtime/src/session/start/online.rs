//! Sessions over the network: on sockets, or in a page.

use std::{io, net::SocketAddr};

use super::{Config, Game, Link, Session, SessionBuilder, Start, StartError, check_game};
#[cfg(page)]
use crate::{
    session::host_info::Lobby,
    transport::{Invite, PageSettings, PageTransport, TransportLimits},
};
use crate::{
    session::{Endpoints, SetLink, host_info::HostInfo},
    transport::Transport,
};
#[cfg(quic)]
use crate::{
    session::{
        migrate::{Migration, Tenure},
        venue::{self, RelayVenue, Venue, open},
    },
    transport::{Route, real_liaison},
};

/// A server's way in for others.
pub(in crate::session) struct Opening {
    pub(in crate::session) transport: Box<dyn Transport>,
    pub(in crate::session) set_link: SetLink,
    pub(in crate::session) address: Option<SocketAddr>,
    pub(in crate::session) host_info: HostInfo,
    #[cfg(quic)]
    pub(in crate::session) tenure: Option<Tenure>,
}

impl Endpoints {
    pub(in crate::session) fn attach(&mut self, opening: Opening) {
        self.add_transport(opening.transport);
        (self.address, self.host_info) = (opening.address, Some(opening.host_info));
        if self.client.is_none() {
            self.set_link = opening.set_link;
        }
        #[cfg(quic)]
        if let Some(tenure) = opening.tenure {
            self.begin_tenure(tenure);
        }
    }
}

impl<G: Game> Session<G> {
    /// A server that others can join, with a player on this machine. It listens, or opens a
    /// lobby if it has a [`relay`](Config::relay).
    ///
    /// # Errors
    ///
    /// If the port cannot be opened. A page has none, and needs a relay.
    pub fn host(game: impl Start<Game = G>, config: Config) -> Result<Self, StartError> {
        let builder = SessionBuilder::new(config);
        let opening = builder.open(&game, Link::perfect())?;
        let mut session = builder.host(game, None);
        session.ends_mut().attach(opening);
        Ok(session)
    }

    /// Makes a running [offline](Self::offline) game a host, or one that has been [closed](Self::close_to_others) a host again. Its
    /// world and its own player go on as they are, and its server has these settings from now on.
    ///
    /// # Errors
    ///
    /// As for [`host`](Self::host), if the session is open already, over, or a client, and if `config` asks for
    /// other rates than it runs at. It is then unchanged.
    pub fn open_to_others(&mut self, mut config: Config) -> Result<(), StartError> {
        check_game::<G>(&config);
        let ends = self.ends_mut();
        let Some(server) = ends
            .server
            .as_mut()
            .filter(|it| !it.is_closed() && !it.is_open())
        else {
            return Err(StartError::Unsupported(
                "only a running offline game can be opened to others",
            ));
        };
        if config.changes_rates_of(&server.world) {
            return Err(StartError::Unsupported(
                "a running game keeps its tick and send rates, so give them to `Session::offline`",
            ));
        }
        config.settle_seed();
        let opening = open(
            &config,
            server.world.registry.server_limits(),
            Link::perfect(),
            #[cfg(quic)]
            &|| None,
        )?;
        ends.client
            .iter_mut()
            .for_each(|it| it.world.panics.are_contained = config.contains_panics());
        server.reconfigure(config);
        ends.attach(opening);
        Ok(())
    }

    /// A dedicated server, with no player of its own.
    ///
    /// # Errors
    ///
    /// If the port cannot be opened. A page has none, and needs a relay.
    pub fn server(game: impl Start<Game = G>, config: Config) -> Result<Self, StartError> {
        let builder = SessionBuilder::new(config);
        let opening = builder.open(&game, builder.config.link.clone())?;
        let mut session = SessionBuilder::session(Some(builder.make_server(game)), None, drop);
        session.ends_mut().attach(opening);
        Ok(session)
    }

    /// A client of the server at `address`, which is one of these:
    ///
    /// - `host:port`, where the host is a name, an IPv4 address, or an IPv6 address in brackets.
    /// - `relay://host:port/CODE`, where the port may be left out.
    /// - A [`LobbyCode`](crate::LobbyCode) alone, given a [`relay`](Config::relay) or
    ///   [regions](Config::region).
    /// - Any of those and then `#FINGERPRINT`, as in an [`invite`](Self::invite).
    ///
    /// It returns at once. Keep calling [`update`](Self::update), and the
    /// [`status`](Self::status) goes from connecting to joined, or to refused with a reason.
    ///
    /// # Errors
    ///
    /// Only if the system is out of threads or files. A bad address is a reason for refusal.
    pub fn join(address: impl ToString, config: Config) -> Result<Self, StartError> {
        SessionBuilder::new(config)
            .dial(&address.to_string())
            .map_err(StartError::Connect)
    }
}

impl<G: Game> SessionBuilder<G> {
    fn open(&self, _game: &impl Start, link: Link) -> Result<Opening, StartError> {
        open(
            &self.config,
            self.server_limits(),
            link,
            #[cfg(quic)]
            &|| _game.__tickwire_certificate(),
        )
    }
}

#[cfg(quic)]
impl<G: Game> SessionBuilder<G> {
    fn dial(self, address: &str) -> io::Result<Session<G>> {
        let online = &self.config.online;
        let route = Route::parse(address, &online.relays, online.authorities.as_ref());
        let route = route.map(|it| {
            if self.config.guards_token() {
                it.guarded()
            } else {
                it
            }
        });
        let (relay, liaison) = (
            route.as_ref().ok().and_then(Route::relay).cloned(),
            real_liaison(online.has_direct_links),
        );
        let end = venue::dial(&self.config, self.client_limits(), (route, liaison.clone()))?;
        Ok(match relay {
            Some(relay) => self.guest(Box::new(RelayVenue(relay)), liaison, end),
            None => self.client(end.0, end.1),
        })
    }

    /// A client of a lobby, which with a plan for that may come to host it.
    pub(crate) fn guest(
        mut self,
        venue: Box<dyn Venue>,
        liaison: crate::transport::Liaison,
        (transport, set_link): (Box<dyn Transport>, SetLink),
    ) -> Session<G> {
        self.config.online.is_heir =
            self.config.online.migration.is_some() && !self.config.is_load_bot;
        let migration = self
            .config
            .online
            .is_heir
            .then(|| Migration::new(venue, liaison, self.config.clone()));
        let mut session = self.client(transport, set_link);
        session.ends_mut().migration = migration;
        session
    }

    /// A host with a lobby there.
    pub(crate) fn host_at(
        self,
        game: impl Start<Game = G>,
        venue: Box<dyn Venue>,
    ) -> Result<Session<G>, StartError> {
        let opening = venue::open_lobby(
            venue,
            &self.config,
            self.server_limits(),
            Link::perfect(),
            &|| None,
        )?;
        let mut session = self.host(game, None);
        session.ends_mut().attach(opening);
        Ok(session)
    }
}

#[cfg(page)]
impl<G: Game> SessionBuilder<G> {
    fn dial(self, address: &str) -> io::Result<Session<G>> {
        let invite = Invite::parse(address, &self.config.online.relays);
        let transport = PageTransport::connect(
            invite,
            settings(&self.config, self.client_limits(), self.config.link.clone()),
        )?;
        let control = transport.link_control();
        Ok(self.client(Box::new(transport), move |link| control.set(link)))
    }
}

#[cfg(page)]
fn open(config: &Config, limits: TransportLimits, link: Link) -> Result<Opening, StartError> {
    let (relay, region) = config
        .online
        .relays
        .for_host()
        .ok_or_else(|| StartError::Listen {
            address: config.listen.clone(),
            cause: io::Error::new(
                io::ErrorKind::Unsupported,
                "a page has no port; host through a `Config::relay`",
            ),
        })?;
    let name = relay.address.clone();
    let (transport, pins, watch) =
        PageTransport::host(relay, settings(config, limits, link)).map_err(StartError::Connect)?;
    let (host_info, control) = (
        HostInfo {
            pins: Box::new(move || pins.clone()),
            lobby: Some(Lobby::new(name, region, watch)),
        },
        transport.link_control(),
    );
    Ok(Opening {
        transport: Box::new(transport),
        set_link: Box::new(move |link| control.set(link)),
        address: None,
        host_info,
    })
}

#[cfg(page)]
fn settings(config: &Config, limits: TransportLimits, link: Link) -> PageSettings {
    let online = &config.online;
    PageSettings {
        limits,
        link,
        seed: config.seed.unwrap_or(0),
        transports: online.transports.clone(),
        patience: config.patience(),
        guards_token: config.guards_token(),
        needs_certificate: online.authorities.is_some(),
        connections_per_address: online.connections_per_address,
        runs_while_hidden: online.runs_while_hidden,
    }
}
