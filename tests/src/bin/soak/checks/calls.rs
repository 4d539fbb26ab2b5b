//! Holds the calls and messages that ran to those that were sent.

use std::collections::BTreeMap;

use tickwire::MessageKind;

use super::timeline::{MAX_WAIT_TICKS, Moment};
use crate::{
    game::{
        Fair,
        note::{Found, Hook, Note},
    },
    model::{
        post::{Due, Item, Lane, Party, Way, letter},
        telling::Visit,
    },
    play::Soak,
    tally::{Tally, Verdict, check},
};

/// The highest number that one world has run, for each sender and lane.
#[derive(Default)]
pub struct Lanes(BTreeMap<(Party, Lane), u32>);

impl Lanes {
    fn check(&mut self, tally: &mut Tally, item: &Item, number: u32) -> Verdict {
        let Some(lane) = item.way.lane() else {
            return Ok(());
        };
        let (way, last) = (item.way, self.0.insert((item.from, lane), number));
        check!(
            tally,
            CallOrder,
            last < Some(number),
            "{way:?} {number} ran after {last:?}"
        );
        Ok(())
    }
}

impl<G: Fair> Soak<'_, G> {
    pub(super) fn check_server_ran(&mut self, note: &Note) -> Verdict {
        let Some((number, _)) = self.receive(None, note)? else {
            return Ok(());
        };
        let item = &self.model.post.items[&number];
        if let Way::Call(route, id) = item.way {
            let is_live = self.model.is_live(id);
            check!(
                self.tally,
                StaleId,
                is_live,
                "{route:?} ran on {id:?}, which has gone"
            );
            let (from, owner) = (item.from, self.model.things[&id].owner);
            let may_call = !route.needs_owner() || from.is_none() || from == owner;
            check!(
                self.tally,
                Audience,
                may_call,
                "{route:?} of {from:?} ran on {id:?}"
            );
        }
        self.lanes.check(self.tally, item, number)?;
        match note {
            Note::Called { found, .. } => self.check_call_order(number, found),
            _ => Ok(()),
        }
    }

    pub(super) fn check_client_ran(&mut self, moment: Moment, note: &Note) -> Verdict {
        let Some((number, due)) = self.receive(Some(moment.peer), note)? else {
            return Ok(());
        };
        let Item { way, from, .. } = self.model.post.items[&number];
        let machine = &mut self.machines[moment.index];
        let view = machine.session.view_tick();
        match note {
            Note::Called { id, found, .. } => {
                // What was kept for a player who has resumed comes with the world.
                let start = machine.witness.visit.unwrap_or(0);
                let place = (due.tick.max(start), (due.tick > start).then_some(number));
                self.check_timing(moment, *id, place, way.lane() == Some(Lane::Main))?;
                self.check_state_first(moment, number, due, found)?;
            }
            _ if from.is_none()
                && way.lane() == Some(Lane::Main)
                && (moment.is_ending || view >= due.tick as f64 + MAX_WAIT_TICKS) =>
            {
                machine.witness.held_until = if moment.is_ending { f64::MAX } else { view };
            }
            _ => {}
        }
        let lanes = &mut self.machines[moment.index].witness.lanes;
        lanes.check(self.tally, &self.model.post.items[&number], number)
    }

    /// Checks that a call found all that the server had changed before it.
    fn check_state_first(
        &mut self,
        moment: Moment,
        number: u32,
        due: Due,
        found: &Found,
    ) -> Verdict {
        let Item { way, floor, .. } = self.model.post.items[&number];
        let (peer, witness) = (moment.peer, &self.machines[moment.index].witness);
        let view = self.machines[moment.index].session.view_tick();
        let is_main = way.lane() == Some(Lane::Main);
        let is_overdue = !is_main && (moment.is_ending || view >= due.tick as f64 + MAX_WAIT_TICKS);
        // Later events may have run by now, and taken the secret or the named prop away.
        let is_in_place =
            is_main && witness.visit <= Some(due.tick) && witness.held_until < due.tick as f64;
        let secret = floor.secret.filter(|it| it.0 == peer && due.is_owner);
        let is_late = matches!(way, Way::Call(_, id) if witness.late_gains.contains(&id));
        let secret = secret.filter(|_| !is_late || found.face.secret.number().is_some());
        let named = floor.named.filter(|_| due.has_named);
        let has = |floor: Option<u32>, found: Option<u32>| match found {
            Some(_) => found >= floor,
            None => floor.is_none() || !is_in_place,
        };
        let is_fresh = found.face.stamp >= floor.stamp
            && found.slow >= floor.slow
            && found.round >= floor.round
            && has(secret.map(|it| it.1), found.face.secret.number())
            && has(named.map(|it| it.1), found.named);
        check!(
            self.tally,
            StateFirst,
            is_fresh || is_overdue,
            "{way:?} {number} found {found:?} at {peer}, and not {floor:?}"
        );
        Ok(())
    }

    /// If the note is of a call or a message from someone to be trusted, marks that as run.
    fn receive(&mut self, party: Party, note: &Note) -> Result<Option<(u32, Due)>, String> {
        let (sender, number) = match note {
            Note::Called { sender, token, .. } => (*sender, token.number()),
            Note::Read { sender, bytes } => (*sender, bytes.number()),
            _ => return Ok(None),
        };
        if sender.is_some_and(|peer| self.rogues.contains(&peer)) {
            return Ok(None);
        }
        let number = number.unwrap_or_default();
        let item = self.model.post.items.get_mut(&number);
        let item = item.filter(|it| it.from == sender && it.to.contains_key(&party));
        check!(
            self.tally,
            Audience,
            item.is_some(),
            "{party:?} got {note:?}"
        );
        let Some(Item { way, to, .. }) = item else {
            return Ok(None);
        };
        match *note {
            Note::Called { id, route, .. } => {
                let is_right = *way == Way::Call(route, id);
                check!(self.tally, RightEntity, is_right, "{way:?} ran as {note:?}");
            }
            Note::Read { ref bytes, .. } => {
                let is_whole =
                    matches!(*way, Way::Message(_, length) if bytes.0 == letter(number, length));
                check!(
                    self.tally,
                    MessageWhole,
                    is_whole,
                    "{way:?} {number} is damaged"
                );
            }
            _ => {}
        }
        let due = to.entry(party).or_default();
        let is_first = !std::mem::replace(&mut due.has_run, true);
        check!(
            self.tally,
            CallOnce,
            is_first,
            "{party:?} ran {way:?} {number} twice"
        );
        Ok(Some((number, *due)))
    }

    /// All that is reliable must have run, if both players have kept their places and its prop has lasted.
    pub(super) fn check_arrivals(&self, tally: &mut Tally) -> Verdict {
        let players = self.players();
        let lasts = |party: Party| {
            party.is_none_or(|peer| {
                !self.rogues.contains(&peer) && players.iter().any(|it| it.1 == peer)
            })
        };
        for (&number, item) in &self.model.post.items {
            for (&party, due) in &item.to {
                let is_owed = lasts(item.from) && lasts(party);
                if is_owed && self.is_reliable(number, item, party, due) {
                    let (way, from) = (item.way, item.from);
                    check!(
                        tally,
                        CallArrives,
                        due.has_run,
                        "{party:?} lacks {way:?} {number} of {from:?}"
                    );
                }
            }
        }
        Ok(())
    }

    fn is_reliable(&self, number: u32, item: &Item, party: Party, due: &Due) -> bool {
        match (item.way, item.way.lane(), party) {
            (Way::Message(kind, _), ..) => kind != MessageKind::Unreliable,
            (Way::Call(_, id), Some(lane @ (Lane::Main | Lane::Side)), Some(peer)) => {
                let visits = &self.model.players[&peer].visits;
                let last = visits
                    .iter()
                    .rposition(|it| it.start <= due.tick)
                    .unwrap_or(0);
                // Another channel's call is dropped if the prop has gone by the time that it arrives.
                let stays = |visit: &Visit| {
                    let mut turns = visit.stories.get(&id).into_iter().flat_map(|it| &it.turns);
                    !turns.any(|it| it.hook != Hook::Spawn && it.tick >= due.tick)
                };
                // So it may be if the prop only stands in, for a player who has resumed.
                let has_it = |visit: &Visit| {
                    let first = visit.stories.get(&id).and_then(|it| it.turns.first());
                    first.is_some_and(|it| it.tick == visit.start)
                };
                lane == Lane::Main
                    || (visits[last..].iter().all(stays) && visits[last + 1..].iter().all(has_it))
            }
            (Way::Call(route, id), Some(Lane::Main | Lane::Side), None) => {
                let thing = self
                    .model
                    .things
                    .get(&id)
                    .filter(|_| self.model.is_live(id));
                let needs_owner = route.needs_owner() && item.from.is_some();
                thing.is_some_and(|it| {
                    !needs_owner || (it.owner == item.from && it.handed_at < number)
                })
            }
            _ => false,
        }
    }
}
