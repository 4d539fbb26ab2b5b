//! The settings of a match, which the server chooses and sends to its players.

use std::{ops::RangeInclusive, time::Duration};

use super::MatchError;
use crate::rollback;

pub(super) const MAX_PLAYERS: usize = 8;
const MAX_ORDER_BYTES: u32 = 4096;
const MAX_ORDERS: u32 = 32;
pub(super) const WIDEST_ORDER_LIMITS: OrderLimits = (MAX_ORDERS, MAX_ORDER_BYTES);
/// The least log that is kept. It covers the states that a paused match can step back to.
pub(super) const MIN_LOG_FRAMES: u32 = 1500;

/// The most orders of one slot in a frame, and the most bytes of each.
pub(super) type OrderLimits = (u32, u32);

/// The settings of a match. Start from [`rollback`](Self::rollback), [`lockstep`](Self::lockstep)
/// or [`turns`](Self::turns), and change what you need.
///
/// A setting that is out of range is an error when the match is started, or from
/// [`check`](Self::check).
///
/// ```
/// # use tickwire::prelude::*;
/// assert!(MatchConfig::rollback().players(4).input_delay(3).check().is_ok());
/// let error = MatchConfig::rollback().input_delay(31).check().unwrap_err();
/// assert_eq!(error.to_string(), "`input_delay` is 31, and must be from 0 to 30");
/// ```
#[rollback]
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct MatchConfig {
    is_lockstep: bool,
    turn: Option<Duration>,
    pub(super) players: usize,
    frame_rate: u32,
    pub(super) input_delay: u32,
    max_input_delay: Option<u32>,
    order_delay: Option<u32>,
    pub(super) prediction_window: u32,
    pub(super) catch_up_after: u32,
    pub(super) hash_interval: u32,
    pub(super) max_input_lead: u32,
    pub(super) log_frames: u32,
    pub(super) resync_after: Duration,
    pub(super) input_timeout: Option<Duration>,
    pub(super) abandon_after: Duration,
    pub(super) order_bytes: u32,
    pub(super) orders_per_frame: u32,
    pub(super) stretches: bool,
    pub(super) stretch_percent: u32,
    pub(super) stretch_limit: Duration,
    pub(super) stretch_period: Duration,
    pub(super) simulates: bool,
    pub(super) seed: Option<u64>,
}

/// [`MatchConfig::rollback`].
impl Default for MatchConfig {
    fn default() -> Self {
        Self::rollback()
    }
}

impl MatchConfig {
    /// Each peer guesses the inputs that it lacks, and runs frames again when it was wrong.
    pub fn rollback() -> Self {
        Self {
            is_lockstep: false,
            turn: None,
            players: 2,
            frame_rate: 60,
            input_delay: 2,
            max_input_delay: None,
            order_delay: None,
            prediction_window: 8,
            catch_up_after: 30,
            hash_interval: 30,
            max_input_lead: 120,
            log_frames: 36_000,
            resync_after: Duration::from_secs(2),
            input_timeout: None,
            abandon_after: Duration::from_secs(30),
            order_bytes: 1024,
            orders_per_frame: 4,
            stretches: false,
            stretch_percent: 120,
            stretch_limit: Duration::from_millis(500),
            stretch_period: Duration::from_secs(1),
            simulates: true,
            seed: None,
        }
    }

    /// Each peer waits for every input. Give it an input delay that covers the link's.
    pub fn lockstep() -> Self {
        Self {
            is_lockstep: true,
            prediction_window: 0,
            ..Self::rollback()
        }
    }

    /// Lockstep in which each frame is a turn of this length, from 50 ms to 1 s.
    pub fn turns(length: Duration) -> Self {
        Self {
            turn: Some(length),
            ..Self::lockstep()
        }
    }

    /// How many slots there are, from 1 to 8. The default is 2.
    pub fn players(mut self, count: usize) -> Self {
        self.players = count;
        self
    }

    /// Frames a second, from 10 to 120. The default is 60. A match of turns ignores it.
    pub fn frame_rate(mut self, rate: u32) -> Self {
        self.frame_rate = rate;
        self
    }

