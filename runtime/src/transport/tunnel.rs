//! A whole connection inside packets that anything may carry: a WebSocket, WebTransport's datagrams or a relay.
//!
//! A page can run no QUIC of its own, and its TLS ends at the relay. So a tunnel brings its own streams and
//! encryption, from the client to the host. It has no I/O and no clock.

mod noise;

use std::{io, sync::Arc, time::Duration};

pub(super) use self::noise::StaticKey;
pub(super) use self::noise::is_hello;
use self::noise::{Cipher, Greeting};
use super::{
    CloseReason, Direction, Fingerprint, Link, TransportLimits,
    congestion::skipper::Skipper,
    link::Pipe,
    relay_packet::Refusal,
    reliable::{End, Packet},
};

/// The path of a server's or relay's URL. Its query may be `key=` and the start of a fingerprint.
pub(super) const URL_PATH: &str = "/tickwire";

/// How long a handshake may take, before its server gives up.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(8);
const HELLO_INTERVAL: Duration = Duration::from_millis(250);

/// The query by which a page shows that it has an invite with this key.
pub(super) fn key_query(key: Fingerprint) -> String {
    format!("key={}", hex::encode(&key.0[..8]))
}

/// Judges the key that a server has proved.
pub(super) type Judge = Box<dyn Fn(Fingerprint) -> Result<(), CloseReason> + Send>;

/// After any call that changes it or its [`end`](Self::end), call [`poll`](Self::poll). Do so often while it lives.
pub(super) struct Tunnel {
    pub(super) end: End,
    handshake: Handshake,
    cipher: Option<Cipher>,
    skipper: Skipper,
    limits: TransportLimits,
    /// The simulated link, outwards and inwards.
    pipes: [Pipe<Vec<u8>>; 2],
    link: Arc<Link>,
}

enum Handshake {
    Client {
        greeting: Greeting,
        judge: Judge,
        repeat_at: Duration,
    },
    /// It keeps the hello that it has answered, and its answer.
    Server {
        key: StaticKey,
        answered: Option<[Vec<u8>; 2]>,
        until: Duration,
    },
    Done,
    Failed,
}

impl Tunnel {
    pub(super) fn client(
        judge: Judge,
        limits: TransportLimits,
        seed: u64,
        now: Duration,
    ) -> io::Result<Self> {
        let handshake = Handshake::Client {
            greeting: Greeting::new()?,
            judge,
            repeat_at: now,
        };
        Ok(Self::new(
            handshake,
            End::client(limits, now),
            limits,
            (seed, now),
        ))
    }

    pub(super) fn server(
        key: StaticKey,
        limits: TransportLimits,
        seed: u64,
        now: Duration,
    ) -> Self {
        let handshake = Handshake::Server {
            key,
            answered: None,
            until: now + HANDSHAKE_TIMEOUT,
        };
        Self::new(handshake, End::vacant(limits), limits, (seed, now))
    }

    fn new(
        handshake: Handshake,
        end: End,
        limits: TransportLimits,
        (seed, now): (u64, Duration),
    ) -> Self {
        Self {
            end,
            handshake,
            cipher: None,
            skipper: Skipper::default(),
            limits,
            pipes: [seed, !seed].map(|seed| Pipe::new(Default::default(), seed, now)),
            link: Arc::default(),
        }
    }

    /// Simulates a link, in which this end sends `outward`.
    pub(super) fn set_link(&mut self, now: Duration, link: &Arc<Link>, outward: Direction) {
        if !Arc::ptr_eq(link, &self.link) {
            self.link = link.clone();
            self.pipes[outward as usize].set(now, link.up.clone());
            self.pipes[1 - outward as usize].set(now, link.down.clone());
        }
    }

    pub(super) fn is_shaking_hands(&self) -> bool {
        matches!(
            self.handshake,
            Handshake::Client { .. } | Handshake::Server { .. }
        )
    }

    /// Whether it will neither do nor report anything again.
    pub(super) fn is_finished(&self) -> bool {
        !matches!(self.handshake, Handshake::Server { .. })
            && self.end.is_finished()
            && self.pipes[0].next_due().is_none()
    }

    /// Takes a packet from the carrier.
    pub(super) fn receive(&mut self, now: Duration, packet: Vec<u8>) {
        self.pipes[1].send(now, packet.len(), packet);
    }

    /// The carrier has ended, or the handshake has failed.
    pub(super) fn fail(&mut self, now: Duration, reason: CloseReason) {
        while let Some(packet) = self.pipes[1].poll(Duration::MAX) {
            self.handle(now, &packet);
        }
        self.handshake = Handshake::Failed;
        self.end.handle_loss(reason);
    }

