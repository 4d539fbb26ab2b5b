//! A game with physics, whose inputs are not shared.

use std::cell::Cell;

use tickwire::{
    Contact, Transform,
    glam::vec3,
    physics::{Character, Collider, Joint, RigidBody},
    prelude::*,
    testing::Sim,
};
use tickwire_tests::{SECOND, ms, spawn, spawn_for};

thread_local!(pub static REPLAYS: Cell<u32> = const { Cell::new(0) });

pub const SEAT: Vec3 = vec3(0.0, 0.5, 0.6);

#[derive(Wire, Clone, Default)]
pub struct Controls {
    pub walk: Vec2,
    /// A move that is tried, and not kept.
    pub probe: Vec3,
}

#[net_game(schema = "yard.toml")]
pub struct Yard;

#[net_game]
impl Yard {
    #[on(spawn)]
    fn build(&mut self, cx: &mut Cx<Self>) {
        cx.add_static(Collider::cuboid(vec3(400.0, 1.0, 400.0)).offset(Vec3::Y * -0.5));
    }
}

#[net_entity]
#[derive(Default)]
pub struct Walker {
    #[predicted(interpolate, position)]
    pub position: Vec3,
    #[predicted]
    pub seat: Option<Id<Cart>>,
}

#[net_entity]
impl Walker {
    #[collider]
    fn shape(&self) -> Collider {
        Collider::capsule(0.4, 1.8).offset(Vec3::Y * 0.9)
    }

    #[predicted]
    fn walk(&mut self, cx: &mut Cx<Self>, input: &Controls) {
        REPLAYS.set(REPLAYS.get() + u32::from(cx.is_replaying()));
        let character = Character::new(self.shape())
            .mass(80.0)
            .blocked_by(["decks"]);
        if input.probe != Vec3::ZERO {
            let _ = cx.move_character(&character, self.position, input.probe);
        }
        let by = vec3(input.walk.x, -3.0, input.walk.y) * cx.dt();
        let seat = self.seat.and_then(|cart| cx.ride(cart, SEAT));
        self.position =
            seat.unwrap_or_else(|| cx.move_character(&character, self.position, by).position);
    }

    #[rpc(to = Server, with_input)]
    pub fn aim(&mut self, cx: &mut ServerCx<Self>, at: Vec3) {
        let hit = cx
            .rewind()
            .unwrap()
            .raycast(at + Vec3::Y * 5.0, -Vec3::Y, 9.0);
        cx.emit(hit.and_then(|it| it.any_entity()));
    }

    #[rpc(to = Server, with_input)]
    pub fn shoot(&mut self, cx: &mut ServerCx<Self>, at: Vec3, ball: Id<Ball>) {
        let past = cx.rewind().unwrap();
        let is_hit = past
            .raycast(at + Vec3::Y * 5.0, -Vec3::Y, 9.0)
            .and_then(|it| it.entity())
            == Some(ball);
        cx.emit((is_hit, past.get(ball).unwrap().body.position.distance(at)));
    }
}

#[net_entity]
pub struct Ball {
    #[part]
    pub body: Transform,
    #[replicated]
    pub mass: f32,
    #[replicated]
    pub throw: Vec3,
    /// What it hangs from, by a rope.
    #[replicated]
    pub hook: Option<Id<Barge>>,
}

#[net_entity]
impl Ball {
    pub fn at(position: Vec3) -> Self {
        Self {
            body: Transform::at(position),
            mass: 1.0,
            throw: Vec3::ZERO,
            hook: None,
        }
    }

    #[collider]
    fn shape(&self) -> Collider {
        Collider::ball(0.5).layer("balls")
    }

    #[rigid_body]
    fn motion(&self) -> RigidBody {
        let rope = self.hook.map(|it| Joint::rope(3.0).to(it));
        RigidBody::new()
            .mass(self.mass)
            .velocity(self.throw)
            .joint(rope)
    }

    #[on(contact)]
    fn bump(&mut self, cx: &mut Cx<Self>, contact: Contact) {
        if contact.entity::<Ball>().is_some() {
            cx.emit("clack".to_owned());
        }
        cx.emit(Touch(contact.any_entity(), true));
    }

    #[on(contact_ended)]
    fn part(&mut self, cx: &mut Cx<Self>, contact: Contact) {
        cx.emit(Touch(contact.any_entity(), false));
    }
}

/// What a ball has begun to touch, or else has parted from.
pub struct Touch(pub Option<AnyId>, pub bool);

/// A sensor.
#[net_entity]
pub struct Zone {
    #[part]
    pub body: Transform,
}

