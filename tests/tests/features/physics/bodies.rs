//! The server simulates rigid bodies, and they cost nothing while they sleep.

use std::{
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    time::Duration,
};

use tickwire::{
    glam::vec3,
    physics::{Collider, MAX_MAGNITUDE, RigidBody, StaticId},
    prelude::*,
    testing::Sim,
};

const SECOND: Duration = Duration::from_secs(1);

#[net_game(schema = "bodies.toml")]
#[derive(Default)]
struct Yard {
    floor: Option<StaticId>,
}

#[net_game]
impl Yard {
    #[on(spawn)]
    fn build(&mut self, cx: &mut Cx<Self>) {
        let floor = Collider::cuboid(vec3(200.0, 1.0, 200.0)).offset(Vec3::Y * -0.5);
        self.floor = Some(cx.add_static(floor.layer("floor")));
    }
}

#[net_entity]
#[derive(Default)]
struct Crate {
    #[replicated(codec = codecs::Position, interpolate, position)]
    position: Vec3,
    #[replicated(interpolate, rotation)]
    rotation: Quat,
    settings: RigidBody,
    /// A unit cube, unless this says otherwise.
    shape: Option<Collider>,
    on_spawn: Option<fn(&mut Crate, &mut ServerCx<Crate>)>,
    reads: AtomicU32,
    is_cursed: bool,
    has_cursed_body: bool,
}

#[net_entity]
impl Crate {
    #[on(spawn)]
    fn arrive(&mut self, cx: &mut ServerCx<Self>) {
        if let Some(hook) = self.on_spawn {
            hook(self, cx);
        }
    }

    #[collider]
    fn shape(&self) -> Collider {
        assert!(!self.is_cursed);
        self.reads.fetch_add(1, Relaxed);
        (self.shape.clone()).unwrap_or(Collider::cuboid(Vec3::ONE).layer("crates"))
    }

    #[rigid_body]
    fn body(&self) -> RigidBody {
        assert!(!self.has_cursed_body);
        self.settings
    }
}

impl Crate {
    fn at(x: f32, y: f32, z: f32) -> Self {
        Self {
            position: vec3(x, y, z),
            ..Self::default()
        }
    }

    fn with(self, settings: RigidBody) -> Self {
        Self { settings, ..self }
    }

    fn shaped(self, shape: Collider) -> Self {
        let shape = Some(shape);
        Self { shape, ..self }
    }
}

/// A slab that the game moves, either whole or by the offset of its collider.
#[net_entity]
#[derive(Default)]
struct Pusher {
    #[replicated(position)]
    position: Vec3,
    #[replicated]
    extension: f32,
}

#[net_entity]
impl Pusher {
    #[collider]
    fn slab(&self) -> Collider {
        Collider::cuboid(vec3(0.2, 2.0, 2.0)).offset(vec3(self.extension, 1.0, 0.0))
    }
}

struct Scene(Sim<Yard>);

impl Scene {
    fn new() -> Self {
        Self(Sim::new(Yard::default(), 0, Link::perfect()))
    }

    fn serve<R>(&mut self, script: impl FnOnce(&mut ServerCx<Yard>) -> R) -> R {
        self.0.server.with_server(|_, cx| script(cx)).unwrap()
    }

    fn spawn<T: tickwire::Entity<Game = Yard>>(&mut self, entity: T) -> Id<T> {
        self.serve(|cx| cx.spawn(entity))
    }

    fn edit<T: tickwire::Entity<Game = Yard>>(&mut self, id: Id<T>, edit: impl FnOnce(&mut T)) {
        self.0.server.with(id, |entity, _| edit(entity)).unwrap();
    }

    fn get(&self, id: Id<Crate>) -> &Crate {
        self.0.server.get(id).unwrap()
    }

    /// Runs until every crate sleeps, and for long enough to notice what has just changed.
    fn settle(&mut self) {
        self.0.run(SECOND / 10);
        self.0.run_until(|sim| {
            let all_sleep =
                |cx: &ServerCx<Yard>| cx.ids::<Crate>().iter().all(|&id| cx.is_asleep(id));
            sim.server.with_server(|_, cx| all_sleep(cx)).unwrap()
        });
    }

