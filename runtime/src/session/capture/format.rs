//! The bytes of a capture: a version, a signature, a lock file, and then records.
//! `docs/captures.md` has the layout.

#[cfg(feature = "cli")]
pub(super) use self::reading::Reader;
use tickwire_schema::Lock;

/// The first byte. It changes with anything here. The lock file inside has the packets' version.
const VERSION: u8 = 1;
/// What follows it, in every version.
const SIGNATURE: &[u8] = b"tickwire capture\n";

// The first byte of a record.
pub(super) const END: u8 = 0;
const OPENED: u8 = 1;
const DATAGRAM: u8 = 2;
const MESSAGE: u8 = 3;
const CLOSED: u8 = 4;
/// Added to those if the side that recorded it did it.
const SENT: u8 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Happening {
    Opened,
    Datagram,
    /// On this stream.
    Message(u8),
    /// The bytes are the farewell, if there was one.
    Closed,
}

pub(super) struct Record {
    pub(super) what: Happening,
    pub(super) is_sent: bool,
    pub(super) connection: u64,
    /// The time since the record before.
    pub(super) micros: u64,
    pub(super) bytes: Vec<u8>,
}

pub(super) fn header(lock: &Lock, is_servers: bool) -> Vec<u8> {
    let mut out = [&[VERSION], SIGNATURE, &[is_servers.into()]].concat();
    write_bytes(lock.to_string().as_bytes(), &mut out);
    out
}

/// Whether a file that starts with these bytes claims to be a capture, of any version.
#[cfg(feature = "cli")]
pub fn is_capture(start: &[u8]) -> bool {
    start.get(1..).is_some_and(|it| it.starts_with(SIGNATURE))
}

impl Record {
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        let side = if self.is_sent { SENT } else { 0 };
        match self.what {
            Happening::Opened => out.push(OPENED | side),
            Happening::Datagram => out.push(DATAGRAM | side),
            Happening::Message(stream) => out.extend([MESSAGE | side, stream]),
            Happening::Closed => out.push(CLOSED | side),
        }
        write_number(self.connection, out);
        write_number(self.micros, out);
        write_bytes(&self.bytes, out);
    }
}

/// In LEB128.
fn write_number(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    write_number(bytes.len() as u64, out);
    out.extend_from_slice(bytes);
}

#[cfg(feature = "cli")]
mod reading {
    use std::io::{self, ErrorKind, Read};

    use super::*;

    /// Reads a capture record by record. A cut shows as [`ErrorKind::UnexpectedEof`].
    pub(in super::super) struct Reader<R>(R);

    impl<R: Read> Reader<R> {
        /// Reads the header. Gives the lock file, and whether a server made the capture.
        pub(in super::super) fn open(source: R) -> io::Result<(Self, Lock, bool)> {
            let (mut reader, mut start) = (Self(source), Vec::new());
            (&mut reader.0)
                .take(1 + SIGNATURE.len() as u64)
                .read_to_end(&mut start)?;
            match start.split_first() {
                Some((&VERSION, SIGNATURE)) => {}
                Some((_, SIGNATURE)) => {
                    return Err(invalid("it is from a later version of Tickwire"));
                }
                None => return Err(invalid("it is empty")),
                Some(_) => return Err(invalid("it is not a capture")),
            }
            let (side, text) = (reader.byte().and_then(|side| Ok((side, reader.bytes()?))))
                .map_err(|error| match error.kind() {
                    ErrorKind::UnexpectedEof => invalid("it ends before the end of its header"),
                    _ => error,
                })?;
            let lock = Lock::read(&String::from_utf8_lossy(&text));
            let lock = lock.map_err(|_| invalid("its header is damaged"))?;
            Ok((reader, lock, side != 0))
        }

        /// `None` at the end.
        pub(in super::super) fn record(&mut self) -> io::Result<Option<Record>> {
            let first = self.byte()?;
            let what = match first & !SENT {
                END => return Ok(None),
                OPENED => Happening::Opened,
                DATAGRAM => Happening::Datagram,
                MESSAGE => Happening::Message(self.byte()?),
                CLOSED => Happening::Closed,
                _ => return Err(invalid("a record is of no known kind")),
            };
            Ok(Some(Record {
                what,
                is_sent: first & SENT != 0,
                connection: self.number()?,
                micros: self.number()?,
                bytes: self.bytes()?,
            }))
        }

        fn byte(&mut self) -> io::Result<u8> {
            let mut byte = [0];
            self.0.read_exact(&mut byte).map(|()| byte[0])
        }

        fn number(&mut self) -> io::Result<u64> {
            let mut number = 0;
            for shift in (0..u64::BITS).step_by(7) {
                let byte = self.byte()?;
                number |= u64::from(byte & 0x7f) << shift;
                if byte < 0x80 {
                    return Ok(number);
                }
            }
            Err(invalid("a number is too long"))
        }

        /// Allocates only for the bytes that are there.
        fn bytes(&mut self) -> io::Result<Vec<u8>> {
            let (length, mut bytes) = (self.number()?, Vec::new());
            if (&mut self.0).take(length).read_to_end(&mut bytes)? as u64 != length {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            Ok(bytes)
        }
    }

    fn invalid(cause: &str) -> io::Error {
        io::Error::new(ErrorKind::InvalidData, cause)
    }
}
