//! A native session's transports: its port, or its place in a lobby on a real or a simulated relay.

use std::io;

use super::{
    SetLink, StartError,
    host_info::{HostInfo, Lobby},
    migrate::Tenure,
    publicity::Publicity,
    start::online::Opening,
};
use crate::{
    config::Config,
    protocol::Randomness,
    transport::{
        Certificate, Fingerprint, Letters, Liaison, Link, LobbyWatch, Pins, QuicTransport,
        Reception, RelayAccess, Route, Transport, TransportLimits, Worker, real_liaison,
    },
};

/// Gives the certificate that a saved world has kept, if any.
type KeptCertificate<'a> = &'a dyn Fn() -> Option<io::Result<Certificate>>;

/// A host's end of its lobby.
pub(crate) struct LobbyEnd {
    pub(crate) transport: Box<dyn Transport>,
    pub(crate) set_link: SetLink,
    pub(crate) pins: Box<dyn Fn() -> Pins + Send + Sync>,
    pub(crate) watch: LobbyWatch,
}

/// A relay, as one machine reaches it. A machine whose role changes gets its next transport there.
pub(crate) trait Venue: Send + Sync {
    /// Its address, and its region.
    fn name(&self, config: &Config) -> (String, Option<char>);
    fn liaison(&self, config: &Config) -> Liaison;
    fn host(
        &self,
        config: &Config,
        limits: TransportLimits,
        identity: (Certificate, Liaison),
        link: Link,
    ) -> io::Result<LobbyEnd>;
    fn join(
        &self,
        config: &Config,
        limits: TransportLimits,
        lobby: (Letters, Fingerprint),
        liaison: Liaison,
    ) -> io::Result<(Box<dyn Transport>, SetLink)>;
}

pub(super) struct RelayVenue(pub(super) RelayAccess);

impl Venue for RelayVenue {
    fn name(&self, config: &Config) -> (String, Option<char>) {
        (
            self.0.address.clone(),
            config.online.relays.region_of(&self.0),
        )
    }

    fn liaison(&self, config: &Config) -> Liaison {
        real_liaison(config.online.has_direct_links)
    }

    fn host(
        &self,
        config: &Config,
        limits: TransportLimits,
        (certificate, liaison): (Certificate, Liaison),
        link: Link,
    ) -> io::Result<LobbyEnd> {
        let (reception, seed) = (reception(config, certificate), config.seed.unwrap_or(0));
        let (transport, watch) = QuicTransport::host(
            (self.0.clone(), liaison),
            config.join_timeout,
            &reception,
            limits,
            link,
            seed,
        )?;
        let pins = Box::new(transport.pins());
        let (transport, set_link) = boxed(transport.with_pool(config.pool.clone()));
        Ok(LobbyEnd {
            transport,
            set_link,
            pins,
            watch,
        })
    }

    fn join(
        &self,
        config: &Config,
        limits: TransportLimits,
        (letters, key): (Letters, Fingerprint),
        liaison: Liaison,
    ) -> io::Result<(Box<dyn Transport>, SetLink)> {
        dial(
            config,
            limits,
            (Ok(Route::to_lobby(self.0.clone(), letters, key)), liaison),
        )
    }
}

pub(super) fn dial(
    config: &Config,
    limits: TransportLimits,
    way: (Result<Route, String>, Liaison),
) -> io::Result<(Box<dyn Transport>, SetLink)> {
    let worker = config
        .online
        .shared_worker
        .as_ref()
        .map_or_else(Worker::new, |it| it.guest())?;
    let ways = (&config.online.transports[..], config.patience());
    QuicTransport::connect(
        worker,
        way,
        ways,
        limits,
        config.link.clone(),
        config.seed.unwrap_or(0),
    )
    .map(boxed)
}

