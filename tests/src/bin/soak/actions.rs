//! What the seed has the game do. Each action is done to the sessions and to the model.

mod calls;
mod duels;
mod props;
mod scenery;
mod voice;

use tickwire::{AnyId, Button, PeerId, Predict, Status};

use crate::{
    game::{
        Fair,
        note::Note,
        runner::{Controls, TRACK},
    },
    model::Thing,
    play::{Soak, Weighted},
    tally::{Action, Verdict, check},
};

/// `None` if the action had nothing to act on.
type Outcome = Option<Verdict>;

const DONE: Outcome = Some(Ok(()));

impl Weighted for Action {
    fn weight(self) -> usize {
        use Action::*;
        match self {
            Write | CallClients => 60,
            Spawn | Move | Flip | CallServer | Steer | MatchInput => 30,
            Despawn | WriteGame | GiveOwnership | OwnerWrite | WriteSecret | WriteGossip
            | SetRelevance => 20,
            SpawnChild | TakeOwnership | WriteAll | WriteCargo | WriteSlow | WriteCircle => 10,
            Speak | SetViewpoint | Shun | Overrule | Launch | Order | ServerMessage
            | ClientMessage => 10,
            Respawn | TouchStale | CallSelf | LoadLayer | StartMatch | ReturnToMatch => 5,
            SetEarshot | Trespass | Foresee => 3,
            SetInterest | LoadSecretLayer | UnloadLayer | SwitchLayer | Join | Spectate => 3,
            SpawnCrowd | SpawnHerd | LoadScene | Shove | Leave | Kick | LeaveMatch | Resync => 1,
        }
    }
}

