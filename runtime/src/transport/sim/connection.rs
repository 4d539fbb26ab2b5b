//! Two ends and the link between them.

use std::time::Duration;

use fastrand::Rng;

use super::packet::{Direction, Filter, Verdict};
use crate::transport::{
    Link, TransportLimits,
    link::Pipe,
    reliable::{End, Packet},
};

pub(super) struct Connection {
    /// The client's end and the server's, indexed by the direction in which each sends.
    ends: [End; 2],
    pipes: [Pipe<Packet>; 2],
    /// Whether a server has taken the connection.
    accepted: bool,
    pub(super) filter: Option<Filter>,
    held: Vec<(Direction, Packet)>,
    /// Empty between calls, and kept for its allocation.
    scratch: Vec<Packet>,
}

impl Connection {
    pub(super) fn new(link: Link, limits: TransportLimits, rng: &mut Rng, now: Duration) -> Self {
        Self {
            ends: [End::client(limits, now), End::vacant(limits)],
            pipes: [link.up, link.down].map(|way| Pipe::new(way, rng.u64(..), now)),
            accepted: false,
            filter: None,
            held: Vec::new(),
            scratch: Vec::new(),
        }
    }

    /// The end that sends in `direction`.
    pub(super) fn end(&mut self, direction: Direction) -> &mut End {
        &mut self.ends[direction as usize]
    }

    pub(super) fn set_link(&mut self, now: Duration, link: Link) {
        for (pipe, way) in self.pipes.iter_mut().zip([link.up, link.down]) {
            pipe.set(now, way);
        }
    }

    pub(super) fn release(&mut self, now: Duration) {
        for (direction, packet) in self.held.drain(..) {
            self.pipes[direction as usize].send(now, packet.size(), packet);
        }
    }

    /// Whether neither end will do or report anything again.
    pub(super) fn is_finished(&self) -> bool {
        self.ends.iter().all(End::is_finished)
    }

    pub(super) fn next_due(&self) -> Option<Duration> {
        let pipes = self.pipes.iter().filter_map(Pipe::next_due);
        pipes
            .chain(self.ends.iter().filter_map(End::next_due))
            .min()
    }

    /// Does all that is due at `now`, through any number of trips over a link with no delay.
    pub(super) fn step(&mut self, now: Duration, listener: Option<TransportLimits>) {
        loop {
            self.transmit(now, Direction::Up);
            self.transmit(now, Direction::Down);
            let mut arrived = false;
            while let Some(packet) = self.pipes[Direction::Up as usize].poll(now) {
                if let Some(limits) = listener.filter(|_| !self.accepted) {
                    *self.end(Direction::Down) = End::server(limits, now);
                    self.accepted = true;
                }
                if self.accepted {
                    self.end(Direction::Down).handle_packet(now, packet);
                }
                arrived = true;
            }
            while let Some(packet) = self.pipes[Direction::Down as usize].poll(now) {
                self.end(Direction::Up).handle_packet(now, packet);
                arrived = true;
            }
            if !arrived {
                return;
            }
        }
    }

    fn transmit(&mut self, now: Duration, direction: Direction) {
        self.ends[direction as usize].poll_transmit(now, &mut self.scratch);
        for packet in self.scratch.drain(..) {
            let filter = self.filter.as_mut();
            match filter.map_or(Verdict::Pass, |filter| filter(&packet.view(direction))) {
                Verdict::Pass => self.pipes[direction as usize].send(now, packet.size(), packet),
                Verdict::Drop => {}
                Verdict::Hold => self.held.push((direction, packet)),
            }
        }
    }
}