/// Listens, or asks the relay for a lobby.
pub(super) fn open(
    config: &Config,
    limits: TransportLimits,
    link: Link,
    kept: KeptCertificate<'_>,
) -> Result<Opening, StartError> {
    if let Some((relay, _)) = config.online.relays.for_host() {
        return open_lobby(Box::new(RelayVenue(relay)), config, limits, link, kept);
    } else if config.online.migration.is_some() {
        return Err(StartError::Unsupported(
            "host migration needs a `Config::relay`",
        ));
    }
    let (address, reception) = (
        config.listen.trim().to_owned(),
        reception(config, certificate(config, kept)?),
    );
    let transport =
        QuicTransport::listen(&address, &reception, limits, link, config.seed.unwrap_or(0))
            .map_err(|cause| StartError::Listen { address, cause })?;
    let address = transport.local_address();
    let host_info = HostInfo {
        pins: Box::new(transport.pins()),
        lobby: None,
        publicity: Publicity::on_lan(address),
    };
    let (transport, set_link) = boxed(transport.with_pool(config.pool.clone()));
    Ok(Opening {
        transport,
        set_link,
        address: Some(address),
        host_info,
        tenure: None,
    })
}

pub(super) fn open_lobby(
    venue: Box<dyn Venue>,
    config: &Config,
    limits: TransportLimits,
    link: Link,
    kept: KeptCertificate<'_>,
) -> Result<Opening, StartError> {
    let (liaison, online) = (venue.liaison(config), &config.online);
    if online.migration.is_none() {
        return host(
            &*venue,
            config,
            limits,
            (certificate(config, kept)?, liaison),
            link,
        )
        .map_err(StartError::Connect);
    } else if online.certificate.is_some() {
        return Err(StartError::Unsupported(
            "host migration would give the key of `Config::certificate` to guests; leave that out",
        ));
    } else if online.resume_grace.is_none_or(|it| it.is_zero()) {
        return Err(StartError::Unsupported(
            "host migration needs a `Config::resume_grace` above zero",
        ));
    }
    let open = || {
        let (key, identity) = (
            Randomness::default().bytes(),
            Certificate::new_key().map_err(io::Error::other)?,
        );
        let (certificate, liaison) = (
            Certificate::self_signed_by(&identity).map_err(io::Error::other)?,
            liaison.with_deed(key, None),
        );
        let opening = host(
            &*venue,
            config,
            limits,
            (certificate.clone(), liaison.clone()),
            link,
        )?;
        Ok(Opening {
            tenure: Some(Tenure {
                venue,
                liaison,
                keys: (key, identity),
                fingerprint: certificate.fingerprint(),
            }),
            ..opening
        })
    };
    open().map_err(StartError::Connect)
}

pub(super) fn host(
    venue: &dyn Venue,
    config: &Config,
    limits: TransportLimits,
    identity: (Certificate, Liaison),
    link: Link,
) -> io::Result<Opening> {
    let (publicity, (name, region)) = (Publicity::on_relay(identity.1.clone()), venue.name(config));
    let LobbyEnd {
        transport,
        set_link,
        pins,
        watch,
    } = venue.host(config, limits, identity, link)?;
    let host_info = HostInfo {
        pins,
        lobby: Some(Lobby::new(name, region, watch)),
        publicity,
    };
    Ok(Opening {
        transport,
        set_link,
        address: None,
        host_info,
        tenure: None,
    })
}

fn certificate(config: &Config, kept: KeptCertificate<'_>) -> Result<Certificate, StartError> {
    let chosen = config.online.certificate.clone().map(Ok).or_else(kept);
    chosen
        .unwrap_or_else(|| Certificate::self_signed().map_err(io::Error::other))
        .map_err(StartError::Connect)
}

fn reception(config: &Config, certificate: Certificate) -> Reception {
    let online = &config.online;
    Reception {
        certificate,
        connections_per_address: online.connections_per_address,
        caps_loopback: online.caps_loopback,
        transports: online.transports.clone(),
        #[cfg(web)]
        origins: online.origins.clone(),
    }
}

fn boxed(transport: QuicTransport) -> (Box<dyn Transport>, SetLink) {
    let control = transport.link_control();
    (Box::new(transport), Box::new(move |link| control.set(link)))
}
