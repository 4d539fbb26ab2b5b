//! Finds desyncs with no network, by rolling back on every frame.

use std::{collections::VecDeque, fmt, marker::PhantomData};

use super::{
    Desync, Frame, Match, MatchConfig, MatchError, Outcome, Slot,
    controls::Controls,
    effects::Effects,
    kind::Kind,
    log::Log,
    machine::{self, Machine, Stepper},
};

/// A match of `M` on one machine, which checks that its rules are deterministic.
///
/// After each frame it goes back by the configured prediction window, or in lockstep by one frame,
/// runs those frames again, and compares every state with the first run's. At each hash interval it
/// also does so from a state that was saved and loaded, as a late joiner's is, and logs a warning if
/// that cannot be done. With no window and no hashes it just plays.
///
/// There are no delays: inputs and orders take effect on the next [`step`](Self::step). The seed is
/// the configured one, or else 0.
pub struct SyncTest<M> {
    stepper: Stepper,
    config: MatchConfig,
    controls: Vec<Controls>,
    log: Log,
    frame: u64,
    machine: Box<dyn Machine>,
    /// The first run's latest states and their hashes, up to the one at `frame`.
    states: VecDeque<(Box<dyn Machine>, u64)>,
    effects: Effects,
    state: PhantomData<fn() -> M>,
}

impl<M: Match> SyncTest<M> {
    /// Starts at frame 0.
    ///
    /// # Errors
    ///
    /// If a setting is out of range, or the state cannot be sent.
    pub fn new(state: M, config: MatchConfig) -> Result<Self, MatchError> {
        config.check()?;
        let kind = Kind::of::<M>();
        let machine = machine::start(state, config.seed.unwrap_or(0))?;
        Ok(Self {
            controls: (0..config.players).map(|_| Controls::new(&kind)).collect(),
            log: Log::new(&kind, config.players, 0),
            stepper: Stepper::new(kind, config.dt(), false),
            config: config.input_delay(0).order_delay(0),
            frame: 0,
            states: VecDeque::from([(machine.snapshot(), machine.hash())]),
            machine,
            effects: Effects::default(),
            state: PhantomData,
        })
    }

    /// Gives an order for a slot.
    ///
    /// # Errors
    ///
    /// If there is no such slot, or a player could not send the order.
    pub fn order(&mut self, slot: Slot, order: M::Order) -> Result<(), MatchError> {
        let controls = self.controls.get_mut(slot.index());
        let controls = controls.ok_or(MatchError::NotPlaying)?;
        controls.order(&self.stepper.kind, &self.config, &order)
    }

    /// Runs a frame with an input for each slot, in order. The slots beyond them are empty. It does
    /// nothing once the match has finished.
    ///
    /// # Errors
    ///
    /// The first frame whose state differs when it is run again, and the fields.
    pub fn step(&mut self, inputs: &[M::Input]) -> Result<(), Desync> {
        self.effects = Effects::default();
        if self.outcome().is_some() {
            return Ok(());
        }
        self.log.trim(self.frame, &self.config);
        let (kind, mut inputs) = (&*self.stepper.kind, inputs.iter());
        for (controls, track) in self.controls.iter_mut().zip(&mut self.log.tracks) {
            let Some(input) = inputs.next() else {
                track.fill(kind, self.frame + 1);
                continue;
            };
            if let Err(warning) = controls.set(kind, input) {
                tracing::warn!("{warning}");
            }
            controls.sample(kind, &self.config, track);
        }
        let (machine, effects) = (&mut *self.machine, &mut self.effects);
        self.stepper.run(machine, &self.log, self.frame, effects);
        self.frame += 1;
        self.effects.confirm(self.frame);
        match (self.config.prediction_window, self.config.hash_interval) {
            (0, 0) => Ok(()),
            (window, _) => self.check(window.max(1) as usize),
        }
    }

    fn check(&mut self, window: usize) -> Result<(), Desync> {
        self.states
            .push_back((self.machine.snapshot(), self.machine.hash()));
        if self.states.len() > window + 1 {
            self.states.pop_front();
        }
        let (frame, states, kind) = (self.frame, &self.states, self.stepper.kind.clone());
        let mut rerun = |machine: &mut (dyn Machine + 'static)| {
            let (first, muted) = (frame + 1 - states.len() as u64, &mut Effects::muted());
            for (frame, (expected, hash)) in (first..).zip(states.iter().skip(1)) {
                self.stepper.run(machine, &self.log, frame, muted);
                if machine.hash() != *hash {
                    let (frame, differences) = (Frame(frame + 1), machine.diff(&**expected));
                    // The test can go on, from where the first run got to.
                    machine.restore(&*states[states.len() - 1].0);
                    return Err(Desync {
                        frame,
                        peer: None,
                        reference: None,
                        differences,
                    });
                }
            }
            Ok(())
        };
        let oldest = &*states[0].0;
        self.machine.restore(oldest);
        rerun(&mut *self.machine)?;
        if !frame.is_multiple_of(self.config.hash_interval.into()) {
            return Ok(());
        }
        let saved = oldest.to_bytes().map_err(|error| error.to_string());
        match saved.and_then(|bytes| (kind.load)(&bytes).map_err(|error| error.to_string())) {
            Ok(mut loaded) => rerun(&mut *loaded),
            Err(cause) => {
                tracing::warn!("a late joiner could not load the state at frame {frame}: {cause}");
                Ok(())
            }
        }
    }

    /// The state at [`frame`](Self::frame).
    pub fn state(&self) -> &M {
        (self.machine.state().downcast_ref()).expect("the state was loaded as this type")
    }

    /// That state's hash, as [`MatchInfo::hash`](super::MatchInfo::hash) would give it.
    pub fn hash(&self) -> u64 {
        self.machine.hash()
    }

    /// How many frames have run.
    pub fn frame(&self) -> Frame {
        Frame(self.frame)
    }

    /// How the match finished, if it has.
    pub fn outcome(&self) -> Option<Outcome> {
        self.machine.end().map(|(_, outcome)| outcome)
    }

    /// Takes the values of one type that the latest [`step`](Self::step) emitted.
    pub fn drain<V: 'static>(&mut self) -> impl Iterator<Item = V> + use<M, V> {
        self.effects.drain()
    }
}

impl<M> fmt::Debug for SyncTest<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SyncTest")
            .field("match", &self.stepper.kind.name)
            .field("frame", &self.frame)
            .finish_non_exhaustive()
    }
}