    #[track_caller]
    fn assert_rests_at(&mut self, id: Id<Crate>, position: Vec3) {
        self.settle();
        assert_near(self.get(id).position, position);
    }
}

#[track_caller]
fn assert_near(actual: Vec3, expected: Vec3) {
    assert!(
        actual.distance(expected) < 0.1,
        "{actual} is not {expected}"
    );
}

fn weightless() -> RigidBody {
    RigidBody::new().gravity_scale(0.0)
}

#[test]
fn tumbling_bodies_converge_on_a_bad_link_and_then_cost_nothing() {
    let mut scene = Scene(Sim::new(Yard::default(), 2, Link::bad()));
    let spin = RigidBody::new().angular_velocity(vec3(1.0, 2.0, 3.0));
    let ids: Vec<_> = (0..12)
        .map(|i| scene.spawn(Crate::at((i % 3) as f32 * 0.7, 1.0 + i as f32 * 2.0, 0.0).with(spin)))
        .collect();
    scene.settle();
    scene.0.converge();
    scene.0.run(SECOND * 2);
    for &id in &ids {
        let (truth, seen) = (scene.get(id), scene.0.clients[1].get(id).unwrap());
        assert!((0.45..4.0).contains(&truth.position.y));
        assert!(truth.position.distance(seen.position) < 0.01);
        assert!(
            truth.rotation != Quat::IDENTITY && truth.rotation.abs_diff_eq(seen.rotation, 0.01)
        );
    }

    let costs = |scene: &Scene| {
        let stats = scene.0.server.peer_stats(scene.0.peer(0)).unwrap();
        let reads: u32 = ids
            .iter()
            .map(|&id| scene.get(id).reads.load(Relaxed))
            .sum();
        (stats.state_bits, reads)
    };
    let asleep = costs(&scene);
    scene.0.run(SECOND * 5);
    assert_eq!(costs(&scene), asleep);

    scene.serve(|cx| cx.apply_impulse(ids[0], Vec3::Y * 5.0));
    scene.0.run(SECOND);
    assert!(costs(&scene).0 > asleep.0);
}

#[test]
fn a_body_sleeps_while_the_game_touches_it_and_rebuilds_its_hull() {
    let mut scene = Scene::new();
    let hull = || Collider::convex_hull(&[Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::Z]).unwrap();
    let id = scene.spawn(Crate::at(0.0, 1.0, 0.0).shaped(hull()));
    for _ in 0..200 {
        scene.edit(id, |it| it.shape = Some(hull()));
        scene.0.step();
    }
    assert!(scene.serve(|cx| cx.is_asleep(id)));
}

#[test]
fn a_body_is_hit_and_pushed_on_the_tick_that_it_spawns() {
    let mut scene = Scene::new();
    let settings = weightless().mass(4.0).velocity(Vec3::Z);
    let id = scene.serve(|cx| {
        let id = cx.spawn(Crate::at(5.0, 9.0, 0.0).with(settings));
        assert_eq!((cx.velocity(id), cx.is_asleep(id)), (Some(Vec3::Z), false));
        let hit = cx.raycast(Vec3::Y * 9.0, Vec3::X, 10.0).unwrap();
        cx.apply_impulse(hit.entity::<Crate>().unwrap(), Vec3::X * 8.0);
        assert_near(cx.velocity(id).unwrap(), vec3(2.0, 0.0, 1.0));
        id
    });
    scene.0.run(SECOND);
    assert_near(scene.get(id).position, vec3(7.0, 9.0, 1.0));
}

