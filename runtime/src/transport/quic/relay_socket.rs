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

use super::plain_socket::{AlwaysWritable, PlainSocket, one_packet};
#[cfg(web)]
use super::web::Carrier;
use crate::transport::{
    TransportKind,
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
}

/// The address of the member with this number. The host's is 0.
///
/// Guests who share a real address share a network here and others do not, so a host's limit for
/// one address holds behind a relay too.
pub(super) fn member_address(number: u32) -> SocketAddr {
    let network = NETWORK | u128::from(household_tag(number)) << 96;
    (Ipv6Addr::from_bits(network | u128::from(number)), 1).into()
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

    /// Gives the next packet's length.
    fn poll_packet(&self, cx: &mut Context, buffer: &mut [u8]) -> Poll<usize> {
        match self {
            Self::Udp(socket) => socket.poll_packet(cx, buffer).map(|it| it.0),
            #[cfg(web)]
            Self::Carried(carrier) => match ready!(lock(carrier).incoming.poll_recv(cx)) {
                Some(packet) => Poll::Ready(io::Read::read(&mut &packet[..], buffer).unwrap_or(0)),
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
}

impl RelaySocket {
    /// The answers come while something polls the socket.
    pub(super) fn new(
        (leg, relay): (Leg, SocketAddr),
        ticket: Ticket,
        tunnelled: mpsc::Sender<(u32, Vec<u8>)>,
    ) -> (Arc<Self>, mpsc::Receiver<Answer>) {
        let (answers, receiver) = mpsc::channel(MAX_ANSWERS);
        let socket = Self {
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

    /// Gives the sender's number if it is QUIC's, and passes anything else on.
    ///
    /// The ticket shows that it is from the relay, which may have several addresses.
    fn sort(&self, bytes: &[u8]) -> Option<u32> {
        let (_, packet) = Packet::read(bytes).filter(|(ticket, _)| *ticket == self.ticket)?;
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
            Packet::Accepted(letters, pass, hashes) => {
                Answer::Accepted(letters, pass, hashes.to_vec())
            }
            Packet::Refused(text) => Answer::Refused(relay_packet::printable(text)),
            Packet::Request(_) | Packet::Leave => return None,
        };
        let _ = self.answers.try_send(answer);
        None
    }
}

impl AsyncUdpSocket for RelaySocket {
    fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
        Box::pin(AlwaysWritable)
    }

    fn try_send(&self, transmit: &Transmit) -> io::Result<()> {
        if let SocketAddr::V6(destination) = transmit.destination {
            let (guest, payload) = (destination.ip().to_bits() as u32, transmit.contents);
            self.send(Packet::Data { guest, payload });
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
            let end = ready!(self.leg.poll_packet(cx, &mut buffers[0]));
            if let Some(number) = self.sort(&buffers[0][..end]) {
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
        (0..LEAVE_COPIES).for_each(|_| self.send(Packet::Leave));
    }
}
