//! Recorded sound, and the WAV files that hold it.

use std::{fmt, fs, io, path::Path, sync::Arc, time::Duration};

use hound::{SampleFormat, WavSpec, WavWriter};
use thiserror::Error;

use super::{format::Format, wav};

/// Why a WAV file could not be read or written.
#[derive(Debug, Error)]
#[non_exhaustive]
pub enum WavError {
    /// The system could not read or write the file.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file does not begin as a WAV file does.
    #[error("it is not a WAV file: it has no RIFF WAVE header")]
    NotWav,
    /// The file is cut short, or contradicts itself.
    #[error("the WAV file is damaged: {0}")]
    Damaged(String),
    /// The samples are compressed, or of an unusual size.
    #[error(
        "its samples are {0}, and only 16-bit, 24-bit and float samples in a plain WAV file are supported"
    )]
    Encoding(String),
    /// The file has this many channels.
    #[error("it has {0} channels, and only mono and stereo are supported")]
    Channels(u16),
    /// The file has this sample rate.
    #[error("its sample rate is {0} Hz, and only 8 to 96 kHz is supported")]
    Rate(u32),
    /// The file has a header and nothing else.
    #[error("it is empty: it holds no samples")]
    Empty,
}

/// Sound in memory. Clones share their samples.
#[derive(Clone, PartialEq)]
pub struct Clip {
    format: Format,
    samples: Arc<[f32]>,
}

impl Clip {
    /// A clip of interleaved samples. Any that do not make up a set of all channels are left off.
    pub fn new(format: Format, samples: &[f32]) -> Self {
        let spare = samples.len() % usize::from(format.channels());
        let samples = samples[..samples.len() - spare].into();
        Self { format, samples }
    }

    /// Reads a WAV file of 8 to 96 kHz, mono or stereo, in 16 or 24 bits or floats.
    ///
    /// # Errors
    ///
    /// With the cause, for any other file.
    pub fn read_wav(path: impl AsRef<Path>) -> Result<Self, WavError> {
        let (format, samples) = wav::decode(&fs::read(path)?)?;
        let clip = Self::new(format, &samples);
        if clip.samples.is_empty() {
            return Err(WavError::Empty);
        }
        Ok(clip)
    }

    /// Writes a 16-bit WAV file.
    ///
    /// # Errors
    ///
    /// If the file cannot be written.
    pub fn write_wav(&self, path: impl AsRef<Path>) -> Result<(), WavError> {
        let spec = WavSpec {
            channels: self.format.channels(),
            sample_rate: self.format.rate(),
            bits_per_sample: 16,
            sample_format: SampleFormat::Int,
        };
        let written = WavWriter::create(path, spec).and_then(|mut writer| {
            for sample in &*self.samples {
                writer.write_sample((sample * 32_768.0).round() as i16)?;
            }
            writer.finalize()
        });
        written.map_err(|error| match error {
            hound::Error::IoError(error) => error.into(),
            other => io::Error::other(other).into(),
        })
    }

    /// Its rate and channels.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Its samples, interleaved.
    pub fn samples(&self) -> &[f32] {
        &self.samples
    }

    /// How long it plays for.
    pub fn duration(&self) -> Duration {
        let length = self.samples.len() / usize::from(self.format.channels());
        Duration::from_secs(length as u64) / self.format.rate()
    }
}

impl fmt::Debug for Clip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Clip")
            .field("format", &self.format)
            .field("duration", &self.duration())
            .finish()
    }
}
