//! One seed: some seconds of actions and faults, and then a healed network on which all must settle.

use std::{collections::BTreeSet, mem::ManuallyDrop, time::Duration};

use tickwire::{AnyId, Config, PeerId, ServerCx, Session, testing::Network};

use crate::{
    checks::{calls::Lanes, duels::Bout, replies::Request},
    dice::Dice,
    game::{Fair, SEND_INTERVAL, open, props::Route, veiled},
    machine::Machine,
    model::Model,
    tally::{Action, Fault, Tally, Verdict},
    trace::Trace,
};

/// How long the actions and faults go on.
const TURMOIL: Duration = Duration::from_secs(7);
/// How long a peer may be silent. It is short, so that an outage can outlast it.
pub const TIMEOUT: Duration = Duration::from_secs(2);
pub const CALLS_PER_SECOND: u32 = 400;

pub fn is_quarrys(seed: u64) -> bool {
    seed % 5 == 4
}

/// Plays a seed. Returns a hash of every packet and of all that the handlers saw, or the first
/// check that failed.
pub fn play(seed: u64, tally: &mut Tally, trace: Trace) -> Result<u64, String> {
    if is_quarrys(seed) {
        return crate::quarry::play(seed, tally, trace);
    }
    if seed.is_multiple_of(2) {
        Soak::<open::Grounds>::new(seed, tally, trace).play()
    } else {
        Soak::<veiled::Grounds>::new(seed, tally, trace).play()
    }
}

pub struct Soak<'a, G: Fair> {
    pub dice: Dice,
    pub tally: &'a mut Tally,
    pub model: Model,
    pub network: Network,
    /// The first has the server.
    pub machines: Vec<Machine<G>>,
    pub is_offline: bool,
    pub has_tight_budget: bool,
    /// The order in which the server has run what it was sent.
    pub lanes: Lanes,
    pub requests: Vec<Request>,
    pub bouts: Vec<Bout>,
    pub kicked: BTreeSet<PeerId>,
    pub rogues: BTreeSet<PeerId>,
    /// The props of a herd that keep changing, each until a time.
    pub strays: Vec<(AnyId, Duration)>,
    pub overloaded_until: Duration,
    pub trace: Trace,
    /// Picks the route of half the calls, so that some follow each other closely.
    pub favourite: usize,
    pub steps: u64,
    /// The time of one step.
    pub frame: Duration,
    /// The tick on which the low bits of every counter wrap.
    pub wrap: Option<u64>,
}

impl<'a, G: Fair> Soak<'a, G> {
    fn new(seed: u64, tally: &'a mut Tally, trace: Trace) -> Self {
        let mut dice = Dice(seed);
        let is_offline = dice.one_in(12);
        let wrap = (!is_offline && dice.one_in(2)).then(|| 1 << dice.of([16, 24, 25, 32]));
        let first = wrap.map_or(0, |wrap: u64| {
            wrap - SEND_INTERVAL * (1 + dice.roll() % 100)
        });
        let network = Network::counting_from(seed, first as u32);

        let mut config = config().seed(seed).calls_per_second(CALLS_PER_SECOND);
        if !dice.one_in(4) {
            config = config.resume_grace(Duration::from_secs(3));
        }
        let has_tight_budget = dice.one_in(6);
        if has_tight_budget {
            config = config.state_bytes_per_second(dice.of([2000, 5000, 20_000]));
            tally.count(Fault::TightBudget);
        }
        let (mode, session) = match dice.one_in(2) {
            _ if is_offline => (Fault::Offline, Session::offline(G::default(), config)),
            true => (Fault::Host, network.host(G::default(), config)),
            false => (Fault::Dedicated, network.server(G::default(), config)),
        };
        tally.count(mode);
        let mut server = Machine::new(session, None, mode != Fault::Dedicated);
        (server.is_spared, server.is_calm) = (!dice.one_in(4), !has_tight_budget);
        Self {
            frame: Duration::from_micros(dice.of([16_667, 16_667, 16_667, 11_000, 21_000, 33_000])),
            favourite: dice.below(Route::UP.len() * Route::DOWN.len()),
            dice,
            tally,
            model: Model {
                is_veiled: G::IS_VEILED,
                ..Model::default()
            },
            network,
            machines: vec![server],
            is_offline,
            has_tight_budget,
            lanes: Lanes::default(),
            requests: Vec::new(),
            bouts: Vec::new(),
            kicked: BTreeSet::new(),
            rogues: BTreeSet::new(),
            strays: Vec::new(),
            overloaded_until: Duration::ZERO,
            trace,
            steps: 0,
            wrap,
        }
    }