#[test]
fn a_body_controls_itself_in_its_spawn_hook_and_before_it() {
    let mut scene = Scene::new();
    let id = scene.serve(|cx| {
        let id = cx.spawn(Crate {
            on_spawn: Some(|this, cx| {
                cx.apply_impulse(cx.id(), Vec3::X);
                assert_eq!(cx.velocity(cx.id()), Some(Vec3::X));
                this.settings = weightless().velocity(Vec3::Y);
                this.position.y = 20.0;
            }),
            ..Crate::default()
        });
        cx.with(id, |_, cx| cx.apply_impulse(cx.id(), Vec3::Z))
            .unwrap();
        id
    });
    scene.0.run(SECOND);
    assert_near(scene.get(id).position, vec3(1.0, 21.0, 1.0));
}

#[test]
fn mass_comes_from_the_body_or_from_density() {
    let mut scene = Scene::new();
    let cube = Collider::cuboid(Vec3::splat(2.0));
    for (shape, settings, mass) in [
        (cube.clone(), weightless(), 8.0),
        (cube.clone().density(5.0), weightless(), 40.0),
        (cube.clone().density(5.0), weightless().mass(2.0), 2.0),
        (cube.density(0.0), weightless().mass(2.0), 2.0),
        (Collider::ball(0.0), weightless(), 1.0),
    ] {
        let id = scene.spawn(Crate::at(0.0, 9.0, 0.0).shaped(shape).with(settings));
        scene.serve(|cx| cx.apply_impulse(id, Vec3::X * mass));
        scene.0.step();
        assert_near(scene.serve(|cx| cx.velocity(id)).unwrap(), Vec3::X);
        scene.serve(|cx| cx.despawn(id));
    }
}

#[test]
fn an_impulse_off_centre_turns_a_body_unless_it_is_locked() {
    for is_locked in [false, true] {
        let mut scene = Scene::new();
        let id = scene.spawn(Crate::at(0.0, 9.0, 0.0).with(weightless().lock_rotation(is_locked)));
        scene.serve(|cx| cx.apply_impulse_at(id, Vec3::X, vec3(0.0, 9.5, 0.0)));
        scene.0.run(SECOND / 4);
        let spin = if is_locked {
            Vec3::ZERO
        } else {
            Vec3::Z * -3.0
        };
        assert_near(scene.serve(|cx| cx.angular_velocity(id)).unwrap(), spin);
        assert_eq!(scene.get(id).rotation == Quat::IDENTITY, is_locked);
    }
}

#[test]
fn damping_slows_a_body() {
    let mut scene = Scene::new();
    let settings = weightless().linear_damping(1.0).angular_damping(2.0);
    let id = scene.spawn(Crate::at(0.0, 9.0, 0.0).with(settings));
    scene.serve(|cx| {
        cx.set_velocity(id, Vec3::X * 5.0);
        cx.set_angular_velocity(id, Vec3::Y * 5.0);
    });
    scene.0.run(SECOND);
    let left = |rate: f32| 5.0 * (-rate).exp();
    assert_near(
        scene.serve(|cx| cx.velocity(id)).unwrap(),
        Vec3::X * left(1.0),
    );
    assert_near(
        scene.serve(|cx| cx.angular_velocity(id)).unwrap(),
        Vec3::Y * left(2.0),
    );
}

#[test]
fn friction_stops_a_body_and_restitution_bounces_it() {
    let mut scene = Scene::new();
    let slide = RigidBody::new().velocity(Vec3::X * 5.0).lock_rotation(true);
    let cube = |friction| Collider::cuboid(Vec3::ONE).friction(friction);
    let icy = scene.spawn(Crate::at(0.0, 0.5, 0.0).shaped(cube(0.0)).with(slide));
    let rough = scene.spawn(Crate::at(0.0, 0.5, 5.0).shaped(cube(1.0)).with(slide));
    let ball = scene.spawn(Crate::at(0.0, 5.4, 10.0).shaped(Collider::ball(0.5).restitution(0.8)));
    scene.0.run(SECOND * 9 / 5);
    assert!(scene.get(icy).position.x > scene.get(rough).position.x + 2.0);
    assert!(scene.get(ball).position.y > 3.0);
}

