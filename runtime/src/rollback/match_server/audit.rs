//! Compares the peers' hashes, and finds out what differs when one does.
//!
//! The peer that is off is sent the right state and names the fields itself, since only it has both.

use std::{
    cmp::{Ordering, Reverse},
    collections::VecDeque,
    time::Duration,
};

use super::{MatchServer, Post, Source};
use crate::{
    protocol::PeerId,
    rollback::{
        Desync, Difference, Frame, MatchEvent, Outcome,
        desync::tidy,
        history::{MAX_HASHES, push_hash},
        message::{Down, OUT_OF_PLACE, Snapshot},
    },
    wire::Malformed,
};

/// How long a report waits for its fields, and an outcome for the other players' word.
const PATIENCE: Duration = Duration::from_secs(3);
/// A vote on a hash is held without a minority that is this many hashes late.
const MAX_UNJUDGED: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Health {
    #[default]
    InSync,
    /// Its hash was off, and the report is waiting for the fields.
    Examining {
        frame: u64,
        reference: Option<PeerId>,
        /// Whether the reference's state has been passed on to it.
        is_shown: bool,
        deadline: Duration,
    },
    Diverged,
    WantsRestore,
    /// It has been sent a state, and may still report hashes of its old one.
    Restoring,
}

/// What is known of one member's simulation.
#[derive(Default)]
pub(super) struct Check {
    pub(super) health: Health,
    /// The hashes that have not been compared yet.
    hashes: VecDeque<(u64, u64)>,
    /// The frame of its newest hash.
    newest: u64,
    finish: Option<(u64, Outcome)>,
}

/// What the players have agreed on, when the match server does not simulate.
#[derive(Default)]
pub(super) struct Tally {
    hashes: VecDeque<(u64, u64)>,
    first_finish_at: Option<Duration>,
}

/// The commonest vote and its count. A tie goes to the earliest.
fn commonest<T: Copy + PartialEq>(votes: &[T]) -> Option<(T, usize)> {
    let count = |vote: &T| votes.iter().filter(|other| *other == vote).count();
    let counted = votes.iter().map(|vote| (*vote, count(vote)));
    counted.min_by_key(|&(_, count)| Reverse(count))
}

impl MatchServer {
    /// The hashes that count as right.
    pub(super) fn hashes(&self) -> &VecDeque<(u64, u64)> {
        match &self.source {
            Source::Simulated(timeline) => &timeline.history.hashes,
            Source::Relayed(_) => &self.tally.hashes,
        }
    }

    /// The players who are not known to be off, in the order of their slots.
    pub(super) fn witnesses(&self) -> impl Iterator<Item = PeerId> {
        let players = self.players.iter().flatten().copied();
        players.filter(|peer| self.members[peer].check.health == Health::InSync)
    }

    fn check_mut(&mut self, peer: PeerId) -> Option<&mut Check> {
        self.members.get_mut(&peer).map(|member| &mut member.check)
    }

    pub(super) fn handle_hashes(
        &mut self,
        peer: PeerId,
        hashes: Vec<(u64, u64)>,
    ) -> Result<(), Malformed> {
        let complete = self.log.complete();
        let check = self.check_mut(peer);
        let Some(check) = check.filter(|it| it.health == Health::InSync) else {
            return Ok(());
        };
        if hashes.len() > MAX_HASHES {
            return Err(Malformed("a message has too many hashes"));
        }
        for (frame, hash) in hashes {
            if frame <= check.newest || frame > complete {
                return Err(Malformed(
                    "a hash is for a frame that is not confirmed, or not new",
                ));
            }
            check.newest = frame;
            push_hash(&mut check.hashes, (frame, hash));
        }
        Ok(())
    }

    pub(super) fn audit(&mut self, post: &mut Post) {
        self.compare_hashes(post);
        while !self.config.simulates && self.vote_on_a_hash() {
            self.compare_hashes(post);
        }
        self.close_examinations(post.now, post);
    }

