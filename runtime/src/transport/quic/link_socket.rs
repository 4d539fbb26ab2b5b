//! Puts the link model between quinn and its UDP socket.

mod paths;

use std::{
    io::{self, IoSliceMut},
    net::SocketAddr,
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard},
    task::{Context, Poll, Waker},
    time::Duration,
};

use paths::{Packet, Paths, Way};
use quinn::{
    AsyncUdpSocket, UdpPoller,
    udp::{RecvMeta, Transmit},
};
use tokio::time::{Instant, Sleep, sleep_until};

use super::worker::Shared;
use crate::transport::{link::LinkControl, lock};

/// The timer is never set further ahead, so that no delay can overflow the clock.
const LONGEST_SLEEP: Duration = Duration::from_secs(3600);

/// A socket behind a link emulator.
///
/// While the link is perfect and empty, calls go straight to the socket. Otherwise packets enter
/// [`Paths`], and `poll_recv`, which quinn always has pending, moves them on in both directions.
#[derive(Debug)]
pub(super) struct LinkSocket {
    socket: Arc<dyn AsyncUdpSocket>,
    control: LinkControl,
    created: Instant,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    paths: Paths,
    timer: Pin<Box<Sleep>>,
    /// Wakes the task that calls `poll_recv`.
    waker: Waker,
}

impl LinkSocket {
    pub(super) fn new(socket: Arc<dyn AsyncUdpSocket>, shared: &Shared) -> Arc<Self> {
        let created = Instant::now();
        let state = Mutex::new(State {
            paths: Paths::new(shared.link.get(), shared.outward, shared.seed),
            timer: Box::pin(sleep_until(created)),
            waker: Waker::noop().clone(),
        });
        Arc::new(Self {
            socket,
            control: shared.link.clone(),
            created,
            state,
        })
    }

    /// The state, with the latest link applied.
    fn state(&self) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        let link = self.control.get();
        if !state.paths.has_link(&link) {
            state.paths.set_link(self.created.elapsed(), link);
            state.waker.wake_by_ref();
        }
        state
    }

    /// Sends a packet that has crossed the simulated link. A full socket loses it.
    fn transmit(&self, packet: &Packet) {
        let _ = self.socket.try_send(&Transmit {
            destination: packet.remote,
            ecn: packet.ecn,
            contents: &packet.bytes,
            segment_size: None,
            src_ip: packet.local,
        });
    }
}

impl AsyncUdpSocket for LinkSocket {
    fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
        self.socket.clone().create_io_poller()
    }

    fn try_send(&self, transmit: &Transmit) -> io::Result<()> {
        let mut state = self.state();
        if state.paths.is_transparent() {
            // Other threads may be sending too.
            drop(state);
            return self.socket.try_send(transmit);
        }
        let (now, due) = (self.created.elapsed(), state.paths.next_due());
        let size = transmit.segment_size.unwrap_or(transmit.contents.len());
        for bytes in transmit.contents.chunks(size.max(1)) {
            let packet = Packet {
                remote: transmit.destination,
                local: transmit.src_ip,
                ecn: transmit.ecn,
                bytes: bytes.to_vec(),
            };
            state.paths.send(now, Way::Out, packet);
        }
        if state.paths.next_due() != due {
            state.waker.wake_by_ref();
        }
        Ok(())
    }

    fn poll_recv(
        &self,
        cx: &mut Context,
        buffers: &mut [IoSliceMut<'_>],
        metas: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        let mut state = self.state();
        state.waker.clone_from(cx.waker());
        if state.paths.is_transparent() {
            drop(state);
            return self.socket.poll_recv(cx, buffers, metas);
        }
        let received = self.socket.poll_recv(cx, buffers, metas);

        let now = self.created.elapsed();
        if let Poll::Ready(count) = received {
            for (buffer, meta) in buffers.iter().zip(&metas[..count?]) {
                for bytes in buffer[..meta.len].chunks(meta.stride.max(1)) {
                    let packet = Packet {
                        remote: meta.addr,
                        local: meta.dst_ip,
                        ecn: meta.ecn,
                        bytes: bytes.to_vec(),
                    };
                    state.paths.send(now, Way::In, packet);
                }
            }
            // The socket may have more, and has not promised to wake anyone.
            cx.waker().wake_by_ref();
        }

        let mut filled = 0;
        while filled < buffers.len().min(metas.len())
            && let Some((way, packet)) = state.paths.poll(now)
        {
            let len = packet.bytes.len();
            if way == Way::Out {
                self.transmit(&packet);
            } else if let Some(buffer) = buffers[filled].get_mut(..len) {
                buffer.copy_from_slice(&packet.bytes);
                metas[filled] = RecvMeta {
                    addr: packet.remote,
                    len,
                    stride: len,
                    ecn: packet.ecn,
                    dst_ip: packet.local,
                };
                filled += 1;
            }
        }
        if filled > 0 {
            return Poll::Ready(Ok(filled));
        }

        if let Some(due) = state.paths.next_due() {
            let deadline = self.created + due.min(now + LONGEST_SLEEP);
            state.timer.as_mut().reset(deadline);
            if state.timer.as_mut().poll(cx).is_ready() {
                cx.waker().wake_by_ref();
            }
        }
        Poll::Pending
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    fn max_transmit_segments(&self) -> usize {
        self.socket.max_transmit_segments()
    }

    fn max_receive_segments(&self) -> usize {
        self.socket.max_receive_segments()
    }

    fn may_fragment(&self) -> bool {
        self.socket.may_fragment()
    }
}

impl Drop for LinkSocket {
    /// On a real link, what has been sent still arrives after its sender is gone.
    fn drop(&mut self) {
        let mut state = lock(&self.state);
        while let Some((way, packet)) = state.paths.poll(Duration::MAX) {
            if way == Way::Out {
                self.transmit(&packet);
            }
        }
    }
}
