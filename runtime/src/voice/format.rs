//! The shape of a stream of samples, and conversion between rates.

use std::ops::RangeInclusive;

use rubato::{
    Async, FixedAsync, Resampler, SincInterpolationParameters, SincInterpolationType,
    WindowFunction, audioadapter_buffers::direct::InterleavedSlice,
};

const RATES: RangeInclusive<u32> = 1_000..=768_000;

/// The rate and channel count of interleaved `f32` samples, whose full scale is -1 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    rate: u32,
    channels: u16,
}

impl Format {
    /// `channels` channels, each of `rate` samples a second.
    ///
    /// # Panics
    ///
    /// If there are no channels, or the rate is not from 1 to 768 kHz.
    #[track_caller]
    pub fn new(rate: u32, channels: u16) -> Self {
        Self::checked(rate, channels).expect("a format has a channel, and a rate of 1 to 768 kHz")
    }

    pub(super) fn checked(rate: u32, channels: u16) -> Option<Self> {
        (RATES.contains(&rate) && channels > 0).then_some(Self { rate, channels })
    }

    /// The samples in a second of one channel.
    pub fn rate(self) -> u32 {
        self.rate
    }

    /// The number of channels.
    pub fn channels(self) -> u16 {
        self.channels
    }
}

/// Makes chunks of one size at one rate, from however much it takes at another. It allocates only
/// when it is made.
pub(super) struct Converter {
    /// `None` if the rates are the same.
    resampler: Option<Async<f32>>,
    channels: usize,
    input: Vec<f32>,
    output: Vec<f32>,
}

impl Converter {
    pub(super) fn new(from: u32, to: u32, channels: usize, chunk: usize) -> Self {
        let resampler = (from != to).then(|| {
            // The filter delays by half its length, which is 2 ms at 8 kHz and less above.
            let length = if from < 16_000 { 32 } else { 64 } * from.div_ceil(to).min(16);
            let filter =
                SincInterpolationParameters::new(length as usize, WindowFunction::Blackman)
                    .interpolation(SincInterpolationType::Linear);
            let ratio = f64::from(to) / f64::from(from);
            Async::new_sinc(ratio, 1.0, &filter, chunk, channels, FixedAsync::Output)
                .expect("the rates of formats have a finite ratio")
        });
        let most = (resampler.as_ref()).map_or(chunk, Resampler::input_frames_max);
        Self {
            resampler,
            channels,
            input: vec![0.0; most * channels],
            output: vec![0.0; chunk * channels],
        }
    }

    /// What must be filled before the next [`convert`](Self::convert).
    pub(super) fn input(&mut self) -> &mut [f32] {
        match &self.resampler {
            Some(resampler) => &mut self.input[..resampler.input_frames_next() * self.channels],
            None => &mut self.output,
        }
    }

    pub(super) fn convert(&mut self) {
        let Some(resampler) = &mut self.resampler else {
            return;
        };
        let channels = self.channels;
        let (taken, made) = (self.input.len() / channels, self.output.len() / channels);
        // Both buffers are of the sizes that the resampler asked for, so none of this fails.
        if let Ok(input) = InterleavedSlice::new(&self.input, channels, taken)
            && let Ok(mut output) = InterleavedSlice::new_mut(&mut self.output, channels, made)
        {
            let _ = resampler.process_into_buffer(&input, &mut output, None);
        }
    }

    pub(super) fn output(&self) -> &[f32] {
        &self.output
    }
}
