//! Holds what a client's hooks saw to what the model says that it was told, and when.

use std::collections::{BTreeMap, BTreeSet};

use tickwire::{AnyId, PeerId};

use super::calls::Lanes;
use crate::{
    game::{
        Fair,
        note::{Found, Hook, Note},
        props::Face,
    },
    model::{
        post::{Item, Lane, Way},
        telling::Told,
    },
    play::Soak,
    tally::{Fault, Verdict, check},
};

/// The most ticks by which a steady client's view may trail the server: half its round trip, its
/// own delay, and plenty to spare.
const MAX_VIEW_LAG: f64 = 40.0;

/// How long an event or a hook waits for something that came before it.
pub const MAX_WAIT_TICKS: f64 = 60.0;

/// How much of a prop's story a client has shown.
#[derive(Default)]
pub struct Cursor {
    face: usize,
    /// The face of its last hook other than a gain, after which change hooks may still be due.
    announced: usize,
    pub turns: usize,
    gains: usize,
}

/// How far one client has got through its visit.
#[derive(Default)]
pub struct Witness {
    /// The tick on which the visit began.
    pub visit: Option<u64>,
    pub cursors: BTreeMap<AnyId, Cursor>,
    /// Events up to this tick may have been set aside, for a bulk message that took over a second.
    pub held_until: f64,
    /// The latest tick that a change hook has seen after waiting in vain.
    overdue_until: u64,
    /// The props of which a gain has come over a second late.
    pub late_gains: BTreeSet<AnyId>,
    /// The props that have been lent for calls from before the visit, and whether each is here still.
    stand_ins: BTreeMap<AnyId, bool>,
    /// The tokens of the calls among the notes that are being followed.
    running: BTreeSet<u32>,
    /// The input that it predicted each tick with.
    pub inputs: BTreeMap<u64, u32>,
    pub corrections: u64,
    pub lanes: Lanes,
    /// The tick of the newest event that it has run, and the highest of the server's numbers for them.
    newest: (u64, u32),
    view: f64,
}

