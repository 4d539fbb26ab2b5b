//! A world in which everything moves, and each player sees about a hundred things.

use tickwire::prelude::*;

const RADIUS: f32 = 60.0;
const MOVERS_PER_PLAYER: usize = 4;

#[net_game(schema = "net.toml")]
pub struct Crowd {
    /// Half the width of the square.
    #[replicated]
    half: f32,
    #[replicated]
    pub is_frozen: bool,
    random: Random,
}

#[net_game]
impl Crowd {
    pub fn new(players: usize) -> Self {
        Self {
            // The second term makes up for the part of a view that lies outside the square.
            half: 30.0 * ((players as f32 * 0.157).sqrt() - 0.45).max(1.0),
            is_frozen: false,
            random: Random(1),
        }
    }

    pub fn populate(&mut self, cx: &mut ServerCx<Self>, players: usize) {
        cx.set_interest(Interest::new().radius(RADIUS));
        for _ in 0..MOVERS_PER_PLAYER * players {
            cx.spawn(Mover {
                rotation: Quat::from_rotation_y(self.random.next() * 3.1),
                position: self.place(),
                course: Course::new(!self.random.0),
            });
        }
    }

    fn place(&mut self) -> Vec3 {
        Vec3::new(self.random.next(), 0.0, self.random.next()) * self.half
    }

    fn stride(&self, from: Vec3, rotation: Quat) -> Vec3 {
        (from + rotation * Vec3::Z / 6.0).map(|it| it.clamp(-self.half, self.half))
    }

    #[on(peer_joined)]
    fn welcome(&mut self, cx: &mut ServerCx<Self>, peer: PeerId) {
        let (position, rotation) = (self.place(), Quat::IDENTITY);
        cx.spawn_for(peer, Avatar { position, rotation });
    }
}

#[derive(Wire, Clone, Default)]
pub struct Controls {
    #[wire(range = -1.0..=1.0, bits = 8)]
    pub walk: Vec2,
}

#[net_entity]
pub struct Avatar {
    #[predicted(codec = codecs::Position, position, interpolate)]
    position: Vec3,
    #[predicted(codec = codecs::Rotation, rotation, interpolate)]
    rotation: Quat,
}

#[net_entity]
impl Avatar {
    #[predicted]
    fn walk(&mut self, cx: &mut Cx<Self>, input: &Controls) {
        if let Some(game) = cx
            .game()
            .filter(|it| !it.is_frozen && input.walk != Vec2::ZERO)
        {
            self.rotation = Quat::from_rotation_y(input.walk.to_angle());
            self.position = game.stride(self.position, self.rotation);
        }
    }
}

#[net_entity]
pub struct Mover {
    #[replicated(codec = codecs::Position, position, interpolate)]
    position: Vec3,
    #[replicated(codec = codecs::Rotation, rotation, interpolate)]
    rotation: Quat,
    course: Course,
}

#[net_entity]
impl Mover {
    #[on(tick)]
    fn wander(&mut self, cx: &mut ServerCx<Self>) {
        if let Some(game) = cx.game().filter(|it| !it.is_frozen) {
            self.rotation = (self.rotation * Quat::from_rotation_y(self.course.turn())).normalize();
            self.position = game.stride(self.position, self.rotation);
        }
    }
}

/// A turn for each tick, which changes now and then.
#[derive(Default)]
pub struct Course(Random, f32);

impl Course {
    pub fn new(seed: u64) -> Self {
        Self(Random(seed), 0.0)
    }

    pub fn turn(&mut self) -> f32 {
        if self.0.next() > 0.9 {
            self.1 = self.0.next() * 0.1;
        }
        self.1
    }
}

#[derive(Default)]
struct Random(u64);

impl Random {
    /// A number from -1 to 1.
    fn next(&mut self) -> f32 {
        self.0 = self.0.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        (self.0 >> 40) as f32 / (1 << 23) as f32 - 1.0
    }
}

/// The place and heading of each entity that is `kept`, in the order of their ids.
pub fn poses(world: &World, is_kept: impl Fn(AnyId) -> bool) -> Vec<f32> {
    let avatars = (world.iter::<Avatar>()).map(|(id, it)| (id.into(), it.position, it.rotation));
    let movers = (world.iter::<Mover>()).map(|(id, it)| (id.into(), it.position, it.rotation));
    let mut all = Vec::from_iter(avatars.chain(movers).filter(|it| is_kept(it.0)));
    all.sort_by_key(|it| it.0);
    let poses = all
        .into_iter()
        .map(|(_, at, rotation)| (at, rotation * Vec3::Z));
    poses
        .flat_map(|(at, to)| [at.x, at.z, to.x, to.z])
        .collect()
}
