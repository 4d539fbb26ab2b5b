//! Packets as the messages of a WebSocket.
//!
//! One port takes it with TLS and without. A page has no way to accept a self-signed certificate here, and
//! what is carried is encrypted either way. A native client always has TLS.

use std::{
    io::{self, ErrorKind},
    net::{SocketAddr, TcpListener},
    sync::Arc,
};

use futures_util::{SinkExt, StreamExt};
use rustls::pki_types::{CertificateDer, ServerName};
use socket2::{Domain, Socket, Type};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
};
use tokio_rustls::{TlsAcceptor, TlsConnector};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{Message, handshake::server, protocol::WebSocketConfig},
};

use super::{Carrier, Request};
use crate::transport::{
    TransportKind,
    quic::{config, entrance::Ports, socket, trust::Trust},
    relay_packet::MAX_PACKET,
    tunnel::URL_PATH,
};

pub(super) const ALPN: &[u8] = b"http/1.1";

/// The first byte of TLS.
const TLS_HANDSHAKE: u8 = 0x16;

/// How many ports are tried, when any will do, for one that is free for both protocols.
const MAX_TRIES: usize = 32;
const BACKLOG: i32 = 1024;
const BUFFER_BYTES: usize = 16 * 1024;

/// Opens one port number for UDP and TCP.
pub(in crate::transport::quic) fn bind_both(address: &str) -> io::Result<Ports> {
    let mut tries = if address.trim().ends_with(":0") {
        MAX_TRIES
    } else {
        1
    };
    loop {
        let udp = socket::bind_named(address)?;
        tries -= 1;
        match listen(udp.local_addr()?) {
            Ok(tcp) => {
                return Ok(Ports {
                    udp,
                    tcp: Some(tcp),
                });
            }
            Err(error) if error.kind() == ErrorKind::AddrInUse && tries > 0 => {}
            Err(error) => {
                return Err(io::Error::new(
                    error.kind(),
                    format!("for WebSockets over TCP: {error}"),
                ));
            }
        }
    }
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    if address.is_ipv6() {
        let _ = socket.set_only_v6(false);
    }
    // A restart need not wait for the old connections. On Windows this would let the port be stolen.
    socket.set_reuse_address(!cfg!(windows))?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    Ok(socket.into())
}

pub(super) async fn accept(stream: TcpStream, tls: &TlsAcceptor) -> io::Result<(Carrier, Request)> {
    stream.set_nodelay(true)?;
    let mut first = [0];
    stream.peek(&mut first).await?;
    match first {
        [TLS_HANDSHAKE] => upgrade(tls.accept(stream).await?).await,
        _ => upgrade(stream).await,
    }
}

async fn upgrade(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
) -> io::Result<(Carrier, Request)> {
    let mut request = Request::default();
    let note = |http: &server::Request, response| {
        request.origin = http
            .headers()
            .get("origin")
            .map(|it| String::from_utf8_lossy(it.as_bytes()).into_owned());
        request.query = http.uri().query().map(str::to_owned);
        Ok(response)
    };
    let socket =
        tokio_tungstenite::accept_hdr_async_with_config(stream, note, Some(settings())).await;
    Ok((carry(socket.map_err(io::Error::other)?), request))
}

/// Connects to `server`, which a proxy in front of it knows as `address`. Gives its certificate too.
pub(in crate::transport::quic) async fn dial(
    server: SocketAddr,
    address: &str,
    (trust, name): (Trust, &str),
) -> io::Result<(Carrier, Option<CertificateDer<'static>>)> {
    let stream = TcpStream::connect(server).await?;
    stream.set_nodelay(true)?;
    let name = ServerName::try_from(name.to_owned()).map_err(io::Error::other)?;
    let tls = TlsConnector::from(Arc::new(config::client_tls(trust, ALPN)?));
    let stream = tls.connect(name, stream).await?;
    let certificate = stream
        .get_ref()
        .1
        .peer_certificates()
        .and_then(<[_]>::first)
        .cloned();
    let url = format!("wss://{address}{URL_PATH}");
    let opened = tokio_tungstenite::client_async_with_config(url, stream, Some(settings())).await;
    Ok((carry(opened.map_err(io::Error::other)?.0), certificate))
}

fn settings() -> WebSocketConfig {
    WebSocketConfig::default()
        .read_buffer_size(BUFFER_BYTES)
        .write_buffer_size(BUFFER_BYTES)
        .max_write_buffer_size(4 * BUFFER_BYTES)
        .max_message_size(Some(MAX_PACKET))
        .max_frame_size(Some(MAX_PACKET))
}

fn carry(socket: WebSocketStream<impl AsyncRead + AsyncWrite + Unpin + Send + 'static>) -> Carrier {
    Carrier::spawn(
        TransportKind::WebSocket,
        |mut outgoing, arrived| async move {
            let (mut sink, mut stream) = socket.split();
            let writing = async {
                while let Some(packet) = outgoing.recv().await {
                    sink.feed(Message::binary(packet)).await?;
                    if outgoing.is_empty() {
                        sink.flush().await?;
                    }
                }
                sink.close().await
            };
            // It goes on after a failure to write, and after the carrier has been dropped, since closing a
            // socket with bytes unread can lose those that were sent.
            let reading = async {
                while let Some(Ok(message)) = stream.next().await {
                    if let Message::Binary(packet) = message {
                        let _ = arrived.send(packet.into()).await;
                    }
                    tokio::task::coop::consume_budget().await;
                }
            };
            tokio::select! {
                () = async { let _ = writing.await; std::future::pending().await } => {}
                () = reading => {}
            }
        },
    )
}
