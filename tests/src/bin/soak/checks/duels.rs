//! Holds the confirmed frames of every machine to each other, and to what the players gave.

use std::time::Duration;

use tickwire::{MatchEvent, MatchId, Outcome, PeerId, rollback::Phase};

use crate::{
    game::{
        Fair,
        duel::{Score, Turn},
    },
    play::Soak,
    tally::{Fault, Tally, Verdict, check},
};

/// An order runs within this many frames of the input that was being given then.
const MAX_ORDER_DELAY: u64 = 30;

/// The model of one match.
pub struct Bout {
    pub id: MatchId,
    pub length: usize,
    /// Whether the server only relays, and so needs the players' word on the outcome.
    pub is_relayed: bool,
    pub seats: Vec<Seat>,
    /// The frames that some machine has confirmed.
    pub agreed: Vec<Turn>,
}

pub struct Seat {
    peer: PeerId,
    /// Each input, and the frame from which it holds.
    pub inputs: Vec<(u64, u32)>,
    /// Each order, and the frame of the input that was being given then.
    pub orders: Vec<(u64, u32)>,
    /// How many of the orders have run or been passed over.
    ordered: usize,
    /// Its player has left at some point, and what it gave about then may be lost.
    has_left: bool,
}

impl Seat {
    pub fn new(peer: PeerId) -> Self {
        Self {
            peer,
            inputs: Vec::new(),
            orders: Vec::new(),
            ordered: 0,
            has_left: false,
        }
    }

    fn check(&mut self, tally: &mut Tally, slot: usize, turn: &Turn) -> Verdict {
        let (peer, input, is_present) = (self.peer, turn.inputs[slot], turn.is_present[slot]);
        let mut given = self.inputs.iter().filter(|it| it.0 <= turn.frame);
        let is_right = match (is_present, self.has_left) {
            (true, false) => input == given.next_back().map_or(0, |it| it.1),
            (true, true) => input == 0 || given.any(|it| it.1 == input),
            (false, has_left) => input == 0 && has_left,
        };
        check!(
            tally,
            MatchInputs,
            is_right,
            "{peer} gave {:?}, not {turn:?}",
            self.inputs
        );

        for &(_, order) in turn.orders.iter().filter(|it| it.0.index() == slot) {
            let skipped = self.orders[self.ordered..]
                .iter()
                .position(|it| it.1 == order);
            let is_next = skipped.is_some_and(|it| it == 0 || self.has_left);
            check!(
                tally,
                MatchInputs,
                is_next,
                "{peer} ordered {:?}, not {turn:?}",
                self.orders
            );
            self.ordered += skipped.unwrap_or(0) + 1;
        }
        if let Some(waiting) = self.orders.get(self.ordered).filter(|_| !self.has_left) {
            let is_in_time = turn.frame < waiting.0 + MAX_ORDER_DELAY;
            check!(
                tally,
                MatchInputs,
                is_in_time,
                "{peer}'s order {waiting:?} never ran"
            );
        }
        Ok(())
    }
}

impl Bout {
    fn check(&mut self, tally: &mut Tally, score: &Score, confirmed: u64) -> Verdict {
        let id = self.id;
        for (frame, turn) in score.turns.iter().take(confirmed as usize).enumerate() {
            if frame == self.agreed.len() {
                let mut seats = self.seats.iter_mut().enumerate();
                seats.try_for_each(|(slot, seat)| seat.check(tally, slot, turn))?;
                self.agreed.push(turn.clone());
            }
            let agreed = &self.agreed[frame];
            let is_same = turn == agreed && turn.frame == frame as u64;
            check!(
                tally,
                MatchAgrees,
                is_same,
                "{id} has {turn:?} and {agreed:?}"
            );
        }
        Ok(())
    }
}