impl Witness {
    pub fn has_stand_in(&self, id: AnyId) -> bool {
        self.stand_ins.get(&id) == Some(&true)
    }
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
            if let Note::Entered { .. } = note {
                machine.peer = machine.session.local_peer().or(machine.peer)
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
            let running = BTreeSet::from_iter(notes.iter().filter_map(|it| match it {
                Note::Called { token, .. } => token.number(),
                _ => None,
            }));
            self.machines[index].witness.running = running;
            (notes.iter()).try_for_each(|note| self.follow_note(moment, note))?;
        }
        self.check_replies(index)?;
        self.check_view(index, peer)
    }

    fn follow_note(&mut self, moment: Moment, note: &Note) -> Verdict {
        let (machine, peer) = (&mut self.machines[moment.index], moment.peer);
        match *note {
            Note::Entered { tick } => {
                machine.witness = Witness {
                    visit: Some(tick),
                    lanes: std::mem::take(&mut machine.witness.lanes),
                    running: std::mem::take(&mut machine.witness.running),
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
            Note::Stepped { id, mark, .. } if id != self.model.players[&peer].runner => {
                check!(
                    self.tally,
                    SharedInput,
                    mark == 0,
                    "{peer} was sent the mark {mark} of {id:?}"
                );
            }
            Note::Stepped { tick, walk, .. } => drop(machine.witness.inputs.insert(tick, walk)),
            Note::Corrected => {
                machine.witness.corrections += 1;
                self.tally.count(Fault::Corrected);
            }
            Note::Saw {
                id,
                hook,
                ref found,
                is_own,
            } => {
                if self.is_of_stand_in(moment, id, hook, &found.face) {
                    return Ok(());
                }
                if let Some(place) = self.check_sight(moment, id, hook, found, is_own)? {
                    self.check_timing(moment, id, place, hook != Hook::Change)?;
                }
            }
            _ => self.check_client_ran(moment, note)?,
        }
        Ok(())
    }

    /// Whether a hook is of a prop that the visit's world lacked, and that came for a call that was missed.
    fn is_of_stand_in(&mut self, moment: Moment, id: AnyId, hook: Hook, face: &Face) -> bool {
        let machine = &mut self.machines[moment.index];
        let (witness, view) = (&mut machine.witness, machine.session.view_tick());
        if let Some(is_here) = witness.stand_ins.get_mut(&id) {
            let is_leaving = matches!(hook, Hook::Despawn | Hook::Vanish);
            return std::mem::replace(is_here, *is_here && !is_leaving);
        }
        let visits = &self.model.players[&moment.peer].visits;
        let Some(visit) = visits.iter().find(|it| Some(it.start) == witness.visit) else {
            return false;
        };
        let first = (visit.stories.get(&id)).map(|it| &it.faces[0]);
        let is_missed = |(token, item): (&u32, &Item)| {
            let due = item.to.get(&Some(moment.peer));
            // A call on another channel may have been dropped long ago.
            let is_told = first.is_some_and(|it| it.tick as f64 <= view + 0.01 && it.face == *face)
                && !witness.running.contains(token);
            matches!(item.way, Way::Call(_, on) if on == id)
                && (item.way.lane() == Some(Lane::Main)
                    || (item.way.lane() == Some(Lane::Side) && !is_told))
                && due.is_some_and(|it| it.tick < visit.start && !it.has_run)
        };
        let is_built = self.model.ids.get(&id) == Some(&true);
        let is_lent = (hook == Hook::Spawn || is_built)
            && first.is_none_or(|it| it.tick > visit.start)
            && self.model.post.items.iter().any(is_missed);
        if is_lent && !(is_built && *face == Face::default()) {
            witness
                .stand_ins
                .insert(id, !matches!(hook, Hook::Despawn | Hook::Vanish));
            return true;
        }
        false
    }

    /// Finds a hook's place in its prop's story. Returns its tick and number, if it has them.
    fn check_sight(
        &mut self,
        moment: Moment,
        id: AnyId,
        hook: Hook,
        found: &Found,
        is_own: bool,
    ) -> Result<Option<(u64, Option<u32>)>, String> {
        let Moment {
            index,
            peer,
            is_ending,
            ..
        } = moment;
        let (server_tick, face) = (self.server_tick() as f64, &found.face);
        let machine = &mut self.machines[index];
        let visits = &self.model.players[&peer].visits;
        let visit = visits
            .iter()
            .find(|it| Some(it.start) == machine.witness.visit);
        let story = visit.and_then(|it| it.stories.get(&id));
        let Cursor {
            face: shown,
            announced,
            turns: taken,
            gains,
        } = machine.witness.cursors.entry(id).or_default();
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
        if is_built && !matches!(hook, Hook::Change | Hook::Gain) && *face == Face::default() {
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
        if !matches!(hook, Hook::Change | Hook::Gain) && !is_built {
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
        let gain = story
            .gains
            .get(*gains)
            .copied()
            .filter(|_| hook == Hook::Gain);
        if hook == Hook::Gain {
            check!(
                self.tally,
                Presence,
                gain.is_some(),
                "{peer} gained {id:?} once too often"
            );
            *gains += 1;
        }

        // A spawn and a despawn show exactly the face of their send, and a gain that or a later one.
        let exact = turn.filter(|_| hook != Hook::Vanish && !may_be_emptying);
        let first = gain.and_then(|tick| story.faces.iter().rposition(|it| it.tick <= tick));
        let range = exact.map_or(first.unwrap_or(0).max(*shown)..story.faces.len(), |it| {
            it.face..it.face + 1
        });
        // Until a gain runs, its player is an observer. So it stays, once the gain has waited in vain.
        let view = machine.session.view_tick();
        let is_overdue = |tick: &u64| is_ending || view >= *tick as f64 + MAX_WAIT_TICKS;
        let was_late =
            machine.witness.late_gains.contains(&id) || gain.as_ref().is_some_and(is_overdue);
        // Hooks that have waited their second for earlier events may have run past the gain.
        let was_late = was_late || gain.is_some_and(|tick| machine.witness.overdue_until >= tick);
        if was_late {
            machine.witness.late_gains.insert(id);
        }
        // One who gains it and loses it within a send is not sent the owner's fields.
        let is_brief = gain
            .and(first)
            .is_some_and(|it| story.faces[it].as_observer.is_none());
        let may_observe = !is_own || was_late || is_brief;
        // The change hooks of a row that has overtaken a gain run just before that.
        let is_gaining = |told: &Told| story.gains.get(*gains).is_some_and(|&it| it < told.tick);
        let matches = |told: &Told| {
            // An owner who is losing the prop has its own fields as of its last call.
            let parting = Face {
                secret: face.secret.clone(),
                gossip: face.gossip.clone(),
                ..told.face.clone()
            };
            told.face == *face
                || ((is_own || is_gaining(told)) && told.is_parting && parting == *face)
                || (may_observe && told.as_observer.as_ref() == Some(face))
        };
        let at = range.into_iter().find(|&at| matches(&story.faces[at]));
        // A late gain brings the owner's fields of its own send, if no other field goes back by that.
        let at = at.or_else(|| {
            let now = story.faces.get(*shown)?;
            let observed = now.as_observer.as_ref().unwrap_or(&now.face);
            let mut earlier = story.faces[first.unwrap_or(0).min(*shown)..*shown].iter();
            (earlier.any(|it| it.face == *face && it.as_observer.as_ref() == Some(observed)))
                .then_some(*shown)
        });
        check!(
            self.tally,
            Atomic,
            at.is_some(),
            "{peer} saw {face:?} in {hook:?} of {id:?}, and not one of {:?}",
            &story.faces[*shown..]
        );
        *shown = at.unwrap_or(*shown);
        let before = *announced;
        if hook != Hook::Gain {
            *announced = *shown;
        }
        let changed = (hook == Hook::Change).then_some(story.faces[*shown].tick);
        let tick = turn
            .filter(|_| !may_be_emptying)
            .map(|it| it.tick)
            .or(gain)
            .or(changed);

        // The earliest change that this hook can be for is the one after the last that was shown.
        let cause = match hook {
            Hook::Change => story.faces[..=*shown].get(before + 1).map(|it| it.tick),
            _ => tick,
        };
        // The wait is by the client's view, which passes the server's clock when a queue on the link drains.
        let now = server_tick.max(view);
        let is_excused = hook == Hook::Change
            && (is_ending || cause.is_some_and(|it| now >= it as f64 + MAX_WAIT_TICKS));
        if is_excused {
            machine.witness.overdue_until =
                story.faces[*shown].tick.max(machine.witness.overdue_until);
        }
        let round = cause.map_or(0, |tick| self.model.rounds[&tick]);
        let friend = exact
            .and_then(|it| it.friend)
            .filter(|_| machine.witness.held_until == 0.0);
        check!(
            self.tally,
            StateFirst,
            is_excused || (found.round >= round && found.named >= friend),
            "{hook:?} of {id:?} found {found:?} at {peer}, and not round {round} and {friend:?}"
        );
        Ok(tick.map(|tick| (tick, turn.and_then(|it| it.number))))
    }

    /// Checks that something of `tick` came no earlier than the view, unless the connection is ending.
    /// If it `is_ordered`, it is of the one ordered stream.
    pub fn check_timing(
        &mut self,
        moment: Moment,
        id: AnyId,
        (tick, number): (u64, Option<u32>),
        is_ordered: bool,
    ) -> Verdict {
        let (peer, machine) = (moment.peer, &mut self.machines[moment.index]);
        let view = machine.session.view_tick();
        let is_due = tick as f64 <= view + 0.01 || moment.is_ending;
        check!(
            self.tally,
            NotEarly,
            is_due,
            "{peer} saw tick {tick} of {id:?} at {view}"
        );
        if is_ordered && tick as f64 > machine.witness.held_until {
            let (newest, highest) = machine.witness.newest;
            machine.witness.newest = (tick, number.unwrap_or(highest));
            check!(
                self.tally,
                InOrder,
                newest <= tick && number.is_none_or(|it| highest <= it),
                "{peer} saw {number:?} of tick {tick} of {id:?} after {highest} of {newest}"
            );
        }
        Ok(())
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
