//! Accepts a server's connections.

use std::{sync::Arc, time::Duration};

use quinn::{Endpoint, Incoming};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    task::JoinSet,
    time::timeout,
};

use super::{
    address_limit::AddressLimit,
    connection,
    mailbox::{Commands, Mailbox},
    worker::Shared,
};
use crate::transport::ConnectionId;

/// How many connections may be in their handshake, or open and not yet polled. Further attempts
/// are ignored, and their clients try again.
const MAX_HANDSHAKES: usize = 256;

/// From this many on, a client must first prove that it receives at its address.
const RETRY_THRESHOLD: usize = 32;

/// How long one handshake may take.
pub(super) const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(8);

/// Runs until the stop signal, and then until every connection has closed.
pub(super) async fn serve(endpoint: Endpoint, connections_per_address: usize, shared: Shared) {
    let handshakes = Arc::new(Semaphore::new(MAX_HANDSHAKES));
    let mut connections = JoinSet::new();
    let mut limit = AddressLimit::new(connections_per_address);
    let mut next_id = 0;
    loop {
        let attempt = tokio::select! {
            biased;
            () = shared.stop.wait() => break,
            Some(ended) = connections.join_next_with_id() => {
                limit.remove(ended.map_or_else(|error| error.id(), |(task, ())| task));
                continue;
            }
            Some(attempt) = endpoint.accept() => attempt,
        };
        let address = attempt.remote_address();
        let busy = MAX_HANDSHAKES - handshakes.available_permits() >= RETRY_THRESHOLD;
        if (busy || limit.needs_proof(address)) && !attempt.remote_address_validated() {
            let _ = attempt.retry();
        } else if !limit.make_room(address) {
            tracing::debug!(%address, "an address has too many connections");
            attempt.refuse();
        } else if let Ok(permit) = handshakes.clone().try_acquire_owned() {
            let (mailbox, commands) = Mailbox::new(ConnectionId(next_id), &shared);
            let accepting = accept(attempt, permit, mailbox.clone(), commands, shared.clone());
            limit.insert(address, mailbox, connections.spawn(accepting));
            next_id += 1;
        } else {
            attempt.ignore();
        }
    }
    while connections.join_next().await.is_some() {}
}

async fn accept(
    attempt: Incoming,
    permit: OwnedSemaphorePermit,
    mailbox: Arc<Mailbox>,
    commands: Commands,
    shared: Shared,
) {
    let outcome = tokio::select! {
        biased;
        () = shared.stop.wait() => return,
        outcome = timeout(HANDSHAKE_TIMEOUT, attempt) => outcome,
    };
    match outcome {
        Ok(Ok(connection)) => {
            mailbox.hold_until_polled(permit);
            connection::run(connection, mailbox, commands, shared).await;
        }
        Ok(Err(error)) => tracing::debug!(%error, "a QUIC handshake failed"),
        Err(_) => tracing::debug!("a QUIC handshake timed out"),
    }
}
