//! What precedes a match's bytes: the tag, and a byte that says which way they go and what they are.
//!
//! A long message travels in parts, so that a state need not fit a transport's limit on one.

use super::{
    Rollback,
    message::Out,
    state::{from_bytes, to_bytes},
};
use crate::{
    protocol::{BATCH_BYTES, OUT_OF_PLACE, Sink, Tag, TypeRegistry},
    wire::Malformed,
};

/// Set in the second byte of what the server sends.
pub(super) const DOWN: u8 = 1;
pub(super) const UP: u8 = 0;
/// Set in every part of a message but its last.
const MORE: u8 = 2;
/// The tag and that byte.
pub(crate) const MATCH_HEAD: usize = 2;

/// Sends the packets that carry `out`.
pub(super) fn frame(
    registry: &TypeRegistry,
    direction: u8,
    out: Out<impl Rollback>,
    sink: &mut Sink<'_>,
) {
    let mut send = |stream, flags, body: &[u8]| {
        sink.send(stream, &[&[Tag::Match as u8, flags], body].concat());
    };
    match out {
        Out::Datagram(body) => send(None, direction, &body),
        Out::Message(message) => {
            let bytes = to_bytes(&message);
            let mut parts = bytes.chunks(BATCH_BYTES - MATCH_HEAD).peekable();
            while let Some(part) = parts.next() {
                let more = if parts.peek().is_some() { MORE } else { 0 };
                send(Some(registry.match_stream()), direction | more, part);
            }
        }
    }
}

/// What a packet turned out to be.
pub(super) enum Received<'a, M> {
    Datagram(&'a [u8]),
    Message(M),
    /// More of its message is to come.
    Part,
}

/// The parts so far of one connection's message.
#[derive(Default)]
pub(super) struct Assembly(Vec<u8>);

impl Assembly {
    pub(super) fn read<'a, M: Rollback>(
        &mut self,
        registry: &TypeRegistry,
        direction: u8,
        stream: Option<u8>,
        bytes: &'a [u8],
        limit: usize,
    ) -> Result<Received<'a, M>, Malformed> {
        let [_, flags, body @ ..] = bytes else {
            return Err(OUT_OF_PLACE);
        };
        if registry.protocol.matches.is_empty() || flags & !MORE != direction {
            return Err(OUT_OF_PLACE);
        }
        let has_more = flags & MORE != 0;
        match stream {
            None if !has_more => return Ok(Received::Datagram(body)),
            Some(stream) if stream == registry.match_stream() => {}
            _ => return Err(OUT_OF_PLACE),
        }
        if self.0.len() + body.len() > limit {
            return Err(Malformed("a match's message is too long"));
        }
        self.0.extend_from_slice(body);
        match has_more {
            true => Ok(Received::Part),
            false => from_bytes(&std::mem::take(&mut self.0)).map(Received::Message),
        }
    }
}
