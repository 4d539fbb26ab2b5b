//! Gets a client whose link has dropped back to its place.
//!
//! Its world stands still until a new connection opens. It then starts afresh, as a client that
//! joins does, but with a ticket in its hello. Its reliable calls and messages go on from where each
//! end says that it got to.

use std::time::Duration;

use super::Client;
use crate::{
    auth::Ticket,
    clock::Tick,
    messages::{MessageLane, MessageReceiver},
    prediction::InputCalls,
    protocol::{Reason, StreamAcks},
    rollback, rpc,
    transport::{ConnectionId, Incoming},
    wire::{BitReader, Malformed},
    world::{Event, Status},
};

/// The least time between two attempts, which may fail at once while the machine has no network.
const REDIAL_INTERVAL: Duration = Duration::from_millis(500);

/// The state of a client's automatic reconnection.
#[derive(Default)]
pub(super) struct Resume {
    /// How long the server keeps a place. Zero without a ticket.
    pub(super) grace: Duration,
    /// Why the link dropped, and when to give up.
    outage: Option<(Reason, Duration)>,
    dialing: Dialing,
    /// The newest tick that had come when the link dropped.
    pub(super) last_tick: Tick,
    /// Whether the last host has said that it leaves, and so has answered every call that it ran.
    pub(super) was_handed_over: bool,
}

#[derive(Default, PartialEq)]
enum Dialing {
    #[default]
    No,
    DueAt(Duration),
    Since(Duration),
}

impl Client {
    pub(super) fn read_ticket(&mut self, input: &mut BitReader<'_>) -> Result<(), Malformed> {
        let (ticket, grace) = Ticket::read(input)?;
        (self.config.online.credentials.ticket, self.resume.grace) = (Some(ticket), grace);
        self.log.allow_resume(&self.world.registry);
        Ok(())
    }

    /// Whether it has no connection, and is to get another.
    pub(super) fn is_redialing(&self) -> bool {
        self.resume.dialing != Dialing::No
    }

    /// Starts or goes on resuming if a new connection could help, and else disconnects.
    pub(super) fn handle_failure(&mut self, reason: Reason) {
        let credentials = &mut self.config.online.credentials;
        let has_new_host = is_of_new_host(&reason);
        if has_new_host && self.status == Status::Connecting && self.world.local_peer.is_none() {
            // A newcomer knocks again.
            (credentials.ticket, credentials.term, self.connection) = (None, None, None);
            return self.transport.redial();
        }
        let (is_afresh, may_migrate) = (&mut credentials.is_afresh, credentials.term.is_some());
        *is_afresh |= reason == Reason::Restarting || has_new_host;
        // A server that is stopping may still answer, to say that it is closed.
        let is_restarting =
            *is_afresh && matches!(reason, Reason::Restarting | Reason::ServerClosed);
        let has_dropped = is_restarting || has_new_host || matches!(reason, Reason::TimedOut | Reason::ConnectionLost(_))
            // A lobby that a relay has forgotten may be reclaimed.
            || (may_migrate && matches!(reason, Reason::Relay(_)));
        let is_unreachable = matches!(
            reason,
            Reason::NoAnswer | Reason::NoRelay | Reason::BadAddress(_) | Reason::Unreachable(_)
        );
        // The place that it lacks may be its own, until the server gives up the old connection.
        let is_crowded = reason == Reason::TooManyConnections;
        let pause = match self.status {
            Status::Joined if has_dropped && !self.resume.grace.is_zero() => {
                self.begin_outage(reason);
                self.world.mailbox.events.push(Event::Resuming);
                Duration::ZERO
            }
            Status::Resuming if has_new_host => Duration::ZERO,
            Status::Resuming if has_dropped || is_unreachable || is_crowded => REDIAL_INTERVAL,
            _ => return self.disconnect(reason),
        };
        self.close(&Reason::TimedOut);
        self.resume.dialing = Dialing::DueAt(self.now.saturating_add(pause));
    }

    fn begin_outage(&mut self, reason: Reason) {
        tracing::info!(reason = ?reason.to_string(), "this client is resuming");
        (self.resume.last_tick, self.resume.was_handed_over) =
            (self.pacing.newest, reason == Reason::HostLeft);
        self.resume.outage = Some((reason, self.now.saturating_add(self.resume.grace)));
        self.status = Status::Resuming;
    }

