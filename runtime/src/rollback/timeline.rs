//! Runs a match over a log: guesses past its end, and goes back when a guess was wrong.

use std::{collections::VecDeque, sync::Arc};

use super::{
    MatchConfig, MatchError,
    effects::Effects,
    history::History,
    kind::Kind,
    log::{Entry, Log},
    machine::{Machine, Stepper},
    message::Snapshot,
};

/// The most frames that one update moves a match on by.
pub(super) const MAX_FRAMES_PER_UPDATE: u64 = 240;

/// A frame that ran before all its entries were known.
struct Guess {
    before: Box<dyn Machine>,
    row: Vec<Entry>,
}

/// GGPO-style rollback: it predicts missing inputs, and re-simulates from a snapshot when wrong.
pub(super) struct Timeline {
    pub(super) stepper: Stepper,
    /// The state at `frame`.
    pub(super) machine: Box<dyn Machine>,
    pub(super) frame: u64,
    /// One for each frame from [`settled`](Self::settled) on.
    guesses: VecDeque<Guess>,
    spare: Vec<Guess>,
    pub(super) effects: Effects,
    pub(super) history: History,
}

impl Timeline {
    pub(super) fn new(
        kind: Arc<Kind>,
        config: &MatchConfig,
        frame: u64,
        machine: Box<dyn Machine>,
    ) -> Self {
        Self {
            stepper: Stepper::new(kind, config.dt(), true),
            history: History::new(config, frame, &*machine),
            machine,
            frame,
            guesses: VecDeque::new(),
            spare: Vec::new(),
            effects: Effects::default(),
        }
    }

    /// The last frame whose state owes nothing to a guess.
    pub(super) fn settled(&self) -> u64 {
        self.frame - self.guesses.len() as u64
    }

    /// Runs the next frame. Only one that is guessed costs a snapshot.
    pub(super) fn advance(&mut self, log: &Log) {
        let frame = self.frame;
        if frame >= log.complete() || !self.guesses.is_empty() {
            let mut guess = match self.spare.pop() {
                Some(mut spare) => {
                    spare.before.restore(&*self.machine);
                    spare
                }
                None => Guess {
                    before: self.machine.snapshot(),
                    row: Vec::new(),
                },
            };
            log.row(frame, &mut guess.row);
            self.guesses.push_back(guess);
        }
        let (machine, effects) = (&mut *self.machine, &mut self.effects);
        self.stepper.run(machine, log, frame, effects);
        self.frame += 1;
        if self.guesses.is_empty() {
            self.history.note(self.frame, &*self.machine);
        }
    }

    /// Brings the guesses into line with the log. Returns the first frame that ran again, if any did.
    pub(super) fn reconcile(&mut self, log: &Log) -> Option<u64> {
        let is_wrong = |(frame, guess): &(u64, &Guess)| {
            (log.tracks.iter().zip(&guess.row)).any(|(track, used)| track.entry(*frame) != *used)
        };
        let wrong = (self.settled()..)
            .zip(&self.guesses)
            .find(is_wrong)
            .map(|it| it.0);
        let right_until = log.complete().min(wrong.unwrap_or(self.frame));
        while self.settled() < right_until {
            self.spare.extend(self.guesses.pop_front());
            let state = self.guesses.front().map_or(&self.machine, |it| &it.before);
            self.history.note(self.settled(), &**state);
        }
        let present = self.frame;
        self.rewind(wrong?);
        while self.frame < present {
            self.advance(log);
        }
        wrong
    }

    /// Goes back to a frame, or as near to it as guesses reach.
    pub(super) fn rewind(&mut self, frame: u64) {
        let settled = self.settled();
        let kept = frame.saturating_sub(settled) as usize;
        if let Some(guess) = self.guesses.get(kept) {
            self.machine.restore(&*guess.before);
            self.spare.extend(self.guesses.drain(kept..));
            self.frame = settled + kept as u64;
            self.effects.rewind(self.frame);
        }
    }

    /// Takes another's state for an earlier frame. The frames since then will run without effects.
    pub(super) fn replace(
        &mut self,
        config: &MatchConfig,
        frame: u64,
        state: &(dyn Machine + 'static),
    ) {
        self.effects.quieten(self.frame);
        self.effects.rewind(frame);
        self.spare.extend(self.guesses.drain(..));
        self.machine.restore(state);
        self.frame = frame;
        self.history = History::new(config, frame, state);
    }

    /// The oldest state that is kept.
    pub(super) fn oldest_state(&self) -> Result<Snapshot, MatchError> {
        let (frame, state) = self.history.keyframe(0);
        state.to_bytes().map(|bytes| Snapshot { frame, bytes })
    }

    /// The saved state at exactly this settled frame, if that is within reach.
    pub(super) fn save(&self, log: &Log, frame: u64) -> Option<Vec<u8>> {
        if let Some(state) = self.history.kept(frame) {
            return state.to_bytes().ok();
        }
        let (reached, state) = self.recall(log, frame);
        state.to_bytes().ok().filter(|_| reached == frame)
    }

    /// A copy of the state at a settled frame, or at the nearest that is within reach.
    pub(super) fn recall(&self, log: &Log, frame: u64) -> (u64, Box<dyn Machine>) {
        let (start, keyframe) = self.history.keyframe(frame);
        let (mut machine, mut stepper) = (keyframe.snapshot(), self.stepper.clone());
        let end = frame.min(self.settled()).max(start);
        for frame in start..end {
            stepper.run(&mut *machine, log, frame, &mut Effects::muted());
        }
        (end, machine)
    }
}