    /// How many frames pass before an input takes effect, from 0 to 30, or how many turns, from 1 to
    /// 10. The default is 2.
    pub fn input_delay(mut self, frames: u32) -> Self {
        self.input_delay = frames;
        self
    }

    /// Lets the server raise the input delay up to this as the match starts, by as much as the two
    /// slowest players need not to stall. The order delay rises with it. By default it stays as set.
    pub fn max_input_delay(mut self, frames: u32) -> Self {
        self.max_input_delay = Some(frames);
        self
    }

    /// The delay of an order: from the input delay, which is the default, to 120 frames or 10 turns.
    pub fn order_delay(mut self, frames: u32) -> Self {
        self.order_delay = Some(frames);
        self
    }

    /// How many frames a peer may guess before it stalls, from 0 to 30. The default is 8. In lockstep
    /// it is 0.
    pub fn prediction_window(mut self, frames: u32) -> Self {
        self.prediction_window = frames;
        self
    }

    /// A peer that is more frames behind than this catches up at once, without effects. It is from 4
    /// to 600, and the default is 30.
    pub fn catch_up_after(mut self, frames: u32) -> Self {
        self.catch_up_after = frames;
        self
    }

    /// How many confirmed frames lie between two hashes, up to 3,600. The default is 30, and 0 is off.
    pub fn hash_interval(mut self, frames: u32) -> Self {
        self.hash_interval = frames;
        self
    }

    /// The server refuses inputs that are more frames than this ahead of the slowest player or of its
    /// own clock. It is from 64 to 600, and the default is 120.
    pub fn max_input_lead(mut self, frames: u32) -> Self {
        self.max_input_lead = frames;
        self
    }

    /// How many frames of inputs are kept, from 1,500 to 216,000. The default is 36,000.
    pub fn log_frames(mut self, frames: u32) -> Self {
        self.log_frames = frames;
        self
    }

    /// Inputs that have gone unanswered for this long are sent again on the reliable stream. It is
    /// from 100 ms to 60 s, and the default is 2 s.
    pub fn resync_after(mut self, silence: Duration) -> Self {
        self.resync_after = silence;
        self
    }

    /// A player whom the others have waited for this long has left. It is from 100 ms to 10 minutes.
    /// The default is 30 s.
    pub fn input_timeout(mut self, timeout: Duration) -> Self {
        self.input_timeout = Some(timeout);
        self
    }

    /// How long a match with no players waits for one to return, up to an hour. The default is 30 s.
    pub fn abandon_after(mut self, time: Duration) -> Self {
        self.abandon_after = time;
        self
    }

    /// The largest encoded order, from 1 to 4,096 bytes. The default is 1,024.
    pub fn order_bytes(mut self, bytes: u32) -> Self {
        self.order_bytes = bytes;
        self
    }

    /// The most orders of one player in one frame, from 1 to 32. The default is 4. More wait their turn.
    pub fn orders_per_frame(mut self, count: u32) -> Self {
        self.orders_per_frame = count;
        self
    }

    /// Whether a turn stretches to cover the slowest player's round trip.
    /// The game then runs slower; `cx.dt()` stays the same. It is off by default.
    pub fn stretch_turns(mut self, stretches: bool) -> Self {
        self.stretches = stretches;
        self
    }

    /// How many times that round trip a stretched turn lasts, to a hundredth, from 0.25 to 4. The default is 1.2.
    pub fn stretch_factor(mut self, factor: f64) -> Self {
        self.stretch_percent = (factor * 100.0).round() as u32;
        self
    }

    /// The longest that a turn stretches to, from 50 ms to 1 s. The default is 500 ms.
    pub fn stretch_limit(mut self, time: Duration) -> Self {
        self.stretch_limit = time;
        self
    }

    /// How often a turn's length is judged, from 100 ms to a minute. The default is 1 s.
    pub fn stretch_period(mut self, time: Duration) -> Self {
        self.stretch_period = time;
        self
    }

    /// Whether the server runs the match too, as it does by default. If not, it only relays, and goes
    /// by the majority of the players for hashes and the outcome.
    pub fn simulate_on_server(mut self, simulates: bool) -> Self {
        self.simulates = simulates;
        self
    }

