//! Tracks, and their effects. The signal processing is fundsp's, which has no pitch shifter.

use std::f32::consts::FRAC_1_SQRT_2;

use fundsp::prelude32::{
    An, AudioNode, Tanh, U1, chorus, highshelf_hz, lowpole_hz, lowshelf_hz, reverb3_stereo, shape,
};

use super::{Stereo, between, pitch::PitchShifter};
use crate::voice::opus::{RATE, amplitude};

/// fundsp's reverb rings this many times longer than it is asked to.
const REVERB_STRETCH: f32 = 2.1;
/// Distortion leaves a peak of this height as it is, so speech stays about as loud.
const NOMINAL_PEAK: f32 = 0.2;
/// Sound below this is silence: -120 dB.
const QUIET: f32 = 1e-6;
/// Effects that have taken and given only silence for this many samples are not run.
const REST_AFTER: u32 = RATE / 2;

/// A change to the sound of a [`Track`]. A value outside its range is clamped.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Effect {
    /// Makes a voice higher or lower, at the same pace. It delays the track by about 12 ms.
    PitchShift {
        /// From -12 to 12.
        semitones: f32,
    },
    /// Rounds off the peaks, as an overdriven amplifier does.
    Distortion {
        /// How hard, from 0 to 48 decibels.
        drive_db: f32,
    },
    /// Adds wavering copies of the voice.
    Chorus {
        /// How fast they waver, from 0.01 to 10 times a second.
        rate_hz: f32,
        /// The effect's share of the sound, from 0 to 1.
        mix: f32,
    },
    /// Raises or lowers what is below a frequency.
    LowShelf {
        /// From 20 to 20,000.
        hertz: f32,
        /// From -48 to 24.
        gain_db: f32,
    },
    /// Raises or lowers what is above a frequency.
    HighShelf {
        /// From 20 to 20,000.
        hertz: f32,
        /// From -48 to 24.
        gain_db: f32,
    },
    /// The sound of a room.
    Reverb {
        /// About how long it takes to die away by 60 dB, from 0.5 to 30.
        seconds: f32,
        /// The room's share of the sound, from 0 to 1. A track that takes sends wants 1.
        mix: f32,
    },
}

impl Effect {
    /// The effect with each value in its range. NaN counts as zero.
    pub(in crate::voice) fn clamped(mut self) -> Self {
        let limit = |value: &mut f32, least, most| {
            *value = if value.is_nan() { 0.0 } else { *value }.clamp(least, most);
        };
        match &mut self {
            Self::PitchShift { semitones } => limit(semitones, -12.0, 12.0),
            Self::Distortion { drive_db } => limit(drive_db, 0.0, 48.0),
            Self::Chorus { rate_hz, mix } => {
                limit(rate_hz, 0.01, 10.0);
                limit(mix, 0.0, 1.0);
            }
            Self::LowShelf { hertz, gain_db } | Self::HighShelf { hertz, gain_db } => {
                limit(hertz, 20.0, 20_000.0);
                limit(gain_db, -48.0, 24.0);
            }
            Self::Reverb { seconds, mix } => {
                limit(seconds, 0.5, 30.0);
                limit(mix, 0.0, 1.0);
            }
        }
        self
    }
}

/// A group of voices with one volume and one chain of effects. Changes to either glide.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Track {
    /// A factor of amplitude, after the effects, up to 16. The default is 1.
    pub volume: f32,
    /// What the sound goes through, in order.
    pub effects: Vec<Effect>,
}

impl Default for Track {
    fn default() -> Self {
        Self {
            volume: 1.0,
            effects: Vec::new(),
        }
    }
}

type Stage = Box<dyn FnMut(Stereo) -> Stereo + Send>;

/// A track's effects, ready to run.
#[derive(Default)]
pub(in crate::voice) struct Chain {
    stages: Vec<Stage>,
    /// The samples until it may rest.
    ringing: u32,
}

impl Chain {
    /// The effects have been [`clamped`](Effect::clamped).
    pub(in crate::voice) fn new(effects: &[Effect]) -> Self {
        Self {
            stages: effects.iter().map(|&effect| stage(effect)).collect(),
            ringing: 0,
        }
    }

    /// Whether it may have sound to give without any coming in.
    pub(super) fn is_ringing(&self) -> bool {
        self.ringing > 0 && !self.stages.is_empty()
    }

    pub(super) fn tick(&mut self, input: Stereo) -> Stereo {
        let is_heard = |sound: Stereo| sound[0].abs().max(sound[1].abs()) > QUIET;
        if self.ringing == 0 && !is_heard(input) {
            return [0.0; 2];
        }
        // The bound stops a long chain of boosts from reaching infinity, and the offset keeps its
        // filters out of subnormal numbers.
        let output = (self.stages.iter_mut()).fold(input, |sound, stage| {
            stage(sound.map(|ear| ear + 1e-20)).map(|ear| ear.clamp(-1e3, 1e3))
        });
        self.ringing = match is_heard(input) || is_heard(output) {
            true => REST_AFTER,
            false => self.ringing - 1,
        };
        output
    }
}

fn stage(effect: Effect) -> Stage {
    match effect {
        Effect::PitchShift { semitones } => {
            let mut shifter = PitchShifter::new(semitones);
            Box::new(move |sound| shifter.tick(sound))
        }
        Effect::Distortion { drive_db } => {
            let drive = amplitude(drive_db);
            let level = NOMINAL_PEAK / (NOMINAL_PEAK * drive).tanh();
            each_ear(|_| {
                let mut shaper = mono(shape(Tanh(drive)));
                move |sample| shaper(sample) * level
            })
        }
        Effect::Chorus { rate_hz, mix } => blend(
            each_ear(|ear| mono(chorus(ear, 0.012, 0.004, rate_hz))),
            mix,
        ),
        Effect::LowShelf { hertz, gain_db } => {
            each_ear(|_| mono(lowshelf_hz(hertz, FRAC_1_SQRT_2, amplitude(gain_db))))
        }
        Effect::HighShelf { hertz, gain_db } => {
            each_ear(|_| mono(highshelf_hz(hertz, FRAC_1_SQRT_2, amplitude(gain_db))))
        }
        Effect::Reverb { seconds, mix } => {
            let mut room = reverb3_stereo(seconds / REVERB_STRETCH, 0.6, lowpole_hz(6_000.0)).0;
            room.set_sample_rate(RATE.into());
            room.allocate();
            let wet = move |[left, right]: Stereo| room.filter_stereo(left, right).into();
            blend(Box::new(wet), mix)
        }
    }
}

fn mono<N: AudioNode<Inputs = U1, Outputs = U1>>(An(mut node): An<N>) -> impl FnMut(f32) -> f32 {
    node.set_sample_rate(RATE.into());
    node.allocate();
    move |sample| node.filter_mono(sample)
}

fn each_ear<F: FnMut(f32) -> f32 + Send + 'static>(make: impl Fn(u64) -> F) -> Stage {
    let (mut left, mut right) = (make(0), make(1));
    Box::new(move |sound| [left(sound[0]), right(sound[1])])
}

fn blend(mut wet: Stage, mix: f32) -> Stage {
    Box::new(move |dry| between(dry, wet(dry), mix))
}
