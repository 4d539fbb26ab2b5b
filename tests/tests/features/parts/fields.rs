//! A part's fields behave as if they were written in its place.

use tickwire::{
    Interest, Transform,
    prelude::*,
    testing::{Sim, lock_file},
};
use tickwire_tests::{SECOND, call, ms, notes, on_server, spawn, spawn_for};

use super::game::*;

#[test]
fn each_field_reaches_those_that_it_is_for_at_any_depth() {
    let (mut sim, knight) = keep();
    on_server(&mut sim.server, knight, |it, _| {
        (
            it.health.medkits,
            it.health.wounds,
            it.shield.health.medkits,
            it.shield.crest,
        ) = (3, 4, 5, 6);
    });
    sim.server.with_server(|keep, _| keep.gate.points = 7);
    sim.converge();
    let seen = |sim: &Sim<Keep>, client: usize| {
        let Knight { health, shield, .. } = sim.clients[client].get(knight).unwrap();
        let gate = sim.clients[client].game().unwrap().gate.points;
        (
            health.points,
            health.medkits,
            health.wounds,
            shield.health.medkits,
            shield.crest,
            gate,
        )
    };
    assert_eq!(seen(&sim, 0), (100, 3, 0, 5, 6, 7));
    assert_eq!(seen(&sim, 1), (100, 0, 0, 0, 0, 7));
    call(&mut sim.clients[0], knight, |it, _| it.shield.height = 1);
    sim.run(SECOND);
    assert_eq!(seen(&sim, 1), (100, 0, 0, 0, 6, 7));
}

#[test]
fn a_parts_check_refuses_the_whole_write() {
    let (mut sim, knight) = keep();
    for (height, expected) in [(10, (0, false)), (9, (9, true))] {
        call(&mut sim.clients[0], knight, |it, _| {
            (it.shield.height, it.visor) = (height, true)
        });
        sim.run(SECOND);
        for side in [&sim.server, &sim.clients[0], &sim.clients[1]] {
            let it = side.get(knight).unwrap();
            assert_eq!((it.shield.height, it.visor), expected);
        }
    }
}

#[test]
fn a_clients_write_to_a_part_is_put_back_and_named_by_its_path() {
    let (mut sim, knight) = keep();
    let client = &mut sim.clients[0];
    client.events().for_each(drop);
    client
        .with_part(knight, |it: &mut Health, _| it.points = 1)
        .unwrap();
    assert_eq!(client.get(knight).unwrap().health.points, 100);
    let item = "Knight.health.points".to_owned();
    assert!(
        client
            .events()
            .eq([Event::Warning(Warning::ClientWrite { item })])
    );
}

#[test]
fn change_hooks_run_once_every_field_is_written_and_know_which_part_they_are() {
    let (mut sim, knight) = keep();
    notes(&mut sim.clients[1]);
    on_server(&mut sim.server, knight, |it, _| {
        (it.health.points, it.health_bar, it.shield.health.points) = (1, 2, 3);
    });
    sim.run(SECOND);
    let client = &mut sim.clients[1];
    let ids = client.world().parts_of::<Health>(knight);
    assert!(
        client
            .drain::<(Id<Health>, u16, u16)>()
            .eq([(ids[0], 100, 1), (ids[1], 50, 3)])
    );
    assert_eq!(notes(client), ["bar 2 of 1 and 3"]);
}

#[test]
fn a_parts_step_is_predicted_and_runs_before_its_holders() {
    let (mut sim, knight) = keep();
    sim.clients[0].set_input(Controls { pace: 1 });
    sim.run(ms(50));
    let predicted = sim.clients[0].predicted(knight).unwrap();
    assert!(predicted.legs.steps > 0 && sim.server.get(knight).unwrap().legs.steps == 0);
    assert_eq!(predicted.body.position.x, predicted.legs.steps as f32 / 3.0);
    let legs = sim.clients[0].mine::<Legs>().unwrap();
    assert_eq!(
        sim.clients[0].predicted(legs).unwrap().steps,
        predicted.legs.steps
    );
    sim.run(SECOND);
    sim.clients[0].set_input(Controls::default());
    sim.run(SECOND);
    sim.converge();
    assert!(sim.clients[1].get(legs).unwrap().steps > 55);
    assert_eq!(sim.clients[0].stats().unwrap().corrections, 0);
}

