//! A host or a guest of a simulated relay. Like a network thread, it goes on for a moment after its transport is dropped.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, OnceLock},
    time::Duration,
};

use super::{Hub, UplinkId, draw};
use crate::transport::{
    CloseReason, ConnectionId, Datagrams, HANDOVER_LINGER, HANDOVER_SILENCE, Incoming, Liaison,
    LobbyState, LobbyWatch, Transport, TransportKind, TransportLimits,
    code::Letters,
    lock,
    member::Member,
    relay_packet::{OTHER_HOST, Packet, Pass, Seat},
    reliable::{self, End, Outgoing},
};

/// How long a member that has been dropped waits for its disconnect messages to be confirmed.
const LINGER: Duration = Duration::from_secs(1);

struct Connection {
    id: ConnectionId,
    /// That of the member at the other end, which a restart of the relay changes.
    number: u32,
    end: End,
    heard_at: Duration,
    /// The disconnect message that waits for the messages before it, and since when it has.
    closing: Option<(Vec<u8>, Duration)>,
    is_closed: bool,
}

pub(super) struct SimMember {
    pub(super) uplink: UplinkId,
    member: Member,
    liaison: Liaison,
    limits: TransportLimits,
    /// A host has one.
    watch: Option<LobbyWatch>,
    /// By the guest's port, with which each packet starts, as QUIC's do with a connection id.
    connections: BTreeMap<u16, Connection>,
    count: u64,
    is_playing: bool,
    evicted_at: Option<Duration>,
    /// When its transport was dropped, or later sent its last disconnect message.
    abandoned_at: Option<Duration>,
}

impl SimMember {
    pub(super) fn receive(&mut self, now: Duration, bytes: &[u8]) {
        Packet::read(bytes).inspect(|it| self.liaison.handle_answer(&it.1));
        self.member.pauses = self.liaison.pauses();
        let Some((number, payload)) = self.member.receive(now, bytes) else {
            return;
        };
        let Some((port, packet)) = payload.split_first_chunk().and_then(|(port, rest)| {
            Some((u16::from_le_bytes(*port), reliable::Packet::read(rest)?))
        }) else {
            return;
        };
        if matches!(packet, reliable::Packet::Open)
            && self.abandoned_at.is_none()
            && !self.connections.contains_key(&port)
        {
            self.connect(now, port, End::server(self.limits, now));
        }
        if let Some(connection) = self.connections.get_mut(&port) {
            (connection.number, connection.heard_at, self.is_playing) = (number, now, true);
            connection.end.handle_packet(now, packet);
        }
    }

    fn connect(&mut self, now: Duration, port: u16, end: End) {
        let id = ConnectionId(self.count);
        self.count += 1;
        self.connections.insert(
            port,
            Connection {
                id,
                number: 0,
                end,
                heard_at: now,
                closing: None,
                is_closed: false,
            },
        );
    }

    /// Sends what is due. Returns whether it goes on.
    pub(super) fn step(&mut self, now: Duration, mut send: impl FnMut(Vec<u8>)) -> bool {
        let eviction = match &self.watch {
            _ if self.liaison.has_new_role() => Some(CloseReason::Relay(OTHER_HOST.into())),
            Some(_) => None,
            None => self
                .member
                .eviction(now, self.is_playing, &mut self.evicted_at),
        };
        self.watch
            .iter()
            .for_each(|it| lock(it).clone_from(&self.member.state));
        if eviction.is_none() {
            self.member
                .ask(now, || self.liaison.note())
                .into_iter()
                .for_each(&mut send);
        }
        let (is_patient, mut packets) = (self.liaison.is_handing_over(), Vec::new());
        for (port, it) in &mut self.connections {
            let is_waiting =
                is_patient && it.end.backlog() > 0 && now - it.heard_at < HANDOVER_SILENCE;
            if let Some((disconnect, _)) = it
                .closing
                .take_if(|closing| !is_waiting || now - closing.1 > HANDOVER_LINGER)
            {
                it.end.close(now, &disconnect);
            }
            if it.closing.is_some() {
                self.abandoned_at = self.abandoned_at.map(|_| now);
            }
            eviction
                .iter()
                .for_each(|reason| it.end.handle_loss(reason.clone()));
            if self.member.state != LobbyState::Opening {
                it.end.poll_transmit(now, &mut packets);
            }
            for packet in packets.drain(..) {
                let mut payload = port.to_le_bytes().to_vec();
                packet.write(&mut payload);
                send(self.member.write(Packet::Data {
                    guest: it.number,
                    payload: &payload,
                }));
            }
        }
        self.connections.retain(|_, it| !it.end.is_finished());
        let is_done =
            self.connections.is_empty() && (self.watch.is_none() || self.abandoned_at.is_some());
        let goes_on = !is_done && self.abandoned_at.is_none_or(|it| now < it + LINGER);
        if let Some(body) = self.liaison.leave().filter(|_| !goes_on) {
            (0..3).for_each(|_| send(self.member.write(Packet::Leave(&body))));
        }
        goes_on
    }

