//! What a host that may be succeeded says first on each connection, and what a client answers.

use super::{
    PeerId, Tag,
    packet::{read_whole_tick, write_whole_tick},
};
use crate::{
    clock::Tick,
    wire::{BitReader, BitWriter, Malformed},
};

/// One host's time in charge of a world.
#[derive(Clone, Copy)]
pub(crate) struct Term {
    /// It is random, since a relay that restarts may number two terms alike.
    pub(crate) id: u64,
    pub(crate) host: Option<PeerId>,
    /// The tick that it began on.
    pub(crate) start: Tick,
    /// Whether the host knows how far this client's own streams have got. If not, they start again.
    pub(crate) keeps_streams: bool,
}

impl Term {
    #[cfg_attr(
        not(quic),
        expect(dead_code, reason = "only a native host is succeeded")
    )]
    pub(crate) fn write(&self, out: &mut BitWriter) {
        Tag::Term.write(out);
        out.bits(self.id, 64);
        PeerId::write(self.host, out);
        write_whole_tick(self.start, out);
        out.bit(self.keeps_streams);
    }

    pub(crate) fn read(input: &mut BitReader<'_>) -> Result<Self, Malformed> {
        Ok(Self {
            id: input.bits(64)?,
            host: PeerId::read(input)?,
            start: read_whole_tick(input)?,
            keeps_streams: input.bit()?,
        })
    }

    /// A client says whether it could take over, and the number of the copy that it holds, or 0.
    pub(crate) fn write_answer(is_willing: bool, copy: u64, out: &mut BitWriter) {
        Tag::Term.write(out);
        out.bit(is_willing);
        out.golomb(copy, 4);
    }

    #[cfg(quic)]
    pub(crate) fn read_answer(input: &mut BitReader<'_>) -> Result<(bool, u64), Malformed> {
        Ok((input.bit()?, input.golomb(4)?))
    }
}
