//! How large a value may be, and the errors for one that is too large or makes no sense.

/// The deepest nesting that any setting allows, so that recursion fits a small stack.
const MAX_DEPTH: u32 = 256;

/// How many times its size limit a value may take in memory. An empty `String` is one bit on the
/// wire and 192 in memory, so ordinary collections reach the size limit first.
const MEMORY_FACTOR: usize = 256;

/// The memory that a value may take however small its size limit is.
const MIN_MEMORY: usize = 1 << 20;

/// Bytes or words that no well-behaved peer sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub(crate) &'static str);

impl Malformed {
    pub(super) const CUT_SHORT: Self = Self("the data ends too soon");
    pub(crate) const OUT_OF_RANGE: Self = Self("a number is out of range");
    pub(super) const UNKNOWN_VARIANT: Self = Self("an enum has no such variant");
    pub(super) const TOO_LARGE: Self = Self("a value is over the size limit");
    pub(super) const TOO_DEEP: Self = Self("a value is nested too deeply");
    pub(super) const NON_FINITE: Self = Self("a number is NaN or infinite");
}

/// The limits on one field, input or call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ValueLimits {
    /// The largest encoded size, with no baseline.
    pub bytes: usize,
    /// How many structs, enums, tuples, arrays and collections may enclose one another.
    pub depth: u32,
}

impl ValueLimits {
    pub(super) fn bits(self) -> usize {
        self.bytes.saturating_mul(8)
    }

    pub(super) fn levels(self) -> u32 {
        self.depth.min(MAX_DEPTH)
    }

    /// The bytes that the value's boxes and collections may hold once it is unpacked.
    pub(super) fn memory(self) -> usize {
        self.bytes.saturating_mul(MEMORY_FACTOR).max(MIN_MEMORY)
    }
}

impl Default for ValueLimits {
    fn default() -> Self {
        Self {
            bytes: 64 * 1024,
            depth: 16,
        }
    }
}

/// What a receiver accepts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Rules {
    pub limits: ValueLimits,
    /// Whether NaN and the infinities are rejected, as they are in what a client sends.
    pub finite: bool,
}

/// Why a value may not be sent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Violation {
    /// It takes `bytes` on the wire, or in memory if it was stopped there first.
    #[error("it takes {bytes} bytes, which is over the size limit")]
    TooLarge { bytes: usize },
    /// It is nested deeper than [`ValueLimits::depth`].
    #[error("it is nested too deeply")]
    TooDeep,
    /// It holds NaN or an infinity, against [`Rules::finite`].
    #[error("it holds NaN or an infinity")]
    NonFinite,
    /// Serializing it failed, or gave bytes that cannot be read back.
    #[error("it cannot be serialized: {0}")]
    Unserializable(String),
}

/// What a sender should have refused is malformed when it arrives.
impl From<Violation> for Malformed {
    fn from(violation: Violation) -> Self {
        match violation {
            Violation::TooLarge { .. } => Self::TOO_LARGE,
            Violation::TooDeep => Self::TOO_DEEP,
            Violation::NonFinite => Self::NON_FINITE,
            Violation::Unserializable(_) => Self("a value does not fit its type"),
        }
    }
}

/// Counts the nesting and memory of one value, by one rule for packing and unpacking.
///
/// Only derived types and collections count here, since only they can recurse or grow. A `Form`
/// counts tuples and arrays too.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Meter {
    pub limits: ValueLimits,
    depth: u32,
    memory: usize,
}

impl Meter {
    #[inline]
    pub fn new(limits: ValueLimits) -> Self {
        Self {
            limits,
            depth: 0,
            memory: 0,
        }
    }

    /// Goes one level down, unless that is too deep. Each outermost value has its own memory.
    #[inline]
    pub fn enter(&mut self) -> bool {
        if self.depth >= self.limits.levels() {
            return false;
        }
        if self.depth == 0 {
            self.memory = 0;
        }
        self.depth += 1;
        true
    }

    #[inline]
    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    /// Accounts for `count` values of `size` bytes on the heap. The error is the total so far.
    #[inline]
    pub fn allocate(&mut self, count: usize, size: usize) -> Result<(), usize> {
        // Outside any collection there is only a box, whose size the type fixes.
        if self.depth == 0 {
            return Ok(());
        }
        let bytes = count.saturating_mul(size.max(1));
        self.memory = self.memory.saturating_add(bytes);
        if self.memory > self.limits.memory() {
            return Err(self.memory);
        }
        Ok(())
    }
}
