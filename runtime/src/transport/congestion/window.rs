//! A congestion window that follows queueing delay and ignores loss.
//!
//! Queueing delay is the round trip less its base, the least seen. While that is under a target
//! the window grows. When it stays over, the window is cut to what drains the queue. If it is still
//! over after that, the path itself may have slowed, so the window drops to its minimum for one
//! round trip and the base is measured afresh. A link that collapses cuts the window to its new
//! rate at once, whatever step of that is under way.

use std::time::Duration;

/// The window before anything is known: room for a game's traffic on a long, lossy link.
pub(crate) const INITIAL_WINDOW: u64 = 128 * 1024;

/// Keeps two full packets in flight, so that the other side acknowledges without delay.
const MIN_WINDOW: u64 = 3600;

const MAX_WINDOW: u64 = 8 * 1024 * 1024;

/// The queueing delay that is put up with. It is above ordinary jitter and delayed acks.
const TARGET_DELAY: Duration = Duration::from_millis(50);

/// On a fast link the target is lower, down to this, so that the queue holds no more than these
/// bytes. Should the link collapse, they are what must drain through it.
const MIN_TARGET_DELAY: Duration = Duration::from_millis(20);
const TARGET_BYTES: f64 = 20.0 * 1024.0;

/// Delay counts as a queue once this many acks in a row, over this long, are above the target.
const QUEUE_ACKS: u32 = 3;
const QUEUE_SPAN: Duration = Duration::from_millis(100);

/// How long the least window puts up with delay before the base is measured afresh.
const SLOW_LINK_PATIENCE: Duration = Duration::from_secs(15);

/// The least and most that the window is multiplied by in one step of growth.
const MIN_GROWTH: f64 = 1.0625;
const MAX_GROWTH: f64 = 2.0;

/// A delay-based congestion window, after LEDBAT (RFC 6817), with a probe like BBR's ProbeRTT.
#[derive(Clone, Debug)]
pub(crate) struct Window {
    bytes: u64,
    base: Duration,
    /// When the round trip was last under the target.
    calm_at: Duration,
    phase: Phase,
    round: Round,
    /// The acks that are far above the target. Unlike a round's, they outlast a change of window.
    slump: Run,
}

#[derive(Clone, Copy, Debug)]
enum Phase {
    Growing,
    /// The window was cut from `before`.
    Draining {
        before: u64,
    },
    /// The cut to `flight` bytes left the round trip at `round_trip`.
    Probing {
        before: u64,
        flight: u64,
        round_trip: Duration,
    },
}

/// What was seen since the window last changed.
#[derive(Clone, Debug, Default)]
struct Round {
    start: Duration,
    delivered: u64,
    peak_flight: u64,
    /// The acks that are above the target.
    late: Run,
}

/// Late acks in a row: when the first came, their number, and their bytes.
#[derive(Clone, Debug, Default)]
struct Run(Option<(Duration, u32, u64)>);

impl Run {
    /// Adds an ack. Once the run is long enough to be a queue, gives the bytes that the link is
    /// carrying in a round trip.
    fn extend(&mut self, now: Duration, acked: u64, round_trip: Duration) -> Option<u64> {
        let (since, acks, bytes) = self.0.get_or_insert((now, 0, 0));
        (*acks, *bytes) = (*acks + 1, *bytes + acked);
        (*acks >= QUEUE_ACKS && now >= *since + QUEUE_SPAN)
            .then(|| (*bytes as f64 * round_trip.div_duration_f64(now - *since)) as u64)
    }
}

impl Default for Window {
    fn default() -> Self {
        Self {
            bytes: INITIAL_WINDOW,
            base: Duration::MAX,
            calm_at: Duration::ZERO,
            phase: Phase::Growing,
            round: Round::default(),
            slump: Run::default(),
        }
    }
}

impl Window {
    /// How many bytes may be in flight.
    pub(crate) fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Takes an ack for `acked` of the `flight` bytes in flight, the newest of them sent at `sent`.
    pub(crate) fn handle_ack(&mut self, now: Duration, sent: Duration, acked: u64, flight: u64) {
        let round_trip = now.saturating_sub(sent);
        self.base = self.base.min(round_trip);
        self.round.delivered += acked;
        self.round.peak_flight = self.round.peak_flight.max(flight);
        if let Some(bytes) = self.collapsed(now, round_trip, acked, flight) {
            return self.change(now, bytes, Phase::Growing);
        }
        if sent < self.round.start {
            return;
        }
        let (bytes, phase) = match self.phase {
            Phase::Probing {
                before,
                flight,
                round_trip: loaded,
            } => {
                let queue_was_ours = loaded > round_trip + TARGET_DELAY / 2;
                let bytes = if queue_was_ours {
                    // The first cut was not enough, so this one errs low.
                    self.drained(flight, loaded) / 2
                } else {
                    (self.base, self.calm_at) = (round_trip, now);
                    before
                };
                (bytes, Phase::Growing)
            }
            _ if round_trip <= self.base + target(flight, round_trip) => {
                (self.round.late, self.calm_at) = (Run::default(), now);
                // The queue that a window builds shows only once all of it has been sent.
                if sent < self.round.start + self.base {
                    return;
                }
                (self.grown(now, round_trip, flight), Phase::Growing)
            }
            // On a slow link even the least window queues, and a probe would take that for the path.
            Phase::Growing
                if self.bytes < 2 * MIN_WINDOW && now < self.calm_at + SLOW_LINK_PATIENCE =>
            {
                (MIN_WINDOW, Phase::Growing)
            }
            _ => {
                // Much of the flight may have been dropped, so the rate of late is the surer guide.
                let Some(carrying) = self.round.late.extend(now, acked, round_trip) else {
                    return;
                };
                self.backed_off(round_trip, carrying)
            }
        };
        self.change(now, bytes, phase);
    }

