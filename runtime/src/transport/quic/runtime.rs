//! Runs quinn on tokio, with [eager](super::eager) tasks and with timers that have slack.

use std::{
    cell::Cell,
    io,
    net::UdpSocket,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::{Duration, Instant},
};

use quinn::{
    AsyncTimer, AsyncUdpSocket, Connection, ConnectionError, Incoming, Runtime, TokioRuntime,
};
use tokio::{
    task::AbortHandle,
    time::{Sleep, sleep_until},
};

use super::eager::Eager;

/// A timer fires later by this share of its length, up to this much. QUIC's longest wait to acknowledge is
/// 25 ms. With the slack, a game's next packet at 30 Hz comes first, and no packet is sent only for that.
const SLACK_SHARE: f32 = 0.4;
const MAX_SLACK: Duration = Duration::from_millis(10);

thread_local! {
    /// The task that quinn last started on this thread.
    static LAST_SPAWNED: Cell<Option<AbortHandle>> = const { Cell::new(None) };
}

/// Makes a server's handshake, on an endpoint that has the [`EagerRuntime`].
///
/// If a client's first packet to arrive is its close, quinn keeps that connection until the idle timeout, and ours
/// have none. So the task of a connection that its client closes here is ended, which frees it.
pub(super) async fn accept(incoming: Incoming) -> Result<Connection, ConnectionError> {
    let connecting = incoming.accept()?;
    let task = LAST_SPAWNED.take();
    let outcome = connecting.await;
    if let Err(ConnectionError::ConnectionClosed(_) | ConnectionError::ApplicationClosed(_)) =
        outcome
        && let Some(task) = task
    {
        task.abort();
    }
    outcome
}

#[derive(Debug)]
pub(super) struct EagerRuntime;

impl Runtime for EagerRuntime {
    fn new_timer(&self, deadline: Instant) -> Pin<Box<dyn AsyncTimer>> {
        Box::pin(SlackTimer(Box::pin(sleep_past(deadline))))
    }

    fn spawn(&self, future: Pin<Box<dyn Future<Output = ()> + Send>>) {
        LAST_SPAWNED.set(Some(tokio::spawn(Eager::new(future)).abort_handle()));
    }

    fn wrap_udp_socket(&self, socket: UdpSocket) -> io::Result<Arc<dyn AsyncUdpSocket>> {
        TokioRuntime.wrap_udp_socket(socket)
    }
}

#[derive(Debug)]
struct SlackTimer(Pin<Box<Sleep>>);

impl AsyncTimer for SlackTimer {
    /// tokio's own reset leaves a timer that is put off where it was, to wake the thread for nothing.
    fn reset(mut self: Pin<&mut Self>, deadline: Instant) {
        self.0.set(sleep_past(deadline));
    }

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        Future::poll(self.0.as_mut(), cx)
    }
}

fn sleep_past(deadline: Instant) -> Sleep {
    let length = deadline.saturating_duration_since(Instant::now());
    sleep_until((deadline + length.mul_f32(SLACK_SHARE).min(MAX_SLACK)).into())
}
