//! Checksummed blocks, in which lie the bytes of a session's replay, and those of a capture from version 2 on.
//!
//! A block is a length, its complement, that many bytes and a checksum. The complement tells a
//! damaged length from a file that was cut. Each checksum is seeded with the one before, so a block
//! that is missing, repeated or moved fails too.

use std::io::{self, Cursor, ErrorKind, Read};

use xxhash_rust::xxh64::xxh64;

/// The checksum of the latest block.
#[derive(Default)]
pub(crate) struct Chain(u32);

impl Chain {
    fn advance(&mut self, block: &[u8]) -> [u8; 4] {
        self.0 = xxh64(block, self.0.into()) as u32;
        self.0.to_le_bytes()
    }

    /// Appends `bytes` to `out`, in as few blocks as hold them.
    pub(crate) fn write(&mut self, bytes: &[u8], out: &mut Vec<u8>) {
        for block in bytes.chunks(u16::MAX.into()) {
            let length = block.len() as u16;
            out.extend([length, !length].map(u16::to_le_bytes).as_flattened());
            out.extend(block);
            out.extend(self.advance(block));
        }
    }
}

/// Yields the contents of each block, once it has passed its checks.
pub(crate) struct Blocks<R> {
    source: R,
    chain: Chain,
    block: Cursor<Vec<u8>>,
}

impl<R: Read> Blocks<R> {
    pub(crate) fn new(source: R) -> Self {
        Self {
            source,
            chain: Chain::default(),
            block: Cursor::default(),
        }
    }

    /// Empty at the end of the file.
    fn next_block(&mut self) -> io::Result<Vec<u8>> {
        let mut head = Vec::new();
        (&mut self.source).take(4).read_to_end(&mut head)?;
        let (length, complement) = match head[..] {
            [] => return Ok(Vec::new()),
            [a, b, c, d] => (u16::from_le_bytes([a, b]), u16::from_le_bytes([c, d])),
            _ => return Err(ErrorKind::UnexpectedEof.into()),
        };
        if length != !complement {
            return Err(flaw(head[3], &mut self.source, "a length is damaged"));
        }
        let (mut block, mut checksum) = (vec![0; length.into()], [0; 4]);
        self.source.read_exact(&mut block)?;
        self.source.read_exact(&mut checksum)?;
        if checksum != self.chain.advance(&block) {
            let cause = "a block is damaged, and fails its checksum";
            return Err(flaw(checksum[3], &mut self.source, cause));
        }
        Ok(block)
    }
}

impl<R: Read> Read for Blocks<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.block.position() == self.block.get_ref().len() as u64 {
            self.block = Cursor::new(self.next_block()?);
        }
        self.block.read(buffer)
    }
}

/// The error for a check that failed at the byte `last`. If only zeros follow it is a cut, since
/// a machine that crashes can leave those in place of a file's last sectors.
pub(super) fn flaw(last: u8, rest: impl Read, cause: &str) -> io::Error {
    let mut rest = io::BufReader::new(rest).bytes();
    match last == 0 && rest.all(|byte| byte.is_ok_and(|byte| byte == 0)) {
        true => ErrorKind::UnexpectedEof.into(),
        false => io::Error::new(ErrorKind::InvalidData, cause),
    }
}
