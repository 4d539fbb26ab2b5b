//! Gets a host or a guest into a lobby, and keeps it there.

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use quinn::{Endpoint, ServerConfig};
use tokio::{
    sync::{mpsc, watch},
    task::JoinSet,
    time::{Instant, sleep, timeout, timeout_at},
};

#[cfg(web)]
use super::{config::SERVER_NAME, trust::Trust, web};
use super::{
    dial,
    entrance::{Entrance, Porch},
    link_socket::LinkSocket,
    listen,
    relay_socket::{Answer, Leg, RelaySocket, Tunnelled},
    shortcuts::PROBE_INTERVAL,
    socket,
    worker::Shared,
};
use crate::transport::{
    CloseReason, LobbyState, LobbyWatch, TransportKind,
    code::Letters,
    invite::{CertificateHash, RelayAccess},
    lock, random,
    relay_notes::Page,
    relay_packet::{
        Cookie, OTHER_HOST, Packet, REFUSAL_PAUSE, RETRY, Request, Seat, Signer, Ticket, VERSION,
    },
};

/// How many packets of tunnels may wait to be sorted. Further ones are lost.
const MAX_TUNNELLED: usize = 1024;

/// An endpoint whose packets go through a relay.
pub(super) struct Membership {
    pub(super) endpoint: Endpoint,
    pub(super) socket: Arc<RelaySocket>,
    answers: mpsc::Receiver<Answer>,
    key: Option<Signer>,
    cookie: Cookie,
    /// The lobby to join, or `None` to host one.
    lobby: Option<Letters>,
    pub(super) seat: Seat,
    hashes: Vec<CertificateHash>,
    probe_due: Instant,
}

/// What a [`Membership`] is made from.
#[derive(Clone)]
pub(super) struct Applicant {
    relay: RelayAccess,
    role: Role,
    /// The same at each of the relay's addresses, so that a move between them keeps the place.
    ticket: Ticket,
    transports: Vec<TransportKind>,
    /// How long the relay may take to answer.
    patience: Duration,
    tunnelled: mpsc::Sender<(u32, Vec<u8>)>,
    shared: Shared,
}

#[derive(Clone)]
pub(super) enum Role {
    Host(ServerConfig),
    Guest(Letters, Seat),
}

impl Applicant {
    pub(super) fn new(
        relay: RelayAccess,
        role: Role,
        (transports, patience): (&[TransportKind], Duration),
        shared: Shared,
    ) -> io::Result<(Self, Tunnelled)> {
        let ((tunnelled, receiver), transports) =
            (mpsc::channel(MAX_TUNNELLED), transports.to_vec());
        Ok((
            Self {
                relay,
                role,
                ticket: shared.liaison.ticket().map_or_else(random, Ok)?,
                transports,
                patience,
                tunnelled,
                shared,
            },
            receiver,
        ))
    }

    /// Waits until one of the relay's addresses answers. Nothing has been asked of it by then.
    pub(super) async fn reach(&self) -> Result<Membership, CloseReason> {
        let (mut racers, mut failure) = (JoinSet::new(), String::from(dial::NO_TRANSPORT));
        for address in dial::resolve(&self.relay.address).await? {
            #[cfg(web)]
            if let Some(delay) = dial::fallback_delay(&self.transports) {
                racers.spawn(self.clone().reach_by_websocket(address, delay));
            }
            if self.transports.contains(&TransportKind::Quic) {
                match Leg::udp(address).and_then(|leg| self.open(leg, address)) {
                    Ok(membership) => drop(racers.spawn(membership.challenged())),
                    Err(error) => failure = format!("cannot reach the relay at {address}: {error}"),
                }
            }
        }
        match timeout(self.patience, racers.join_next()).await {
            Ok(Some(Ok(membership))) => Ok(membership),
            Ok(_) => Err(CloseReason::Lost(failure)),
            Err(_) => Err(CloseReason::NoRelay),
        }
    }

    #[cfg(web)]
    async fn reach_by_websocket(self, address: SocketAddr, delay: Duration) -> Membership {
        sleep(delay).await;
        loop {
            // Nothing is entrusted to a relay, so it need not prove who it is.
            if let Ok((carrier, _)) =
                web::dial(address, &self.relay.address, (Trust::Anyone, SERVER_NAME)).await
                && let Ok(membership) = self.open(Leg::Carried(carrier.into()), address)
                && let Ok(membership) = timeout(dial::FALLBACK_DELAY, membership.challenged()).await
            {
                return membership;
            }
            sleep(dial::FALLBACK_DELAY).await;
        }
    }

