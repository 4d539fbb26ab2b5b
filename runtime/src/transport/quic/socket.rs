//! Opens UDP sockets, and puts QUIC endpoints on them.

use std::{
    io::{self, ErrorKind},
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket},
    sync::Arc,
};

use quinn::{
    AsyncUdpSocket, Endpoint, EndpointConfig, Runtime, ServerConfig, TokioRuntime,
    udp::UdpSocketState,
};
use socket2::{Domain, Protocol, Socket, Type};

use super::{
    link_socket::LinkSocket, plain_socket::PlainSocket, runtime::EagerRuntime, worker::Shared,
};

/// The kernel buffer asked for in each direction. The system may grant less.
const SOCKET_BUFFER_BYTES: usize = 2 * 1024 * 1024;

/// Opens the first of a name's addresses that can be opened.
pub(super) fn bind_named(address: &str) -> io::Result<UdpSocket> {
    let mut candidates = address.trim().to_socket_addrs()?;
    let first = candidates.next().ok_or(ErrorKind::AddrNotAvailable)?;
    bind_server(first).or_else(|error| match error.kind() {
        ErrorKind::AddrInUse => Err(error),
        _ => candidates
            .find_map(|other| bind_server(other).ok())
            .ok_or(error),
    })
}

fn bind_server(address: SocketAddr) -> io::Result<UdpSocket> {
    bind(address).or_else(|error| match error.kind() {
        ErrorKind::AddrInUse | ErrorKind::PermissionDenied => Err(error),
        _ if address.ip() != Ipv6Addr::UNSPECIFIED => Err(error),
        // The machine has no IPv6.
        _ => bind((Ipv4Addr::UNSPECIFIED, address.port()).into()),
    })
}

/// Opens a socket that can reach `server`. A local game stays on loopback, where no firewall asks.
pub(super) fn bind_client(server: SocketAddr) -> io::Result<UdpSocket> {
    let local: IpAddr = match (server.is_ipv4(), server.ip().is_loopback()) {
        (true, true) => Ipv4Addr::LOCALHOST.into(),
        (true, false) => Ipv4Addr::UNSPECIFIED.into(),
        (false, true) => Ipv6Addr::LOCALHOST.into(),
        (false, false) => Ipv6Addr::UNSPECIFIED.into(),
    };
    bind((local, 0).into())
}

fn bind(address: SocketAddr) -> io::Result<UdpSocket> {
    let domain = Domain::for_address(address);
    let socket = Socket::new(domain, Type::DGRAM, Some(Protocol::UDP))?;
    // The socket works without any of these.
    if address.is_ipv6() {
        let _ = socket.set_only_v6(false);
    }
    let _ = socket.set_recv_buffer_size(SOCKET_BUFFER_BYTES);
    let _ = socket.set_send_buffer_size(SOCKET_BUFFER_BYTES);
    socket.bind(&address.into())?;
    Ok(socket.into())
}

/// Hands a socket to the current runtime, with quinn's options if the system has them. Wine does not.
pub(crate) fn wrap(socket: UdpSocket) -> io::Result<Arc<dyn AsyncUdpSocket>> {
    // Tried apart, since wrapping uses up the socket even when it fails.
    match UdpSocketState::new((&socket).into()) {
        Ok(_) => TokioRuntime.wrap_udp_socket(socket),
        Err(error) => {
            tracing::debug!(%error, "the system refuses QUIC's socket options, so none are set");
            Ok(Arc::new(PlainSocket::new(socket)?))
        }
    }
}

/// Makes an endpoint whose packets cross the simulated link. It needs a current runtime.
pub(super) fn endpoint(
    socket: Arc<dyn AsyncUdpSocket>,
    server: Option<ServerConfig>,
    shared: &Shared,
) -> io::Result<Endpoint> {
    bare_endpoint(LinkSocket::new(socket, shared), server)
}

/// The same with no simulated link.
pub(super) fn bare_endpoint(
    socket: Arc<dyn AsyncUdpSocket>,
    server: Option<ServerConfig>,
) -> io::Result<Endpoint> {
    let mut config = EndpointConfig::default();
    // Other packets on its port can then be told from QUIC's, by `relay_packet::is_quic`.
    config.grease_quic_bit(false);
    Endpoint::new_with_abstract_socket(config, server, socket, Arc::new(EagerRuntime))
}
