//! One connection of the browser's, and the tunnels on it: a client's one, or those of a host's guests.

use std::{collections::VecDeque, io, time::Duration};

use rustc_hash::FxHashMap;
use web_time::Instant;

use super::{
    PageSettings,
    dial::{Dial, Target},
    socket::{Socket, State},
};
use crate::transport::{
    CloseReason, ConnectionId, Direction, Incoming, LobbyState, LobbyWatch, TransportKind,
    invite::RelayAccess,
    link::LinkControl,
    lock,
    member::Member,
    random,
    relay_packet::{KEEP_ALIVE, Packet, Refusal, Seat, household_tag, is_quic},
    reliable::End,
    tunnel::{Judge, StaticKey, Tunnel, is_hello},
};

/// How long it goes on once the session has let go of it, to deliver its disconnect messages.
const LINGER: Duration = Duration::from_secs(1);
/// How long its socket then stays open, since closing WebTransport discards what waits.
const LAST_PACKETS: Duration = Duration::from_millis(100);
/// The most tunnels of a host, whatever its relay lets in.
const MAX_TUNNELS: usize = 1024;

enum Way {
    Dialing(Dial),
    Open(Socket),
    /// A host dials again at this time.
    Down(Duration),
}

struct Host {
    key: StaticKey,
    watch: LobbyWatch,
    count: u32,
}

pub(super) struct Line {
    pub(super) settings: PageSettings,
    link: LinkControl,
    started: Instant,
    target: Result<Target, CloseReason>,
    way: Way,
    member: Option<Member>,
    host: Option<Host>,
    /// By the number of the member at the other end, which is the low half of a host's ids.
    tunnels: FxHashMap<u32, (ConnectionId, Tunnel)>,
    /// The rest of this update's events.
    batch: Option<VecDeque<(ConnectionId, Incoming)>>,
    /// When a guest's relay put it out, and when the session let go.
    evicted_at: Option<Duration>,
    abandoned_at: Option<Duration>,
    left_at: Option<Duration>,
}

impl Line {
    pub(super) fn client(
        target: Target,
        member: Option<Member>,
        (id, judge): (ConnectionId, Judge),
        (settings, link): (PageSettings, LinkControl),
    ) -> io::Result<Self> {
        let tunnel = Tunnel::client(judge, settings.limits, settings.seed, Duration::ZERO)?;
        let mut line = Self::new(Ok(target), member, (settings, link));
        line.tunnels.insert(0, (id, tunnel));
        Ok(line)
    }

    pub(super) fn host(
        relay: RelayAccess,
        key: StaticKey,
        watch: LobbyWatch,
        shared: (PageSettings, LinkControl),
    ) -> io::Result<Self> {
        let member = Member::new(
            (relay.key.as_ref(), random()?),
            None,
            Seat::default(),
            Default::default(),
        );
        let host = Some(Host {
            key,
            watch,
            count: 0,
        });
        Ok(Self {
            host,
            ..Self::new(Target::new(&relay.address), Some(member), shared)
        })
    }

    fn new(
        target: Result<Target, CloseReason>,
        member: Option<Member>,
        (settings, link): (PageSettings, LinkControl),
    ) -> Self {
        Self {
            settings,
            link,
            started: Instant::now(),
            target,
            way: Way::Down(Duration::ZERO),
            member,
            host: None,
            tunnels: FxHashMap::default(),
            batch: None,
            evicted_at: None,
            abandoned_at: None,
            left_at: None,
        }
    }

    pub(super) fn kind(&self) -> Option<TransportKind> {
        match &self.way {
            Way::Open(socket) => Some(socket.kind()),
            _ => None,
        }
    }

    pub(super) fn end(&mut self, id: ConnectionId) -> Option<&mut End> {
        let number = if self.host.is_some() { id.0 as u32 } else { 0 };
        let (_, tunnel) = self.tunnels.get_mut(&number).filter(|it| it.0 == id)?;
        Some(&mut tunnel.end)
    }