    fn open(&self, leg: Leg, address: SocketAddr) -> io::Result<Membership> {
        let (socket, answers) = RelaySocket::new(
            (leg, address),
            self.ticket,
            self.tunnelled.clone(),
            &self.shared,
        );
        let (server, lobby, seat) = match self.role.clone() {
            Role::Host(config) => (Some(config), None, Seat::default()),
            Role::Guest(letters, seat) => (None, Some(letters), seat),
        };
        Ok(Membership {
            endpoint: socket::endpoint(socket.clone(), server, &self.shared)?,
            socket,
            answers,
            key: (self.relay.key.as_ref()).map(|key| Signer::new(key.0.as_bytes())),
            cookie: Cookie::default(),
            lobby,
            seat,
            hashes: Vec::new(),
            probe_due: Instant::now(),
        })
    }

    /// Serves a lobby until the stop signal, and asks for one again whenever it has none.
    pub(super) async fn host(self, porch: Arc<Porch>, tunnelled: Tunnelled, state: LobbyWatch) {
        let report = |news| *lock(&state) = news;
        let mut membership = tokio::select! {
            () = self.shared.stop.wait() => return,
            membership = self.find(|reason| report(LobbyState::Failed(reason))) => membership,
        };
        let (socket, sockets) = watch::channel(membership.socket.clone());
        let Ok(entrance) = Entrance::new(membership.endpoint.clone(), None, porch) else {
            return;
        };
        #[cfg(web)]
        let entrance = match self.transports.iter().any(|&it| it != TransportKind::Quic) {
            true => entrance.with_guests(sockets, tunnelled),
            false => {
                drop(tunnelled);
                entrance
            }
        };
        #[cfg(not(web))]
        drop((sockets, tunnelled));
        let serving = listen::serve(entrance, self.shared.clone());
        let keeping = async {
            while !self.shared.liaison.has_new_role() {
                // A relay that refuses or is silent may be no longer the one that has the name.
                let closed = membership.socket.closed();
                let asking = async {
                    match timeout(self.patience, membership.ask()).await {
                        Ok(Ok(letters)) => {
                            report(LobbyState::Open(letters, membership.hashes.clone()));
                            membership.rest(self.shared.liaison.pauses()[0]).await;
                            None
                        }
                        Ok(Err(close_reason)) => {
                            report(LobbyState::Failed(close_reason));
                            if self.shared.liaison.has_new_role() {
                                return None;
                            }
                            membership.rest(self.shared.liaison.pauses()[1]).await;
                            membership.meanwhile(self.reach()).await.ok()
                        }
                        Err(_) => {
                            report(LobbyState::Failed(CloseReason::NoRelay));
                            tokio::select! {
                                _ = membership.ask() => None,
                                found = self.find(drop) => Some(found),
                            }
                        }
                    }
                };
                let found = tokio::select! {
                found = asking => found,
                () = closed => Some(self.find(|reason| report(LobbyState::Failed(reason))).await),
                };
                let Some(found) = found else { continue };
                let way = |it: &RelaySocket| (it.relay, it.kind());
                // A new WebSocket replaces one that may have closed.
                if way(&found.socket) != way(&membership.socket)
                    || found.socket.kind() == TransportKind::WebSocket
                {
                    match self.move_host(&mut membership, found).await {
                        Ok(()) => drop(socket.send_replace(membership.socket.clone())),
                        Err(error) => {
                            tracing::warn!(%error, "cannot follow the relay to its new address")
                        }
                    }
                }
            }
        };
        tokio::select! {
            () = serving => {}
            () = keeping => {}
        }
    }

    /// Looks the relay's name up again and again, until one of its addresses answers.
    async fn find(&self, on_failure: impl Fn(CloseReason)) -> Membership {
        loop {
            let close_reason = match self.reach().await {
                Ok(membership) => return membership,
                Err(close_reason) => close_reason,
            };
            let pause = match close_reason {
                CloseReason::NoRelay => RETRY,
                _ => REFUSAL_PAUSE,
            };
            on_failure(close_reason);
            sleep(pause).await;
        }
    }

