//! Rollback and lockstep matches.

use std::time::Duration;

use tickwire::{Frame, MatchConfig, rollback::Phase};

use super::{DONE, Outcome};
use crate::{
    checks::duels::{Bout, Seat},
    game::{
        Fair,
        duel::{SLOTS, Score},
    },
    play::Soak,
};

impl<G: Fair> Soak<'_, G> {
    pub(super) fn start_match(&mut self) -> Outcome {
        let (mut players, count) = (self.players(), self.dice.of([1, 2, 2, 2, SLOTS]));
        while players.len() > count {
            players.remove(self.dice.below(players.len()));
        }
        let peers: Vec<_> = players.iter().map(|it| it.1).collect();
        let config = match self.dice.one_in(4) {
            true => MatchConfig::lockstep().input_delay(6),
            false => MatchConfig::rollback().input_delay(self.dice.of([0, 2])),
        };
        let is_relayed = self.dice.one_in(3);
        let config = (config.players(peers.len()))
            .hash_interval(self.dice.of([1, 10, 30]))
            .simulate_on_server(!is_relayed)
            .abandon_after(Duration::from_secs(1));
        let score = Score {
            number: self.bouts.len(),
            length: 20 + self.dice.below(130),
            turns: Vec::new(),
        };
        let length = score.length;
        let started = self.on_server(|cx| cx.start_match(G::Duel::from(score), &peers, config));
        self.bouts.push(Bout {
            id: started.ok()?,
            length,
            is_relayed,
            seats: peers.into_iter().map(Seat::new).collect(),
            agreed: Vec::new(),
        });
        for (index, _) in players {
            self.machines[index].has_duelled = true;
        }
        DONE
    }

    /// Gives an order, or the input from a frame that is yet to come.
    pub(super) fn give(&mut self, is_order: bool) -> Outcome {
        let (index, _) = self.pick_player()?;
        let session = &mut self.machines[index].session;
        let info = session.match_info()?;
        let bout = self.bouts.iter_mut().find(|it| it.id == info.id)?;
        let seat = &mut bout.seats[info.slot?.index()];
        if matches!(info.phase, Phase::Ended(_)) {
            return None;
        }
        let number = self.model.draw();
        if is_order {
            G::send_order(session, number)
                .then(|| seat.orders.push((info.input_frame.0, number)))?;
        } else {
            let after_last = seat.inputs.last().map_or(0, |it| it.0 + 1);
            let frame = after_last.max(info.input_frame.0 + self.dice.of([0, 0, 3]));
            G::queue_input(session, Frame(frame), number)
                .then(|| seat.inputs.push((frame, number)))?;
        }
        DONE
    }

    pub(super) fn leave_match(&mut self) -> Outcome {
        let (index, _) = self.pick_player()?;
        let session = &mut self.machines[index].session;
        session.match_info()?;
        session.leave_match();
        DONE
    }

    pub(super) fn return_to_match(&mut self) -> Outcome {
        let (index, _) = self.pick_player()?;
        let session = &mut self.machines[index].session;
        let token = session.match_token()?;
        session
            .match_info()
            .is_none()
            .then(|| session.return_to_match(token))?;
        DONE
    }

    pub(super) fn spectate(&mut self) -> Outcome {
        let ((index, peer), id) = (self.pick_player()?, self.bouts.last()?.id);
        self.on_server(|cx| cx.spectate_match(id, peer)).ok()?;
        self.machines[index].has_duelled = true;
        DONE
    }

    pub(super) fn resync(&mut self) -> Outcome {
        let (index, peer) = self.pick_player()?;
        self.machines[index].session.match_info()?;
        self.on_server(|cx| cx.resync_match(peer));
        DONE
    }
}
