//! A character walks the level in a predicted step, and the server agrees to the bit.

mod standing;

use std::time::Duration;

use tickwire::{
    glam::{vec2, vec3},
    physics::{Character, Collider, Movement, RigidBody},
    prelude::*,
    testing::Sim,
};

const SECOND: Duration = Duration::from_secs(1);
const SPEED: f32 = 5.0;

/// A walled floor with a lane along X for each obstacle.
const STAIRS: f32 = -15.0;
const LEDGE: f32 = -10.0;
const RAMP: f32 = -5.0;
const OPEN: f32 = 0.0;
const CLIFF: f32 = 5.0;
const MESH: f32 = 10.0;
const CURTAIN: f32 = 15.0;

fn block(from: Vec3, to: Vec3) -> Collider {
    Collider::cuboid(to - from).offset((from + to) / 2.0)
}

fn level() -> Vec<Collider> {
    let across =
        |lane: f32, x: f32, top| block(vec3(x, 0.0, lane - 2.0), vec3(20.0, top, lane + 2.0));
    let wedge = |lane: f32, run: f32| {
        let profile = [(2.0, 0.0), (2.0 + run, 2.0), (20.0, 2.0), (20.0, 0.0)];
        [-2.0, 2.0]
            .map(|z| profile.map(|(x, y)| vec3(x, y, lane + z)))
            .concat()
    };
    let mut level = vec![
        block(vec3(-21.0, -1.0, -21.0), vec3(21.0, 0.0, 21.0)),
        across(LEDGE, 2.0, 0.6),
        across(CURTAIN, 2.0, 3.0).layer("curtain"),
        Collider::convex_hull(&wedge(RAMP, 4.0)).unwrap(),
        Collider::convex_hull(&wedge(CLIFF, 1.0)).unwrap(),
        Collider::mesh(
            &wedge(MESH, 4.0),
            &[[0, 4, 1], [1, 4, 5], [1, 5, 2], [2, 5, 6]],
        )
        .unwrap(),
    ];
    level.extend((1..=8).map(|step| across(STAIRS, 1.5 + step as f32 * 0.5, step as f32 * 0.25)));
    for side in [-20.5, 20.5] {
        level.push(
            Collider::cuboid(vec3(1.0, 20.0, 42.0))
                .offset(Vec3::X * side)
                .layer("walls"),
        );
        level.push(
            Collider::cuboid(vec3(42.0, 20.0, 1.0))
                .offset(Vec3::Z * side)
                .layer("walls"),
        );
    }
    level
}

#[net_game(schema = "character.toml")]
#[derive(Default)]
struct Course {}

#[net_game]
impl Course {
    /// A client builds the level in the other order, which must make no difference.
    #[on(spawn)]
    fn build(&mut self, cx: &mut Cx<Self>) {
        let mut level = level();
        if !cx.is_server() {
            level.reverse();
        }
        for collider in level {
            cx.add_static(collider);
        }
    }
}

#[derive(Wire, Clone, Default, PartialEq, Debug)]
struct Controls {
    #[wire(range = -1.0..=1.0, bits = 8)]
    walk: Vec2,
    jump: bool,
}

fn figure() -> Collider {
    Collider::capsule(0.4, 1.8).offset(Vec3::Y * 0.9)
}

#[net_entity]
#[derive(Default)]
struct Walker {
    #[predicted(interpolate, position)]
    position: Vec3,
    #[predicted]
    rise: f32,
}

#[net_entity]
impl Walker {
    #[predicted]
    fn walk(&mut self, cx: &mut Cx<Self>, input: &Controls) {
        let _ = self.advance(cx, &Character::new(figure()), input);
    }

    #[collider]
    fn shape(&self) -> Collider {
        figure()
    }

    fn advance(
        &mut self,
        world: &tickwire::World,
        character: &Character,
        input: &Controls,
    ) -> Movement {
        self.rise -= 20.0 * world.dt();
        let velocity = vec3(input.walk.x * SPEED, self.rise, input.walk.y * SPEED);
        let movement = world.move_character(character, self.position, velocity * world.dt());
        self.position = movement.position;
        if movement.is_grounded {
            self.rise = if input.jump { 7.0 } else { 0.0 };
        }
        movement
    }
}

