//! The values that a ranged codec can hold.

use std::fmt::{self, Display, Formatter};

/// A range that overshoots a whole number of steps by less than this share of one gets no extra
/// point: the excess is rounding error, as in `1.1 / 0.1`.
const SLACK: f64 = 1e-5;

/// Evenly spaced points in a range.
///
/// Point 0 is the origin: zero, or the end nearest to it. The first and last points are the ends
/// of the range, so the outermost steps may be short.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    min: f64,
    max: f64,
    step: f64,
    origin: f64,
    first: i64,
    last: i64,
}

impl Grid {
    /// The grid over `min..=max` with points `step` apart.
    pub const fn new(min: f64, max: f64, step: f64) -> Self {
        // Adding zero turns -0.0 into 0.0.
        let (min, max) = (min + 0.0, max + 0.0);
        let origin = min.max(0.0).min(max);
        Self {
            min,
            max,
            step,
            origin,
            first: -steps(origin - min, step),
            last: steps(max - origin, step),
        }
    }

    /// The lower end.
    pub const fn min(&self) -> f64 {
        self.min
    }

    /// The upper end.
    pub const fn max(&self) -> f64 {
        self.max
    }

    /// The distance between points.
    pub const fn step(&self) -> f64 {
        self.step
    }

    /// The value of point 0.
    pub const fn origin(&self) -> f64 {
        self.origin
    }

    /// The index of the lower end, never positive.
    #[inline]
    pub const fn first(&self) -> i64 {
        self.first
    }

    /// The index of the upper end, never negative.
    pub const fn last(&self) -> i64 {
        self.last
    }

    /// The number of steps from one end to the other: one fewer than the number of points.
    #[inline]
    pub const fn span(&self) -> u64 {
        self.last.abs_diff(self.first)
    }

    /// The value of a point.
    #[inline]
    pub const fn value(&self, index: i64) -> f64 {
        if index <= self.first {
            self.min
        } else if index >= self.last {
            self.max
        } else {
            self.origin + index as f64 * self.step
        }
    }
}

/// How many steps cover `distance`.
const fn steps(distance: f64, step: f64) -> i64 {
    if distance > 0.0 {
        (distance / step - SLACK).ceil().max(1.0) as i64
    } else {
        0
    }
}

impl Display for Grid {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}..={} step {}", self.min, self.max, self.step)
    }
}
