//! The bytes of a replay: a version, a signature, and then records.
//! `docs/reference/file-formats.md` has the layout.
//!
//! A record's length has a checksum of its own, which tells a damaged length from a file cut short.

use xxhash_rust::xxh64::xxh64;

use super::ReplayError;
use crate::{
    rollback,
    rollback::{Outcome, Rollback, config::WIDEST_ORDER_LIMITS, log::Carry, state::to_bytes},
    wire::Malformed,
};

/// The first byte. It changes with anything here, or in how states or runs of entries are saved.
pub(super) const VERSION: u8 = 2;
/// What follows it, in every version.
const SIGNATURE: &[u8] = b"tickwire replay\n";
const SECTOR_BYTES: usize = 512;
pub(super) const CARRY: Carry = Carry::Whole(WIDEST_ORDER_LIMITS);

/// The first record.
#[rollback]
pub(super) struct Header {
    pub name: String,
    pub fingerprint: u64,
    pub slots: u8,
    pub dt: f32,
    pub frame: u64,
    pub state: Vec<u8>,
}

/// Each later record.
#[rollback]
pub(super) struct Chunk {
    /// A run for each slot, all of one length.
    pub runs: Vec<u8>,
    pub hashes: Vec<(u64, u64)>,
    /// The last frame, and the outcome. A server that only relays hears of it some frames late.
    pub end: Option<(u64, Outcome)>,
}

/// A record's number seeds its checksums, so that one that is missing or moved shows too.
fn checksum(bytes: &[u8], number: u64) -> [u8; 4] {
    (xxh64(bytes, number) as u32).to_le_bytes()
}

pub(super) fn write_record(number: u64, record: &impl Rollback, out: &mut Vec<u8>) {
    if number == 0 {
        out.push(VERSION);
        out.extend_from_slice(SIGNATURE);
    }
    let body = to_bytes(record);
    let length = (body.len() as u32).to_le_bytes();
    out.extend([length, checksum(&length, number), checksum(&body, number)].as_flattened());
    out.extend(body);
}

/// Reads a replay's records in turn.
pub(super) struct Records<'a> {
    bytes: &'a [u8],
    pub(super) version: u8,
    /// Where the zeros that end the file start.
    zeros: usize,
    /// Where the last record started, and where the next does.
    offset: usize,
    next: usize,
    number: u64,
}

impl<'a> Records<'a> {
    pub(super) fn open(bytes: &'a [u8]) -> Result<Self, ReplayError> {
        match bytes.split_first() {
            Some((1..=VERSION, rest)) if rest.starts_with(SIGNATURE) => {}
            Some((&version, rest)) if rest.starts_with(SIGNATURE) => {
                return Err(ReplayError::Version(version));
            }
            Some((1..=VERSION, rest)) if SIGNATURE.starts_with(rest) => {
                return Err(ReplayError::Empty);
            }
            _ => return Err(ReplayError::NotAReplay),
        }
        let next = 1 + SIGNATURE.len();
        let last = bytes.iter().rposition(|&byte| byte != 0).unwrap_or(0);
        Ok(Self {
            bytes,
            version: bytes[0],
            zeros: last + 1,
            offset: next,
            next,
            number: 0,
        })
    }

    /// The next record, unless the file ends before it does.
    pub(super) fn next(&mut self) -> Result<Option<&'a [u8]>, ReplayError> {
        self.offset = self.next;
        let rest = &self.bytes[self.offset..];
        let (&[length, length_sum, body_sum, ..], _) = rest.as_chunks() else {
            return Ok(None);
        };
        if length_sum != checksum(&length, self.number) {
            return self.fail(8, "a record's length has the wrong checksum");
        }
        let Some(body) = rest[12..].get(..u32::from_le_bytes(length) as usize) else {
            return Ok(None);
        };
        if body_sum != checksum(body, self.number) {
            return self.fail(12 + body.len(), "a record has the wrong checksum");
        }
        (self.next, self.number) = (self.offset + 12 + body.len(), self.number + 1);
        Ok(Some(body))
    }

    /// The outcome of a record whose first `length` bytes are not as they were written.
    ///
    /// A crash can leave a file at its full size, with zeros for what had not reached the disk. Those
    /// start with a record or with a sector, and are a cut rather than damage.
    fn fail(&self, length: usize, cause: &'static str) -> Result<Option<&'a [u8]>, ReplayError> {
        let sector = self.zeros.next_multiple_of(SECTOR_BYTES);
        match self.zeros <= self.offset || sector < self.offset + length {
            true => Ok(None),
            false => Err(self.damaged(Malformed(cause))),
        }
    }

    pub(super) fn damaged(&self, cause: Malformed) -> ReplayError {
        let (offset, cause) = (self.offset, cause.to_string());
        ReplayError::Damaged { offset, cause }
    }
}
