//! Takes samples in any format from any thread, and gives frames of one channel at the codec's rate.

use std::fmt;

use rtrb::{Consumer, Producer, RingBuffer};

use crate::voice::{
    format::{Converter, Format},
    opus::{FRAME, Frame, RATE, tame},
};

/// A channel with less than this share of the loudest one's power has no microphone on it.
const LIVE_SHARE: f32 = 0.1;
/// A channel that correlates with another by less than this is that one upside down, as a balanced
/// microphone in a stereo socket gives. Averaged as they are, the two would cancel.
const INVERTED: f32 = -0.7;
/// How much of a channel's power is remembered from one frame to the next.
const POWER_MEMORY: f32 = 0.98;
/// The pole of the filter that takes out a constant offset, at about 20 Hz.
const OFFSET_POLE: f32 = 0.9974;

/// Where another engine's microphone samples go. See [`Voice::input`](crate::voice::Voice::input).
pub struct Input {
    samples: Producer<f32>,
}

impl Input {
    pub(in crate::voice) fn new(format: Format) -> (Self, Intake) {
        let channels = usize::from(format.channels());
        let (producer, consumer) = RingBuffer::new(format.rate() as usize * channels);
        let intake = Intake {
            samples: consumer,
            waiting: 0,
            block: Vec::new(),
            channels: vec![Channel::default(); channels],
            converter: Converter::new(format.rate(), RATE, 1, FRAME),
            previous: (0.0, 0.0),
        };
        (Self { samples: producer }, intake)
    }

    /// Adds interleaved samples, the same number for each channel. It never locks or allocates.
    ///
    /// A second of sound can wait for the session's next update. What does not fit is dropped.
    pub fn push(&mut self, samples: &[f32]) {
        self.extend(samples.iter().copied());
    }

    pub(in crate::voice) fn extend(&mut self, samples: impl ExactSizeIterator<Item = f32>) {
        // The reader frees whole sets of channels, so a cut here leaves them in step.
        let count = samples.len().min(self.samples.slots());
        if let Ok(chunk) = self.samples.write_chunk_uninit(count) {
            chunk.fill_from_iter(samples);
        }
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Input").finish_non_exhaustive()
    }
}

#[derive(Clone, Copy, Default)]
struct Channel {
    power: f32,
    /// The sum of its products with the first live channel, remembered as its power is.
    likeness: f32,
    weight: f32,
}

/// The session's end of an [`Input`].
pub(in crate::voice) struct Intake {
    samples: Consumer<f32>,
    /// What is left of the samples that were there at [`begin`](Self::begin).
    waiting: usize,
    block: Vec<f32>,
    channels: Vec<Channel>,
    converter: Converter,
    /// The last sample into the offset filter, and the last out.
    previous: (f32, f32),
}

impl Intake {
    /// Lets [`read`](Self::read) have what is there now, so that no writer can keep it going.
    pub(super) fn begin(&mut self) {
        self.waiting = self.samples.slots();
    }

    /// Fills `frame`, if there is enough for one.
    pub(super) fn read(&mut self, frame: &mut Frame) -> bool {
        let length = self.converter.input().len() * self.channels.len();
        self.block.resize(length, 0.0);
        if length > self.waiting || self.samples.pop_entire_slice(&mut self.block).is_err() {
            return false;
        }
        self.waiting -= length;
        self.block.iter_mut().for_each(|x| *x = tame(*x));
        self.mix_down();
        self.converter.convert();
        for (out, &sample) in frame.iter_mut().zip(self.converter.output()) {
            *out = sample - self.previous.0 + OFFSET_POLE * self.previous.1;
            self.previous = (sample, *out);
        }
        if self.previous.1.abs() < 1e-12 {
            self.previous.1 = 0.0;
        }
        true
    }

    /// Averages the channels that have a microphone on them.
    fn mix_down(&mut self) {
        let (count, mono) = (self.channels.len(), self.converter.input());
        let length = mono.len() as f32;
        let samples = |index| self.block.iter().skip(index).step_by(count);
        for (index, channel) in self.channels.iter_mut().enumerate() {
            let mean = samples(index).sum::<f32>() / length;
            let power: f32 = samples(index).map(|x| (x - mean) * (x - mean)).sum();
            channel.power = channel.power * POWER_MEMORY + power;
        }
        let powers = || self.channels.iter().map(|channel| channel.power);
        let least = powers().fold(0.0, f32::max) * LIVE_SHARE;
        let share = 1.0 / powers().filter(|&power| power >= least).count() as f32;
        let first = powers().position(|power| power >= least).unwrap_or(0);
        let first_power = self.channels[first].power;
        mono.fill(0.0);
        for (index, channel) in self.channels.iter_mut().enumerate() {
            let products = samples(index).zip(samples(first)).map(|(a, b)| a * b);
            channel.likeness = channel.likeness * POWER_MEMORY + products.sum::<f32>();
            let is_inverted = channel.likeness < INVERTED * (channel.power * first_power).sqrt();
            let wanted = match is_inverted {
                _ if channel.power < least => 0.0,
                true => -share,
                false => share,
            };
            let step = (wanted - channel.weight) / length;
            for (out, sample) in mono.iter_mut().zip(samples(index)) {
                channel.weight += step;
                *out += sample * channel.weight;
            }
            channel.weight = wanted;
        }
    }
}
