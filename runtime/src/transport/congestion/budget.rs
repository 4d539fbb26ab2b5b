//! How much state one client may be sent: a rate that follows queueing delay and ignores loss.
//!
//! Queueing delay is the least round trip of a short *round*, less the least of the last several
//! seconds. While it is high, the rate is a share of what the link delivers. While it is low and
//! the rate is in the way, the rate grows: slowly just after a cut, and faster the longer all is well.

use std::time::Duration;

/// In bytes a second.
const INITIAL_RATE: f64 = 128.0 * 1024.0;
const MIN_RATE: f64 = 4.0 * 1024.0;
/// The most in one sending, which the queues of the transports can hold.
const MAX_BURST: f64 = 96.0 * 1024.0;
/// What may be saved up is two sendings' worth, or this much.
const MIN_SAVINGS: f64 = 2400.0;

/// A round lasts this long and has this many samples, or else lasts up to five times as long.
const ROUND: Duration = Duration::from_millis(100);
const ROUND_SAMPLES: u32 = 3;
/// The least round trip is remembered for one or two of these.
const BASE_WINDOW: Duration = Duration::from_secs(4);

/// Below this delay the rate may grow, and above the next it is cut.
const CALM_DELAY: Duration = Duration::from_millis(20);
const TARGET_DELAY: Duration = Duration::from_millis(45);
/// A cut aims to drain the queue in this long.
const DRAIN_TIME: Duration = Duration::from_millis(400);
/// The share of the link that state returns to after a cut, and the least that a cut leaves it.
const HEADROOM: f64 = 0.85;
const DEEPEST_CUT: f64 = 0.25;
/// Each calm round adds this much to the growth of the next, up to a doubling.
const ACCELERATION: f64 = 0.01;
/// The most growth in a round while the rate is under each multiple of what the link last carried.
const GENTLE_GROWTH: [(f64, f64); 2] = [(1.2, 0.03), (3.0, 0.06)];
/// The weight of a calm round in the averages of jitter and of random loss.
const SMOOTHING: f64 = 1.0 / 16.0;

/// A delay that stays within this much for so many rounds after a cut is not a queue of ours.
const FLAT_DELAY: Duration = Duration::from_millis(20);
const FLAT_ROUNDS: u32 = 4;

/// A round this long had a stall in it. If the delay is then gone within this long and a round trip, the
/// link was not narrow: it had held its packets back, as TCP does after a loss.
const STALL: Duration = Duration::from_millis(300);

/// What one sending may take, in bits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Allowance {
    /// It is negative while earlier sendings are being paid for.
    pub(crate) credit: isize,
    /// What each sending adds to the credit.
    pub(crate) income: isize,
    /// What the last sending took, with its datagrams' headers.
    pub(crate) spent: usize,
}

/// How the connection's reliable streams are doing.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Streams {
    /// The bytes that the link has taken in all.
    pub(crate) taken: u64,
    /// Whether much more is waiting.
    pub(crate) is_busy: bool,
}

/// One interval of measurement.
#[derive(Debug, Default)]
struct Round {
    start: Duration,
    /// The least round trip, and when that datagram was sent.
    least: Option<(Duration, Duration)>,
    samples: u32,
    acked: u64,
    spent: u64,
    taken_before: u64,
    was_limited: bool,
}

/// A spell of high delay.
#[derive(Debug)]
struct Cut {
    since: Duration,
    /// The share of the link that is left to state: when the spell began, and now.
    first_share: f64,
    share: f64,
    /// The delay when it last changed, and the rounds since.
    delay: Duration,
    flat_rounds: u32,
    /// The rate before it, if it began with a stall.
    stalled_rate: Option<f64>,
}

/// What the link does to datagrams when it is not full.
#[derive(Debug, Default)]
struct Noise {
    /// How much the least round trip varies from round to round.
    jitter: Duration,
    last: Duration,
    /// The bytes of a round that are sent, and those that arrive.
    spent: f64,
    acked: f64,
}