#[test]
fn a_fast_body_stops_at_an_entity_unless_its_ccd_is_turned_off() {
    let shot = weightless().velocity(Vec3::X * 300.0);
    for (shot, is_stopped) in [
        (shot, true),
        (shot.ccd(true), true),
        (shot.ccd(false), false),
    ] {
        let mut scene = Scene::new();
        scene.spawn(Pusher::default());
        let id = scene.spawn(
            Crate::at(-12.5, 1.0, 0.0)
                .shaped(Collider::ball(0.05))
                .with(shot),
        );
        scene.0.run(SECOND / 4);
        assert_eq!(scene.get(id).position.x < 0.0, is_stopped, "{shot:?}");
    }
}

#[test]
fn a_body_with_ccd_hits_another_fast_one() {
    let mut scene = Scene::new();
    let plate = Collider::cuboid(vec3(0.05, 4.0, 4.0));
    let thrown = weightless().velocity(Vec3::Z * 10.0).lock_rotation(true);
    scene.spawn(Crate::at(0.0, 5.0, 0.0).shaped(plate).with(thrown));
    let shot = weightless().velocity(Vec3::X * 300.0).ccd(true);
    let bullet = Crate::at(-12.5, 5.0, 0.0).shaped(Collider::ball(0.05));
    let id = scene.spawn(bullet.with(shot));
    scene.0.run(SECOND / 10);
    assert!(scene.get(id).position.x < 1.0);
}

#[test]
fn a_slow_body_with_ccd_stops_a_fast_one_and_lets_none_through_its_neighbours() {
    for (z, is_walled) in [(0.0, false), (3.0, true)] {
        let mut scene = Scene::new();
        let drifting = weightless().mass(1000.0).velocity(Vec3::Y * 0.1).ccd(true);
        scene.spawn(Crate::at(0.0, 1.0, z).with(drifting));
        if is_walled {
            scene.spawn(Pusher::default());
        }
        let shot = Crate::at(-12.5, 1.0, 0.0).shaped(Collider::ball(0.05));
        let id = scene.spawn(shot.with(weightless().velocity(Vec3::X * 300.0)));
        scene.0.run(SECOND / 4);
        assert!(scene.get(id).position.x < 0.0, "{z}");
    }
}

#[test]
fn a_collider_method_that_panics_gives_no_shape_and_stops_nobody() {
    let mut sim = Sim::dedicated(Yard::default(), Config::default().contain_panics(true));
    sim.join(Link::perfect());
    let mut scene = Scene(sim);
    let falling = scene.spawn(Crate::at(0.0, 3.0, 0.0));
    scene.spawn(Crate {
        is_cursed: true,
        ..Crate::at(5.0, 0.5, 0.0).with(weightless())
    });
    scene.assert_rests_at(falling, vec3(0.0, 0.5, 0.0));
    let hit = scene.serve(|cx| cx.raycast(vec3(9.0, 0.5, 0.0), Vec3::NEG_X, 20.0));
    assert_eq!(hit.unwrap().entity(), Some(falling));
    assert_ne!(scene.0.server.world().handler_panics(), 0);
}

#[test]
fn a_body_method_that_stops_panicking_leaves_no_ghost_behind() {
    let mut sim = Sim::dedicated(Yard::default(), Config::default().contain_panics(true));
    sim.join(Link::perfect());
    let mut scene = Scene(sim);
    let falling = scene.spawn(Crate::at(0.0, 9.0, 0.0));
    let cursed = scene.spawn(Crate {
        has_cursed_body: true,
        ..Crate::at(0.0, 2.0, 0.0)
    });
    scene.0.run(SECOND / 10);
    scene.edit(cursed, |it| {
        (it.has_cursed_body, it.position.x) = (false, 5.0)
    });
    scene.assert_rests_at(falling, vec3(0.0, 0.5, 0.0));
}

#[test]
fn an_unlimited_mass_is_the_greatest() {
    let mut scene = Scene::new();
    for mass in [f32::MAX, f32::INFINITY] {
        let id = scene.spawn(Crate::at(0.0, 5.0, 0.0).with(weightless().mass(mass)));
        let velocity = scene.serve(|cx| {
            cx.apply_impulse(id, Vec3::X * MAX_MAGNITUDE);
            cx.velocity(id)
        });
        assert_near(velocity.unwrap(), Vec3::X);
    }
}

