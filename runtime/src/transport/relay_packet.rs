//! What passes between a relay and its members, the hosts and guests.
//!
//! Every packet starts with its kind and the member's ticket. A member repeats one [`Request`] for
//! as long as it stays: that opens or joins the lobby, keeps it alive and follows a new address.
//!
//! | Kind | From | Then |
//! |---|---|---|
//! | 1, request | member | cookie (16), version (1), proof of the key (16), code (5, zeros to host), [`Seat`] (20), any note |
//! | 2, challenge | relay | cookie (16) |
//! | 3, accepted | relay | code (5), pass (8), a count (1) and the hashes of its certificates for browsers (32 each), any notice |
//! | 4, refused | relay | text |
//! | 5, data | either | guest's number (4, zero on a guest's leg), a packet of QUIC or of a tunnel |
//! | 6, leave | member | from a host that hands over, its resignation |
//! | 7, page | relay | listed lobbies, in place of kind 3 |
//! | 8, introduction | either | guest's number (4), the sender's addresses |
//! | 9 and 10, probe and echo | member, to another | a nonce (8) |
//!
//! Every version keeps kinds 2 and 4, and a request's first three fields.

use std::time::Duration;

#[cfg(page)]
use hmac::{KeyInit, Mac};
#[cfg(quic)]
use ring::hmac;

use super::{CloseReason, code::Letters, invite::CertificateHash};

/// How often a member repeats its request until it is accepted, and then.
pub(crate) const RETRY: Duration = Duration::from_millis(250);
pub(crate) const KEEP_ALIVE: Duration = Duration::from_secs(1);

/// How long a host that was refused, or whose relay has no address, waits to ask again.
pub(crate) const REFUSAL_PAUSE: Duration = Duration::from_secs(10);

pub(crate) const QUIC_BIT: u8 = 0x40;

/// The most of a relay's words that are passed on to a player.
const MAX_REFUSAL_CHARS: usize = 200;

/// The most hashes of a relay's that go into an invite.
const MAX_HASHES: usize = 2;

pub(crate) const VERSION: u8 = 2;

/// What a data packet adds to QUIC's 1,200 bytes. With it they still fit IPv6's smallest MTU.
pub(crate) const DATA_HEADER: usize = 13;

/// The longest packet of any kind.
pub(crate) const MAX_PACKET: usize = 1232;

/// The length of a challenge. Nothing shorter is answered with one, so it cannot amplify a flood.
pub(crate) const CHALLENGE_BYTES: usize = 25;

/// A random number that a member chooses, and only it and the relay know.
pub(crate) type Ticket = [u8; 8];

/// What a member repeats to prove that it receives at its address.
pub(crate) type Cookie = [u8; 16];

/// Shows that a guest has been in a lobby before, and so is not guessing its code.
pub(crate) type Pass = [u8; 8];

/// A random number that a guest keeps across its connections. Only it and the relay know it.
pub(crate) type SeatKey = [u8; 8];

/// The refusal for a guest whose pass is for no lobby.
pub(crate) const LOBBY_ENDED: &str = "the lobby has ended";

/// The refusal for those who were in a lobby before its present host: its guests, and the host before.
pub(crate) const OTHER_HOST: &str = "the lobby has another host";

/// A guest's claim to one place in a lobby, which its newest connection holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Seat {
    pub(crate) key: SeatKey,
    /// How many connections the guest has started before this one.
    pub(crate) connection: u32,
    /// It travels as zeros until there is one.
    pub(crate) pass: Option<Pass>,
}

/// A guest's number. Its tag is the same for the guests of one address, and says no more of it.
pub(crate) fn guest_number(household_tag: u16, serial: u16) -> u32 {
    u32::from(household_tag) << 16 | u32::from(serial)
}

pub(crate) fn household_tag(guest_number: u32) -> u16 {
    (guest_number >> 16) as u16
}

