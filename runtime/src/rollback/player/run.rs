//! A player's update: rolls back, runs the frames that are due, confirms, and sends.

use std::time::Duration;

use super::{Outbox, Player, pace::Pace};
use crate::{
    protocol::PeerId,
    rollback::{
        Desync, Frame, MatchEvent, Phase, Slot,
        datagram::{self, Part},
        history::hashes_between,
        log::Track,
        message::{End, Note, Out},
        timeline::MAX_FRAMES_PER_UPDATE,
    },
};

/// A spectator with more frames than this in hand hurries.
const SPECTATOR_SLACK: u64 = 4;

impl Player {
    pub fn update(&mut self, now: Duration, me: Option<PeerId>, out: &mut Outbox) {
        if self.phase.outcome().is_some() {
            return;
        }
        self.log
            .trim(self.confirmed.min(self.timeline.settled()), &self.config);
        self.replace_state(out);
        if let Some(to) = self.timeline.reconcile(&self.log) {
            self.rollbacks += 1;
            let (to, frames) = (Frame(to), (self.timeline.frame - to) as u32);
            self.report(MatchEvent::RolledBack { to, frames }, out);
        }
        if let Some(end) = self.end {
            return self.run_out(end, now, me, out);
        }
        self.run(now, out);
        // Inputs that the server has not acknowledged may never reach its log, so they are not final.
        let acked = self.standing.playing().map(|_| self.feed.acked);
        self.confirm(acked.unwrap_or(u64::MAX));
        self.send_notes(out);
        self.send_inputs(now, out);
    }

    /// The tracks of the other slots that have a player.
    fn others(&self) -> impl Iterator<Item = &Track> {
        let own = self.standing.playing().map(Slot::index);
        let tracks = self.log.tracks.iter().enumerate();
        tracks.filter_map(move |(index, track)| {
            (Some(index) != own && track.is_present()).then_some(track)
        })
    }

    /// Their mean end, if this client plays and is not alone.
    pub(super) fn others_end(&self) -> Option<f64> {
        self.standing.playing()?;
        let (count, ends) = (self.others().count(), self.others().map(Track::end));
        (count > 0).then(|| ends.sum::<u64>() as f64 / count as f64)
    }

    fn replace_state(&mut self, out: &mut Outbox) {
        // Nothing is confirmed past a finish, and that may be what is wrong.
        let reached = match self.timeline.machine.end() {
            Some(_) => self.timeline.settled(),
            None => self.timeline.frame.min(self.confirmed),
        };
        let Some((frame, state)) = self.replacement.take_if(|it| it.0 <= reached) else {
            return;
        };
        if frame >= self.log.start() {
            self.timeline.replace(&self.config, frame, &*state);
            (self.reported, self.has_reported_end, self.is_diverged) = (frame, false, false);
            self.recalled = None;
            self.report(MatchEvent::Resynced, out);
        }
        self.tell(Note::Restored, out);
    }

    fn run(&mut self, now: Duration, out: &mut Outbox) {
        let delay = u64::from(self.config.input_delay);
        let limit = self.limit.unwrap_or(u64::MAX);
        let is_playing = self.standing.playing().is_some();
        // Where the slowest of the others was, when it gave the newest input that has come.
        let front = match is_playing {
            true => self.others().map(Track::end).min().unwrap_or(0),
            false => self.log.complete(),
        };
        let front = front.saturating_sub(delay).min(limit);
        let behind = front.saturating_sub(self.timeline.frame);
        let speed = match is_playing {
            true => self.pace.steer(self.others().count() + 1),
            false => Pace::follow(behind > SPECTATOR_SLACK),
        };
        let elapsed = self.pace.advance(now, speed, self.others_end());
        let is_catching_up =
            self.phase == Phase::CatchingUp || behind > self.config.catch_up_after.into();
        if is_catching_up {
            self.timeline.effects.quieten(front);
            self.pace.jump(front.max(self.timeline.frame));
        }

        let (first, mut is_stalled) = (self.timeline.frame, false);
        let last = limit.min(first + MAX_FRAMES_PER_UPDATE);
        while !is_stalled && self.timeline.frame < last && self.pace.is_due(self.timeline.frame) {
            is_stalled = !self.run_frame(out);
        }
        let frame = self.timeline.frame;
        if is_stalled || frame >= limit {
            self.pace.wait_at(frame);
        }
        if is_stalled && is_playing && (self.phase != Phase::Stalled || frame > first) {
            self.report_stall(out);
        }
        self.phase = match () {
            () if frame >= limit && self.timeline.settled() >= limit => Phase::Paused,
            () if is_stalled => Phase::Stalled,
            () if is_catching_up && frame < front => Phase::CatchingUp,
            () => Phase::Running,
        };
        // This player was past the frame of the pause before word of it came.
        if self.phase == Phase::Paused && frame > limit && self.recalled.is_none() {
            self.seek(Frame(limit));
        }
        if frame > 0 && frame < limit && !is_catching_up {
            let lag = self.others_end().map(|end| frame as f64 - end);
            self.pace.observe(lag, elapsed);
        }
    }

    /// Takes this player's input, and runs the next frame unless it must wait. Returns whether it ran.
    fn run_frame(&mut self, out: &mut Outbox) -> bool {
        let (frame, mut window) = (self.timeline.frame, 0);
        if let Some(slot) = self.standing.playing() {
            window = self.config.prediction_window.into();
            let track = &mut self.log.tracks[slot.index()];
            if track.end() <= frame + u64::from(self.config.input_delay) {
                // The match server would refuse it. Only a player who is alone can get this far ahead.
                if track.end() >= self.feed.acked + u64::from(self.config.max_input_lead) {
                    return false;
                }
                if let Some((frame, batch)) = self.controls.sample(&self.kind, &self.config, track)
                {
                    let batch = batch.to_vec();
                    self.tell(Note::Orders { frame, batch }, out);
                }
            }
        }
        let may_run = frame < self.log.complete() + window;
        if may_run {
            self.timeline.advance(&self.log);
        }
        may_run
    }

