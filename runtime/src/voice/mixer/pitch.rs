//! Shifts pitch by reading a delay line faster or slower than it is written.
//!
//! When the reader has drifted too far it jumps by a whole number of the voice's periods, and fades
//! across. That keeps a voice's level, which a phase vocoder of so short a delay does not.

use super::{Stereo, between};

/// The samples that are kept.
const LENGTH: usize = 2048;
/// The samples over which a jump fades.
const FADE: f32 = 240.0;

/// A jump is this long, a range that holds a multiple of the period of any voice above 75 Hz.
const SHORTEST_JUMP: usize = 256;
const LONGEST_JUMP: usize = 896;
/// A jump is judged on this many samples, and first on only every few of them.
const WINDOW: usize = 480;
const STRIDE: usize = 4;

/// A delay-line pitch shifter that splices at the best match of the waveform, as WSOLA does.
pub(super) struct PitchShifter {
    line: Box<[Stereo; LENGTH]>,
    newest: usize,
    /// How far behind the reader is, and how much further with each sample.
    delay: f32,
    drift: f32,
    /// The least delay, from which a fast reader cannot catch the writer up during a fade.
    nearest: f32,
    /// The last jump, and the share of the sound that is still read from before it.
    jump: f32,
    old_share: f32,
}

impl PitchShifter {
    /// It shifts by at most an octave.
    pub(super) fn new(semitones: f32) -> Self {
        let drift = 1.0 - (semitones / 12.0).exp2();
        let nearest = 2.0 + FADE * (-drift).max(0.0);
        Self {
            line: Box::new([[0.0; 2]; LENGTH]),
            newest: 0,
            delay: nearest,
            drift,
            nearest,
            jump: 0.0,
            old_share: 0.0,
        }
    }

    pub(super) fn tick(&mut self, input: Stereo) -> Stereo {
        self.newest = (self.newest + 1) % LENGTH;
        self.line[self.newest] = input;
        self.delay += self.drift;
        if !(self.nearest..=self.nearest + LONGEST_JUMP as f32).contains(&self.delay) {
            self.jump = self.best_jump() as f32;
            self.delay += self.jump;
            self.old_share = 1.0;
        }
        self.old_share = (self.old_share - 1.0 / FADE).max(0.0);
        let (new, old) = (self.read(self.delay), self.read(self.delay - self.jump));
        between(new, old, self.old_share)
    }

    /// The jump back into range after which the sound is most like that before it.
    fn best_jump(&self) -> isize {
        let (here, direction) = (self.delay as usize, -self.drift.signum() as isize);
        let middle = |delay| self.at(delay).iter().sum::<f32>();
        let likeness = |length: usize| {
            let there = here.saturating_add_signed(direction * length as isize);
            let (mut shared, mut power) = (0.0, f32::MIN_POSITIVE);
            for back in (0..WINDOW).step_by(STRIDE) {
                shared += middle(here + back) * middle(there + back);
                power += middle(there + back).powi(2);
            }
            shared / power.sqrt()
        };
        let best = |least: usize, most: usize, stride| {
            let lengths = (least.max(SHORTEST_JUMP)..=most.min(LONGEST_JUMP)).step_by(stride);
            let judged = lengths.map(|length| (length, likeness(length)));
            (judged.max_by(|a, b| a.1.total_cmp(&b.1))).map_or(SHORTEST_JUMP, |best| best.0)
        };
        let rough = best(SHORTEST_JUMP, LONGEST_JUMP, STRIDE);
        direction * best(rough - STRIDE, rough + STRIDE, 1) as isize
    }

    fn at(&self, delay: usize) -> Stereo {
        self.line[self.newest.wrapping_sub(delay) % LENGTH]
    }

    fn read(&self, delay: f32) -> Stereo {
        let whole = delay as usize;
        between(self.at(whole), self.at(whole + 1), delay.fract())
    }
}
