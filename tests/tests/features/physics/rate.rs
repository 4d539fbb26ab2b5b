//! Bodies move in real time at any tick rate.

use tickwire::{
    physics::{Collider, RigidBody},
    prelude::*,
    testing::Sim,
};
use tickwire_tests::{SECOND, spawn};

#[net_game(schema = "rate.toml")]
struct Well;

#[net_entity]
struct Stone {
    #[replicated(position)]
    position: Vec3,
}

#[net_entity]
impl Stone {
    #[collider]
    fn shape(&self) -> Collider {
        Collider::ball(0.1)
    }

    #[rigid_body]
    fn body(&self) -> RigidBody {
        RigidBody::new()
    }
}

#[test]
fn a_stone_falls_five_metres_in_a_second_at_twenty_ticks_a_second() {
    let mut sim = Sim::new(Well, 0, Link::perfect());
    let stone = spawn(
        &mut sim.server,
        Stone {
            position: Vec3::ZERO,
        },
    );
    sim.run(SECOND);
    let depth = -sim.server.get(stone).unwrap().position.y;
    assert!((4.7..5.2).contains(&depth), "{depth}");
}