impl Noise {
    fn observe(&mut self, round: &Round, round_trip: Duration) {
        // A queue that is building only ever lengthens it, so only falls count, twice each.
        let fall = std::mem::replace(&mut self.last, round_trip).saturating_sub(round_trip);
        self.jitter = self.jitter.mul_f64(1.0 - SMOOTHING) + fall.mul_f64(2.0 * SMOOTHING);
        self.spent += (round.spent as f64 - self.spent) * SMOOTHING;
        self.acked += (round.acked as f64 - self.acked) * SMOOTHING;
    }

    /// The share that random loss leaves.
    fn survival(&self) -> f64 {
        ((self.acked + 1.0) / (self.spent + 1.0)).clamp(0.5, 1.0)
    }
}

/// A token bucket whose rate a delay-based controller sets, after LEDBAT (RFC 6817).
#[derive(Debug)]
pub(crate) struct Budget {
    /// The seconds from one sending to the next.
    interval: f64,
    floor: f64,
    ceiling: f64,

    rate: f64,
    credit: f64,
    /// The bytes of the last sending.
    spent: usize,
    growth: f64,
    /// The rate before the last two rounds, and the share that the last cut found.
    earlier: [f64; 2],
    last_share: f64,
    round: Round,
    /// The least round trips of this window and of the last, and when this one ends.
    bases: [Duration; 2],
    window_ends: Duration,
    cut: Option<Cut>,
    noise: Noise,
}

impl Budget {
    /// A budget of at least `floor` bytes a second, and at most `cap` unless that is zero.
    pub(crate) fn new(interval: Duration, floor: usize, cap: usize) -> Self {
        let interval = interval.as_secs_f64();
        let cap = if cap == 0 { f64::INFINITY } else { cap as f64 };
        let ceiling = cap.min(MAX_BURST / interval);
        let floor = MIN_RATE.max(floor as f64).min(ceiling);
        Self {
            interval,
            floor,
            ceiling,
            rate: INITIAL_RATE.clamp(floor, ceiling),
            credit: 0.0,
            spent: 0,
            growth: 1.0,
            earlier: [ceiling; 2],
            last_share: 0.0,
            round: Round::default(),
            bases: [Duration::MAX; 2],
            window_ends: Duration::ZERO,
            cut: None,
            noise: Noise::default(),
        }
    }

    /// In bytes a second.
    pub(crate) fn rate(&self) -> u64 {
        self.rate as u64
    }

    /// A datagram of this size has arrived. If it was timed, `timing` is its round trip and when
    /// it was sent.
    pub(crate) fn handle_ack(&mut self, bytes: usize, timing: Option<(Duration, Duration)>) {
        self.round.acked += bytes as u64;
        self.round.samples += u32::from(timing.is_some());
        self.round.least = self.round.least.into_iter().chain(timing).min();
    }

    /// Starts a sending. While the client `is_silent`, it is sent only enough to notice its return.
    pub(crate) fn poll(&mut self, now: Duration, streams: Streams, is_silent: bool) -> Allowance {
        let elapsed = now - self.round.start;
        let has_samples = self.round.samples >= ROUND_SAMPLES;
        let is_over = elapsed >= if has_samples { ROUND } else { 5 * ROUND };
        if let Some((round_trip, sent)) = self.round.least.filter(|_| is_over) {
            let next = Round {
                start: now,
                taken_before: streams.taken,
                ..Round::default()
            };
            let round = std::mem::replace(&mut self.round, next);
            let taken = streams.taken.saturating_sub(round.taken_before);
            let bytes = (round.acked + taken) as f64 / self.noise.survival();
            let share = bytes / elapsed.as_secs_f64() / if streams.is_busy { 2.0 } else { 1.0 };
            let delay = round_trip - self.base(now, round_trip);
            let excess = delay.saturating_sub(2 * self.noise.jitter);
            if excess > TARGET_DELAY {
                let stalled_rate = (elapsed >= STALL).then_some(self.rate);
                self.back_off(now, (sent, round_trip), delay, (share, stalled_rate));
            } else if let Some(Cut {
                since,
                stalled_rate: Some(rate),
                ..
            }) = self.cut
                && now <= since + round_trip + STALL
            {
                (self.rate, self.cut) = (rate, None);
            } else {
                if self.cut.is_none() {
                    self.noise.observe(&round, round_trip);
                }
                let has_room = excess < CALM_DELAY || (streams.is_busy && self.rate < share);
                let rounds = elapsed.div_duration_f64(round_trip).min(1.0);
                self.recover(has_room, round.was_limited, rounds);
            }
            self.rate = self.rate.max(self.floor).min(self.ceiling);
        }
        let income = if is_silent { self.floor } else { self.rate } * self.interval;
        self.credit = (self.credit + income).min((2.0 * income).clamp(MIN_SAVINGS, MAX_BURST));
        Allowance {
            credit: (self.credit * 8.0) as isize,
            income: (income * 8.0) as isize,
            spent: self.spent * 8,
        }
    }