    /// Settles the oldest hash that players have reported. Returns whether it could.
    fn vote_on_a_hash(&mut self) -> bool {
        let checks = || self.witnesses().map(|peer| &self.members[&peer].check);
        let fronts = || checks().filter_map(|check| check.hashes.front());
        // A hash between the regular ones is that of a finished match. It counts if most have one.
        let is_last = |frame: &u64| !frame.is_multiple_of(self.config.hash_interval.into());
        let lasts = Vec::from_iter(fronts().map(|it| it.0).filter(is_last));
        let frame = match (lasts.len() * 2).cmp(&checks().count()) {
            Ordering::Greater => commonest(&lasts).map(|(frame, _)| frame),
            // The others may yet finish too, and otherwise the outcome is disputed.
            Ordering::Equal => None,
            Ordering::Less => fronts().map(|it| it.0).filter(|it| !is_last(it)).min(),
        };
        let Some(frame) = frame else {
            return false;
        };
        let is_pressing = checks().any(|check| check.hashes.len() >= MAX_UNJUDGED);
        let is_late = |check: &&Check| check.newest < frame && !is_last(&check.newest);
        let late = checks().filter(is_late).count();
        if late > 0 && !(is_pressing && late * 2 < checks().count()) {
            return false;
        }
        let votes = Vec::from_iter(fronts().filter(|it| it.0 == frame).map(|it| it.1));
        let winner =
            commonest(&votes).map(|(hash, _)| push_hash(&mut self.tally.hashes, (frame, hash)));
        winner.is_some()
    }

    fn compare_hashes(&mut self, post: &mut Post) {
        let right = match &self.source {
            Source::Simulated(timeline) => &timeline.history.hashes,
            Source::Relayed(_) => &self.tally.hashes,
        };
        let Some(&(newest, _)) = right.back() else {
            return;
        };
        let (mut wrong, interval) = (Vec::new(), self.config.hash_interval.into());
        for (&peer, member) in &mut self.members {
            let check = &mut member.check;
            while let Some((frame, hash)) = check.hashes.pop_front_if(|it| it.0 <= newest) {
                let place = right.binary_search_by_key(&frame, |it| it.0);
                // One that has no counterpart is wrong if it says that the match finished there.
                if place.map_or(!frame.is_multiple_of(interval), |it| right[it].1 != hash) {
                    check.hashes.clear();
                    check.health = Health::Diverged;
                    wrong.push((peer, frame));
                }
            }
        }
        for (peer, frame) in wrong {
            self.examine(peer, frame, post);
        }
    }

    fn examine(&mut self, peer: PeerId, frame: u64, post: &mut Post) {
        let mut reference = None;
        let is_under_way = match &self.source {
            Source::Simulated(timeline) => {
                let bytes = timeline.save(&self.log, frame);
                bytes.map(|bytes| post.send(peer, Down::Examine(Snapshot { frame, bytes })))
            }
            Source::Relayed(_) => {
                reference = self.witnesses().next();
                reference.map(|witness| post.ask_for_state(witness, frame))
            }
        };
        let deadline = post.now + is_under_way.map_or(Duration::ZERO, |()| PATIENCE);
        if let Some(check) = self.check_mut(peer) {
            check.health = Health::Examining {
                frame,
                reference,
                is_shown: false,
                deadline,
            };
        }
    }

    /// Passes a witness's state on to the members that are to be compared with it, once each.
    pub(super) fn send_for_examination(
        &mut self,
        witness: PeerId,
        state: &Snapshot,
        post: &mut Post,
    ) {
        for (&peer, member) in &mut self.members {
            if let Health::Examining {
                frame,
                reference,
                is_shown,
                ..
            } = &mut member.check.health
                && (*frame, *reference) == (state.frame, Some(witness))
                && !std::mem::replace(is_shown, true)
            {
                post.send(peer, Down::Examine(state.clone()));
            }
        }
    }

