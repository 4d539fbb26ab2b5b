use std::collections::BTreeMap;

use tickwire::{
    prelude::*,
    reflect::{Change, Copier, Flat, TypeVisitor, View, visit_types},
    testing::Sim,
};
use tickwire_tests::{SECOND, ms};

use super::game::*;

/// What an engine knows of an entity, having read it only when it was told to.
#[derive(Clone, Debug, PartialEq)]
struct Known {
    fields: Vec<Vec<u8>>,
    owner: Option<PeerId>,
    parent: Option<AnyId>,
}

fn read(view: &View, id: AnyId) -> Known {
    let field = |index| {
        let mut bytes = Vec::new();
        view.write_field(id, index, &mut bytes).ok().map(|()| bytes)
    };
    let row = view.get(id).unwrap();
    Known {
        fields: (0..).map_while(field).collect(),
        owner: row.owner(),
        parent: row.parent(),
    }
}

/// Applies a view's changes, each of which must be a real one, and counts them by variant.
fn apply(view: &View, known: &mut BTreeMap<AnyId, Known>, counts: &mut [usize; 4]) {
    for change in view.changes() {
        let variant = match change {
            Change::Confirmed { provisional, id } => {
                let entity = known.remove(&provisional).unwrap();
                assert!(
                    known.insert(id, entity).is_none() && view.get(provisional).unwrap().id() == id
                );
                0
            }
            Change::Spawned(id) => {
                let new = read(view, id);
                assert!(
                    new.parent.is_none_or(|it| known.contains_key(&it))
                        && known.insert(id, new).is_none()
                );
                1
            }
            Change::Changed(id, fields) => {
                let (new, old) = (read(view, id), known.insert(id, read(view, id)).unwrap());
                assert!(
                    new != old
                        && (0..new.fields.len())
                            .filter(|&it| new.fields[it] != old.fields[it])
                            .eq(fields.iter().copied())
                );
                2
            }
            Change::Despawned(id) => {
                assert!(
                    known.remove(&id).is_some() && known.values().all(|it| it.parent != Some(id))
                );
                3
            }
        };
        counts[variant] += 1;
    }
}

/// The same, from the session's typed view.
fn truth(net: &Session<Yard>) -> BTreeMap<AnyId, Known> {
    let yard = net
        .view::<Yard>()
        .map(|(id, _)| (id.into(), vec![0_u32.to_bytes()]));
    let crates = net.view::<Crate>().map(|(id, it)| {
        (
            id.into(),
            vec![
                it.angle.to_bytes(),
                it.place.to_array().to_bytes(),
                it.weight.to_bytes(),
            ],
        )
    });
    let darts = net
        .view::<Dart>()
        .map(|(id, it)| (id.into(), vec![it.age.to_bytes()]));
    let heroes = net.view::<Hero>().map(|(id, Hero { body, health, mood })| {
        (
            id.into(),
            vec![
                body.position.to_array().to_bytes(),
                body.rotation.to_bytes(),
                health.points.to_bytes(),
                mood.to_bytes(),
            ],
        )
    });
    // A child weighs 1. One with no parent is a dart's, whose despawn has been predicted.
    let is_orphaned = |id| {
        let root = std::iter::successors(Some(id), |&it| net.world().parent_of(it))
            .last()
            .unwrap();
        root.typed()
            .and_then(|it| net.get::<Crate>(it))
            .is_some_and(|it| it.weight == 1.0)
    };
    let known = |(id, fields)| {
        (
            id,
            Known {
                fields,
                owner: net.world().owner_of(id),
                parent: net.world().parent_of(id),
            },
        )
    };
    yard.chain(crates)
        .chain(darts)
        .chain(heroes)
        .filter(|it| !is_orphaned(it.0))
        .map(known)
        .collect()
}

fn stir(sim: &mut Sim<Yard>, random: &mut fastrand::Rng) {
    sim.server.with_server(|_, cx| {
        let (crates, darts, peer) = (
            cx.ids::<Crate>(),
            cx.ids::<Dart>(),
            random.choice(cx.peers()),
        );
        for &id in crates.iter().step_by(3) {
            cx.with(id, |it, _| it.place.x = (it.place.x + 1.0) % 500.0)
                .unwrap();
        }
        match (random.u8(..40), random.choice(crates), peer) {
            (0..=2, ..) => _ = cx.spawn(Crate::default()),
            (3..=5, Some(id), _) => {
                _ = cx.spawn_child(
                    id,
                    Crate {
                        weight: 1.0,
                        ..Crate::default()
                    },
                )
            }
            (6, ..) => darts.into_iter().for_each(|id| {
                _ = cx.spawn_child(
                    id,
                    Crate {
                        weight: 1.0,
                        ..Crate::default()
                    },
                )
            }),
            (7..=9, Some(id), _) => cx.despawn(id),
            (10..=11, Some(id), Some(peer)) => _ = cx.give_ownership(id, peer),
            (12..=17, Some(id), Some(peer)) => cx.set_relevance(
                peer,
                id,
                [Relevance::Withheld, Relevance::Pinned][random.usize(..2)],
            ),
            _ => {}
        }
    });
}

