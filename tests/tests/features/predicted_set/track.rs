//! A game with no physics: runners whose pace is shared, and a hare that the server runs.

use std::time::Duration;

use tickwire::{Predict, prelude::*, testing::Sim};
use tickwire_tests::{SECOND, spawn_for};

#[derive(Wire, Clone, Default)]
pub struct Controls {
    #[wire(shared)]
    pub pace: i8,
    #[wire(shared)]
    pub fire: Button,
    pub plan: u32,
}

#[net_game(schema = "track.toml")]
pub struct Track;

#[net_entity]
pub struct Flare;

#[net_entity]
#[derive(Default)]
pub struct Hare {
    #[predicted(interpolate, range = -1000.0..=1000.0, step = 0.01)]
    pub x: f32,
    #[predicted(visible_if = is_tame)]
    pub mood: u8,
    #[replicated(on_change = cheer)]
    pub laps: u8,
    pub is_wild: bool,
}

#[net_entity]
impl Hare {
    #[predicted]
    fn hop(&mut self, cx: &mut Cx<Self>) {
        self.x += 6.0 * cx.dt();
    }

    fn is_tame(&self, _: &World, _: PeerId) -> bool {
        !self.is_wild
    }

    fn cheer(&mut self, cx: &mut ClientCx<Self>, _: &u8, _: &u8) {
        cx.emit(self.x);
    }
}

#[net_entity]
#[derive(Default)]
pub struct Runner {
    #[predicted(interpolate)]
    pub x: f32,
    #[predicted]
    pub shots: u8,
    #[predicted(to = Owner)]
    pub plan: u32,
}

#[net_entity]
impl Runner {
    #[predicted]
    fn run(&mut self, cx: &mut Cx<Self>, input: &Controls) {
        (self.x, self.plan) = (self.x + f32::from(input.pace) * cx.dt(), input.plan);
        if input.fire.was_pressed() {
            self.shots += 1;
            cx.spawn_predicted(Flare);
            if let Some(mut cx) = cx.client() {
                self.shout(&mut cx);
            }
        }
    }

    #[rpc(to = Server, require_owner = false)]
    fn shout(&mut self, cx: &mut ServerCx<Self>) {
        cx.emit("shout".to_owned());
    }
}

/// Two players who have been running for a while with these settings, and their runners.
pub fn race(config: &Config) -> (Sim<Track>, [Id<Runner>; 2]) {
    let mut sim = Sim::dedicated(Track, Config::default());
    for _ in 0..2 {
        sim.connect(config.clone());
    }
    sim.run(SECOND);
    let peers = [sim.peer(0), sim.peer(1)];
    let runners = peers.map(|peer| spawn_for(&mut sim.server, peer, Runner::default()));
    sim.run(2 * SECOND);
    (sim, runners)
}

pub fn link(round_trip: Duration) -> Config {
    Config::default().link(Link::perfect().round_trip(round_trip))
}

pub fn mark(sim: &mut Sim<Track>, id: impl Into<AnyId>, by: Predict) {
    sim.server.with_server(|_, cx| cx.predict(id, by));
}

pub fn pace(pace: i8) -> Controls {
    Controls {
        pace,
        ..Controls::default()
    }
}