    pub(super) fn poll_event(&mut self) -> Option<(ConnectionId, Incoming)> {
        let mut batch = self.batch.take().unwrap_or_else(|| {
            self.pump();
            let (now, mut batch) = (self.started.elapsed(), VecDeque::new());
            for (id, tunnel) in self.tunnels.values_mut() {
                batch.extend(std::iter::from_fn(|| {
                    Some((*id, tunnel.end.poll_event(now)?))
                }));
            }
            batch
        });
        let event = batch.pop_front()?;
        self.batch = Some(batch);
        Some(event)
    }

    pub(super) fn flush(&mut self) {
        self.tunnels.values_mut().for_each(|it| it.1.end.flush());
        self.pump();
    }

    pub(super) fn close(&mut self, id: ConnectionId, disconnect: &[u8]) {
        let now = self.started.elapsed();
        self.batch
            .iter_mut()
            .for_each(|batch| batch.retain(|it| it.0 != id));
        self.end(id)
            .into_iter()
            .for_each(|it| it.close(now, disconnect));
    }

    /// The session has let go of it.
    pub(super) fn abandon(&mut self) {
        let now = self.started.elapsed();
        self.abandoned_at.get_or_insert(now);
        self.tunnels.retain(|_, it| !it.1.is_shaking_hands());
        self.tunnels
            .values_mut()
            .for_each(|it| it.1.end.close(now, &[]));
        self.pump();
    }

    /// Says goodbye once, since the page will run no more. If it is brought back, the session learns of that.
    pub(super) fn vanish(&mut self) {
        let reason = CloseReason::Lost("the page was left".into());
        let events = Vec::from_iter(
            self.tunnels
                .values()
                .map(|it| (it.0, Incoming::Closed(reason.clone()))),
        );
        self.abandon();
        self.leave();
        self.batch = Some(events.into());
        if let Some(host) = &self.host {
            *lock(&host.watch) = LobbyState::Failed(reason);
        }
    }

    /// Returns whether it can be forgotten. A session that still has it may yet redial, and needs its frames for that.
    pub(super) fn close_if_over(&mut self) -> bool {
        let is_over = self
            .left_at
            .is_some_and(|it| self.started.elapsed() >= it + LAST_PACKETS);
        if is_over {
            self.way = Way::Down(Duration::MAX);
        }
        is_over && self.abandoned_at.is_some()
    }

    /// Does all that is due.
    pub(super) fn pump(&mut self) {
        let now = self.started.elapsed();
        if self.left_at.is_some() {
            return;
        }
        if let Err(reason) = self.follow_way(now) {
            self.way = Way::Down(if self.host.is_some() {
                now + KEEP_ALIVE
            } else {
                Duration::MAX
            });
            match (&self.host, &mut self.member) {
                // Its guests' tunnels go on, if it is back before the relay forgets it.
                (Some(_), Some(member)) => {
                    (member.state, member.waiting_since) = (LobbyState::Failed(reason), None)
                }
                _ => self
                    .tunnels
                    .values_mut()
                    .for_each(|it| it.1.fail(now, reason.clone())),
            }
        }
        self.transmit(now);
        if let Some((host, member)) = self.host.as_ref().zip(self.member.as_ref()) {
            lock(&host.watch).clone_from(&member.state);
        }
        self.tunnels.retain(|_, it| !it.1.is_finished());
        let is_done =
            self.tunnels.is_empty() && (self.host.is_none() || self.abandoned_at.is_some());
        if is_done || self.abandoned_at.is_some_and(|it| now > it + LINGER) {
            self.leave();
        }
    }

    /// Gives up its place in the lobby.
    fn leave(&mut self) {
        self.left_at.get_or_insert(self.started.elapsed());
        if let (Some(member), Way::Open(socket)) = (&self.member, &self.way) {
            socket.send(&member.write(Packet::Leave(&[])));
        }
    }

