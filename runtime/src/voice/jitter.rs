//! One speaker's jitter buffer, which turns frames that come unevenly into steady sound.
//!
//! It runs on the audio thread, and its only clock is the count of samples that it has given out.
//! So the link's jitter, both games' frame rates, the device's block size and the drift between two
//! sound cards all show as one thing, and need one cure. In samples:
//!
//! - a frame's *transit* is the clock when it arrived, less its place in the speaker's stream;
//! - the *delay* is the clock, less the place that is being played;
//! - so a frame waits `delay - transit`, and is late if that is negative.
//!
//! The delay follows the slowest recent transit. It jumps in a pause, and during speech it moves by
//! playing slightly fast or slow.

mod feed;
mod transits;

use std::sync::{Arc, atomic::Ordering::Relaxed};

use rtrb::Consumer;

pub(super) use self::feed::Feed;
pub use self::feed::SpeakerStats;
use self::{
    feed::{Arrival, Shared},
    transits::Transits,
};
use super::opus::{Decoder, FRAME, Frame, RATE, ramp};

const MS: i64 = RATE as i64 / 1000;
const STEP: i64 = FRAME as i64;
/// The frames that can wait, which is more than the widest cushion.
const SLOTS: usize = 128;
/// The cushion of a speaker about whose link nothing is known yet.
const FIRST_CUSHION: i64 = 10 * MS;
/// How long the slowest frame should wait.
const MARGIN: i64 = 5 * MS;
/// A delay that is no more than this too long is left alone, so steady links play at true speed.
const TOLERANCE: i64 = 7 * MS;
/// The speed changes by enough to mend the delay in this long, up to the next limit.
const MENDING_TIME: f32 = 400.0 * MS as f32;
/// Half a semitone.
const MAX_SPEED_CHANGE: f32 = 0.03;
/// Missing frames are concealed at full level for this many, and then fade out by the next.
const FULL_CONCEALMENT: u32 = 6;
const MAX_CONCEALMENT: u32 = 12;
/// A device that asks for longer blocks than this gets no more cushion for it.
const MAX_BLOCK: i64 = 250 * MS;

/// An adaptive jitter buffer, with packet-loss concealment and variable-speed playout.
pub(super) struct JitterBuffer {
    arrivals: Consumer<Arrival>,
    shared: Arc<Shared>,
    slots: Vec<Option<Arrival>>,
    transits: Transits,
    decoder: Decoder,
    clock: i64,
    /// The longest that a frame may wait.
    max_wait: i64,
    /// The number of the newest frame that has come, and of the next to be played.
    newest: i64,
    cursor: i64,
    /// The frame being played, and how much of it has been.
    frame: Frame,
    played: usize,
    /// The frames in a row that were missing. At the most, the speaker is silent.
    missing: u32,
    /// The gain at the end of the frame being played.
    gain: f32,
    /// Whether the frame being played is silence, after the end of all sound.
    is_drained: bool,
    is_mending: bool,
    speed: f32,
    /// The samples around the point being played, and how far it is from the second to the third.
    taps: [f32; 4],
    phase: f32,
}

impl JitterBuffer {
    pub(super) fn new() -> (Feed, Self) {
        let (feed, arrivals, shared) = Feed::new();
        let buffer = Self {
            arrivals,
            shared,
            slots: vec![None; SLOTS],
            transits: Transits::default(),
            decoder: Decoder::new(),
            clock: 0,
            max_wait: 0,
            newest: -1,
            cursor: 0,
            frame: [0.0; FRAME],
            played: FRAME,
            missing: MAX_CONCEALMENT,
            gain: 0.0,
            is_drained: true,
            is_mending: false,
            speed: 1.0,
            taps: [0.0; 4],
            phase: 0.0,
        };
        (feed, buffer)
    }

    /// Whether the session has let go of this speaker.
    pub(super) fn is_abandoned(&self) -> bool {
        self.arrivals.is_abandoned()
    }

    /// Whether it has nothing to play.
    pub(super) fn is_idle(&self) -> bool {
        self.missing >= MAX_CONCEALMENT && self.cursor > self.newest && self.is_drained
    }

    /// Takes the frames that have come, before `block` samples are asked for at one go.
    pub(super) fn receive(&mut self, block: usize) {
        // Frames that come during a block are not seen until its end, which is no fault of the link.
        let block = (block as i64).min(MAX_BLOCK);
        self.max_wait = i64::from(self.shared.max_cushion.load(Relaxed)) + (block - STEP).max(0);
        let count = self.arrivals.slots();
        // A full queue has not been read for a long time, and holds only the start of that time.
        let is_stale = count == self.arrivals.buffer().capacity();
        for _ in 0..count {
            if let Ok(arrival) = self.arrivals.pop()
                && !is_stale
            {
                self.accept(arrival);
            }
        }
        if let Some(quickest) = self.transits.quickest().filter(|_| !self.is_idle()) {
            let cushion = (self.delay() - quickest).clamp(0, self.max_wait);
            self.shared.cushion.store(cushion as u32, Relaxed);
        }
    }

