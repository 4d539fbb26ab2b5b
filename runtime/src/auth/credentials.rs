//! What a client adds to its hello to say who it is, and what a server answers.
//!
//! Each part is a byte that names it, a length of 32 bits, and its bytes. An anonymous client's
//! hello has none.

use std::time::Duration;

use siphasher::sip128::SipHasher;
use subtle::ConstantTimeEq;

use crate::{
    protocol::{PeerId, StreamAcks, Tag},
    transport::Secret,
    wire::{BitReader, BitWriter, Malformed},
};

const CLAIM: u64 = 64;
const TOKEN: u64 = 65;
const TICKET: u64 = 66;
const ACKS: u64 = 67;
const AFRESH: u64 = 68;
const TERM: u64 = 69;

const UNREADABLE: Malformed = Malformed("a hello's credentials are unreadable");

/// What a client shows in its hello. One that has a ticket shows that, and what it has received.
#[derive(Clone, Debug, Default)]
pub(crate) struct Credentials {
    pub(crate) claim: Option<String>,
    pub(crate) token: Option<Secret>,
    pub(crate) ticket: Option<Ticket>,
    pub(crate) acks: StreamAcks,
    /// Whether it has started its streams again, for a server that has restarted.
    pub(crate) is_afresh: bool,
    /// The id of the last [term](crate::protocol::Term) that it was told of.
    pub(crate) term: Option<u64>,
}

impl Credentials {
    pub(crate) fn write(&self, out: &mut BitWriter) {
        let mut part = |name: u64, bytes: &[u8]| {
            out.bits(name, 8);
            out.bits(bytes.len() as u64, 32);
            out.bytes(bytes);
        };
        if let Some(ticket) = &self.ticket {
            let peer = ticket.peer.0.to_le_bytes();
            if !self.acks.is_empty() {
                let mut acks = BitWriter::default();
                self.acks.write(&mut acks);
                part(ACKS, acks.finish());
            }
            if self.is_afresh {
                part(AFRESH, &[]);
            }
            self.term.inspect(|it| part(TERM, &it.to_le_bytes()));
            return part(TICKET, &[&peer[..], &ticket.secret].concat());
        }
        if let Some(id) = &self.claim {
            part(CLAIM, id.as_bytes());
        }
        if let Some(token) = &self.token {
            part(TOKEN, token.0.as_bytes());
        }
    }

    pub(crate) fn read(input: &mut BitReader<'_>) -> Result<Self, Malformed> {
        let mut credentials = Self::default();
        while input.remaining() >= 8 + 32 {
            let (name, length) = (input.bits(8)?, input.bits(32)? as usize);
            if length > input.remaining() / 8 {
                return Err(UNREADABLE);
            }
            let bytes = input.bytes(length)?;
            let text = |bytes| String::from_utf8(bytes).map_err(|_| UNREADABLE);
            match name {
                CLAIM => credentials.claim = Some(text(bytes)?),
                TOKEN => credentials.token = Some(Secret(text(bytes)?)),
                TICKET => {
                    let (peer, secret) = bytes.split_first_chunk().ok_or(UNREADABLE)?;
                    credentials.ticket = Some(Ticket {
                        peer: PeerId(u32::from_le_bytes(*peer)),
                        secret: secret.try_into().map_err(|_| UNREADABLE)?,
                    });
                }
                ACKS => credentials.acks = StreamAcks::read(&mut BitReader::new(&bytes))?,
                AFRESH => credentials.is_afresh = true,
                TERM => credentials.term = Some(BitReader::new(&bytes).bits(64)?),
                _ => return Err(UNREADABLE),
            }
        }
        input.finish().map(|()| credentials)
    }
}

/// All that a server keeps of a ticket, so that a save holds no secret of a player's.
pub(super) type TicketHash = [u8; 16];

/// What lets a client take its place back. Only it knows the secret.
#[derive(Clone, Copy)]
pub(crate) struct Ticket {
    pub(crate) peer: PeerId,
    pub(crate) secret: [u8; 16],
}

impl Ticket {
    pub(crate) fn hash(&self) -> TicketHash {
        SipHasher::new_with_key(&self.secret)
            .hash(b"tickwire ticket")
            .as_bytes()
    }

    pub(crate) fn matches(&self, issued: &TicketHash) -> bool {
        self.hash().ct_eq(issued).into()
    }

    /// The message that hands it over, and says how long a place is kept.
    pub(crate) fn write(&self, grace: Duration, out: &mut BitWriter) {
        Tag::Ticket.write(out);
        out.bits(self.peer.0.into(), 32);
        out.bytes(&self.secret);
        out.bits(grace.as_millis().min(u32::MAX.into()) as u64, 32);
    }

    pub(crate) fn read(input: &mut BitReader<'_>) -> Result<(Self, Duration), Malformed> {
        let (peer, mut secret) = (PeerId(input.bits(32)? as u32), [0; 16]);
        for byte in &mut secret {
            *byte = input.bits(8)? as u8;
        }
        let grace = Duration::from_millis(input.bits(32)?);
        Ok((Self { peer, secret }, grace))
    }
}

impl std::fmt::Debug for Ticket {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Ticket({})", self.peer)
    }
}