#[net_entity]
impl Zone {
    #[collider]
    fn shape(&self) -> Collider {
        Collider::cuboid(Vec3::splat(2.0)).sensor()
    }
}

/// A character that the server moves for its owner, who predicts only a counter.
#[net_entity]
#[derive(Default)]
pub struct Pet {
    #[replicated(interpolate, position)]
    pub position: Vec3,
    #[predicted]
    age: u32,
}

#[net_entity]
impl Pet {
    #[predicted]
    fn grow(&mut self, _: &mut Cx<Self>) {
        self.age += 1;
    }

    #[on(tick)]
    fn stand(&mut self, cx: &mut ServerCx<Self>) {
        let character = Character::new(Collider::ball(0.2).offset(Vec3::Y * 0.2));
        let character = character.blocked_by(["decks"]);
        self.position = cx
            .move_character(&character, self.position, Vec3::Y * -0.05)
            .position;
    }
}

/// A rigid body that its owner drives in circles.
#[net_entity]
pub struct Cart {
    #[part]
    pub body: Transform,
}

#[net_entity]
impl Cart {
    #[collider]
    fn shape(&self) -> Collider {
        Collider::cuboid(vec3(3.0, 0.5, 3.0)).friction(0.0)
    }

    #[rigid_body]
    fn motion(&self) -> RigidBody {
        RigidBody::new()
            .mass(100.0)
            .linear_damping(1.0)
            .angular_damping(5.0)
    }

    #[predicted]
    fn drive(&mut self, cx: &mut Cx<Self>, input: &Controls) {
        cx.apply_force(cx.id(), self.body.rotation * Vec3::X * input.walk.x * 200.0);
        cx.apply_torque(cx.id(), Vec3::Y * input.walk.y * 1500.0);
    }
}

/// A deck that goes to and fro, rises and turns, in a step.
#[net_entity]
#[derive(Default)]
pub struct Lift {
    #[part]
    pub body: Transform,
    #[predicted]
    pub time: f32,
    #[replicated]
    pub is_on: bool,
}

/// The same, moved by the server alone.
#[net_entity]
#[derive(Default)]
pub struct Barge {
    #[part]
    pub body: Transform,
    pub time: f32,
    pub is_on: bool,
}

fn deck() -> Collider {
    Collider::cuboid(vec3(6.0, 0.2, 6.0))
        .offset(Vec3::Y * 0.1)
        .layer("decks")
}

fn sway(time: f32) -> Transform {
    let turn = Vec2::from_angle(time);
    Transform {
        position: vec3(5.0 * turn.y, 2.0 - 2.0 * turn.x, 0.0),
        rotation: Quat::from_rotation_y(time / 2.0),
    }
}

#[net_entity]
impl Lift {
    #[collider]
    fn shape(&self) -> Collider {
        deck()
    }

    #[predicted]
    fn sway(&mut self, cx: &mut Cx<Self>) {
        self.time += f32::from(self.is_on) * cx.dt();
        self.body = sway(self.time);
    }
}

#[net_entity]
impl Barge {
    #[collider]
    fn shape(&self) -> Collider {
        deck()
    }

    #[on(tick)]
    fn sway(&mut self, cx: &mut ServerCx<Self>) {
        self.time += f32::from(self.is_on) * cx.dt();
        self.body = sway(self.time);
    }
}

/// A player at each of these places, at a round trip of 100 ms.
pub fn yard<const N: usize>(places: [Vec3; N], loss: f64) -> (Sim<Yard>, [Id<Walker>; N]) {
    let mut sim = Sim::new(Yard, N, Link::perfect().round_trip(ms(100)).loss(loss));
    let walkers = std::array::from_fn(|n| {
        let (peer, position) = (sim.peer(n), places[n] + Vec3::Y * 0.01);
        spawn_for(
            &mut sim.server,
            peer,
            Walker {
                position,
                seat: None,
            },
        )
    });
    sim.run(SECOND);
    (sim, walkers)
}

pub fn ball(sim: &mut Sim<Yard>, x: f32, z: f32) -> Id<Ball> {
    spawn(&mut sim.server, Ball::at(vec3(x, 0.5, z)))
}

pub fn walk(sim: &mut Sim<Yard>, client: usize, x: f32, z: f32) {
    sim.clients[client].set_input(Controls {
        walk: Vec2::new(x, z),
        probe: Vec3::ZERO,
    });
}

pub fn corrections(sim: &Sim<Yard>, client: usize) -> Vec<String> {
    sim.clients[client]
        .corrections()
        .map(ToString::to_string)
        .collect()
}
