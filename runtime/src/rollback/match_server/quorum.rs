//! Gets a newer state from the players, for a match server that does not simulate.
//!
//! Rules may do anything on a state that they did not lead to, so no one player's word is taken. A
//! state counts once most of the players, and at least two, have sent the very same bytes. A hash
//! would not do: it can be forged, and may leave caches out. The match server never decodes the bytes.

use std::time::Duration;

use super::{MatchServer, Post, Source};
use crate::{
    protocol::PeerId,
    rollback::message::{MAX_STATE_BYTES, Snapshot},
    wire::Malformed,
};

/// How long the players have to answer, and how long after a failure they are left alone.
const PATIENCE: Duration = Duration::from_secs(10);

/// A quorum read: a request to the players for their states at one frame.
pub(super) struct SnapshotQuorum {
    frame: u64,
    deadline: Duration,
    unanswered: Vec<PeerId>,
    /// Each different answer, and how many have given it.
    answers: Vec<(Vec<u8>, usize)>,
    /// How many must give the same answer.
    needed: usize,
}

impl SnapshotQuorum {
    fn can_succeed(&self, now: Duration) -> bool {
        let most = self.answers.iter().map(|answer| answer.1).max();
        now < self.deadline && most.unwrap_or(0) + self.unanswered.len() >= self.needed
    }
}

impl MatchServer {
    /// Asks for a newer state if one `is_wanted`, or the log is leaving the last one behind.
    pub(super) fn poll_quorum(&mut self, is_wanted: bool, post: &mut Post) {
        let Source::Relayed(base) = &self.source else {
            return;
        };
        let now = post.now;
        if self.quorum.take_if(|it| !it.can_succeed(now)).is_some() {
            self.quorum_due = now + PATIENCE;
        }
        // Players keep their states at these frames.
        let frame = self.confirmed - self.confirmed % self.config.keyframe_interval();
        let is_old = base.frame + u64::from(self.config.log_frames / 2) < self.confirmed
            || base.frame < self.log.start();
        let is_free = self.quorum.is_none() && now >= self.quorum_due;
        if !((is_wanted || is_old) && is_free && frame > base.frame) {
            return;
        }
        let quorum = SnapshotQuorum {
            frame,
            deadline: now + PATIENCE,
            unanswered: self.witnesses().collect(),
            answers: Vec::new(),
            needed: (self.players.iter().flatten().count() / 2 + 1).max(2),
        };
        if quorum.can_succeed(now) {
            for &peer in &quorum.unanswered {
                post.ask_for_state(peer, frame);
            }
            self.quorum = Some(quorum);
        }
    }

    pub(super) fn handle_snapshot_reply(
        &mut self,
        peer: PeerId,
        frame: u64,
        bytes: Option<Vec<u8>>,
        post: &mut Post,
    ) -> Result<(), Malformed> {
        let state = bytes.map(|bytes| Snapshot { frame, bytes });
        if let Some(state) = &state {
            if state.bytes.len() > MAX_STATE_BYTES {
                return Err(Malformed("a state is over the size limit"));
            }
            self.send_for_examination(peer, state, post);
        }
        let is_asked =
            |it: &&mut SnapshotQuorum| it.frame == frame && it.unanswered.contains(&peer);
        let Some(quorum) = self.quorum.as_mut().filter(is_asked) else {
            return Ok(());
        };
        quorum.unanswered.retain(|&other| other != peer);
        let Some(state) = state else { return Ok(()) };
        match quorum.answers.iter_mut().find(|it| it.0 == state.bytes) {
            None => quorum.answers.push((state.bytes, 1)),
            Some((_, count)) if *count + 1 < quorum.needed => *count += 1,
            Some(_) => {
                self.send_restores(&state, post);
                (self.source, self.quorum) = (Source::Relayed(state), None);
            }
        }
        Ok(())
    }
}
