//! How large one thing may be.

use serde::{Deserialize, Serialize};
use tickwire::{
    Bare,
    prelude::*,
    rollback::SyncTest,
    testing::{Direction, Sim},
};
use tickwire_tests::{SECOND, ms, warnings};

use super::{forge::*, game::*};

fn limits_passed(session: &mut Session<Depot>) -> Vec<usize> {
    let limit = |warning| match warning {
        Warning::TooLarge { limit, .. } => limit,
        other => panic!("{other}"),
    };
    warnings(session).into_iter().map(limit).collect()
}

#[test]
fn a_call_with_input_takes_128_bytes() {
    let mut sim = depot(Config::default(), 1);
    // The length takes two bytes.
    act(&mut sim, 0, |it, cx| {
        it.hand(cx, vec![0; 127]);
        it.hand(cx, vec![0; 126]);
    });
    sim.run(SECOND);
    assert_eq!(limits_passed(&mut sim.clients[0]), [128]);
    assert_eq!(truck(&sim, 0).cargo, 126);
}

#[test]
fn an_input_over_512_bytes_leaves_the_last_one_in_force() {
    let mut sim = depot(Config::default(), 1);
    let peer = sim.peer(0);
    for length in [509, 510] {
        let (horn, route) = (Button::default(), vec![0; length]);
        sim.clients[0].set_input(Controls { horn, route });
        sim.run(SECOND);
        let used = (sim.server).with_server(|_, cx| cx.input_of(peer).unwrap().route.len());
        assert_eq!(used, Some(509));
    }
    assert_eq!(limits_passed(&mut sim.clients[0]), [512]);
}

#[test]
fn a_value_may_take_256_times_its_size_limit_in_memory() {
    let (mut sim, most) = (
        depot(Config::default(), 1),
        (16 << 20) / size_of::<Pallet>(),
    );
    act(&mut sim, 0, |it, cx| {
        it.stack(cx, vec![None; most + 1]);
        it.stack(cx, vec![None; most]);
    });
    sim.run(SECOND);
    assert_eq!(limits_passed(&mut sim.clients[0]).len(), 1);
    assert_eq!(truck(&sim, 0).cargo, most);
}

#[derive(Serialize, Deserialize)]
struct Nest(Vec<Nest>);

#[test]
fn a_decoded_message_may_be_64_deep_and_take_256_mib() {
    let mut sim = Sim::new(Bare, 1, Link::perfect());
    let mut deliver = |bytes: Vec<u8>| {
        sim.server
            .send(To::All, MessageKind::Reliable, bytes)
            .unwrap();
        sim.run(ms(200));
        sim.clients[0].messages().next().unwrap()
    };
    // Each is two levels: a struct and a list.
    let nest = |depth| (1..depth).fold(Nest(vec![]), |inner, _| Nest(vec![inner]));
    for (depth, is_decoded) in [(32, true), (33, false)] {
        let message = deliver(bitcode::serialize(&nest(depth)).unwrap());
        assert_eq!(message.decode::<Nest>().is_ok(), is_decoded, "{depth}");
    }
    for (count, is_decoded) in [(15_000, true), (33_000, false)] {
        let message = deliver(bitcode::serialize(&vec![None::<u8>; count]).unwrap());
        assert_eq!(message.decode::<Vec<Pallet>>().is_ok(), is_decoded);
    }
}

#[test]
fn a_layers_name_takes_1024_bytes() {
    let (mut sim, name) = (depot(Config::default(), 1), "x".repeat(1024));
    sim.server.with_server(|_, cx| cx.load_layer(&*name));
    sim.run(SECOND);
    assert!(sim.clients[0].world().layers().map(Layer::name).eq([&name]));
    assert!(std::panic::catch_unwind(|| Layer::new(name + "x")).is_err());
}

#[test]
fn a_kicks_text_is_cut_at_a_mebibyte() {
    let mut sim = depot(Config::default(), 1);
    let peer = sim.peer(0);
    (sim.server).with_server(|_, cx| cx.kick(peer, "x".repeat(2 << 20)));
    sim.run(3 * SECOND);
    let reason = Reason::Kicked("x".repeat(1 << 20));
    assert!(sim.clients[0].status() == Status::Disconnected(reason));
}

#[test]
fn a_client_accepts_ids_for_4194304_entities_of_a_type() {
    let refusal = Reason::Malformed("an entity's id is out of range".to_owned());
    for (index, is_refused) in [((1 << 22) - 1, false), (1 << 22, true)] {
        let mut sim = depot(Config::default(), 1);
        let change = forge(EVENTS)
            .bits(sim.server.world().tick().0, 24)
            .bits(1, 3);
        let spawn = change
            .bits(0, 2)
            .bits(1, KIND_BITS)
            .golomb(index, 4)
            .golomb(1, 1);
        // It has no owner, rig, seat, template or fields, and is the last event.
        let spawn = spawn.golomb(0, 0).bits(0, 4);
        sim.lines[0].inject(&spawn.packet(Direction::Down, Some(MAIN), &[]));
        sim.run(SECOND);
        let client = &sim.clients[0];
        match is_refused {
            true => assert_eq!(client.status(), Status::Disconnected(refusal.clone())),
            false => assert_eq!(client.view::<A>().count(), 1, "{:?}", client.status()),
        }
    }
}

#[test]
fn the_view_trails_by_at_most_a_second() {
    let mut sim = depot(Config::default(), 0);
    sim.connect(Config::default().interpolation_delay(5 * SECOND));
    sim.run(20 * SECOND);
    let delay = sim.clients[0].stats().unwrap().view_delay;
    assert!(delay.abs_diff(SECOND) < ms(50), "{delay:?}");
}

#[test]
fn eight_types_may_have_a_delay_of_their_own() {
    let config = (Config::default().interpolation_delay_for::<Truck>(ms(50)))
        .interpolation_delay_for::<A>(ms(50))
        .interpolation_delay_for::<B>(ms(50))
        .interpolation_delay_for::<C>(ms(50))
        .interpolation_delay_for::<D>(ms(50))
        .interpolation_delay_for::<E>(ms(50))
        .interpolation_delay_for::<F>(ms(50))
        .interpolation_delay_for::<G>(ms(50));
    let mut sim = depot(Config::default(), 0);
    sim.connect(config.clone());
    sim.run(SECOND);
    assert_eq!(sim.clients[0].status(), Status::Joined);
    let ninth = || config.interpolation_delay_for::<Depot>(ms(50));
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(ninth)).is_err());
}

#[test]
fn a_desync_names_16_fields_in_200_characters_each() {
    let state = Tally {
        presses: 0,
        notes: vec![String::new(); 20],
    };
    let mut test = SyncTest::new(state, MatchConfig::rollback().players(1)).unwrap();
    let desync = (0..10).find_map(|_| test.step(&[Button::default()]).err());
    let differences = desync.unwrap().differences;
    let lengths = differences.iter().map(|it| it.found.chars().count());
    assert_eq!(Vec::from_iter(lengths), [200; 16]);
}
