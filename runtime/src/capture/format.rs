//! The bytes of a capture: a version, a signature, and then a lock file and records in
//! [blocks](super::blocks). Version 1 had the same with no blocks around it.
//! `docs/reference/file-formats.md` has the layout.

use tickwire_schema::Lock;

#[cfg(feature = "cli")]
pub(crate) use self::reading::Reader;
use crate::wire::varint;

/// The first byte. It changes with anything here. The lock file inside has the packets' version.
const VERSION: u8 = 2;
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
pub(crate) enum Happening {
    Opened,
    Datagram,
    /// On this stream.
    Message(u8),
    /// The bytes are the disconnect message, if there was one.
    Closed,
}

pub(crate) struct Record {
    pub(crate) what: Happening,
    pub(crate) is_sent: bool,
    pub(crate) connection: u64,
    /// The time since the record before.
    pub(crate) micros: u64,
    pub(crate) bytes: Vec<u8>,
}

/// What comes before the first block.
pub(super) fn preamble() -> Vec<u8> {
    [&[VERSION], SIGNATURE].concat()
}

pub(super) fn header(lock: &Lock, is_servers: bool) -> Vec<u8> {
    let mut out = vec![is_servers.into()];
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
        varint::write(self.connection, out);
        varint::write(self.micros, out);
        write_bytes(&self.bytes, out);
    }
}

fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    varint::write(bytes.len() as u64, out);
    out.extend_from_slice(bytes);
}

#[cfg(feature = "cli")]
mod reading {
    use std::io::{self, ErrorKind, Read};

    use super::{
        super::blocks::{Blocks, flaw},
        *,
    };

    /// What follows the signature.
    enum Body<R> {
        /// In version 1.
        Plain(R),
        Checked(Blocks<R>),
    }

    impl<R: Read> Read for Body<R> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            match self {
                Self::Plain(source) => source.read(buffer),
                Self::Checked(blocks) => blocks.read(buffer),
            }
        }
    }

    /// Reads a capture record by record. A cut shows as [`ErrorKind::UnexpectedEof`].
    pub(crate) struct Reader<R>(Body<R>);

    impl<R: Read> Reader<R> {
        /// Reads the header. Gives the lock file, and whether a server made the capture.
        pub(crate) fn open(mut source: R) -> io::Result<(Self, Lock, bool)> {
            let mut start = Vec::new();
            (&mut source)
                .take(1 + SIGNATURE.len() as u64)
                .read_to_end(&mut start)?;
            let mut reader = match start.split_first() {
                Some((1, SIGNATURE)) => Self(Body::Plain(source)),
                Some((&VERSION, SIGNATURE)) => Self(Body::Checked(Blocks::new(source))),
                Some((1.., SIGNATURE)) => {
                    return Err(invalid("it is from a later version of Tickwire"));
                }
                None => return Err(invalid("it is empty")),
                Some(_) => return Err(invalid("it is not a capture")),
            };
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
        pub(crate) fn record(&mut self) -> io::Result<Option<Record>> {
            let first = self.byte()?;
            let what = match first & !SENT {
                END if first == END => return self.end().map(|()| None),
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

        /// Without this check, a stray zero would pass for the end of a file of version 1.
        fn end(&mut self) -> io::Result<()> {
            let mut next = [0];
            let cause = "it is damaged, or goes on after its end";
            match self.0.read(&mut next) {
                Ok(0) => Ok(()),
                Ok(_) => Err(flaw(next[0], &mut self.0, cause)),
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(invalid(cause)),
                Err(error) => Err(error),
            }
        }

        fn byte(&mut self) -> io::Result<u8> {
            let mut byte = [0];
            self.0.read_exact(&mut byte).map(|()| byte[0])
        }

        fn number(&mut self) -> io::Result<u64> {
            let mut reader = varint::Reader::<64>::default();
            loop {
                let number = reader.push(self.byte()?);
                if let Some(number) = number.map_err(|_| invalid("a number is too long"))? {
                    return Ok(number);
                }
            }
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
