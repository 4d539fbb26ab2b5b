//! Packets as the datagrams of a WebTransport session.

use std::{io, time::Duration};

use quinn::{Connection, crypto::rustls::HandshakeData};
use tokio::time::sleep;
use web_transport_proto::{ConnectRequest, ConnectResponse, Settings, VarInt};

use super::{Carrier, Request};
use crate::transport::TransportKind;

pub(super) const ALPN: &[u8] = b"h3";

/// How long the last datagrams have to get out, since closing discards them.
const LAST_PACKETS: Duration = Duration::from_millis(100);

pub(in crate::transport::quic) fn is_webtransport(connection: &Connection) -> bool {
    let data = connection
        .handshake_data()
        .and_then(|it| it.downcast::<HandshakeData>().ok());
    data.is_some_and(|it| it.protocol.as_deref() == Some(ALPN))
}

/// Gives a connection's first session. Its streams stay open, since closing any would end that.
pub(super) async fn accept(connection: Connection) -> io::Result<(Carrier, Request)> {
    let (mut settings, mut own_control) = (Settings::default(), connection.open_uni().await?);
    settings.enable_webtransport(1);
    settings
        .write(&mut own_control)
        .await
        .map_err(io::Error::other)?;
    let (mut answer, mut question) = connection.accept_bi().await?;
    let http = ConnectRequest::read(&mut question)
        .await
        .map_err(io::Error::other)?;
    ConnectResponse::OK
        .write(&mut answer)
        .await
        .map_err(io::Error::other)?;
    let request = Request {
        origin: http
            .headers
            .get("origin")
            .map(|it| String::from_utf8_lossy(it.as_bytes()).into_owned()),
        query: http.url.query().map(str::to_owned),
    };
    // Each datagram starts with the number of that request.
    let mut header = Vec::new();
    VarInt::try_from(question.id().index())
        .map_err(io::Error::other)?
        .encode(&mut header);
    let carrier = Carrier::spawn(
        TransportKind::WebTransport,
        |mut outgoing, arrived| async move {
            let _open = (own_control, answer);
            let sending = async {
                while let Some(packet) = outgoing.recv().await {
                    let _ = connection.send_datagram([&header[..], &packet].concat().into());
                }
                sleep(LAST_PACKETS).await;
            };
            let receiving = async {
                while let Ok(datagram) = connection.read_datagram().await {
                    if let Some(packet) = datagram.strip_prefix(&header[..]) {
                        let _ = arrived.send(packet.to_vec()).await;
                    }
                }
            };
            // What follows the request is capsules. The one that closes the session ends the stream too.
            let closing =
                async { while let Ok(Some(_)) = question.read_chunk(usize::MAX, true).await {} };
            tokio::select! {
                biased;
                () = receiving => {}
                () = sending => {}
                () = closing => {}
            }
        },
    );
    Ok((carrier, request))
}
