//! A query looks only at the entities that it comes near, and misses none of those.

use std::cell::Cell;

use tickwire::{glam::vec3, physics::Collider, prelude::*, testing::Sim};
use tickwire_tests::{SECOND, on_server, spawn};

thread_local!(static READS: Cell<usize> = const { Cell::new(0) });

#[net_game(schema = "broad_phase.toml")]
struct Field;

#[net_game]
impl Field {
    #[rpc(to = Server, with_input, require_owner = false)]
    fn shoot(&mut self, cx: &mut ServerCx<Self>, at: Vec3) {
        let hit = cx
            .rewind()
            .unwrap()
            .raycast(at + Vec3::Y * 5.0, -Vec3::Y, 9.0);
        cx.emit(hit.and_then(|it| it.entity::<Stone>()));
    }
}

#[net_entity]
struct Stone {
    #[replicated(interpolate, position)]
    position: Vec3,
    probes: bool,
}

#[net_entity]
impl Stone {
    #[collider]
    fn shape(&self) -> Collider {
        READS.set(READS.get() + 1);
        Collider::ball(0.4)
    }

    #[on(tick)]
    fn probe(&mut self, cx: &mut ServerCx<Self>) {
        if self.probes {
            self.position.y += 0.001;
            assert!(
                cx.raycast(self.position, Vec3::Z, 3.0)
                    .is_none_or(|it| it.distance > 1.0)
            );
        }
    }
}

fn field(count: usize, probes: bool) -> (Sim<Field>, Vec<Id<Stone>>) {
    let mut sim = Sim::new(Field, 1, Link::perfect());
    let places = (0..count).map(|n| vec3((n % 40) as f32, 0.0, (n / 40) as f32) * 2.0);
    let ids = places
        .map(|position| spawn(&mut sim.server, Stone { position, probes }))
        .collect();
    (sim, ids)
}

#[test]
fn a_query_by_each_entity_reads_a_few_colliders_for_each() {
    for count in [100, 1000] {
        let (mut sim, _) = field(count, true);
        READS.set(0);
        (0..4).for_each(|_| sim.step());
        assert!(
            (count..4 * 6 * count).contains(&READS.get()),
            "{} for {count}",
            READS.get()
        );
    }
}

#[test]
fn rewinds_to_one_moment_share_their_work() {
    let (mut sim, ids) = field(400, false);
    sim.run(SECOND);
    let places = Vec::from_iter(
        ids[..40]
            .iter()
            .map(|&it| sim.server.get(it).unwrap().position),
    );
    READS.set(0);
    sim.clients[0].with_client(|game, cx| places.iter().for_each(|&at| game.shoot(cx, at)));
    sim.run(SECOND);
    assert!(
        sim.server
            .drain::<Option<Id<Stone>>>()
            .eq(ids[..40].iter().copied().map(Some))
    );
    assert!(READS.get() < 3 * 400, "{}", READS.get());
}

#[test]
fn an_entity_is_found_wherever_it_has_just_been_put_on_either_side() {
    let (mut sim, mut ids) = field(0, false);
    let mut dice = fastrand::Rng::with_seed(1);
    for round in 0..600 {
        let position = vec3(dice.f32(), 0.0, dice.f32()) * 500.0;
        // It often has only one or two, in any slots.
        match dice.usize(..ids.len() + 2 + round / 100) {
            n if n < ids.len() && dice.bool() => drop(
                sim.server
                    .with_server(|_, cx| cx.despawn(ids.swap_remove(n))),
            ),
            n if n < ids.len() => {
                on_server(&mut sim.server, ids[n], |it, _| it.position = position)
            }
            _ => ids.push(spawn(
                &mut sim.server,
                Stone {
                    position,
                    probes: false,
                },
            )),
        }
        if dice.bool() {
            sim.step();
        }
        for net in [&sim.server, &sim.clients[0]] {
            let all = net.world().overlap(&Collider::ball(2000.0), Vec3::ZERO);
            assert_eq!(all.len(), net.view::<Stone>().count());
            for (id, stone) in net.view::<Stone>() {
                let hits = net.world().overlap(&Collider::ball(0.1), stone.position);
                assert!(
                    hits.iter().any(|it| it.entity() == Some(id)),
                    "round {round}"
                );
            }
        }
    }
}
