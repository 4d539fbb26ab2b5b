//! Unsigned LEB128, the varint of stream frames, captures and saved states: seven bits a byte, lowest
//! first, with the top bit set on all but the last.

/// Appends `number`.
#[inline]
pub(crate) fn write(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// Takes a number from the front of `bytes`.
#[inline]
pub(crate) fn take(bytes: &mut &[u8]) -> Option<u64> {
    let mut reader = Reader::<64>::default();
    loop {
        if let Some(number) = reader.push(*bytes.split_off_first()?).ok()? {
            return Some(number);
        }
    }
}

/// The number has gone on past its reader's limit.
pub(crate) struct TooLong;

/// Reads one number of up to `BITS`, a byte at a time, so that it may span a stream's chunks.
#[derive(Default)]
pub(crate) struct Reader<const BITS: u32> {
    number: u64,
    shift: u32,
}

impl<const BITS: u32> Reader<BITS> {
    /// Returns the number once `byte` ends it.
    #[inline]
    pub(crate) fn push(&mut self, byte: u8) -> Result<Option<u64>, TooLong> {
        self.number |= u64::from(byte & 0x7f) << self.shift;
        self.shift += 7;
        match byte {
            ..0x80 => Ok(Some(self.number)),
            _ if self.shift >= BITS => Err(TooLong),
            _ => Ok(None),
        }
    }
}
