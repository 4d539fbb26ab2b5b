//! Asks a relay for pages of its listed lobbies.

use std::{io, time::Duration};

use tokio::{sync::mpsc, time::timeout};

use super::{
    NO_ADDRESS, QuicTransport, Worker,
    membership::{Applicant, Role},
    real_liaison,
};
use crate::transport::{
    CloseReason, Direction, Link, RelayAccess, TransportKind, TransportLimits,
    relay_notes::{Page, Query},
    relay_packet::Seat,
};

/// A thread that answers queries in their order.
pub(crate) struct Querier {
    queries: mpsc::UnboundedSender<Query>,
    pages: mpsc::UnboundedReceiver<Result<Page, CloseReason>>,
    _thread: QuicTransport,
}

impl Querier {
    /// It gives the relay `patience` to answer each.
    pub(crate) fn start(
        relay: RelayAccess,
        (transports, patience): (&[TransportKind], Duration),
    ) -> io::Result<Self> {
        let (limits, liaison) = (
            TransportLimits {
                message_bytes: 0,
                streams: 0,
            },
            real_liaison(false),
        );
        let (mut thread, shared) = QuicTransport::new(
            Worker::new()?,
            NO_ADDRESS,
            limits,
            (Link::perfect(), Direction::Up, 0),
            liaison.clone(),
        )?;
        let ((queries, mut asked), (answer, pages)) =
            (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let (stop, role) = (shared.stop.clone(), Role::Guest([0; 5], Seat::default()));
        let (applicant, _) = Applicant::new(relay, role, (transports, patience), shared)?;
        let answering = async move {
            while let Some(query) = asked.recv().await {
                if !asked.is_empty() {
                    // A later one has replaced it, as when a player types a name.
                    let _ = answer.send(Ok(Page::default()));
                    continue;
                }
                liaison.set_query(query);
                // Each has a socket of its own, so that it cannot take a late answer to the last.
                let asking = async { applicant.reach().await?.ask_for_page().await };
                let _ = answer.send(
                    timeout(patience, asking)
                        .await
                        .unwrap_or(Err(CloseReason::NoRelay)),
                );
            }
        };
        thread.worker.start(async move {
            tokio::select! {
                () = stop.wait() => {}
                () = answering => {}
            }
        })?;
        Ok(Self {
            queries,
            pages,
            _thread: thread,
        })
    }

    pub(crate) fn ask(&self, query: Query) {
        let _ = self.queries.send(query);
    }

    pub(crate) fn poll(&mut self) -> Option<Result<Page, CloseReason>> {
        self.pages.try_recv().ok()
    }
}
