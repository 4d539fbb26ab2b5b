//! The members that reach a relay by WebSocket or WebTransport.

use std::{collections::HashMap, io, net::TcpListener, sync::Arc, time::Duration};

use quinn::AsyncUdpSocket;
use tokio::sync::mpsc;

use super::Leg;
use crate::transport::{
    invite::CertificateHash,
    quic::{
        StopSignal,
        entrance::Porch,
        web::{Outlet, SharedPort, serve_carriers},
    },
    relay_packet::Packet,
};

/// How many of their packets wait for the switch, before reading pauses.
const MAX_WAITING: usize = 1024;

pub(super) struct Carriers {
    pub(super) port: Arc<SharedPort>,
    porch: Arc<Porch>,
    arrivals: mpsc::Receiver<(Leg, Arc<Outlet>, Vec<u8>)>,
    /// By number.
    outlets: HashMap<u64, Arc<Outlet>>,
}

impl Carriers {
    /// It needs a current runtime.
    pub(super) fn start(
        (udp, tcp): (Arc<dyn AsyncUdpSocket>, Option<TcpListener>),
        porch: Arc<Porch>,
        stop: StopSignal,
        timeout: Duration,
    ) -> io::Result<Self> {
        let (port, entrance) = SharedPort::open(udp, tcp, porch.clone())?;
        let (inlet, arrivals) = mpsc::channel(MAX_WAITING);
        tokio::spawn(serve_carriers(entrance, stop, timeout, inlet));
        Ok(Self {
            port,
            porch,
            arrivals,
            outlets: HashMap::new(),
        })
    }

    /// It may be cancelled.
    pub(super) async fn next(&mut self) -> Option<(Leg, Vec<u8>)> {
        let (leg, outlet, packet) = self.arrivals.recv().await?;
        self.outlets.entry(leg.carrier?).or_insert(outlet);
        Some((leg, packet))
    }

    pub(super) fn send(&self, number: u64, packet: &[u8]) {
        if let Some(outlet) = self.outlets.get(&number)
            && let Some(packets) = outlet.packets.upgrade()
        {
            let _ = packets.try_send(packet.to_vec());
            if let Some((_, Packet::Accepted(..))) = Packet::read(packet) {
                outlet.accepted.notify_one();
            }
        }
    }

    /// Forgets those that have closed. Gives the hashes that a page needs now.
    pub(super) fn tidy(&mut self) -> Vec<CertificateHash> {
        self.outlets.retain(|_, it| it.packets.strong_count() > 0);
        self.porch.pins().hashes
    }
}
