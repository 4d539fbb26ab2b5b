//! Gets a host or a guest into a lobby, and keeps it there.

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use quinn::{Endpoint, ServerConfig};
use tokio::{
    sync::{mpsc, watch},
    task::JoinSet,
    time::{Instant, sleep, timeout, timeout_at},
};

use super::{
    dial,
    link_socket::LinkSocket,
    listen,
    relay_socket::{Answer, RelaySocket},
    route::RelayAccess,
    socket,
    worker::Shared,
};
use crate::transport::{
    CloseReason,
    code::Letters,
    relay::packet::{Cookie, Packet, Request, Seat, Signer, Ticket, VERSION},
};

/// How often a request is repeated until it is accepted, and then.
const RETRY: Duration = Duration::from_millis(250);
const KEEP_ALIVE: Duration = Duration::from_secs(1);

/// How long a host that was refused, or whose relay has no address, waits to ask again.
const REFUSAL_PAUSE: Duration = Duration::from_secs(10);

/// Where a host's lobby stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum LobbyState {
    Opening,
    Open(Letters),
    Failed(CloseReason),
}

/// An endpoint whose packets go through a relay.
pub(super) struct Membership {
    pub(super) endpoint: Endpoint,
    socket: Arc<RelaySocket>,
    answers: mpsc::Receiver<Answer>,
    key: Option<Signer>,
    cookie: Cookie,
    /// The lobby to join, or `None` to host one.
    lobby: Option<Letters>,
    pub(super) seat: Seat,
}

/// What a [`Membership`] is made from.
#[derive(Clone)]
pub(super) struct Applicant {
    pub(super) relay: RelayAccess,
    pub(super) role: Role,
    /// The same at each of the relay's addresses, so that a move between them keeps the place.
    pub(super) ticket: Ticket,
    /// How long the relay may take to answer.
    pub(super) patience: Duration,
    pub(super) shared: Shared,
}

#[derive(Clone)]
pub(super) enum Role {
    Host(ServerConfig),
    Guest(Letters, Seat),
}

impl Applicant {
    /// Waits until one of the relay's addresses answers. Nothing has been asked of it by then.
    pub(super) async fn reach(&self) -> Result<Membership, CloseReason> {
        let (mut racers, mut failure) = (JoinSet::new(), String::new());
        for address in dial::resolve(&self.relay.address).await? {
            match self.open(address) {
                Ok(membership) => drop(racers.spawn(membership.challenged())),
                Err(error) => failure = format!("cannot reach the relay at {address}: {error}"),
            }
        }
        match timeout(self.patience, racers.join_next()).await {
            Ok(Some(Ok(membership))) => Ok(membership),
            Ok(_) => Err(CloseReason::Lost(failure)),
            Err(_) => Err(CloseReason::NoRelay),
        }
    }

    fn open(&self, address: SocketAddr) -> io::Result<Membership> {
        let (socket, answers) = RelaySocket::new(address, self.ticket)?;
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
        })
    }

    /// Serves a lobby until the stop signal, and asks for one again whenever it has none.
    pub(super) async fn host(
        self,
        connections_per_address: usize,
        state: watch::Sender<LobbyState>,
    ) {
        let report = |news| drop(state.send_replace(news));
        let mut membership = tokio::select! {
            () = self.shared.stop.wait() => return,
            membership = self.find(|reason| report(LobbyState::Failed(reason))) => membership,
        };
        let endpoint = membership.endpoint.clone();
        let serving = listen::serve(endpoint, connections_per_address, self.shared.clone());
        let keeping = async {
            loop {
                // A relay that refuses or is silent may be no longer the one that has the name.
                let found = match timeout(self.patience, membership.ask()).await {
                    Ok(Ok(letters)) => {
                        report(LobbyState::Open(letters));
                        membership.rest(KEEP_ALIVE).await;
                        None
                    }
                    Ok(Err(close_reason)) => {
                        report(LobbyState::Failed(close_reason));
                        membership.rest(REFUSAL_PAUSE).await;
                        self.reach().await.ok()
                    }
                    Err(_) => {
                        report(LobbyState::Failed(CloseReason::NoRelay));
                        tokio::select! {
                            _ = membership.ask() => None,
                            found = self.find(drop) => Some(found),
                        }
                    }
                };
                if let Some(address) = found.map(|it| it.socket.relay)
                    && address != membership.socket.relay
                    && let Err(error) = self.move_host(&mut membership, address)
                {
                    tracing::warn!(%address, %error, "cannot follow the relay to its new address");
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

    /// Keeps the endpoint and its connections, which live on if the same relay is at `address`.
    fn move_host(&self, membership: &mut Membership, address: SocketAddr) -> io::Result<()> {
        let (socket, answers) = RelaySocket::new(address, self.ticket)?;
        let linked = LinkSocket::new(socket.clone(), &self.shared);
        membership.endpoint.rebind_abstract(linked)?;
        (membership.socket, membership.answers) = (socket, answers);
        tracing::info!(%address, "the relay has a new address");
        Ok(())
    }
}

impl Membership {
    /// Repeats the request until the relay accepts or refuses it.
    pub(super) async fn ask(&mut self) -> Result<Letters, CloseReason> {
        loop {
            self.send_request();
            let deadline = Instant::now() + RETRY;
            while let Ok(Some(answer)) = timeout_at(deadline, self.answers.recv()).await {
                match answer {
                    Answer::Accepted(letters, pass) => {
                        self.seat.pass = Some(pass);
                        return Ok(letters);
                    }
                    Answer::Refused(text) => return Err(CloseReason::Relay(text)),
                    Answer::Challenge(cookie) if self.take_cookie(cookie) => break,
                    Answer::Challenge(_) => {}
                }
            }
        }
    }

    /// Keeps a guest's place until the relay refuses it.
    pub(super) async fn keep(&mut self) -> CloseReason {
        loop {
            self.rest(KEEP_ALIVE).await;
            if let Err(close_reason) = self.ask().await {
                return close_reason;
            }
        }
    }

    /// Waits for `time`, or until the relay has seen this member at a new address. Returns whether
    /// it has.
    async fn rest(&mut self, time: Duration) -> bool {
        let deadline = Instant::now() + time;
        while let Ok(Some(answer)) = timeout_at(deadline, self.answers.recv()).await {
            if matches!(answer, Answer::Challenge(cookie) if self.take_cookie(cookie)) {
                return true;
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
        self.socket.send(Packet::Request(Request {
            cookie: self.cookie,
            version: VERSION,
            proof: proof.unwrap_or_default(),
            lobby: self.lobby,
            seat: self.seat,
        }));
    }
}