    fn play(self) -> Result<u64, String> {
        // Dropping a session that has panicked could panic again, and that would abort the run.
        let mut soak = ManuallyDrop::new(self);
        let outcome = soak.play_out();
        drop(ManuallyDrop::into_inner(soak));
        outcome
    }

    fn play_out(&mut self) -> Result<u64, String> {
        let verdict = self.start().and_then(|()| self.stir());
        let verdict = verdict.and_then(|()| self.settle());
        // Tokens are signed with a random key, so the packets of what follows are left out.
        for (_, tap) in self.machines.iter().flat_map(|it| &it.line) {
            self.trace.absorb(&tap.lock().trace);
        }
        let verdict = verdict
            .and_then(|()| self.check_replays())
            .and_then(|()| self.restart_at_random());
        verdict.map_err(|failure| format!("{failure}, at {:.3?}", self.network.now()))?;
        Ok(self.trace.finish())
    }

    fn start(&mut self) -> Verdict {
        // A server sends on its first update, before any tick hook has run.
        self.machines[0].update(0, Duration::ZERO);
        self.follow_server()?;
        let tick = self.server_tick();
        self.model.send(tick, &[]);
        self.follow_player(0)?;
        for _ in 0..self.dice.of([1, 2, 2, 3, 4]) {
            self.join();
        }
        Ok(())
    }

    /// Each seed leaves some actions and faults out and favours others, so that a rare mix is not
    /// always drowned by the rest.
    fn stir(&mut self) -> Verdict {
        let (actions, faults) = (self.deal(Action::ALL), self.deal(Fault::ALL));
        let (pace, calm) = (self.dice.of([2, 3, 6]), self.dice.of([6, 15, 40]));
        while self.network.now() < TURMOIL {
            for _ in 0..self.dice.below(pace) {
                let action = actions[self.dice.below(actions.len())];
                self.act(action)?;
            }
            if self.dice.one_in(calm) {
                let fault = faults[self.dice.below(faults.len())];
                match fault {
                    Fault::Reload => self.check_reload()?,
                    _ => self.inflict(fault),
                }
            }
            if self.dice.one_in(600) {
                self.start_recording();
            }
            self.move_strays();
            self.keep_overloaded();
            self.step()?;
        }
        if self.wrap.is_some_and(|wrap| self.server_tick() > wrap) {
            self.tally.count(Fault::CountersWrap);
        }
        Ok(())
    }

    fn deal<T: Copy + Weighted>(&mut self, all: &[T]) -> Vec<T> {
        let mut deck = vec![all[0]];
        for &card in all {
            let copies = card.weight() * self.dice.of([0, 1, 1, 3]);
            deck.extend(std::iter::repeat_n(card, copies));
        }
        deck
    }

    /// Advances by one frame, and checks what each machine did in it.
    pub fn step(&mut self) -> Verdict {
        self.steps += 1;
        let now = self.network.advance(self.frame);
        self.trace.now = now;
        self.end_outages(now);
        for index in 0..self.machines.len() {
            if self.machines[index].is_over() || !self.machines[index].update(self.steps, now) {
                continue;
            }
            if index == 0 {
                self.follow_server()?;
            }
            self.follow_player(index)?;
        }
        self.network.advance(Duration::ZERO);
        self.check_taps()?;
        if self.steps.is_multiple_of(8) {
            self.check_duels()?;
        }
        Ok(())
    }

    pub fn on_server<R>(&mut self, work: impl FnOnce(&mut ServerCx<G>) -> R) -> R {
        let result = self.machines[0].session.with_server(|_, cx| work(cx));
        result.expect("the first machine has the server")
    }

    pub fn server(&self) -> &tickwire::World {
        (self.machines[0].session.server_world()).expect("the first machine has the server")
    }

    pub fn server_tick(&self) -> u64 {
        self.server().tick().0
    }

    /// The index and the peer of each machine that is in the game and to be trusted.
    pub fn players(&self) -> Vec<(usize, PeerId)> {
        let machines = self.machines.iter().enumerate();
        let players = machines.filter_map(|(index, it)| Some((index, it.player()?)));
        players.collect()
    }
}

/// How often something is picked, beside others of its sort.
pub trait Weighted {
    fn weight(self) -> usize;
}

pub fn config() -> Config {
    (Config::default().timeout(TIMEOUT)).join_timeout(Duration::from_secs(5))
}