#[net_entity]
#[derive(Default)]
struct Crate {
    #[replicated(interpolate, position)]
    position: Vec3,
}

#[net_entity]
impl Crate {
    #[collider]
    fn shape(&self) -> Collider {
        Collider::cuboid(Vec3::ONE).layer("crates")
    }

    #[rigid_body]
    fn body(&self) -> RigidBody {
        RigidBody::new().lock_rotation(true)
    }
}

/// Each tick of two seconds' walk, past a crate in the open lane.
fn stroll(character: &Character, position: Vec3, walk: Vec2) -> Vec<Movement> {
    let mut sim = Sim::new(Course {}, 0, Link::perfect());
    sim.server.with_server(|_, cx| {
        cx.spawn(Crate {
            position: vec3(4.0, 0.5, OPEN),
        })
    });
    let mut walker = Walker {
        position,
        rise: 0.0,
    };
    let input = Controls { walk, jump: false };
    (0..120)
        .map(|_| walker.advance(sim.server.world(), character, &input))
        .collect()
}

fn end_of_lane(character: &Character, lane: f32) -> Vec3 {
    stroll(character, vec3(0.0, 0.01, lane), Vec2::X)
        .pop()
        .unwrap()
        .position
}

#[test]
fn flat_ground_is_crossed_at_full_speed_in_every_direction() {
    for turn in 0..24 {
        let walk = Vec2::from_angle(turn as f32 * 0.27) * 0.8;
        let mut last = vec3(-10.0, 0.0, 0.0);
        for step in stroll(&Character::new(figure()), last, walk) {
            let moved = (step.position - last) * 60.0 / SPEED;
            assert!(
                vec2(moved.x, moved.z).distance(walk) < 0.02,
                "{moved} for {walk}"
            );
            assert!(
                step.is_grounded && (0.0..0.02).contains(&step.position.y),
                "{step:?}"
            );
            last = step.position;
        }
    }
}

#[test]
fn a_wall_stops_a_character_and_lets_it_slide() {
    let steps = stroll(
        &Character::new(figure()),
        vec3(-19.0, 0.01, 0.0),
        vec2(-0.7, 0.7),
    );
    assert!(
        steps
            .iter()
            .all(|step| step.is_grounded && step.position.x > -19.6)
    );
    let end = steps.last().unwrap();
    assert!(
        end.position.distance(vec3(-19.59, 0.01, 7.0)) < 0.05,
        "{end:?}"
    );
    let wall = end.hits.iter().find(|hit| hit.layer() == "walls").unwrap();
    assert!(wall.normal.distance(Vec3::X) < 0.01);
}

#[test]
fn it_climbs_steps_and_slopes_up_to_its_limits() {
    let usual = Character::new(figure());
    for (character, lane, height) in [
        (usual.clone(), STAIRS, 2.0),
        (usual.clone().step_height(0.0), STAIRS, 0.0),
        (usual.clone(), LEDGE, 0.0),
        (usual.clone().step_height(0.7), LEDGE, 0.6),
        (usual.clone(), RAMP, 2.0),
        (usual.clone(), MESH, 2.0),
        (usual.clone().max_slope(0.3).step_height(0.0), RAMP, 0.0),
        (usual.clone(), CLIFF, 0.0),
    ] {
        let end = end_of_lane(&character, lane);
        assert!((end.y - height).abs() < 0.05, "{end} for {character:?}");
        assert_eq!(end.x > 6.0, height > 0.0, "{end} for {character:?}");
    }
}