    /// Gives the next samples.
    pub(super) fn play(&mut self, out: &mut [f32]) {
        if self.is_idle() {
            let played = self.played + out.len();
            self.cursor += (played / FRAME) as i64;
            self.played = played % FRAME;
            self.clock += out.len() as i64;
            return out.fill(0.0);
        }
        self.steer();
        for sample in out {
            // A Catmull-Rom spline, which is exact while the phase is zero.
            let ([a, b, c, d], t) = (self.taps, self.phase);
            let bend = 2.0 * a - 5.0 * b + 4.0 * c - d + t * (3.0 * (b - c) + d - a);
            *sample = b + 0.5 * t * (c - a + t * bend);
            self.phase += self.speed;
            while self.phase >= 1.0 {
                self.phase -= 1.0;
                let [_, b, c, d] = self.taps;
                self.taps = [b, c, d, self.next_sample()];
            }
            self.clock += 1;
        }
    }

    fn delay(&self) -> i64 {
        self.clock - (self.cursor * STEP - (FRAME - self.played) as i64)
    }

    /// The delay that would have had every recent frame in time, as far as the limit allows.
    fn wanted_delay(&self) -> Option<i64> {
        let limit = self.transits.quickest()? + self.max_wait - TOLERANCE;
        Some((self.transits.slowest()? + MARGIN).min(limit))
    }

    fn accept(&mut self, arrival: Arrival) {
        let number = i64::from(arrival.number);
        let slot = arrival.number as usize % SLOTS;
        let is_known = self.slots[slot].is_some_and(|old| old.number == arrival.number);
        if is_known || number <= self.newest - SLOTS as i64 {
            return;
        }
        let transit = self.clock - number * STEP;
        if number > self.newest && self.is_idle() {
            self.start(transit);
        }
        self.transits.record(transit);
        self.slots[slot] = Some(arrival);
        if number < self.cursor && number <= self.newest {
            self.shared.late.fetch_add(1, Relaxed);
        } else if number < self.cursor {
            // Nothing after it has been played, so it can still be: the delay grows instead.
            self.cursor = number;
        }
        self.newest = self.newest.max(number);
        let excess = self.delay() - transit - self.max_wait;
        if excess > 0 {
            let skipped = (excess + STEP - 1) / STEP;
            self.cursor += skipped;
            (self.shared.late).fetch_add(skipped.min(SLOTS as i64) as u64, Relaxed);
        }
    }

    /// Sets the delay for speech that begins after a pause, when a jump cannot be heard.
    fn start(&mut self, transit: i64) {
        let delay = match (self.transits.quickest(), self.wanted_delay()) {
            (Some(quickest), Some(wanted)) if (transit - quickest).abs() <= self.max_wait => {
                let kept =
                    Some(self.delay()).filter(|now| (0..=TOLERANCE).contains(&(now - wanted)));
                (kept.unwrap_or(wanted)).clamp(transit + MARGIN, transit + self.max_wait)
            }
            // The route has changed, or the speaker's clock stopped. The jitter may well be the same.
            (Some(quickest), Some(wanted)) => {
                self.transits.shift(transit - quickest);
                transit + (wanted - quickest).max(MARGIN)
            }
            _ => transit + FIRST_CUSHION,
        };
        let place = self.clock - delay;
        self.cursor = place.div_euclid(STEP) + 1;
        self.played = place.rem_euclid(STEP) as usize;
        (self.taps, self.phase, self.is_mending) = ([0.0; 4], 0.0, false);
    }

    fn steer(&mut self) {
        let excess = self
            .wanted_delay()
            .map_or(0, |wanted| self.delay() - wanted);
        if !(0..=TOLERANCE).contains(&excess) {
            self.is_mending = true;
        } else if (MS..=2 * MS).contains(&excess) {
            self.is_mending = false;
        }
        let change = (excess - 3 * MS / 2) as f32 / MENDING_TIME;
        self.speed = match self.is_mending {
            true => 1.0 + change.clamp(-MAX_SPEED_CHANGE, MAX_SPEED_CHANGE),
            false => 1.0,
        };
    }

    fn next_sample(&mut self) -> f32 {
        if self.played == FRAME {
            self.next_frame();
        }
        self.played += 1;
        self.frame[self.played - 1]
    }

    fn next_frame(&mut self) {
        let number = self.cursor;
        (self.cursor, self.played) = (number + 1, 0);
        let was_silent = self.missing >= MAX_CONCEALMENT;
        self.is_drained = false;
        let slot = &self.slots[number.rem_euclid(SLOTS as i64) as usize];
        if let Some(arrival) = slot.as_ref().filter(|it| i64::from(it.number) == number) {
            if was_silent {
                self.decoder.reset();
            }
            if self.decoder.decode(&arrival.coded, &mut self.frame) {
                self.shared.played.fetch_add(1, Relaxed);
                (self.shared.recovered).fetch_add(arrival.is_repeat.into(), Relaxed);
                self.missing = if arrival.ends { MAX_CONCEALMENT } else { 0 };
                return self.fade_to(if arrival.ends { 0.0 } else { 1.0 });
            }
        }
        if was_silent {
            self.is_drained = true;
            return self.frame.fill(0.0);
        }
        self.missing += 1;
        self.shared.concealed.fetch_add(1, Relaxed);
        self.decoder.conceal(&mut self.frame);
        let left = (MAX_CONCEALMENT - self.missing) as f32;
        self.fade_to((left / (MAX_CONCEALMENT - FULL_CONCEALMENT) as f32).min(1.0));
    }

    fn fade_to(&mut self, gain: f32) {
        ramp(&mut self.frame, self.gain, gain);
        self.gain = gain;
    }
}
