//! A part's hooks, calls and methods run on the right part.

use tickwire::{AccessError, prelude::*};
use tickwire_tests::{NONE, SECOND, call, notes, on_server, server_notes, spawn};

use super::game::*;

#[test]
fn hooks_run_for_each_part_in_the_order_declared_and_then_for_the_holder() {
    let (mut sim, knight) = keep();
    let expected = ["health 500", "health 50", "shield", "health 100", "knight"];
    assert_eq!(notes(&mut sim.clients[1]), expected);
    sim.server.with_server(|_, cx| cx.despawn(knight));
    sim.run(SECOND);
    assert_eq!(notes(&mut sim.clients[1]), ["health 50", "health 100"]);
}

#[test]
fn a_holder_calls_the_methods_of_each_of_two_parts_with_its_own_context() {
    let (mut sim, knight) = keep();
    notes(&mut sim.clients[1]);
    let ids = on_server(&mut sim.server, knight, |it, cx| {
        [it.health.hurt(cx, 1), it.shield.health.hurt(cx, 2)]
    });
    assert_eq!(sim.server.world().parts_of::<Health>(knight), ids);
    sim.server.with_server(|keep, cx| keep.gate.hurt(cx, 3));
    sim.run(SECOND);
    assert_eq!(
        notes(&mut sim.clients[1]),
        ["cry 1 at 99", "cry 2 at 48", "cry 3 at 497"]
    );
}

#[test]
fn a_call_to_the_server_runs_on_the_part_that_made_it_and_needs_the_entitys_owner() {
    let (mut sim, knight) = keep();
    on_server(&mut sim.server, knight, |it, _| {
        it.shield.health.medkits = 1
    });
    let ids = sim.clients[0].world().parts_of::<Health>(knight);
    let heal = |it: &mut Health, cx: &mut Cx<Health>| it.use_medkit(cx);
    let mut replies = [
        sim.clients[0].with_part(knight, heal).unwrap(),
        sim.clients[0].with_part(ids[1], heal).unwrap(),
        sim.clients[0]
            .with(knight, |it, cx| it.shield.health.use_medkit(cx))
            .unwrap(),
        sim.clients[1].with(ids[1], heal).unwrap(),
    ];
    sim.run(SECOND);
    let none = || Ok(Err("none left".to_owned()));
    let expected = [none(), Ok(Ok(60)), none(), Err(NoReply::Refused)];
    assert_eq!(replies.each_mut().map(|it| it.poll().unwrap()), expected);
}

#[test]
fn a_parts_call_finds_the_write_before_it_and_not_the_one_after() {
    let (mut sim, knight) = keep();
    call(&mut sim.clients[0], knight, |it, cx| {
        it.shield.height = 3;
        it.shield.bash(cx);
        it.shield.height = 4;
    });
    sim.run(SECOND);
    assert_eq!(server_notes(&mut sim.server), ["bash at 3"]);
    assert_eq!(sim.server.get(knight).unwrap().shield.height, 4);
}

#[test]
fn a_parts_call_to_an_owner_who_is_losing_the_entity_finds_their_fields() {
    let (mut sim, knight) = keep();
    notes(&mut sim.clients[0]);
    on_server(&mut sim.server, knight, |it, cx| {
        it.shield.health.medkits = 2;
        it.shield.health.count(cx);
        cx.take_ownership(knight);
        it.shield.health.medkits = 9;
    });
    sim.run(SECOND);
    assert_eq!(notes(&mut sim.clients[0]), ["2 medkits"]);
}

#[test]
fn a_call_on_a_part_that_is_not_in_the_running_entity_warns_and_is_not_sent() {
    let (mut sim, knight) = keep();
    let sign = spawn(&mut sim.server, Sign::default());
    sim.run(SECOND);
    notes(&mut sim.clients[0]);
    sim.server.events().for_each(drop);
    on_server(&mut sim.server, knight, |_, cx| health(5).hurt(cx, 1));
    on_server(&mut sim.server, sign, |_, cx| health(5).cry(cx, 1));
    let is_warning = |it: &Event| matches!(it, Event::Warning(Warning::WrongContext { .. }));
    assert_eq!(sim.server.events().filter(is_warning).count(), 2);
    sim.run(SECOND);
    assert_eq!(notes(&mut sim.clients[0]), NONE);
}

#[test]
fn reaching_a_part_says_why_it_cannot() {
    let (mut sim, knight) = keep();
    let [sign, gone] = [(); 2].map(|()| spawn(&mut sim.server, Sign::default()));
    sim.server.with_server(|_, cx| cx.despawn(gone));
    let errors = on_server(&mut sim.server, knight, |_, cx| {
        [sign.into(), gone.into(), AnyId::from(knight)]
            .map(|id| cx.with_part(id, |_: &mut Health, _| ()))
    });
    assert_eq!(
        errors,
        [
            AccessError::NoSuchPart,
            AccessError::Absent,
            AccessError::Busy
        ]
        .map(Err)
    );
}

#[test]
fn a_part_reaches_another_of_its_entity_once_its_handler_has_returned() {
    let (mut sim, knight) = keep();
    sim.server.with_server(|_, cx| {
        cx.with_part(knight, |_: &mut Legs, cx| {
            let health = cx.typed::<Health>(cx.id()).unwrap();
            cx.later(health, |it, cx| _ = it.hurt(cx, 30));
        })
    });
    assert_eq!(sim.server.part::<Health>(knight).unwrap().points, 70);
}
