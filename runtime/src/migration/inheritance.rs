//! The copy that an heir holds, and the packets in which it comes: a heading, and then pieces.

use super::{Estate, estate::MAX_COPY_BYTES};
use crate::{
    protocol::{OUT_OF_PLACE, Tag},
    transport::relay_notes::{Bid, SealKey},
    wire::{Malformed, decode, encode},
};

// What follows the tag.
const HEADING: u8 = 0;
const PIECE: u8 = 1;

pub(super) fn heading(bid: Bid, length: usize) -> Vec<u8> {
    [
        &[Tag::Copy as u8, HEADING],
        &encode(&(bid, length as u32))[..],
    ]
    .concat()
}

pub(super) fn piece(bytes: &[u8]) -> Vec<u8> {
    [&[Tag::Copy as u8, PIECE], bytes].concat()
}

/// It outlasts a resume.
#[derive(Default)]
pub(crate) struct Inheritance {
    /// With its whole length.
    arriving: Option<(Bid, Vec<u8>, usize)>,
    whole: Option<(Bid, Vec<u8>)>,
}

impl Inheritance {
    /// Gives the number of the copy that the packet completes.
    pub(crate) fn handle_packet(&mut self, packet: &[u8]) -> Result<Option<u64>, Malformed> {
        match (packet, &mut self.arriving) {
            ([_, HEADING, rest @ ..], arriving) => {
                let heading =
                    decode::<(Bid, u32)>(rest).filter(|it| it.1 as usize <= MAX_COPY_BYTES);
                let (bid, length) =
                    heading.ok_or(Malformed("a copy is malformed, or over its limit"))?;
                *arriving = Some((bid, Vec::new(), length as usize));
            }
            ([_, PIECE, rest @ ..], Some((_, bytes, length)))
                if bytes.len() + rest.len() <= *length =>
            {
                bytes.extend(rest)
            }
            _ => return Err(OUT_OF_PLACE),
        }
        let done = self
            .arriving
            .take_if(|(_, bytes, length)| bytes.len() == *length);
        Ok(done.map(|(bid, bytes, _)| self.whole.insert((bid, bytes)).0.copy))
    }

    pub(crate) fn bid(&self) -> Option<Bid> {
        self.whole.as_ref().map(|it| it.0)
    }

    /// Uses the copy up, whether or not it opens.
    pub(crate) fn open(&mut self, key: &SealKey) -> Result<Estate, String> {
        let (bid, sealed) = self.whole.take().ok_or("there is no copy")?;
        Estate::open(sealed, key, bid.copy)
    }
}
