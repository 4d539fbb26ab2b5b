//! One client's part in a match, as a player or a spectator.
//!
//! Each update: `handle_message` and `handle_datagram` for what has arrived, and then `update`.

mod pace;
mod receive;
mod run;

use std::{any::TypeId, collections::VecDeque, sync::Arc, time::Duration};

use self::pace::Pace;
use super::{
    Frame, Match, MatchConfig, MatchError, MatchEvent, MatchId, MatchInfo, Phase, Slot,
    controls::Controls,
    feed::{Cadence, Feed},
    history::hashes_between,
    kind::Kind,
    log::Log,
    machine::Machine,
    message::{End, Note, OUT_OF_PLACE, Out, Role, Standing, Start, Up, plausible},
    replay::{Output, Progress, Recorder},
    timeline::Timeline,
};
use crate::{
    protocol::PeerId,
    wire::{Malformed, Wire},
    world::Warning,
};

/// What a player has for the server, and for the main loop.
#[derive(Default)]
pub(super) struct Outbox {
    pub(super) packets: Vec<Out<Up>>,
    pub(super) events: Vec<(MatchId, MatchEvent)>,
}

/// The client of a rollback session: it samples inputs, paces its clock and drives a [`Timeline`].
pub(super) struct Player {
    pub(super) id: MatchId,
    kind: Arc<Kind>,
    config: MatchConfig,
    epoch: u8,
    players: Vec<Option<PeerId>>,
    pub(super) standing: Standing,
    /// The frame that a returner must come near before it asks for its slot.
    return_after: Option<u64>,
    log: Log,
    pub(super) timeline: Timeline,
    controls: Controls,
    pace: Pace,
    /// How far the match server has this player's own track.
    feed: Feed,
    cadence: Cadence,
    /// The frames before this one have run on entries that the match server holds too.
    confirmed: u64,
    /// The hashes up to this frame have been reported.
    reported: u64,
    has_reported_end: bool,
    is_diverged: bool,
    /// The frames whose states the match server has asked for.
    asked: VecDeque<u64>,
    /// The host's state, until this timeline has reached its frame.
    replacement: Option<(u64, Box<dyn Machine>)>,
    /// The frame at which the match is paused.
    limit: Option<u64>,
    /// The earlier state that is on view while it is.
    recalled: Option<(u64, Box<dyn Machine>)>,
    end: Option<End>,
    pub(super) phase: Phase,
    rollbacks: u64,
    stalls: u64,
}

impl Player {
    /// `earlier` is the match that this client was in until now.
    pub(super) fn new(
        kind: Arc<Kind>,
        start: Start,
        earlier: Option<&Self>,
        now: Duration,
        out: &mut Outbox,
    ) -> Result<Self, Malformed> {
        let (id, config, role) = (start.id, start.config, start.role);
        (config.check()).map_err(|_| Malformed("a match's setting is out of range"))?;
        let frame = plausible(start.state.frame)?;
        let mut log = Log::new(&kind, config.players, frame);
        let (standing, wait) = match role {
            Role::Opener(slot, _, wait) if frame == 0 => {
                log = Log::opening(&kind, &config);
                (Standing::Playing(slot), wait)
            }
            Role::Opener(..) => return Err(OUT_OF_PLACE),
            Role::Returner(slot, _) => (Standing::Returning(slot), Duration::ZERO),
            Role::Spectator => (Standing::Watching, Duration::ZERO),
        };
        let has_no_slot = |slot: Slot| slot.index() >= config.players;
        if start.players.len() != config.players || standing.slot().is_some_and(has_no_slot) {
            return Err(OUT_OF_PLACE);
        }
        let state = (kind.load)(&start.state.bytes)?;
        let mut timeline = Timeline::new(kind.clone(), &config, frame, state);
        let earlier = earlier.filter(|earlier| earlier.id == id);
        if let Some(earlier) = earlier {
            // The main loop has had the effects of these frames, and must not get them twice.
            timeline.effects.quieten(earlier.timeline.frame);
            timeline.effects.confirm(earlier.confirmed);
        }
        let event = earlier.map_or(MatchEvent::Started, |_| MatchEvent::Resynced);
        out.events.push((id, event));
        Ok(Self {
            return_after: matches!(role, Role::Returner(..)).then_some(start.complete),
            controls: Controls::new(&kind),
            pace: Pace::new(frame, start.frame_time, wait, now)?,
            feed: Feed::new(log.complete()),
            cadence: Cadence::default(),
            confirmed: frame,
            reported: frame,
            has_reported_end: false,
            is_diverged: false,
            asked: VecDeque::new(),
            replacement: None,
            recalled: None,
            end: None,
            phase: Phase::Running,
            rollbacks: 0,
            stalls: 0,
            id,
            kind,
            config,
            epoch: start.epoch,
            players: start.players,
            standing,
            log,
            timeline,
            limit: start.limit,
        })
    }

