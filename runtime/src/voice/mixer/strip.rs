//! One speaker's way through the mixer: jitter buffer, low-pass, the ears' gains and the tracks'.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::Relaxed},
};

use fundsp::{
    audionode::AudioNode,
    prelude32::lowpass_hz,
    svf::{FixedSvf, LowpassMode},
};

use super::{BLOCK, BUSES, Stereo};
use crate::voice::{
    jitter::{Feed, JitterBuffer},
    opus::RATE,
};

/// The share of the way that a gain moves with each sample: most of it in 20 ms.
const GLIDE: f32 = 1.0 / 960.0;
/// The largest gain that a setting can ask for.
const MAX_GAIN: f32 = 16.0;
/// The range of the low-pass, in hertz. At the top it is off.
const MIN_CUTOFF: f32 = 50.0;
const MAX_CUTOFF: f32 = 20_000.0;

/// A one-pole smoother: a value that follows its setting without clicks.
#[derive(Clone, Copy, Default)]
pub(super) struct Glide(pub(super) f32);

impl Glide {
    pub(super) fn toward(&mut self, wanted: f32) -> f32 {
        let moved = self.0 + (wanted - self.0) * GLIDE;
        let is_there = moved == self.0 || (wanted - moved).abs() < 1e-5;
        self.0 = if is_there { wanted } else { moved };
        self.0
    }
}

/// Stores a gain, made safe.
pub(super) fn store(cell: &AtomicU32, gain: f32) {
    let gain = if gain > 0.0 { gain.min(MAX_GAIN) } else { 0.0 };
    cell.store(gain.to_bits(), Relaxed);
}

pub(super) fn load(cell: &AtomicU32) -> f32 {
    f32::from_bits(cell.load(Relaxed))
}

/// What the session wants of a strip.
pub(in crate::voice) struct Levels {
    pub(in crate::voice) ears: Stereo,
    pub(in crate::voice) low_pass: Option<f32>,
    pub(in crate::voice) buses: [f32; BUSES],
}

/// [`Levels`], as the two threads share them. Each glides, so they need not change together.
#[derive(Default)]
pub(in crate::voice) struct Controls {
    ears: [AtomicU32; 2],
    /// How far below the top the cutoff is, in octaves.
    muffle: AtomicU32,
    buses: [AtomicU32; BUSES],
}

impl Controls {
    pub(in crate::voice) fn set(&self, levels: &Levels) {
        let cells = self.ears.iter().chain(&self.buses);
        for (cell, &gain) in cells.zip(levels.ears.iter().chain(&levels.buses)) {
            store(cell, gain);
        }
        let cutoff = (levels.low_pass).map_or(MAX_CUTOFF, |hertz| hertz.max(MIN_CUTOFF));
        store(&self.muffle, (MAX_CUTOFF / cutoff).log2());
    }
}

/// A channel strip: one speaker's buffer, filter and gains.
pub(in crate::voice) struct Strip {
    buffer: JitterBuffer,
    controls: Arc<Controls>,
    filter: FixedSvf<f32, LowpassMode<f32>>,
    /// Whether nothing was playing, so that the gains may jump.
    was_idle: bool,
    muffle: Glide,
    ears: [Glide; 2],
    buses: [Glide; BUSES],
}

impl Strip {
    pub(in crate::voice) fn new(levels: &Levels) -> (Feed, Arc<Controls>, Box<Self>) {
        let (feed, buffer) = JitterBuffer::new();
        let controls = Arc::<Controls>::default();
        controls.set(levels);
        let mut filter = lowpass_hz(MAX_CUTOFF, std::f32::consts::FRAC_1_SQRT_2).0;
        filter.set_sample_rate(RATE.into());
        let strip = Self {
            buffer,
            controls: controls.clone(),
            filter,
            was_idle: true,
            muffle: Glide::default(),
            ears: Default::default(),
            buses: Default::default(),
        };
        (feed, controls, Box::new(strip))
    }

    /// Whether the session has let go of it, and it has fallen silent.
    pub(super) fn is_spent(&self) -> bool {
        self.buffer.is_abandoned() && self.buffer.is_idle()
    }

    pub(super) fn receive(&mut self, block: usize) {
        self.buffer.receive(block);
    }

    /// Gives up to a block for both ears. Returns `false` if there is nothing to hear.
    pub(super) fn play(&mut self, out: &mut [Stereo]) -> bool {
        let (is_idle, mut mono) = (self.buffer.is_idle(), [0.0; BLOCK]);
        self.buffer.play(&mut mono[..out.len()]);
        let ears = self.controls.ears.each_ref().map(load);
        let muffle = load(&self.controls.muffle);
        if std::mem::replace(&mut self.was_idle, is_idle) && !is_idle {
            (self.ears, self.muffle) = (ears.map(Glide), Glide(muffle));
            self.buses = self.controls.buses.each_ref().map(|bus| Glide(load(bus)));
            self.filter.reset();
        }
        if is_idle {
            return false;
        }
        self.filter.set_cutoff(MAX_CUTOFF / self.muffle.0.exp2());
        for (out, sample) in out.iter_mut().zip(mono) {
            // The offset keeps the filter out of subnormal numbers, which are slow.
            let muffled = self.filter.filter_mono(sample + 1e-20);
            let sample = sample + (muffled - sample) * self.muffle.toward(muffle).min(1.0);
            *out = [0, 1].map(|ear| sample * self.ears[ear].toward(ears[ear]));
        }
        true
    }

    /// Adds `length` samples to the inputs of its buses. Returns a bit for each that it fed.
    pub(super) fn mix(&mut self, length: usize, inputs: &mut [[Stereo; BLOCK]; BUSES]) -> u32 {
        let (mut sound, mut fed) = ([[0.0; 2]; BLOCK], 0);
        if !self.play(&mut sound[..length]) {
            return 0;
        }
        for (index, (glide, input)) in self.buses.iter_mut().zip(inputs).enumerate() {
            let wanted = load(&self.controls.buses[index]);
            if wanted > 0.0 || glide.0 > 0.0 {
                fed |= 1 << index;
                for (input, sound) in input.iter_mut().zip(&sound[..length]) {
                    let gain = glide.toward(wanted);
                    *input = [0, 1].map(|ear| input[ear] + sound[ear] * gain);
                }
            }
        }
        fed
    }
}
