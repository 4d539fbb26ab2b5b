//! Brings speech to a steady level, and leaves silence alone.

use std::collections::VecDeque;

use super::Microphone;
use crate::voice::opus::{FRAME, Frame, amplitude, ramp, tame};

/// The amplitude that speech is brought to: -20 dB.
const TARGET: f32 = 0.1;
/// +24 dB.
const MAX_GAIN: f32 = 15.848;
/// No frame is raised to more than this many times the target, however quiet the speech before it.
const MAX_OVERSHOOT: f32 = 3.0;
/// No peak is raised above this.
const CEILING: f32 = 0.95;
/// Nothing quieter is speech: -60 dB.
const SILENCE: f32 = 0.001;
/// Speech is at least this many times the room's noise: 10 dB.
const ABOVE_NOISE: f32 = 3.16;
/// The room's noise is the quietest of this many frames.
const NOISE_FRAMES: usize = 150;
/// The level of speech is the mean power of about this many frames of it.
const SPEECH_FRAMES: f32 = 150.0;
/// The gain holds through a gap of this many frames, such as one inside a word.
const HOLD_FRAMES: u32 = 10;
/// How much of its gain a longer gap keeps from one frame to the next.
const RELEASE: f32 = 0.7;
/// How fast the gain recovers from a peak, in a frame.
const RECOVERY: f32 = 1.06;

/// Automatic gain control, with a noise-floor tracker and a peak limiter.
#[derive(Default)]
pub(super) struct Leveller {
    levels: VecDeque<f32>,
    speech_power: f32,
    speech_frames: f32,
    hold: u32,
    automatic: f32,
    /// The share of the gain that a recent peak has taken away.
    ducked: f32,
    /// The whole gain at the end of the last frame.
    applied: Option<f32>,
}

impl Leveller {
    /// Applies the gains, and returns the frame's amplitude before them.
    pub(super) fn process(&mut self, frame: &mut Frame, settings: &Microphone) -> f32 {
        let level = (frame.iter().map(|x| x * x).sum::<f32>() / FRAME as f32).sqrt();
        self.follow(level);
        let mut gain = match settings.gain_db {
            decibels if decibels.is_nan() => 1.0,
            decibels => amplitude(decibels.clamp(-120.0, 60.0)),
        };
        if settings.auto_gain {
            gain *= self.automatic;
        }
        let peak = frame.iter().fold(0.0, |peak, x| x.abs().max(peak));
        let most = CEILING / peak.max(f32::MIN_POSITIVE);
        let share = ((1.0 - self.ducked) * RECOVERY).min(most / gain).min(1.0);
        self.ducked = 1.0 - share;
        gain *= share;
        let before = self.applied.replace(gain).unwrap_or(gain);
        ramp(frame, before.min(most), gain);
        frame.iter_mut().for_each(|sample| *sample = tame(*sample));
        level
    }

    fn follow(&mut self, level: f32) {
        if self.levels.len() == NOISE_FRAMES {
            self.levels.pop_front();
        }
        self.levels.push_back(level);
        let noise = self.levels.iter().copied().fold(level, f32::min);
        self.hold = self.hold.saturating_sub(1);
        if level > (noise * ABOVE_NOISE).clamp(SILENCE, TARGET) {
            self.speech_frames = (self.speech_frames + 1.0).min(SPEECH_FRAMES);
            self.speech_power += (level * level - self.speech_power) / self.speech_frames;
            self.hold = HOLD_FRAMES;
        }
        let wanted = match self.speech_power.sqrt() {
            0.0 => 1.0,
            speech => (TARGET / speech).min(MAX_GAIN),
        };
        self.automatic = if self.hold > 0 {
            wanted.min(TARGET * MAX_OVERSHOOT / level.max(SILENCE))
        } else {
            (self.automatic * RELEASE).max(wanted.min(1.0))
        };
    }
}
