//! One end of a connection: its life from opening to closing.

use std::{mem, time::Duration};

use super::{
    packet::{Close, Outgoing, Packet, Segment},
    receiver::Receiver,
    sender::Sender,
};
use crate::transport::{
    CLOSE_LINGER, CloseReason, DISCONNECT_GRACE, DisconnectMessage, Incoming, MAX_DISCONNECT_BYTES,
    TransportLimits, check_datagram, inbox::Inbox,
};

/// How often a client repeats its request to open.
const OPEN_INTERVAL: Duration = Duration::from_millis(100);

/// The state machine of one end of a connection.
///
/// After any call that changes it, call [`poll_transmit`](Self::poll_transmit), and again when
/// [`next_due`](Self::next_due) comes.
pub(in crate::transport) struct End {
    state: State,
    limits: TransportLimits,
    sender: Sender,
    receivers: Vec<Receiver>,
    received_messages: u64,
    inbox: Inbox,
    /// What the session has sent and not flushed, and the bytes of the messages in it.
    staged: Vec<Outgoing>,
    staged_bytes: usize,
    /// Packets to send once and at once.
    out: Vec<Packet>,
}

enum State {
    /// A client that has heard nothing yet.
    Opening {
        repeat_at: Duration,
    },
    Open,
    /// The other side's disconnect message is here, ahead of some of its messages.
    Draining {
        disconnect: DisconnectMessage,
        until: Duration,
    },
    /// This side has closed, and the other has not confirmed it.
    Closing {
        close: Close,
        repeat_at: Duration,
        until: Duration,
    },
    Ended,
}

impl End {
    pub(in crate::transport) fn client(limits: TransportLimits, now: Duration) -> Self {
        Self {
            state: State::Opening { repeat_at: now },
            limits,
            sender: Sender::default(),
            receivers: (0..limits.streams).map(Receiver::new).collect(),
            received_messages: 0,
            inbox: Inbox::default(),
            staged: Vec::new(),
            staged_bytes: 0,
            out: Vec::new(),
        }
    }

    pub(in crate::transport) fn server(limits: TransportLimits, now: Duration) -> Self {
        let mut end = Self::client(limits, now);
        end.open();
        end
    }

    /// The server's end before a server has heard of it: it ignores sends, and holds nothing.
    pub(in crate::transport) fn vacant(limits: TransportLimits) -> Self {
        Self {
            state: State::Ended,
            ..Self::client(limits, Duration::ZERO)
        }
    }

    pub(in crate::transport) fn has_events(&self) -> bool {
        !self.inbox.is_empty()
    }

    pub(in crate::transport) fn has_output(&self) -> bool {
        !self.out.is_empty()
    }

    pub(in crate::transport) fn is_finished(&self) -> bool {
        matches!(self.state, State::Ended) && self.inbox.is_empty()
    }

    #[cfg(page)]
    pub(in crate::transport) fn is_closing(&self) -> bool {
        matches!(self.state, State::Closing { .. })
    }

    pub(in crate::transport) fn backlog(&self) -> usize {
        if self.can_send() {
            self.sender.backlog + self.staged_bytes
        } else {
            0
        }
    }

    pub(in crate::transport) fn stage(&mut self, outgoing: Outgoing) {
        if let Outgoing::Message(_, bytes) = &outgoing {
            self.staged_bytes += bytes.len();
        }
        self.staged.push(outgoing);
    }

    pub(in crate::transport) fn flush(&mut self) {
        let mut staged = mem::take(&mut self.staged);
        staged.drain(..).for_each(|outgoing| self.send(outgoing));
        (self.staged, self.staged_bytes) = (staged, 0);
    }

    pub(in crate::transport) fn send(&mut self, outgoing: Outgoing) {
        match outgoing {
            _ if !self.can_send() => {}
            Outgoing::Datagram(bytes) => self.out.push(Packet::Datagram(bytes)),
            Outgoing::Message(stream, bytes) => self.sender.push(stream, bytes),
        }
    }

    pub(in crate::transport) fn close(&mut self, now: Duration, disconnect: &[u8]) {
        self.flush();
        self.inbox = Inbox::default();
        if self.can_send() {
            let bytes = disconnect[..disconnect.len().min(MAX_DISCONNECT_BYTES)].to_vec();
            let messages = self.sender.messages;
            let close = Close::Disconnect(DisconnectMessage { messages, bytes });
            self.start_closing(now, close);
        } else if let State::Draining { .. } = self.state {
            self.confirm_close();
        }
    }

    pub(in crate::transport) fn poll_event(&mut self, now: Duration) -> Option<Incoming> {
        let event = self.inbox.pop(now)?;
        if let Incoming::Message { stream, .. } = event {
            let ack = self.receivers[usize::from(stream)].handle_read();
            self.out.extend(ack.map(Packet::Ack));
        }
        Some(event)
    }

