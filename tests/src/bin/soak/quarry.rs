//! A second game, which every fifth seed plays: physics, rewind, player slots, the layers of clients, and any tick rate.
//!
//! No model could follow its bodies. So it holds each world to what must always be true, and each client to the server.

mod checks;
mod game;

use std::{collections::BTreeSet, time::Duration};

use tickwire::{
    prelude::*,
    save::{Persistent, Save},
    testing::{Line, Network},
};

use self::game::{Boulder, Controls, Drone, Miner, Quarry};
use crate::{
    dice::Dice,
    play::config,
    tally::{Fault, QuarryAction, Tally, Verdict, check},
    trace::Trace,
};

const TURMOIL: Duration = Duration::from_secs(6);
const PATIENCE: Duration = Duration::from_secs(60);
/// A boulder that is awake for longer is taken away: one can rock on a post, or against a miner, for ever.
const ROLLING: Duration = Duration::from_secs(15);
const FRAME: Duration = Duration::from_micros(16_667);
const CAMPS: [&str; 2] = ["camp 1", "camp 2"];
const SCENERY: [&str; 2] = ["mist", "stars"];
const MAX_BOULDERS: usize = 8;

struct Machine {
    session: Session<Quarry>,
    /// A remote player's.
    line: Option<Line>,
    /// When its link last had a fault, or will cease to.
    troubled_until: Duration,
    local_layers: BTreeSet<&'static str>,
    /// The pairs that are touching: in its server's world, and in its player's.
    touching: [BTreeSet<(AnyId, AnyId)>; 2],
    /// The highest of the server's sequenced messages so far.
    heard: u32,
}

impl Machine {
    fn new(session: Session<Quarry>, line: Option<Line>, now: Duration) -> Self {
        Self {
            session,
            line,
            troubled_until: now,
            local_layers: BTreeSet::new(),
            touching: Default::default(),
            heard: 0,
        }
    }
}

struct Shift<'a> {
    dice: Dice,
    tally: &'a mut Tally,
    trace: Trace,
    network: Network,
    /// The first has the server.
    machines: Vec<Machine>,
    said: u32,
    /// Whether the world has had a host, for whom a dedicated server may keep a slot.
    has_had_host: bool,
}

/// Returns a hash of what the handlers reported, or the first check that failed.
pub fn play(seed: u64, tally: &mut Tally, trace: Trace) -> Result<u64, String> {
    let (network, mut dice) = (Network::new(seed), Dice(seed));
    let session = serve(&mut dice, &network, Persistent::new(Quarry));
    let machines = vec![Machine::new(session, None, Duration::ZERO)];
    // Dropping a session that has panicked could panic again.
    let mut shift = std::mem::ManuallyDrop::new(Shift {
        dice,
        tally,
        trace,
        network,
        machines,
        said: 0,
        has_had_host: false,
    });
    let verdict = shift.stir().and_then(|()| shift.settle());
    let Shift { trace, .. } = std::mem::ManuallyDrop::into_inner(shift);
    verdict.map_err(|failure| format!("{failure}, in the quarry at {:.3?}", trace.now))?;
    Ok(trace.finish())
}

fn serve(dice: &mut Dice, network: &Network, game: Persistent<Quarry>) -> Session<Quarry> {
    let config = config().tick_rate(dice.of([20, 30, 45, 60, 60, 64, 128]));
    match dice.one_in(2) {
        true => network.host(game, config),
        false => network.server(game, config),
    }
}