    fn report_stall(&mut self, out: &mut Outbox) {
        self.stalls += 1;
        let mut ends = self.log.tracks.iter().map(Track::end);
        let slowest = ends.position(|end| end == self.log.complete());
        let waiting_for = Slot::at(slowest.unwrap_or(0));
        let frame = Frame(self.timeline.frame);
        self.report(MatchEvent::Stalled { frame, waiting_for }, out);
    }

    /// Confirms what has settled, up to `bound`.
    fn confirm(&mut self, bound: u64) {
        let last = self.timeline.machine.end().map_or(u64::MAX, |(end, _)| end);
        let settled = self.timeline.settled();
        self.confirmed = self.confirmed.max(settled.min(bound).min(last));
        self.timeline.effects.confirm(self.confirmed.min(settled));
    }

    /// Another match is starting, so this one has no time to run its last frames by the clock.
    pub fn conclude(&mut self, now: Duration, me: Option<PeerId>, out: &mut Outbox) {
        let Some(end) = self.end else { return };
        self.pace.jump(end.frame);
        self.update(now, me, out);
        if self.phase.outcome().is_none() {
            self.report(MatchEvent::Ended(end.outcome), out);
        }
    }

    /// Runs the last frames. The match server has no input delay to wait out, so it gets there first.
    fn run_out(&mut self, end: End, now: Duration, me: Option<PeerId>, out: &mut Outbox) {
        let last = end.frame.min(self.log.complete());
        self.timeline.rewind(last);
        self.pace.advance(now, 1.0, None);
        let left = last.saturating_sub(self.timeline.frame);
        if left > (self.config.catch_up_after + self.config.input_delay).into() {
            self.timeline.effects.quieten(last);
            self.pace.jump(last);
        }
        for _ in 0..left.min(MAX_FRAMES_PER_UPDATE) {
            if self.pace.is_due(self.timeline.frame) {
                self.timeline.advance(&self.log);
            }
        }
        self.confirm(last);
        self.recalled = None;
        if self.timeline.frame < last {
            let is_behind = self.pace.is_due(self.timeline.frame);
            self.phase = if is_behind {
                Phase::CatchingUp
            } else {
                Phase::Running
            };
            return;
        }
        let history = &self.timeline.history;
        let differs = |hash| history.hashes.back() != Some(&(end.frame, hash));
        if end.hash.is_some_and(differs) && !self.is_diverged && history.keyframe(0).0 < end.frame {
            let desync = Desync {
                frame: Frame(end.frame),
                peer: me,
                reference: None,
                differences: Vec::new(),
            };
            self.report(MatchEvent::Desync(desync), out);
        }
        self.phase = Phase::Ended(end.outcome);
        self.report(MatchEvent::Ended(end.outcome), out);
    }

    fn send_notes(&mut self, out: &mut Outbox) {
        let reached = self.confirmed.min(self.timeline.settled());
        if let Some(frame) = self.asked.pop_front_if(|frame| *frame <= reached) {
            let bytes = self.timeline.save(&self.log, frame);
            self.tell(Note::SnapshotReply { frame, bytes }, out);
        }
        let hashes = &self.timeline.history.hashes;
        let hashes = Vec::from_iter(hashes_between(hashes, self.reported, self.confirmed));
        if let Some(&(newest, _)) = hashes.last() {
            self.reported = newest;
            self.tell(Note::Hashes(hashes), out);
        }
        if let Some((frame, outcome)) = self.timeline.machine.end()
            && frame <= reached
            && !self.config.simulates
            && self.standing.playing().is_some()
            && !std::mem::replace(&mut self.has_reported_end, true)
        {
            self.tell(Note::Finished { frame, outcome }, out);
        }
        let near = u64::from(self.config.catch_up_after + self.config.input_delay);
        let (reach, complete) = (self.timeline.frame + near, self.log.complete());
        let limit = self.limit.unwrap_or(u64::MAX);
        let is_near = |frame: &mut u64| reach >= complete.max(*frame).min(limit);
        if self.return_after.take_if(is_near).is_some() {
            self.tell(Note::Ready, out);
        }
    }

    fn send_inputs(&mut self, now: Duration, out: &mut Outbox) {
        let own = self.standing.playing().map(|slot| &self.log[slot]);
        let has_news = own.is_some_and(|own| self.feed.has_news(own));
        let is_waiting = own.is_some_and(|own| self.feed.is_waiting(own));
        let is_overdue =
            own.is_some_and(|own| self.feed.poll_overdue(own, now, self.config.resync_after));
        let (frame_time, is_urgent) = (self.pace.frame_time, has_news || is_overdue);
        let Some(repeats_all) = self.cadence.poll(now, frame_time, is_urgent, is_waiting) else {
            return;
        };
        let header = self.cadence.header(self.pace.lag);
        let base = own.map_or((self.log.complete(), false), |own| (own.end(), true));
        let parts = self.log.tracks.iter().map(|track| match own {
            Some(own) if std::ptr::eq(own, track) => {
                Part::Entries(own, self.feed.take(own, repeats_all || is_overdue))
            }
            _ => Part::Ack(track.end()),
        });
        let (bytes, _) = datagram::write(&self.kind, self.epoch, header, base, parts);
        match is_overdue {
            true => self.tell(Note::Inputs(bytes), out),
            false => out.packets.push(Out::Datagram(bytes)),
        }
    }
}
