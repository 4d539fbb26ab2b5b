//! Holds what a client's hooks saw to what the model says that it was told, and when.

use std::collections::BTreeMap;

use tickwire::{AnyId, PeerId};

use super::calls::Lanes;
use crate::{
    game::{
        Fair,
        note::{Hook, Note},
        props::Face,
    },
    model::telling::Visit,
    play::Soak,
    tally::{Fault, Verdict, check},
};

/// The most ticks by which a steady client's view may trail the server: half its round trip, its
/// own delay, and plenty to spare.
const MAX_VIEW_LAG: f64 = 40.0;

/// A client keeps state for a second of ticks. A despawn that is later may have outlived its values.
const KEPT_TICKS: f64 = 60.0;

/// How far one client has got through its visit.
#[derive(Default)]
pub struct Witness {
    /// The tick on which the visit began.
    pub visit: Option<u64>,
    /// For each prop: the newest face that it has shown, and how many of its turns it has taken.
    pub cursors: BTreeMap<AnyId, (usize, usize)>,
    /// The entities that it became the owner of in its last update.
    pub gained: Vec<AnyId>,
    /// The input that it predicted each tick with.
    pub inputs: BTreeMap<u64, u32>,
    pub corrections: u64,
    pub lanes: Lanes,
    /// The tick of the newest event that it has taken from the common timeline.
    newest: u64,
    view: f64,
}

/// Where and when a note was made.
#[derive(Clone, Copy)]
pub struct Moment {
    pub index: usize,
    pub peer: PeerId,
    /// Its connection is ending, so it shows all that it has and then empties its world.
    pub is_ending: bool,
}

