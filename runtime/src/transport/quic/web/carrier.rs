//! A way to move whole packets to one peer, whatever is under it.

use std::time::Duration;

use tokio::{
    sync::{mpsc, oneshot},
    time::timeout,
};

use crate::transport::{TransportKind, relay_packet::Refusal};

/// How many packets wait in each direction. Further outgoing ones are lost.
const MAX_WAITING: usize = 512;

/// How long what waits has to get out, when the carrier is closed.
const LAST_PACKETS: Duration = Duration::from_secs(1);

/// Dropping it gives its pump one more turn.
#[derive(Debug)]
pub(in crate::transport) struct Carrier {
    pub(in crate::transport) kind: TransportKind,
    pub(in crate::transport) outgoing: mpsc::Sender<Vec<u8>>,
    /// It ends when the other side has gone.
    pub(in crate::transport) incoming: mpsc::Receiver<Vec<u8>>,
    _alive: oneshot::Sender<()>,
}

impl Carrier {
    /// Spawns a `pump`, which is given the packets to send and a place for those that come.
    pub(super) fn spawn<F>(
        kind: TransportKind,
        pump: impl FnOnce(mpsc::Receiver<Vec<u8>>, mpsc::Sender<Vec<u8>>) -> F,
    ) -> Self
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let ((outgoing, to_send), (arrived, incoming)) =
            (mpsc::channel(MAX_WAITING), mpsc::channel(MAX_WAITING));
        let ((_alive, dropped), pump) = (oneshot::channel(), pump(to_send, arrived));
        tokio::spawn(async move {
            tokio::select! {
                biased;
                _ = pump => {}
                _ = dropped => {}
            }
        });
        Self {
            kind,
            outgoing,
            incoming,
            _alive,
        }
    }

    pub(in crate::transport) fn send(&self, packet: Vec<u8>) {
        let _ = self.outgoing.try_send(packet);
    }

    /// Sends what waits, and lets the other side finish.
    pub(super) async fn close(mut self) {
        drop(self.outgoing);
        let _ = timeout(LAST_PACKETS, async {
            while self.incoming.recv().await.is_some() {}
        })
        .await;
    }

    /// Answers every packet so, until the other side gives up.
    pub(super) async fn refuse(mut self, refusal: Refusal) {
        while self.incoming.recv().await.is_some() {
            self.send(refusal.packet().to_vec());
        }
    }
}
