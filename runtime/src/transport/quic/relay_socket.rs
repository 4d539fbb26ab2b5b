//! Puts a relay between quinn and the network.
//!
//! Quinn sees a made-up address for each of the lobby's other members, and never a real one.

use std::{
    io::{self, IoSliceMut},
    net::{Ipv6Addr, SocketAddr},
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll, ready},
};

use quinn::{
    AsyncUdpSocket, UdpPoller,
    udp::{RecvMeta, Transmit},
};
use tokio::sync::mpsc;

#[cfg(web)]
use super::web::Carrier;
use super::{
    plain_socket::{AlwaysWritable, PlainSocket, one_packet},
    shortcuts::{Shortcuts, Way},
    worker::Shared,
};
use crate::transport::{
    Liaison, TransportKind,
    code::Letters,
    invite::CertificateHash,
    lock,
    relay_packet::{
        self, Cookie, DATA_HEADER, Packet, Pass, Refusal, Ticket, household_tag, is_quic,
    },
};

/// The private network of the made-up addresses. A member's number is their last 32 bits.
const NETWORK: u128 = 0xfd00 << 112;

/// How many packets one call reads in search of data, before it lets other tasks run.
const MAX_READS: usize = 32;

/// How many answers may wait to be acted on. A lost one is asked for again.
const MAX_ANSWERS: usize = 8;

/// A leave is not confirmed, so it is sent this many times.
const LEAVE_COPIES: usize = 3;

/// The packets that are not QUIC's, each with its sender's number.
pub(super) type Tunnelled = mpsc::Receiver<(u32, Vec<u8>)>;

/// What a relay says to a request.
#[derive(Debug)]
pub(super) enum Answer {
    Challenge(Cookie),
    Accepted(Letters, Pass, Vec<CertificateHash>),
    Refused(String),
    Page(Vec<u8>),
}

/// The address of the member with this number. The host's is 0.
///
/// Guests who share a real address share a network here and others do not, so a host's limit for
/// one address holds behind a relay too.
pub(super) fn member_address(number: u32) -> SocketAddr {
    let network = NETWORK | u128::from(household_tag(number)) << 96;
    (Ipv6Addr::from_bits(network | u128::from(number)), 1).into()
}

pub(super) fn member_number(address: SocketAddr) -> u32 {
    match address {
        SocketAddr::V6(it) => it.ip().to_bits() as u32,
        SocketAddr::V4(_) => 0,
    }
}

pub(super) fn is_member_address(address: SocketAddr) -> bool {
    matches!(address, SocketAddr::V6(it) if it.ip().to_bits() >> 112 == NETWORK >> 112 && it.port() == 1)
}

/// A member's way to its relay.
#[derive(Debug)]
pub(super) enum Leg {
    Udp(PlainSocket),
    #[cfg(web)]
    Carried(Mutex<Carrier>),
}

impl Leg {
    /// It needs a current runtime.
    pub(super) fn udp(relay: SocketAddr) -> io::Result<Self> {
        PlainSocket::new(super::socket::bind_client(relay)?).map(Self::Udp)
    }

    fn udp_socket(&self) -> Option<&PlainSocket> {
        match self {
            Self::Udp(socket) => Some(socket),
            #[cfg(web)]
            Self::Carried(_) => None,
        }
    }

    /// Connecting a UDP socket sends nothing, and has the system pick the address that it would send from.
    fn private_address(&self, relay: SocketAddr) -> Option<SocketAddr> {
        let probe = super::socket::bind_client(relay).ok()?;
        probe.connect(relay).ok()?;
        Some(
            (
                probe.local_addr().ok()?.ip(),
                self.udp_socket()?.local_addr().ok()?.port(),
            )
                .into(),
        )
    }

    /// Gives the next packet's length, and its sender if it came by UDP.
    fn poll_packet(
        &self,
        cx: &mut Context,
        buffer: &mut [u8],
    ) -> Poll<(usize, Option<SocketAddr>)> {
        match self {
            Self::Udp(socket) => socket.poll_packet(cx, buffer).map(|it| (it.0, Some(it.1))),
            #[cfg(web)]
            Self::Carried(carrier) => match ready!(lock(carrier).incoming.poll_recv(cx)) {
                Some(packet) => {
                    Poll::Ready((io::Read::read(&mut &packet[..], buffer).unwrap_or(0), None))
                }
                // Its member finds the relay silent, as it would over UDP.
                None => Poll::Pending,
            },
        }
    }
}

/// A UDP tunnel through a relay, much as TURN makes one. Dropping it leaves the lobby, or ends it.
#[derive(Debug)]
pub(super) struct RelaySocket {
    leg: Leg,
    pub(super) relay: SocketAddr,
    pub(super) ticket: Ticket,
    answers: mpsc::Sender<Answer>,
    tunnelled: mpsc::Sender<(u32, Vec<u8>)>,
    scratch: Mutex<Vec<u8>>,
    pub(super) liaison: Liaison,
    shortcuts: Option<Arc<Shortcuts>>,
    /// Its address on its own network, if it takes direct links.
    private: Option<SocketAddr>,
}

