//! Streams of bits. Each value goes lowest bit first, and bytes fill from their lowest bit.

#[cfg(test)]
mod tests;

use super::Malformed;

/// The bits that one load is sure to give, whatever the position within its first byte.
const WINDOW: u32 = 56;

/// Maps 0, -1, 1, -2 and so on to 0, 1, 2, 3, so that small magnitudes are small numbers.
#[inline]
pub(crate) const fn zigzag(value: i32) -> u32 {
    ((value << 1) ^ (value >> 31)) as u32
}

/// The inverse of [`zigzag`].
#[inline]
pub(crate) const fn unzigzag(code: u32) -> i32 {
    (code >> 1) as i32 ^ -((code & 1) as i32)
}

/// The number of bits that [`BitWriter::golomb`] writes.
#[inline]
pub(crate) const fn golomb_len(value: u64, k: u32) -> u32 {
    2 * golomb_class(value.unbounded_shr(k)) + 1 + k
}

/// The code and the length of [`BitWriter::golomb`], for a value and order that keep it under 64 bits.
#[inline]
pub(crate) const fn golomb_code(value: u32, k: u32) -> (u64, u32) {
    let quotient = (value as u64 >> k) + 1;
    let class = quotient.ilog2();
    let rest = quotient ^ (1 << class);
    let low = value as u64 & ((1 << k) - 1);
    (
        (((low << class | rest) << 1) | 1) << class,
        2 * class + 1 + k,
    )
}

/// The floor of the logarithm of `quotient + 1`.
#[inline]
const fn golomb_class(quotient: u64) -> u32 {
    match quotient.checked_add(1) {
        Some(next) => next.ilog2(),
        None => 64,
    }
}

#[inline]
const fn mask(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

/// Some bits of a [`BitWriter`] that start on a word.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    word: usize,
    pub len: usize,
}

/// Writes bits into a buffer that it owns.
#[derive(Clone, Debug, Default)]
pub(crate) struct BitWriter {
    /// Each full run of 64 bits, and after `finish` the rest too.
    words: Vec<[u8; 8]>,
    /// The last `len % 64` bits.
    pending: u64,
    len: usize,
}

impl BitWriter {
    #[inline]
    pub fn clear(&mut self) {
        self.words.clear();
        self.pending = 0;
        self.len = 0;
    }

