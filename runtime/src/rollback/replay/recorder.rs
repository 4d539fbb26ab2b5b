//! Turns a match's confirmed frames into a replay, and streams that to the game's writer.

use std::{collections::VecDeque, io::Write, sync::Arc, time::Duration};

use tickwire_schema::hash;

use super::format::{CARRY, Chunk, Header, write_record};
use crate::{
    rollback::{
        MatchConfig, MatchEvent, MatchId, Outcome, history::hashes_between, kind::Kind, log::Log,
        message::Snapshot,
    },
    wire::BitWriter,
};

/// How much play one record holds, and so the most that a crash loses.
const CHUNK_TIME: Duration = Duration::from_millis(500);

/// How far a match has come.
pub struct Progress<'a> {
    pub log: &'a Log,
    pub confirmed: u64,
    pub hashes: &'a VecDeque<(u64, u64)>,
    pub outcome: Option<Outcome>,
}

/// Where the game wants a recording to go.
pub type Output = Box<dyn Write + Send + Sync>;

/// An input recorder: it writes one state, and then the confirmed inputs in chunks.
pub struct Recorder {
    pub id: MatchId,
    output: Output,
    kind: Arc<Kind>,
    chunk_frames: u64,
    /// The frames before this one have been recorded, and the hashes up to `hashed`.
    frame: u64,
    hashed: u64,
    records: u64,
    /// What is ready to be written.
    bytes: Vec<u8>,
}

impl Recorder {
    pub fn new(
        id: MatchId,
        kind: Arc<Kind>,
        config: &MatchConfig,
        start: Snapshot,
        output: Output,
    ) -> Self {
        let (frame, state) = (start.frame, start.bytes);
        let header = Header {
            name: kind.name.to_owned(),
            fingerprint: hash(&kind.layout),
            slots: config.players as u8,
            dt: config.dt(),
            frame,
            state,
        };
        let mut bytes = Vec::new();
        write_record(0, &header, &mut bytes);
        Self {
            id,
            output,
            kind,
            chunk_frames: config.frames_in(CHUNK_TIME),
            frame,
            hashed: frame,
            records: 1,
            bytes,
        }
    }

    /// Writes what has been confirmed, all of it if `is_last`. Returns whether there will be more.
    pub fn follow(
        &mut self,
        progress: &Progress<'_>,
        is_last: bool,
        events: &mut Vec<(MatchId, MatchEvent)>,
    ) -> bool {
        let has_ended = self.encode(progress, is_last);
        let (bytes, output) = (std::mem::take(&mut self.bytes), &mut self.output);
        if !bytes.is_empty()
            && let Err(error) = output.write_all(&bytes).and_then(|()| output.flush())
        {
            tracing::warn!("the recording of {} has stopped: {error}", self.id);
            events.push((self.id, MatchEvent::RecordingFailed(error.to_string())));
            return false;
        }
        !is_last && !has_ended
    }

    /// Encodes each whole chunk that is confirmed and, with `is_last` or at the end, the rest. Returns
    /// whether that took in the end of the match.
    fn encode(&mut self, progress: &Progress<'_>, is_last: bool) -> bool {
        loop {
            let left = progress.confirmed.saturating_sub(self.frame);
            let outcome = progress.outcome.filter(|_| left <= self.chunk_frames);
            if left < self.chunk_frames && outcome.is_none() && !(is_last && left > 0) {
                return false;
            }
            let end = self.frame + left.min(self.chunk_frames);
            let mut runs = BitWriter::default();
            for track in &progress.log.tracks {
                track.write(&self.kind, self.frame..end, CARRY, usize::MAX, &mut runs);
            }
            let hashes = Vec::from_iter(hashes_between(progress.hashes, self.hashed, end));
            self.hashed = hashes.last().map_or(self.hashed, |it| it.0);
            let chunk = Chunk {
                runs: runs.finish().to_vec(),
                hashes,
                end: outcome.map(|outcome| (progress.confirmed, outcome)),
            };
            write_record(self.records, &chunk, &mut self.bytes);
            (self.frame, self.records) = (end, self.records + 1);
            if outcome.is_some() {
                return true;
            }
        }
    }
}
