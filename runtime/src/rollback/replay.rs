//! Plays a recorded match back.

mod format;
mod recorder;
mod version_1;

use std::{collections::BTreeMap, fmt, marker::PhantomData, sync::Arc, time::Duration};

use thiserror::Error;
use tickwire_schema::hash;

use self::format::{CARRY, Chunk, Header, Records, VERSION};
pub(super) use self::recorder::{Output, Progress, Recorder};
use super::{
    Frame, Match, Outcome,
    config::MAX_PLAYERS,
    effects::Effects,
    kind::Kind,
    log::{Log, Run},
    machine::{Machine, Stepper},
    message::plausible,
    state::{Purpose, from_bytes},
};
use crate::wire::{BitReader, Malformed};

/// States are kept for seeking at least this many frames apart...
const MIN_KEYFRAME_INTERVAL: u64 = 120;
/// ...and at most this many of them.
const MAX_KEYFRAMES: u64 = 256;

/// Why a replay cannot be read, or does not play as it was recorded.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum ReplayError {
    /// It does not start as a replay does.
    #[error("this is not a Tickwire replay")]
    NotAReplay,
    /// Another version of Tickwire wrote it.
    #[error("the replay is of format {0}, and this build reads formats 1 to {VERSION}")]
    Version(u8),
    /// It is of another type of match.
    #[error("the replay is of `{found}`, not of `{expected}`")]
    OtherMatch {
        /// The type that was recorded.
        found: String,
        /// The type that was asked for.
        expected: &'static str,
    },
    /// The match's state, input or order has other fields now.
    #[error("the replay is from a version of the game whose state, input or order differs")]
    OtherLayout,
    /// It ends before its first state does.
    #[error("the replay is cut short before its first frame")]
    Empty,
    /// Some of its bytes have changed.
    #[error("the replay is damaged at byte {offset}: {cause}")]
    Damaged {
        /// Where the damaged record starts.
        offset: usize,
        /// What is wrong with it.
        cause: String,
    },
    /// The rules give another state than they did, so they have changed or are not deterministic.
    #[error("the state at frame {0} does not have the hash that was recorded")]
    Diverged(Frame),
}

/// A recorded match of `M`, and a position in it.
///
/// [`Session::record_match`](crate::Session::record_match) writes the bytes. They hold a state and
/// the inputs since, so playing runs the match's rules again and checks the hashes on the way.
pub struct Replay<M> {
    stepper: Stepper,
    first: u64,
    last: u64,
    /// Each chunk's entries, still encoded, by its first frame.
    chunks: BTreeMap<u64, Vec<u8>>,
    hashes: BTreeMap<u64, u64>,
    hashing: Purpose,
    outcome: Option<Outcome>,
    /// The chunk that was last played.
    log: Log,
    frame: u64,
    machine: Box<dyn Machine>,
    keyframes: BTreeMap<u64, Box<dyn Machine>>,
    effects: Effects,
    state: PhantomData<fn() -> M>,
}

