//! Writes a recording to where the game wants it.

use std::io::Write;

use super::{Progress, Recorder};
use crate::rollback::{MatchEvent, MatchId};

/// Streams one match's replay to the game's writer.
pub(crate) struct ReplayWriter {
    pub(crate) id: MatchId,
    pub(crate) recorder: Recorder,
    pub(crate) writer: Box<dyn Write + Send + Sync>,
}

impl ReplayWriter {
    /// Writes what has been confirmed, all of it if `is_last`. Returns whether there will be more.
    pub(crate) fn follow(
        &mut self,
        progress: &Progress<'_>,
        is_last: bool,
        events: &mut Vec<(MatchId, MatchEvent)>,
    ) -> bool {
        self.recorder.follow(progress, is_last);
        let bytes = std::mem::take(&mut self.recorder.bytes);
        if !bytes.is_empty()
            && let Err(error) = self
                .writer
                .write_all(&bytes)
                .and_then(|()| self.writer.flush())
        {
            tracing::warn!("the recording of {} has stopped: {error}", self.id);
            events.push((self.id, MatchEvent::RecordingFailed(error.to_string())));
            return false;
        }
        !is_last && !self.recorder.has_ended
    }
}
