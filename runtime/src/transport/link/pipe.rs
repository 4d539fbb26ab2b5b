//! One direction of a link, with the packets that are on it.

use std::{collections::VecDeque, time::Duration};

use fastrand::Rng;

use super::{
    Conditions,
    bottleneck::{Bottleneck, Capacity},
};

/// The UDP and IPv4 headers, which count against capacity.
const HEADER_BYTES: usize = 28;

/// A link emulator in the manner of netem: it applies [`Conditions`] to packets of any type. The same
/// seed and calls give the same result.
///
/// Call [`send`](Self::send) for each packet, and [`poll`](Self::poll) when
/// [`next_due`](Self::next_due) comes. Time must not run backwards.
#[derive(Debug)]
pub(in crate::transport) struct Pipe<T> {
    conditions: Conditions,
    rng: Rng,
    /// How many more packets the current burst loses.
    burst_left: u32,
    bottleneck: Bottleneck,
    /// Packets that wait for capacity, with their sizes.
    queue: VecDeque<(usize, T)>,
    queued_bytes: usize,
    /// When the head of the queue is through the bottleneck.
    departure: Option<Duration>,
    /// Packets past the bottleneck, sorted by their time of arrival.
    flight: VecDeque<(Duration, T)>,
    /// The arrival that later packets must not overtake.
    last_arrival: Duration,
}

impl<T: Clone> Pipe<T> {
    pub(in crate::transport) fn new(conditions: Conditions, seed: u64, now: Duration) -> Self {
        Self {
            bottleneck: Bottleneck::new(conditions.capacity.clone(), now),
            conditions,
            rng: Rng::with_seed(seed),
            burst_left: 0,
            queue: VecDeque::new(),
            queued_bytes: 0,
            departure: None,
            flight: VecDeque::new(),
            last_arrival: now,
        }
    }

    /// Changes the conditions. Packets in flight keep their times, and queued ones get the new
    /// capacity.
    pub(in crate::transport) fn set(&mut self, now: Duration, conditions: Conditions) {
        self.drain_queue(now);
        if conditions.capacity != self.conditions.capacity {
            self.bottleneck = Bottleneck::new(conditions.capacity.clone(), now);
            self.serve_head(now);
        }
        let latest = now
            .saturating_add(conditions.delay)
            .saturating_add(conditions.jitter);
        self.last_arrival = self.last_arrival.min(latest);
        if conditions.burst_share == 0.0 {
            self.burst_left = 0;
        }
        self.conditions = conditions;
    }

    /// Puts a packet with a UDP payload of `bytes` on the link.
    pub(in crate::transport) fn send(&mut self, now: Duration, bytes: usize, packet: T) {
        self.drain_queue(now);
        if self.lost_in_burst() || self.chance(self.conditions.loss) {
            return;
        }
        let (capacity, queue_bytes) = (&self.conditions.capacity, self.conditions.queue_bytes);
        if *capacity == Capacity::Unlimited {
            return self.launch(now, packet);
        }
        let size = bytes + HEADER_BYTES;
        let room = queue_bytes.unwrap_or_else(|| capacity.default_queue_bytes());
        let idle = self.queue.is_empty();
        if idle || self.queued_bytes + size <= room {
            self.queued_bytes += size;
            self.queue.push_back((size, packet));
        }
        if idle {
            self.serve_head(now);
        }
    }

    /// Takes the next packet that has arrived by `now`.
    pub(in crate::transport) fn poll(&mut self, now: Duration) -> Option<T> {
        self.drain_queue(now);
        let (_, packet) = self.flight.pop_front_if(|(arrival, _)| *arrival <= now)?;
        Some(packet)
    }

    /// When a packet next moves.
    pub(in crate::transport) fn next_due(&self) -> Option<Duration> {
        let arrival = self.flight.front().map(|(arrival, _)| *arrival);
        arrival.into_iter().chain(self.departure).min()
    }

    fn serve_head(&mut self, start: Duration) {
        let head = self.queue.front();
        self.departure = head.and_then(|(size, _)| self.bottleneck.serve(start, *size));
    }

    fn drain_queue(&mut self, now: Duration) {
        while let Some(departure) = self.departure.filter(|&time| time <= now)
            && let Some((size, packet)) = self.queue.pop_front()
        {
            self.queued_bytes -= size;
            self.launch(departure, packet);
            self.serve_head(departure);
        }
    }

    fn launch(&mut self, departure: Duration, packet: T) {
        if self.chance(self.conditions.duplicates) {
            self.fly(departure, packet.clone());
        }
        self.fly(departure, packet);
    }

    fn fly(&mut self, departure: Duration, packet: T) {
        let travel = self
            .up_to(self.conditions.jitter)
            .saturating_add(self.conditions.delay);
        let mut arrival = departure.saturating_add(travel).max(self.last_arrival);
        if self.chance(self.conditions.reordering) {
            let mean = self.conditions.mean_reordering_delay();
            arrival = arrival
                .saturating_add(mean / 2)
                .saturating_add(self.up_to(mean));
        } else {
            self.last_arrival = arrival;
        }
        if self.flight.back().is_none_or(|(last, _)| *last <= arrival) {
            self.flight.push_back((arrival, packet));
        } else {
            let place = self.flight.partition_point(|(other, _)| *other <= arrival);
            self.flight.insert(place, (arrival, packet));
        }
    }

    fn lost_in_burst(&mut self) -> bool {
        let (share, length) = (self.conditions.burst_share, self.conditions.burst_length);
        // A draw loses `length` packets with chance q and passes one otherwise, so
        // share = q length / (q length + 1 - q). This is that, solved for q.
        if self.burst_left == 0
            && share > 0.0
            && self.chance(share / (f64::from(length) * (1.0 - share) + share))
        {
            self.burst_left = length;
        }
        let lost = self.burst_left > 0;
        self.burst_left -= u32::from(lost);
        lost
    }

    fn chance(&mut self, share: f64) -> bool {
        share > 0.0 && self.rng.f64() < share
    }

    fn up_to(&mut self, most: Duration) -> Duration {
        match u64::try_from(most.as_nanos()).unwrap_or(u64::MAX) {
            0 => Duration::ZERO,
            nanos => Duration::from_nanos(self.rng.u64(..nanos)),
        }
    }
}

#[cfg(test)]
mod tests;