    /// Ends a sending, which `was_limited` if it left anything out.
    pub(crate) fn spend(&mut self, bytes: usize, was_limited: bool) {
        self.credit -= bytes as f64;
        self.spent = bytes;
        self.round.spent += bytes as u64;
        self.round.was_limited |= was_limited;
    }

    /// Spends credit on bytes that no acknowledgement will count, so that they say nothing of loss.
    pub(crate) fn reserve(&mut self, bytes: usize, was_limited: bool) {
        self.credit -= bytes as f64;
        self.round.was_limited |= was_limited;
    }

    fn base(&mut self, now: Duration, round_trip: Duration) -> Duration {
        if now >= self.window_ends {
            (self.bases, self.window_ends) = ([round_trip, self.bases[0]], now + BASE_WINDOW);
        }
        self.bases[0] = self.bases[0].min(round_trip);
        self.bases[0].min(self.bases[1])
    }

    fn back_off(
        &mut self,
        now: Duration,
        (sent, round_trip): (Duration, Duration),
        delay: Duration,
        (share, stalled_rate): (f64, Option<f64>),
    ) {
        let cut = self.cut.get_or_insert(Cut {
            since: now,
            first_share: share,
            share,
            delay,
            flat_rounds: 0,
            stalled_rate,
        });
        cut.share = cut.share.midpoint(share).min(share * 1.5);
        if sent >= cut.since && delay.abs_diff(cut.delay) < FLAT_DELAY {
            cut.flat_rounds += 1;
        } else {
            (cut.delay, cut.flat_rounds) = (delay, 0);
        }
        self.growth = 0.0;
        self.rate =
            cut.share * (1.0 - delay.div_duration_f64(DRAIN_TIME)).clamp(DEEPEST_CUT, HEADROOM);
        if cut.flat_rounds >= FLAT_ROUNDS {
            // The path itself has become longer.
            (self.bases, self.rate) = ([round_trip; 2], cut.first_share);
            self.cut = None;
        }
    }

    /// `rounds` is the part of a round trip that has gone by, since growth shows only after one.
    fn recover(&mut self, has_room: bool, was_limited: bool, rounds: f64) {
        let [oldest, last] = self.earlier;
        self.earlier = [last, self.rate];
        if let Some(cut) = self.cut.take() {
            (self.rate, self.last_share) = (self.rate.max(cut.share * HEADROOM), cut.share);
            self.earlier = [self.rate; 2];
        } else if has_room {
            self.growth = (self.growth + ACCELERATION).min(1.0);
            if was_limited {
                let is_under = |multiple: f64| self.rate < self.last_share * multiple;
                if let Some((_, most)) = GENTLE_GROWTH.into_iter().find(|it| is_under(it.0)) {
                    self.growth = self.growth.min(most);
                }
                self.rate *= 1.0 + self.growth * rounds;
            }
        } else if self.rate > oldest {
            // A queue may be forming, from growth that is only now showing.
            (self.rate, self.growth) = (oldest, self.growth / 2.0);
        }
    }
}
