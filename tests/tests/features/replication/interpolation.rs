//! How a client draws the entities that it does not predict.

use std::f32::consts::{PI, TAU};

use crate::support::seats::Seat;
use tickwire::{
    interpolate_angle,
    prelude::*,
    testing::{Packet, PacketKind, Sim},
};
use tickwire_tests::*;

#[net_game(schema = "interpolation.toml")]
#[derive(Default)]
struct Sky;

#[derive(Wire, Clone, Copy, Debug, Default, PartialEq)]
struct Glow(f32);

impl Interpolate for Glow {
    fn interpolate(&self, to: &Self, fraction: f32) -> Self {
        Self(self.0.interpolate(&to.0, fraction))
    }
}

#[net_entity]
#[derive(Default)]
struct Drone {
    #[replicated(interpolate)]
    x: f32,
    #[replicated(on_change = lit)]
    is_lit: bool,
    /// In metres a tick.
    speed: f32,
}

#[net_entity]
impl Drone {
    #[on(tick)]
    fn fly(&mut self, _cx: &mut ServerCx<Self>) {
        self.x += self.speed;
    }

    #[on(spawn)]
    fn appear(&self, cx: &mut ClientCx<Self>) {
        cx.emit("spawn".to_owned());
    }

    #[on(despawn)]
    fn vanish(&self, cx: &mut ClientCx<Self>) {
        cx.emit("despawn".to_owned());
    }

    #[rpc(to = Observers)]
    fn beep(&self, cx: &mut ClientCx<Self>) {
        cx.emit("beep".to_owned());
    }

    fn lit(&self, cx: &mut ClientCx<Self>, _old: &bool, _new: &bool) {
        cx.emit("lit".to_owned());
    }
}

/// Each field follows from the tick, so that any moment has a known value.
#[net_entity]
#[derive(Default)]
struct Kite {
    #[replicated(interpolate)]
    position: Vec3,
    #[replicated(interpolate)]
    rotation: Quat,
    #[replicated(codec = codecs::Heading, interpolate)]
    heading: f32,
    #[replicated(interpolate = interpolate_angle)]
    roll: f32,
    #[replicated(interpolate)]
    glow: Glow,
}

impl Kite {
    fn at(tick: f32) -> Self {
        let angle = (tick * 0.3 + PI).rem_euclid(TAU) - PI;
        Self {
            position: Vec3::new(tick, -tick, 2.0),
            rotation: Quat::from_rotation_y(angle),
            heading: angle,
            roll: -angle,
            glow: Glow(tick / 2.0),
        }
    }
}

#[net_entity]
impl Kite {
    #[on(tick)]
    fn drift(&mut self, cx: &mut ServerCx<Self>) {
        *self = Self::at(cx.tick().0 as f32);
    }
}

fn clean() -> Link {
    Link::perfect().round_trip(ms(150))
}

/// One client who has watched a drone for a while.
fn sky(config: Config, speed: f32) -> (Sim<Sky>, Id<Drone>) {
    let mut sim = Sim::dedicated(Sky, Config::default());
    sim.frame = ms(3);
    let drone = Drone {
        speed,
        ..Drone::default()
    };
    let drone = spawn(&mut sim.server, drone);
    sim.connect(config);
    sim.run(5 * SECOND);
    notes(&mut sim.clients[0]);
    (sim, drone)
}

/// Where the drone is drawn on each of the next frames.
fn watch(sim: &mut Sim<Sky>, drone: Id<Drone>, frames: u32) -> Vec<f32> {
    let frame = |_| {
        sim.step();
        sim.clients[0].get(drone).unwrap().x
    };
    (0..frames).map(frame).collect()
}

fn is_state(packet: &Packet) -> bool {
    packet.kind == PacketKind::State
}

#[test]
fn vectors_rotations_angles_and_own_types_are_drawn_as_they_were_at_the_view_tick() {
    for mut seat in Seat::<Sky>::each(ms(7), &Config::default()) {
        let kite = spawn(&mut seat.server, Kite::default());
        seat.run(SECOND);
        for _ in 0..300 {
            seat.step();
            let then = Kite::at(seat.player().view_tick() as f32);
            let drawn = seat.player().get(kite).unwrap();
            let apart = |a: f32, b: f32| Vec2::from_angle(a).distance(Vec2::from_angle(b));
            let errors = [
                drawn.position.distance(then.position),
                (drawn.rotation * Vec3::X).distance(then.rotation * Vec3::X),
                apart(drawn.heading, then.heading),
                apart(drawn.roll, then.roll),
                (drawn.glow.0 - then.glow.0).abs(),
            ];
            assert!(
                errors.iter().all(|&it| it < 1e-3),
                "{} {errors:?}",
                seat.name
            );
        }
    }
}