    fn abandon(&mut self, now: Duration) {
        self.abandoned_at = Some(now);
        self.connections
            .values_mut()
            .for_each(|it| it.close(now, &[]));
    }
}

impl Connection {
    fn close(&mut self, now: Duration, disconnect: &[u8]) {
        if !std::mem::replace(&mut self.is_closed, true) {
            self.closing = Some((disconnect.to_vec(), now));
        }
    }
}

pub(super) struct SimMemberTransport {
    hub: Arc<Mutex<Hub>>,
    uplink: UplinkId,
    liaison: Liaison,
    limits: TransportLimits,
    watch: LobbyWatch,
    /// A guest's lobby, and what its connections have in common.
    lobby: Option<Letters>,
    seat: Seat,
    pass: Arc<OnceLock<Pass>>,
    /// That of its member.
    number: u16,
}

impl SimMemberTransport {
    pub(super) fn new(
        hub: Arc<Mutex<Hub>>,
        uplink: UplinkId,
        lobby: Option<Letters>,
        liaison: Liaison,
        limits: TransportLimits,
    ) -> Self {
        let seat = Seat {
            key: draw(&mut lock(&hub).rng),
            ..Seat::default()
        };
        let pass = Arc::new(
            liaison
                .lobby()
                .filter(|_| lobby.is_some())
                .map_or_else(OnceLock::new, |it| it.1.into()),
        );
        let mut transport = Self {
            hub,
            uplink,
            liaison,
            limits,
            watch: LobbyWatch::default(),
            lobby,
            seat,
            pass,
            number: 0,
        };
        transport.start();
        transport
    }

    pub(super) fn watch(&self) -> LobbyWatch {
        self.watch.clone()
    }

    fn start(&mut self) {
        let hub = &mut *lock(&self.hub);
        let ticket = self.liaison.ticket().unwrap_or_else(|| draw(&mut hub.rng));
        let mut member = SimMember {
            uplink: self.uplink,
            member: Member::new(
                (hub.config.key.as_ref(), ticket),
                self.lobby,
                self.seat,
                self.pass.clone(),
            ),
            liaison: self.liaison.clone(),
            limits: self.limits,
            watch: self.lobby.is_none().then(|| self.watch.clone()),
            connections: BTreeMap::new(),
            count: self.seat.connection.into(),
            is_playing: false,
            evicted_at: None,
            abandoned_at: None,
        };
        if self.lobby.is_some() {
            member.connect(
                hub.now,
                hub.count.wrapping_add(1),
                End::client(self.limits, hub.now),
            );
        }
        (hub.count, self.seat.connection) = (hub.count.wrapping_add(1), self.seat.connection + 1);
        self.number = hub.count;
        hub.members.insert(self.number, member);
    }

    fn with<R>(&self, work: impl FnOnce(&mut SimMember, Duration) -> Option<R>) -> Option<R> {
        let hub = &mut *lock(&self.hub);
        work(hub.members.get_mut(&self.number)?, hub.now)
    }

    fn on<R>(
        &self,
        id: ConnectionId,
        work: impl FnOnce(&mut Connection, Duration) -> R,
    ) -> Option<R> {
        self.with(|member, now| {
            Some(work(
                member
                    .connections
                    .values_mut()
                    .find(|it| it.id == id && !it.is_closed)?,
                now,
            ))
        })
    }

    fn abandon(&self) {
        self.with(|member, now| {
            member.abandon(now);
            Some(())
        });
    }
}

impl Transport for SimMemberTransport {
    fn poll(&mut self, _: Duration) -> Option<(ConnectionId, Incoming)> {
        self.with(|member, now| {
            member
                .connections
                .values_mut()
                .filter(|it| !it.is_closed)
                .find_map(|it| Some((it.id, it.end.poll_event(now)?)))
        })
    }

    fn datagrams(&self) -> Datagrams {
        Datagrams::USUAL
    }

    fn send_datagram(&mut self, to: ConnectionId, bytes: &[u8]) {
        self.on(to, |it, _| it.end.send(Outgoing::Datagram(bytes.to_vec())));
    }

    fn send_message(&mut self, to: ConnectionId, stream: u8, bytes: &[u8]) {
        self.on(to, |it, _| {
            it.end.send(Outgoing::Message(stream, bytes.into()))
        });
    }

    fn flush(&mut self, _: Duration) {}

    fn backlog(&self, to: ConnectionId) -> usize {
        self.on(to, |it, _| it.end.backlog()).unwrap_or(0)
    }

    fn close(&mut self, to: ConnectionId, disconnect: &[u8]) {
        self.on(to, |it, now| it.close(now, disconnect));
    }

    fn redial(&mut self) {
        if self.lobby.is_some() {
            self.abandon();
            self.start();
        }
    }

    fn kind(&self, _: ConnectionId) -> TransportKind {
        TransportKind::Relay
    }
}

impl Drop for SimMemberTransport {
    fn drop(&mut self) {
        self.abandon();
    }
}
