//! Joints, forces, sensors and contact events.

use tickwire::{
    Contact, Transform,
    glam::vec3,
    physics::{Character, Collider, Joint, RigidBody},
    prelude::*,
    testing::Sim,
};
use tickwire_tests::{NONE, SECOND, notes, on_server, spawn};

#[net_game(schema = "mechanisms.toml")]
struct Works;

#[net_entity]
#[derive(Default)]
struct Weight {
    #[part]
    body: Transform,
    joint: Option<Joint>,
    size: f32,
    /// Where its first contact sends it.
    home: Option<Vec3>,
}

#[net_entity]
impl Weight {
    #[collider]
    fn shape(&self) -> [Collider; 2] {
        [-0.1, 0.1].map(|x| Collider::ball(0.4 + self.size).offset(Vec3::X * x))
    }

    #[rigid_body]
    fn motion(&self) -> RigidBody {
        RigidBody::new().mass(2.0).joint(self.joint)
    }

    #[on(contact)]
    fn meet(&mut self, cx: &mut ServerCx<Self>, contact: Contact) {
        cx.emit(contact);
        self.body.position = self.home.take().unwrap_or(self.body.position);
    }

    #[on(contact_ended)]
    fn part(&mut self, cx: &mut ServerCx<Self>, _: Contact) {
        cx.emit("parted".to_owned());
    }
}

/// It has no body, and is a sensor or not.
#[net_entity]
#[derive(Default)]
struct Post {
    #[part]
    body: Transform,
    is_sensor: bool,
}

#[net_entity]
impl Post {
    #[collider]
    fn shape(&self) -> Collider {
        let shape = Collider::cuboid(Vec3::ONE).layer("posts");
        if self.is_sensor {
            shape.sensor()
        } else {
            shape
        }
    }

    #[on(contact)]
    fn enter(&mut self, cx: &mut ServerCx<Self>, contact: Contact) {
        if contact.is_sensor && self.is_sensor {
            cx.emit(format!(
                "entered by a post: {}",
                contact.entity::<Post>().is_some()
            ));
        }
    }
}

fn works(gravity: f32) -> Sim<Works> {
    let mut sim = Sim::new(Works, 0, Link::perfect());
    sim.server
        .with_server(|_, cx| cx.set_gravity(Vec3::Y * -gravity));
    sim
}

fn weight(sim: &mut Sim<Works>, at: Vec3, joint: impl Into<Option<Joint>>) -> Id<Weight> {
    spawn(
        &mut sim.server,
        Weight {
            body: Transform::at(at),
            joint: joint.into(),
            ..Weight::default()
        },
    )
}

fn post(sim: &mut Sim<Works>, at: Vec3, is_sensor: bool) -> Id<Post> {
    spawn(
        &mut sim.server,
        Post {
            body: Transform::at(at),
            is_sensor,
        },
    )
}

fn place(sim: &Sim<Works>, id: Id<Weight>) -> Vec3 {
    sim.server.get(id).unwrap().body.position
}

#[test]
fn each_joint_holds_a_body_as_it_says() {
    let arm = |joint: Joint| joint.anchors(Vec3::X * -2.0, Vec3::ZERO);
    let (cos, sin) = (0.5_f32.cos(), 0.5_f32.sin());
    for (joint, expected) in [
        (arm(Joint::fixed()), vec3(2.0, 0.0, 0.0)),
        (arm(Joint::hinge(Vec3::Y)), vec3(2.0, 0.0, 0.0)),
        (
            arm(Joint::hinge(Vec3::Z).limits(-0.5, 0.0)),
            vec3(2.0 * cos, -2.0 * sin, 0.0),
        ),
        (
            arm(Joint::slider(Vec3::Y).limits(-1.0, 0.0)),
            vec3(2.0, -1.0, 0.0),
        ),
        (
            arm(Joint::slider(Vec3::Y).motor(1.0, 500.0)),
            vec3(2.0, 5.0, 0.0),
        ),
        (
            Joint::rope(3.0).anchors(Vec3::ZERO, Vec3::X * 2.0),
            vec3(2.0, -3.0, 0.0),
        ),
        (
            Joint::spring(1.0, 20.0, 10.0).anchors(Vec3::ZERO, vec3(2.0, 1.0, 0.0)),
            vec3(2.0, -1.0, 0.0),
        ),
    ] {
        let mut sim = works(10.0);
        let id = weight(&mut sim, Vec3::X * 2.0, joint);
        sim.run(5 * SECOND);
        assert!(
            place(&sim, id).distance(expected) < 0.1,
            "{} for {joint:?}",
            place(&sim, id)
        );
    }
}

