//! A relay and its members in virtual time. The relay is the real [`Switch`], and every packet passes through it.

mod member;

use std::{
    collections::BTreeMap,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use fastrand::Rng;

use self::member::{SimMember, SimMemberTransport};
use super::{RelayConfig, RelayStats, Switch};
use crate::transport::{
    Liaison, Link, LobbyWatch, Transport, TransportLimits, code::Letters, link::Pipe, lock,
};

/// The network moves in steps of this long.
const STEP: Duration = Duration::from_millis(4);

/// Names one machine's link to the relay.
#[derive(Clone, Copy, Debug)]
pub(crate) struct UplinkId(usize);

#[derive(Clone)]
pub(crate) struct RelayNetwork {
    hub: Arc<Mutex<Hub>>,
    /// The time in nanoseconds, which liaisons read while the hub is locked.
    clock: Arc<AtomicU64>,
}

/// Each packet has the number of its member.
type Way = Pipe<(u16, Vec<u8>)>;

struct Hub {
    now: Duration,
    rng: Rng,
    config: RelayConfig,
    /// With the time when it started.
    relay: (Switch, Duration),
    /// To the relay and from it.
    uplinks: Vec<[Way; 2]>,
    /// By number, which is also its port.
    members: BTreeMap<u16, SimMember>,
    count: u16,
}

impl RelayNetwork {
    pub(crate) fn new(seed: u64, config: RelayConfig) -> Self {
        let mut rng = Rng::with_seed(seed);
        let relay = (Switch::new(config.clone(), draw(&mut rng)), Duration::ZERO);
        let hub = Hub {
            now: Duration::ZERO,
            rng,
            config,
            relay,
            uplinks: Vec::new(),
            members: BTreeMap::new(),
            count: 0,
        };
        Self {
            hub: Arc::new(Mutex::new(hub)),
            clock: Arc::default(),
        }
    }

    pub(crate) fn now(&self) -> Duration {
        Duration::from_nanos(self.clock.load(Relaxed))
    }

    pub(crate) fn advance(&self, by: Duration) {
        let mut hub = lock(&self.hub);
        let end = hub.now + by;
        while hub.now < end {
            hub.now = end.min(hub.now + STEP);
            self.clock.store(hub.now.as_nanos() as u64, Relaxed);
            hub.step();
        }
    }

    pub(crate) fn restart(&self) {
        let hub = &mut *lock(&self.hub);
        hub.relay = (Switch::new(hub.config.clone(), draw(&mut hub.rng)), hub.now);
    }

    pub(crate) fn stats(&self) -> RelayStats {
        let hub = lock(&self.hub);
        hub.relay.0.stats(hub.now - hub.relay.1)
    }

    pub(crate) fn add_uplink(&self, link: Link) -> UplinkId {
        let hub = &mut *lock(&self.hub);
        hub.uplinks
            .push([link.up, link.down].map(|it| Pipe::new(it, hub.rng.u64(..), hub.now)));
        UplinkId(hub.uplinks.len() - 1)
    }

    pub(crate) fn set_link(&self, uplink: UplinkId, link: Link) {
        let hub = &mut *lock(&self.hub);
        for (pipe, conditions) in hub.uplinks[uplink.0].iter_mut().zip([link.up, link.down]) {
            pipe.set(hub.now, conditions);
        }
    }

    pub(crate) fn liaison(&self) -> Liaison {
        let clock = self.clock.clone();
        Liaison::new(false, move || Duration::from_nanos(clock.load(Relaxed)))
    }

    /// A guest of the `lobby`, or with none a host.
    pub(crate) fn transport(
        &self,
        uplink: UplinkId,
        lobby: Option<Letters>,
        liaison: Liaison,
        limits: TransportLimits,
    ) -> (Box<dyn Transport>, LobbyWatch) {
        let transport = SimMemberTransport::new(self.hub.clone(), uplink, lobby, liaison, limits);
        let watch = transport.watch();
        (Box::new(transport), watch)
    }
}

impl Hub {
    fn step(&mut self) {
        let (now, (switch, started), mut out) = (self.now, &mut self.relay, Vec::new());
        self.members.retain(|&number, member| {
            let [up, _] = &mut self.uplinks[member.uplink.0];
            member.step(now, |packet| up.send(now, packet.len(), (number, packet)))
        });
        let (uptime, mut answers) = (now - *started, Vec::new());
        switch.handle_time(uptime);
        while let Some(to) = switch.poll_packet(uptime, &mut out) {
            answers.push((to.remote, out.clone()));
        }
        for (index, [up, _]) in (0..).zip(&mut self.uplinks) {
            while let Some((number, packet)) = up.poll(now) {
                let from = SocketAddr::from((Ipv4Addr::from_bits(index), number));
                answers.extend(
                    switch
                        .handle_packet(uptime, from.into(), &packet, &mut out)
                        .map(|to| (to.remote, out.clone())),
                );
            }
        }
        for (to, packet) in answers {
            if let IpAddr::V4(ip) = to.ip() {
                self.uplinks[ip.to_bits() as usize][1].send(now, packet.len(), (to.port(), packet));
            }
        }
        for [_, down] in &mut self.uplinks {
            while let Some((number, packet)) = down.poll(now) {
                self.members
                    .entry(number)
                    .and_modify(|it| it.receive(now, &packet));
            }
        }
    }
}

fn draw<const N: usize>(rng: &mut Rng) -> [u8; N] {
    std::array::from_fn(|_| rng.u8(..))
}