impl<M: Match> Replay<M> {
    /// Reads a recording, and stands at its first frame. One that was cut short plays up to the cut.
    ///
    /// # Errors
    ///
    /// If it is damaged, or is not a replay of this version of `M`.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ReplayError> {
        let mut records = Records::open(bytes)?;
        let header = records.next()?.ok_or(ReplayError::Empty)?;
        let header: Header = from_bytes(header).map_err(|cause| records.damaged(cause))?;
        let kind = Kind::of::<M>();
        if header.name != kind.name {
            let found = header.name.escape_debug().take(64).collect();
            return Err(ReplayError::OtherMatch {
                found,
                expected: kind.name,
            });
        }
        let (fingerprint, hashing) = match records.version {
            1 => (
                hash(&version_1::layout(&kind.layout)),
                Purpose::HashingAsVersion1,
            ),
            _ => (hash(&kind.layout), Purpose::Hashing),
        };
        if header.fingerprint != fingerprint {
            return Err(ReplayError::OtherLayout);
        }
        let mut replay =
            Self::new(kind, &header, hashing).map_err(|cause| records.damaged(cause))?;
        while let Some(chunk) = records.next()? {
            let added = from_bytes(chunk).and_then(|chunk| replay.add(chunk));
            added.map_err(|cause| records.damaged(cause))?;
        }
        Ok(replay)
    }

    fn new(kind: Arc<Kind>, header: &Header, hashing: Purpose) -> Result<Self, Malformed> {
        let (slots, first) = (header.slots.into(), plausible(header.frame)?);
        if !(1..=MAX_PLAYERS).contains(&slots) || !(0.001..=1.0).contains(&header.dt) {
            return Err(Malformed("a match's setting is out of range"));
        }
        let machine = (kind.load)(&header.state)?;
        Ok(Self {
            log: Log::new(&kind, slots, first),
            stepper: Stepper::new(kind, header.dt, false),
            first,
            last: first,
            chunks: BTreeMap::new(),
            hashes: BTreeMap::new(),
            hashing,
            outcome: None,
            frame: first,
            keyframes: BTreeMap::from([(first, machine.snapshot())]),
            machine,
            effects: Effects::default(),
            state: PhantomData,
        })
    }

    fn add(&mut self, chunk: Chunk) -> Result<(), Malformed> {
        if self.outcome.is_some() {
            return Err(Malformed("there is data after the end"));
        }
        let end = self.read_runs(self.last, &chunk.runs)?.complete();
        self.chunks
            .insert(std::mem::replace(&mut self.last, end), chunk.runs);
        self.hashes.extend(chunk.hashes);
        if let Some((last, outcome)) = chunk.end {
            (self.last, self.outcome) = (last.clamp(self.first, self.last), Some(outcome));
        }
        Ok(())
    }

    /// The log that a chunk holds: a run for each slot.
    fn read_runs(&self, start: u64, bytes: &[u8]) -> Result<Log, Malformed> {
        let (kind, input) = (&*self.stepper.kind, &mut BitReader::new(bytes));
        let mut log = Log::new(kind, self.log.tracks.len(), start);
        for track in &mut log.tracks {
            track.accept(kind, Run::read(kind, start, CARRY, input)?, u64::MAX);
        }
        if log.tracks.iter().any(|track| track.end() != log.complete()) {
            return Err(Malformed("the slots' inputs differ in length"));
        }
        input.finish().map(|()| log)
    }

    /// Runs the next frame. Returns `false`, and does nothing, at the last.
    ///
    /// # Errors
    ///
    /// If the new state does not have the hash that was recorded for it. Playing may go on.
    pub fn step(&mut self) -> Result<bool, ReplayError> {
        self.effects = Effects::default();
        if self.frame == self.last {
            return Ok(false);
        }
        let frame = self.frame;
        if !(self.log.start()..self.log.complete()).contains(&frame) {
            let chunk = self.chunks.range(..=frame).next_back();
            let (&start, runs) = chunk.expect("chunks cover the frames");
            let log = self.read_runs(start, runs);
            self.log = log.expect("each chunk was read when the replay was");
        }
        // The panic that ended the match is part of the recording. Any other is news.
        let is_fatal = self.outcome == Some(Outcome::Panicked) && frame + 1 == self.last;
        self.stepper.contains_panics = is_fatal;
        let (machine, effects) = (&mut *self.machine, &mut self.effects);
        self.stepper.run(machine, &self.log, frame, effects);
        self.frame += 1;
        self.effects.confirm(self.frame);

        let interval = MIN_KEYFRAME_INTERVAL.max((self.last - self.first) / MAX_KEYFRAMES);
        if (self.frame - self.first).is_multiple_of(interval) {
            (self.keyframes.entry(self.frame)).or_insert_with(|| self.machine.snapshot());
        }
        match self.hashes.get(&self.frame) {
            Some(&recorded) if recorded != self.hash() => Err(ReplayError::Diverged(self.frame())),
            _ => Ok(true),
        }
    }

    /// Goes to a frame, or to the nearest that was recorded, without effects. Going back runs from a
    /// state that was kept on the way forward.
    ///
    /// # Errors
    ///
    /// The first hash on the way that is not as recorded. The replay is at the frame even so.
    pub fn seek(&mut self, frame: Frame) -> Result<(), ReplayError> {
        let target = frame.0.clamp(self.first, self.last);
        if let Some((&start, keyframe)) = self.keyframes.range(..=target).next_back()
            && !(start..=target).contains(&self.frame)
        {
            self.machine.restore(&**keyframe);
            self.frame = start;
        }
        let mut result = Ok(());
        while self.frame < target {
            result = result.and(self.step().map(drop));
        }
        self.effects = Effects::default();
        result
    }

    /// The state at [`frame`](Self::frame).
    pub fn state(&self) -> &M {
        (self.machine.state().downcast_ref()).expect("the state was loaded as this type")
    }

    /// That state's hash, as [`MatchInfo::hash`](super::MatchInfo::hash) would give it.
    pub fn hash(&self) -> u64 {
        self.machine.hash_for(self.hashing)
    }

    /// Takes the values of one type that the latest [`step`](Self::step) emitted.
    pub fn drain<V: 'static>(&mut self) -> impl Iterator<Item = V> + use<M, V> {
        self.effects.drain()
    }

    /// The frame that the replay stands at.
    pub fn frame(&self) -> Frame {
        Frame(self.frame)
    }

    /// The first frame. It is not 0 if the recording began midway.
    pub fn first_frame(&self) -> Frame {
        Frame(self.first)
    }

    /// The frame of the last state.
    pub fn last_frame(&self) -> Frame {
        Frame(self.last)
    }

    /// How long a frame lasted.
    pub fn frame_time(&self) -> Duration {
        Duration::from_secs_f32(self.stepper.dt)
    }

    /// How the match ended. `None` if the recording stopped first, or was cut short.
    pub fn outcome(&self) -> Option<Outcome> {
        self.outcome
    }
}

impl<M> fmt::Debug for Replay<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replay")
            .field("match", &self.stepper.kind.name)
            .field("frames", &(self.first..self.last))
            .field("frame", &self.frame)
            .finish_non_exhaustive()
    }
}