#[test]
fn stairs_are_climbed_at_any_pace_and_angle_by_any_shape() {
    let shapes = [
        Collider::cuboid(vec3(0.8, 1.8, 0.8)),
        Collider::cylinder(0.4, 1.8),
    ];
    let shapes = shapes.map(|shape| shape.offset(Vec3::Y * 0.9));
    for shape in shapes.into_iter().chain([figure()]) {
        for walk in [vec2(0.12, 0.0), vec2(0.3, 0.2), vec2(1.4, -0.1)] {
            let start = vec3(1.55, 0.01, STAIRS);
            let steps = stroll(&Character::new(shape.clone()), start, walk);
            let moved = steps.last().unwrap().position - start;
            assert!(
                steps.iter().all(|step| step.is_grounded),
                "{walk}, {shape:?}"
            );
            assert!(
                moved.x > walk.x * SPEED * 2.0 * 0.85,
                "{moved} for {walk}, {shape:?}"
            );
        }
    }
}

#[test]
fn a_vast_floor_or_one_of_many_pieces_is_as_smooth_as_a_small_one() {
    let corners = [
        vec3(-500.0, 0.0, -500.0),
        vec3(500.0, 0.0, -500.0),
        vec3(0.0, 0.0, 500.0),
    ];
    let tile = |i: i32| vec3((i % 40 - 20) as f32, -0.5, (i / 40 - 20) as f32);
    let vertices: Vec<_> = (0..1600).map(|i| tile(i).with_y(0.0)).collect();
    let squares = (0..1560).filter(|i| i % 40 != 39);
    let triangles: Vec<_> = squares
        .flat_map(|i| [[i, i + 40, i + 1], [i + 1, i + 40, i + 41]])
        .collect();
    let slab = Collider::cuboid(vec3(1000.0, 1.0, 1000.0)).offset(Vec3::Y * -0.5);
    let floors = [
        vec![slab.rotation(Quat::from_rotation_y(0.7))],
        vec![Collider::mesh(&corners, &[[0, 1, 2]]).unwrap()],
        vec![Collider::mesh(&vertices, &triangles).unwrap()],
        (0..1600)
            .map(|i| Collider::cuboid(Vec3::ONE).offset(tile(i)))
            .collect(),
    ];
    let character = Character::new(figure()).passes_through(["default", "walls", "curtain"]);
    for (index, floor) in floors.into_iter().enumerate() {
        let mut sim = Sim::new(Course {}, 0, Link::perfect());
        for piece in floor {
            sim.server
                .with_server(|_, cx| cx.add_static(piece.layer("trial")));
        }
        let mut walker = Walker::default();
        for tick in 0..600 {
            let (walk, last) = (Vec2::from_angle(tick as f32 * 0.011), walker.position);
            let step = walker.advance(
                sim.server.world(),
                &character,
                &Controls { walk, jump: false },
            );
            let moved = (step.position - last) * 60.0 / SPEED;
            assert!(
                vec2(moved.x, moved.z).distance(walk) < 0.05,
                "{moved} on floor {index}"
            );
            assert!(
                step.is_grounded && step.position.y.abs() < 0.02,
                "{step:?} on floor {index}"
            );
        }
    }
}

#[test]
fn a_wanderer_never_ends_up_inside_the_level() {
    let sim = Sim::new(Course {}, 0, Link::perfect());
    let (world, character) = (sim.server.world(), Character::new(figure()));
    for lane in [STAIRS, LEDGE, RAMP, CLIFF, MESH, CURTAIN] {
        let mut walker = Walker {
            position: vec3(0.0, 0.01, lane),
            rise: 0.0,
        };
        for tick in 0..1500 {
            let heading = (tick / 25) as f32 * 2.4 + lane;
            let walk = (Vec2::from_angle(heading) + Vec2::X * 0.3) * 1.5;
            let step = walker.advance(
                world,
                &character,
                &Controls {
                    walk,
                    jump: tick % 170 == 169,
                },
            );
            assert_eq!(world.overlap(&figure(), step.position), [], "{step:?}");
            assert!(walker.rise > -15.0, "it hangs without standing: {step:?}");
        }
    }
}