    /// Opens the socket, and reads it. The error ends that socket.
    fn follow_way(&mut self, now: Duration) -> Result<(), CloseReason> {
        if matches!(self.way, Way::Down(due) if due <= now) {
            self.way = Way::Dialing(Dial::start(self.target.clone()?, &self.settings, now));
        }
        if let Way::Dialing(dial) = &mut self.way
            && let Some(outcome) = dial.poll(now)
        {
            self.way = Way::Open(outcome.map_err(CloseReason::Unreachable)?);
        }
        while let Way::Open(socket) = &self.way {
            match socket.receive() {
                Some(packet) => self.receive(now, &packet),
                None if socket.state() == State::Closed => {
                    return Err(CloseReason::Lost(format!("its {} closed", socket.kind())));
                }
                None => return self.follow_relay(now),
            }
        }
        Ok(())
    }

    fn follow_relay(&mut self, now: Duration) -> Result<(), CloseReason> {
        let (Some(member), Way::Open(socket)) = (&mut self.member, &self.way) else {
            return Ok(());
        };
        member.ask(now, Vec::new).inspect(|it| socket.send(it));
        let is_playing = self
            .tunnels
            .get(&0)
            .is_some_and(|it| !it.1.is_shaking_hands());
        let eviction = member
            .eviction(now, is_playing, &mut self.evicted_at)
            .filter(|_| self.host.is_none());
        let is_unanswered = !is_playing
            && member
                .waiting_since
                .is_some_and(|it| now - it > self.settings.patience);
        eviction
            .or(is_unanswered.then_some(CloseReason::NoRelay))
            .map_or(Ok(()), Err)
    }

    fn receive(&mut self, now: Duration, packet: &[u8]) {
        let Some((number, payload)) = self
            .member
            .as_mut()
            .map_or(Some((0, packet)), |it| it.receive(now, packet))
        else {
            return;
        };
        if !self.tunnels.contains_key(&number)
            && let Err(refusal) = self.admit(now, number, payload)
            && let (Some(member), Way::Open(socket)) = (&self.member, &self.way)
        {
            socket.send(&member.write(Packet::Data {
                guest: number,
                payload: &refusal.packet(),
            }));
        }
        if let Some((_, tunnel)) = self.tunnels.get_mut(&number) {
            tunnel.receive(now, payload.to_vec());
        }
    }

    /// Has a host open a tunnel, if this is a guest's hello.
    fn admit(&mut self, now: Duration, number: u32, packet: &[u8]) -> Result<(), Refusal> {
        let Some(host) = self.host.as_mut().filter(|_| self.abandoned_at.is_none()) else {
            return Ok(());
        };
        if !is_hello(packet) {
            return if is_quic(packet) {
                Err(Refusal::NoQuic)
            } else {
                Ok(())
            };
        }
        let rivals = || {
            self.tunnels
                .iter()
                .filter(|it| household_tag(*it.0) == household_tag(number))
        };
        let limit = self.settings.connections_per_address;
        if self.tunnels.len() == MAX_TUNNELS || (limit != 0 && rivals().count() >= limit) {
            // One that only repeats its disconnect message is often the newcomer's own dead one.
            let (&closed, _) = rivals()
                .find(|it| it.1.1.end.is_closing())
                .ok_or(Refusal::TooManyConnections)?;
            self.tunnels.remove(&closed);
        }
        host.count += 1;
        let id = ConnectionId(u64::from(host.count) << 32 | u64::from(number));
        let tunnel = Tunnel::server(
            host.key.clone(),
            self.settings.limits,
            self.settings.seed ^ id.0,
            now,
        );
        self.tunnels.insert(number, (id, tunnel));
        Ok(())
    }

    fn transmit(&mut self, now: Duration) {
        let (link, outward) = (
            self.link.get(),
            if self.host.is_some() {
                Direction::Down
            } else {
                Direction::Up
            },
        );
        let (Way::Open(socket), member) = (&self.way, &self.member) else {
            return;
        };
        if member
            .as_ref()
            .is_some_and(|it| it.state == LobbyState::Opening)
        {
            return;
        }
        for (&guest, (_, tunnel)) in &mut self.tunnels {
            tunnel.set_link(now, &link, outward);
            tunnel.poll(now, |packet| match member {
                Some(member) => socket.send(&member.write(Packet::Data {
                    guest,
                    payload: &packet,
                })),
                None => socket.send(&packet),
            });
        }
    }
}
