//! What must hold once the faults have stopped.

use std::time::Duration;

use tickwire::{AnyId, PeerId, Status, World};

use super::{props_of, state_in};
use crate::{
    game::{
        Fair,
        props::{Kind, REFUSED, State},
        runner::{Controls, GRAIN, TRACK},
    },
    model::{Level, Life, telling::Visit},
    play::Soak,
    tally::{Tally, Verdict, check},
};

/// How long each stage may take, in virtual time.
const PATIENCE: Duration = Duration::from_secs(60);
/// How long corrections and state must stay away to count as having stopped.
const QUIET: Duration = Duration::from_millis(500);
/// A runner at a twentieth of its speed walks for at least this long before the track ends.
const WALK: Duration = Duration::from_secs(8);

impl<G: Fair> Soak<'_, G> {
    pub fn settle(&mut self) -> Verdict {
        self.heal();
        self.converge()?;
        self.encore()?;
        self.converge()?;
        let bits = |soak: &Self| {
            let server = &soak.machines[0].session;
            let stats = soak
                .model
                .roster()
                .into_iter()
                .flat_map(|it| server.peer_stats(it));
            stats.map(|it| it.state_bits).sum()
        };
        let has_stopped = self.stops(bits)?;
        check!(
            self.tally,
            TrafficStops,
            has_stopped,
            "state is still being sent"
        );
        self.check_duels()?;
        let mut tally = self.tally.clone();
        let verdict = self.check_settled(&mut tally);
        *self.tally = tally;
        verdict
    }

    fn run(&mut self, time: Duration) -> Verdict {
        let end = self.network.now() + time;
        while self.network.now() < end {
            self.step()?;
        }
        Ok(())
    }

    /// Whether a count comes to stand still.
    fn stops(&mut self, count: impl Fn(&Self) -> u64) -> Result<bool, String> {
        let end = self.network.now() + PATIENCE;
        while self.network.now() < end {
            let before = count(self);
            self.run(QUIET)?;
            if count(self) == before {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Lets go of the controls, and runs until everything is as the model says.
    fn converge(&mut self) -> Verdict {
        let end = self.network.now() + PATIENCE;
        loop {
            for index in 0..self.machines.len() {
                let machine = &mut self.machines[index];
                machine.session.set_input(Controls::default());
                if machine.is_rogue && !machine.is_doomed {
                    self.take_out(index)?;
                }
            }
            self.stop_waiting_matches();
            self.run(QUIET)?;
            let verdict = self.check_settled(&mut Tally::new());
            if verdict.is_ok() || self.network.now() >= end {
                return verdict;
            }
        }
    }

    /// Whatever has happened, owners' writes and prediction must work again.
    fn encore(&mut self) -> Verdict {
        // A player who has just resumed may have a write on its way that will be refused.
        self.run(QUIET)?;
        let mut written = Vec::new();
        for (index, peer) in self.players() {
            for id in self.held_by(index, true) {
                if self.model.things[&id].kind != Kind::Mote {
                    let value = self.model.draw() * REFUSED + 1;
                    self.scrawl_on(index, id, value);
                    written.push((id, value));
                }
            }
            // It walks slowly away from the nearer end, so that it is moving throughout.
            let walk = -0.05_f32.copysign(self.model.players[&peer].gait.x);
            let controls = Controls {
                walk,
                ..Controls::default()
            };
            self.machines[index].session.set_input(controls);
        }
        let corrections = |soak: &Self| soak.machines.iter().map(|it| it.witness.corrections).sum();
        let start = self.network.now();
        let has_stopped = self.stops(corrections)?;
        let time = self.network.now() - start;
        check!(
            self.tally,
            CorrectionsStop,
            has_stopped && time <= WALK,
            "they went on for {time:?}"
        );
        let is_taken =
            |soak: &Self, &(id, value): &(AnyId, u32)| soak.model.things[&id].state.scrawl == value;
        while !written.iter().all(|it| is_taken(self, it)) && self.network.now() < start + PATIENCE
        {
            self.step()?;
        }
        for write in &written {
            check!(
                self.tally,
                OwnerWrites,
                is_taken(self, write),
                "{write:?} never arrived"
            );
        }
        Ok(())
    }

    fn check_settled(&mut self, tally: &mut Tally) -> Verdict {
        let roster = self.model.roster();
        for machine in &self.machines {
            let (peer, status) = (machine.peer, machine.session.status());
            if machine.is_doomed {
                let is_gone = peer.is_none_or(|it| !roster.contains(&it));
                check!(
                    tally,
                    RogueDropped,
                    is_gone,
                    "{peer:?} is still on the roster"
                );
            } else {
                // One that has not heard for a while may yet find that its link has dropped.
                let ends = [
                    machine.session.stats(),
                    peer.and_then(|it| self.machines[0].session.peer_stats(it)),
                ];
                let is_heard = ends
                    .iter()
                    .all(|it| it.is_some_and(|it| it.state_age < QUIET));
                // One that has given up joining may have a hello on its way still.
                let is_clear = machine.outage_until.is_none() && machine.held_until.is_none();
                let is_settled = match status {
                    Status::Connecting | Status::Resuming => false,
                    Status::Joined => {
                        is_heard && is_clear && machine.clock.stalled_until < self.network.now()
                    }
                    _ => is_clear,
                };
                check!(tally, Converges, is_settled, "{peer:?} is still {status:?}");
            }
        }
        let mut peers: Vec<_> = self.players().into_iter().map(|it| it.1).collect();
        peers.sort();
        check!(
            tally,
            Converges,
            peers == roster,
            "{peers:?} play, and the roster is {roster:?}"
        );
        self.check_world(tally, self.server(), None)?;
        for (index, peer) in self.players() {
            let (player, start) = (
                &self.model.players[&peer],
                self.machines[index].witness.visit,
            );
            let is_current = player.is_present && !player.is_arriving;
            let visit = (player.visits.last()).filter(|it| is_current && start == Some(it.start));
            check!(
                tally,
                Converges,
                visit.is_some(),
                "{peer} is on an old connection"
            );
            let session = &self.machines[index].session;
            self.check_world(tally, session.world(), visit.map(|it| (peer, it)))?;
            let cursors = &self.machines[index].witness.cursors;
            for (id, story) in visit.iter().flat_map(|it| &it.stories) {
                let taken = cursors.get(id).map_or(0, |it| it.turns);
                let is_told = self.model.ids[id] || taken == story.turns.len();
                check!(
                    tally,
                    Presence,
                    is_told,
                    "{peer} saw {taken} of {:?} for {id:?}",
                    story.turns
                );
            }
        }
        self.check_arrivals(tally)?;
        self.check_all_answered(tally)?;
        self.check_endings(tally)
    }

    /// Compares the server's world with the model, or else a client's with its part of it.
    fn check_world(
        &self,
        tally: &mut Tally,
        world: &World,
        viewer: Option<(PeerId, &Visit)>,
    ) -> Verdict {
        let (model, who) = (&self.model, viewer.map(|it| it.0));
        let (held, roster) = (world.peers(), model.roster());
        check!(
            tally,
            Converges,
            held == roster,
            "{who:?} has the roster {held:?}"
        );
        let is_shown = |it: &&Level| who.is_none() || !it.is_secret;
        let layers = model
            .layers
            .iter()
            .filter(is_shown)
            .map(|it| (it.name, it.is_on));
        let has_layers = layers.eq(world.layers().map(|it| (it.name(), it.is_on())));
        check!(tally, Converges, has_layers, "{who:?} has other layers");

        let mut expected = Vec::new();
        for (&id, thing) in &model.things {
            let is_told = viewer.map_or(thing.life == Life::Live, |(_, visit)| {
                visit.stories.get(&id).is_some_and(|it| it.since.is_some())
            });
            if !is_told {
                if viewer.is_some_and(|it| model.ids[&id] && !it.1.buried.contains(&id)) {
                    expected.push(id);
                    let is_frozen = world.is_frozen(id) && world.owner_of(id).is_none();
                    check!(
                        tally,
                        Converges,
                        is_frozen,
                        "{who:?} does not have {id:?} frozen"
                    );
                }
                continue;
            }
            expected.push(id);
            let (held, mut state) = (state_in::<G>(world, id), thing.state.clone());
            if let (
                Some(peer),
                Some(State {
                    circle, shunned, ..
                }),
            ) = (who, &held)
            {
                check!(
                    tally,
                    ServerOnly,
                    circle | shunned == 0,
                    "{peer} has {held:?}"
                );
                state.face = thing.face_for(peer, G::IS_VEILED);
                (state.circle, state.shunned) = (0, 0);
            }
            let held = (
                held,
                world.owner_of(id),
                world.parent_of(id),
                world.is_frozen(id),
            );
            let right = (Some(state), thing.owner, thing.parent, false);
            check!(
                tally,
                Converges,
                held == right,
                "{who:?} has {held:?} for {right:?} as {id:?}"
            );
        }
        let mut extra = props_of::<G>(world);
        extra.retain(|id| !expected.contains(id));
        check!(
            tally,
            Converges,
            extra.is_empty(),
            "{who:?} still has {extra:?}"
        );
        self.check_runners(tally, world, who)
    }

    fn check_runners(&self, tally: &mut Tally, world: &World, who: Option<PeerId>) -> Verdict {
        let roster = self.model.roster();
        let counts = (
            world.iter::<G::Runner>().count(),
            world.iter::<G::Dart>().count(),
        );
        check!(
            tally,
            Converges,
            counts == (roster.len(), 0),
            "{who:?} has {counts:?} runners and darts"
        );
        for peer in roster {
            let player = &self.model.players[&peer];
            let runner = player.runner.typed().and_then(|id| world.get(id));
            let (held, right) = (runner.map(G::gait), player.gait);
            let is_right = held.is_some_and(|held| match who {
                // The owner has full precision. Others have the codec's, which holds its ends.
                Some(other) if other != peer => {
                    let error = if right.x.abs() == TRACK {
                        0.0
                    } else {
                        GRAIN * 0.501
                    };
                    (held.x - right.x).abs() <= error && held.launches == 0
                }
                _ => held == right,
            });
            check!(
                tally,
                Converges,
                is_right,
                "{who:?} has {held:?} for {peer}'s {right:?}"
            );
        }
        Ok(())
    }
}