#[test]
fn it_stands_on_a_gentle_slope_and_slides_off_a_steep_one() {
    let character = Character::new(figure());
    let gentle = stroll(&character, vec3(4.0, 1.1, RAMP), Vec2::ZERO)
        .pop()
        .unwrap();
    assert!(
        gentle.is_grounded && (gentle.position.x - 4.0).abs() < 0.02,
        "{gentle:?}"
    );
    let steep = stroll(&character, vec3(2.5, 1.6, CLIFF), Vec2::ZERO);
    assert!(
        steep
            .iter()
            .all(|step| !step.is_grounded || step.position.y < 0.1)
    );
    assert!(steep.last().unwrap().is_grounded);
}

#[test]
fn snapping_keeps_it_on_the_ground_downhill() {
    let airborne = |character: Character, lane| {
        let steps = stroll(&character, vec3(8.0, 2.01, lane), -Vec2::X);
        steps.iter().filter(|step| !step.is_grounded).count()
    };
    for lane in [RAMP, MESH, STAIRS] {
        assert_eq!(
            airborne(Character::new(figure()), lane),
            0,
            "in lane {lane}"
        );
        assert!(airborne(Character::new(figure()).snap_to_ground(0.0), lane) > 10);
    }
}

#[test]
fn layers_say_what_blocks_it() {
    let usual = Character::new(figure());
    assert!(end_of_lane(&usual, OPEN).x > 9.9);
    assert!(end_of_lane(&usual.clone().blocked_by(["doors"]), OPEN).x > 9.9);
    assert!(end_of_lane(&usual.clone().blocked_by(["crates"]), OPEN).x < 3.1);
    assert!(end_of_lane(&usual, CURTAIN).x < 1.6);
    assert!(end_of_lane(&usual.passes_through(["curtain"]), CURTAIN).x > 9.9);
}

#[test]
fn up_may_be_any_axis() {
    let sim = Sim::new(Course {}, 0, Link::perfect());
    let fly = Character::new(Collider::ball(0.5));
    let land = |fly| {
        sim.server
            .world()
            .move_character(fly, vec3(-10.0, 5.0, -15.0), Vec3::Z * -9.0)
    };
    assert!(!land(&fly).is_grounded);
    assert!(land(&fly.clone().up(Vec3::Z)).is_grounded);
}

#[test]
fn a_clean_link_gives_no_corrections_among_walls_steps_crates_and_other_players() {
    let link = Link::perfect().round_trip(Duration::from_millis(150));
    let mut sim = Sim::new(Course {}, 3, link);
    let starts = [STAIRS, OPEN, MESH].map(|lane| vec3(0.0, 0.01, lane));
    let peers = [0, 1, 2].map(|client| sim.peer(client));
    let crate_id = sim.server.with_server(|_, cx| {
        for (peer, position) in peers.into_iter().zip(starts) {
            cx.spawn_for(
                peer,
                Walker {
                    position,
                    rise: 0.0,
                },
            );
        }
        cx.spawn(Crate {
            position: vec3(4.0, 0.5, OPEN),
        })
    });
    sim.run(SECOND);

    let (mut highest, mut farthest) = (0.0_f32, 0.0_f32);
    for leg in 0..12 {
        for (index, client) in sim.clients.iter_mut().enumerate() {
            let walk = Vec2::from_angle((leg / 2 * (index + 2)) as f32 * 1.1);
            client.set_input(Controls {
                walk,
                jump: leg % 4 == 3,
            });
        }
        sim.run(SECOND * 5 / 2);
        for (_, walker) in sim.server.view::<Walker>() {
            highest = highest.max(walker.position.y);
            farthest = farthest.max(walker.position.abs().max_element());
        }
    }
    assert!(
        highest > 2.0 && (19.5..19.6).contains(&farthest),
        "{highest}, {farthest}"
    );
    assert!(
        sim.server.get(crate_id.unwrap()).unwrap().position.x > 10.0,
        "the crate was pushed"
    );
    for client in &sim.clients {
        assert_eq!(client.stats().unwrap().corrections, 0);
    }
}