impl RelaySocket {
    /// The answers come while something polls the socket.
    pub(super) fn new(
        (leg, relay): (Leg, SocketAddr),
        ticket: Ticket,
        tunnelled: mpsc::Sender<(u32, Vec<u8>)>,
        shared: &Shared,
    ) -> (Arc<Self>, mpsc::Receiver<Answer>) {
        let (answers, receiver) = mpsc::channel(MAX_ANSWERS);
        let socket = Self {
            liaison: shared.liaison.clone(),
            shortcuts: shared.shortcuts.clone(),
            private: shared
                .shortcuts
                .as_ref()
                .and_then(|_| leg.private_address(relay)),
            leg,
            tunnelled,
            relay,
            ticket,
            answers,
            scratch: Mutex::default(),
        };
        (Arc::new(socket), receiver)
    }

    pub(super) fn kind(&self) -> TransportKind {
        match &self.leg {
            Leg::Udp(_) => TransportKind::Relay,
            #[cfg(web)]
            Leg::Carried(_) => TransportKind::WebSocket,
        }
    }

    /// Completes if it is a WebSocket, once that has closed.
    pub(super) fn closed(&self) -> impl Future<Output = ()> + use<> {
        let outgoing: Option<mpsc::Sender<Vec<u8>>> = match &self.leg {
            Leg::Udp(_) => None,
            #[cfg(web)]
            Leg::Carried(carrier) => Some(lock(carrier).outgoing.clone()),
        };
        async move {
            match outgoing {
                Some(it) => it.closed().await,
                None => std::future::pending().await,
            }
        }
    }

    pub(super) fn send(&self, packet: Packet<'_>) {
        let mut bytes = lock(&self.scratch);
        packet.write(self.ticket, &mut bytes);
        match &self.leg {
            Leg::Udp(socket) => socket.send(&bytes, self.relay),
            #[cfg(web)]
            Leg::Carried(carrier) => lock(carrier).send(bytes.clone()),
        }
    }

    /// Absent unless it can have direct links.
    pub(super) fn shortcuts(&self) -> Option<(&Shortcuts, Way<'_>)> {
        let way = Way {
            socket: self.leg.udp_socket()?,
            relay: (self.relay, self.ticket),
            private: self.private,
        };
        Some((self.shortcuts.as_deref()?, way))
    }

    /// Gives the sender's number if it is QUIC's, and passes anything else on.
    ///
    /// The ticket shows that it is from the relay, which may have several addresses.
    fn sort(&self, bytes: &[u8], from: Option<SocketAddr>) -> Option<u32> {
        let (ticket, packet) = Packet::read(bytes)?;
        if ticket != self.ticket {
            let (shortcuts, way) = self.shortcuts()?;
            return shortcuts.handle_packet((ticket, packet), from?, &way);
        }
        let answer = match packet {
            Packet::Data { guest, payload } if is_quic(payload) => return Some(guest),
            Packet::Data { guest, payload } => {
                let sent = self.tunnelled.try_send((guest, payload.to_vec()));
                // Only a host hears from a number other than 0.
                if guest != 0 && matches!(sent, Err(mpsc::error::TrySendError::Closed(_))) {
                    self.send(Packet::Data {
                        guest,
                        payload: &Refusal::NoTunnel.packet(),
                    });
                }
                return None;
            }
            Packet::Challenge(cookie) => Answer::Challenge(cookie),
            Packet::Accepted(letters, pass, hashes, _) => {
                Answer::Accepted(letters, pass, hashes.to_vec())
            }
            Packet::Refused(text) => Answer::Refused(relay_packet::printable(text)),
            Packet::Page(page) => Answer::Page(page.to_vec()),
            Packet::Introduction { guest, body } => {
                let (shortcuts, way) = self.shortcuts()?;
                shortcuts.handle_introduction(guest, body, &way);
                return None;
            }
            Packet::Request(..) | Packet::Leave(_) | Packet::Probe(_) | Packet::Echo(_) => {
                return None;
            }
        };
        self.liaison.handle_answer(&packet);
        let _ = self.answers.try_send(answer);
        None
    }
}

impl AsyncUdpSocket for RelaySocket {
    fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
        Box::pin(AlwaysWritable)
    }

    fn try_send(&self, transmit: &Transmit) -> io::Result<()> {
        let guest = member_number(transmit.destination);
        let packet = Packet::Data {
            guest,
            payload: transmit.contents,
        };
        match self
            .shortcuts()
            .and_then(|(shortcuts, way)| Some((shortcuts.route(guest)?, way.socket)))
        {
            Some(((to, token), socket)) => {
                let mut bytes = lock(&self.scratch);
                packet.write(token, &mut bytes);
                socket.send(&bytes, to);
            }
            None => self.send(packet),
        }
        Ok(())
    }

    fn poll_recv(
        &self,
        cx: &mut Context,
        buffers: &mut [IoSliceMut<'_>],
        metas: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        for _ in 0..MAX_READS {
            let (end, from) = ready!(self.leg.poll_packet(cx, &mut buffers[0]));
            if let Some(number) = self.sort(&buffers[0][..end], from) {
                buffers[0].copy_within(DATA_HEADER..end, 0);
                metas[0] = one_packet(end - DATA_HEADER, member_address(number));
                return Poll::Ready(Ok(1));
            }
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        Ok((Ipv6Addr::UNSPECIFIED, 0).into())
    }
}

impl Drop for RelaySocket {
    fn drop(&mut self) {
        if let Some(body) = self.liaison.leave() {
            (0..LEAVE_COPIES).for_each(|_| self.send(Packet::Leave(&body)));
        }
    }
}
