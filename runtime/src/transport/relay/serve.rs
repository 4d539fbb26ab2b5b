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

use super::{RelayStats, Switch, switch::Leg};
use crate::transport::{lock, relay_packet::MAX_PACKET};

/// How often the counts are published.
const HOUSEKEEPING: Duration = Duration::from_millis(50);

/// How many buffers one call to the system may fill.
const BATCH: usize = 16;

/// The size of each, which is UDP's most. The system may put several packets of one sender in it.
const BUFFER_BYTES: usize = 64 * 1024;

/// The ways to a relay's members.
pub(super) struct Legs {
    pub(super) socket: Arc<dyn AsyncUdpSocket>,
    #[cfg(web)]
    pub(super) carriers: super::carriers::Carriers,
}

/// Runs until it is dropped.
pub(super) async fn serve(mut legs: Legs, mut switch: Switch, stats: Arc<Mutex<RelayStats>>) {
    let (start, mut housekeeping) = (Instant::now(), Duration::ZERO);
    let mut out = Vec::with_capacity(MAX_PACKET);
    let mut space = vec![0; BATCH * BUFFER_BYTES];
    let mut buffers = Vec::from_iter(space.chunks_mut(BUFFER_BYTES).map(IoSliceMut::new));
    let mut metas = [RecvMeta::default(); BATCH];
    let mut timer = pin!(sleep_until(start));
    let socket = legs.socket.clone();
    loop {
        let (filled, carried) = tokio::select! {
            filled = poll_fn(|cx| socket.poll_recv(cx, &mut buffers, &mut metas)) => (filled.unwrap_or(0), None),
            Some(carried) = legs.next_carried() => (0, Some(carried)),
            () = &mut timer => (0, None),
        };
        let now = start.elapsed();
        while let Some(to) = switch.poll_packet(now, &mut out) {
            legs.send(to, &out);
        }
        if let Some(to) =
            carried.and_then(|(from, packet)| switch.handle_packet(now, from, &packet, &mut out))
        {
            legs.send(to, &out);
        }
        for (buffer, meta) in buffers.iter().zip(&metas[..filled]) {
            let from = Leg {
                remote: meta.addr,
                local: meta.dst_ip,
                carrier: None,
            };
            for packet in buffer[..meta.len].chunks(meta.stride.max(1)) {
                #[cfg(web)]
                if crate::transport::relay_packet::is_quic(packet) {
                    legs.carriers.port.hand_over(meta, packet);
                    continue;
                }
                if let Some(to) = switch.handle_packet(now, from, packet, &mut out) {
                    legs.send(to, &out);
                }
            }
        }
        if now >= housekeeping {
            housekeeping = now + HOUSEKEEPING;
            switch.handle_time(now);
            #[cfg(web)]
            {
                switch.hashes = legs.carriers.tidy();
            }
            *lock(&stats) = switch.stats(now);
        }
        let wake = start + housekeeping.min(switch.next_turn().unwrap_or(housekeeping));
        if wake != timer.deadline() {
            timer.as_mut().reset(wake);
        }
    }
}

impl Legs {
    async fn next_carried(&mut self) -> Option<(Leg, Vec<u8>)> {
        #[cfg(web)]
        return self.carriers.next().await;
        #[cfg(not(web))]
        None
    }

    /// A socket that is full loses the packet.
    fn send(&self, to: Leg, packet: &[u8]) {
        #[cfg(web)]
        if let Some(number) = to.carrier {
            return self.carriers.send(number, packet);
        }
        let _ = self.socket.try_send(&Transmit {
            destination: to.remote,
            ecn: None,
            contents: packet,
            segment_size: None,
            src_ip: to.local,
        });
    }
}
