//! A page's transport: [tunnels](super::tunnel) over the browser's WebTransport or WebSocket.
//!
//! There is one thread. A [`Line`] moves on when the session polls or flushes, when a packet comes, and on
//! each [`heartbeat`].

mod client;
mod dial;
mod heartbeat;
mod hidden;
mod line;
mod socket;

use std::{cell::RefCell, io, rc::Rc, time::Duration};

use send_wrapper::SendWrapper;

pub use self::client::Authorities;
use self::{client::Client, line::Line};
use super::{
    CloseReason, ConnectionId, Datagrams, Incoming, Invite, Link, LobbyWatch, Pins, Transport,
    TransportKind, TransportLimits, invite::RelayAccess, link::LinkControl, random,
    reliable::Outgoing, tunnel::StaticKey,
};

#[derive(Clone)]
pub(crate) struct PageSettings {
    pub(crate) limits: TransportLimits,
    pub(crate) link: Link,
    pub(crate) seed: u64,
    pub(crate) transports: Vec<TransportKind>,
    /// How long a server or a relay may take to answer.
    pub(crate) patience: Duration,
    /// Whether the server must be verified, unless it is on this machine.
    pub(crate) guards_token: bool,
    /// Whether it must be wherever it is.
    pub(crate) needs_certificate: bool,
    pub(crate) connections_per_address: usize,
    pub(crate) runs_while_hidden: bool,
}

/// A host or a client. What it has closed goes on saying goodbye for a moment after it is dropped.
pub(crate) struct PageTransport {
    /// The heartbeat has it too. A client has none if its attempt could not start.
    line: Option<SendWrapper<Rc<RefCell<Line>>>>,
    failure: Option<CloseReason>,
    client: Option<Client>,
    link: LinkControl,
}

impl PageTransport {
    /// An invite that could not be read is its first and last event.
    pub(crate) fn connect(
        invite: Result<Invite, String>,
        settings: PageSettings,
    ) -> io::Result<Self> {
        let link = LinkControl::new(settings.link.clone());
        let mut transport = Self {
            line: None,
            failure: None,
            client: None,
            link,
        };
        match invite {
            Ok(invite) => transport.client = Some(Client::new(invite, settings)?),
            Err(cause) => transport.failure = Some(CloseReason::Unresolved(cause)),
        }
        transport.redial();
        Ok(transport)
    }

    pub(crate) fn host(
        relay: RelayAccess,
        settings: PageSettings,
    ) -> io::Result<(Self, Pins, LobbyWatch)> {
        let (key, watch) = (StaticKey::derive(&random::<32>()?), LobbyWatch::default());
        let pins = Pins {
            keys: vec![key.fingerprint],
            hashes: Vec::new(),
        };
        let link = LinkControl::new(settings.link.clone());
        let line = Line::host(relay, key, watch.clone(), (settings, link.clone()))?;
        let line = Some(SendWrapper::new(heartbeat::keep(line)));
        Ok((
            Self {
                line,
                failure: None,
                client: None,
                link,
            },
            pins,
            watch,
        ))
    }

    pub(crate) fn link_control(&self) -> LinkControl {
        self.link.clone()
    }

    fn with<R>(&self, work: impl FnOnce(&mut Line) -> R) -> Option<R> {
        Some(work(&mut self.line.as_ref()?.borrow_mut()))
    }

    fn send(&self, to: ConnectionId, outgoing: Outgoing) {
        self.with(|line| line.end(to).map(|it| it.stage(outgoing)));
    }
}

impl Transport for PageTransport {
    fn poll(&mut self, _: Duration) -> Option<(ConnectionId, Incoming)> {
        match self.failure.take() {
            Some(reason) => Some((ConnectionId(0), Incoming::Closed(reason))),
            None => self.with(Line::poll_event)?,
        }
    }

    fn datagrams(&self) -> Datagrams {
        // A tunnel skips its own while it is stalled.
        Datagrams::USUAL
    }

    fn send_datagram(&mut self, to: ConnectionId, bytes: &[u8]) {
        self.send(to, Outgoing::Datagram(bytes.to_vec()));
    }

    fn send_message(&mut self, to: ConnectionId, stream: u8, bytes: &[u8]) {
        self.send(to, Outgoing::Message(stream, bytes.into()));
    }

    fn flush(&mut self, _: Duration) {
        self.with(Line::flush);
    }

    fn backlog(&self, to: ConnectionId) -> usize {
        self.with(|line| line.end(to).map_or(0, |it| it.backlog()))
            .unwrap_or(0)
    }

    fn close(&mut self, to: ConnectionId, disconnect: &[u8]) {
        self.with(|line| line.close(to, disconnect));
    }

    fn redial(&mut self) {
        let Some(dialed) = self.client.as_mut().map(|it| it.dial(self.link.clone())) else {
            return;
        };
        self.with(Line::abandon);
        (self.line, self.failure) = match dialed {
            Ok(line) => (Some(SendWrapper::new(heartbeat::keep(line))), None),
            Err(reason) => (None, Some(reason)),
        };
    }

    fn kind(&self, _: ConnectionId) -> TransportKind {
        let own = self.with(|line| line.kind()).flatten();
        own.filter(|_| self.client.is_some())
            .unwrap_or(TransportKind::Relay)
    }
}

impl Drop for PageTransport {
    fn drop(&mut self) {
        self.with(Line::abandon);
    }
}
