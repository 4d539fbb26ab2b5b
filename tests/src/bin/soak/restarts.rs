//! The last act of a seed: play goes on while the server is restarted from its saves, and players leave and return.
//!
//! A restart may lose calls and turn the clock back, which the model does not follow. So this act has simpler actions, and
//! holds each client to the server itself.

use std::{collections::BTreeMap, time::Duration};

use tickwire::{
    AnyId, Config, Interest, Layer, Link, PeerId, Reason, Relevance, Session, Status,
    testing::{Direction, PacketKind, Verdict as Fate, differences},
};

use crate::{
    checks::{props_of, saves::Stored},
    game::{
        Fair,
        note::Token,
        props::{Prop, Route, State, typed},
        runner::Controls,
    },
    machine::Machine,
    play::{Soak, config},
    tally::{Fault, Verdict, check},
};

const STEPS: usize = 300;
const PATIENCE: Duration = Duration::from_secs(60);
const NAMES: [&str; 2] = ["ada", "bob"];

/// What outlasts each server.
struct Hosting {
    config: Config,
    /// The settings of each verified player.
    players: Vec<Config>,
    /// By machine: which of those it is.
    names: BTreeMap<usize, usize>,
    /// The peer id and the runner that each has had, since the oldest save that may be loaded.
    known: BTreeMap<usize, (PeerId, Option<AnyId>)>,
    /// The machines that have had a place on every server since they joined.
    entitled: Vec<usize>,
    /// The first machine that has joined since the last crash. The dead server's last packets may bring in an earlier one.
    since_crash: usize,
}

impl Hosting {
    fn new() -> Self {
        let key = tickwire::token::SigningKey::generate().expect("the system has random numbers");
        let expiry = std::time::UNIX_EPOCH + Duration::from_secs(1 << 33);
        let bearing = |id| config().token(key.sign(id, "fair", expiry).expect("the key signs"));
        let admission = tickwire::Admission::default().tokens(key.verifying_key(), "fair");
        Self {
            config: config()
                .resume_grace(Duration::from_secs(20))
                .admission(admission),
            players: NAMES.map(bearing).to_vec(),
            names: BTreeMap::new(),
            known: BTreeMap::new(),
            entitled: Vec::new(),
            since_crash: 0,
        }
    }
}

