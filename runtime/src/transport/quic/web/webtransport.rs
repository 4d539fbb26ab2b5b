//! Packets as the datagrams of a WebTransport session.

use std::io;

use quinn::{Connection, crypto::rustls::HandshakeData};

use super::{Carrier, Request};
use crate::transport::TransportKind;

pub(super) const ALPN: &[u8] = b"h3";

pub(in crate::transport::quic) fn is_webtransport(connection: &Connection) -> bool {
    let data = connection
        .handshake_data()
        .and_then(|it| it.downcast::<HandshakeData>().ok());
    data.is_some_and(|it| it.protocol.as_deref() == Some(ALPN))
}

/// Closes a connection that the session's own tasks would keep open.
struct Closer(Connection);

impl Drop for Closer {
    fn drop(&mut self) {
        self.0.close(0u32.into(), &[]);
    }
}

pub(super) async fn accept(connection: Connection) -> io::Result<(Carrier, Request)> {
    let closer = Closer(connection.clone());
    let http = web_transport_quinn::Request::accept(connection)
        .await
        .map_err(io::Error::other)?;
    let request = Request {
        origin: http
            .headers
            .get("origin")
            .map(|it| String::from_utf8_lossy(it.as_bytes()).into_owned()),
        query: http.url.query().map(str::to_owned),
    };
    let session = http.ok().await.map_err(io::Error::other)?;
    let carrier = Carrier::spawn(
        TransportKind::WebTransport,
        |mut outgoing, arrived| async move {
            let _closer = closer;
            loop {
                tokio::select! {
                    Some(packet) = outgoing.recv() => drop(session.send_datagram(packet.into())),
                    packet = session.read_datagram() => match packet {
                        Ok(packet) => drop(arrived.send(packet.into()).await),
                        Err(_) => return,
                    },
                }
            }
        },
    );
    Ok((carrier, request))
}