#[test]
fn new_gravity_or_a_new_scale_wakes_a_body() {
    let mut scene = Scene::new();
    let id = scene.spawn(Crate::at(0.0, 0.5, 0.0));
    scene.settle();
    scene.serve(|cx| cx.set_gravity(Vec3::Y * 2.0));
    scene.0.run(SECOND);
    assert_near(scene.get(id).position, Vec3::Y * 1.5);
    scene.edit(id, |it| it.settings = it.settings.gravity_scale(-3.0));
    scene.assert_rests_at(id, Vec3::Y * 0.5);
}

#[test]
fn a_body_falls_when_its_support_moves_shrinks_or_goes() {
    let mut scene = Scene::new();
    let upright = RigidBody::new().lock_rotation(true);
    let [low, middle, top] =
        [0.5, 1.5, 2.5].map(|y| scene.spawn(Crate::at(0.0, y, 0.0).with(upright)));
    scene.assert_rests_at(top, Vec3::Y * 2.5);

    scene.edit(low, |it| it.position = vec3(8.0, 3.0, 0.0));
    scene.assert_rests_at(low, vec3(8.0, 0.5, 0.0));
    scene.assert_rests_at(top, Vec3::Y * 1.5);

    scene.edit(middle, |it| {
        it.shape = Some(Collider::cuboid(vec3(1.0, 0.5, 1.0)))
    });
    scene.assert_rests_at(top, Vec3::Y);

    scene.serve(|cx| cx.despawn(middle));
    assert_eq!(scene.serve(|cx| cx.velocity(middle)), None);
    scene.assert_rests_at(top, Vec3::Y * 0.5);

    let vertices = [
        vec3(-50.0, -3.0, -50.0),
        vec3(50.0, -3.0, -50.0),
        vec3(0.0, -3.0, 50.0),
    ];
    scene.0.server.with_server(|yard, cx| {
        cx.add_static(Collider::mesh(&vertices, &[[0, 1, 2]]).unwrap());
        cx.remove_static(yard.floor.unwrap())
    });
    scene.assert_rests_at(top, Vec3::Y * -2.5);
}

#[test]
fn an_entity_with_no_body_pushes_bodies_and_is_not_pushed() {
    let moves: [fn(&mut Pusher); 2] = [|it| it.position.x += 0.05, |it| it.extension += 0.05];
    for advance in moves {
        let mut scene = Scene::new();
        let pusher = scene.spawn(Pusher::default());
        scene.0.run(SECOND);
        let id = scene.spawn(Crate::at(2.0, 0.5, 0.0));
        scene.settle();
        for _ in 0..100 {
            scene.edit(pusher, advance);
            scene.0.step();
        }
        assert_near(scene.serve(|cx| cx.velocity(id)).unwrap(), Vec3::X * 3.0);
        scene.settle();
        assert!((5.55..7.0).contains(&scene.get(id).position.x));
    }
}

#[test]
fn an_entity_that_teleports_or_despawns_flings_nothing_and_holds_nothing_up() {
    for is_teleport in [true, false] {
        let mut scene = Scene::new();
        let pusher = scene.spawn(Pusher::default());
        let id = scene.spawn(Crate::at(0.0, 2.5, 0.0));
        scene.assert_rests_at(id, Vec3::Y * 2.5);
        if is_teleport {
            scene.edit(pusher, |it| it.position.y = 30.0);
        } else {
            scene.serve(|cx| cx.despawn(pusher));
        }
        scene.0.run(SECOND);
        assert_near(scene.get(id).position, Vec3::Y * 0.5);
    }
}

