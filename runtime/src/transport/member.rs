//! Gets a page or a simulated machine into a lobby, as its host or a guest, and keeps it there. It has no I/O and no clock.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use crate::transport::{
    CloseReason, DISCONNECT_GRACE, LobbyState, Secret,
    code::Letters,
    relay_packet::{
        KEEP_ALIVE, LOBBY_ENDED, OTHER_HOST, Packet, Pass, REFUSAL_PAUSE, RETRY, Refusal, Request,
        Seat, Signer, Ticket, VERSION, printable,
    },
};

pub(super) struct Member {
    ticket: Ticket,
    key: Option<Signer>,
    request: Request,
    /// A guest keeps this across its connections.
    pass: Arc<OnceLock<Pass>>,
    due: Duration,
    /// How long it waits after an acceptance, and after a refusal.
    pub(super) pauses: [Duration; 2],
    pub(super) state: LobbyState,
    /// Since when a request has had no answer.
    pub(super) waiting_since: Option<Duration>,
}

impl Member {
    /// With no `lobby`, it asks to host one.
    pub(super) fn new(
        (key, ticket): (Option<&Secret>, Ticket),
        lobby: Option<Letters>,
        seat: Seat,
        pass: Arc<OnceLock<Pass>>,
    ) -> Self {
        Self {
            ticket,
            pauses: [KEEP_ALIVE, REFUSAL_PAUSE],
            key: key.map(|it| Signer::new(it.0.as_bytes())),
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
        }
    }

    /// The request, when it is due to be repeated.
    pub(super) fn ask(&mut self, now: Duration, note: impl FnOnce() -> Vec<u8>) -> Option<Vec<u8>> {
        (self.due <= now).then(|| {
            self.due = now + RETRY;
            self.waiting_since.get_or_insert(now);
            let proof = self
                .key
                .as_ref()
                .map(|it| it.prove(self.ticket, self.request.cookie));
            (self.request.proof, self.request.seat.pass) =
                (proof.unwrap_or_default(), self.pass.get().copied());
            self.write(Packet::Request(self.request, &note()))
        })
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
            (_, Some((_, Packet::Accepted(letters, pass, hashes, _)))) => {
                if self.request.lobby.is_some() {
                    self.pass.get_or_init(|| pass);
                }
                (LobbyState::Open(letters, hashes.to_vec()), self.pauses[0])
            }
            (_, Some((_, Packet::Refused(text)))) => (
                LobbyState::Failed(CloseReason::Relay(printable(text))),
                self.pauses[1],
            ),
            _ => return None,
        };
        (self.state, self.due, self.waiting_since) = (state, now + pause, None);
        None
    }

    pub(super) fn write(&self, packet: Packet<'_>) -> Vec<u8> {
        let mut bytes = Vec::new();
        packet.write(self.ticket, &mut bytes);
        bytes
    }

    /// Why a guest's connection is over, if the relay has put it out. One that `is_playing` waits from `evicted_at` for a host that
    /// left in good order, whose disconnect message says more.
    pub(super) fn eviction(
        &self,
        now: Duration,
        is_playing: bool,
        evicted_at: &mut Option<Duration>,
    ) -> Option<CloseReason> {
        match &self.state {
            LobbyState::Failed(reason)
                if !is_playing || matches!(reason, CloseReason::Relay(it) if it == OTHER_HOST) =>
            {
                Some(reason.clone())
            }
            LobbyState::Failed(_) if now > *evicted_at.get_or_insert(now) + DISCONNECT_GRACE => {
                Some(CloseReason::Relay(LOBBY_ENDED.into()))
            }
            _ => None,
        }
    }
}
