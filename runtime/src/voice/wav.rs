//! Reads WAV files as programs really write them.
//!
//! hound, which writes them here, loses its place after a chunk of odd length, and refuses a header
//! that was written to a pipe or has a wrong figure that nothing needs.

use super::{clip::WavError, format::Format};

const PCM: u16 = 1;
const FLOAT: u16 = 3;
const EXTENSIBLE: u16 = 0xfffe;
/// A writer that cannot go back to fill in the length of its samples leaves 0, or at least this.
const UNKNOWN_LENGTH: usize = 0x7fff_0000;

/// The bytes of one sample, and what turns them into it.
type Encoding = (usize, fn(&[u8]) -> f32);

/// The format of a file, and its interleaved samples.
pub(super) fn decode(file: &[u8]) -> Result<(Format, Vec<f32>), WavError> {
    match (file.get(..4), file.get(8..12)) {
        (Some(b"RIFF"), Some(b"WAVE")) => {}
        (Some(b"RIFX"), Some(b"WAVE")) => return Err(unsupported("big-endian")),
        (Some(b"RF64"), Some(b"WAVE")) => return Err(unsupported("in an RF64 container")),
        _ => return Err(WavError::NotWav),
    }
    let (mut format, mut data, mut rest) = (None, None, &file[12..]);
    while let Some((&[a, b, c, d, length @ ..], after)) = rest.split_first_chunk::<8>() {
        let (name, length) = ([a, b, c, d], u32::from_le_bytes(length) as usize);
        let body = match (&name, after.get(..length)) {
            (b"data", None) if length >= UNKNOWN_LENGTH => after,
            (b"data", Some([])) if !starts_a_chunk(after) => after,
            (_, body) => body.ok_or(damaged("it is truncated"))?,
        };
        match &name {
            b"fmt " => format = Some(read_format(body)?),
            b"data" => data = Some(body),
            _ => {}
        }
        if let (Some((format, (size, sample))), Some(data)) = (format, data) {
            return Ok((format, data.chunks_exact(size).map(sample).collect()));
        }
        rest = (after.get(body.len().next_multiple_of(2)..)).unwrap_or_default();
    }
    Err(damaged(match data {
        None => "it is truncated before its samples",
        Some(_) => "it does not give its format",
    }))
}

fn starts_a_chunk(bytes: &[u8]) -> bool {
    let is_name = |name: &[u8]| {
        name.iter()
            .all(|it| it.is_ascii_alphanumeric() || *it == b' ')
    };
    matches!(bytes.split_first_chunk::<8>(), Some((&[ref name @ .., a, b, c, d], after))
        if is_name(name) && u32::from_le_bytes([a, b, c, d]) as usize <= after.len())
}

fn read_format(chunk: &[u8]) -> Result<(Format, Encoding), WavError> {
    let word = |at: usize| {
        let bytes = chunk.get(at..).and_then(<[u8]>::first_chunk);
        (bytes.map(|&bytes| u16::from_le_bytes(bytes))).ok_or(damaged("its format is truncated"))
    };
    let (channels, rate) = (word(2)?, u32::from(word(4)?) | u32::from(word(6)?) << 16);
    if !(1..=2).contains(&channels) {
        return Err(WavError::Channels(channels));
    }
    if !(8_000..=96_000).contains(&rate) {
        return Err(WavError::Rate(rate));
    }
    let (code, stored) = (word(0)?, word(14)?);
    let (code, bits) = match code {
        EXTENSIBLE => (
            word(24)?,
            Some(word(18)?).filter(|&bits| bits > 0).unwrap_or(stored),
        ),
        _ => (code, stored),
    };
    let encoding: Encoding = match (code, bits, stored) {
        (PCM, 16, 16) => (2, integer),
        (PCM, 16 | 24, 24) => (3, integer),
        (PCM, 16 | 24, 32) => (4, integer),
        (FLOAT, _, 32) => (4, |it| it.try_into().map_or(0.0, f32::from_le_bytes)),
        (FLOAT, _, 64) => (8, |it| it.try_into().map_or(0.0, f64::from_le_bytes) as f32),
        (PCM, ..) => return Err(unsupported(&format!("{bits}-bit integers"))),
        (FLOAT, ..) => return Err(unsupported(&format!("{stored}-bit floats"))),
        (2 | 17, ..) => return Err(unsupported("compressed with ADPCM")),
        (6, ..) => return Err(unsupported("compressed with A-law")),
        (7, ..) => return Err(unsupported("compressed with mu-law")),
        _ => return Err(unsupported(&format!("compressed, in format {code:#06x}"))),
    };
    // ALSA's recorder keeps 24 bits at the low end of four bytes, and says so only here.
    match (usize::from(word(12)? / channels), encoding.0) {
        (4, 3) => Ok((Format::new(rate, channels), (4, |it| integer(&it[..3])))),
        _ => Ok((Format::new(rate, channels), encoding)),
    }
}

/// A little-endian sample of up to four bytes.
fn integer(bytes: &[u8]) -> f32 {
    let mut wide = [0; 4];
    wide[4 - bytes.len()..].copy_from_slice(bytes);
    i32::from_le_bytes(wide) as f32 / -(i32::MIN as f32)
}

fn damaged(cause: &str) -> WavError {
    WavError::Damaged(cause.to_owned())
}

fn unsupported(samples: &str) -> WavError {
    WavError::Encoding(samples.to_owned())
}
