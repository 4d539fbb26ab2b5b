use tickwire::{
    Contact,
    physics::{Collider, RigidBody},
    prelude::*,
    save::Persistent,
    testing::Sim,
};
use tickwire_tests::SECOND;

use super::stored;

#[net_game(schema = "tests/features/save/physics.toml")]
struct Quarry {
    #[save(skip)]
    gravity: f32,
}

#[net_game]
impl Quarry {
    #[on(spawn)]
    fn dig(&mut self, cx: &mut ServerCx<Self>) {
        cx.add_static(Collider::cuboid(Vec3::new(400.0, 1.0, 400.0)).offset(Vec3::Y * -0.5));
        cx.set_gravity(Vec3::Y * self.gravity);
    }
}

#[net_entity]
#[derive(Default)]
struct Rock {
    #[replicated(position)]
    position: Vec3,
    #[replicated(rotation)]
    rotation: Quat,
    #[replicated]
    touches: [u8; 2],
}

#[net_entity]
impl Rock {
    #[collider]
    fn shape(&self) -> Collider {
        Collider::cuboid(Vec3::ONE)
    }

    #[rigid_body]
    fn body(&self) -> RigidBody {
        RigidBody::new().velocity(Vec3::X)
    }

    #[on(spawn)]
    fn toss(&mut self, cx: &mut ServerCx<Self>) {
        cx.apply_impulse(cx.id(), Vec3::Z);
    }

    #[on(contact)]
    fn meet(&mut self, _: &mut ServerCx<Self>, _: Contact) {
        self.touches[0] += 1;
    }

    #[on(contact_ended)]
    fn part(&mut self, _: &mut ServerCx<Self>, _: Contact) {
        self.touches[1] += 1;
    }
}

#[net_entity]
struct Plate {
    #[replicated(position)]
    position: Vec3,
}

#[net_entity]
impl Plate {
    #[collider]
    fn shape(&self) -> Collider {
        Collider::cuboid(Vec3::splat(6.0)).sensor()
    }
}

fn quarry(height: f32) -> (Sim<Quarry>, Id<Rock>) {
    let mut sim = Sim::new(Quarry { gravity: -10.0 }, 0, Link::perfect());
    let rock = sim.server.with_server(|_, cx| {
        cx.spawn(Rock {
            position: Vec3::Y * height,
            ..Rock::default()
        })
    });
    (sim, rock.unwrap())
}

fn copy(sim: &mut Sim<Quarry>, gravity: f32) -> Sim<Quarry> {
    let mut copy = Sim::dedicated(
        Persistent::load(&stored(&mut sim.server), Quarry { gravity }).unwrap(),
        Config::default(),
    );
    copy.server.update_at(copy.network().now());
    copy
}

#[test]
fn a_body_flies_on_as_it_would_have() {
    let (mut sim, rock) = quarry(200.0);
    sim.run(SECOND);
    sim.server.with_server(|_, cx| {
        cx.set_angular_velocity(rock, Vec3::Y * 2.0);
        cx.set_gravity(Vec3::new(1.0, -3.0, 0.0));
    });
    sim.run(SECOND);
    let mut copy = copy(&mut sim, -10.0);
    let [a, b] = [&mut sim, &mut copy].map(|sim| {
        sim.run_until(|sim| sim.server.world().tick() >= Tick(240));
        sim.server
            .get(rock)
            .map(|it| (it.position, it.rotation))
            .unwrap()
    });
    assert!(
        a.0.abs_diff_eq(b.0, 1e-4) && a.1.abs_diff_eq(b.1, 1e-5),
        "{a:?} {b:?}"
    );
}

#[test]
fn a_rule_that_was_set_at_the_start_follows_the_new_version() {
    let (mut sim, rock) = quarry(200.0);
    sim.run(SECOND);
    let mut copy = copy(&mut sim, 10.0);
    copy.run(2 * SECOND);
    assert!(
        copy.server
            .with_server(|_, cx| cx.velocity(rock).unwrap().y > 9.0)
            .unwrap()
    );
}

#[test]
fn a_body_at_rest_stays_there_and_hears_of_each_contact_once() {
    let (mut sim, rock) = quarry(0.5);
    let plate = sim
        .server
        .with_server(|_, cx| {
            cx.spawn(Plate {
                position: Vec3::ZERO,
            })
        })
        .unwrap();
    sim.run_until(|sim| sim.server.with_server(|_, cx| cx.is_asleep(rock)).unwrap());
    let state = |sim: &Sim<Quarry>| {
        sim.server
            .get(rock)
            .map(|it| (it.position, it.touches))
            .unwrap()
    };
    let (position, [begun, ended]) = state(&sim);
    assert_eq!(begun - ended, 2);

    let mut second = copy(&mut copy(&mut sim, -10.0), -10.0);
    second.run(5 * SECOND);
    assert!(
        state(&second).0.abs_diff_eq(position, 1e-3) && state(&second).1 == [begun, ended],
        "{position} {:?}",
        state(&second)
    );
    let mut third = copy(&mut sim, -10.0);
    for sim in [&mut second, &mut third] {
        sim.server.with_server(|_, cx| cx.despawn(plate));
        sim.run(SECOND);
        assert_eq!(state(sim).1, [begun, ended + 1]);
    }
}

#[test]
fn a_save_just_after_what_a_body_rests_on_has_gone_owes_it_the_end_of_that_contact() {
    for is_level in [true, false] {
        let (mut sim, below) = quarry(0.5);
        let ledge = Vec3::X * 50.0;
        let made = sim.server.with_server(|_, cx| {
            let piece = cx.add_static(Collider::cuboid(Vec3::new(9.0, 2.0, 9.0)).offset(ledge));
            let rock = cx.spawn(Rock {
                position: Vec3::Y * 1.5 + if is_level { ledge } else { Vec3::ZERO },
                ..Rock::default()
            });
            (piece, rock)
        });
        let (piece, rock) = made.unwrap();
        sim.run_until(|sim| sim.server.with_server(|_, cx| cx.is_asleep(rock)).unwrap());
        let [begun, ended] = sim.server.get(rock).unwrap().touches;
        assert_eq!(begun - ended, 1);

        sim.server.with_server(|_, cx| match is_level {
            true => _ = cx.remove_static(piece),
            false => cx.despawn(below),
        });
        let mut copy = copy(&mut sim, -10.0);
        copy.run(SECOND / 10);
        assert_eq!(copy.server.get(rock).unwrap().touches, [begun, ended + 1]);
    }
}
