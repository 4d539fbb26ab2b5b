//! Times `NetSystems::Mirror` in a client whose world has so many entities, of which so many move.

#![expect(clippy::disallowed_methods, reason = "it is a benchmark")]

use std::time::{Duration, Instant};

use bevy::{prelude::*, time::TimeUpdateStrategy};
use tickwire::testing::Sim;
use tickwire_bevy::prelude::*;

const FRAMES: usize = 300;

#[net_game(schema = "benches/mirror.toml")]
struct Field;

#[net_entity]
#[derive(Default)]
struct Rock {
    #[part]
    body: NetTransform,
}

#[derive(Resource)]
struct Watch(Instant, Vec<Duration>);

fn main() {
    println!("entities  movers  median µs");
    for (count, movers) in [
        (1_000, 0),
        (100_000, 0),
        (1_000, 100),
        (100_000, 100),
        (10_000, 10_000),
    ] {
        println!(
            "{count:8}  {movers:6}  {:9.1}",
            run(count, movers).as_secs_f64() * 1e6
        );
    }
}

fn run(count: usize, movers: usize) -> Duration {
    let mut sim = Sim::dedicated(Field, Config::default());
    let spawn_all = |_: &mut Field, cx: &mut ServerCx<Field>| {
        Vec::from_iter((0..count).map(|_| cx.spawn(Rock::default())))
    };
    let rocks = sim.server.with_server(spawn_all).unwrap();
    sim.join(Link::perfect());

    let start = |mut watch: ResMut<Watch>| watch.0 = Instant::now();
    let stop = |mut watch: ResMut<Watch>| {
        let time = watch.0.elapsed();
        watch.1.push(time);
    };
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, TickwirePlugin::<Field>::default()))
        .insert_resource(TimeUpdateStrategy::ManualDuration(sim.frame))
        .insert_resource(NetSession(sim.clients.remove(0)))
        .insert_resource(Watch(Instant::now(), Vec::new()))
        .add_systems(
            PreUpdate,
            start.after(NetSystems::Update).before(NetSystems::Mirror),
        )
        .add_systems(PreUpdate, stop.after(NetSystems::Mirror));
    for _ in 0..FRAMES {
        for &id in rocks.iter().step_by(count / movers.max(1)).take(movers) {
            sim.server
                .with(id, |rock, _| rock.body.position.x += 0.1)
                .unwrap();
        }
        sim.step();
        app.update();
    }
    let mut bodies = app.world_mut().query::<&Transform>();
    assert_eq!(
        bodies
            .iter(app.world())
            .filter(|it| it.translation.x > 1.0)
            .count(),
        movers
    );
    let times = &mut app.world_mut().resource_mut::<Watch>().into_inner().1;
    *times.select_nth_unstable(FRAMES / 2).1
}
