//! A UDP socket with no options set, for a system that refuses quinn's, as Wine does.
//!
//! It moves one packet a call, and the system picks the address that each is sent from.

use std::{
    io::{self, IoSliceMut},
    net::{SocketAddr, UdpSocket},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use quinn::{
    AsyncUdpSocket, UdpPoller,
    udp::{RecvMeta, Transmit},
};
use socket2::SockRef;
use tokio::io::ReadBuf;

#[derive(Debug)]
pub(super) struct PlainSocket(tokio::net::UdpSocket);

impl PlainSocket {
    /// It needs a current runtime.
    pub(super) fn new(socket: UdpSocket) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        tokio::net::UdpSocket::from_std(socket).map(Self)
    }

    /// Sends without asking the runtime, and so also while that shuts down. A socket that is full
    /// or has no route loses the packet.
    pub(super) fn send(&self, bytes: &[u8], to: SocketAddr) {
        let _ = SockRef::from(&self.0).send_to(bytes, &to.into());
    }

    /// Gives the next packet's length and sender.
    pub(super) fn poll_packet(
        &self,
        cx: &mut Context,
        buffer: &mut [u8],
    ) -> Poll<(usize, SocketAddr)> {
        loop {
            let mut buffer = ReadBuf::new(buffer);
            // An error here is about one packet, and would end the endpoint if it were passed on.
            if let Ok(from) = ready!(self.0.poll_recv_from(cx, &mut buffer)) {
                return Poll::Ready((buffer.filled().len(), from));
            }
        }
    }
}

impl AsyncUdpSocket for PlainSocket {
    fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
        Box::pin(AlwaysWritable)
    }

    fn try_send(&self, transmit: &Transmit) -> io::Result<()> {
        self.send(transmit.contents, transmit.destination);
        Ok(())
    }

    fn poll_recv(
        &self,
        cx: &mut Context,
        buffers: &mut [IoSliceMut<'_>],
        metas: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        let (length, from) = ready!(self.poll_packet(cx, &mut buffers[0]));
        metas[0] = one_packet(length, from);
        Poll::Ready(Ok(1))
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

/// Describes a buffer that holds one packet.
pub(super) fn one_packet(length: usize, from: SocketAddr) -> RecvMeta {
    RecvMeta {
        addr: from,
        len: length,
        stride: length,
        ecn: None,
        dst_ip: None,
    }
}

/// The poller of a socket that loses a packet rather than wait.
#[derive(Debug)]
pub(super) struct AlwaysWritable;

impl UdpPoller for AlwaysWritable {
    fn poll_writable(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
