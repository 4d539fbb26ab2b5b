//! A query visits every part of a type, whatever holds it.

use tickwire::{Transform, prelude::*};
use tickwire_tests::{SECOND, spawn};

use super::game::*;

fn sorted(points: impl IntoIterator<Item = u16>) -> Vec<u16> {
    let mut points = Vec::from_iter(points);
    points.sort_unstable();
    points
}

#[test]
fn the_server_and_each_view_visit_the_game_each_entity_and_each_nested_part() {
    let (mut sim, knight) = keep();
    let [_, gone] = [7, 8].map(|points| {
        spawn(
            &mut sim.server,
            Barrel {
                health: health(points),
            },
        )
    });
    sim.run(SECOND);
    sim.server.with_server(|_, cx| cx.despawn(gone));
    sim.converge();
    for side in [&sim.server, &sim.clients[0], &sim.clients[1]] {
        assert_eq!(
            sorted(side.view_parts::<Health>().map(|it| it.1.points)),
            [7, 50, 100, 500]
        );
        assert!(
            side.view_parts::<Health>()
                .map(|it| it.0)
                .eq(side.world().ids::<Health>())
        );
        for (id, part) in side.view_parts::<Health>() {
            assert!(std::ptr::eq(side.get(id).unwrap(), part));
            assert_eq!(
                AnyId::from(id).typed() == Some(knight),
                [50, 100].contains(&part.points)
            );
        }
        assert_eq!(side.part::<Health>(knight).unwrap().points, 100);
        assert!(side.part::<Health>(gone).is_none());
    }
    assert!(sim.clients[0].mine::<Shield>().is_some() && sim.clients[1].mine::<Shield>().is_none());
}

#[test]
fn a_handler_can_change_every_part_that_is_not_running() {
    let (mut sim, _) = keep();
    sim.server.with_server(|_, cx| {
        for id in cx.ids::<Health>() {
            let _ = cx.with(id, |it, cx| it.hurt(cx, 5));
        }
    });
    sim.converge();
    assert_eq!(
        sorted(sim.clients[1].view_parts::<Health>().map(|it| it.1.points)),
        [45, 95, 500]
    );
}

#[test]
fn a_rewind_visits_each_part_where_the_player_saw_it() {
    let (mut sim, knight) = keep();
    let cart = spawn(
        &mut sim.server,
        Cart {
            pace: 0.25,
            ..Cart::default()
        },
    );
    sim.run(SECOND);
    let client = &mut sim.clients[0];
    let seen = Vec::from_iter(
        client
            .view_parts::<Transform>()
            .map(|(id, it)| (id, it.position.x)),
    );
    let mut reply = client.with(knight, |it, cx| it.look(cx)).unwrap();
    sim.server.with_server(|keep, _| keep.gate.points = 1);
    sim.run_until(|_| reply.is_ready());
    let (bodies, points) = reply.poll().unwrap().unwrap();
    assert_eq!(sorted(points), [50, 100, 500]);
    assert_eq!(bodies.len(), 3);
    for ((id, x), seen) in bodies.into_iter().zip(&seen) {
        assert!(
            id == seen.0 && (x - seen.1).abs() < 0.02,
            "{id:?} at {x}, and not {seen:?}"
        );
    }
    assert!(sim.server.get(cart).unwrap().chassis.position.x > seen[0].1 + 2.0);
}

#[test]
fn the_latest_state_of_a_part_is_that_of_its_entity() {
    let (mut sim, _) = keep();
    let cart = spawn(
        &mut sim.server,
        Cart {
            pace: 0.25,
            ..Cart::default()
        },
    );
    sim.run(SECOND);
    let client = &sim.clients[1];
    let aim = client.world().parts_of::<Transform>(cart)[1];
    assert_eq!(client.latest(aim), Some(client.latest(cart).unwrap().aim));
    assert_eq!(
        client.blend(aim, 0.5),
        Some(client.blend(cart, 0.5).unwrap().aim)
    );
    assert_ne!(client.blend(aim, 0.5), client.latest(aim));
}