#[test]
fn its_changes_alone_keep_a_copy_equal_to_the_typed_view_on_every_side() {
    let mut counts = [0; 4];
    for seed in 0..12 {
        let (config, mut random) = (
            Config::default().seed(seed).timeout(SECOND),
            fastrand::Rng::with_seed(seed),
        );
        let start = if seed % 2 == 0 {
            Sim::hosted
        } else {
            Sim::dedicated
        };
        let mut sim = start(Yard::default(), config.clone().resume_grace(20 * SECOND));
        sim.connect(config.link(Link::bad()));
        let mut engines = [(); 2].map(|()| (View::of::<Yard>(), BTreeMap::new()));
        for frame in 0..1200 {
            match frame {
                500 => sim.clients[0].set_link(Link::perfect().loss(1.0)),
                620 => sim.clients[0].set_link(Link::bad()),
                1150 => sim.server.leave(),
                _ => stir(&mut sim, &mut random),
            }
            sim.step();
            for (net, (view, known)) in [&mut sim.server, &mut sim.clients[0]]
                .into_iter()
                .zip(&mut engines)
            {
                net.set_input(Controls {
                    walk: random.f32(),
                    fire: (random.u8(..30) == 0).into(),
                });
                // An engine may miss updates, and with them a whole resume.
                if seed % 3 != 0 || frame % 200 < 90 {
                    view.update(net);
                    apply(view, known, &mut counts);
                    assert_eq!(*known, truth(net), "seed {seed}, frame {frame}");
                }
            }
        }
    }
    assert!(counts.iter().all(|&it| it > 100), "{counts:?}");
}

#[test]
fn it_reads_only_what_was_written_and_an_equal_value_is_no_change() {
    let (mut sim, mut view) = (
        Sim::new(Yard::default(), 1, Link::perfect()),
        View::of::<Yard>(),
    );
    let diaries = sim
        .server
        .with_server(|_, cx| [(); 500].map(|()| cx.spawn(Diary::default())))
        .unwrap();
    sim.converge();
    let mut packs = |net: &mut Session<Yard>| {
        PACKS.set(0);
        view.update(net);
        (PACKS.get(), view.changes().count())
    };
    let all = packs(&mut sim.clients[0]).0;
    sim.run(SECOND);
    assert_eq!(packs(&mut sim.clients[0]), (0, 0));
    sim.server.with(diaries[7], |it, _| it.page = 1).unwrap();
    sim.run(SECOND);
    sim.clients[0].with(diaries[8], |_, _| {}).unwrap();
    assert_eq!(packs(&mut sim.clients[0]), (2 * all / 500, 1));
}

#[test]
fn two_views_of_a_session_and_two_sessions_of_a_view_stay_right() {
    let mut sim = Sim::new(Yard::default(), 2, Link::perfect());
    let (mut random, mut engines) = (
        fastrand::Rng::with_seed(1),
        [(); 2].map(|()| (View::of::<Yard>(), BTreeMap::new())),
    );
    for _ in 0..400 {
        stir(&mut sim, &mut random);
        sim.step();
        let (net, (view, known)) = (
            &mut sim.clients[random.usize(..2)],
            &mut engines[random.usize(..2)],
        );
        view.update(net);
        view.changes().for_each(|change| match change {
            Change::Spawned(id) | Change::Changed(id, _) => _ = known.insert(id, read(view, id)),
            Change::Despawned(id)
            | Change::Confirmed {
                provisional: id, ..
            } => _ = known.remove(&id),
        });
        assert_eq!(*known, truth(net));
    }
    let (view, known) = &mut engines[0];
    view.clear();
    apply(view, known, &mut [0; 4]);
    assert!(known.is_empty() && view.rows(0).unwrap().next().is_none());
}

#[test]
fn an_interpolated_value_is_not_quantised_again_and_a_flat_game_turns_about_z() {
    let (mut sim, mut view) = (
        Sim::new(Yard::default(), 1, Link::perfect().round_trip(ms(50))),
        View::of::<Yard>(),
    );
    let id = sim
        .server
        .with_server(|_, cx| {
            cx.spawn(Crate {
                angle: 2.0,
                ..Crate::default()
            })
        })
        .unwrap();
    sim.run_until(|sim| {
        sim.server.with(id, |it, _| it.place.y += 0.5).unwrap();
        (sim.clients[0].get(id)).is_some_and(|it| it.place.y.fract() != 0.0)
    });
    view.update(&mut sim.clients[0]);
    let (row, place) = (
        view.get(id.into()).unwrap(),
        sim.clients[0].get(id).unwrap().place,
    );
    assert!(
        place.y.fract() != 0.0 && row.position() == Some(place.extend(0.0)),
        "{place}"
    );
    assert!(
        row.rotation()
            .unwrap()
            .abs_diff_eq(Quat::from_rotation_z(2.0), 1e-5)
    );
}

#[test]
fn each_entity_type_is_visited_after_its_parts() {
    struct Names(Vec<(usize, &'static str)>);
    impl TypeVisitor for Names {
        fn visit<T>(&mut self, copier: Copier<T>) {
            self.0.push((
                copier.kind(),
                std::any::type_name::<T>().rsplit("::").next().unwrap(),
            ));
        }
    }
    let mut names = Names(Vec::new());
    visit_types::<Yard>(&mut names);
    assert_eq!(
        names.0,
        [
            (0, "Yard"),
            (1, "Crate"),
            (2, "Dart"),
            (3, "Diary"),
            (4, "Transform"),
            (4, "Health"),
            (4, "Hero")
        ]
    );
}
