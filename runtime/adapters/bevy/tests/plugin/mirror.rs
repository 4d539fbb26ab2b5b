use bevy::prelude::*;
use tickwire_bevy::prelude::*;

use crate::{Play, game::*};

#[derive(Component)]
struct Named;

fn prop(x: f32) -> Prop {
    Prop {
        body: NetTransform::at(NetVec3::X * x),
    }
}

#[test]
fn each_entity_has_its_copy_its_parts_its_owner_and_a_transform_if_it_has_a_place() {
    let mut play = Play::new();
    let (hero, peer) = (
        play.net().mine::<Hero>().unwrap(),
        play.net().local_peer().unwrap(),
    );
    let (note, prop) = play.serve(|cx| {
        (
            cx.spawn(Note {
                text: "hi".into(),
                about: None,
            }),
            cx.spawn(prop(3.0)),
        )
    });
    assert_eq!(
        (
            &*play.get::<Net<Note>>(note).unwrap().text,
            play.get::<Transform>(note)
        ),
        ("hi", None)
    );
    assert_eq!(play.get(prop), Some(&Transform::from_xyz(3.0, 0.0, 0.0)));
    assert_eq!(
        (play.get(hero), play.get(hero), play.get(hero)),
        (
            Some(&NetId(hero.into())),
            Some(&NetOwner(peer)),
            Some(&Mine)
        )
    );
    let part = play.get::<Net<Health>>(hero).unwrap().id();
    assert!(play.net().get(part).is_some());
    assert_eq!(
        (
            play.count::<With<Net<Yard>>>(),
            play.count::<With<Net<NetTransform>>>()
        ),
        (1, 2)
    );

    play.serve(|cx| cx.give_ownership(prop, peer));
    assert_eq!(play.count::<With<Mine>>(), 2);
    play.serve(|cx| (cx.take_ownership(prop), cx.despawn(note)));
    assert_eq!(
        (
            play.get::<NetOwner>(prop),
            play.get::<Mine>(prop),
            play.find(note)
        ),
        (None, None, None)
    );
    assert_eq!(play.count::<With<NetId>>(), 3);
}

#[test]
fn change_detection_fires_only_for_what_has_another_value() {
    type AnyChange = Or<(
        Changed<Net<Hero>>,
        Changed<Net<Prop>>,
        Changed<Net<Yard>>,
        Changed<NetId>,
        Changed<NetOwner>,
        Changed<Mine>,
    )>;
    type Moved = Or<(Changed<Transform>, Changed<Net<NetTransform>>)>;
    let mut play = Play::new();
    let (hero, prop) = (
        play.net().mine::<Hero>().unwrap(),
        play.serve(|cx| cx.spawn(prop(1.0))),
    );
    play.watch::<AnyChange>();
    play.watch::<Moved>();
    play.watch::<Changed<Net<Health>>>();
    let found = |play: &mut Play| {
        [
            play.found::<AnyChange>(),
            play.found::<Moved>(),
            play.found::<Changed<Net<Health>>>(),
        ]
    };

    // The hero's step runs on every tick, and writes what was there.
    play.serve(|cx| cx.with(prop, |it, _| it.body.position.x = 1.0))
        .unwrap();
    assert_eq!(found(&mut play), [0, 0, 0]);
    play.serve(|cx| cx.with(hero, |it, _| it.health.points = 9))
        .unwrap();
    assert_eq!(
        (
            found(&mut play),
            play.get::<Net<Hero>>(hero).unwrap().health.points
        ),
        ([1, 0, 1], 9)
    );
    play.net().set_input(Controls {
        walk: NetVec2::X,
        ..default()
    });
    play.run(10);
    assert!(matches!(found(&mut play), [8..=10, 8..=10, 0]));
}

#[test]
fn a_transform_is_the_interpolated_one_on_every_frame_and_keeps_its_scale() {
    let mut play = Play::new();
    let id = play.serve(|cx| cx.spawn(prop(0.0)));
    let entity = play.find(id).unwrap();
    play.app
        .world_mut()
        .get_mut::<Transform>(entity)
        .unwrap()
        .scale = Vec3::splat(2.0);
    let mut places = Vec::new();
    for _ in 0..60 {
        play.sim
            .server
            .with(id, |it, _| it.body.position.x += 0.1)
            .unwrap();
        play.run(1);
        let drawn = play.net().get(id).unwrap().body.position.to_bevy();
        assert_eq!(
            play.get(id),
            Some(&Transform::from_translation(drawn).with_scale(Vec3::splat(2.0)))
        );
        places.push(drawn.x);
    }
    assert!(places[30..].is_sorted_by(|a, b| a < b), "{places:?}");
}