/// The part of a guest's number that no other in its lobby has. The host's is 0.
pub(crate) fn serial(guest_number: u32) -> u16 {
    guest_number as u16
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Request {
    pub(crate) cookie: Cookie,
    pub(crate) version: u8,
    pub(crate) proof: [u8; 16],
    /// The lobby to join, or `None` to host one.
    pub(crate) lobby: Option<Letters>,
    pub(crate) seat: Seat,
}

impl Request {
    /// Of another version's request it reads only what every version keeps, so that it can be refused.
    fn read(rest: &mut &[u8]) -> Option<Self> {
        let mut request = Self::default();
        (request.cookie, [request.version]) = (take(rest)?, take(rest)?);
        if request.version == VERSION {
            request.proof = take(rest)?;
            request.lobby = Some(take(rest)?).filter(|&letters| letters != [0; 5]);
            request.seat = Seat {
                key: take(rest)?,
                connection: u32::from_le_bytes(take(rest)?),
                pass: Some(take(rest)?).filter(|&pass| pass != [0; 8]),
            };
        }
        Some(request)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Packet<'a> {
    Request(Request, &'a [u8]),
    Challenge(Cookie),
    Accepted(Letters, Pass, &'a [CertificateHash], &'a [u8]),
    Refused(&'a str),
    Data { guest: u32, payload: &'a [u8] },
    Leave(&'a [u8]),
    Page(&'a [u8]),
    Introduction { guest: u32, body: &'a [u8] },
    Probe([u8; 8]),
    Echo([u8; 8]),
}

impl<'a> Packet<'a> {
    pub(crate) fn read(mut bytes: &'a [u8]) -> Option<(Ticket, Self)> {
        if bytes.len() > MAX_PACKET {
            return None;
        }
        let rest = &mut bytes;
        let ([kind], ticket) = (take(rest)?, take(rest)?);
        let packet = match kind {
            1 => Self::Request(Request::read(rest)?, rest),
            2 => Self::Challenge(take(rest)?),
            3 => Self::Accepted(
                take(rest).filter(|code| code.iter().all(u8::is_ascii_uppercase))?,
                take(rest)?,
                {
                    let count = take(rest)
                        .map(|[count]| usize::from(count))
                        .filter(|&it| it <= MAX_HASHES)?;
                    rest.split_off(..32 * count)?.as_chunks().0
                },
                rest,
            ),
            4 => Self::Refused(str::from_utf8(rest).ok()?),
            5 => Self::Data {
                guest: u32::from_le_bytes(take(rest)?),
                payload: rest,
            },
            6 => Self::Leave(rest),
            7 => Self::Page(rest),
            8 => Self::Introduction {
                guest: u32::from_le_bytes(take(rest)?),
                body: rest,
            },
            9 => Self::Probe(take(rest)?),
            10 => Self::Echo(take(rest)?),
            _ => return None,
        };
        Some((ticket, packet))
    }

    /// Replaces what is in `out`.
    pub(crate) fn write(&self, ticket: Ticket, out: &mut Vec<u8>) {
        let mut write = |kind: u8, fields: &[&[u8]]| {
            out.clear();
            out.push(kind);
            out.extend_from_slice(&ticket);
            fields.iter().for_each(|field| out.extend_from_slice(field));
        };
        match self {
            Self::Request(request, note) => write(
                1,
                &[
                    &request.cookie,
                    &[request.version],
                    &request.proof,
                    &request.lobby.unwrap_or_default(),
                    &request.seat.key,
                    &request.seat.connection.to_le_bytes(),
                    &request.seat.pass.unwrap_or_default(),
                    note,
                ],
            ),
            Self::Challenge(cookie) => write(2, &[cookie]),
            Self::Accepted(letters, pass, hashes, notice) => {
                let hashes = &hashes[..hashes.len().min(MAX_HASHES)];
                write(
                    3,
                    &[
                        letters,
                        pass,
                        &[hashes.len() as u8],
                        hashes.as_flattened(),
                        notice,
                    ],
                )
            }
            Self::Refused(text) => write(4, &[text.as_bytes()]),
            Self::Data { guest, payload } => write(5, &[&guest.to_le_bytes(), payload]),
            Self::Leave(resignation) => write(6, &[resignation]),
            Self::Page(page) => write(7, &[page]),
            Self::Introduction { guest, body } => write(8, &[&guest.to_le_bytes(), body]),
            Self::Probe(nonce) => write(9, &[nonce]),
            Self::Echo(nonce) => write(10, &[nonce]),
        }
    }
}

/// A relay's refusal, as a player may be shown it.
pub(crate) fn printable(text: &str) -> String {
    let printable = text.chars().filter(|c| !c.is_control());
    printable.take(MAX_REFUSAL_CHARS).collect()
}

/// Whether a packet is QUIC's, all of which have one bit set while it is not greased. Those of relays and
/// tunnels do not, so they can share a port.
pub(crate) fn is_quic(packet: &[u8]) -> bool {
    packet.first().is_some_and(|it| it & QUIC_BIT != 0)
}

/// What is said in place of a handshake, by one who will not or cannot make it. Its packet is a zero and
/// then its number. Nothing authenticates it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    /// A page that hosts has been sent QUIC.
    NoQuic,
    /// A host with no tunnels has been sent one.
    NoTunnel,
    Origin,
    TooManyConnections,
}

impl Refusal {
    pub(crate) fn packet(self) -> [u8; 2] {
        [0, self as u8]
    }

    pub(crate) fn read(packet: &[u8]) -> Option<Self> {
        let all = [
            Self::NoQuic,
            Self::NoTunnel,
            Self::Origin,
            Self::TooManyConnections,
        ];
        all.into_iter().find(|it| it.packet() == packet)
    }

    pub(crate) fn reason(self) -> CloseReason {
        CloseReason::Unreachable(String::from(match self {
            Self::NoQuic => {
                "the host plays in a browser; use a build of the game with the `web` feature"
            }
            Self::NoTunnel => {
                "the host takes no browsers; it needs a build of the game with the `web` feature"
            }
            Self::Origin => {
                "this page is not allowed there; open the game's own page with the whole invite, or add this one to its `origins`"
            }
            Self::TooManyConnections => return CloseReason::TooManyConnections,
        }))
    }
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (taken, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*taken)
}

/// HMAC-SHA-256, cut to 128 bits.
#[cfg(quic)]
pub(crate) struct Signer(hmac::Key);

/// The same with no C in it, which would need another compiler for wasm.
#[cfg(page)]
pub(crate) struct Signer(hmac::Hmac<sha2::Sha256>);

#[cfg(page)]
impl Signer {
    pub(crate) fn new(key: &[u8]) -> Self {
        Self(KeyInit::new_from_slice(key).expect("HMAC takes a key of any length"))
    }

    pub(crate) fn sign(&self, parts: &[&[u8]]) -> [u8; 16] {
        let context = parts.iter().fold(self.0.clone(), Mac::chain_update);
        let tag = context.finalize().into_bytes();
        std::array::from_fn(|index| tag[index])
    }
}

#[cfg(quic)]
impl Signer {
    pub(crate) fn new(key: &[u8]) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, key))
    }

    pub(crate) fn sign(&self, parts: &[&[u8]]) -> [u8; 16] {
        let mut context = hmac::Context::with_key(&self.0);
        parts.iter().for_each(|part| context.update(part));
        let tag = context.sign();
        std::array::from_fn(|index| tag.as_ref()[index])
    }
}

impl Signer {
    /// Shows knowledge of a game's key without sending it. The cookie ties it to one address.
    pub(crate) fn prove(&self, ticket: Ticket, cookie: Cookie) -> [u8; 16] {
        self.sign(&[&ticket, &cookie])
    }
}