#[test]
fn layers_that_do_not_collide_pass_through_each_other() {
    let mut scene = Scene::new();
    scene.serve(|cx| cx.set_layers_collide("crates", "crates", false));
    let [_, upper] = [0.5, 2.0].map(|y| scene.spawn(Crate::at(0.0, y, 0.0)));
    scene.assert_rests_at(upper, Vec3::Y * 0.5);

    scene.serve(|cx| cx.set_layers_collide("crates", "crates", true));
    scene.edit(upper, |it| it.position.y = 2.0);
    scene.assert_rests_at(upper, Vec3::Y * 1.5);

    scene.serve(|cx| cx.set_layers_collide("floor", "crates", false));
    scene.0.run(SECOND);
    assert!(scene.get(upper).position.y < -2.0);
}

#[test]
fn nonsense_leaves_a_body_as_it_is() {
    let mut scene = Scene::new();
    let pusher = scene.spawn(Pusher::default());
    let id = scene.spawn(Crate::at(5.0, 0.5, 0.0));
    for bad in [Vec3::NAN, Vec3::INFINITY, Vec3::splat(1e30)] {
        scene.serve(|cx| {
            cx.apply_impulse(id, bad);
            cx.apply_impulse_at(id, Vec3::X, bad);
            cx.set_velocity(id, bad);
            cx.set_angular_velocity(id, bad);
            cx.set_gravity(bad);
            cx.apply_impulse(pusher, Vec3::X);
            assert_eq!((cx.velocity(pusher), cx.is_asleep(pusher)), (None, false));
        });
        scene.edit(id, |it| it.position = bad);
        scene.edit(pusher, |it| it.position = bad);
        scene.assert_rests_at(id, vec3(5.0, 0.5, 0.0));
    }
}

#[test]
fn a_fast_body_stops_at_a_thin_piece_of_the_level() {
    let corners = [vec3(0.0, -9.0, -9.0), vec3(0.0, -9.0, 9.0), Vec3::Y * 9.0];
    let sheet = Collider::mesh(&corners, &[[0, 1, 2]]).unwrap();
    for wall in [sheet, Collider::cuboid(vec3(0.05, 9.0, 9.0))] {
        let mut scene = Scene::new();
        scene.serve(|cx| cx.add_static(wall));
        let sides = [-1.0, 1.0].map(|side| {
            let shot = weightless().velocity(Vec3::X * side * -300.0);
            let bullet = Crate::at(side * 12.5, 2.0 + side, 0.0).shaped(Collider::ball(0.05));
            (side, scene.spawn(bullet.with(shot)))
        });
        scene.0.run(SECOND / 4);
        assert!(
            sides
                .iter()
                .all(|&(side, id)| scene.get(id).position.x * side > 0.0)
        );
    }
}

#[test]
fn a_collider_that_appears_in_a_sleeping_body_moves_it() {
    for is_static in [false, true] {
        let mut scene = Scene::new();
        let id = scene.spawn(Crate::at(0.4, 0.5, 0.0));
        scene.settle();
        if is_static {
            scene.serve(|cx| cx.add_static(Pusher::default().slab()));
        } else {
            scene.spawn(Pusher::default());
        }
        scene.assert_rests_at(id, vec3(0.6, 0.5, 0.0));
    }
}

#[test]
fn the_largest_numbers_allowed_harm_no_other_body() {
    let mut scene = Scene::new();
    let bystander = scene.spawn(Crate::at(-50.0, 0.5, 50.0));
    let most = Vec3::splat(MAX_MAGNITUDE);
    let ids = [1e-30, 1e-3, 1.0, MAX_MAGNITUDE].map(|mass| {
        scene.spawn(Crate::at(0.0, 0.5, 0.0).with(RigidBody::new().mass(mass).ccd(true)))
    });
    for _ in 0..30 {
        for id in ids {
            scene.serve(|cx| {
                cx.apply_impulse_at(id, most, most.with_x(0.0));
                cx.set_angular_velocity(ids[2], most);
            });
        }
        scene.0.step();
    }
    for id in ids {
        let body = scene.get(id);
        assert!(body.position.is_finite() && body.rotation.is_finite());
    }
    assert_near(scene.get(bystander).position, vec3(-50.0, 0.5, 50.0));
}