    pub(super) fn handle_findings(
        &mut self,
        peer: PeerId,
        mut differences: Vec<Difference>,
        post: &mut Post,
    ) {
        let Some(check) = self.check_mut(peer) else {
            return;
        };
        let Health::Examining {
            frame, reference, ..
        } = check.health
        else {
            return;
        };
        check.health = Health::Diverged;
        tidy(&mut differences);
        let desync = Desync {
            frame: Frame(frame),
            peer: Some(peer),
            reference,
            differences,
        };
        tracing::warn!("{} has a desync at {desync}", self.id);
        self.broadcast(&Down::Desync(desync.clone()), post);
        post.events.push((self.id, MatchEvent::Desync(desync)));
    }

    /// Reports, with no fields, the desyncs whose deadline has come by `now`.
    pub(super) fn close_examinations(&mut self, now: Duration, post: &mut Post) {
        let is_due =
            |health| matches!(health, Health::Examining { deadline, .. } if deadline <= now);
        for peer in self.peers_where(|_, member| is_due(member.check.health)) {
            self.handle_findings(peer, Vec::new(), post);
        }
    }

    pub(super) fn resync(&mut self, peer: PeerId) {
        if let Some(member) = self.members.get_mut(&peer)
            && member.epoch.is_some()
            && member.check.health != Health::Restoring
        {
            member.check = Check {
                health: Health::WantsRestore,
                finish: member.check.finish,
                ..Check::default()
            };
        }
    }

    pub(super) fn handle_restored(&mut self, peer: PeerId) {
        if let Some(check) = self.check_mut(peer)
            && check.health == Health::Restoring
        {
            *check = Check::default();
        }
    }

    pub(super) fn handle_finished(
        &mut self,
        peer: PeerId,
        frame: u64,
        outcome: Outcome,
        now: Duration,
    ) -> Result<(), Malformed> {
        if self.config.simulates
            || frame > self.log.complete()
            || self.members[&peer].standing.playing().is_none()
        {
            return Err(OUT_OF_PLACE);
        }
        let outcome = match outcome {
            Outcome::Winner(slot) if slot.index() >= self.config.players => Outcome::Disputed,
            other => other,
        };
        if let Some(check) = self.check_mut(peer) {
            check.finish = Some((frame, outcome));
            self.tally.first_finish_at.get_or_insert(now);
        }
        Ok(())
    }

    /// The hash that most players have for the frame on which they say that the match finished.
    pub(super) fn last_hash(&self, frame: u64, outcome: Outcome) -> Option<u64> {
        let checks = || self.witnesses().map(|peer| &self.members[&peer].check);
        let finishers = checks().filter(|check| check.finish == Some((frame, outcome)));
        let hashes = finishers.flat_map(|check| self.tally.hashes.iter().chain(&check.hashes));
        let votes = Vec::from_iter(hashes.filter(|it| it.0 == frame).map(|it| it.1));
        let (hash, count) = commonest(&votes)?;
        (count * 2 > checks().count()).then_some(hash)
    }

    /// How the players say that the match ended, once most agree or it is plain that they will not.
    ///
    /// Those whose hashes are off vote too. Otherwise a false hash that won a tie would win the match.
    pub(super) fn verdict(&mut self, now: Duration) -> Option<(u64, Outcome)> {
        let since = self.tally.first_finish_at?;
        let players = self.players.iter().flatten();
        let voters = players.clone().count();
        let votes = Vec::from_iter(players.filter_map(|it| self.members[it].check.finish));
        match commonest(&votes) {
            Some((finish, count)) if count * 2 > voters => return Some(finish),
            // One player's word does not end a match that most are still playing.
            Some(_) if votes.len() * 2 < voters => {}
            Some(_) if votes.len() == voters || now - since > PATIENCE => {
                return Some((self.confirmed, Outcome::Disputed));
            }
            Some(_) => return None,
            None => {}
        }
        self.tally.first_finish_at = (!votes.is_empty()).then_some(now);
        None
    }
}
