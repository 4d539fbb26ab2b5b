//! What is kept of the states that no guess led to: their hashes, and some of the states themselves.

use std::{collections::VecDeque, time::Duration};

use super::{MatchConfig, machine::Machine};

/// The most hashes that any queue holds.
pub(super) const MAX_HASHES: usize = 1024;
/// A hashed state is kept for about this long, for the report of a desync...
const REPORT_TIME: Duration = Duration::from_secs(4);
/// ...within these bounds on their number.
const HASHED_STATES: (u64, u64) = (4, 128);
/// A keyframe is kept each second, for this many.
const KEYFRAMES: usize = 11;

/// A ring buffer of snapshots: the newest few of a series of states.
struct Ring {
    states: VecDeque<(u64, Box<dyn Machine>)>,
    capacity: usize,
}

impl Ring {
    fn new(capacity: usize) -> Self {
        Self {
            states: VecDeque::new(),
            capacity,
        }
    }

    fn push(&mut self, frame: u64, state: &dyn Machine) {
        let is_full = self.states.len() >= self.capacity;
        let copy = match self.states.pop_front_if(|_| is_full) {
            Some((_, mut oldest)) => {
                oldest.restore(state);
                oldest
            }
            None => state.snapshot(),
        };
        self.states.push_back((frame, copy));
    }

    fn at_or_before(&self, frame: u64) -> Option<(u64, &dyn Machine)> {
        let (at, state) = self.states.iter().rfind(|(at, _)| *at <= frame)?;
        Some((*at, &**state))
    }
}

pub(super) struct History {
    /// Frames and their hashes, oldest first.
    pub(super) hashes: VecDeque<(u64, u64)>,
    hashed: Ring,
    keyframes: Ring,
    hash_interval: u64,
    keyframe_interval: u64,
}

impl History {
    pub(super) fn new(config: &MatchConfig, frame: u64, state: &dyn Machine) -> Self {
        let hash_interval = u64::from(config.hash_interval);
        let wanted = config.frames_in(REPORT_TIME) / hash_interval.max(1);
        let mut keyframes = Ring::new(KEYFRAMES);
        keyframes.push(frame, state);
        Self {
            hashes: VecDeque::new(),
            hashed: Ring::new(wanted.clamp(HASHED_STATES.0, HASHED_STATES.1) as usize),
            keyframes,
            hash_interval,
            keyframe_interval: config.keyframe_interval(),
        }
    }

    /// Takes note of the state at each frame, in turn.
    pub(super) fn note(&mut self, frame: u64, state: &(dyn Machine + 'static)) {
        let end = state.end().map(|(end, _)| end);
        if end.is_some_and(|end| frame > end) {
            return;
        }
        if self.hash_interval != 0 && (frame.is_multiple_of(self.hash_interval) || end.is_some()) {
            push_hash(&mut self.hashes, (frame, state.hash()));
            self.hashed.push(frame, state);
        }
        if frame.is_multiple_of(self.keyframe_interval) {
            self.keyframes.push(frame, state);
        }
    }

    /// The state that the hash of a frame was taken from.
    pub(super) fn hashed(&self, frame: u64) -> Option<&dyn Machine> {
        let (at, state) = self.hashed.at_or_before(frame)?;
        (at == frame).then_some(state)
    }

    /// The state at exactly this frame, if it was hashed or is a keyframe.
    pub(super) fn kept(&self, frame: u64) -> Option<&dyn Machine> {
        let (at, keyframe) = self.keyframe(frame);
        self.hashed(frame).or((at == frame).then_some(keyframe))
    }

    /// The newest keyframe that is not after `frame`, or else the oldest.
    pub(super) fn keyframe(&self, frame: u64) -> (u64, &dyn Machine) {
        let (oldest, state) = &self.keyframes.states[0];
        (self.keyframes.at_or_before(frame)).unwrap_or((*oldest, &**state))
    }
}

/// Adds to a queue of hashes, and drops the oldest from a full one.
pub(super) fn push_hash(queue: &mut VecDeque<(u64, u64)>, hash: (u64, u64)) {
    if queue.len() >= MAX_HASHES {
        queue.pop_front();
    }
    queue.push_back(hash);
}

/// The hashes of the frames after `after`, up to and including `until`.
pub(super) fn hashes_between(
    queue: &VecDeque<(u64, u64)>,
    after: u64,
    until: u64,
) -> impl DoubleEndedIterator<Item = (u64, u64)> {
    let [start, end] = [after, until].map(|bound| queue.partition_point(|it| it.0 <= bound));
    queue.range(start..end.max(start)).copied()
}
