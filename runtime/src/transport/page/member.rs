//! Gets a page into a lobby, as its host or a guest, and keeps it there.

use std::{
    io,
    sync::{Arc, OnceLock},
    time::Duration,
};

use super::socket::Socket;
use crate::transport::{
    CloseReason, LobbyState,
    code::Letters,
    invite::RelayAccess,
    random,
    relay_packet::{
        KEEP_ALIVE, Packet, Pass, REFUSAL_PAUSE, RETRY, Refusal, Request, Seat, Signer, Ticket,
        VERSION, printable,
    },
};

pub(super) struct Member {
    ticket: Ticket,
    key: Option<Signer>,
    request: Request,
    /// A guest keeps this across its connections.
    pass: Arc<OnceLock<Pass>>,
    due: Duration,
    pub(super) state: LobbyState,
    /// Since when a request has had no answer.
    pub(super) waiting_since: Option<Duration>,
}

impl Member {
    /// With no `lobby`, it asks to host one.
    pub(super) fn new(
        relay: &RelayAccess,
        lobby: Option<Letters>,
        seat: Seat,
        pass: Arc<OnceLock<Pass>>,
    ) -> io::Result<Self> {
        Ok(Self {
            ticket: random()?,
            key: relay.key.as_ref().map(|it| Signer::new(it.0.as_bytes())),
            request: Request {
                version: VERSION,
                lobby,
                seat,
                ..Request::default()
            },
            pass,
            due: Duration::ZERO,
            state: LobbyState::Opening,
            waiting_since: None,
        })
    }

    /// Repeats the request when that is due.
    pub(super) fn ask(&mut self, now: Duration, socket: &Socket) {
        if self.due <= now {
            self.due = now + RETRY;
            self.waiting_since.get_or_insert(now);
            let proof = self
                .key
                .as_ref()
                .map(|it| it.prove(self.ticket, self.request.cookie));
            (self.request.proof, self.request.seat.pass) =
                (proof.unwrap_or_default(), self.pass.get().copied());
            self.send(socket, Packet::Request(self.request));
        }
    }

    /// Gives the sender's number and the payload, if it is data.
    pub(super) fn receive<'a>(
        &mut self,
        now: Duration,
        bytes: &'a [u8],
    ) -> Option<(u32, &'a [u8])> {
        let (state, pause) = match (
            Refusal::read(bytes),
            Packet::read(bytes).filter(|it| it.0 == self.ticket),
        ) {
            (Some(refusal), _) => (LobbyState::Failed(refusal.reason()), REFUSAL_PAUSE),
            (_, Some((_, Packet::Data { guest, payload }))) => return Some((guest, payload)),
            (_, Some((_, Packet::Challenge(cookie)))) if cookie != self.request.cookie => {
                (self.request.cookie, self.due) = (cookie, now);
                return None;
            }
            (_, Some((_, Packet::Accepted(letters, pass, hashes)))) => {
                if self.request.lobby.is_some() {
                    self.pass.get_or_init(|| pass);
                }
                (LobbyState::Open(letters, hashes.to_vec()), KEEP_ALIVE)
            }
            (_, Some((_, Packet::Refused(text)))) => (
                LobbyState::Failed(CloseReason::Relay(printable(text))),
                REFUSAL_PAUSE,
            ),
            _ => return None,
        };
        (self.state, self.due, self.waiting_since) = (state, now + pause, None);
        None
    }

    pub(super) fn send(&self, socket: &Socket, packet: Packet<'_>) {
        let mut bytes = Vec::new();
        packet.write(self.ticket, &mut bytes);
        socket.send(&bytes);
    }
}