impl<G: Fair> Soak<'_, G> {
    pub fn act(&mut self, action: Action) -> Verdict {
        use Action::*;
        let outcome = match action {
            Spawn => self.spawn(),
            SpawnChild => self.spawn_child(),
            SpawnCrowd => self.spawn_crowd(),
            SpawnHerd => self.spawn_herd(),
            Despawn => self.despawn(),
            Respawn => self.respawn(),
            WriteGame => self.write_game(),
            TouchStale => self.touch_stale(),
            GiveOwnership | TakeOwnership => self.hand_over(action == GiveOwnership),
            Write | Flip | Move | WriteCargo | WriteSlow | WriteSecret | WriteGossip
            | WriteCircle | Overrule | Shun => self.write(action),
            WriteAll => self.write_all(),
            OwnerWrite => self.scrawl(),
            Trespass => self.trespass(),
            SetEarshot => self.set_earshot(),
            Speak => self.speak(),
            SetInterest => self.set_interest(),
            SetViewpoint => self.set_viewpoint(),
            SetRelevance => self.set_relevance(),
            LoadLayer | LoadSecretLayer | LoadScene => self.load(action),
            UnloadLayer => self.unload(),
            SwitchLayer => self.switch(),
            CallClients => self.call_clients(),
            CallServer => self.call_server(),
            CallSelf => self.call_self(),
            ServerMessage | ClientMessage => self.post(action == ClientMessage),
            Steer | Launch => self.steer(action == Launch),
            Shove => self.shove(),
            Foresee => self.foresee(),
            Join => self.join().map(Ok),
            Leave => self.leave(),
            Kick => self.kick(),
            StartMatch => self.start_match(),
            MatchInput | Order => self.give(action == Order),
            LeaveMatch => self.leave_match(),
            ReturnToMatch => self.return_to_match(),
            Spectate => self.spectate(),
            Resync => self.resync(),
        };
        let Some(verdict) = outcome else {
            return Ok(());
        };
        self.tally.count(action);
        self.trace.log(0, &action);
        verdict?;
        if matches!(action, CallClients | CallServer | CallSelf) {
            for machine in &mut self.machines {
                let session = &mut machine.session;
                let ran: Option<Note> = session.drain().chain(session.drain_server()).next();
                check!(self.tally, NotReentrant, ran.is_none(), "{ran:?}");
            }
        }
        Ok(())
    }

    pub fn pick_prop(&mut self, is_fit: impl Fn(&Thing) -> bool) -> Option<AnyId> {
        // In a herd, most of what can go wrong is with its few movers.
        let is_among_strays = !self.strays.is_empty() && !self.dice.one_in(3);
        let is_stray = |id| self.strays.iter().any(|it| it.0 == id);
        let fit =
            (self.model.live()).filter(|it| is_fit(it.1) && (!is_among_strays || is_stray(it.0)));
        self.dice.pick(fit.map(|it| it.0))
    }

    fn pick_peer(&mut self) -> Option<PeerId> {
        self.dice.pick(self.model.roster())
    }

    fn pick_player(&mut self) -> Option<(usize, PeerId)> {
        let players = self.players();
        self.dice.pick(players)
    }

    /// The same, or one that is getting its place back.
    fn pick_caller(&mut self) -> Option<(usize, PeerId)> {
        let machines = self.machines.iter().enumerate();
        let away =
            machines.filter(|it| !it.1.is_rogue && it.1.session.status() == Status::Resuming);
        let mut callers = self.players();
        callers.extend(away.filter_map(|(index, it)| Some((index, it.peer?))));
        self.dice.pick(callers)
    }

    /// Draws the number of something that a player does now.
    pub fn draw_deed(&mut self) -> u32 {
        let number = self.model.draw();
        self.model.done_at.insert(number, self.network.now());
        number
    }

    fn write_game(&mut self) -> Outcome {
        self.model.round = self.model.draw();
        let (session, round) = (&mut self.machines[0].session, self.model.round);
        session.with_server(|game, _| *game.round() = round).map(Ok)
    }

    fn steer(&mut self, launches: bool) -> Outcome {
        let (index, _) = self.pick_player()?;
        let mark = self.draw_deed();
        let walk = self.dice.below(2401) as f32 / 1200.0 - 1.0;
        let launch = if launches {
            Button::tapped()
        } else {
            Button::default()
        };
        (self.machines[index].session).set_input(Controls { walk, launch, mark });
        DONE
    }

    /// Moves a runner on the server alone, which its owner cannot have predicted.
    fn shove(&mut self) -> Outcome {
        let (index, peer) = self.pick_player()?;
        let x = self.dice.of([-TRACK, 0.0, 1.234, TRACK]);
        let runner = self.model.player(peer).runner.typed::<G::Runner>()?;
        (self.on_server(|cx| cx.with(runner, |it, _| G::shove(it, x)))).ok()?;
        self.model.player(peer).gait.x = x;
        self.machines[index].is_calm = false;
        DONE
    }

    /// Says who predicts a player's runner, besides that player.
    fn foresee(&mut self) -> Outcome {
        let ((_, peer), (_, other)) = (self.pick_player()?, self.pick_player()?);
        let runner = self.model.player(peer).runner;
        let marks = [
            Predict::Always,
            Predict::By(vec![other]),
            Predict::OnTouch,
            Predict::Never,
        ];
        let mark = self.dice.pick(marks)?;
        self.on_server(|cx| cx.predict(runner, mark));
        DONE
    }

    fn leave(&mut self) -> Outcome {
        let is_fit = |&index: &usize| !self.machines[index].is_over();
        let index = self.dice.pick((1..self.machines.len()).filter(is_fit))?;
        Some(self.take_out(index))
    }

    pub fn take_out(&mut self, index: usize) -> Verdict {
        self.machines[index].has_left = true;
        self.machines[index].session.leave();
        self.follow_player(index)
    }

    fn kick(&mut self) -> Outcome {
        let host = self.machines[0].session.local_peer();
        // A host's own player is on the roster a moment before it knows its peer.
        let is_host_unknown = self.machines[0].has_player && host.is_none();
        let peer = self
            .pick_peer()
            .filter(|&it| Some(it) != host && !is_host_unknown)?;
        self.on_server(|cx| cx.kick(peer, "out"));
        self.kicked.insert(peer);
        DONE
    }
}
