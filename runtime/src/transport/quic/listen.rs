//! Runs a server's connections.

use super::{
    connection,
    entrance::{Entrance, Opened},
    mailbox::Mailbox,
    relay_socket::{is_member_address, member_number},
    worker::Shared,
};
use crate::transport::{ConnectionId, TransportKind};

/// Runs until the stop signal, and then until every connection has closed.
pub(super) async fn serve(entrance: Entrance, shared: Shared) {
    let mut count = 0;
    #[cfg(web)]
    let key = entrance.porch.certificate.tunnel_key.clone();
    let admitting = entrance.admit(shared.stop.clone(), |handshake| {
        let (mailbox, commands) = Mailbox::new(ConnectionId(count), &shared);
        count += 1;
        let shared = shared.clone();
        #[cfg(web)]
        let key = key.clone();
        if is_member_address(handshake.address) {
            mailbox.kind.get_or_init(|| TransportKind::Relay);
            if let Some(shortcuts) = shared.shortcuts.clone() {
                mailbox
                    .shortcut
                    .get_or_init(|| (shortcuts, member_number(handshake.address)));
            }
        }
        (Some(mailbox.clone()), async move {
            let (opened, permit) = tokio::select! {
                biased;
                () = shared.stop.wait() => return,
                outcome = handshake.finish() => match outcome {
                    Some(opened) => opened,
                    None => return,
                },
            };
            mailbox.hold_until_polled(permit);
            match opened {
                Opened::Quic(connection) => {
                    connection::run(connection, mailbox, commands, shared).await
                }
                #[cfg(web)]
                Opened::Carrier(carrier) => {
                    let tunnel =
                        super::web::CarriedTunnel::accept(carrier, key, mailbox.id, shared);
                    tunnel.run(mailbox, commands).await;
                }
            }
        })
    });
    admitting.await;
}
