//! The codec. No other file knows which binding to libopus is in use.

use audiopus::{Application, Bitrate, Channels, SampleRate, coder, coder::GenericCtl};

use super::packet::MAX_FRAME_BYTES;

/// The sample rate of everything between the microphone's converter and the mixer's.
pub(super) const RATE: u32 = 48_000;
/// The samples in a frame. At 10 ms, both filling one and waiting for its repeat are short.
pub(super) const FRAME: usize = 480;

pub(super) type Frame = [f32; FRAME];

/// One frame, encoded. It is plain data, so the audio thread can take it without freeing anything.
#[derive(Clone, Copy)]
pub(super) struct Coded {
    length: u8,
    bytes: [u8; MAX_FRAME_BYTES],
}

impl Coded {
    /// `frame` is at most [`MAX_FRAME_BYTES`] long.
    pub(super) fn new(frame: &[u8]) -> Self {
        let (length, mut bytes) = (frame.len() as u8, [0; MAX_FRAME_BYTES]);
        bytes[..frame.len()].copy_from_slice(frame);
        Self { length, bytes }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }
}

pub(super) struct Encoder(coder::Encoder);

impl Encoder {
    /// The low-delay mode looks 2.5 ms ahead rather than 6.5, and keeps every sound at its level.
    pub(super) fn new() -> Self {
        let encoder =
            coder::Encoder::new(SampleRate::Hz48000, Channels::Mono, Application::LowDelay);
        Self(encoder.expect("libopus encodes 48 kHz mono"))
    }

    pub(super) fn reset(&mut self) {
        // It fails only for a request that libopus does not know.
        let _ = self.0.reset_state();
    }

    /// A frame that cannot be encoded comes out empty, and listeners conceal it.
    pub(super) fn encode(&mut self, frame: &Frame, bitrate: u32) -> Coded {
        let bitrate = Bitrate::BitsPerSecond(bitrate.clamp(16_000, 64_000) as i32);
        let mut bytes = [0; MAX_FRAME_BYTES];
        let length =
            (self.0.set_bitrate(bitrate)).and_then(|()| self.0.encode_float(frame, &mut bytes));
        Coded::new(&bytes[..length.unwrap_or(0)])
    }
}

pub(super) struct Decoder(coder::Decoder);

impl Decoder {
    pub(super) fn new() -> Self {
        let decoder = coder::Decoder::new(SampleRate::Hz48000, Channels::Mono);
        Self(decoder.expect("libopus decodes 48 kHz mono"))
    }

    pub(super) fn reset(&mut self) {
        // It fails only for a request that libopus does not know.
        let _ = self.0.reset_state();
    }

    /// Returns whether the bytes were one frame of Opus. If not, `out` holds nothing of use.
    pub(super) fn decode(&mut self, coded: &Coded, out: &mut Frame) -> bool {
        !coded.bytes().is_empty() && self.run(Some(coded.bytes()), out)
    }

    /// Carries the sound on through a frame that is missing.
    pub(super) fn conceal(&mut self, out: &mut Frame) {
        if !self.run(None, out) {
            out.fill(0.0);
        }
    }

    fn run(&mut self, bytes: Option<&[u8]>, out: &mut Frame) -> bool {
        let mut decode = || {
            let packet = bytes.map(TryInto::try_into).transpose()?;
            self.0
                .decode_float(packet, out.as_mut_slice().try_into()?, false)
        };
        let is_whole = matches!(decode(), Ok(FRAME));
        // A speaker chooses the bytes, and must not get to choose infinite loudness.
        out.iter_mut().for_each(|sample| *sample = tame(*sample));
        is_whole
    }
}

/// Brings any value into the range of a sample.
pub(super) fn tame(sample: f32) -> f32 {
    if sample.is_nan() {
        0.0
    } else {
        sample.clamp(-1.0, 1.0)
    }
}

/// Scales a frame by a gain that moves evenly from one value to another.
pub(super) fn ramp(frame: &mut Frame, from: f32, to: f32) {
    let step = (to - from) / FRAME as f32;
    for (index, sample) in frame.iter_mut().enumerate() {
        *sample *= from + step * (index + 1) as f32;
    }
}

/// The factor of amplitude that a number of decibels stands for.
pub(super) fn amplitude(decibels: f32) -> f32 {
    10.0_f32.powf(decibels / 20.0)
}
