//! A simulated relay, for tests of lobbies and of host migration.

use std::{
    fmt, io,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use crate::{
    Config, Game, Link, LobbyCode, Session, Start, StartError,
    session::{LobbyEnd, SessionBuilder, SetLink, Venue},
    transport::{
        Certificate, Fingerprint, Letters, Liaison, Pins, Transport, TransportLimits,
        relay::{RelayConfig, RelayNetwork, RelayStats, UplinkId},
    },
};

/// A relay in memory, with a virtual clock that starts at zero. Each machine has a link of its own to it.
///
/// Call [`advance`](Self::advance), and then [`Session::update_at`] on each session that should run. It has no direct links or searches.
pub struct SimRelay {
    network: RelayNetwork,
    seed: u64,
    machines: AtomicU64,
}

impl SimRelay {
    /// One whose faults follow from `seed`, which is also its sessions' default seed.
    pub fn new(seed: u64) -> Self {
        Self {
            network: RelayNetwork::new(seed, RelayConfig::default()),
            seed,
            machines: AtomicU64::new(0),
        }
    }

    /// The virtual time.
    pub fn now(&self) -> Duration {
        self.network.now()
    }

    /// Moves the clock on, and the packets with it. Returns the new time.
    pub fn advance(&self, by: Duration) -> Duration {
        self.network.advance(by);
        self.now()
    }

    /// Has it forget everything, as if its process had been killed and started again.
    pub fn restart(&self) {
        self.network.restart();
    }

    /// Its counts since it last started.
    pub fn stats(&self) -> RelayStats {
        self.network.stats()
    }

    /// Starts a host, which asks for a lobby. The configured link is that of its machine.
    ///
    /// # Errors
    ///
    /// If the settings do not go together.
    pub fn host<G: Game>(
        &self,
        game: impl Start<Game = G>,
        config: Config,
    ) -> Result<(Session<G>, Uplink), StartError> {
        let (builder, uplink) = self.machine(config);
        Ok((builder.host_at(game, Box::new(uplink.clone()))?, uplink))
    }

    /// Starts a guest of a lobby, likewise.
    pub fn join<G: Game>(&self, code: LobbyCode, config: Config) -> (Session<G>, Uplink) {
        let ((builder, uplink), liaison) = (self.machine(config), self.network.liaison());
        let end = uplink.guest(code.letters, liaison.clone(), builder.client_limits());
        (
            builder.guest(Box::new(uplink.clone()), liaison, end),
            uplink,
        )
    }

    fn machine<G: Game>(&self, config: Config) -> (SessionBuilder<G>, Uplink) {
        let uplink = Uplink {
            network: self.network.clone(),
            id: self.network.add_uplink(config.link.clone()),
        };
        let seed = self.seed ^ self.machines.fetch_add(1, Relaxed).reverse_bits();
        (
            SessionBuilder::new(
                config
                    .link(Link::perfect())
                    .for_test(self.seed)
                    .seed_tickets(seed),
            ),
            uplink,
        )
    }
}

impl fmt::Debug for SimRelay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SimRelay")
            .field("now", &self.now())
            .finish_non_exhaustive()
    }
}

/// One machine's link to a [`SimRelay`], whatever its role.
#[derive(Clone)]
pub struct Uplink {
    network: RelayNetwork,
    id: UplinkId,
}

impl Uplink {
    /// Changes the link. Packets in flight are kept.
    pub fn set_link(&self, link: Link) {
        self.network.set_link(self.id, link);
    }

    /// Loses every packet until the link is set again. To kill a machine, cut it off and drop its session.
    pub fn cut(&self) {
        self.set_link(Link::perfect().loss(1.0));
    }

    fn guest(
        &self,
        letters: Letters,
        liaison: Liaison,
        limits: TransportLimits,
    ) -> (Box<dyn Transport>, SetLink) {
        let (transport, uplink) = (
            self.network
                .transport(self.id, Some(letters), liaison, limits)
                .0,
            self.clone(),
        );
        (transport, Box::new(move |link| uplink.set_link(link)))
    }
}

impl Venue for Uplink {
    fn name(&self, _: &Config) -> (String, Option<char>) {
        ("simulated".to_owned(), None)
    }

    fn liaison(&self, _: &Config) -> Liaison {
        self.network.liaison()
    }

    fn host(
        &self,
        _: &Config,
        limits: TransportLimits,
        (certificate, liaison): (Certificate, Liaison),
        _: Link,
    ) -> io::Result<LobbyEnd> {
        let (transport, watch) = self.network.transport(self.id, None, liaison, limits);
        let pins = Box::new(move || Pins {
            keys: vec![certificate.fingerprint()],
            hashes: Vec::new(),
        });
        Ok(LobbyEnd {
            transport,
            set_link: Box::new(drop),
            pins,
            watch,
        })
    }

    fn join(
        &self,
        _: &Config,
        limits: TransportLimits,
        (letters, _): (Letters, Fingerprint),
        liaison: Liaison,
    ) -> io::Result<(Box<dyn Transport>, SetLink)> {
        Ok(self.guest(letters, liaison, limits))
    }
}

impl fmt::Debug for Uplink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Uplink").field(&self.id).finish()
    }
}