    /// Resumes with another host over a transport that is connecting already, and tells the game nothing yet.
    #[cfg(quic)]
    pub(in crate::session) fn move_to(
        &mut self,
        transport: Box<dyn crate::transport::Transport>,
        mut config: crate::Config,
        now: Duration,
    ) {
        self.now = now;
        if self.status == Status::Joined {
            self.begin_outage(Reason::TimedOut);
        }
        self.close(&Reason::TimedOut);
        config.online.credentials = std::mem::take(&mut self.config.online.credentials);
        config.online.credentials.is_afresh = true;
        (self.transport, self.config, self.resume.dialing) =
            (transport, config, Dialing::Since(now));
    }

    /// Gives the new connection once it has opened, and the old world has been emptied.
    pub(in crate::session) fn poll_redial(&mut self, now: Duration) -> Option<ConnectionId> {
        if self.status != Status::Resuming || !self.is_redialing() {
            return None;
        }
        self.now = now;
        self.keep_deeds();
        if self.log.bytes() > self.config.backlog_bytes {
            self.disconnect(Reason::TooSlow);
            return None;
        }
        if let Some((reason, _)) = self.resume.outage.take_if(|(_, deadline)| now > *deadline) {
            self.disconnect(reason);
            return None;
        }
        match self.resume.dialing {
            Dialing::DueAt(time) if now < time => return None,
            Dialing::Since(time) if now - time <= self.config.join_timeout => {}
            _ => {
                self.transport.redial();
                self.resume.dialing = Dialing::Since(now);
            }
        }
        match self.transport.poll(now)? {
            (connection, Incoming::Opened) => {
                self.empty_world(&Reason::TimedOut, true);
                return Some(connection);
            }
            (_, Incoming::Closed(close_reason)) => {
                self.handle_failure(self.handshake.server_reason(close_reason, None));
            }
            _ => {}
        }
        None
    }

    /// Keeps for the next connection what is reliable of all that the game has done.
    pub(super) fn keep_deeds(&mut self) {
        self.release_provisional_calls();
        self.send_deeds(true);
        self.send_messages();
        // A shot from before an outage is too old to rewind to.
        self.input_calls = InputCalls::default();
    }

    pub(super) fn read_acks(&mut self, input: &mut BitReader<'_>) -> Result<(), Malformed> {
        self.log.handle_acks(&self.log.read_acks(input)?);
        if let Some(to) = self
            .connection
            .filter(|_| std::mem::take(&mut self.awaits_acks))
        {
            self.stats.bytes_sent += self.log.resend(&mut *self.transport, to);
        }
        Ok(())
    }

    /// Forgets all that counted on the last server's streams and clock, which a save does not hold.
    fn start_afresh(&mut self) {
        self.log.received = StreamAcks::default();
        self.inbound = MessageReceiver::new(&self.world.registry, None, self.config.first_count);
        (self.timeline, self.writes) = Default::default();
        (self.pacing.view, self.world.server_position) = (0.0, 0.0);
        // Another host will say whether it knows of this client's own streams.
        if self.config.online.credentials.term.is_none() {
            self.forget_sent();
        }
    }

    pub(super) fn forget_sent(&mut self) {
        self.log.forget_sent(&self.world.registry);
        self.outbound = self
            .config
            .message_sender(&self.world.registry, MessageLane::Client);
        self.deeds.forget_sent();
        rpc::give_up(&mut self.world);
    }

    /// A packet has come, so a server that restarted now counts as this client does.
    pub(super) fn note_answer(&mut self) {
        let credentials = &mut self.config.online.credentials;
        if credentials.term.is_none() && std::mem::take(&mut credentials.is_afresh) {
            self.world.mailbox.events.push(Event::ServerRestarted);
        }
    }

    pub(in crate::session) fn restart(mut self, connection: ConnectionId) -> Self {
        if self.config.online.credentials.is_afresh {
            self.start_afresh();
        }
        self.config.online.credentials.acks = self.log.received.clone();
        let mut client = Self::new(self.world.into_resumed(), self.config, self.transport);
        (client.status, client.now) = (Status::Resuming, self.now);
        client.pacing.view = self.pacing.view;
        client.inputs = self.inputs.restarted(&client.world.registry);
        client.writes = self.writes.restarted();
        client.predictor.corrections = self.predictor.corrections;
        (client.log, client.awaits_acks) = (self.log, true);
        (client.outbound, client.inbound) = (self.outbound.resumed(self.now), self.inbound);
        (client.mail, client.relayed_mail) = (self.mail, self.relayed_mail);
        client.timeline.resume(self.timeline);
        client.resume = Resume {
            dialing: Dialing::No,
            ..self.resume
        };
        rollback::reconnect(&mut client.world);
        client.send_hello(connection);
        client
    }
}

fn is_of_new_host(reason: &Reason) -> bool {
    match reason {
        #[cfg(online)]
        Reason::Relay(text) => text == crate::transport::OTHER_HOST,
        reason => *reason == Reason::HostLeft,
    }
}