    /// The number of bits written.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn bit(&mut self, bit: bool) {
        self.bits(u64::from(bit), 1);
    }

    /// Writes the lowest `count` bits of `value`, from 0 to 64 of them.
    #[inline]
    pub fn bits(&mut self, value: u64, count: u32) {
        debug_assert!(count <= 64);
        let value = value & mask(count);
        let used = (self.len % 64) as u32;
        self.pending |= value << used;
        if used + count >= 64 {
            self.flush();
            self.pending = value.unbounded_shr(64 - used);
        }
        self.len += count as usize;
    }

    /// Writes an Exp-Golomb code of order `k`. With `q = (value >> k) + 1` and `n` the floor of
    /// its logarithm, that is `n` zeros, a one, the low `n` bits of `q` and the low `k` of `value`.
    #[inline]
    pub fn golomb(&mut self, value: u64, k: u32) {
        let class = golomb_class(value.unbounded_shr(k));
        let rest = value.unbounded_shr(k).wrapping_add(1) & mask(class);
        let head = 2 * class + 1;
        if head + k <= 64 {
            self.bits((value << head) | (((rest << 1) | 1) << class), head + k);
        } else {
            self.bits(0, class);
            self.bit(true);
            self.bits(rest, class);
            self.bits(value, k);
        }
    }

    /// Writes codes, each with its length of under 64 and no bits above it. It is faster than a call
    /// of [`bits`](Self::bits) for each.
    #[inline]
    pub fn codes(&mut self, codes: impl Iterator<Item = (u64, u32)>) {
        self.words.truncate(self.len / 64);
        let (mut pending, mut used) = (self.pending, (self.len % 64) as u32);
        for (code, count) in codes {
            pending |= code << used;
            used += count;
            if used >= 64 {
                self.words.push(pending.to_le_bytes());
                used -= 64;
                pending = code >> (count - used);
            }
        }
        (self.pending, self.len) = (pending, self.words.len() * 64 + used as usize);
    }

    /// Writes bytes with no length, at any alignment.
    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        self.whole_words(words);
        for &byte in rest {
            self.bits(u64::from(byte), 8);
        }
    }

    /// Writes all the bits of `other`, at any alignment.
    #[inline]
    pub fn append(&mut self, other: &Self) {
        self.whole_words(&other.words[..other.len / 64]);
        self.bits(other.pending, (other.len % 64) as u32);
    }

    /// Pads with zeros to a whole word, and returns the bits from the word at `start` up to the padding.
    #[inline]
    pub fn seal(&mut self, start: usize) -> Span {
        let len = self.len - start;
        self.bits(0, (self.len.wrapping_neg() % 64) as u32);
        Span {
            word: start / 64,
            len,
        }
    }

    /// Writes a sealed span of `other`, at any alignment.
    #[inline]
    pub fn append_span(&mut self, other: &Self, Span { word, len }: Span) {
        let (whole, rest) = other.words[word..].split_at(len / 64);
        self.whole_words(whole);
        if let Some(&last) = rest.first() {
            self.bits(u64::from_le_bytes(last), (len % 64) as u32);
        }
    }

    /// Keeps only the first `bits` bits.
    #[inline]
    pub fn truncate(&mut self, bits: usize) {
        if bits >= self.len {
            return;
        }
        if bits / 64 < self.len / 64 {
            self.pending = u64::from_le_bytes(self.words[bits / 64]);
        }
        self.pending &= mask((bits % 64) as u32);
        self.len = bits;
        self.words.truncate(bits / 64);
    }

    /// The bytes, with the last one padded by zeros.
    #[inline]
    pub fn finish(&mut self) -> &[u8] {
        self.flush();
        &self.words.as_flattened()[..self.len.div_ceil(8)]
    }

    #[inline(never)]
    fn flush(&mut self) {
        self.words.truncate(self.len / 64);
        self.words.push(self.pending.to_le_bytes());
    }

    #[inline]
    fn whole_words(&mut self, words: &[[u8; 8]]) {
        self.words.truncate(self.len / 64);
        let (mut pending, used) = (self.pending, (self.len % 64) as u32);
        self.words.extend(words.iter().map(|&word| {
            let word = u64::from_le_bytes(word);
            (std::mem::replace(&mut pending, word >> 1 >> (63 - used)) | word << used).to_le_bytes()
        }));
        (self.pending, self.len) = (pending, self.len + 64 * words.len());
    }
}

/// The eight bytes from `start`, with zeros for any past the end.
#[inline]
fn load(bytes: &[u8], start: usize) -> u64 {
    let rest = &bytes[start..];
    match rest.first_chunk() {
        Some(&chunk) => u64::from_le_bytes(chunk),
        None => (rest.iter().rev()).fold(0, |value, &byte| (value << 8) | u64::from(byte)),
    }
}

/// Reads what a [`BitWriter`] wrote, or anything else without panicking.
#[derive(Clone, Debug)]
pub(crate) struct BitReader<'a> {
    bytes: &'a [u8],
    position: usize,
    /// Marks are kept only while this is something.
    #[cfg(feature = "cli")]
    pub marks: Option<super::Marks>,
}

