//! The calls and change hooks of a type that has no other hooks, around a change of owner or a despawn.

use tickwire::{
    prelude::*,
    testing::{PacketKind, Sim},
};
use tickwire_tests::{SECOND, hold, ms, notes, on_server, spawn};

#[net_game(schema = "late_handover.toml")]
struct Bank {
    #[replicated]
    day: u32,
}

#[net_entity]
struct Purse {
    #[replicated(on_change = counted)]
    coins: u32,
    #[replicated(to = Owner, on_change = recalled)]
    code: u32,
    #[replicated]
    wear: u32,
}

#[net_entity]
impl Purse {
    fn counted(&self, cx: &mut ClientCx<Self>, _: &u32, coins: &u32) {
        cx.emit(format!("{coins} coins on day {}", cx.game().unwrap().day));
    }

    fn recalled(&self, cx: &mut ClientCx<Self>, _: &u32, code: &u32) {
        cx.emit(format!("code {code}"));
    }

    #[rpc(to = Observers)]
    fn open(&self, cx: &mut ClientCx<Self>) {
        cx.emit(format!("opened with {}", self.code));
    }
}

fn purse(code: u32) -> Purse {
    Purse {
        coins: 0,
        code,
        wear: 0,
    }
}

#[test]
fn each_runs_once_though_state_has_overtaken_a_change_of_owner_by_seconds() {
    for is_gain in [true, false] {
        let mut sim = Sim::new(Bank { day: 0 }, 1, Link::perfect().round_trip(ms(100)));
        let (id, peer) = (spawn(&mut sim.server, purse(9)), sim.peer(0));
        let hand_over = |sim: &mut Sim<Bank>, is_gain| {
            sim.server.with_server(|_, cx| match is_gain {
                true => _ = cx.give_ownership(id, peer),
                false => cx.take_ownership(id),
            });
        };
        hand_over(&mut sim, !is_gain);
        sim.run(SECOND);
        drop(notes(&mut sim.clients[0]));
        hold(&sim.lines[0], |packet| packet.kind == PacketKind::Reliable);
        hand_over(&mut sim, is_gain);
        for (value, wait) in [(1, ms(1500)), (2, ms(300))] {
            sim.server.with_server(|bank, _| bank.day = value);
            on_server(&mut sim.server, id, |it, _| it.coins = value);
            sim.run(wait);
        }
        sim.lines[0].release();
        sim.run(2 * SECOND);
        let heard = notes(&mut sim.clients[0]);
        let count = |text: &str| heard.iter().filter(|it| *it == text).count();
        let code = if is_gain { "code 9" } else { "code 0" };
        assert_eq!(
            [count(code), count("2 coins on day 2")],
            [1, 1],
            "{heard:?}"
        );
    }
}

#[test]
fn one_that_a_despawn_or_a_gain_brings_finds_the_game_though_no_datagram_gets_through() {
    for is_despawn in [true, false] {
        let mut sim = Sim::new(Bank { day: 0 }, 1, Link::perfect().round_trip(ms(100)));
        let (id, peer) = (spawn(&mut sim.server, purse(0)), sim.peer(0));
        sim.run(SECOND);
        hold(&sim.lines[0], |packet| packet.kind == PacketKind::State);
        sim.server.with_server(|bank, cx| {
            bank.day = 3;
            cx.with(id, |it, _| it.coins = 3).unwrap();
            match is_despawn {
                true => cx.despawn(id),
                false => _ = cx.give_ownership(id, peer),
            }
        });
        sim.run(ms(400));
        assert_eq!(notes(&mut sim.clients[0]), ["3 coins on day 3"]);
    }
}

#[test]
fn a_late_call_finds_the_owners_fields_though_it_had_been_gained_and_lost_within_a_send() {
    let mut sim = Sim::new(Bank { day: 0 }, 1, Link::perfect().round_trip(ms(100)));
    let (id, peer) = (spawn(&mut sim.server, purse(9)), sim.peer(0));
    sim.run(SECOND);
    hold(&sim.lines[0], |packet| packet.kind == PacketKind::Reliable);
    on_server(&mut sim.server, id, |_, cx| {
        _ = cx.give_ownership(id, peer);
        cx.take_ownership(id);
    });
    sim.run(ms(100));
    on_server(&mut sim.server, id, |it, cx| {
        _ = cx.give_ownership(id, peer);
        it.open(cx);
    });
    sim.run(ms(100));
    on_server(&mut sim.server, id, |_, cx| cx.take_ownership(id));
    sim.run(ms(100));
    on_server(&mut sim.server, id, |it, _| it.coins = 1);
    sim.run(ms(300));
    sim.lines[0].release();
    sim.run(SECOND);
    assert_eq!(
        notes(&mut sim.clients[0]),
        ["code 9", "opened with 9", "code 0", "1 coins on day 0"]
    );
}

#[test]
fn one_that_waits_does_not_see_past_a_later_gain_and_cost_its_call_the_owners_fields() {
    let mut sim = Sim::new(Bank { day: 0 }, 2, Link::perfect().round_trip(ms(100)));
    let (id, peer) = (spawn(&mut sim.server, purse(9)), sim.peer(0));
    let other = sim.peer(1);
    sim.run(SECOND);
    hold(&sim.lines[0], |packet| packet.kind == PacketKind::Reliable);
    type Step<'a> = &'a dyn Fn(&mut Purse, &mut ServerCx<Purse>);
    let steps: [Step<'_>; 5] = [
        // The change hook waits for this change of owner.
        &|_, cx| _ = cx.give_ownership(id, other),
        &|it, _| it.coins = 1,
        &|it, cx| {
            _ = cx.give_ownership(id, peer);
            it.open(cx);
        },
        &|_, cx| cx.take_ownership(id),
        &|it, _| it.wear = 1,
    ];
    for step in steps {
        on_server(&mut sim.server, id, step);
        sim.run(ms(150));
    }
    sim.lines[0].release();
    sim.run(SECOND);
    let heard = notes(&mut sim.clients[0]);
    assert!(heard.contains(&"opened with 9".to_owned()), "{heard:?}");
}
