//! Accepts a server's connections.

use std::sync::Arc;
use std::time::Duration;

use quinn::{Endpoint, Incoming};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::connection;
use super::mailbox::Mailbox;
use super::worker::Shared;
use crate::transport::ConnectionId;

/// How many connections may be in their handshake, or open and not yet polled. Further attempts
/// are ignored, and their clients try again.
const MAX_HANDSHAKES: usize = 256;

/// From this many on, a client must first prove that it receives at its address.
const RETRY_THRESHOLD: usize = 32;

/// How long one handshake may take.
pub(super) const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(8);

/// Runs until the stop signal, and then until every connection has closed.
pub(super) async fn serve(endpoint: Endpoint, shared: Shared) {
    let handshakes = Arc::new(Semaphore::new(MAX_HANDSHAKES));
    let mut connections = JoinSet::new();
    let mut next_id = 0;
    loop {
        tokio::select! {
            biased;
            () = shared.stop.wait() => break,
            Some(_) = connections.join_next() => {}
            Some(attempt) = endpoint.accept() => {
                let busy = MAX_HANDSHAKES - handshakes.available_permits() >= RETRY_THRESHOLD;
                if busy && !attempt.remote_address_validated() {
                    let _ = attempt.retry();
                } else if let Ok(permit) = handshakes.clone().try_acquire_owned() {
                    connections.spawn(accept(attempt, ConnectionId(next_id), permit, shared.clone()));
                    next_id += 1;
                } else {
                    attempt.ignore();
                }
            }
        }
    }
    while connections.join_next().await.is_some() {}
}

async fn accept(attempt: Incoming, id: ConnectionId, permit: OwnedSemaphorePermit, shared: Shared) {
    let outcome = tokio::select! {
        biased;
        () = shared.stop.wait() => return,
        outcome = timeout(HANDSHAKE_TIMEOUT, attempt) => outcome,
    };
    match outcome {
        Ok(Ok(connection)) => {
            let (mailbox, commands) = Mailbox::new(id, &shared);
            mailbox.hold_until_polled(permit);
            connection::run(connection, mailbox, commands, shared).await;
        }
        Ok(Err(error)) => tracing::debug!(%error, "a QUIC handshake failed"),
        Err(_) => tracing::debug!("a QUIC handshake timed out"),
    }
}
