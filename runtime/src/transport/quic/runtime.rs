//! Runs quinn on tokio, with [eager](super::eager) tasks and with timers that have slack.

use std::{
    io,
    net::UdpSocket,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::{Duration, Instant},
};

use quinn::{AsyncTimer, AsyncUdpSocket, Runtime, TokioRuntime};
use tokio::time::{Sleep, sleep_until};

use super::eager::Eager;

/// A timer fires later by this share of its length, up to this much. QUIC's longest wait to acknowledge is
/// 25 ms. With the slack, a game's next packet at 30 Hz comes first, and no packet is sent only for that.
const SLACK_SHARE: f32 = 0.4;
const MAX_SLACK: Duration = Duration::from_millis(10);

#[derive(Debug)]
pub(super) struct EagerRuntime;

impl Runtime for EagerRuntime {
    fn new_timer(&self, deadline: Instant) -> Pin<Box<dyn AsyncTimer>> {
        Box::pin(SlackTimer(Box::pin(sleep_past(deadline))))
    }

    fn spawn(&self, future: Pin<Box<dyn Future<Output = ()> + Send>>) {
        tokio::spawn(Eager::new(future));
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
