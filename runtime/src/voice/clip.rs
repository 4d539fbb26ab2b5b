//! Recorded sound, and the WAV files that hold it.

use std::{fmt, fs, io, path::Path, sync::Arc, time::Duration};

use hound::{SampleFormat, WavReader, WavSpec, WavWriter};
use thiserror::Error;

use super::format::Format;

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
    #[error("its samples are {0}, and only 16-bit, 24-bit and 32-bit float are supported")]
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

    /// Reads a WAV file of 8 to 96 kHz, mono or stereo, in 16 or 24 bits or 32-bit float.
    ///
    /// # Errors
    ///
    /// With the cause, for any other file.
    pub fn read_wav(path: impl AsRef<Path>) -> Result<Self, WavError> {
        let bytes = bare_wav(&fs::read(path)?)?;
        let mut reader = WavReader::new(bytes.as_slice()).map_err(damaged)?;
        let spec = reader.spec();
        let samples: Result<Vec<f32>, _> = match (spec.sample_format, spec.bits_per_sample) {
            (SampleFormat::Float, _) => reader.samples().collect(),
            (SampleFormat::Int, bits @ (16 | 24)) => {
                let scale = |sample: i32| sample as f32 / (1 << (bits - 1)) as f32;
                reader.samples().map(|sample| sample.map(scale)).collect()
            }
            (_, bits) => return Err(WavError::Encoding(format!("{bits}-bit integers"))),
        };
        let format = Format::new(spec.sample_rate, spec.channels);
        let clip = Self::new(format, &samples.map_err(damaged)?);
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

fn damaged(cause: impl ToString) -> WavError {
    WavError::Damaged(cause.to_string())
}

/// The file with only its format and its samples. hound loses its place after a chunk of odd
/// length, and refuses a file that was written to a pipe, whose length is left at the maximum.
fn bare_wav(file: &[u8]) -> Result<Vec<u8>, WavError> {
    if !file.starts_with(b"RIFF") || file.get(8..12) != Some(b"WAVE") {
        return Err(WavError::NotWav);
    }
    let (mut bare, mut rest) = (file[..12].to_vec(), &file[12..]);
    while let Some((&[a, b, c, d, length @ ..], after)) = rest.split_first_chunk::<8>() {
        let body = match (&[a, b, c, d], u32::from_le_bytes(length)) {
            (b"data", u32::MAX) => after,
            (_, length) => (after.get(..length as usize)).ok_or(damaged("it is truncated"))?,
        };
        let name = &rest[..4];
        if name == b"fmt " {
            check_format(body)?;
        }
        if name == b"fmt " || name == b"data" {
            bare.extend([name, &(body.len() as u32).to_le_bytes(), body].concat());
        }
        if name == b"data" {
            return Ok(bare);
        }
        rest = (after.get(body.len().next_multiple_of(2)..)).unwrap_or_default();
    }
    Err(damaged("it is truncated before its samples"))
}

/// Names what is unsupported in a format chunk, which hound would refuse without saying why.
fn check_format(chunk: &[u8]) -> Result<(), WavError> {
    const EXTENSIBLE: u16 = 0xfffe;
    let word = |at: usize| {
        let bytes = chunk.get(at..).and_then(<[u8]>::first_chunk);
        (bytes.map(|&bytes| u16::from_le_bytes(bytes))).ok_or(damaged("its format is truncated"))
    };
    let code = word(if word(0)? == EXTENSIBLE { 24 } else { 0 })?;
    let (channels, rate) = (word(2)?, u32::from(word(4)?) | u32::from(word(6)?) << 16);
    let encoding = match (code, word(14)?) {
        _ if !(1..=2).contains(&channels) => return Err(WavError::Channels(channels)),
        _ if !(8_000..=96_000).contains(&rate) => return Err(WavError::Rate(rate)),
        (1, 16 | 24 | 32) | (3, 32) => return Ok(()),
        (1, bits) => format!("{bits}-bit integers"),
        (3, bits) => format!("{bits}-bit floats"),
        (2 | 17, _) => "compressed with ADPCM".to_owned(),
        (6, _) => "compressed with A-law".to_owned(),
        (7, _) => "compressed with mu-law".to_owned(),
        _ => format!("compressed, in format {code:#06x}"),
    };
    Err(WavError::Encoding(encoding))
}
