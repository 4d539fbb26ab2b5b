//! A character that stands still, in or against other things.

use super::*;

fn shapes() -> [Collider; 3] {
    [
        figure(),
        Collider::cylinder(0.4, 1.8).offset(Vec3::Y * 0.9),
        Collider::cuboid(vec3(0.8, 1.8, 0.8)).offset(Vec3::Y * 0.9),
    ]
}

/// Each tick of a second.
fn stand(sim: &Sim<Course>, character: &Character, position: Vec3) -> Vec<Movement> {
    let (mut walker, input) = (
        Walker {
            position,
            rise: 0.0,
        },
        Controls::default(),
    );
    (0..60)
        .map(|_| walker.advance(sim.server.world(), character, &input))
        .collect()
}

#[test]
fn a_squeezed_character_stays_out_of_the_level_and_comes_to_rest() {
    let corner = vec3(-19.59, 0.01, -19.59);
    let beside = (0..12).map(|it| vec3(0.3 + 0.05 * it as f32, 0.5, 0.06 * (it % 4) as f32));
    let above = (0..12).map(|it| vec3(0.02 * (it % 3) as f32, 1.6 + 0.06 * it as f32, 0.0));
    for offset in beside.chain(above) {
        let (mut sim, position) = (Sim::new(Course {}, 0, Link::perfect()), corner + offset);
        sim.server.with_server(|_, cx| cx.spawn(Crate { position }));
        for shape in shapes() {
            let places = stand(&sim, &Character::new(shape).blocked_by(["crates"]), corner);
            let is_out = |it: &Movement| it.position.cmpge(vec3(-19.6, 0.0, -19.6)).all();
            assert!(places.iter().all(is_out), "{offset}: {places:?}");
            let is_at_rest = |it: &Movement| it.is_grounded && it.position == places[59].position;
            assert!(places[50..].iter().all(is_at_rest), "{offset}: {places:?}");
        }
    }
}

#[test]
fn a_character_that_starts_inside_the_level_is_pushed_out() {
    let sim = Sim::new(Course {}, 0, Link::perfect());
    let starts = [
        (vec3(-10.0, -0.3, 0.0), vec3(-10.0, 0.01, 0.0)),
        (vec3(-19.8, 0.01, 0.0), vec3(-19.59, 0.01, 0.0)),
        (vec3(-19.8, -0.2, -19.7), vec3(-19.59, 0.01, -19.59)),
    ];
    for (shape, (start, end)) in shapes()
        .iter()
        .flat_map(|it| starts.map(|start| (it, start)))
    {
        let found = stand(&sim, &Character::new(shape.clone()), start)[59].position;
        assert!(
            found.distance(end) < 0.005,
            "{shape:?} from {start}: {found}"
        );
    }
}

#[test]
fn a_capsule_is_pushed_straight_out_of_a_vast_block() {
    let mut sim = Sim::new(Course {}, 0, Link::perfect());
    let block = Collider::cuboid(Vec3::splat(400.0)).offset(Vec3::X * 300.0);
    sim.server.with_server(|_, cx| cx.add_static(block));
    let (world, character) = (sim.server.world(), Character::new(figure()));
    for index in 0..400 {
        let across = Vec2::from_angle(index as f32) * index as f32 * 0.4;
        let start = vec3(99.65, across.x, across.y);
        let end = world.move_character(&character, start, Vec3::ZERO).position;
        assert!(end.distance(start.with_x(99.59)) < 0.005, "{start}: {end}");
    }
}

#[test]
fn a_crate_falls_asleep_against_a_player_who_stands_still() {
    for (trial, walk) in [Vec2::X, vec2(0.7, 0.1), vec2(0.3, -0.05)]
        .into_iter()
        .enumerate()
    {
        let mut sim = Sim::new(Course {}, 1, Link::perfect());
        let (peer, position) = (sim.peer(0), vec3(0.0, 0.01, OPEN));
        let crates = sim.server.with_server(|_, cx| {
            cx.spawn_for(
                peer,
                Walker {
                    position,
                    rise: 0.0,
                },
            );
            [0.5, 1.5].map(|y| {
                cx.spawn(Crate {
                    position: vec3(1.0, y, OPEN),
                })
            })
        });
        sim.clients[0].set_input(Controls { walk, jump: false });
        sim.run(SECOND);
        sim.clients[0].set_input(Controls::default());
        sim.run(6 * SECOND);
        let are_asleep =
            (sim.server).with_server(|_, cx| crates.unwrap().map(|it| cx.is_asleep(it)));
        assert_eq!(are_asleep, Some([true; 2]), "{trial}");
    }
}
