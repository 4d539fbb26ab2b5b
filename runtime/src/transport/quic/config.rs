//! QUIC's and TLS's settings.

use std::{io, sync::Arc, time::Duration};

use quinn::{
    ClientConfig, ServerConfig, TransportConfig, VarInt,
    crypto::rustls::{QuicClientConfig, QuicServerConfig},
};
use rustls::{
    crypto::{self, CryptoProvider},
    server::ResolvesServerCert,
    version,
};

use super::{
    congestion::DelayControllerFactory,
    trust::{Trust, Verifier},
};
use crate::transport::{STREAM_WINDOW, TransportLimits};

/// Names the framing of streams and disconnect messages. The session has its own version.
pub(super) const ALPN: &[u8] = b"tickwire/1";

/// The name in every self-signed certificate.
pub(super) const SERVER_NAME: &str = "tickwire";

/// The size of a full packet. Every path carries it, so larger ones are not probed for.
pub(super) const PACKET_BYTES: u64 = 1200;

/// The size of quinn's datagram buffer in each direction.
pub(super) const DATAGRAM_BUFFER_BYTES: usize = 256 * 1024;

/// A lost handshake packet is first repeated after three times this.
const INITIAL_ROUND_TRIP: Duration = Duration::from_millis(50);

const KEEP_ALIVE: Duration = Duration::from_secs(1);

/// How many times a disconnect message may be sent, each on a stream of its own.
pub(super) const DISCONNECT_COPIES: u32 = 4;

/// Streams for the disconnect message, and one so that a number past the limit can arrive and be
/// refused.
const SPARE_STREAMS: u32 = DISCONNECT_COPIES + 1;

/// How many first packets may wait for the accepting task, and the bytes held for each.
const MAX_WAITING_ATTEMPTS: usize = 1024;
const ATTEMPT_BUFFER_BYTES: u64 = 8 * 1024;

/// A server's side of TLS, for these protocols.
pub(super) fn server_tls(
    certificates: Arc<dyn ResolvesServerCert>,
    protocols: &[&[u8]],
) -> io::Result<rustls::ServerConfig> {
    let mut tls = rustls::ServerConfig::builder_with_provider(provider())
        .with_protocol_versions(&[&version::TLS13])
        .map_err(io::Error::other)?
        .with_no_client_auth()
        .with_cert_resolver(certificates);
    tls.alpn_protocols = protocols.iter().map(|it| it.to_vec()).collect();
    tls.send_tls13_tickets = 0;
    Ok(tls)
}

pub(super) fn server(
    tls: rustls::ServerConfig,
    limits: TransportLimits,
) -> io::Result<ServerConfig> {
    // A WebTransport session starts with a request, on a stream in both directions.
    let requests = tls.alpn_protocols.iter().filter(|it| *it != ALPN).count();
    let tls = QuicServerConfig::try_from(tls).map_err(io::Error::other)?;
    let mut config = ServerConfig::with_crypto(Arc::new(tls));
    config
        .transport_config(transport(limits, requests as u32))
        .max_incoming(MAX_WAITING_ATTEMPTS)
        .incoming_buffer_size(ATTEMPT_BUFFER_BYTES);
    Ok(config)
}

pub(super) fn client_tls(trust: Trust, protocol: &[u8]) -> io::Result<rustls::ClientConfig> {
    let provider = provider();
    let verifier = Verifier(trust, provider.signature_verification_algorithms);
    let mut tls = rustls::ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(&[&version::TLS13])
        .map_err(io::Error::other)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth();
    tls.alpn_protocols = vec![protocol.to_vec()];
    Ok(tls)
}

pub(super) fn client(trust: Trust, limits: TransportLimits) -> io::Result<ClientConfig> {
    let tls = QuicClientConfig::try_from(client_tls(trust, ALPN)?).map_err(io::Error::other)?;
    let mut config = ClientConfig::new(Arc::new(tls));
    config.transport_config(transport(limits, 0));
    Ok(config)
}

fn transport(limits: TransportLimits, requests: u32) -> Arc<TransportConfig> {
    let streams = u32::from(limits.streams) + SPARE_STREAMS;
    // Twice what the streams can hold, so that stalled ones never use up the connection's room.
    let connection_window = 2 * streams * STREAM_WINDOW as u32;
    let mut config = TransportConfig::default();
    config
        .max_concurrent_bidi_streams(requests.into())
        .max_concurrent_uni_streams(streams.into())
        .stream_receive_window(VarInt::from_u32(STREAM_WINDOW as u32))
        .receive_window(connection_window.into())
        .send_window(connection_window.into())
        .datagram_receive_buffer_size(Some(DATAGRAM_BUFFER_BYTES))
        .datagram_send_buffer_size(DATAGRAM_BUFFER_BYTES)
        .congestion_controller_factory(Arc::new(DelayControllerFactory))
        .initial_rtt(INITIAL_ROUND_TRIP)
        .mtu_discovery_config(None)
        .keep_alive_interval(Some(KEEP_ALIVE))
        // The session decides when a silent peer is gone.
        .max_idle_timeout(None);
    Arc::new(config)
}

#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, whose larger handshake suffers under loss"
)]
pub(super) fn provider() -> Arc<CryptoProvider> {
    Arc::new(crypto::ring::default_provider())
}