    /// Fixes the seed of `cx.random()`. By default each match draws one from the session's seed, which
    /// is random unless it was configured.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// Checks every setting.
    ///
    /// # Errors
    ///
    /// The first setting that is out of range, with its range.
    pub fn check(&self) -> Result<(), MatchError> {
        let count = |name, value: u32, range| within(name, value.into(), range, "");
        let time = |name, time: Duration, range| {
            let millis = time.as_millis().try_into().unwrap_or(u64::MAX);
            within(name, millis, range, " ms")
        };
        within("players", self.players as u64, 1..=MAX_PLAYERS as u32, "")?;
        count("frame_rate", self.frame_rate, 10..=120)?;
        let (least, most, most_for_orders) = match self.turn {
            Some(turn) => time("turns", turn, 50..=1000).map(|()| (1, 10, 10))?,
            None => (0, 30, 120),
        };
        let delay = self.input_delay;
        count("input_delay", delay, least..=most)?;
        if let Some(max_delay) = self.max_input_delay {
            count("max_input_delay", max_delay, delay..=most)?;
        }
        count("order_delay", self.order_frames(), delay..=most_for_orders)?;
        let max_window = if self.is_lockstep { 0 } else { 30 };
        count("prediction_window", self.prediction_window, 0..=max_window)?;
        count("catch_up_after", self.catch_up_after, 4..=600)?;
        count("hash_interval", self.hash_interval, 0..=3600)?;
        count("max_input_lead", self.max_input_lead, 64..=600)?;
        count("log_frames", self.log_frames, MIN_LOG_FRAMES..=216_000)?;
        time("resync_after", self.resync_after, 100..=60_000)?;
        if let Some(timeout) = self.input_timeout {
            time("input_timeout", timeout, 100..=600_000)?;
        }
        time("abandon_after", self.abandon_after, 0..=3_600_000)?;
        within("stretch_factor", self.stretch_percent.into(), 25..=400, "%")?;
        time("stretch_limit", self.stretch_limit, 50..=1000)?;
        time("stretch_period", self.stretch_period, 100..=60_000)?;
        count("order_bytes", self.order_bytes, 1..=MAX_ORDER_BYTES)?;
        count("orders_per_frame", self.orders_per_frame, 1..=MAX_ORDERS)
    }

    /// Raises the delays, as far as allowed, until an input that takes `transit` stalls nobody.
    pub(super) fn cover(&mut self, transit: Duration) {
        let needed = (self.frames_in(transit) as u32).saturating_sub(self.prediction_window);
        let most = self.max_input_delay.unwrap_or(self.input_delay);
        self.input_delay = needed.clamp(self.input_delay, most);
        self.order_delay = self.order_delay.map(|delay| delay.max(self.input_delay));
    }

    /// Every peer keeps its recent states at the multiples of this.
    pub(super) fn keyframe_interval(&self) -> u64 {
        self.frames_in(Duration::from_secs(1))
    }

    pub(super) fn order_frames(&self) -> u32 {
        self.order_delay.unwrap_or(self.input_delay)
    }

    pub(super) fn order_limits(&self) -> OrderLimits {
        (self.orders_per_frame, self.order_bytes)
    }

    pub(super) fn has_turns(&self) -> bool {
        self.turn.is_some()
    }

    /// The length of a frame that has not stretched.
    pub(super) fn frame_time(&self) -> Duration {
        (self.turn).unwrap_or_else(|| Duration::from_secs(1) / self.frame_rate)
    }

    /// The same in seconds, as the rules see it.
    pub(super) fn dt(&self) -> f32 {
        (self.turn).map_or(1.0 / self.frame_rate as f32, |turn| {
            turn.as_micros() as f32 / 1e6
        })
    }

    /// How many frames it takes to cover `time`.
    pub(super) fn frames_in(&self, time: Duration) -> u64 {
        (time.div_duration_f64(self.frame_time()) - 1e-3).ceil() as u64
    }
}

fn within(
    name: &'static str,
    value: u64,
    range: RangeInclusive<u32>,
    unit: &'static str,
) -> Result<(), MatchError> {
    let (min, max) = (u64::from(*range.start()), u64::from(*range.end()));
    if (min..=max).contains(&value) {
        return Ok(());
    }
    Err(MatchError::Setting {
        name,
        value,
        min,
        max,
        unit,
    })
}