/// A prop at 10, a note under it, and under that a prop at 11. Then the first turns and goes to 20.
fn rig(play: &mut Play) -> [Vec3; 2] {
    let (root, middle, leaf) = play.serve(|cx| {
        let root = cx.spawn(prop(10.0));
        let middle = cx.spawn_child(root, Note::default());
        (root, middle, cx.spawn_child(middle, prop(11.0)))
    });
    assert_eq!(
        play.get::<ChildOf>(leaf).map(ChildOf::parent),
        play.find(middle)
    );
    assert_eq!(
        play.get::<ChildOf>(middle).map(ChildOf::parent),
        play.find(root)
    );
    let before = play.get::<GlobalTransform>(leaf).unwrap().translation();
    let turned = NetTransform {
        rotation: NetQuat::from_rotation_z(std::f32::consts::PI),
        ..prop(20.0).body
    };
    play.serve(|cx| cx.with(root, |it, _| it.body = turned))
        .unwrap();
    let after = play.get::<GlobalTransform>(leaf).unwrap().translation();
    play.serve(|cx| cx.despawn(root));
    assert_eq!(play.count::<Or<(With<Net<Prop>>, With<Net<Note>>)>>(), 0);
    [before, after].map(|it| (it * 100.0).round() / 100.0)
}

#[test]
fn a_child_is_in_the_hierarchy_and_stays_where_the_game_has_it() {
    assert_eq!(rig(&mut Play::new()), [Vec3::X * 11.0; 2]);
}

#[test]
fn a_child_stays_where_it_is_when_the_game_scales_its_resting_parent() {
    let mut play = Play::new();
    let (root, leaf) = play.serve(|cx| {
        let root = cx.spawn(prop(10.0));
        (root, cx.spawn_child(root, prop(11.0)))
    });
    let root = play.find(root).unwrap();
    play.app
        .world_mut()
        .get_mut::<Transform>(root)
        .unwrap()
        .scale = Vec3::splat(4.0);
    play.run(1);
    let drawn = play.get::<GlobalTransform>(leaf).unwrap();
    assert_eq!(
        (drawn.translation(), drawn.scale()),
        (Vec3::X * 11.0, Vec3::splat(4.0))
    );
}

#[test]
fn relative_children_move_with_their_parents() {
    assert_eq!(
        rig(&mut Play::with(
            TickwirePlugin::default().relative_children()
        )),
        [Vec3::X * 21.0, Vec3::X * 9.0]
    );
}

#[test]
fn a_predicted_spawn_keeps_its_entity_when_it_is_confirmed() {
    let mut play = Play::new();
    play.net().set_input(Controls {
        fire: NetButton::tapped(),
        ..default()
    });
    play.run(2);
    let provisional = play.net().mine::<Dart>().unwrap();
    let entity = play.find(provisional).unwrap();
    play.run(60);
    let id = play.sim.server.view::<Dart>().next().unwrap().0;
    assert!(id != provisional && [play.find(id), play.find(provisional)] == [Some(entity); 2]);
    assert_eq!(
        (play.get(id), play.get::<Net<Dart>>(id).map(Net::id)),
        (Some(&NetId(id.into())), Some(id))
    );
    play.serve(|cx| cx.despawn(id));
    assert_eq!(
        (play.find(provisional), play.count::<With<Net<Dart>>>()),
        (None, 0)
    );
}

#[test]
fn an_observer_finds_the_session_the_parts_and_the_entities_that_a_field_names() {
    let mut play = Play::new();
    play.app.add_observer(
        |added: On<Add, Net<Prop>>,
         ready: Query<(&Transform, &Net<NetTransform>, &NetId)>,
         _: Res<NetSession<Yard>>,
         mut commands: Commands| {
            ready.get(added.entity).unwrap();
            commands.entity(added.entity).insert(Name::new("dressed"));
        },
    );
    play.app.add_observer(
        |added: On<Add, Net<Note>>,
         notes: Query<&Net<Note>>,
         entities: Res<NetEntities<Yard>>,
         mut commands: Commands| {
            commands
                .entity(
                    entities
                        .get(notes.get(added.entity).unwrap().about.unwrap())
                        .unwrap(),
                )
                .insert(Named);
        },
    );
    let prop = play.serve(|cx| {
        let about = cx.spawn(prop(1.0));
        cx.spawn(Note {
            about: Some(about),
            ..default()
        });
        about
    });
    assert!(play.get::<Name>(prop).is_some() && play.get::<Named>(prop).is_some());
}