    /// Does nothing if the input is that of another type of match.
    pub(super) fn set_input<I: Wire>(&mut self, input: &I) -> Result<(), Warning> {
        match self.check_seated::<I>(self.kind.input_type) {
            Ok(()) => self.controls.set(&self.kind, input),
            Err(_) => Ok(()),
        }
    }

    pub(super) fn queue_input<I: Wire>(
        &mut self,
        frame: Frame,
        input: &I,
    ) -> Result<(), MatchError> {
        self.check_seated::<I>(self.kind.input_type)?;
        self.controls.queue(&self.kind, frame.0, input)
    }

    pub(super) fn order<O: Wire>(&mut self, order: &O) -> Result<(), MatchError> {
        self.check_seated::<O>(self.kind.order_type)?;
        self.controls.order(&self.kind, &self.config, order)
    }

    fn check_seated<T: 'static>(&self, expected: TypeId) -> Result<(), MatchError> {
        let is_seated = self.standing.slot().is_some() && self.end.is_none();
        (is_seated && TypeId::of::<T>() == expected)
            .then_some(())
            .ok_or(MatchError::NotPlaying)
    }

    pub(super) fn leave(&self, out: &mut Outbox) {
        self.tell(Note::Leave, out);
    }

    /// While the match is paused, puts the state at `frame` on view, or the nearest within reach.
    pub(super) fn seek(&mut self, frame: Frame) -> Option<Frame> {
        let limit = self.limit.filter(|_| self.phase == Phase::Paused)?;
        let recalled = self.timeline.recall(&self.log, frame.0.min(limit));
        Some(Frame(self.recalled.insert(recalled).0))
    }

    fn on_view(&self) -> (u64, &dyn Machine) {
        match &self.recalled {
            Some((frame, machine)) => (*frame, &**machine),
            None => (self.timeline.frame, &*self.timeline.machine),
        }
    }

    pub(super) fn view<M: Match>(&self) -> Option<&M> {
        self.on_view().1.state().downcast_ref()
    }

    pub(super) fn info(&self) -> MatchInfo {
        let (frame, machine) = self.on_view();
        let last = machine.end().map_or(u64::MAX, |(end, _)| end);
        let own = self.standing.slot().map(|slot| &self.log[slot]);
        let hash = hashes_between(&self.timeline.history.hashes, 0, self.confirmed).next_back();
        MatchInfo {
            id: self.id,
            phase: self.phase,
            players: self.players.clone(),
            slot: self.standing.slot(),
            frame: Frame(frame.min(last)),
            confirmed: Frame(self.confirmed),
            input_frame: Frame(own.map_or(frame, |track| track.end())),
            fraction: self.pace.fraction(self.timeline.frame),
            frame_time: self.pace.frame_time,
            hash: hash.map(|(frame, hash)| (Frame(frame), hash)),
            advantage: self.pace.advantage(self.config.players),
            rollbacks: self.rollbacks,
            stalls: self.stalls,
            refused_inputs: 0,
        }
    }

    /// Starts a recording, from the oldest state that is kept.
    pub(super) fn record(&self, output: Output) -> Result<Recorder, MatchError> {
        let state = self.timeline.oldest_state()?;
        let (id, kind) = (self.id, self.kind.clone());
        Ok(Recorder::new(id, kind, &self.config, state, output))
    }

    pub(super) fn progress(&self) -> Progress<'_> {
        Progress {
            log: &self.log,
            confirmed: self.confirmed,
            hashes: &self.timeline.history.hashes,
            outcome: self.phase.outcome(),
        }
    }

    fn tell(&self, note: Note, out: &mut Outbox) {
        out.packets.push(Out::Message(Up::Note(self.epoch, note)));
    }

    pub(super) fn report(&self, event: MatchEvent, out: &mut Outbox) {
        out.events.push((self.id, event));
    }
}
