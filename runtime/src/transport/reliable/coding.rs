//! Packets as bytes: a kind, numbers in LEB128, and then any payload.

use std::time::Duration;

use super::packet::{Ack, Close, Packet, Segment};
use crate::{
    transport::{DisconnectMessage, MAX_DISCONNECT_BYTES},
    wire::varint,
};

const OPEN: u8 = 0;
const ACCEPT: u8 = 1;
const DATAGRAM: u8 = 2;
const SEGMENT: u8 = 3;
const LAST_SEGMENT: u8 = 4;
const ACK: u8 = 5;
const ECHOING_ACK: u8 = 6;
const BLOCKED: u8 = 7;
const DISCONNECT: u8 = 8;
const ABORT: u8 = 9;
const CLOSE_ACK: u8 = 10;

/// The unit of times.
const STEP_MICROS: u64 = 100;
/// No sum of numbers this wide overflows.
const NUMBER_BITS: u32 = 49;

impl Packet {
    pub(in crate::transport) fn write(&self, out: &mut Vec<u8>) {
        let mut write = |kind, numbers: &[u64], payload: &[u8]| {
            out.push(kind);
            numbers.iter().for_each(|&it| varint::write(it, out));
            out.extend_from_slice(payload);
        };
        let steps = |time: Duration| time.as_micros() as u64 / STEP_MICROS;
        match self {
            Self::Open => write(OPEN, &[], &[]),
            Self::Accept => write(ACCEPT, &[], &[]),
            Self::Datagram(bytes) => write(DATAGRAM, &[], bytes),
            Self::Segment(it) => {
                let numbers = [
                    it.stream.into(),
                    it.offset,
                    it.message_bytes,
                    steps(it.sent),
                ];
                write(
                    if it.is_last { LAST_SEGMENT } else { SEGMENT },
                    &numbers,
                    it.bytes(),
                );
            }
            &Self::Ack(Ack {
                stream,
                echo,
                received,
                limit,
            }) => match echo {
                Some((offset, sent)) => write(
                    ECHOING_ACK,
                    &[stream.into(), received, limit, offset, steps(sent)],
                    &[],
                ),
                None => write(ACK, &[stream.into(), received, limit], &[]),
            },
            &Self::Blocked(stream) => write(BLOCKED, &[stream.into()], &[]),
            Self::Close(Close::Disconnect(it)) => write(DISCONNECT, &[it.messages], &it.bytes),
            Self::Close(Close::Abort(cause)) => write(ABORT, &[], cause.as_bytes()),
            Self::CloseAck => write(CLOSE_ACK, &[], &[]),
        }
    }

    pub(in crate::transport) fn read(bytes: &[u8]) -> Option<Self> {
        let (&kind, mut rest) = bytes.split_first()?;
        let mut number = || {
            let mut reader = varint::Reader::<NUMBER_BITS>::default();
            loop {
                if let Some(number) = reader.push(*rest.split_off_first()?).ok()? {
                    return Some(number);
                }
            }
        };
        let time = |steps: u64| Duration::from_micros(steps * STEP_MICROS);
        Some(match kind {
            OPEN => Self::Open,
            ACCEPT => Self::Accept,
            DATAGRAM => Self::Datagram(rest.to_vec()),
            SEGMENT | LAST_SEGMENT => Self::Segment(Segment {
                stream: number()?.try_into().ok()?,
                offset: number()?,
                message_bytes: number()?,
                sent: time(number()?),
                is_last: kind == LAST_SEGMENT,
                range: 0..rest.len(),
                buffer: rest.into(),
            }),
            ACK | ECHOING_ACK => Self::Ack(Ack {
                stream: number()?.try_into().ok()?,
                received: number()?,
                limit: number()?,
                echo: if kind == ACK {
                    None
                } else {
                    Some((number()?, time(number()?)))
                },
            }),
            BLOCKED => Self::Blocked(number()?.try_into().ok()?),
            DISCONNECT => Self::Close(Close::Disconnect(DisconnectMessage {
                messages: number()?,
                bytes: (rest.len() <= MAX_DISCONNECT_BYTES).then(|| rest.to_vec())?,
            })),
            ABORT => Self::Close(Close::Abort(
                String::from_utf8_lossy(rest).replace(char::is_control, " "),
            )),
            CLOSE_ACK => Self::CloseAck,
            _ => return None,
        })
    }
}
