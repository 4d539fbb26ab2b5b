//! One speaker alone, for an engine that places and mixes sounds itself.

use std::fmt;

use super::{BLOCK, Outlet, Strip};
use crate::voice::opus::tame;

/// One speaker's samples in one channel. See [`Voice::tap`](crate::voice::Voice::tap).
pub struct Tap {
    strip: Box<Strip>,
    outlet: Outlet<1>,
}

impl Tap {
    pub(in crate::voice) fn new(strip: Box<Strip>, rate: u32) -> Self {
        let outlet = Outlet::new(rate);
        Self { strip, outlet }
    }

    /// Overwrites `out` with the next samples, which are zeros while the speaker is silent. Call it
    /// at the pace at which they are played. It never locks or allocates.
    pub fn fill(&mut self, out: &mut [f32]) {
        self.strip.receive(self.outlet.block(out.len()));
        for out in out {
            let [sample] = self.outlet.next(|block| {
                for block in block.chunks_mut(BLOCK) {
                    let mut sound = [[0.0; 2]; BLOCK];
                    self.strip.play(&mut sound[..block.len()]);
                    (block.iter_mut().zip(sound)).for_each(|(out, [left, _])| *out = [left]);
                }
            });
            *out = tame(sample);
        }
    }

    /// Whether it will be silent from now on: the speaker has left, the session is over, or a newer
    /// tap has taken its place.
    pub fn is_finished(&self) -> bool {
        self.strip.is_spent()
    }
}

impl fmt::Debug for Tap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tap").finish_non_exhaustive()
    }
}
