//! Plays one swarm case through bevy_replicon, on a perfect link, and prints a line of JSON.

#[path = "../../swarm/workload.rs"]
#[expect(dead_code, reason = "the growth cases are for Tickwire alone")]
mod workload;

use std::time::Duration;

use bevy::{prelude::*, state::app::StatesPlugin, time::TimeUpdateStrategy};
use bevy_replicon::{
    prelude::*,
    test_app::{ServerTestAppExt, TestClientEntity},
};
use serde::{Deserialize, Serialize};

use crate::workload::{CASES, Case, Figures, MEASURED, Stopwatch, Swarm, WARM_UP};

#[derive(Component, Serialize, Deserialize)]
struct Position([f32; 3]);

#[derive(Component, Serialize, Deserialize)]
struct Rotation([f32; 4]);

#[derive(Component, Serialize, Deserialize, PartialEq)]
struct Health(u16);

fn main() -> Result<(), Box<dyn std::error::Error>> {
    const USAGE: &str = "the arguments are a case and a number of runs";
    let mut arguments = std::env::args().skip(1);
    let (name, runs) = arguments.next().zip(arguments.next()).ok_or(USAGE)?;
    let case = CASES.into_iter().find(|it| it.name == name).ok_or(USAGE)?;
    let runs = (0..runs.parse::<u32>()?).map(|_| play(case));
    let best = runs.reduce(Figures::best).ok_or(USAGE)?;
    let line = serde_json::json!({
        "case": name,
        "server_us": best.server_us,
        "client_us": best.client_us,
        "bits_per_mover": best.bits_per_mover,
        "exact": best.is_exact,
    });
    println!("{line}");
    Ok(())
}

fn app() -> App {
    let mut app = App::new();
    app.add_plugins((
        MinimalPlugins,
        StatesPlugin,
        RepliconPlugins.set(ServerPlugin::new(PostUpdate)),
    ))
    .insert_resource(TimeUpdateStrategy::ManualDuration(
        Duration::from_secs(1) / 60,
    ))
    .replicate::<Position>()
    .replicate::<Rotation>()
    .replicate::<Health>();
    app.finish();
    app.cleanup();
    app
}

fn play(case: Case) -> Figures {
    let (mut swarm, mut server) = (Swarm::new(case), app());
    let mut clients: Vec<App> = (0..case.clients).map(|_| app()).collect();
    clients.iter_mut().for_each(|it| server.connect_client(it));
    let links: Vec<Entity> = (clients.iter())
        .map(|it| **it.world().resource::<TestClientEntity>())
        .collect();
    let bundles = (swarm.states.iter()).map(|it| {
        (
            Replicated,
            Position(it.position),
            Rotation(it.rotation),
            Health(it.health),
        )
    });
    let entities: Vec<Entity> = server.world_mut().spawn_batch(bundles).collect();

    let (mut on_server, mut on_client, mut bytes) = (Stopwatch::new(), Stopwatch::new(), 0);
    for tick in 0..WARM_UP + MEASURED {
        swarm.step();
        for index in swarm.movers() {
            let (mut entity, state) = (
                server.world_mut().entity_mut(entities[index]),
                swarm.states[index],
            );
            entity
                .get_mut::<Position>()
                .expect("it was spawned with one")
                .0 = state.position;
            entity
                .get_mut::<Rotation>()
                .expect("it was spawned with one")
                .0 = state.rotation;
            (entity.get_mut::<Health>().expect("it was spawned with one"))
                .set_if_neq(Health(state.health));
        }
        on_server.time(|| server.update());
        let mut messages = server.world_mut().resource_mut::<ServerMessages>();
        for (to, channel, message) in messages.drain_sent() {
            bytes += if tick < WARM_UP { 0 } else { message.len() };
            let client = links
                .iter()
                .position(|&link| link == to)
                .expect("it is connected");
            (clients[client].world_mut().resource_mut::<ClientMessages>())
                .insert_received(channel, message);
        }
        on_client.time(|| clients[0].update());
        clients[1..].iter_mut().for_each(App::update);
        for (client, &link) in clients.iter_mut().zip(&links) {
            for (channel, message) in client
                .world_mut()
                .resource_mut::<ClientMessages>()
                .drain_sent()
            {
                messages.insert_received(link, channel, message);
            }
        }
    }

    let expected = sorted(
        swarm
            .states
            .iter()
            .map(|it| (it.position, it.rotation, it.health)),
    );
    let is_exact = clients.iter_mut().all(|client| {
        let mut query = client
            .world_mut()
            .query::<(&Position, &Rotation, &Health)>();
        sorted(
            query
                .iter(client.world())
                .map(|it| (it.0.0, it.1.0, it.2.0)),
        ) == expected
    });
    let told = case.clients * MEASURED as usize * swarm.movers().len();
    Figures {
        server_us: on_server.median(),
        client_us: on_client.median(),
        bits_per_mover: if told == 0 {
            0.0
        } else {
            bytes as f64 * 8.0 / told as f64
        },
        is_exact,
    }
}

fn sorted(
    states: impl Iterator<Item = ([f32; 3], [f32; 4], u16)>,
) -> Vec<([u32; 3], [u32; 4], u16)> {
    let mut bits: Vec<_> = states
        .map(|it| (it.0.map(f32::to_bits), it.1.map(f32::to_bits), it.2))
        .collect();
    bits.sort_unstable();
    bits
}