#[test]
fn a_chain_follows_the_entity_that_it_hangs_from_and_falls_when_that_despawns() {
    let mut sim = works(10.0);
    let hook = post(&mut sim, Vec3::ZERO, false);
    let link = Joint::ball().anchors(Vec3::Y * 2.0, Vec3::ZERO);
    let upper = weight(&mut sim, Vec3::Y * -2.0, link.to(hook));
    let lower = weight(&mut sim, Vec3::Y * -4.0, link.to(upper));
    sim.run(2 * SECOND);
    for _ in 0..120 {
        on_server(&mut sim.server, hook, |it, _| it.body.position.y += 0.025);
        sim.step();
    }
    assert!(
        place(&sim, lower).distance(Vec3::Y * -1.0) < 0.1,
        "{}",
        place(&sim, lower)
    );
    sim.server.with_server(|_, cx| cx.despawn(hook));
    sim.run(SECOND);
    let [upper, lower] = [upper, lower].map(|it| place(&sim, it));
    assert!(lower.y < -4.0 && (upper.distance(lower) - 2.0).abs() < 0.05);
}

#[test]
fn a_force_and_a_torque_act_for_one_tick() {
    let mut sim = works(0.0);
    let id = weight(&mut sim, Vec3::ZERO, None);
    sim.server.with_server(|_, cx| {
        cx.apply_force(id, Vec3::X * 120.0);
        cx.apply_torque(id, Vec3::Y * 10.0);
        cx.apply_force_at(id, Vec3::NAN, Vec3::ZERO);
    });
    sim.run(SECOND);
    let (velocity, spin) = sim
        .server
        .with_server(|_, cx| cx.velocity(id).zip(cx.angular_velocity(id)))
        .unwrap()
        .unwrap();
    assert!(
        velocity.distance(Vec3::X) < 1e-4 && spin.y > 0.5,
        "{velocity} {spin}"
    );
}

#[test]
fn a_contact_is_told_once_for_all_of_an_entitys_colliders_and_ends_with_a_despawn() {
    let mut sim = works(10.0);
    let (floor, id) = (
        post(&mut sim, Vec3::ZERO, false),
        weight(&mut sim, Vec3::Y * 2.0, None),
    );
    sim.run(2 * SECOND);
    // Its colliders are made anew.
    on_server(&mut sim.server, id, |it, _| it.size = 0.001);
    sim.run(SECOND);
    let contacts = Vec::from_iter(sim.server.drain::<Contact>());
    let [contact] = contacts[..] else {
        panic!("{contacts:?}")
    };
    assert_eq!((contact.entity(), contact.is_sensor), (Some(floor), false));
    assert!(
        contact.normal.distance(Vec3::Y) < 0.01
            && (contact.point.y - 0.5).abs() < 0.1
            && contact.impulse > 1.0,
        "{contact:?}"
    );
    assert_eq!(notes(&mut sim.server), NONE);
    sim.server.with_server(|_, cx| cx.despawn(floor));
    sim.run(SECOND);
    assert_eq!(notes(&mut sim.server), ["parted"]);
}

#[test]
fn a_sensor_reports_what_passes_through_and_stops_no_body_ray_or_character() {
    let mut sim = works(10.0);
    post(&mut sim, Vec3::ZERO, true);
    let visitor = post(&mut sim, Vec3::X * 3.0, false);
    sim.run(SECOND);
    on_server(&mut sim.server, visitor, |it, _| it.body.position.x = 0.9);
    sim.run(SECOND);
    assert_eq!(notes(&mut sim.server), ["entered by a post: true"]);
    let id = weight(&mut sim, vec3(-0.6, 2.0, 0.0), None);
    sim.run(SECOND);
    assert!(place(&sim, id).y < -2.0);
    assert_eq!(
        notes(&mut sim.server),
        ["entered by a post: false", "parted"]
    );

    let (world, from) = (sim.server.world(), vec3(0.0, 0.0, 3.0));
    assert!(world.raycast(from, -Vec3::Z, 9.0).is_none());
    assert!(
        world
            .query()
            .only_layers(["posts"])
            .raycast(from, -Vec3::Z, 9.0)
            .is_some()
    );
    let character = Character::new(Collider::ball(0.2)).blocked_by(["posts"]);
    assert_eq!(
        world
            .move_character(&character, from, Vec3::Z * -6.0)
            .position
            .z,
        -3.0
    );
}

#[test]
fn a_contact_hook_can_move_its_body_on_any_tick() {
    for delay in 0..2 {
        let mut sim = works(10.0);
        (0..=delay).for_each(|_| sim.step());
        post(&mut sim, Vec3::ZERO, true);
        let id = weight(&mut sim, Vec3::Y * 2.0, None);
        on_server(&mut sim.server, id, |it, _| it.home = Some(Vec3::X * 9.0));
        sim.run(SECOND);
        assert_eq!(place(&sim, id).x, 9.0, "{delay}");
    }
}
