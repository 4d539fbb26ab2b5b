//! Moves packets between a relay's socket and its [`Switch`].

use std::{
    future::poll_fn,
    io::IoSliceMut,
    pin::pin,
    sync::{Arc, Mutex},
    time::Duration,
};

use quinn::{
    AsyncUdpSocket,
    udp::{RecvMeta, Transmit},
};
use tokio::time::{Instant, sleep_until};

use super::{RelayStats, Switch, packet::MAX_PACKET, switch::Leg};
use crate::transport::lock;

/// How often the counts are published.
const HOUSEKEEPING: Duration = Duration::from_millis(50);

/// How many buffers one call to the system may fill.
const BATCH: usize = 16;

/// The size of each, which is UDP's most. The system may put several packets of one sender in it.
const BUFFER_BYTES: usize = 64 * 1024;

/// Runs until it is dropped.
pub(super) async fn serve(
    socket: Arc<dyn AsyncUdpSocket>,
    mut switch: Switch,
    stats: Arc<Mutex<RelayStats>>,
) {
    let (start, mut housekeeping) = (Instant::now(), Duration::ZERO);
    let mut out = Vec::with_capacity(MAX_PACKET);
    let mut space = vec![0; BATCH * BUFFER_BYTES];
    let mut buffers = Vec::from_iter(space.chunks_mut(BUFFER_BYTES).map(IoSliceMut::new));
    let mut metas = [RecvMeta::default(); BATCH];
    let mut timer = pin!(sleep_until(start));
    loop {
        let filled = tokio::select! {
            biased;
            filled = poll_fn(|cx| socket.poll_recv(cx, &mut buffers, &mut metas)) => filled.unwrap_or(0),
            () = &mut timer => 0,
        };
        let now = start.elapsed();
        while let Some(to) = switch.poll_packet(now, &mut out) {
            send(&*socket, to, &out);
        }
        for (buffer, meta) in buffers.iter().zip(&metas[..filled]) {
            let from = Leg {
                remote: meta.addr,
                local: meta.dst_ip,
            };
            for packet in buffer[..meta.len].chunks(meta.stride.max(1)) {
                if let Some(to) = switch.handle_packet(now, from, packet, &mut out) {
                    send(&*socket, to, &out);
                }
            }
        }
        if now >= housekeeping {
            housekeeping = now + HOUSEKEEPING;
            switch.handle_time(now);
            *lock(&stats) = switch.stats(now);
        }
        let wake = start + housekeeping.min(switch.next_turn().unwrap_or(housekeeping));
        if wake != timer.deadline() {
            timer.as_mut().reset(wake);
        }
    }
}

/// A socket that is full loses the packet.
fn send(socket: &dyn AsyncUdpSocket, to: Leg, packet: &[u8]) {
    let _ = socket.try_send(&Transmit {
        destination: to.remote,
        ecn: None,
        contents: packet,
        segment_size: None,
        src_ip: to.local,
    });
}
