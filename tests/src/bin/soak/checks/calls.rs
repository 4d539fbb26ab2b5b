//! Holds the calls and messages that ran to those that were sent.

use std::collections::BTreeMap;

use tickwire::{AnyId, MessageKind};

use super::timeline::Moment;
use crate::{
    game::{Fair, note::Note},
    model::post::{Due, Item, Lane, Party, Way, letter},
    play::Soak,
    tally::{Tally, Verdict, check},
};

/// What an order is kept within.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    /// One prop's calls.
    Prop(AnyId),
    /// All that did not run ahead of a client's view.
    Timeline,
    /// Everything, which a bulk message must come after.
    All,
}

/// The highest number that one world has run, for each sender, lane and scope.
#[derive(Default)]
pub struct Lanes(BTreeMap<(Party, Lane, Scope), u32>);

impl Lanes {
    fn check(&mut self, tally: &mut Tally, item: &Item, number: u32, is_ahead: bool) -> Verdict {
        let Some(lane) = item.way.lane() else {
            return Ok(());
        };
        let scopes = match item.way {
            Way::Call(_, id) => [
                Some(Scope::Prop(id)),
                (!is_ahead).then_some(Scope::Timeline),
            ],
            Way::Message(..) => [Some(Scope::All), Some(Scope::Timeline)],
        };
        for scope in scopes.into_iter().flatten() {
            let (way, last) = (item.way, self.0.insert((item.from, lane, scope), number));
            check!(
                tally,
                CallOrder,
                last < Some(number),
                "{way:?} {number} ran after {last:?} in {scope:?}"
            );
        }
        let all = self.0.entry((item.from, lane, Scope::All)).or_default();
        *all = number.max(*all);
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
        self.lanes.check(self.tally, item, number, false)
    }

    pub(super) fn check_client_ran(&mut self, moment: Moment, note: &Note) -> Verdict {
        let Some((number, due)) = self.receive(Some(moment.peer), note)? else {
            return Ok(());
        };
        let mut is_ahead = false;
        if let &Note::Called { id, is_own, .. } = note {
            let is_ordered = self.model.post.items[&number].way.lane() == Some(Lane::Main);
            self.check_timing(moment, id, is_own, due.tick, is_ordered)?;
            is_ahead = self.is_exempt(moment, id, is_own, due.tick);
        }
        let lanes = &mut self.machines[moment.index].witness.lanes;
        lanes.check(
            self.tally,
            &self.model.post.items[&number],
            number,
            is_ahead,
        )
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

    /// All that is reliable must have run, if both connections have lasted and so has its prop.
    pub(super) fn check_arrivals(&self, tally: &mut Tally) -> Verdict {
        let lasts = |party: Party, visit: Option<u64>| {
            party.is_none_or(|peer| {
                let is_honest = !self.rogues.contains(&peer);
                is_honest && visit.is_some() && self.model.players[&peer].visit() == visit
            })
        };
        for (&number, item) in &self.model.post.items {
            for (&party, due) in &item.to {
                let is_owed = lasts(item.from, item.visit) && lasts(party, due.visit);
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
            (Way::Call(..), Some(Lane::Main), Some(_)) => true,
            // Another channel's call is dropped if the prop has gone by the time that it arrives.
            (Way::Call(_, id), Some(Lane::Side), Some(peer)) => {
                let visit = self.model.players[&peer].visits.last();
                let since = visit.and_then(|it| it.stories.get(&id)?.since);
                since.is_some_and(|since| since <= due.tick)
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
