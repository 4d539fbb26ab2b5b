//! Addresses: their written form, and what counts as one for the limits of servers and relays.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

/// Whether `address` ends in a port that can be connected to.
pub(crate) fn has_port(address: &str) -> bool {
    (address.rsplit_once(':')).is_some_and(|(_, port)| matches!(port.parse::<u16>(), Ok(1..)))
}

/// The port of a relay whose address names none.
pub const DEFAULT_PORT: u16 = 7788;

/// A relay's `host` or `host:port`, as `host:port`.
pub(crate) fn with_default_port(address: &str) -> String {
    if address.parse::<Ipv6Addr>().is_ok() {
        format!("[{address}]:{DEFAULT_PORT}")
    } else if address.ends_with(']') || !address.contains(':') {
        format!("{address}:{DEFAULT_PORT}")
    } else {
        address.to_owned()
    }
}

/// Takes a wildcard, as a server on this machine reports its address, to mean loopback.
pub(super) fn reachable(mut server: SocketAddr) -> SocketAddr {
    server.set_ip(match server.ip().to_canonical() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        ip => ip,
    });
    server
}

/// Fails with advice unless `address` is a host and a port.
pub(super) fn check_form(address: &str) -> Result<(), &'static str> {
    match has_port(address) && address.parse::<IpAddr>().is_err() {
        true => Ok(()),
        false => Err("write `host:port` or `[IPv6]:port`, with a port from 1 to 65535"),
    }
}

/// An IPv4 address, or the IPv6 network of 64 bits within which a machine picks addresses freely.
#[cfg(quic)]
pub(super) fn household(address: SocketAddr) -> IpAddr {
    prefix(address, 64)
}

/// An IPv4 address, or an IPv6 network of 48 bits, which is the most that one customer is given.
#[cfg(quic)]
pub(super) fn site(address: SocketAddr) -> IpAddr {
    prefix(address, 48)
}

#[cfg(quic)]
fn prefix(address: SocketAddr, bits: u32) -> IpAddr {
    // A socket that takes both families reports IPv4 addresses as part of one IPv6 network.
    match address.ip().to_canonical() {
        IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() & !(u128::MAX >> bits)).into(),
        ip => ip,
    }
}
