//! A server that picks its own tick rate and send rate.

use std::time::Duration;

use tickwire::{
    prelude::*,
    save::{Persistent, Save},
    testing::Sim,
};
use tickwire_tests::{SECOND, ms, notes};

#[net_game(schema = "rates.toml")]
struct Regatta;

#[net_game]
impl Regatta {
    #[on(spawn)]
    fn open(&self, cx: &mut Cx<Self>) {
        cx.emit(format!(
            "{} ticks, {} sends",
            cx.tick_rate(),
            cx.send_rate()
        ));
    }

    #[on(peer_joined)]
    fn welcome(&self, cx: &mut ServerCx<Self>, peer: PeerId) {
        cx.spawn_for(peer, Rower::default());
    }
}

#[derive(Wire, Clone, Copy, Default)]
struct Controls {
    pace: f32,
}

#[net_entity]
#[derive(Default)]
struct Rower {
    #[predicted(interpolate)]
    distance: f32,
    #[replicated(interval = "250ms")]
    strokes: u32,
}

#[net_entity]
impl Rower {
    #[predicted]
    fn row(&mut self, cx: &mut Cx<Self>, input: &Controls) {
        self.distance += input.pace * cx.dt();
    }

    #[on(tick)]
    fn count(&mut self, _: &mut ServerCx<Self>) {
        self.strokes += 1;
    }
}

fn regatta(config: Config) -> Sim<Regatta> {
    let mut sim = Sim::dedicated(Persistent::new(Regatta), config);
    // A client's own settings count for nothing.
    let link = Link::perfect().round_trip(ms(80));
    sim.connect(Config::default().tick_rate(7).link(link));
    sim.run(2 * SECOND);
    sim
}

fn distance(sim: &Sim<Regatta>) -> f32 {
    sim.server
        .world()
        .iter::<Rower>()
        .next()
        .unwrap()
        .1
        .distance
}

#[test]
fn clients_tick_predict_and_are_sent_state_at_the_servers_rates() {
    for (ticks, asked, sends) in [
        (20, None, 20),
        (64, None, 32),
        (128, Some(64), 64),
        (120, Some(7), 8),
        (240, None, 30),
    ] {
        let config = Config::default().tick_rate(ticks);
        let mut sim = regatta(asked.into_iter().fold(config, Config::send_rate));
        assert_eq!(
            notes(&mut sim.clients[0]),
            [format!("{ticks} ticks, {sends} sends")]
        );
        sim.clients[0].set_input(Controls { pace: 2.0 });
        sim.run(SECOND);

        let before = (
            sim.server.world().tick(),
            sim.clients[0].world().tick(),
            distance(&sim),
        );
        sim.run(4 * SECOND);
        let client = &mut sim.clients[0];
        for ran in [
            sim.server.world().tick().since(before.0),
            client.world().tick().since(before.1),
        ] {
            assert!(ran.abs_diff(4 * u64::from(ticks)) <= 2, "{ran} at {ticks}");
        }
        let stats = client.stats().unwrap();
        assert!(
            (stats.state_rate - sends as f32).abs() <= 1.0,
            "{stats:?} at {ticks}"
        );
        assert_eq!(stats.corrections, 0, "at {ticks}");
        let times = [sim.server.world(), client.world()].map(World::server_time);
        assert!(times[0].abs_diff(times[1]) < ms(60), "{times:?} at {ticks}");
        assert!((distance(&sim) - before.2 - 8.0).abs() < 0.2, "at {ticks}");
    }
}

#[test]
fn a_fields_interval_keeps_its_length_at_any_rate() {
    for ticks in [20, 128] {
        let mut sim = regatta(Config::default().tick_rate(ticks));
        let mut seen = Vec::new();
        for _ in 0..4 * ticks {
            sim.step();
            seen.push(
                sim.clients[0]
                    .world()
                    .iter::<Rower>()
                    .next()
                    .unwrap()
                    .1
                    .strokes,
            );
        }
        seen.dedup();
        assert!((16..=17).contains(&seen.len()), "{seen:?} at {ticks}");
    }
}

#[test]
fn the_send_rate_can_change_alone_and_a_host_has_its_rates_from_the_start() {
    let mut net = Session::offline(Regatta, Config::default().send_rate(10));
    assert_eq!((net.world().tick_rate(), net.world().send_rate()), (60, 10));
    net.update_at(Duration::ZERO);
    assert_eq!(notes(&mut net), ["60 ticks, 10 sends"]);
}

#[test]
fn a_save_runs_at_its_new_servers_rate_and_its_time_goes_on() {
    let mut sim = regatta(Config::default().tick_rate(20));
    for config in [Some(128), Some(30), None]
        .map(|it| it.into_iter().fold(Config::default(), Config::tick_rate))
    {
        sim.run(3 * SECOND);
        let (tick, time) = (sim.server.world().tick(), sim.server.world().server_time());
        let save = Save::from_bytes(&sim.server.save().unwrap().to_bytes().unwrap()).unwrap();
        let load = || Persistent::load(&save, Regatta).unwrap();
        let mut alone = Session::offline(load(), config.clone());
        alone.update_at(Duration::ZERO);
        let world = alone.server_world().unwrap();
        assert!(world.tick().since(tick) <= 1);
        assert!(
            world.server_time().abs_diff(time) < ms(60),
            "{:?}, {time:?}",
            world.server_time()
        );

        sim.restart(load(), config);
        sim.run(2 * SECOND);
        let [server, client] = [sim.server.world(), sim.clients[0].world()];
        assert_eq!(
            [server, client].map(World::tick_rate),
            [world.tick_rate(); 2]
        );
        assert!(server.server_time().abs_diff(client.server_time()) < ms(60));
    }
    assert_eq!(sim.clients[0].world().tick_rate(), 60);
}

#[test]
#[should_panic(expected = "from 1 to 240 a second, and this is 241")]
fn a_rate_over_240_is_a_mistake() {
    drop(Config::default().tick_rate(240).send_rate(241));
}
