//! The operations, each of which touches as many things as its size.

use tickwire::{Viewpoint, prelude::*};

use crate::{
    Stage,
    game::{Chest, Field, Stone},
};

type Server<'a> = ServerCx<'a, Field>;

/// It sets the stage, and then calls [`Stage::time`].
type Operation = fn(&mut Stage, usize);

pub const OPERATIONS: &[(&str, Operation)] = &[
    ("spawn", |stage, size| {
        stage.time(|_, cx| drop(stones(cx, size)))
    }),
    ("spawn-hooked", |stage, size| {
        stage.time(|_, cx| drop(chests(cx, size)))
    }),
    ("despawn", |stage, size| {
        on_each(stage, size, stones, |cx, id| cx.despawn(id))
    }),
    ("despawn-hooked", |stage, size| {
        on_each(stage, size, chests, |cx, id| cx.despawn(id))
    }),
    ("move", |stage, size| {
        on_each(stage, size, stones, |cx, id| {
            cx.with(id, |it, _| it.position.y += 1.0).unwrap()
        })
    }),
    ("change-hook", |stage, size| {
        on_each(stage, size, chests, |cx, id| {
            cx.with(id, |it, _| it.is_open = true).unwrap()
        })
    }),
    ("call", |stage, size| {
        on_each(stage, size, stones, |cx, id| {
            cx.with(id, |it, cx| it.ring(cx)).unwrap()
        })
    }),
    ("give-ownership", |stage, size| {
        on_each(stage, size, chests, |cx, id| {
            assert!(cx.give_ownership(id, first_peer(cx)))
        })
    }),
    ("take-ownership", |stage, size| {
        on_each(stage, size, owned_chests, |cx, id| cx.take_ownership(id))
    }),
    ("withhold", |stage, size| {
        on_each(stage, size, stones, |cx, id| {
            cx.set_relevance(first_peer(cx), id, Relevance::Withheld)
        })
    }),
    ("enter-radius", |stage, size| {
        stage.prepare(|_, cx| {
            cx.set_interest(Interest::new().radius(1000.0));
            cx.set_viewpoint(first_peer(cx), Viewpoint::Point(Vec3::splat(1e4)));
            stones(cx, size)
        });
        stage.time(|_, cx| cx.set_viewpoint(first_peer(cx), Viewpoint::Point(Vec3::ZERO)));
    }),
    ("rig-spawn", |stage, size| {
        stage.time(|_, cx| drop(rig(cx, size)))
    }),
    ("rig-despawn", |stage, size| {
        let root = stage.prepare(|_, cx| rig(cx, size)[0]);
        stage.time(|_, cx| cx.despawn(root));
    }),
    ("rig-despawn-each", |stage, size| {
        on_each(
            stage,
            size,
            |cx, size| rig(cx, size).split_off(1),
            |cx, id| cx.despawn(id),
        )
    }),
    ("rig-give", |stage, size| {
        let root = stage.prepare(|_, cx| rig(cx, size)[0]);
        stage.time(|_, cx| assert!(cx.give_ownership(root, first_peer(cx))));
    }),
    ("layer-load", |stage, size| {
        stage.time(|_, cx| cx.load_layer(Layer::new(size.to_string())))
    }),
    ("layer-unload", |stage, size| {
        stage.prepare(|_, cx| cx.load_layer(Layer::new(size.to_string())));
        stage.time(|_, cx| cx.unload_layer(&size.to_string()));
    }),
    ("join", |stage, size| {
        stage.prepare(|_, cx| stones(cx, size));
        stage.sim.connect(Config::default());
        stage.time(|_, _| {});
    }),
    ("owner-leaves", |stage, size| {
        stage.prepare(|_, cx| owned_chests(cx, size));
        stage.sim.clients.remove(0);
        stage.time(|_, _| {});
    }),
    ("vec-scattered", |stage, size| {
        let mut random = fastrand::Rng::with_seed(1);
        stage.prepare(|field, _| field.tiles = Vec::from_iter((0..size).map(|_| random.u16(..))));
        stage.time(|field, _| {
            (0..size / 10).for_each(|_| field.tiles[random.usize(..size)] = random.u16(..))
        });
    }),
    ("vec-of-few-values", |stage, size| {
        let mut random = fastrand::Rng::with_seed(1);
        stage.prepare(|field, _| field.tiles = Vec::from_iter((0..size).map(|_| random.u16(..4))));
        stage.time(|field, _| {
            (0..size / 10).for_each(|_| field.tiles[random.usize(..size)] = random.u16(..4))
        });
    }),
    ("vec-shifted", |stage, size| {
        stage.prepare(|field, _| field.tiles = Vec::from_iter((0..size).map(|it| it as u16)));
        stage.time(|field, _| field.tiles.retain(|it| it % 10 != 0));
    }),
    ("map-scattered", |stage, size| {
        stage.prepare(|field, _| field.scores = (0..size as u32).map(|it| (it, 0)).collect());
        stage.time(|field, _| {
            field
                .scores
                .values_mut()
                .step_by(10)
                .for_each(|it| *it += 1)
        });
    }),
    // These two should not grow at all.
    ("idle", |stage, size| {
        stage.prepare(|_, cx| stones(cx, size));
        stage.time(|_, _| {});
    }),
    ("idle-after-spike", |stage, size| {
        let spike = stage.prepare(|_, cx| stones(cx, size));
        for _ in 0..80 {
            stage.sim.server.with_server(|_, cx| {
                spike
                    .iter()
                    .for_each(|&id| cx.with(id, |it, _| it.position.y += 1.0).unwrap())
            });
            stage.sim.step();
        }
        stage.prepare(|_, cx| spike.iter().for_each(|&id| cx.despawn(id)));
        stage.sim.run(std::time::Duration::from_secs(10));
        stage.time(|_, _| {});
    }),
];

/// Times `work` on each of the entities that `make` gives.
fn on_each<T>(
    stage: &mut Stage,
    size: usize,
    make: fn(&mut Server<'_>, usize) -> Vec<Id<T>>,
    work: fn(&mut Server<'_>, Id<T>),
) {
    let ids = stage.prepare(|_, cx| make(cx, size));
    stage.time(|_, cx| ids.into_iter().for_each(|id| work(cx, id)));
}

fn first_peer(cx: &Server<'_>) -> PeerId {
    cx.peers()[0]
}

fn stones(cx: &mut Server<'_>, count: usize) -> Vec<Id<Stone>> {
    (0..count).map(|it| cx.spawn(Stone::numbered(it))).collect()
}

fn chests(cx: &mut Server<'_>, count: usize) -> Vec<Id<Chest>> {
    (0..count).map(|_| cx.spawn(Chest::default())).collect()
}

fn owned_chests(cx: &mut Server<'_>, count: usize) -> Vec<Id<Chest>> {
    (0..count)
        .map(|_| cx.spawn_for(first_peer(cx), Chest::default()))
        .collect()
}

/// The root, and then its children.
fn rig(cx: &mut Server<'_>, count: usize) -> Vec<Id<Stone>> {
    let root = cx.spawn(Stone::numbered(0));
    [root]
        .into_iter()
        .chain((0..count).map(|it| cx.spawn_child(root, Stone::numbered(it))))
        .collect()
}