#[test]
fn the_owner_of_an_entity_with_no_step_interpolates_its_transform() {
    let (mut sim, _) = keep();
    let peer = sim.peer(0);
    let cart = spawn_for(
        &mut sim.server,
        peer,
        Cart {
            pace: 0.1,
            ..Cart::default()
        },
    );
    sim.run(SECOND);
    sim.frame = ms(4);
    let mut drawn = Vec::new();
    for _ in 0..100 {
        sim.step();
        drawn.push(sim.clients[0].get(cart).unwrap().chassis.position.x);
    }
    assert!(
        drawn
            .windows(2)
            .all(|it| (0.02..0.028).contains(&(it[1] - it[0]))),
        "{drawn:?}"
    );
    assert_eq!(sim.clients[0].stats().unwrap().corrections, 0);
}

#[test]
fn a_transform_arrives_as_precisely_as_it_says_near_and_far() {
    let (mut sim, _) = keep();
    let sent = Transform {
        position: Vec3::new(0.123_45, -1_000_000.5, 4096.25),
        rotation: Quat::from_axis_angle(Vec3::new(0.6, 0.0, 0.8), 2.0),
    };
    let cart = spawn(
        &mut sim.server,
        Cart {
            chassis: sent,
            ..Cart::default()
        },
    );
    sim.converge();
    let got = sim.clients[1].get(cart).unwrap().chassis;
    assert!(
        got.position.abs_diff_eq(sent.position, 0.5 / 1024.0),
        "{got:?}"
    );
    assert!(got.rotation.angle_between(sent.rotation) < 0.1_f32.to_radians());
}

#[test]
fn interest_follows_the_transform_that_is_declared_first() {
    let (mut sim, _) = keep();
    sim.server
        .with_server(|_, cx| cx.set_interest(Interest::default().radius(50.0)));
    let [near, far] = [(10.0, 900.0), (900.0, 10.0)].map(|(chassis, aim)| {
        let [chassis, aim] = [chassis, aim].map(|x| Transform::at(Vec3::X * x));
        spawn(
            &mut sim.server,
            Cart {
                chassis,
                aim,
                pace: 0.0,
            },
        )
    });
    sim.run(SECOND);
    assert!(sim.clients[0].get(near).is_some() && sim.clients[0].get(far).is_none());
}

#[test]
fn the_lock_file_names_fields_and_calls_by_path_and_reads_back() {
    let text = lock_file::<Keep>();
    for line in [
        "field Knight.health.points = u16\n",
        "field Knight.shield.health.medkits = u8, to Owner\n",
        "field Keep.gate.points = u16\n",
        "rpc Knight.shield.health.use_medkit = () to Server, require_owner, returns Result<u16, string>, on Reliable",
    ] {
        assert!(text.contains(line), "{line} is not in {text}");
    }
    assert!(!text.contains("wounds"));
    tickwire::testing::check_lock::<Keep>(&{
        let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("keep.lock");
        std::fs::write(&path, text).unwrap();
        path
    });
}

/// Two games that differ only in whether a mover's fields are in a part.
macro_rules! mover {
    ($module:ident, { $($fields:tt)* }, |$it:ident| $place:expr) => {
        mod $module {
            use super::*;

            #[net_game(schema = "mover.toml")]
            pub struct Track;

            #[net_entity]
            #[derive(Default)]
            pub struct Mover { $($fields)* }

            pub fn state_bits() -> u64 {
                let mut sim = Sim::new(Track, 1, Link::perfect().round_trip(ms(80)).loss(0.05));
                let ids = Vec::from_iter((0..100).map(|_| spawn(&mut sim.server, Mover::default())));
                for tick in 0..120 {
                    for (n, &id) in (0..).zip(&ids) {
                        on_server(&mut sim.server, id, |$it, _| {
                            ($place.x, $place.y) = ((n * tick) as f32 / 7.0, (n + tick / 9) as u16);
                        });
                    }
                    sim.step();
                }
                sim.clients[0].stats().unwrap().state_bits
            }
        }
    };
}

#[net_part]
#[derive(Default)]
pub struct Point {
    #[replicated(range = 0.0..=4000.0, step = 0.01, interpolate)]
    x: f32,
    #[replicated]
    y: u16,
}

mover!(with_part, { #[part] point: Point }, |it| it.point);
mover!(
    in_place,
    { #[replicated(range = 0.0..=4000.0, step = 0.01, interpolate)] x: f32, #[replicated] y: u16 },
    |it| it
);

#[test]
fn a_part_costs_exactly_the_bits_of_its_fields_written_in_place() {
    let bits = in_place::state_bits();
    assert!(bits > 10_000);
    assert_eq!(with_part::state_bits(), bits);
}