impl<'a> BitReader<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes,
            position: 0,
            #[cfg(feature = "cli")]
            marks: None,
        }
    }

    /// Says what the next bits are.
    #[inline]
    pub fn mark(&mut self, _part: super::Part) {
        #[cfg(feature = "cli")]
        if let Some(marks) = &mut self.marks {
            marks.push((self.bytes.len() * 8 - self.position, _part));
        }
    }

    /// The number of bits not yet read.
    #[inline]
    pub fn remaining(&self) -> usize {
        self.bytes.len() * 8 - self.position
    }

    #[inline]
    pub fn bit(&mut self) -> Result<bool, Malformed> {
        Ok(self.bits(1)? == 1)
    }

    /// Reads `count` bits, from 0 to 64 of them.
    #[inline]
    pub fn bits(&mut self, count: u32) -> Result<u64, Malformed> {
        debug_assert!(count <= 64);
        if count as usize > self.remaining() {
            return Err(Malformed::CUT_SHORT);
        }
        if count <= WINDOW {
            return Ok(self.take(count));
        }
        let low = self.take(32);
        Ok(low | (self.take(count - 32) << 32))
    }

    /// Reads an Exp-Golomb code of order `k`.
    #[inline]
    pub fn golomb(&mut self, k: u32) -> Result<u64, Malformed> {
        let window = self.peek();
        let class = window.trailing_zeros();
        let head = 2 * class + 1;
        let len = head.saturating_add(k);
        if len > WINDOW || len as usize > self.remaining() {
            return self.long_golomb(k);
        }
        self.position += len as usize;
        let quotient = ((window >> (class + 1)) & mask(class)) + mask(class);
        Ok((quotient << k) | ((window >> head) & mask(k)))
    }

    /// The same, for a number that must fit 32 bits.
    #[inline]
    pub(crate) fn golomb_u32(&mut self, k: u32) -> Result<u32, Malformed> {
        u32::try_from(self.golomb(k)?).map_err(|_| Malformed("a number is too large"))
    }

    /// Reads `count` bits, up to 32, into each of `values`.
    #[inline]
    pub fn fill<'v>(
        &mut self,
        values: impl ExactSizeIterator<Item = &'v mut u32>,
        count: u32,
    ) -> Result<(), Malformed> {
        debug_assert!(count <= 32);
        if values.len() * count as usize > self.remaining() {
            return Err(Malformed::CUT_SHORT);
        }
        let (mut window, mut left) = (0, 0);
        for value in values {
            if left < count {
                (window, left) = (self.peek(), WINDOW);
            }
            *value = (window & mask(count)) as u32;
            (window, left) = (window >> count, left - count);
            self.position += count as usize;
        }
        Ok(())
    }

    /// Reads the low 32 bits of an Exp-Golomb code of order `k`, up to 32, into each of `values`. It is
    /// faster than a call of [`golomb`](Self::golomb) for each, since one load serves several.
    #[inline]
    pub fn fill_golomb<'v>(
        &mut self,
        values: impl Iterator<Item = &'v mut u32>,
        k: u32,
    ) -> Result<(), Malformed> {
        debug_assert!(k <= 32);
        let (mut window, mut left, low) = (0_u64, 0, mask(k));
        for value in values {
            let mut class = window.trailing_zeros();
            if 2 * class + 1 + k > left {
                (window, left) = (self.peek(), self.remaining().min(WINDOW as usize) as u32);
                class = window.trailing_zeros();
                if 2 * class + 1 + k > left {
                    (*value, left) = (self.long_golomb(k)? as u32, 0);
                    continue;
                }
            }
            let (rest, ones) = (window >> class >> 1, (1 << class) - 1);
            *value = ((((rest & ones) + ones) << k) | (rest >> class & low)) as u32;
            (window, left) = (rest >> (class + k), left - (2 * class + 1 + k));
            self.position += (2 * class + 1 + k) as usize;
        }
        Ok(())
    }

    #[cold]
    fn long_golomb(&mut self, k: u32) -> Result<u64, Malformed> {
        let mut class = 0;
        while !self.bit()? {
            class += 1;
            if class > 64 {
                return Err(Malformed::OUT_OF_RANGE);
            }
        }
        let quotient = (self.bits(class)?.checked_add(mask(class)))
            .filter(|quotient| quotient.leading_zeros() >= k)
            .ok_or(Malformed::OUT_OF_RANGE)?;
        Ok(quotient.unbounded_shl(k) | self.bits(k)?)
    }

    /// Reads `len` bytes. Nothing is allocated unless they are there.
    pub fn bytes(&mut self, len: usize) -> Result<Vec<u8>, Malformed> {
        if len > self.remaining() / 8 {
            return Err(Malformed::CUT_SHORT);
        }
        let mut bytes = Vec::with_capacity(len);
        while bytes.len() < len {
            let count = (len - bytes.len()).min(WINDOW as usize / 8);
            bytes.extend_from_slice(&self.take(count as u32 * 8).to_le_bytes()[..count]);
        }
        Ok(bytes)
    }

    /// Checks that only the padding of the last byte is left.
    #[inline]
    pub fn finish(&self) -> Result<(), Malformed> {
        if self.remaining() < 8 && self.peek() == 0 {
            Ok(())
        } else {
            Err(Malformed("there is data after the end"))
        }
    }

    #[inline]
    fn take(&mut self, count: u32) -> u64 {
        let value = self.peek() & mask(count);
        self.position += count as usize;
        value
    }

    #[inline]
    fn peek(&self) -> u64 {
        load(self.bytes, self.position / 8) >> (self.position % 8)
    }
}
