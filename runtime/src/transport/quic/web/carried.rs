//! Runs a tunnel on a carrier, between that and the session's mailbox.

use std::{
    pin::pin,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use tokio::time::{Instant, sleep, sleep_until};

use super::Carrier;
use crate::transport::{
    CloseReason, ConnectionId, Incoming, TransportKind, TransportLimits,
    quic::{
        connection::DROP_LINGER,
        framing::Deframer,
        mailbox::{Batch, Command, Commands, Mailbox},
        worker::Shared,
    },
    reliable::Outgoing,
    tunnel::{Judge, StaticKey, Tunnel},
};

/// The longest that it sleeps, so that no delay can overflow the clock.
const LONGEST_SLEEP: Duration = Duration::from_secs(3600);

pub(in crate::transport::quic) struct CarriedTunnel {
    tunnel: Tunnel,
    carrier: Carrier,
    is_carried: bool,
    started: Instant,
    shared: Shared,
}

impl CarriedTunnel {
    pub(in crate::transport::quic) fn accept(
        carrier: Carrier,
        key: StaticKey,
        id: ConnectionId,
        shared: Shared,
    ) -> Self {
        let tunnel = Tunnel::server(key, shared.limits, shared.seed ^ id.0, Duration::ZERO);
        Self::new(tunnel, carrier, shared)
    }

    /// Completes when the handshake has.
    pub(in crate::transport::quic) async fn connect(
        carrier: Carrier,
        judge: Judge,
        shared: Shared,
    ) -> Result<Self, CloseReason> {
        let tunnel = Tunnel::client(judge, shared.limits, shared.seed, Duration::ZERO);
        let mut this = Self::new(
            tunnel.map_err(|it| CloseReason::Lost(it.to_string()))?,
            carrier,
            shared,
        );
        this.transmit();
        while this.tunnel.is_shaking_hands() {
            this.wait().await;
            this.transmit();
        }
        match this.tunnel.end.poll_event(this.started.elapsed()) {
            Some(Incoming::Closed(reason)) => Err(reason),
            _ => Ok(this),
        }
    }

    fn new(tunnel: Tunnel, carrier: Carrier, shared: Shared) -> Self {
        Self {
            tunnel,
            carrier,
            is_carried: true,
            started: Instant::now(),
            shared,
        }
    }

    /// Returns when the connection is over, which is soon after the stop signal at the latest.
    pub(in crate::transport::quic) async fn run(
        mut self,
        mailbox: Arc<Mailbox>,
        mut commands: Commands,
    ) {
        mailbox.kind.get_or_init(|| self.carrier.kind);
        let signal = self.shared.stop.clone();
        let mut stop = pin!(signal.wait());
        let mut too_late = pin!(async {
            signal.wait().await;
            sleep(DROP_LINGER).await
        });
        let mut is_closed = false;
        loop {
            self.transmit();
            while mailbox.has_room()
                && let Some(event) = self.tunnel.end.poll_event(self.started.elapsed())
            {
                match event {
                    Incoming::Datagram { bytes, .. } => mailbox.push_datagram(bytes),
                    event => mailbox.push(event),
                }
            }
            if self.tunnel.end.has_output() {
                self.transmit();
            }
            mailbox
                .tunnelled
                .store(self.tunnel.end.backlog(), Ordering::Relaxed);
            if self.tunnel.is_finished() {
                return self.carrier.close().await;
            }
            let has_events = self.tunnel.end.has_events();
            let disconnect = tokio::select! {
                biased;
                Some(command) = commands.recv() => match command {
                    Command::Send(batch) => { self.send(batch, &mailbox); None }
                    Command::Close(disconnect) => Some(disconnect),
                },
                () = &mut stop, if !is_closed => Some(Vec::new()),
                () = &mut too_late => return,
                () = mailbox.room(), if has_events => None,
                () = self.wait() => None,
            };
            if let Some(disconnect) = disconnect {
                if self.tunnel.is_shaking_hands() {
                    return;
                }
                is_closed = true;
                mailbox.seal();
                self.tunnel.end.close(self.started.elapsed(), &disconnect);
            }
        }
    }

    fn send(&mut self, batch: Batch, mailbox: &Mailbox) {
        let any = TransportLimits {
            message_bytes: usize::MAX,
            ..self.shared.limits
        };
        for (stream, framed) in batch.streams {
            let (mut deframer, mut rest) = (Deframer::default(), &framed[..]);
            while let Ok(Some(message)) = deframer.next(&mut rest, any) {
                self.tunnel
                    .end
                    .send(Outgoing::Message(stream, message.into()));
            }
            mailbox
                .tunnelled
                .store(self.tunnel.end.backlog(), Ordering::Relaxed);
            mailbox.written(framed.len());
        }
        (batch.datagrams.into_iter())
            .for_each(|it| self.tunnel.end.send(Outgoing::Datagram(it.into())));
    }

    fn transmit(&mut self) {
        let now = self.started.elapsed();
        // The QUIC under WebTransport has crossed the simulated link already.
        if self.carrier.kind != TransportKind::WebTransport {
            self.tunnel
                .set_link(now, &self.shared.link.get(), self.shared.outward);
        }
        self.tunnel.poll(now, |packet| self.carrier.send(packet));
    }

    /// Completes when a packet has come or a timer is due. It may be cancelled.
    async fn wait(&mut self) {
        let latest = self.started.elapsed() + LONGEST_SLEEP;
        let due = self.started + self.tunnel.next_due().map_or(latest, |it| it.min(latest));
        tokio::select! {
            biased;
            packet = self.carrier.incoming.recv(), if self.is_carried => match packet {
                Some(packet) => self.tunnel.receive(self.started.elapsed(), packet),
                None => {
                    self.is_carried = false;
                    let reason = CloseReason::Lost(format!("its {} closed", self.carrier.kind));
                    self.tunnel.fail(self.started.elapsed(), reason);
                }
            },
            () = sleep_until(due) => {}
        }
    }
}