impl<G: Fair> Soak<'_, G> {
    pub fn restart_at_random(&mut self) -> Verdict {
        if self.is_offline || !self.dice.one_in(3) {
            return Ok(());
        }
        let (mut hosting, first) = (Hosting::new(), self.machines.len());
        self.restart(&mut hosting, None)?;
        let mut older: Option<(Stored, Vec<usize>)> = None;
        for _ in 0..STEPS {
            match self.dice.below(100) {
                0 => self.restart(&mut hosting, None)?,
                1 => {
                    if let Some((stored, entitled)) = older.take() {
                        hosting.entitled.retain(|it| entitled.contains(it));
                        self.restart(&mut hosting, Some(stored))?;
                    }
                }
                2 => {
                    older = Some((
                        Stored::of(&mut self.machines[0].session),
                        hosting.entitled.clone(),
                    ))
                }
                3..=6 => self.come_or_go(&mut hosting),
                _ => self.meddle(),
            }
            self.pass(&mut hosting, first)?;
        }
        self.machines
            .iter_mut()
            .for_each(|it| it.session.set_input(Controls::default()));
        let (end, mut calm) = (self.network.now() + PATIENCE, 0);
        while calm < 10 {
            self.pass(&mut hosting, first)?;
            let unsettled = self
                .machines
                .iter()
                .filter(|it| !it.is_over())
                .find_map(|it| match it.session.status() {
                    Status::Joined => differences(self.server(), it.session.world()).pop(),
                    Status::Serving => None,
                    status => Some(format!("one is {status:?}")),
                });
            check!(
                self.tally,
                Converges,
                self.network.now() < end,
                "after a restart, {unsettled:?}"
            );
            calm = if unsettled.is_none() { calm + 1 } else { 0 };
        }
        Ok(())
    }

    /// With an `older` save, it is a crash.
    fn restart(&mut self, hosting: &mut Hosting, older: Option<Stored>) -> Verdict {
        let is_crash = older.is_some();
        let fault = if is_crash {
            Fault::Crash
        } else {
            Fault::Restart
        };
        self.tally.count(fault);
        self.trace.log(0, &fault);
        let stored = older.unwrap_or_else(|| Stored::of(&mut self.machines[0].session));
        if is_crash {
            (hosting.known, hosting.since_crash) = (BTreeMap::new(), self.machines.len());
            for (line, _) in self.machines.iter().flat_map(|it| &it.line) {
                let mut dropped = 0;
                line.filter(move |it| {
                    dropped += usize::from(
                        it.kind == PacketKind::Farewell && it.direction == Direction::Down,
                    );
                    if it.kind == PacketKind::Farewell && dropped < 12 {
                        Fate::Drop
                    } else {
                        Fate::Pass
                    }
                });
            }
        }
        self.machines[0].session.stop_for_restart();
        let mut session: Session<G> = match self.dice.one_in(2) {
            true => self.network.host(stored.load(), hosting.config.clone()),
            false => self.network.server(stored.load(), hosting.config.clone()),
        };
        stored.check(self.tally, &mut session)?;
        let roster = session
            .server_world()
            .map(|it| it.peers())
            .unwrap_or_default();
        hosting.entitled.retain(|&it| {
            self.machines[it]
                .peer
                .is_some_and(|peer| roster.contains(&peer))
        });
        self.machines[0] = Machine::new(session, None, false);
        Ok(())
    }

    fn come_or_go(&mut self, hosting: &mut Hosting) {
        let active =
            Vec::from_iter((1..self.machines.len()).filter(|&it| !self.machines[it].is_over()));
        if active.len() > 4 || (active.len() > 1 && self.dice.one_in(2)) {
            let index = active[self.dice.below(active.len())];
            self.machines[index].session.leave();
            return;
        }
        let (index, name) = (self.machines.len(), self.dice.below(NAMES.len() + 1));
        let link = Link::perfect()
            .round_trip(self.dice.millis(0..150))
            .loss(self.dice.of([0.0, 0.1]));
        let config = hosting.players.get(name).cloned();
        if config.is_some() {
            // It takes the place of any other machine of that player, even one that is away.
            hosting
                .entitled
                .retain(|it| hosting.names.get(it) != Some(&name));
            hosting.names.insert(index, name);
        }
        let (session, line) = self
            .network
            .join(config.unwrap_or_else(crate::play::config).link(link));
        self.machines.push(Machine::new(session, Some(line), true));
    }

    /// Changes the world, or has a player do something.
    fn meddle(&mut self) {
        let (id, peer) = (
            self.dice.pick(props_of::<G>(self.server())),
            self.dice.pick(self.server().peers()),
        );
        let mut state = State {
            x: self.dice.below(60) as f32,
            ..State::default()
        };
        (state.face.stamp, state.face.friend, state.face.secret) =
            (self.model.draw(), id, Token::new(1));
        let (choice, name, index) = (
            self.dice.below(14),
            self.dice.of(["north", "south"]),
            self.dice.below(self.machines.len()),
        );
        self.on_server(|cx| match (choice, id, peer) {
            (0, ..) => _ = cx.spawn(G::Wagon::new(&state)),
            (1, _, Some(peer)) => _ = cx.spawn_for(peer, G::Wagon::new(&state)),
            (2, Some(id), _) => _ = cx.spawn_child(id, G::Trailer::new(&state)),
            (3, Some(id), _) => cx.despawn(id),
            (4, Some(id), Some(peer)) => _ = cx.give_ownership(id, peer),
            (5 | 6, Some(id), _) => _ = typed!(G, id, |id| cx.with(id, |it, _| it.set(&state))),
            (7, Some(id), _) => {
                _ = typed!(G, id, |id| cx.with(id, |it, cx| it.call(
                    cx,
                    Route::Observers,
                    &[],
                    Token::default(),
                    None
                )))
            }
            (8, Some(id), Some(peer)) => cx.set_relevance(
                peer,
                id,
                [Relevance::Withheld, Relevance::Pinned][index % 2],
            ),
            (9, ..) if index == 0 => cx.load_layer(Layer::new(name)),
            (9, ..) if index == 1 => cx.load_layer(Layer::new(name).server_only()),
            (9, ..) => cx.switch_layer(name, index == 2),
            (10, ..) if index == 0 => cx.set_interest(Interest::new().radius(state.x)),
            _ => {}
        });
        let (walk, session) = (
            self.dice.of([-1.0, 0.0, 1.0]),
            &mut self.machines[index].session,
        );
        session.set_input(Controls {
            walk,
            launch: (choice == 11).into(),
            mark: 0,
        });
        if let (12, Some(id)) = (choice, id) {
            let _ = typed!(G, id, |id| session.with(id, |it, cx| drop(it.call(
                cx,
                Route::ServerSide,
                &[],
                Token::default(),
                None
            ))));
        }
    }

    /// Advances by a frame. The machines from `first` on have joined in this act.
    fn pass(&mut self, hosting: &mut Hosting, first: usize) -> Verdict {
        let now = self.network.advance(self.frame);
        self.trace.now = now;
        for (index, machine) in self.machines.iter_mut().enumerate() {
            machine.update(0, now);
            machine
                .session
                .events()
                .for_each(|it| self.trace.log(index, &it));
            let (status, runner) = (
                machine.session.status(),
                machine.session.mine::<G::Runner>().map(AnyId::from),
            );
            let is_excused = !hosting.entitled.contains(&index)
                || !matches!(&status, Status::Disconnected(it) if ![Reason::Left, Reason::Replaced].contains(it));
            let is_fault = matches!(
                status,
                Status::Disconnected(Reason::Malformed(_) | Reason::LevelMismatch { .. })
            ) && !machine.is_rogue;
            check!(
                self.tally,
                ResumesRestart,
                is_excused && !is_fault,
                "{:?} is {status:?}",
                machine.peer
            );
            let Some(peer) = machine
                .player()
                .filter(|_| index >= first && machine.peer.is_none())
            else {
                continue;
            };
            machine.peer = Some(peer);
            let name = hosting.names.get(&index);
            let is_latest = hosting
                .names
                .range(index + 1..)
                .all(|it| Some(it.1) != name);
            if index >= hosting.since_crash && is_latest {
                hosting.entitled.push(index);
            }
            if let Some(before) = hosting
                .names
                .get(&index)
                .filter(|_| index >= hosting.since_crash)
                .and_then(|&name| hosting.known.insert(name, (peer, runner)))
            {
                self.tally.count(Fault::Returned);
                check!(
                    self.tally,
                    GetsBack,
                    before == (peer, runner),
                    "{before:?} came back as {peer} with {runner:?}"
                );
            }
        }
        self.network.advance(Duration::ZERO);
        Ok(())
    }
}