#[test]
fn a_mirror_that_the_game_despawns_stays_away_and_breaks_nothing() {
    let mut play = Play::new();
    let parent = play.serve(|cx| cx.spawn(prop(0.0)));
    let entity = play.find(parent).unwrap();
    play.app.world_mut().despawn(entity);
    play.app
        .add_observer(|added: On<Add, ChildOf>, mut commands: Commands| {
            commands.entity(added.entity).despawn()
        });
    play.app
        .add_observer(|added: On<Add, NetOwner>, mut commands: Commands| {
            commands.entity(added.entity).despawn()
        });
    let peer = play.net().local_peer().unwrap();
    play.serve(|cx| {
        cx.with(parent, |it, _| it.body.position.x = 5.0).unwrap();
        let orphan = cx.spawn_child(parent, prop(1.0));
        cx.spawn_child(orphan, prop(2.0));
        cx.spawn_for(peer, prop(3.0));
    });
    assert_eq!(play.count::<With<Net<Prop>>>(), 1);
    play.serve(|cx| cx.despawn(parent));
    assert_eq!(play.count::<With<Net<Prop>>>(), 0);
}

#[test]
fn a_predicted_despawn_takes_the_children_at_once() {
    let mut play = Play::new();
    play.net().set_input(Controls {
        fire: NetButton::tapped(),
        ..default()
    });
    play.run(30);
    let dart = play.sim.server.view::<Dart>().next().unwrap().0;
    let trail = play.serve(|cx| cx.spawn_child(dart, Note::default()));
    #[cfg(feature = "visibility")]
    assert!(
        play.get::<bevy_camera::visibility::Visibility>(dart)
            .is_some()
    );
    while play.find(dart).is_some() {
        assert!(play.find(trail).is_some());
        play.run(1);
    }
    assert!(play.find(trail).is_none() && play.net().get(trail).is_some());
}

#[test]
fn a_spawn_that_is_confirmed_before_it_is_first_mirrored_is_found_by_both_ids() {
    let mut play = Play::new();
    let mut net = play
        .app
        .world_mut()
        .remove_resource::<NetSession<Yard>>()
        .unwrap();
    net.set_input(Controls {
        fire: NetButton::tapped(),
        ..default()
    });
    let mut ids = Vec::new();
    for _ in 0..60 {
        play.sim.step();
        net.update_at(play.sim.network().now());
        ids.extend(net.mine::<Dart>());
    }
    ids.dedup();
    play.app.insert_resource(net);
    play.run(1);
    assert!(play.find(ids[0]).is_some() && play.find(ids[0]) == play.find(ids[1]));
}

#[test]
fn a_flat_entity_keeps_its_depth_and_outlives_a_mirror_that_the_game_hung_it_under() {
    let mut play = Play::new();
    let (flag, carrier) = play.serve(|cx| {
        (
            cx.spawn(Flat {
                place: NetVec2::ZERO,
            }),
            cx.spawn(prop(0.0)),
        )
    });
    let (entity, holder) = (play.find(flag).unwrap(), play.find(carrier).unwrap());
    let hand = play
        .app
        .world_mut()
        .spawn((ChildOf(holder), Transform::IDENTITY))
        .id();
    play.app
        .world_mut()
        .entity_mut(entity)
        .insert((ChildOf(hand), Transform::from_xyz(0.0, 0.0, 5.0)));
    play.serve(|cx| (cx.with(flag, |it, _| it.place.x = 2.0), cx.despawn(carrier)))
        .0
        .unwrap();
    assert_eq!(
        (play.get(flag), play.get::<ChildOf>(flag)),
        (Some(&Transform::from_xyz(2.0, 0.0, 5.0)), None)
    );
    assert!(play.app.world().get_entity(hand).is_err());
}
