//! The rules. Nothing here chooses what to predict: a client predicts whatever its player comes near.

mod buggy;
mod player;

use tickwire::{
    Predict, Transform,
    glam::vec3,
    physics::{Collider, RigidBody},
    prelude::*,
};

pub use self::{
    buggy::{Buggy, SEATS},
    player::{Player, Seat},
};

pub const MAX_PLAYERS: usize = 8;
/// The pitch, as high as its walls.
pub const SIZE: Vec3 = vec3(36.0, 8.0, 24.0);

pub fn config() -> Config {
    Config::default().max_clients(MAX_PLAYERS)
}

#[derive(Wire, Clone, Default)]
pub struct Controls {
    /// Along X and Z.
    #[wire(range = -1.0..=1.0, bits = 8, shared)]
    pub walk: Vec2,
    #[wire(shared)]
    pub jump: Button,
}

#[net_game(schema = "net.toml")]
#[derive(Default)]
pub struct Pitch {
    #[replicated]
    pub score: [u16; 2],
    /// Whether the buggy and the platform are left out.
    pub is_bare: bool,
    /// Whether each client predicts only its own player, to compare with.
    pub is_interpolated: bool,
}

#[net_game]
impl Pitch {
    #[on(spawn)]
    fn build(&mut self, cx: &mut Cx<Self>) {
        // The floor, the roof and the four walls.
        for way in Vec3::AXES.into_iter().flat_map(|it| [it, -it]) {
            cx.add_static(Collider::cuboid(SIZE).offset(Vec3::Y * SIZE.y / 2.0 + way * SIZE));
        }
        let Some(mut cx) = cx.server() else { return };
        cx.spawn(Ball {
            body: Transform::at(Ball::SPOT),
        });
        for (team, side) in [(0, 1.0), (1, -1.0)] {
            let position = vec3(side * SIZE.x / 2.0, Goal::SIZE.y / 2.0, 0.0);
            cx.spawn(Goal { position, team });
        }
        if !self.is_bare {
            cx.spawn(Buggy::parked());
            cx.spawn(Platform::default());
        }
    }

    #[on(tick)]
    fn forbid_prediction(&mut self, cx: &mut ServerCx<Self>) {
        if self.is_interpolated {
            let ids = cx.ids::<Transform>().into_iter().map(AnyId::from);
            for id in ids.chain(cx.ids::<Player>().into_iter().map(AnyId::from)) {
                cx.predict(id, Predict::Never);
            }
        }
    }

    #[on(peer_joined)]
    fn welcome(&mut self, cx: &mut ServerCx<Self>, peer: PeerId) {
        let count = |team| cx.iter::<Player>().filter(|it| it.1.team == team).count();
        let team = u8::from(count(1) < count(0));
        let position = vec3(
            [-5.0, 5.0][usize::from(team)],
            0.02,
            1.5 * count(team) as f32 - 2.0,
        );
        cx.spawn_for(
            peer,
            Player {
                position,
                team,
                ..Player::default()
            },
        );
    }
}

#[net_entity]
pub struct Ball {
    #[part]
    pub body: Transform,
}

#[net_entity]
impl Ball {
    pub const RADIUS: f32 = 0.6;
    const SPOT: Vec3 = vec3(0.0, 1.0, 0.0);

    #[collider]
    fn shape(&self) -> Collider {
        Collider::ball(Self::RADIUS).restitution(0.6)
    }

    #[rigid_body]
    fn motion(&self) -> RigidBody {
        RigidBody::new()
            .mass(1.0)
            .linear_damping(0.5)
            .angular_damping(1.0)
    }

    /// The edges of the pitch slope inwards.
    #[predicted]
    fn roll_back(&mut self, cx: &mut Cx<Self>) {
        let (here, inner) = (self.body.position.with_y(0.0), SIZE / 2.0 - 3.0);
        cx.apply_force(cx.entity(), (here.clamp(-inner, inner) - here) * 2.0);
    }

    /// It is a step, so that a player who scores sees the ball go back at once.
    #[predicted]
    fn restart(&mut self, cx: &mut Cx<Self>) {
        let hits = cx
            .query()
            .only_layers(["goal"])
            .overlap(&self.shape(), self.body.position);
        if let Some(goal) = hits.first().and_then(|it| cx.get(it.entity::<Goal>()?)) {
            let team = usize::from(goal.team);
            self.body.position = Self::SPOT;
            cx.teleport();
            cx.set_velocity(cx.entity(), Vec3::ZERO);
            cx.set_angular_velocity(cx.entity(), Vec3::ZERO);
            if let Some(mut cx) = cx.server() {
                let _ = cx.with_game(|game, _| game.score[team] += 1);
            }
        }
    }
}

#[net_entity]
pub struct Goal {
    #[replicated(position)]
    pub position: Vec3,
    /// The team that scores in it.
    #[replicated]
    pub team: u8,
}

#[net_entity]
impl Goal {
    pub const SIZE: Vec3 = vec3(1.0, 2.5, 7.0);

    #[collider]
    fn mouth(&self) -> Collider {
        Collider::cuboid(Self::SIZE).layer("goal").sensor()
    }
}

#[net_entity]
#[derive(Default)]
pub struct Platform {
    #[part]
    pub body: Transform,
    #[predicted]
    phase: f32,
}

#[net_entity]
impl Platform {
    pub const SIZE: Vec3 = vec3(4.0, 0.25, 3.0);

    #[collider]
    fn deck(&self) -> Collider {
        Collider::cuboid(Self::SIZE).layer("solid")
    }

    #[predicted]
    fn shuttle(&mut self, cx: &mut Cx<Self>) {
        self.phase = (self.phase + 0.4 * cx.dt()) % std::f32::consts::TAU;
        // Glam's sine is the same on every platform, and the standard library's is not.
        self.body.position = vec3(
            10.0 * Vec2::from_angle(self.phase).y,
            Self::SIZE.y / 2.0,
            -9.5,
        );
    }
}