#[test]
fn the_delay_is_two_sends_and_grows_and_shrinks_with_jitter() {
    let (mut sim, _) = sky(Config::default().link(clean()), 1.0);
    for (jitter, range) in [(0, 66..=70), (60, 85..=110), (0, 66..=70)] {
        sim.lines[0].set_link(clean().jitter(ms(jitter)));
        sim.run(6 * SECOND);
        let delay = sim.clients[0].stats().unwrap().view_delay.as_millis();
        assert!(range.contains(&delay), "{delay} ms for {jitter} of jitter");
    }
}

#[test]
fn the_game_fixes_the_delay_for_all_or_for_one_type() {
    let config = (Config::default().link(clean()))
        .interpolation_delay(ms(100))
        .interpolation_delay_for::<Drone>(ms(300));
    let (mut sim, drone) = sky(config, 1.0);
    let kite = spawn(&mut sim.server, Kite::default());
    sim.run(SECOND);
    for _ in 0..100 {
        sim.step();
        let now = sim.server.world().server_time().as_secs_f32() * 60.0;
        let client = &sim.clients[0];
        let drawn = [
            client.get(kite).unwrap().position.x,
            client.get(drone).unwrap().x,
        ];
        // The link adds 75 ms, and the server sends up to a frame after the tick.
        let late = drawn.map(|x| (now - x) / 0.06 - 75.0);
        assert!((100.0..103.0).contains(&late[0]), "{late:?}");
        assert!((300.0..303.0).contains(&late[1]), "{late:?}");
    }
}

#[test]
fn motion_is_smooth_at_any_frame_rate_on_a_lossy_link() {
    for rate in [30, 144, 1000] {
        let link = clean().loss(0.05).jitter(ms(20));
        let (mut sim, drone) = sky(Config::default().link(link), 1.0);
        sim.frame = SECOND / rate;
        let drawn = watch(&mut sim, drone, 15 * rate);
        for pair in drawn.windows(2) {
            let speed = (pair[1] - pair[0]) * rate as f32 / 60.0;
            assert!((0.84..1.16).contains(&speed), "{speed} at {rate} frames");
        }
    }
}

#[test]
fn extrapolation_is_bounded() {
    for limit in [0, 100, 250] {
        let config = Config::default().link(clean()).max_extrapolation(ms(limit));
        let (mut sim, drone) = sky(config, 1.0);
        sim.lines[0].set_link(clean().loss(1.0));
        let drawn = watch(&mut sim, drone, 500);
        assert!(drawn.is_sorted());
        let beyond = drawn[499] - sim.clients[0].latest(drone).unwrap().x;
        assert!((beyond - limit as f32 * 0.06).abs() < 1e-3, "{beyond}");
    }
}

#[test]
fn an_entity_that_starts_and_stops_neither_glides_early_nor_overshoots() {
    for has_company in [false, true] {
        let (mut sim, drone) = sky(Config::default().link(clean()), 0.0);
        if has_company {
            let other = spawn(&mut sim.server, Drone::default());
            on_server(&mut sim.server, other, |other, _| other.speed = 1.0);
        }
        for round in 0..5 {
            let start = sim.server.world().tick().0.next_multiple_of(2) + 60;
            let end = start + 10;
            while sim.clients[0].view_tick() < end as f64 + 30.0 {
                let is_moving = (start..end).contains(&sim.server.world().tick().0);
                on_server(&mut sim.server, drone, |it, _| it.speed = is_moving.into());
                let x = watch(&mut sim, drone, 1)[0] - 10.0 * round as f32;
                let expected = (sim.clients[0].view_tick() - start as f64).clamp(0.0, 10.0);
                assert!((x - expected as f32).abs() < 1e-3, "{x} for {expected}");
            }
        }
    }
}

#[test]
fn a_teleport_whose_packet_is_lost_shows_no_point_in_between() {
    let (mut sim, drone) = sky(Config::default().link(clean()), 0.0);
    let lost = lose_first(&sim.lines[0], is_state);
    on_server(&mut sim.server, drone, |drone, cx| {
        drone.x = 100.0;
        cx.teleport();
    });
    let mut drawn = watch(&mut sim, drone, 500);
    drawn.dedup();
    assert_eq!(drawn, [0.0, 100.0]);
    assert_eq!(lost.take().len(), 1);
}

