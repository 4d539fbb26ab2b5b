//! Addresses: their written form, and what counts as one for the limits of servers and relays.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

/// Whether `address` ends in a port that can be connected to.
pub(crate) fn has_port(address: &str) -> bool {
    (address.rsplit_once(':')).is_some_and(|(_, port)| matches!(port.parse::<u16>(), Ok(1..)))
}

/// An IPv4 address, or the IPv6 network of 64 bits within which a machine picks addresses freely.
pub(super) fn household(address: SocketAddr) -> IpAddr {
    prefix(address, 64)
}

/// An IPv4 address, or an IPv6 network of 48 bits, which is the most that one customer is given.
pub(super) fn site(address: SocketAddr) -> IpAddr {
    prefix(address, 48)
}

fn prefix(address: SocketAddr, bits: u32) -> IpAddr {
    // A socket that takes both families reports IPv4 addresses as part of one IPv6 network.
    match address.ip().to_canonical() {
        IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() & !(u128::MAX >> bits)).into(),
        ip => ip,
    }
}
