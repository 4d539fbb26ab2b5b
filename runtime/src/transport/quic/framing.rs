//! What Tickwire writes on QUIC streams.
//!
//! | Stream | Bytes |
//! |---|---|
//! | Messages | `0`, the stream's number, then for each message its length in LEB128 and its bytes |
//! | Disconnect | `1`, how many messages were sent before it as a little-endian `u64`, its bytes |

use std::mem;

use quinn::VarInt;

use crate::{
    transport::{DisconnectMessage, TransportLimits},
    wire::varint,
};

/// The first byte of each kind of stream.
pub(super) const MESSAGES: u8 = 0;
pub(super) const DISCONNECT: u8 = 1;

/// The code of a QUIC close that has nothing to add.
pub(super) const CLOSE_PLAIN: VarInt = VarInt::from_u32(0);

/// The code of a QUIC close whose reason repeats the disconnect message.
pub(super) const CLOSE_DISCONNECT: VarInt = VarInt::from_u32(1);

/// The code of a QUIC close whose reason names a limit that its receiver broke.
pub(super) const CLOSE_VIOLATION: VarInt = VarInt::from_u32(2);

/// The most bits that a length may have.
const LENGTH_BITS: u32 = 35;

pub(super) fn write_message(out: &mut Vec<u8>, message: &[u8]) {
    varint::write(message.len() as u64, out);
    out.extend_from_slice(message);
}

impl DisconnectMessage {
    /// The whole stream.
    pub(super) fn encode(&self) -> Vec<u8> {
        [&[DISCONNECT][..], &self.messages.to_le_bytes(), &self.bytes].concat()
    }

    /// Reads the stream after its first byte.
    pub(crate) fn decode(body: &[u8]) -> Option<Self> {
        let (messages, bytes) = body.split_first_chunk()?;
        Some(Self {
            messages: u64::from_le_bytes(*messages),
            bytes: bytes.to_vec(),
        })
    }
}

/// Cuts a stream into messages. It allocates for the bytes that arrive, not for those announced.
#[derive(Default)]
pub(crate) struct Deframer {
    header: varint::Reader<LENGTH_BITS>,
    /// It is known once the header has ended.
    length: Option<u64>,
    body: Vec<u8>,
}

impl Deframer {
    /// Consumes `input` up to the end of the next message, or all of it. The error is a violation.
    pub(crate) fn next(
        &mut self,
        input: &mut &[u8],
        limits: TransportLimits,
    ) -> Result<Option<Vec<u8>>, String> {
        let length = loop {
            if let Some(length) = self.length {
                break length;
            }
            let Some(&byte) = input.split_off_first() else {
                return Ok(None);
            };
            self.length =
                (self.header.push(byte)).map_err(|_| "a message's length does not end")?;
        };
        limits.check_message(length)?;
        let missing = length as usize - self.body.len();
        let (part, rest) = input.split_at(missing.min(input.len()));
        self.body.extend_from_slice(part);
        *input = rest;
        Ok((part.len() == missing).then(|| mem::take(self).body))
    }

    /// The messages of a whole stream that arrives in these chunks.
    #[cfg(any(test, feature = "cli"))]
    pub(crate) fn read_all<'a>(
        chunks: impl Iterator<Item = &'a [u8]>,
        message_bytes: usize,
    ) -> Result<Vec<Vec<u8>>, String> {
        let limits = TransportLimits {
            message_bytes,
            streams: 1,
        };
        let (mut deframer, mut messages) = (Self::default(), Vec::new());
        for mut chunk in chunks {
            while let Some(message) = deframer.next(&mut chunk, limits)? {
                messages.push(message);
            }
        }
        Ok(messages)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(stream: &[u8], chunk: usize) -> Result<Vec<Vec<u8>>, String> {
        Deframer::read_all(stream.chunks(chunk), 300)
    }

    #[test]
    fn messages_survive_any_chunking() {
        let messages = [0, 127, 128, 300, 0].map(|length| vec![0xff; length]);
        let mut stream = Vec::new();
        messages
            .iter()
            .for_each(|message| write_message(&mut stream, message));
        for chunk in 1..=stream.len() {
            assert_eq!(read(&stream, chunk).unwrap(), messages);
        }
    }

    #[test]
    fn a_bad_length_is_refused_before_its_body() {
        assert!(read(&[0xad, 0x02], 1).unwrap_err().contains("301 bytes"));
        assert!(read(&[0x80; 6], 1).is_err());
    }

    #[test]
    fn a_disconnect_message_has_a_fixed_layout() {
        let (messages, bytes) = (258, vec![9]);
        let stream = DisconnectMessage { messages, bytes }.encode();
        assert_eq!(stream, [1, 2, 1, 0, 0, 0, 0, 0, 0, 9]);
        assert!(DisconnectMessage::decode(&stream[1..8]).is_none());
    }
}