    pub(in crate::transport) fn handle_packet(&mut self, now: Duration, packet: Packet) {
        if let State::Opening { .. } = self.state {
            self.open();
        }
        let receiving = matches!(self.state, State::Open | State::Draining { .. });
        match packet {
            Packet::Open => self.out.push(Packet::Accept),
            Packet::Ack(ack) => self.sender.handle_ack(now, ack),
            Packet::CloseAck if !receiving => self.end(),
            Packet::Close(_) if !receiving => self.confirm_close(),
            _ if !receiving => {}
            Packet::Accept | Packet::CloseAck => {}
            Packet::Close(close) => self.handle_close(now, close),
            Packet::Datagram(bytes) => match check_datagram(bytes.len()) {
                Ok(()) => self.inbox.push_datagram(now, bytes),
                Err(violation) => self.abort(now, violation),
            },
            Packet::Segment(segment) => {
                if let Err(violation) = self.handle_segment(segment) {
                    self.abort(now, violation);
                }
            }
            Packet::Blocked(stream) => {
                let receiver = self.receivers.get_mut(usize::from(stream));
                self.out
                    .extend(receiver.map(|receiver| Packet::Ack(receiver.ack(None))));
            }
        }
    }

    /// Acts on the timers that are due, and gives the packets to send. Messages go ahead of the
    /// datagrams that were flushed with them.
    pub(in crate::transport) fn poll_transmit(&mut self, now: Duration, out: &mut Vec<Packet>) {
        self.sender.poll_transmit(now, out);
        out.append(&mut self.out);
        match &mut self.state {
            State::Opening { repeat_at } if *repeat_at <= now => {
                *repeat_at = now + OPEN_INTERVAL;
                out.push(Packet::Open);
            }
            State::Draining { disconnect, until }
                if self.received_messages >= disconnect.messages || *until <= now =>
            {
                let reason = CloseReason::Disconnect(mem::take(&mut disconnect.bytes));
                self.inbox.push(Incoming::Closed(reason));
                self.end();
                out.push(Packet::CloseAck);
            }
            State::Closing { until, .. } if *until <= now => self.end(),
            State::Closing {
                close, repeat_at, ..
            } if *repeat_at <= now => {
                *repeat_at = now + self.sender.timeout();
                out.push(Packet::Close(close.clone()));
            }
            _ => {}
        }
    }

    pub(in crate::transport) fn next_due(&self) -> Option<Duration> {
        let own = match self.state {
            State::Opening { repeat_at } | State::Closing { repeat_at, .. } => Some(repeat_at),
            State::Draining { until, .. } => Some(until),
            State::Open | State::Ended => None,
        };
        own.into_iter().chain(self.sender.next_due()).min()
    }

    /// Nothing more can be sent or will arrive.
    #[cfg(any(feature = "web", quic))]
    pub(in crate::transport) fn handle_loss(&mut self, reason: CloseReason) {
        match &mut self.state {
            State::Draining { disconnect, .. } => {
                let reason = CloseReason::Disconnect(mem::take(&mut disconnect.bytes));
                self.inbox.push(Incoming::Closed(reason));
            }
            State::Opening { .. } | State::Open => self.inbox.push(Incoming::Closed(reason)),
            State::Closing { .. } | State::Ended => {}
        }
        self.end();
    }

    fn can_send(&self) -> bool {
        matches!(self.state, State::Opening { .. } | State::Open)
    }

    fn open(&mut self) {
        self.state = State::Open;
        self.inbox.push(Incoming::Opened);
    }

    fn handle_segment(&mut self, segment: Segment) -> Result<(), String> {
        let (stream, echo) = (segment.stream, (segment.offset, segment.sent));
        self.limits.check_stream(stream)?;
        self.limits.check_message(segment.message_bytes)?;
        let receiver = &mut self.receivers[usize::from(stream)];
        receiver.handle_segment(segment, |bytes| {
            self.received_messages += 1;
            self.inbox.push(Incoming::Message { stream, bytes });
        })?;
        self.out.push(Packet::Ack(receiver.ack(Some(echo))));
        Ok(())
    }

    fn handle_close(&mut self, now: Duration, close: Close) {
        match close {
            Close::Disconnect(disconnect) => {
                if let State::Open = self.state {
                    let until = now + DISCONNECT_GRACE;
                    self.state = State::Draining { disconnect, until };
                    self.sender = Sender::default();
                }
            }
            Close::Abort(violation) => {
                let cause = format!("the other side ended the connection: {violation}");
                self.inbox.push(Incoming::Closed(CloseReason::Lost(cause)));
                self.confirm_close();
            }
        }
    }

    /// The other side has broken the rules.
    pub(in crate::transport) fn abort(&mut self, now: Duration, violation: String) {
        if matches!(self.state, State::Closing { .. } | State::Ended) {
            return;
        }
        self.inbox
            .push(Incoming::Closed(CloseReason::Violation(violation.clone())));
        self.sender = Sender::default();
        self.start_closing(now, Close::Abort(violation));
    }

    fn start_closing(&mut self, now: Duration, close: Close) {
        self.state = State::Closing {
            close,
            repeat_at: now,
            until: now + CLOSE_LINGER,
        };
    }

    fn confirm_close(&mut self) {
        self.out.push(Packet::CloseAck);
        self.end();
    }

    fn end(&mut self) {
        self.state = State::Ended;
        self.sender = Sender::default();
    }
}
