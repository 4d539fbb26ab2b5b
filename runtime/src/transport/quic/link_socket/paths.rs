//! A simulated link of its own for each remote address.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::{IpAddr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use fastrand::Rng;
use quinn::udp::EcnCodepoint;

use crate::transport::{Conditions, Direction, Link, link::Pipe};

/// How many remote addresses have a link. Packets of further ones are lost.
const MAX_PATHS: usize = 4096;

/// An empty link is forgotten once it has been unused for this long, at most twice over.
const PATH_IDLE: Duration = Duration::from_secs(10);

/// How many packets all the links hold together. Further ones are lost.
const MAX_HELD_PACKETS: usize = 32 * 1024;

/// A larger packet is lost.
const MAX_PACKET_BYTES: usize = 1500;

/// Whether a packet leaves this machine or reaches it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Way {
    Out,
    In,
}

const WAYS: [Way; 2] = [Way::Out, Way::In];

#[derive(Clone, Debug)]
pub(super) struct Packet {
    pub(super) remote: SocketAddr,
    pub(super) local: Option<IpAddr>,
    pub(super) ecn: Option<EcnCodepoint>,
    pub(super) bytes: Vec<u8>,
}

#[derive(Debug)]
pub(super) struct Paths {
    link: Arc<Link>,
    outward: Direction,
    rng: Rng,
    paths: BTreeMap<SocketAddr, Path>,
    schedule: BTreeSet<(Duration, SocketAddr)>,
    /// Each held packet has a clone, so the count follows every loss and duplicate.
    held: Arc<()>,
    swept: Duration,
}

#[derive(Debug)]
struct Path {
    /// Indexed by [`Way`].
    pipes: [Pipe<(Packet, Arc<()>)>; 2],
    scheduled: Option<Duration>,
    used: Duration,
}

impl Paths {
    pub(super) fn new(link: Arc<Link>, outward: Direction, seed: u64) -> Self {
        Self {
            link,
            outward,
            rng: Rng::with_seed(seed),
            paths: BTreeMap::new(),
            schedule: BTreeSet::new(),
            held: Arc::new(()),
            swept: Duration::ZERO,
        }
    }

    pub(super) fn has_link(&self, link: &Arc<Link>) -> bool {
        Arc::ptr_eq(&self.link, link)
    }

    pub(super) fn set_link(&mut self, now: Duration, link: Arc<Link>) {
        self.link = link;
        let conditions = WAYS.map(|way| self.conditions(way));
        for (&remote, path) in &mut self.paths {
            for (pipe, conditions) in path.pipes.iter_mut().zip(conditions.clone()) {
                pipe.set(now, conditions);
            }
            path.reschedule(remote, &mut self.schedule);
        }
    }

    /// Whether packets may go round the simulator with no difference.
    pub(super) fn is_transparent(&self) -> bool {
        self.schedule.is_empty() && self.link.up.is_perfect() && self.link.down.is_perfect()
    }

    pub(super) fn next_due(&self) -> Option<Duration> {
        self.schedule.first().map(|(due, _)| *due)
    }

    pub(super) fn send(&mut self, now: Duration, way: Way, packet: Packet) {
        if now >= self.swept + PATH_IDLE {
            self.swept = now;
            self.paths
                .retain(|_, path| path.scheduled.is_some() || now < path.used + PATH_IDLE);
        }
        let (remote, size) = (packet.remote, packet.bytes.len());
        if size > MAX_PACKET_BYTES || Arc::strong_count(&self.held) > MAX_HELD_PACKETS {
            return;
        }
        if self.paths.len() < MAX_PATHS && !self.paths.contains_key(&remote) {
            let pipes = WAYS.map(|way| Pipe::new(self.conditions(way), self.rng.u64(..), now));
            let path = Path {
                pipes,
                scheduled: None,
                used: now,
            };
            self.paths.insert(remote, path);
        }
        if let Some(path) = self.paths.get_mut(&remote) {
            path.used = now;
            path.pipes[way as usize].send(now, size, (packet, self.held.clone()));
            path.reschedule(remote, &mut self.schedule);
        }
    }

    /// Takes a packet that has crossed its link by `now`.
    pub(super) fn poll(&mut self, now: Duration) -> Option<(Way, Packet)> {
        loop {
            let &(_, remote) = self.schedule.first().filter(|(due, _)| *due <= now)?;
            let path = self.paths.get_mut(&remote)?;
            let crossed = WAYS
                .into_iter()
                .find_map(|way| Some((way, path.pipes[way as usize].poll(now)?.0)));
            path.reschedule(remote, &mut self.schedule);
            if crossed.is_some() {
                return crossed;
            }
        }
    }

    fn conditions(&self, way: Way) -> Conditions {
        match (way, self.outward) {
            (Way::Out, Direction::Up) | (Way::In, Direction::Down) => self.link.up.clone(),
            (Way::Out, Direction::Down) | (Way::In, Direction::Up) => self.link.down.clone(),
        }
    }
}

impl Path {
    fn reschedule(&mut self, remote: SocketAddr, schedule: &mut BTreeSet<(Duration, SocketAddr)>) {
        if let Some(due) = self.scheduled {
            schedule.remove(&(due, remote));
        }
        self.scheduled = self.pipes.iter().filter_map(Pipe::next_due).min();
        schedule.extend(self.scheduled.map(|due| (due, remote)));
    }
}