    fn change(&mut self, now: Duration, bytes: u64, phase: Phase) {
        self.bytes = bytes.clamp(MIN_WINDOW, MAX_WINDOW);
        self.phase = phase;
        self.round = Round {
            start: now,
            ..Round::default()
        };
    }

    /// The window for a link that has lately delivered under half of what is in flight, and that
    /// very late. A longer path delivers all of it.
    fn collapsed(
        &mut self,
        now: Duration,
        round_trip: Duration,
        acked: u64,
        flight: u64,
    ) -> Option<u64> {
        if round_trip <= self.base + 2 * TARGET_DELAY {
            self.slump = Run::default();
            return None;
        }
        let carrying = self.slump.extend(now, acked, round_trip)?;
        self.slump = Run::default();
        (carrying < flight / 2).then(|| self.drained(carrying, round_trip).min(self.bytes))
    }

    /// The window that would queue for the target delay if the link were full already. Past the
    /// initial window it must be earned by delivery, which bounds it where a queue is too short to
    /// show as delay.
    fn grown(&self, now: Duration, round_trip: Duration, flight: u64) -> u64 {
        let growth = (self.base + target(flight, round_trip)).div_duration_f64(round_trip);
        let grown = (self.bytes as f64 * growth.clamp(MIN_GROWTH, MAX_GROWTH)) as u64;
        let round_trips = (now - self.round.start)
            .div_duration_f64(round_trip)
            .max(1.0);
        let earned = (MAX_GROWTH * self.round.delivered as f64 / round_trips) as u64;
        grown.min(earned.max(INITIAL_WINDOW))
    }

    /// The link is `carrying` this many bytes in a round trip.
    fn backed_off(&self, round_trip: Duration, carrying: u64) -> (u64, Phase) {
        let flight = self.round.peak_flight.min(self.bytes).min(carrying);
        match self.phase {
            Phase::Draining { before } => (
                MIN_WINDOW,
                Phase::Probing {
                    before,
                    flight,
                    round_trip,
                },
            ),
            _ => {
                // A longer path still delivers all that is sent, and a collapsed one does not.
                let has_collapsed = carrying < self.round.peak_flight / 2;
                let before = if has_collapsed { flight } else { self.bytes };
                (self.drained(flight, round_trip), Phase::Draining { before })
            }
        }
    }

    /// The part of `flight` that is on the wire and not in a queue.
    fn drained(&self, flight: u64, round_trip: Duration) -> u64 {
        (flight as f64 * self.base.div_duration_f64(round_trip)) as u64
    }
}

/// The queueing delay that is put up with at this rate.
fn target(flight: u64, round_trip: Duration) -> Duration {
    let by_bytes = round_trip.mul_f64(TARGET_BYTES / flight.max(1) as f64);
    by_bytes.clamp(MIN_TARGET_DELAY, TARGET_DELAY)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Keeps the window full for ten seconds from `start`. Gives the mean round trip in
    /// milliseconds and the share of the capacity used, over the last five.
    fn saturate(window: &mut Window, start: u64, base_ms: u64, bytes_per_ms: u64) -> (u64, f64) {
        let mut flight = std::collections::VecDeque::new();
        let (mut free_at, mut total_ms, mut acks) = (0, 0, 0);
        for now in start..start + 10_000 {
            while let Some((sent, _)) = flight.pop_front_if(|(_, acked)| *acked <= now) {
                let [now_at, sent_at] = [now, sent].map(Duration::from_millis);
                window.handle_ack(now_at, sent_at, 1000, 1000 * (flight.len() as u64 + 1));
                if now >= start + 5000 {
                    (total_ms, acks) = (total_ms + now - sent, acks + 1);
                }
            }
            while 1000 * (flight.len() as u64 + 1) < window.bytes() {
                free_at = now.max(free_at) + 1000 / bytes_per_ms;
                flight.push_back((now, free_at + base_ms));
            }
        }
        (total_ms / acks, acks as f64 / (5 * bytes_per_ms) as f64)
    }

    #[test]
    fn a_bottleneck_is_filled_with_little_queueing() {
        for (base, rate) in [(40, 125), (150, 125), (150, 1000)] {
            let (round_trip, used) = saturate(&mut Window::default(), 0, base, rate);
            assert!(
                round_trip < base + 80 && used > 0.85,
                "{round_trip} ms, {used}"
            );
        }
    }

    #[test]
    fn a_longer_path_is_not_mistaken_for_a_queue() {
        let mut window = Window::default();
        saturate(&mut window, 0, 10, 500);
        let (_, used) = saturate(&mut window, 10_000, 200, 500);
        assert!(used > 0.85, "{used}");
    }
}
