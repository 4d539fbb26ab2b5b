//! The session's end of a jitter buffer: frames go in, and statistics come out.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use rtrb::{Consumer, Producer, RingBuffer};

use crate::voice::{
    opus::{Coded, RATE},
    packet::Run,
};

/// The frames, repeats included, that can wait for the audio thread.
const QUEUE: usize = 256;
const MIN_CUSHION: Duration = Duration::from_millis(20);
const MAX_CUSHION: Duration = Duration::from_millis(500);

/// How one speaker is being played. Counts are of 10 ms frames, since the mixer or tap took the
/// speaker up.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpeakerStats {
    /// How long the quickest frames wait to be played, which is the jitter that can be hidden.
    pub cushion: Duration,
    /// Frames that were played as they were spoken.
    pub played: u64,
    /// Those of them whose first datagram was lost or overtaken, and that came with the next.
    pub recovered: u64,
    /// Frames that were not there in time, and were made up.
    pub concealed: u64,
    /// Frames that came too late, or were skipped to keep the cushion within its limit.
    pub late: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Arrival {
    pub(super) number: u32,
    pub(super) coded: Coded,
    pub(super) is_repeat: bool,
    pub(super) ends: bool,
}

/// Times are in samples.
#[derive(Default)]
pub(super) struct Shared {
    pub(super) max_cushion: AtomicU32,
    pub(super) cushion: AtomicU32,
    pub(super) played: AtomicU64,
    pub(super) recovered: AtomicU64,
    pub(super) concealed: AtomicU64,
    pub(super) late: AtomicU64,
}

pub(in crate::voice) struct Feed {
    arrivals: Producer<Arrival>,
    shared: Arc<Shared>,
}

impl Feed {
    pub(super) fn new() -> (Self, Consumer<Arrival>, Arc<Shared>) {
        let (arrivals, consumer) = RingBuffer::new(QUEUE);
        let shared = Arc::<Shared>::default();
        shared.max_cushion.store(samples(MIN_CUSHION), Relaxed);
        let feed = Self {
            arrivals,
            shared: shared.clone(),
        };
        (feed, consumer, shared)
    }

    pub(in crate::voice) fn push(&mut self, run: Run<'_>, max_cushion: Duration) {
        let max_cushion = samples(max_cushion.clamp(MIN_CUSHION, MAX_CUSHION));
        self.shared.max_cushion.store(max_cushion, Relaxed);
        for (index, frame) in run.frames().enumerate() {
            // If the queue is full then nothing is playing it.
            let _ = self.arrivals.push(Arrival {
                number: run.first.wrapping_add(index as u32),
                coded: Coded::new(frame),
                is_repeat: index < run.repeats,
                ends: run.ends && index + 1 == run.count,
            });
        }
    }

    /// Whether the buffer has been dropped.
    pub(in crate::voice) fn is_abandoned(&self) -> bool {
        self.arrivals.is_abandoned()
    }

    pub(in crate::voice) fn stats(&self) -> SpeakerStats {
        let shared = &self.shared;
        SpeakerStats {
            cushion: Duration::from_secs(shared.cushion.load(Relaxed).into()) / RATE,
            played: shared.played.load(Relaxed),
            recovered: shared.recovered.load(Relaxed),
            concealed: shared.concealed.load(Relaxed),
            late: shared.late.load(Relaxed),
        }
    }
}

fn samples(time: Duration) -> u32 {
    time.as_millis() as u32 * (RATE / 1000)
}