    /// Keeps the endpoint and its connections, which live on if it is the same relay that has been `found`.
    async fn move_host(&self, membership: &mut Membership, found: Membership) -> io::Result<()> {
        // A socket wakes its last reader, and the endpoint that is dropped reads once more.
        drop(found.endpoint);
        tokio::task::yield_now().await;
        (membership.endpoint)
            .rebind_abstract(LinkSocket::new(found.socket.clone(), &self.shared))?;
        tracing::info!(address = %found.socket.relay, "the relay is reached another way");
        (membership.socket, membership.answers) = (found.socket, found.answers);
        Ok(())
    }
}

impl Membership {
    /// Repeats the request until the relay accepts or refuses it.
    pub(super) async fn ask(&mut self) -> Result<Letters, CloseReason> {
        loop {
            if let Answer::Accepted(letters, pass, hashes) = self.request().await? {
                (self.seat.pass, self.hashes) = (Some(pass), hashes);
                return Ok(letters);
            }
        }
    }

    /// The same for one with a query.
    pub(super) async fn ask_for_page(&mut self) -> Result<Page, CloseReason> {
        let page = match self.request().await? {
            Answer::Page(page) => crate::wire::decode(&page),
            _ => None,
        };
        page.ok_or_else(|| CloseReason::Lost("the relay's answer is malformed".into()))
    }

    async fn request(&mut self) -> Result<Answer, CloseReason> {
        loop {
            self.send_request();
            let deadline = Instant::now() + RETRY;
            while let Some(answer) = self.next_answer(deadline).await {
                match answer {
                    Answer::Refused(text) => return Err(CloseReason::Relay(text)),
                    Answer::Challenge(cookie) if self.take_cookie(cookie) => break,
                    Answer::Challenge(_) => {}
                    answer => return Ok(answer),
                }
            }
        }
    }

    /// Keeps the direct links alive while it waits.
    async fn next_answer(&mut self, deadline: Instant) -> Option<Answer> {
        loop {
            let mut until = deadline;
            if let Some((shortcuts, way)) = self.socket.shortcuts() {
                if Instant::now() >= self.probe_due {
                    self.probe_due = Instant::now() + PROBE_INTERVAL;
                    shortcuts.probe(&way);
                }
                until = until.min(self.probe_due);
            }
            match timeout_at(until, self.answers.recv()).await {
                Err(_) if until < deadline => {}
                outcome => return outcome.ok().flatten(),
            }
        }
    }

    /// Does that while it waits for something else.
    async fn meanwhile<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        loop {
            tokio::select! {
                outcome = &mut work => return outcome,
                _ = self.rest(RETRY) => {}
            }
        }
    }

    /// Keeps a guest's place until the relay refuses it.
    pub(super) async fn keep(&mut self) -> CloseReason {
        while !self.socket.liaison.has_new_role() {
            self.rest(self.socket.liaison.pauses()[0]).await;
            if let Err(close_reason) = self.ask().await {
                return close_reason;
            }
        }
        CloseReason::Relay(OTHER_HOST.into())
    }

    /// Waits for `time`, or until the relay has seen this member at a new address or has another host. Returns whether
    /// it has.
    pub(super) async fn rest(&mut self, time: Duration) -> bool {
        let deadline = Instant::now() + time;
        while let Some(answer) = self.next_answer(deadline).await {
            match answer {
                Answer::Challenge(cookie) if self.take_cookie(cookie) => return true,
                Answer::Refused(text) if text == OTHER_HOST => return true,
                _ => {}
            }
        }
        false
    }

    async fn challenged(mut self) -> Self {
        loop {
            self.send_request();
            if self.rest(RETRY).await {
                return self;
            }
        }
    }

    /// Returns whether it is a new one.
    fn take_cookie(&mut self, cookie: Cookie) -> bool {
        std::mem::replace(&mut self.cookie, cookie) != cookie
    }

    fn send_request(&self) {
        let proof = (self.key.as_ref()).map(|key| key.prove(self.socket.ticket, self.cookie));
        self.socket.send(Packet::Request(
            Request {
                cookie: self.cookie,
                version: VERSION,
                proof: proof.unwrap_or_default(),
                lobby: self.lobby,
                seat: self.seat,
            },
            &self.socket.liaison.note(),
        ));
    }
}
