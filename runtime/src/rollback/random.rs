//! Random numbers that are part of a match's state.

use std::ops::{Bound, RangeBounds};

use crate::rollback;

/// A seeded generator, SplitMix64. Its numbers are the same on every platform and in every version.
///
/// A match has one, [`MatchCx::random`](super::MatchCx::random). A state may hold more of its own.
/// Every peer knows the seed, so the numbers are no secret.
#[rollback]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Random(u64);

impl Random {
    /// The generator for a seed.
    pub const fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// 64 random bits.
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    /// A number from 0 to `count - 1`, or 0 if `count` is 0.
    pub fn below(&mut self, count: usize) -> usize {
        self.scale(count as u64) as usize
    }

    /// A number in a range, such as `1..=6`. An empty range gives its start.
    pub fn range(&mut self, range: impl RangeBounds<i32>) -> i32 {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => i32::MIN,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => i64::from(end) + 1,
            Bound::Excluded(&end) => i64::from(end),
            Bound::Unbounded => i64::from(i32::MAX) + 1,
        };
        let count = (end - i64::from(start)).max(0) as u64;
        start.wrapping_add_unsigned(self.scale(count) as u32)
    }

    /// A number from 0 up to, but not including, 1.
    pub fn fraction(&mut self) -> f32 {
        (self.bits() >> 40) as f32 / (1 << 24) as f32
    }

    /// `true` with this probability.
    pub fn chance(&mut self, probability: f32) -> bool {
        self.fraction() < probability
    }

    /// Puts a slice in a random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }

    fn scale(&mut self, count: u64) -> u64 {
        ((u128::from(self.bits()) * u128::from(count)) >> 64) as u64
    }
}
