//! What the server alone moves: crates, the door and drones.

use tickwire::{
    physics::{Collider, RigidBody},
    prelude::*,
};

use super::{
    Player, codecs,
    level::{DOORWAY, PLAYERS, PROPS},
};

const DOOR_SPEED: f32 = 4.0;

/// A rigid body, which costs no bytes while it lies still.
#[net_entity]
#[derive(Default)]
pub struct Crate {
    /// Its middle.
    #[replicated(codec = codecs::Position, interpolate, position)]
    pub position: Vec3,
    /// How it is turned.
    #[replicated(codec = codecs::Rotation, interpolate, rotation)]
    pub rotation: Quat,
}

#[net_entity]
impl Crate {
    /// The lengths of its edges.
    pub const SIZE: Vec3 = Vec3::ONE;
    pub(super) const MASS: f32 = 20.0;

    pub(super) fn at(position: Vec3) -> Self {
        let rotation = Quat::IDENTITY;
        Self { position, rotation }
    }

    #[collider]
    fn shape(&self) -> Collider {
        Collider::cuboid(Self::SIZE).layer(PROPS)
    }

    #[rigid_body]
    fn body(&self) -> RigidBody {
        RigidBody::new().mass(Self::MASS).angular_damping(0.5)
    }
}

/// It slides into the wall beside it.
#[net_entity]
#[derive(Default)]
pub struct Door {
    /// Its middle.
    #[replicated(codec = codecs::Position, interpolate, position)]
    pub position: Vec3,
    /// Whether it is open or opening.
    #[replicated]
    pub is_open: bool,
}

#[net_entity]
impl Door {
    pub(super) fn closed() -> Self {
        Self {
            position: DOORWAY.centre,
            is_open: false,
        }
    }

    /// Whether a player is near enough to use it.
    pub fn is_in_reach(player: &Player) -> bool {
        player.is_alive() && player.centre().distance(DOORWAY.centre) < 4.0
    }

    /// Opens or closes it, if the caller's player is in reach.
    #[rpc(to = Server, require_owner = false)]
    pub fn toggle(&mut self, cx: &mut ServerCx<Self>) {
        let caller = cx.sender().and_then(|peer| cx.owned_by(peer).next());
        if caller
            .and_then(|id| cx.get(id))
            .is_some_and(Self::is_in_reach)
        {
            self.is_open = !self.is_open;
        }
    }

    #[on(tick)]
    fn slide(&mut self, cx: &mut ServerCx<Self>) {
        if !self.is_open && self.position != DOORWAY.centre {
            // It opens again rather than close on something.
            let query = cx.query().only_layers([PLAYERS, PROPS]);
            self.is_open = !query.overlap(&self.shape(), DOORWAY.centre).is_empty();
        }
        let travel = if self.is_open {
            DOORWAY.size.x - 0.2
        } else {
            0.0
        };
        let goal = DOORWAY.centre + Vec3::X * travel;
        self.position = self.position.move_towards(goal, DOOR_SPEED * cx.dt());
    }

    #[collider]
    fn shape(&self) -> Collider {
        Collider::cuboid(DOORWAY.size).layer(PROPS)
    }
}

/// It circles overhead, and turns back when it is shot.
#[net_entity]
#[derive(Default)]
pub struct Drone {
    /// Its middle.
    #[replicated(codec = codecs::Position, interpolate, position)]
    pub position: Vec3,
    #[server_only]
    #[save]
    orbit: Orbit,
}

#[derive(Default, Wire)]
struct Orbit {
    radius: f32,
    angle: f32,
    /// In metres a second, anticlockwise.
    speed: f32,
}

impl Orbit {
    fn position(&self) -> Vec3 {
        let height = 6.0 + 1.5 * (3.0 * self.angle + self.radius).sin();
        Quat::from_rotation_y(self.angle) * Vec3::new(self.radius, height, 0.0)
    }
}

#[net_entity]
impl Drone {
    /// The radius of its body.
    pub const RADIUS: f32 = 0.3;

    pub(super) fn new(number: u16) -> Self {
        let orbit = Orbit {
            radius: 4.0 + f32::from(number % 13),
            angle: f32::from(number) * 2.4,
            speed: [2.0, -3.0, 4.0, -2.5][usize::from(number % 4)],
        };
        let position = orbit.position();
        Self { position, orbit }
    }

    pub(super) fn turn_back(&mut self) {
        self.orbit.speed = -self.orbit.speed;
    }

    #[on(tick)]
    fn circle(&mut self, cx: &mut ServerCx<Self>) {
        if cx.game().is_some_and(|game| !game.is_over) {
            self.orbit.angle += self.orbit.speed / self.orbit.radius * cx.dt();
            self.orbit.angle %= std::f32::consts::TAU;
            self.position = self.orbit.position();
        }
    }

    #[collider]
    fn shape(&self) -> Collider {
        Collider::ball(Self::RADIUS)
    }
}
