//! A match's clock, which keeps every player equally far ahead of the inputs that it has.
//!
//! A player's *lag* is its frame less the mean end of the others' tracks. With `n` players on like
//! links, one who is `x` frames ahead of the rest has a lag greater by `x`, and each of the rest one
//! less by `x / (n - 1)`. So `x = (own lag - others' mean lag) * (n - 1) / n`, and no round trip need
//! be known. The one ahead slows down. Were the one behind to hurry too, both would cross a frame's
//! edge at once, and swap places for ever.

use std::time::Duration;

use crate::wire::Malformed;

/// The frames over which the lag is averaged.
const SMOOTHING: f64 = 20.0;
/// An advantage under this many frames is left alone.
const TOLERANCE: f32 = 0.4;
/// A player this many frames behind does hurry.
const FAR_BEHIND: f32 = 2.0;
/// The frames over which an advantage is given up.
const CORRECTION: f32 = 60.0;
/// The most that the clock's speed is changed by.
const MAX_SLEW: f32 = 0.1;
/// After a longer gap between updates, the others have probably stalled.
const HITCH: Duration = Duration::from_millis(100);
/// The most time that one update makes up for.
const MAX_ELAPSED: Duration = Duration::from_millis(250);
const MAX_WAIT: Duration = Duration::from_secs(1);

/// GGPO-style time synchronisation: a frame clock that slews to give up its frame advantage.
pub(super) struct Pace {
    pub(super) frame_time: Duration,
    /// Frame `f` is due when this reaches `f + 1`.
    position: f64,
    updated_at: Duration,
    pub(super) lag: Option<f32>,
    pub(super) others_lag: Option<f32>,
}

impl Pace {
    /// It starts half way through a frame, so that updates at the frame rate each run one.
    pub(super) fn new(
        frame: u64,
        frame_time: Duration,
        wait: Duration,
        now: Duration,
    ) -> Result<Self, Malformed> {
        let frame_time = checked(frame_time)?;
        let wait = wait.min(MAX_WAIT).div_duration_f64(frame_time).round();
        Ok(Self {
            frame_time,
            position: frame as f64 + 0.5 - wait,
            updated_at: now,
            lag: None,
            others_lag: None,
        })
    }

    pub(super) fn set_frame_time(&mut self, frame_time: Duration) -> Result<(), Malformed> {
        self.frame_time = checked(frame_time)?;
        Ok(())
    }

    /// How many frames this player is ahead of the others.
    pub(super) fn advantage(&self, players: usize) -> f32 {
        let share = 1.0 - 1.0 / players as f32;
        (self.lag.zip(self.others_lag)).map_or(0.0, |(own, others)| (own - others) * share)
    }

    /// The speed of a player's clock.
    pub(super) fn steer(&self, players: usize) -> f32 {
        match self.advantage(players) {
            ahead if (-FAR_BEHIND..=TOLERANCE).contains(&ahead) => 1.0,
            ahead => 1.0 - (ahead / CORRECTION).clamp(-MAX_SLEW, MAX_SLEW),
        }
    }

    /// The speed of a spectator's clock.
    pub(super) fn follow(is_behind: bool) -> f32 {
        if is_behind { 1.0 + MAX_SLEW } else { 1.0 }
    }

    /// Moves the clock on. Returns the frames of real time that have passed.
    pub(super) fn advance(&mut self, now: Duration, speed: f32, others_end: Option<f64>) -> f64 {
        let elapsed = now.saturating_sub(std::mem::replace(&mut self.updated_at, now));
        let counted = elapsed.min(MAX_ELAPSED.max(self.frame_time * 2));
        let frames = counted.div_duration_f64(self.frame_time);
        let mut step = frames * f64::from(speed);
        if let (true, Some((end, lag))) = (elapsed > HITCH, others_end.zip(self.lag)) {
            step = step.min((end + f64::from(lag) + 1.0 - self.position).max(1.0));
        }
        self.position += step;
        frames
    }

    pub(super) fn is_due(&self, frame: u64) -> bool {
        self.position >= frame as f64 + 1.0
    }

    /// Time spent waiting at a frame is lost, all but one frame of it.
    pub(super) fn wait_at(&mut self, frame: u64) {
        let excess = (self.position - (frame as f64 + 1.0)).floor();
        self.position -= excess.max(0.0);
    }

    pub(super) fn jump(&mut self, frame: u64) {
        self.position = frame as f64 + 0.5;
    }

    /// Takes a sample of the lag, which has held for `frames`.
    pub(super) fn observe(&mut self, sample: Option<f64>, frames: f64) {
        let weight = (frames / SMOOTHING).min(1.0) as f32;
        self.lag = sample.map(|sample| {
            let lag = self.lag.unwrap_or(sample as f32);
            lag + (sample as f32 - lag) * weight
        });
    }

    pub(super) fn fraction(&self, frame: u64) -> f32 {
        (self.position - frame as f64).clamp(0.0, 1.0) as f32
    }
}

fn checked(frame_time: Duration) -> Result<Duration, Malformed> {
    let is_valid = (Duration::from_millis(8)..=Duration::from_secs(1)).contains(&frame_time);
    is_valid
        .then_some(frame_time)
        .ok_or(Malformed("a frame's length is out of range"))
}
