//! Lets a relay take browsers on its own port, beside its own packets.

use std::{
    io::{self, IoSliceMut},
    net::{SocketAddr, TcpListener},
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll, ready},
    time::Duration,
};

use quinn::{
    AsyncUdpSocket, UdpPoller,
    udp::{RecvMeta, Transmit},
};
use tokio::{
    sync::{Notify, mpsc},
    time::timeout,
};

use crate::transport::{
    TransportLimits, lock,
    quic::{
        entrance::{Entrance, Opened, Porch},
        socket::bare_endpoint,
        worker::StopSignal,
    },
    relay::Leg,
};

/// How many of QUIC's packets wait to be read. Further ones are lost.
const MAX_WAITING: usize = 1024;

/// WebTransport has three streams of its own in each direction, for which there are spare ones.
const LIMITS: TransportLimits = TransportLimits {
    message_bytes: 0,
    streams: 0,
};

/// The relay's socket as quinn sees it, which is handed only its own packets.
#[derive(Debug)]
pub(in crate::transport) struct SharedPort {
    socket: Arc<dyn AsyncUdpSocket>,
    inlet: mpsc::Sender<(RecvMeta, Vec<u8>)>,
    waiting: Mutex<mpsc::Receiver<(RecvMeta, Vec<u8>)>>,
}

impl SharedPort {
    /// It needs a current runtime.
    pub(in crate::transport) fn open(
        socket: Arc<dyn AsyncUdpSocket>,
        tcp: Option<TcpListener>,
        porch: Arc<Porch>,
    ) -> io::Result<(Arc<Self>, Entrance)> {
        let (inlet, waiting) = mpsc::channel(MAX_WAITING);
        let port = Arc::new(Self {
            socket,
            inlet,
            waiting: Mutex::new(waiting),
        });
        let endpoint = bare_endpoint(port.clone(), Some(porch.quic_config(LIMITS)?))?;
        Ok((port, Entrance::new(endpoint, tcp, porch)?))
    }

    pub(in crate::transport) fn hand_over(&self, meta: &RecvMeta, packet: &[u8]) {
        if let Ok(place) = self.inlet.try_reserve() {
            place.send((*meta, packet.to_vec()));
        }
    }
}

impl AsyncUdpSocket for SharedPort {
    fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
        self.socket.clone().create_io_poller()
    }

    fn try_send(&self, transmit: &Transmit) -> io::Result<()> {
        self.socket.try_send(transmit)
    }

    fn poll_recv(
        &self,
        cx: &mut Context,
        buffers: &mut [IoSliceMut<'_>],
        metas: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        let (meta, packet) =
            ready!(lock(&self.waiting).poll_recv(cx)).ok_or(io::ErrorKind::BrokenPipe)?;
        let len = packet.len().min(buffers[0].len());
        buffers[0][..len].copy_from_slice(&packet[..len]);
        metas[0] = RecvMeta {
            len,
            stride: len,
            ..meta
        };
        Poll::Ready(Ok(1))
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }
}

/// The way to answer one carrier.
pub(in crate::transport) struct Outlet {
    pub(in crate::transport) packets: mpsc::WeakSender<Vec<u8>>,
    /// Notified whenever the relay accepts it as a member.
    pub(in crate::transport) accepted: Notify,
}

/// Passes on each carrier's packets. One that has not been accepted for `patience` is closed.
pub(in crate::transport) async fn serve_carriers(
    entrance: Entrance,
    stop: StopSignal,
    patience: Duration,
    arrivals: mpsc::Sender<(Leg, Arc<Outlet>, Vec<u8>)>,
) {
    let mut count = 0;
    let admitting = entrance.admit(stop, |handshake| {
        count += 1;
        let (leg, arrivals) = (
            Leg {
                carrier: Some(count),
                ..handshake.address.into()
            },
            arrivals.clone(),
        );
        (None, async move {
            let Some((Opened::Carrier(mut carrier), permit)) = handshake.finish().await else {
                return;
            };
            drop(permit);
            let outlet = Arc::new(Outlet {
                packets: carrier.outgoing.downgrade(),
                accepted: Notify::new(),
            });
            let passing = async {
                while let Some(packet) = carrier.incoming.recv().await
                    && arrivals.send((leg, outlet.clone(), packet)).await.is_ok()
                {}
            };
            let expiry =
                async { while timeout(patience, outlet.accepted.notified()).await.is_ok() {} };
            tokio::select! {
                () = passing => {}
                () = expiry => {}
            }
        })
    });
    admitting.await;
}
