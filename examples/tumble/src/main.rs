//! Two players roll balls into a tower of boxes. A whole rapier world is the match's state, so its
//! contacts roll back with it, and both end on one hash in spite of a bad link.

use tickwire::{
    prelude::*,
    rollback::{Phase, math, rapier3d::prelude::*},
    testing::Sim,
};

const FRAMES: u64 = 180;

#[net_game(schema = "net.toml")]
struct Yard {}

#[rollback]
struct Tumble {
    world: PhysicsWorld,
    balls: [RigidBodyHandle; 2],
    top: RigidBodyHandle,
}

#[rollback]
impl Tumble {
    fn new() -> Self {
        let mut world = PhysicsWorld::new();
        world.insert(
            RigidBodyBuilder::fixed(),
            ColliderBuilder::cuboid(50.0, 0.5, 50.0),
        );
        let mut add = |x, y, shape: ColliderBuilder| {
            let body = RigidBodyBuilder::dynamic().translation(Vec3::new(x, y, 0.0));
            world.insert(body, shape).0
        };
        let balls = [-3.0, 6.0].map(|x| add(x, 1.0, ColliderBuilder::ball(0.5).density(8.0)));
        let [.., top] =
            [1.0, 2.0, 3.0, 4.0].map(|y| add(0.0, y, ColliderBuilder::cuboid(0.3, 0.5, 0.3)));
        Self { world, balls, top }
    }

    #[on(frame)]
    fn step(&mut self, cx: &mut MatchCx, pushes: &Inputs<Vec2>) {
        for ((_, push), ball) in pushes.iter().zip(self.balls) {
            let push = push.clamp_length_max(1.0);
            self.world.bodies[ball].apply_impulse(Vec3::new(push.x, 0.0, push.y) * 0.5, true);
        }
        self.world.integration_parameters.dt = cx.dt();
        self.world.step();
        if cx.frame() + 1 == Frame(FRAMES) {
            cx.finish(Outcome::Draw);
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    play()?.iter().for_each(|line| println!("{line}"));
    Ok(())
}

/// Plays the match, and says how it ended for each player.
fn play() -> Result<Vec<String>, Box<dyn std::error::Error>> {
    let mut sim = Sim::new(Yard {}, 2, Link::bad());
    let start = |_: &mut Yard, cx: &mut ServerCx<Yard>| {
        cx.start_match(Tumble::new(), &cx.peers(), MatchConfig::rollback())
    };
    sim.server.with_server(start).transpose()?;

    sim.run_until(|sim| {
        let wobble = math::sin(sim.network().now().as_secs() as f32 * 2.0) * 0.05;
        for net in &mut sim.clients {
            if let Some(slot) = net.match_info().and_then(|info| info.slot) {
                net.set_match_input(Vec2::new([1.0, -1.0][slot.index()], wobble));
            }
        }
        let mut phases = sim
            .clients
            .iter()
            .map(|net| net.match_info().map(|it| it.phase));
        phases.all(|phase| phase == Some(Phase::Ended(Outcome::Draw)))
    });

    let mut lines = Vec::new();
    for net in &sim.clients {
        let (tumble, info) = net
            .match_view::<Tumble>()
            .zip(net.match_info())
            .ok_or("no match")?;
        let (top, (_, hash)) = (
            tumble.world.bodies[tumble.top].translation(),
            info.hash.ok_or("no hash")?,
        );
        lines.push(format!(
            "{} rollbacks; the top box is at {top:.3}; the hash is {hash:016x}",
            info.rollbacks
        ));
    }
    Ok(lines)
}

#[test]
fn both_players_roll_back_and_end_on_one_hash() {
    let lines = play().unwrap();
    let ends = lines.iter().filter_map(|it| it.split_once(" rollbacks; "));
    let [first, second] = Vec::from_iter(ends)[..] else {
        panic!("{lines:?}");
    };
    assert!(first.0 != "0" && second.0 != "0", "{lines:?}");
    assert_eq!(first.1, second.1);
}