impl<G: Fair> Soak<'_, G> {
    pub fn check_duels(&mut self) -> Verdict {
        if self.bouts.is_empty() {
            return Ok(());
        }
        let mut events: Vec<_> = self.on_server(|cx| cx.match_events().collect());
        for machine in self.machines.iter_mut().filter(|it| !it.is_rogue) {
            events.extend(machine.session.match_events());
        }
        for (id, event) in events {
            self.trace.log(0, &(id, &event));
            let is_desync = matches!(event, MatchEvent::Desync(_));
            check!(self.tally, MatchAgrees, !is_desync, "{id} had {event:?}");
            let bout = self.bouts.iter_mut().find(|it| it.id == id);
            match (event, bout) {
                (MatchEvent::RolledBack { .. }, _) => self.tally.count(Fault::RolledBack),
                (MatchEvent::SlotLeft { slot, .. }, Some(bout)) => {
                    bout.seats[slot.index()].has_left = true;
                }
                _ => {}
            }
        }

        let (bouts, tally) = (&mut self.bouts, &mut *self.tally);
        let verdict = self.machines[0].session.with_server(|_, cx| {
            cx.matches().into_iter().try_for_each(|id| {
                let score = cx.match_state::<G::Duel>(id).map(AsRef::as_ref);
                score.map_or(Ok(()), |it| bouts[it.number].check(tally, it, u64::MAX))
            })
        });
        verdict.unwrap_or(Ok(()))?;
        for machine in self.machines.iter().filter(|it| !it.is_rogue) {
            let session = &machine.session;
            if let (Some(duel), Some(info)) =
                (session.match_view::<G::Duel>(), session.match_info())
            {
                let score = duel.as_ref();
                let is_drawn = info.phase == Phase::Ended(Outcome::Draw);
                let confirmed = if is_drawn { u64::MAX } else { info.confirmed.0 };
                bouts[score.number].check(tally, score, confirmed)?;
            }
        }
        Ok(())
    }

    /// A match whose player went before it began waits for another, so the game must stop it.
    pub(super) fn stop_waiting_matches(&mut self) {
        self.on_server(|cx| {
            for id in cx.matches() {
                if cx
                    .match_info(id)
                    .is_some_and(|it| it.players.contains(&None) && it.phase == Phase::Waiting)
                {
                    cx.stop_match(id).expect("it has not ended");
                }
            }
        });
    }

    /// Every match must end for everyone in it, and one that is played out on its last frame.
    pub(super) fn check_endings(&mut self, tally: &mut Tally) -> Verdict {
        let running = self.on_server(|cx| cx.matches());
        check!(
            tally,
            MatchEnds,
            running.is_empty(),
            "{running:?} never ended"
        );
        for (index, peer) in self.players() {
            let session = &self.machines[index].session;
            let Some(info) = session.match_info() else {
                continue;
            };
            let score = session.match_view::<G::Duel>().map(AsRef::as_ref);
            let is_over = match info.phase {
                Phase::Ended(Outcome::Draw) => {
                    // A player who times out as the match ends is not sent its last frames.
                    let has_timed_out = info.slot.is_some()
                        && !info.players.contains(&Some(peer))
                        && self.machines[index].clock.offset > Duration::ZERO;
                    has_timed_out
                        || score.is_some_and(|it| it.turns.len() == self.bouts[it.number].length)
                }
                // A player who is cut off at the end does not vote in time.
                Phase::Ended(Outcome::Disputed) => score.is_some_and(|it| {
                    let bout = &self.bouts[it.number];
                    let mut battered = self
                        .machines
                        .iter()
                        .filter(|it| it.is_battered || it.was_held);
                    bout.is_relayed
                        && battered.any(|machine| {
                            bout.seats.iter().any(|it| Some(it.peer) == machine.peer)
                        })
                }),
                phase => phase == Phase::Ended(Outcome::Abandoned),
            };
            check!(tally, MatchEnds, is_over, "{peer} is left with {info:?}");
        }
        Ok(())
    }
}