    /// Does what is due, and hands the carrier its packets.
    pub(super) fn poll(&mut self, now: Duration, mut send: impl FnMut(Vec<u8>)) {
        while let Some(packet) = self.pipes[1].poll(now) {
            self.handle(now, &packet);
        }
        match &mut self.handshake {
            Handshake::Client {
                greeting,
                repeat_at,
                ..
            } if *repeat_at <= now => {
                *repeat_at = now + HELLO_INTERVAL;
                self.pipes[0].send(now, greeting.hello.len(), greeting.hello.clone());
            }
            Handshake::Server { until, .. } if *until <= now => self.handshake = Handshake::Failed,
            Handshake::Done => self.transmit(now),
            _ => {}
        }
        while let Some(packet) = self.pipes[0].poll(now) {
            send(packet);
        }
    }

    #[cfg(web)]
    pub(super) fn next_due(&self) -> Option<Duration> {
        let own = match self.handshake {
            Handshake::Client { repeat_at: due, .. } | Handshake::Server { until: due, .. } => {
                [Some(due), None]
            }
            Handshake::Done => [self.end.next_due(), self.skipper.next_due()],
            Handshake::Failed => [None; 2],
        };
        own.into_iter()
            .chain(self.pipes.iter().map(Pipe::next_due))
            .flatten()
            .min()
    }

    fn transmit(&mut self, now: Duration) {
        let (mut packets, mut plain) = (Vec::new(), Vec::new());
        self.end.poll_transmit(now, &mut packets);
        for packet in packets {
            if let Some(header) = self.skipper.admit(now) {
                plain.clear();
                plain.extend_from_slice(&header);
                packet.write(&mut plain);
                self.seal(now, &plain);
            }
        }
        if let Some(ack) = self.skipper.poll_ack(now) {
            self.seal(now, &ack);
        }
    }

    fn seal(&mut self, now: Duration, plain: &[u8]) {
        if let Some(packet) = self.cipher.as_mut().and_then(|it| it.seal(plain)) {
            self.pipes[0].send(now, packet.len(), packet);
        }
    }

    /// Anyone on the way can make up a packet, so one that does not decrypt is ignored.
    fn handle(&mut self, now: Duration, packet: &[u8]) {
        if let Some(plain) = self.cipher.as_mut().and_then(|it| it.open(packet)) {
            if let Handshake::Server { .. } = self.handshake {
                (self.handshake, self.end) = (Handshake::Done, End::server(self.limits, now));
            }
            return self.handle_plain(now, &plain);
        }
        match &mut self.handshake {
            Handshake::Client {
                greeting, judge, ..
            } => {
                let verdict = match (Refusal::read(packet), greeting.finish(packet)) {
                    // It answers an earlier attempt.
                    (Some(Refusal::NoQuic), _) => return,
                    (Some(refusal), _) => Err(refusal.reason()),
                    (_, Some((key, cipher))) => judge(key).map(|()| cipher),
                    _ => return,
                };
                match verdict {
                    Ok(cipher) => (self.handshake, self.cipher) = (Handshake::Done, Some(cipher)),
                    Err(reason) => {
                        self.handshake = Handshake::Failed;
                        self.end.handle_loss(reason);
                    }
                }
            }
            Handshake::Server { key, answered, .. } => {
                if answered.is_none()
                    && let Some((welcome, cipher)) = key.welcome(packet)
                {
                    (*answered, self.cipher) = (Some([packet.to_vec(), welcome]), Some(cipher));
                }
                if let Some([_, welcome]) = answered.as_ref().filter(|it| it[0] == packet) {
                    self.pipes[0].send(now, welcome.len(), welcome.clone());
                }
            }
            Handshake::Done | Handshake::Failed => {}
        }
    }

    fn handle_plain(&mut self, now: Duration, plain: &[u8]) {
        match self.skipper.receive(now, plain).map(Packet::read) {
            Some(Some(packet)) => self.end.handle_packet(now, packet),
            Some(None) => self.end.abort(now, "a tunnel's packet is malformed".into()),
            None => {}
        }
    }
}

/// Has an open server take these packets as if they had decrypted, each after so many milliseconds.
/// Returns the most bytes that it gave in one message.
#[cfg(feature = "cli")]
pub(crate) fn parse_for_fuzzing<'a>(
    packets: impl Iterator<Item = (u8, &'a [u8])>,
    message_bytes: usize,
) -> usize {
    let (limits, mut now, mut longest) = (
        TransportLimits {
            message_bytes,
            streams: 3,
        },
        Duration::ZERO,
        0,
    );
    let mut tunnel = Tunnel::new(Handshake::Done, End::server(limits, now), limits, (0, now));
    (tunnel.end).send(super::reliable::Outgoing::Message(0, [0; 5000].into()));
    for (wait, packet) in packets {
        now += Duration::from_millis(wait.into());
        tunnel.poll(now, drop);
        tunnel.handle_plain(now, packet);
        while let Some(event) = tunnel.end.poll_event(now) {
            if let super::Incoming::Message { bytes, .. } = event {
                longest = longest.max(bytes.len());
            }
        }
    }
    longest
}

#[cfg(test)]
mod tests;
