//! Tunnels through a relay, between a native member and a page.

use std::{collections::BTreeMap, net::SocketAddr, sync::Arc};

use tokio::sync::{mpsc, watch};

use super::{Caller, Carrier};
use crate::transport::{
    TransportKind,
    quic::relay_socket::{RelaySocket, Tunnelled, member_address},
    relay_packet::Packet,
    tunnel::is_hello,
};

/// A carrier to the member of this number, and the place for what that sends.
fn to_member(
    socket: watch::Receiver<Arc<RelaySocket>>,
    guest: u32,
) -> (Carrier, mpsc::WeakSender<Vec<u8>>) {
    let mut inlet = None;
    let carrier = Carrier::spawn(TransportKind::Relay, |mut outgoing, arrived| {
        inlet = Some(arrived.downgrade());
        async move {
            while let Some(payload) = &outgoing.recv().await {
                socket.borrow().send(Packet::Data { guest, payload });
            }
            drop(arrived);
        }
    });
    (carrier, inlet.expect("a carrier makes its pump at once"))
}

/// A guest's carrier to its host.
pub(in crate::transport::quic) fn through_relay(
    socket: Arc<RelaySocket>,
    mut tunnelled: Tunnelled,
) -> Carrier {
    Carrier::spawn(socket.kind(), |mut outgoing, arrived| async move {
        loop {
            tokio::select! {
                packet = outgoing.recv() => match &packet {
                    Some(payload) => socket.send(Packet::Data { guest: 0, payload }),
                    None => return,
                },
                Some((_, packet)) = tunnelled.recv() => drop(arrived.try_send(packet)),
            }
        }
    })
}

/// Sorts a host's packets by guest, and announces each guest that says hello.
pub(in crate::transport::quic) async fn usher(
    socket: watch::Receiver<Arc<RelaySocket>>,
    mut tunnelled: Tunnelled,
    newcomers: mpsc::Sender<(Caller, SocketAddr)>,
) {
    let mut guests = BTreeMap::<u32, mpsc::WeakSender<Vec<u8>>>::new();
    while let Some((number, packet)) = tunnelled.recv().await {
        let is_gone = |it: &mpsc::WeakSender<_>| it.strong_count() == 0;
        if guests.get(&number).is_none_or(is_gone)
            && is_hello(&packet)
            && let Ok(place) = newcomers.try_reserve()
        {
            let (carrier, inlet) = to_member(socket.clone(), number);
            place.send((Caller::Guest(carrier), member_address(number)));
            guests.retain(|_, it| !is_gone(it));
            guests.insert(number, inlet);
        }
        if let Some(inlet) = guests.get(&number).and_then(mpsc::WeakSender::upgrade) {
            let _ = inlet.try_send(packet);
        }
    }
}
