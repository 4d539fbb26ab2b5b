//! Tickwire's server and clients.

use std::{
    sync::mpsc::{self, Receiver},
    thread,
    time::{Duration, Instant},
};

use tickwire::prelude::*;

use crate::{
    Case, Server, TICK,
    game::{Controls, Course, Crowd, poses},
};

/// How long the world stands still before the clients say what they hold.
const SETTLING: Duration = Duration::from_secs(2);
/// A position's step, and a little more.
const TOLERANCE: f32 = 0.0051;

/// What a whole client holds: its peer, and its poses.
pub type Holding = (u32, Vec<f32>);

pub fn start_server(case: Case) -> Session<Crowd> {
    let config = Config::default()
        .listen("127.0.0.1:0")
        .max_clients(0)
        .threads(case.threads);
    let mut server = Session::server(Crowd::new(case.players), config).unwrap();
    server.with_server(|game, cx| game.populate(cx, case.players));
    server.update();
    server
}

impl Server for Session<Crowd> {
    fn wait(&mut self, due: Instant) {
        thread::sleep(due.saturating_duration_since(Instant::now()));
    }

    fn tick(&mut self) -> usize {
        self.update();
        self.events().for_each(drop);
        self.world().peers().len()
    }

    fn counts(&self) -> [u64; 5] {
        let all = self
            .world()
            .peers()
            .into_iter()
            .filter_map(|peer| self.peer_stats(peer));
        let all = all.map(|it| {
            [
                it.bytes_sent,
                it.bytes_received,
                it.inputs_late,
                it.sends_shed,
            ]
        });
        let [down, up, late, shed] = all.fold([0; 4], |a, b| std::array::from_fn(|n| a[n] + b[n]));
        [down, up, late, shed, self.world().tick().0]
    }

    fn freeze(&mut self) {
        self.with_server(|game, _| game.is_frozen = true);
    }

    fn is_exact(&self, (peer, held): &Holding) -> bool {
        let world = self.world();
        let peer = world.peers().into_iter().find(|it| it.get() == *peer);
        let truth = poses(world, |id| {
            peer.is_some_and(|peer| world.is_relevant_to(id, peer))
        });
        let is_close = |(a, b): (&f32, &f32)| (a - b).abs() < TOLERANCE;
        !truth.is_empty() && truth.len() == held.len() && truth.iter().zip(held).all(is_close)
    }
}

/// Plays 30 frames a second with each, spread over the tick. Once the world has frozen, it gives what the
/// whole ones hold.
pub fn start_clients(case: Case, address: String) -> Receiver<Vec<Holding>> {
    let (sender, holdings) = mpsc::channel();
    thread::spawn(move || {
        let configs = [Config::default().load_bot(), Config::default()];
        let join = |number: usize| {
            let config = configs[usize::from(case.is_whole(number))].clone();
            let client = Session::<Crowd>::join(&address, config).unwrap();
            (client, Course::new(number as u64), number as f32)
        };
        let mut all = Vec::from_iter((0..case.players).map(join));
        let (mut due, mut moved) = (Instant::now(), Instant::now());
        while moved.elapsed() < SETTLING {
            for (client, course, heading) in &mut all {
                due = (due + TICK / case.players as u32).max(Instant::now() - TICK);
                if due > Instant::now() + Duration::from_micros(500) {
                    thread::sleep(due.saturating_duration_since(Instant::now()));
                }
                *heading += course.turn();
                client.set_input(Controls {
                    walk: Vec2::from_angle(*heading),
                });
                client.update();
                client.events().for_each(drop);
            }
            if !all[0].0.game().is_some_and(|it| it.is_frozen) {
                moved = Instant::now();
            }
        }
        let whole = (all.iter().enumerate()).filter(|it| case.is_whole(it.0));
        let holding = |client: &Session<Crowd>| {
            let peer = client.local_peer().map_or(0, PeerId::get);
            (peer, poses(client.world(), |_| true))
        };
        sender
            .send(whole.map(|(_, it)| holding(&it.0)).collect())
            .unwrap();
        thread::park();
    });
    holdings
}