impl Shift<'_> {
    fn stir(&mut self) -> Verdict {
        self.machines[0].session.with_server(|_, cx| {
            cx.spawn(Drone::at(0.0));
            cx.load_layer(CAMPS[0]);
        });
        self.act(QuarryAction::Hire)?;
        let calm = self.dice.of([30, 100, 1000]);
        while self.network.now() < TURMOIL {
            let action = self.dice.pick(QuarryAction::ALL.iter().copied());
            if let Some(action) = action.filter(|&it| self.dice.one_in(rarity(it))) {
                self.act(action)?;
            }
            if self.dice.one_in(calm) {
                self.impair();
            }
            self.step()?;
        }
        Ok(())
    }

    fn act(&mut self, action: QuarryAction) -> Verdict {
        use QuarryAction::*;
        let (dice, now) = (&mut self.dice, self.network.now());
        let (index, camp, scenery) = (
            dice.below(self.machines.len()),
            dice.of(CAMPS),
            dice.of(SCENERY),
        );
        let (way, is_on) = (
            Vec2::from_angle(dice.below(628) as f32 / 100.0),
            dice.one_in(2),
        );
        let boulders = self.machines[0]
            .session
            .server_world()
            .map(World::ids::<Boulder>);
        let (count, boulder) = (
            boulders.iter().flatten().count(),
            dice.pick(boulders.into_iter().flatten()),
        );
        self.trace.log(index, &(action, camp, scenery, is_on));
        self.tally.count(action);
        self.machines[0]
            .session
            .with_server(|_, cx| match (action, boulder) {
                (Camp, _) if is_on => cx.load_layer(Layer::new(camp).at(Vec3::Z * way.x * 3.0)),
                (Camp, _) if index == 0 => cx.load_scene([camp]),
                (Camp, _) => cx.unload_layer(camp),
                (SwitchCamp, _) => cx.switch_layer(camp, is_on),
                (ClientLayer, _) if is_on => cx.load_layer(Layer::new(scenery).client_only()),
                (ClientLayer, _) => cx.unload_layer(scenery),
                (DropBoulder, _) if count < MAX_BOULDERS => {
                    cx.spawn(Boulder::at(Vec3::new(way.x * 2.0, 4.0, way.y * 2.0)));
                }
                (DropBoulder, Some(id)) => cx.despawn(id),
                (Blast, Some(id)) => cx.apply_impulse(id, Vec3::new(way.x, 0.5, way.y) * 150.0),
                (SendSequenced, _) => {
                    for _ in 0..3 {
                        self.said += 1;
                        let _ = cx.send(To::All, MessageKind::Sequenced, self.said.to_le_bytes());
                    }
                }
                _ => {}
            });
        let is_crowded = self.machines.len() > 4;
        let Machine {
            session,
            local_layers,
            ..
        } = &mut self.machines[index];
        match action {
            Walk => session.set_input(Controls { walk: way }),
            Shoot => {
                let drone = session
                    .world()
                    .iter::<Drone>()
                    .map(|(id, it)| (id, it.position))
                    .next();
                if let Some((me, (drone, drawn))) = session.mine::<Miner>().zip(drone) {
                    let _ = session.with(me, |me, cx| me.shoot(cx, drone, drawn));
                }
            }
            LocalLayer => {
                session.with_client(|_, cx| match is_on {
                    true => (cx.load_local_layer(scenery), local_layers.insert(scenery)),
                    false => (cx.unload_local_layer(scenery), local_layers.remove(scenery)),
                });
            }
            Hire if !is_crowded => {
                let link = Link::perfect().round_trip(dice.millis(0..200));
                let (session, line) = self.network.join(config().link(link));
                self.machines.push(Machine::new(session, Some(line), now));
            }
            Quit if index > 0 => drop(self.machines.remove(index)),
            Reopen => return self.restart(),
            _ => {}
        }
        Ok(())
    }

    /// Restarts the server from a save, at any rate.
    fn restart(&mut self) -> Verdict {
        let (now, old) = (self.network.now(), &mut self.machines[0].session);
        let time = |it: &Session<Quarry>| {
            it.server_world()
                .map(World::server_time)
                .unwrap_or_default()
        };
        let (bytes, before) = (
            old.save().and_then(|it| it.to_bytes()),
            old.server_world().map(|it| (time(old), it.dt())),
        );
        let loaded = bytes.and_then(|it| Persistent::load(&Save::from_bytes(&it)?, Quarry));
        let game = loaded.map_err(|error| format!("SameWorld: {error}"))?;
        self.has_had_host |= old.local_peer().is_some();
        old.stop_for_restart();
        let mut session = serve(&mut self.dice, &self.network, game);
        session.update_at(now);
        let (then, tick) = before.unwrap_or_default();
        let gap = time(&session).abs_diff(then).as_secs_f32();
        check!(
            self.tally,
            SameClock,
            gap < tick + 0.11,
            "the time moved by {gap} s in a restart"
        );
        let old = std::mem::replace(&mut self.machines[0], Machine::new(session, None, now));
        // A save has the contacts that the server's hooks have heard of.
        [self.machines[0].touching[0], _] = old.touching;
        (self.machines.iter_mut())
            .for_each(|it| it.troubled_until = it.troubled_until.max(now + Duration::from_secs(3)));
        Ok(())
    }

    fn impair(&mut self) {
        let (index, dice) = (self.dice.below(self.machines.len()), &mut self.dice);
        let machine = &mut self.machines[index];
        let Some(line) = &machine.line else { return };
        let link = Link::perfect().round_trip(dice.millis(0..300));
        let (fault, link) = match dice.below(5) {
            0 => (Fault::Loss, link.loss(0.15)),
            1 => (Fault::Jitter, link.jitter(dice.millis(1..80))),
            2 => (Fault::Reordering, link.reordering(0.4).duplicates(0.2)),
            3 => (Fault::NarrowLink, link.bandwidth(128_000)),
            _ => (Fault::Outage, link.loss(1.0)),
        };
        self.trace.log(index, &fault);
        line.set_link(link);
        machine.troubled_until = Duration::MAX;
    }

    fn step(&mut self) -> Verdict {
        self.trace.now = self.network.advance(FRAME);
        for index in 0..self.machines.len() {
            self.machines[index].session.update_at(self.trace.now);
            self.check_machine(index)?;
        }
        self.network.advance(Duration::ZERO);
        // One that never got in has nothing more to show.
        self.machines.retain(|it| {
            !matches!(
                it.session.status(),
                Status::Refused(_) | Status::Disconnected(_)
            )
        });
        self.check_server()
    }

    /// Heals the links and stills the game, and waits for all to agree.
    fn settle(&mut self) -> Verdict {
        self.machines[0]
            .session
            .with_server(|_, cx| cx.despawn_all::<Drone>());
        for Machine { session, line, .. } in &mut self.machines {
            session.set_input(Controls::default());
            line.iter().for_each(|it| it.set_link(Link::perfect()));
        }
        let (end, mut calm) = (self.network.now() + PATIENCE, 0);
        while calm < 30 {
            if self.network.now() > TURMOIL + ROLLING {
                self.machines[0].session.with_server(|_, cx| {
                    for id in cx.ids::<Boulder>() {
                        if !cx.is_asleep(id) {
                            cx.despawn(id);
                        }
                    }
                });
            }
            self.step()?;
            let unsettled = self.unsettled();
            check!(
                self.tally,
                Converges,
                self.network.now() < end,
                "{unsettled:?}"
            );
            calm = if unsettled.is_none() { calm + 1 } else { 0 };
        }
        Ok(())
    }
}

/// It is done once in so many times that it is picked.
fn rarity(action: QuarryAction) -> usize {
    use QuarryAction::*;
    match action {
        Shoot | Walk | SendSequenced => 1,
        DropBoulder | Blast | LocalLayer | ClientLayer => 4,
        Hire | Camp | SwitchCamp => 10,
        Quit => 25,
        Reopen => 50,
    }
}