impl<G: Fair> Soak<'_, G> {
    /// Checks what a machine's player has seen since this was last called.
    pub fn follow_player(&mut self, index: usize) -> Verdict {
        if index > 0 {
            self.follow_events(index)?;
        }
        let machine = &mut self.machines[index];
        let notes: Vec<Note> = machine.session.drain().collect();
        if machine.is_rogue || !machine.has_player {
            return Ok(());
        }
        for note in &notes {
            self.trace.note(index, note);
            match *note {
                Note::Gained(id) => machine.witness.gained.push(id),
                Note::Entered { .. } => {
                    machine.peer = machine.session.local_peer().or(machine.peer)
                }
                _ => {}
            }
        }
        let Some(peer) = machine.peer else {
            return Ok(());
        };
        for notes in notes.split_inclusive(|it| matches!(it, Note::Exited)) {
            let is_ending = matches!(notes.last(), Some(Note::Exited));
            let moment = Moment {
                index,
                peer,
                is_ending,
            };
            (notes.iter()).try_for_each(|note| self.follow_note(moment, note))?;
        }
        self.machines[index].witness.gained.clear();
        self.check_view(index, peer)
    }

    fn follow_note(&mut self, moment: Moment, note: &Note) -> Verdict {
        let (machine, peer) = (&mut self.machines[moment.index], moment.peer);
        match *note {
            Note::Entered { tick } => {
                machine.witness = Witness {
                    visit: Some(tick),
                    gained: std::mem::take(&mut machine.witness.gained),

                    ..Witness::default()
                };
                let visits = &self.model.players[&peer].visits;
                let is_known = visits.iter().any(|it| it.start == tick);
                check!(
                    self.tally,
                    Presence,
                    is_known,
                    "{peer} entered on tick {tick}"
                );
            }
            Note::Exited => machine.witness.visit = None,
            Note::Stepped { tick, walk, .. } => drop(machine.witness.inputs.insert(tick, walk)),
            Note::Corrected => {
                machine.witness.corrections += 1;
                self.tally.count(Fault::Corrected);
            }
            Note::Saw {
                id,
                hook,
                ref face,
                is_own,
            } => {
                if let Some(tick) = self.check_sight(moment, id, hook, face, is_own)? {
                    self.check_timing(moment, id, is_own, tick, hook != Hook::Change)?;
                }
            }
            _ => self.check_client_ran(moment, note)?,
        }
        Ok(())
    }

    pub fn visit_of(&self, index: usize, peer: PeerId) -> Option<&Visit> {
        let start = self.machines[index].witness.visit?;
        (self.model.players[&peer].visits.iter()).find(|it| it.start == start)
    }

    /// Finds a hook's place in its prop's story. Returns its tick, if it has one.
    fn check_sight(
        &mut self,
        moment: Moment,
        id: AnyId,
        hook: Hook,
        face: &Face,
        is_own: bool,
    ) -> Result<Option<u64>, String> {
        let Moment {
            index,
            peer,
            is_ending,
            ..
        } = moment;
        let machine = &mut self.machines[index];
        let visits = &self.model.players[&peer].visits;
        let visit = visits
            .iter()
            .find(|it| Some(it.start) == machine.witness.visit);
        let story = visit.and_then(|it| it.stories.get(&id));
        let (shown, taken) = machine.witness.cursors.entry(id).or_default();
        if hook == Hook::Despawn {
            let is_held = machine.session.world().contains(id) && !is_ending;
            check!(
                self.tally,
                StaleId,
                !is_held,
                "{id:?} still resolves for {peer}"
            );
        }
        // A client builds an authored prop itself, and freezes it where it would lose another.
        let is_built = self.model.ids.get(&id) == Some(&true);
        if is_built && hook != Hook::Change && *face == Face::default() {
            return Ok(None);
        }
        check!(
            self.tally,
            Presence,
            story.is_some(),
            "{peer} saw {hook:?} of hidden {id:?}"
        );
        let Some(story) = story else { return Ok(None) };

        // The despawns that empty a world are no part of any story.
        let may_be_emptying = is_ending && hook == Hook::Despawn;
        let mut turn = None;
        if hook != Hook::Change && !is_built {
            turn = story.turns.get(*taken).filter(|it| it.hook == hook);
            let (turns, is_next) = (&story.turns, turn.is_some() || may_be_emptying);
            check!(
                self.tally,
                Presence,
                is_next,
                "{peer} saw {hook:?} of {id:?} after {taken} of {turns:?}"
            );
            *taken += 1;
        }
        // A spawn and a despawn show exactly the face of their send.
        let view = machine.session.view_tick();
        let exact = turn
            .filter(|it| hook == Hook::Spawn || view < it.tick as f64 + KEPT_TICKS)
            .filter(|_| hook != Hook::Vanish && !may_be_emptying)
            .map(|it| it.face);
        let mut range = exact.map_or(*shown..story.faces.len(), |face| face..face + 1);
        // A new owner keeps an observer's values while they are newer than its own.
        let may_observe = !is_own || (hook != Hook::Change && exact.is_none());
        let found = range.find(|&at| {
            let told = &story.faces[at];
            told.face == *face || (may_observe && told.as_observer.as_ref() == Some(face))
        });
        // A late change of owner brings the values of its own send, if no field goes back by that.
        let found = found.or_else(|| {
            let now = story
                .faces
                .get(*shown)
                .filter(|_| !is_own && hook == Hook::Change)?;
            let observed = now.as_observer.as_ref().unwrap_or(&now.face);
            let mut earlier = story.faces[..*shown].iter();
            (earlier.any(|it| it.face == *face && it.as_observer.as_ref() == Some(observed)))
                .then_some(*shown)
        });
        check!(
            self.tally,
            Atomic,
            found.is_some(),
            "{peer} saw {face:?} in {hook:?} of {id:?}, and not one of {:?}",
            &story.faces[*shown..]
        );
        *shown = found.unwrap_or(*shown);
        let changed = (hook == Hook::Change).then_some(story.faces[*shown].tick);
        Ok(turn.map(|it| it.tick).or(changed))
    }

    /// Checks that what concerns another's prop came no earlier than the view. If it `is_ordered`,
    /// it is of the one ordered stream.
    pub fn check_timing(
        &mut self,
        moment: Moment,
        id: AnyId,
        is_own: bool,
        tick: u64,
        is_ordered: bool,
    ) -> Verdict {
        if self.is_exempt(moment, id, is_own, tick) {
            return Ok(());
        }
        let (peer, machine) = (moment.peer, &mut self.machines[moment.index]);
        let view = machine.session.view_tick();
        let is_due = tick as f64 <= view + 0.01;
        check!(
            self.tally,
            NotEarly,
            is_due,
            "{peer} saw tick {tick} of {id:?} at {view}"
        );
        if is_ordered && !self.model.post.has_bulk {
            let newest = std::mem::replace(&mut machine.witness.newest, tick);
            check!(
                self.tally,
                InOrder,
                newest <= tick,
                "{peer} saw tick {tick} of {id:?} after {newest}"
            );
        }
        Ok(())
    }

    /// Whether the manual lets something run ahead of the view: it is the client's own, or a gain
    /// builds on it, or the connection is ending.
    pub fn is_exempt(&self, moment: Moment, id: AnyId, is_own: bool, tick: u64) -> bool {
        let gained = &self.machines[moment.index].witness.gained;
        let visit = self.visit_of(moment.index, moment.peer);
        let root = |id: &AnyId| visit.and_then(|it| it.stories.get(id)?.root);
        let is_related = gained.iter().any(|it| root(it) == root(&id));
        let precedes_ground = !gained.is_empty() && tick <= self.model.relayered_on;
        is_own || is_related || precedes_ground || moment.is_ending
    }

    fn check_view(&mut self, index: usize, peer: PeerId) -> Verdict {
        let server = self.server_tick() as f64;
        let machine = &mut self.machines[index];
        if machine.player().is_none() {
            return Ok(());
        }
        let view = machine.session.view_tick();
        let before = std::mem::replace(&mut machine.witness.view, view);
        let is_sent_to = self.model.players[&peer].is_present;
        let keeps_up = !(machine.is_steady && is_sent_to) || view >= server - MAX_VIEW_LAG;
        let is_right = view >= before && keeps_up;
        check!(
            self.tally,
            ViewMoves,
            is_right,
            "{peer} went from {before} to {view} on {server}"
        );
        if machine.is_calm {
            let counted = machine.session.stats().map_or(0, |it| it.corrections);
            let is_clean = counted + machine.witness.corrections == 0;
            check!(
                self.tally,
                NoCorrection,
                is_clean,
                "{peer} was corrected on a clean link"
            );
        }
        Ok(())
    }
}
