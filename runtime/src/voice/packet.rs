//! What a voice datagram holds. The server checks its framing, and never decodes the audio.
//!
//! | Bytes | Field |
//! |---|---|
//! | 4 | The number of the first frame, little-endian. Numbers count time, through pauses too. |
//! | 1 | How many of the frames were sent before. The top bit says that the last one ends the speech. |
//! | the rest | Consecutive frames of Opus, each after a byte that gives its length. |

use crate::wire::Malformed;

/// The most frames in one datagram.
pub(super) const MAX_FRAMES: usize = 8;
/// The longest frame.
pub(super) const MAX_FRAME_BYTES: usize = 120;

const ENDS: u8 = 0x80;
const BROKEN: Malformed = Malformed("a voice packet is not a run of frames");

/// A run of frames from one speaker.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(
    not(feature = "voice"),
    expect(dead_code, reason = "only a listener looks inside")
)]
pub(crate) struct Run<'a> {
    pub(super) first: u32,
    pub(super) repeats: usize,
    pub(super) count: usize,
    pub(super) ends: bool,
    frames: &'a [u8],
}

impl<'a> Run<'a> {
    pub(crate) fn read(bytes: &'a [u8]) -> Result<Self, Malformed> {
        let (first, rest) = bytes.split_first_chunk().ok_or(BROKEN)?;
        let (&flags, frames) = rest.split_first().ok_or(BROKEN)?;
        let (mut rest, mut count) = (frames, 0);
        while !rest.is_empty() && count < MAX_FRAMES {
            split_frame(&mut rest).ok_or(BROKEN)?;
            count += 1;
        }
        let repeats = usize::from(flags & !ENDS);
        if !rest.is_empty() || count == 0 || repeats > count {
            return Err(BROKEN);
        }
        Ok(Self {
            first: u32::from_le_bytes(*first),
            repeats,
            count,
            ends: flags & ENDS != 0,
            frames,
        })
    }

    #[cfg(feature = "voice")]
    pub(super) fn frames(self) -> impl Iterator<Item = &'a [u8]> {
        let mut rest = self.frames;
        std::iter::from_fn(move || split_frame(&mut rest))
    }

    #[cfg(feature = "voice")]
    pub(super) fn write(
        first: u32,
        repeats: usize,
        ends: bool,
        frames: impl Iterator<Item = &'a [u8]>,
    ) -> Vec<u8> {
        let mut bytes = first.to_le_bytes().to_vec();
        bytes.push(repeats as u8 | if ends { ENDS } else { 0 });
        for frame in frames {
            bytes.push(frame.len() as u8);
            bytes.extend_from_slice(frame);
        }
        bytes
    }
}

fn split_frame<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = usize::from(*bytes.split_off_first()?);
    let frame = bytes.split_off(..length)?;
    (length <= MAX_FRAME_BYTES).then_some(frame)
}
