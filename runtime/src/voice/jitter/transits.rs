//! The range of a speaker's recent transit times.

/// The frames that one span covers.
const SPAN_FRAMES: u32 = 25;
/// A slow frame is remembered for this many spans, which is 4 s of speech.
const SPANS: usize = 16;
/// A quick one is remembered for fewer, so that a route that has become longer is soon accepted.
const QUICK_SPANS: usize = 3;

#[derive(Clone, Copy)]
struct Span {
    quickest: i64,
    slowest: i64,
}

/// A sliding-window minimum and maximum, kept in buckets.
#[derive(Default)]
pub(super) struct Transits {
    /// The newest first.
    spans: [Option<Span>; SPANS],
    frames: u32,
}

impl Transits {
    pub(super) fn record(&mut self, transit: i64) {
        if self.frames == SPAN_FRAMES {
            self.spans.rotate_right(1);
            (self.spans[0], self.frames) = (None, 0);
        }
        self.frames += 1;
        let span = self.spans[0].get_or_insert(Span {
            quickest: transit,
            slowest: transit,
        });
        span.quickest = span.quickest.min(transit);
        span.slowest = span.slowest.max(transit);
    }

    pub(super) fn shift(&mut self, by: i64) {
        for span in self.spans.iter_mut().flatten() {
            span.quickest += by;
            span.slowest += by;
        }
    }

    pub(super) fn quickest(&self) -> Option<i64> {
        let recent = self.spans[..QUICK_SPANS].iter().flatten();
        recent.map(|span| span.quickest).min()
    }

    pub(super) fn slowest(&self) -> Option<i64> {
        self.spans.iter().flatten().map(|span| span.slowest).max()
    }
}
