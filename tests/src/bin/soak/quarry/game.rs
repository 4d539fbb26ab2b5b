//! A game of player slots, characters, rigid bodies and shots, which reports what its handlers find.

use tickwire::{
    Contact,
    physics::{Character, Collider, RigidBody},
    prelude::*,
};

/// The walls stand this far from the middle.
pub const HALF_WIDTH: f32 = 6.0;
/// In each layer of that kind.
pub const SLOTS: usize = 2;
pub const LANTERNS: usize = 3;

#[net_game(schema = "src/bin/soak/quarry.toml")]
pub struct Quarry;

#[derive(Wire, Clone, Copy, Default)]
pub struct Controls {
    #[wire(range = -1.0..=1.0, bits = 8, shared)]
    pub walk: Vec2,
}

/// A boulder began or ceased to touch an entity.
#[derive(Debug, Hash)]
pub struct Touch {
    pub pair: (AnyId, AnyId),
    pub has_begun: bool,
}

/// What a rewind made of a shot.
#[derive(Debug)]
pub struct Shot {
    pub shooter: Option<PeerId>,
    /// Where the player drew the drone, and where the rewind has it.
    pub drawn: Vec3,
    pub found: Option<Vec3>,
    /// Whether a ray through `found` hits a drone.
    pub is_hit: bool,
    pub seconds_back: f32,
}

#[net_game]
impl Quarry {
    #[on(spawn)]
    fn dig(&mut self, cx: &mut Cx<Self>) {
        for side in [Vec3::NEG_Y, Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z] {
            let gap = if side.y == 0.0 { HALF_WIDTH } else { 0.0 };
            cx.add_static(Collider::cuboid(Vec3::splat(200.0)).offset(side * (gap + 100.0)));
        }
    }

    #[on(layer_loaded)]
    fn furnish(&mut self, cx: &mut Cx<Self>, layer: &LayerLoad) {
        if !layer.name().starts_with("camp") {
            return (0..LANTERNS).for_each(|_| _ = cx.place(layer, Lantern::default()));
        }
        for number in 0..SLOTS {
            let position = Vec3::new(number as f32 * 2.0 - 1.0, 0.1, 0.0);
            cx.place_slot(
                layer,
                Miner {
                    position,
                    rise: 0.0,
                },
            );
        }
        cx.place(layer, Boulder::at(Vec3::new(0.0, 2.0, 1.0)));
        cx.place_static(
            layer,
            Collider::cylinder(0.4, 2.0).offset(Vec3::new(0.0, 1.0, -1.0)),
        );
    }
}

#[net_entity]
#[derive(Default)]
pub struct Miner {
    #[predicted(codec = codecs::Position, interpolate, position)]
    pub position: Vec3,
    #[predicted]
    rise: f32,
}

#[net_entity]
impl Miner {
    #[collider]
    fn shape(&self) -> Collider {
        Collider::capsule(0.4, 1.8).offset(Vec3::Y * 0.9)
    }

    #[predicted]
    fn walk(&mut self, cx: &mut Cx<Self>, input: &Controls) {
        self.rise -= 20.0 * cx.dt();
        let velocity = Vec3::new(input.walk.x * 4.0, self.rise, input.walk.y * 4.0);
        let character = Character::new(self.shape()).mass(70.0);
        let movement = cx.move_character(&character, self.position, velocity * cx.dt());
        self.position = movement.position;
        if movement.is_grounded {
            self.rise = 0.0;
        }
    }

    #[rpc(to = Server, with_input)]
    pub fn shoot(&mut self, cx: &mut ServerCx<Self>, drone: Id<Drone>, drawn: Vec3) {
        let past = cx.rewind().expect("the call comes with an input");
        let found = past.get(drone).map(|it| it.position);
        let hit = |at: Vec3| {
            past.query()
                .only_layers(["drones"])
                .raycast(at + Vec3::Y, Vec3::NEG_Y, 2.0)
        };
        cx.emit(Shot {
            shooter: cx.owner(),
            drawn,
            found,
            is_hit: found.and_then(hit).is_some(),
            seconds_back: (cx.tick().0 as f64 - past.fractional_tick()) as f32 * cx.dt(),
        });
    }
}

#[net_entity]
#[derive(Default)]
pub struct Boulder {
    #[replicated(codec = codecs::Position, interpolate, position)]
    pub position: Vec3,
    #[replicated(interpolate, rotation)]
    rotation: Quat,
}

#[net_entity]
impl Boulder {
    pub fn at(position: Vec3) -> Self {
        Self {
            position,
            ..Self::default()
        }
    }

    #[collider]
    fn shape(&self) -> Collider {
        Collider::cuboid(Vec3::splat(0.8))
    }

    #[rigid_body]
    fn body(&self) -> RigidBody {
        RigidBody::new().mass(20.0)
    }

    #[on(contact)]
    fn touch(&mut self, cx: &mut Cx<Self>, contact: Contact) {
        report(cx, &contact, true);
    }

    #[on(contact_ended)]
    fn part(&mut self, cx: &mut Cx<Self>, contact: Contact) {
        report(cx, &contact, false);
    }
}

fn report(cx: &mut Cx<Boulder>, contact: &Contact, has_begun: bool) {
    if let Some(other) = contact.any_entity() {
        let pair = (cx.id().into(), other);
        cx.emit(Touch { pair, has_begun });
    }
}

/// It circles above all else.
#[net_entity]
#[derive(Default)]
pub struct Drone {
    #[replicated(codec = codecs::Position, interpolate, position)]
    pub position: Vec3,
}

#[net_entity]
impl Drone {
    pub const RADIUS: f32 = 4.0;
    pub const HEIGHT: f32 = 30.0;

    pub fn at(seconds: f32) -> Self {
        let across = Vec2::from_angle(seconds) * Self::RADIUS;
        let position = Vec3::new(across.x, Self::HEIGHT, across.y);
        Self { position }
    }

    #[collider]
    fn shape(&self) -> Collider {
        Collider::ball(0.1).layer("drones")
    }

    #[on(tick)]
    fn fly(&mut self, cx: &mut ServerCx<Self>) {
        let angle = self.position.z.atan2(self.position.x);
        *self = Self::at(angle + cx.dt());
    }
}

#[net_entity]
#[derive(Default)]
pub struct Lantern {
    #[replicated(position)]
    position: Vec3,
}