#[test]
fn a_moving_entity_teleports_without_a_glide_on_a_bad_link() {
    let (mut sim, drone) = sky(Config::default().link(Link::bad()), 0.001);
    for _ in 0..50 {
        on_server(&mut sim.server, drone, |drone, cx| {
            drone.x += 100.0;
            cx.teleport();
        });
        let drawn = watch(&mut sim, drone, 60);
        assert!(drawn.iter().all(|x| x % 100.0 < 1.0), "{drawn:?}");
    }
}

#[test]
fn the_newest_state_can_be_read_raw_or_blended_by_the_caller() {
    let (mut sim, drone) = sky(Config::default().link(clean()), 1.0);
    sim.run_until(|sim| !sim.clients[0].arrivals().is_empty());
    let client = &sim.clients[0];
    let newest = client.arrivals()[0].tick.0 as f32;
    assert_eq!(client.latest(drone).unwrap().x, newest);
    let blended = [0.0, 0.25, 1.0, 1.5].map(|it| client.blend(drone, it).unwrap().x - newest);
    assert_eq!(blended, [-2.0, -1.5, 0.0, 1.0]);
    assert!(sim.server.latest(drone).is_none());
}

#[test]
fn what_the_server_does_takes_effect_as_the_view_reaches_its_tick_whoever_owns_it() {
    for is_own in [false, true] {
        let config = Config::default().interpolation_delay(ms(200));
        let (mut sim, _) = sky(config.link(clean()), 0.0);
        let owner = is_own.then(|| sim.peer(0));
        let mut drone = None;
        for note in ["spawn", "lit", "beep", "despawn"] {
            let sent_on = (sim.server.world().tick().0 + 1).next_multiple_of(2) as f64;
            match (drone, owner) {
                (None, None) => drone = Some(spawn(&mut sim.server, Drone::default())),
                (None, Some(peer)) => {
                    drone = Some(spawn_for(&mut sim.server, peer, Drone::default()));
                }
                (Some(id), _) => on_server(&mut sim.server, id, |drone, cx| match note {
                    "lit" => drone.is_lit = true,
                    "beep" => drone.beep(cx),
                    _ => cx.despawn(id),
                }),
            }
            sim.run_until(|sim| notes(&mut sim.clients[0]) == [note]);
            let late = sim.clients[0].view_tick() - sent_on;
            assert!((0.0..0.2).contains(&late), "{note} is {late} ticks late");
        }
    }
}

#[test]
fn the_view_does_not_wait_for_a_late_event() {
    let (mut sim, drone) = sky(Config::default().link(clean()), 1.0);
    hold(&sim.lines[0], |packet| packet.kind == PacketKind::Reliable);
    on_server(&mut sim.server, drone, |drone, cx| drone.beep(cx));
    let drawn = watch(&mut sim, drone, 1001);
    assert!((drawn[1000] - drawn[0] - 180.0).abs() < 0.2);
    assert_eq!(notes(&mut sim.clients[0]), NONE);
    sim.lines[0].release();
    sim.run(SECOND);
    assert_eq!(notes(&mut sim.clients[0]), ["beep"]);
}

#[test]
fn one_that_rests_among_movers_on_a_tight_budget_is_never_drawn_where_it_spawned() {
    let mut sim = Sim::dedicated(Sky, Config::default().state_bytes_per_second(800));
    sim.join(Link::perfect().round_trip(ms(100)));
    let rester = spawn(&mut sim.server, Drone::default());
    sim.converge();
    on_server(&mut sim.server, rester, |drone, _| drone.x = 8.0);
    sim.converge();
    // The client's own is sent often, in frames that lack the others.
    let (peer, speed) = (sim.peer(0), 1.0);
    spawn_for(
        &mut sim.server,
        peer,
        Drone {
            speed,
            ..Drone::default()
        },
    );
    for n in 1..256 {
        let speed = 1.0 / n as f32;
        spawn(
            &mut sim.server,
            Drone {
                speed,
                ..Drone::default()
            },
        );
    }
    for step in 0..1200 {
        sim.step();
        assert_eq!(sim.clients[0].get(rester).unwrap().x, 8.0, "{step}");
    }
}
