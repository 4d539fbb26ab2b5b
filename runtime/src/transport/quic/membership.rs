//! Gets a host or a guest into a lobby, and keeps it there.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use quinn::{Endpoint, ServerConfig};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::relay_socket::{Answer, RelaySocket};
use super::route::RelayAccess;
use super::worker::Shared;
use super::{dial, listen, socket};
use crate::transport::code::Letters;
use crate::transport::relay::packet::{Cookie, Packet, Request, Signer, VERSION};
use crate::transport::{Closure, Direction};

/// How often a request is repeated until it is accepted, and then.
const RETRY: Duration = Duration::from_millis(250);
const KEEP_ALIVE: Duration = Duration::from_secs(1);

/// How long a host that was refused, or whose relay has no address, waits to ask again. It is slow
/// enough that a wrong key does not use up the guesses of the host's address.
const REFUSAL_PAUSE: Duration = Duration::from_secs(10);

/// Where a host's lobby stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum LobbyState {
    Opening,
    Open(Letters),
    Failed(Closure),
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
}

/// What a [`Membership`] is made from.
#[derive(Clone)]
pub(super) struct Applicant {
    pub(super) relay: RelayAccess,
    pub(super) role: Role,
    /// How long the relay may take to answer.
    pub(super) patience: Duration,
    pub(super) shared: Shared,
    pub(super) seed: u64,
}

#[derive(Clone)]
pub(super) enum Role {
    Host(ServerConfig),
    Guest(Letters),
}

impl Applicant {
    /// Waits until one of the relay's addresses answers. Nothing has been asked of it by then.
    pub(super) async fn reach(&self) -> Result<Membership, Closure> {
        let (mut racers, mut failure) = (JoinSet::new(), String::new());
        for address in dial::resolve(&self.relay.address).await? {
            match self.open(address) {
                Ok(membership) => drop(racers.spawn(membership.challenged())),
                Err(error) => failure = format!("cannot reach the relay at {address}: {error}"),
            }
        }
        let first = timeout(self.patience, racers.join_next()).await;
        let first = first.map_err(|_| Closure::NoRelay)?.and_then(Result::ok);
        first.ok_or(Closure::Lost(failure))
    }

    fn open(&self, address: SocketAddr) -> io::Result<Membership> {
        let (socket, answers) = RelaySocket::new(address)?;
        let socket = Arc::new(socket);
        let (server, lobby, outward) = match self.role.clone() {
            Role::Host(config) => (Some(config), None, Direction::Down),
            Role::Guest(letters) => (None, Some(letters), Direction::Up),
        };
        let link = &self.shared.link;
        Ok(Membership {
            endpoint: socket::endpoint_over(socket.clone(), server, link, outward, self.seed)?,
            socket,
            answers,
            key: (self.relay.key.as_ref()).map(|key| Signer::new(key.0.as_bytes())),
            cookie: Cookie::default(),
            lobby,
        })
    }

    /// Serves a lobby until the stop signal, and asks for one again whenever it has none.
    pub(super) async fn host(self, state: watch::Sender<LobbyState>) {
        let reached = async {
            loop {
                let closure = match self.reach().await {
                    Ok(membership) => return membership,
                    Err(closure) => closure,
                };
                let pause = if closure == Closure::NoRelay {
                    RETRY
                } else {
                    REFUSAL_PAUSE
                };
                state.send_replace(LobbyState::Failed(closure));
                sleep(pause).await;
            }
        };
        let mut membership = tokio::select! {
            () = self.shared.stop.wait() => return,
            membership = reached => membership,
        };
        let serving = listen::serve(membership.endpoint.clone(), self.shared);
        let keeping = async {
            loop {
                let (news, pause) = match timeout(self.patience, membership.ask()).await {
                    Ok(Ok(letters)) => (LobbyState::Open(letters), KEEP_ALIVE),
                    Ok(Err(closure)) => (LobbyState::Failed(closure), REFUSAL_PAUSE),
                    Err(_) => (LobbyState::Failed(Closure::NoRelay), RETRY),
                };
                state.send_replace(news);
                membership.rest(pause).await;
            }
        };
        tokio::select! {
            () = serving => {}
            () = keeping => {}
        }
    }
}

impl Membership {
    /// Repeats the request until the relay accepts or refuses it.
    pub(super) async fn ask(&mut self) -> Result<Letters, Closure> {
        loop {
            self.send_request();
            let deadline = Instant::now() + RETRY;
            while let Ok(Some(answer)) = timeout_at(deadline, self.answers.recv()).await {
                match answer {
                    Answer::Accepted(letters) => return Ok(letters),
                    Answer::Refused(text) => return Err(Closure::Relay(text)),
                    Answer::Challenge(cookie) if self.take_cookie(cookie) => break,
                    Answer::Challenge(_) => {}
                }
            }
        }
    }

    /// Keeps a guest's place until the relay refuses it.
    pub(super) async fn keep(&mut self) -> Closure {
        loop {
            self.rest(KEEP_ALIVE).await;
            if let Err(closure) = self.ask().await {
                return closure;
            }
        }
    }

    /// Waits for `time`, or until the relay has seen this member at a new address.
    async fn rest(&mut self, time: Duration) {
        let deadline = Instant::now() + time;
        while let Ok(Some(answer)) = timeout_at(deadline, self.answers.recv()).await {
            if matches!(answer, Answer::Challenge(cookie) if self.take_cookie(cookie)) {
                return;
            }
        }
    }

    async fn challenged(mut self) -> Self {
        loop {
            self.send_request();
            let deadline = Instant::now() + RETRY;
            while let Ok(Some(answer)) = timeout_at(deadline, self.answers.recv()).await {
                if matches!(answer, Answer::Challenge(cookie) if self.take_cookie(cookie)) {
                    return self;
                }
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
        }));
    }
}
