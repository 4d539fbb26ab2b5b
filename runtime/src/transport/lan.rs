//! Games on the local network, as DNS-SD services over mDNS.

use std::{
    collections::BTreeMap,
    io,
    net::{IpAddr, SocketAddr},
};

use mdns_sd::{IfKind, Receiver, ResolvedService, ServiceDaemon, ServiceEvent, ServiceInfo};

use super::{
    listing::{Advert, Listing},
    random,
};

const SERVICE: &str = "_tickwire._udp.local.";
/// The seconds for which a host that was killed is still listed.
const TIME_TO_LIVE: u32 = 10;
/// The most hosts that a search keeps.
const MAX_HOSTS: usize = 1024;

/// Stops its thread when it is dropped, which also says that its services have gone.
struct Daemon(ServiceDaemon);

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.shutdown();
    }
}

/// Answers for one host.
pub(crate) struct Responder {
    daemon: Daemon,
    /// It is random, so that neither a game's name nor the machine's is in any record's.
    instance: String,
    address: SocketAddr,
}

impl Responder {
    /// It speaks only on the networks from which `address` can be reached.
    pub(crate) fn start(address: SocketAddr) -> io::Result<Self> {
        let daemon = Daemon(ServiceDaemon::new().map_err(io::Error::other)?);
        let only = match address.ip() {
            IpAddr::V6(ip) if ip.is_unspecified() => IfKind::All,
            IpAddr::V4(ip) if ip.is_unspecified() => IfKind::IPv4,
            ip => IfKind::Addr(ip),
        };
        (daemon.0.disable_interface(IfKind::All))
            .and_then(|()| daemon.0.enable_interface(only))
            .map_err(io::Error::other)?;
        Ok(Self {
            daemon,
            instance: hex::encode(random::<8>()?),
            address,
        })
    }

    pub(crate) fn advertise(&self, advert: &Advert) -> io::Result<()> {
        let mut text = vec![
            ("game".to_owned(), format!("{:016x}", advert.game)),
            ("name".to_owned(), advert.listing.name().to_owned()),
            ("players".to_owned(), advert.players.to_string()),
        ];
        text.extend(
            advert
                .capacity
                .map(|it| ("capacity".to_owned(), it.to_string())),
        );
        text.extend(
            advert
                .listing
                .tags()
                .enumerate()
                .map(|(index, tag)| (format!("tag{index}"), tag.to_owned())),
        );
        let (host, own) = (
            format!("{}.local.", self.instance),
            Vec::from_iter(Some(self.address.ip()).filter(|it| !it.is_unspecified())),
        );
        let register = |mut service: ServiceInfo| {
            service.set_requires_probe(false);
            service.set_host_ttl(TIME_TO_LIVE)?;
            service.set_other_ttl(TIME_TO_LIVE)?;
            self.daemon.0.register(if own.is_empty() {
                service.enable_addr_auto()
            } else {
                service
            })
        };
        let service = ServiceInfo::new(
            SERVICE,
            &self.instance,
            &host,
            &own[..],
            self.address.port(),
            &text[..],
        );
        service.and_then(register).map_err(io::Error::other)
    }
}

/// By the name of their service.
type Hosts = BTreeMap<String, (SocketAddr, Advert)>;

/// Keeps track of the hosts that answer.
pub(crate) struct Browser {
    _daemon: Daemon,
    events: Receiver<ServiceEvent>,
    hosts: Hosts,
}

impl Browser {
    pub(crate) fn start() -> io::Result<Self> {
        let daemon = Daemon(ServiceDaemon::new().map_err(io::Error::other)?);
        let events = daemon.0.browse(SERVICE).map_err(io::Error::other)?;
        Ok(Self {
            _daemon: daemon,
            events,
            hosts: BTreeMap::new(),
        })
    }

    /// Those that are there now.
    pub(crate) fn poll(&mut self) -> impl Iterator<Item = &(SocketAddr, Advert)> {
        (self.events.drain()).for_each(|event| note(&mut self.hosts, event));
        self.hosts.values()
    }
}

fn note(hosts: &mut Hosts, event: ServiceEvent) {
    match event {
        ServiceEvent::ServiceResolved(service) => {
            hosts.remove(&service.fullname);
            let host = read(&service).filter(|_| hosts.len() < MAX_HOSTS);
            hosts.extend(host.map(|it| (service.fullname, it)));
        }
        ServiceEvent::ServiceRemoved(_, name) => _ = hosts.remove(&name),
        _ => {}
    }
}

fn read(service: &ResolvedService) -> Option<(SocketAddr, Advert)> {
    let text = |key: &str| service.get_property_val_str(key);
    let mut tags = (0..Listing::MAX_TAGS).filter_map(|index| text(&format!("tag{index}")));
    let advert = Advert {
        game: u64::from_str_radix(text("game")?, 16).ok()?,
        listing: tags
            .try_fold(Listing::new(text("name")?).ok()?, Listing::tag)
            .ok()?,
        players: text("players")?.parse().ok()?,
        capacity: text("capacity").and_then(|it| it.parse().ok()),
    };
    // An address that is local to a link would need its interface too.
    let addresses = service.addresses.iter().map(|it| it.to_ip_addr());
    let usable = addresses.filter(|it| !matches!(it, IpAddr::V6(ip) if ip.is_unicast_link_local()));
    let ip = usable.min_by_key(|it| (it.is_loopback(), *it))?;
    Some(((ip, service.port).into(), advert))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_keeps_1024_hosts_and_still_updates_those() {
        let mut hosts = Hosts::new();
        for (number, players) in (0..1100).map(|it| (it, "1")).chain([(0, "2")]) {
            let text = [("game", "7"), ("name", "farm"), ("players", players)];
            let service = ServiceInfo::new(
                SERVICE,
                &format!("{number:04}"),
                "a.local.",
                "127.0.0.1",
                1,
                &text[..],
            );
            let service = Box::new(service.unwrap().as_resolved_service());
            note(&mut hosts, ServiceEvent::ServiceResolved(service));
        }
        let first = &hosts.values().next().unwrap().1;
        assert_eq!((hosts.len(), first.players), (1024, 2));
    }
}
