//! `tickwire inspect`, line by line.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tickwire::prelude::*;

use crate::{
    SECOND,
    game::{Fair, Pair, Prize, Sample, Stub, Visitor, Wheel, visit},
    lines, recorded, tickwire,
};

fn visited(name: &str, text: &str) -> PathBuf {
    let (mut sim, path) = recorded(Fair::default(), Config::default(), name);
    visit(&mut sim, &Link::perfect().round_trip(SECOND / 10), text);
    path
}

/// These members of each line.
fn pick<const N: usize>(lines: &[Value], keys: [&str; N]) -> Value {
    lines
        .iter()
        .map(|line| json!(keys.map(|key| &line[key]).to_vec()))
        .collect()
}

#[test]
fn each_call_is_listed_once_with_its_arguments() {
    let path = visited("calls.capture", "hello");
    let mut calls = lines(&path, "--only rpc --peer 1");
    calls.sort_by_key(|it| it["rpc"].to_string());
    assert_eq!(
        pick(&calls, ["from", "entity", "rpc", "arguments"]),
        json!([
            ["server", "Fair#0v1", "announce", { "prize": [1, 2, 3, 4, 5] }],
            ["server", "Visitor#0v1", "said", { "text": "hello" }],
            ["client", "Visitor#0v1", "say", { "text": "hello" }],
            ["client", "Visitor#0v1", "throw", { "strength": 200 }],
            ["client", "Visitor#0v1", "wave", {}],
        ])
    );
    let messages = lines(&path, "--only message");
    assert_eq!(
        pick(&messages, ["peer", "to", "start"]),
        json!([[2, "server", "psst"]])
    );
    let inputs = lines(&path, "--only input --peer 1");
    assert_eq!(
        inputs.iter().filter(|it| it["value"]["pace"] == 4).count(),
        12
    );
    assert_eq!(
        lines(&path, "--only write")[0]["fields"],
        json!({ "hat": 7 })
    );
}

#[test]
fn an_entity_is_followed_from_spawn_to_despawn_with_the_servers_values_by_tick() {
    let (mut sim, path) = recorded(Fair::default(), Config::default(), "life.capture");
    sim.join(Link::bad());
    sim.run(SECOND);
    let peer = sim.peer(0);
    let id = sim
        .server
        .with_server(|_, cx| cx.spawn(Visitor::default()))
        .unwrap();
    let mut truth = std::collections::BTreeMap::new();
    for step in 0..100 {
        let position = Vec3::new(step as f32 / 4.0, -1.0, 0.0);
        sim.server.with(id, |it, _| it.position = position).unwrap();
        sim.step();
        truth.insert(sim.server.world().tick().0, position.x);
    }
    sim.server.with_server(|_, cx| cx.give_ownership(id, peer));
    sim.run(SECOND);
    sim.server.with_server(|_, cx| cx.despawn(id));
    sim.run(SECOND);
    drop(sim);

    let life = lines(&path, "--entity Visitor#1");
    let mut kinds: Vec<_> = life.iter().map(|it| it["type"].as_str().unwrap()).collect();
    kinds.dedup();
    assert_eq!(kinds, ["spawn", "state", "owner", "despawn"]);
    let owned = life.iter().find(|it| it["type"] == "owner").unwrap();
    assert!(
        life[0]["fields"]["coins"].is_null()
            && owned["fields"]["coins"] == 0
            && owned["owner"] == 1
    );
    let moves = lines(&path, "--entity Visitor#1v1 --only spawn,state");
    assert!(moves.len() >= 45, "{}", moves.len());
    for line in &moves {
        let x = truth
            .range(..=line["tick"].as_u64().unwrap())
            .next_back()
            .unwrap()
            .1;
        assert_eq!(
            line["fields"]["position"][0].as_f64(),
            Some(f64::from(*x)),
            "{line}"
        );
    }
    let (first, last) = (&moves[3]["tick"], &moves[5]["tick"]);
    assert_eq!(
        lines(
            &path,
            &format!("--entity Visitor#1 --ticks {first}..{last}")
        ),
        moves[3..=5]
    );
}

#[test]
fn every_kind_of_value_is_decoded_without_the_game() {
    let (mut sim, path) = recorded(Fair::default(), Config::default(), "values.capture");
    sim.join(Link::perfect());
    let toy = Prize::Toy {
        name: "bär".to_owned(),
        size: 0.1,
    };
    let sample = |wheel| Sample {
        numbers: (-3, -300, u64::MAX, i128::MIN, 0.1, 'é'),
        prizes: vec![Prize::Coins(9), Prize::Hamper(vec![toy, Prize::Nothing])],
        scores: [("a".to_owned(), Some(-7)), ("b".to_owned(), None)].into(),
        tags: [3, 1].into(),
        pair: Pair(None, Some(Vec2::new(1.5, f32::INFINITY))),
        tilt: Quat::from_xyzw(0.0, 1.0, 0.0, 0.0),
        r#type: 12.3,
        wheel: Some(wheel),
        foreign: 0xab,
        stub: Stub,
    };
    let id = sim.server.with_server(|_, cx| {
        let wheel = cx.spawn(Wheel::default());
        cx.spawn(sample(wheel))
    });
    sim.run(SECOND);
    // It is too large for a datagram, so it goes on the stream.
    let many = vec![Prize::Coins(1000); 2000];
    sim.server
        .with(id.unwrap(), |it, _| it.prizes = many)
        .unwrap();
    sim.run(SECOND);
    drop(sim);

    assert_lists_the_sample(&path);
}

#[test]
fn every_kind_of_value_in_a_capture_of_each_version_is_decoded() {
    for name in ["version_1_values.capture", "version_2.capture"] {
        let path = crate::stored(name);
        assert_lists_the_sample(&path);
        let all = crate::summary(&path, "");
        assert!(
            all["cut_short"] == false && all["undecodable_packets"] == 0,
            "{name}"
        );
    }
}

fn assert_lists_the_sample(capture: &Path) {
    let listed = lines(capture, "--entity Sample");
    let toy = json!({ "Toy": { "name": "bär", "size": 0.1 } });
    assert_eq!(
        listed[0]["fields"],
        json!({
            "numbers": [-3, -300, u64::MAX, i128::MIN.to_string(), 0.1, "é"],
            "prizes": [{ "Coins": 9 }, { "Hamper": [toy, "Nothing"] }],
            "scores": [["a", -7], ["b", null]],
            "tags": [1, 3],
            "pair": [null, [1.5, "inf"]],
            "tilt": [0, 1, 0, 0],
            "type": 12.3,
            "wheel": "Wheel#0v1",
            "foreign": { "bitcode": "ab" },
            "stub": {},
        })
    );
    assert_eq!(
        listed[1]["fields"],
        json!({ "prizes": vec![json!({ "Coins": 1000 }); 2000] })
    );
    assert_eq!(listed.len(), 2);
}

#[test]
fn each_packets_bits_add_up_to_its_size() {
    let packets = lines(
        &visited("packets.capture", "hello"),
        "--only packet --peer 1",
    );
    assert_eq!(
        pick(&packets[..1], ["tag", "from", "stream"]),
        json!([["welcome", "server", 0]])
    );
    for packet in packets {
        let bits = packet["bits"]
            .as_object()
            .unwrap()
            .values()
            .map(|it| it.as_u64().unwrap());
        assert_eq!(bits.sum::<u64>(), packet["bytes"].as_u64().unwrap() * 8);
    }
}

#[test]
fn players_text_cannot_steer_the_terminal() {
    let text = "\x1b[2J\u{9b}\u{202e}\nx";
    let path = visited("terminal.capture", text);
    let out = tickwire("inspect", &[&path], "--item say").out;
    assert!(
        out.ends_with(
            "from peer 1   rpc      Visitor#0v1 say text=\"\\u001b[2J\\u009b\\u202e\\nx\"\n"
        ),
        "{out}"
    );
    assert_eq!(
        lines(&path, "--item Visitor::say")[0]["arguments"]["text"],
        text
    );
}

#[test]
fn a_filter_that_can_match_nothing_is_refused_with_what_would() {
    let path = visited("filters.capture", "hello");
    for (flags, advice) in [
        (
            "--entity Weel",
            "the types are Fair, Sample, Visitor, Wheel",
        ),
        ("--entity Wheel#x", "`Wheel#3` or `Wheel#3v1`"),
        ("--item colour", "Wheel.angle"),
        ("--entity Wheel#0 --summary", "`--entity Wheel`"),
        ("--ticks 9..3", "120..180"),
    ] {
        let ran = tickwire("inspect", &[&path], flags);
        assert!(ran.code != 0 && ran.errors.contains(advice), "{ran:?}");
    }
}

#[test]
fn a_capture_decodes_at_its_servers_own_rates() {
    let config = Config::default().tick_rate(96).send_rate(16);
    let (mut sim, path) = recorded(Fair::default(), config, "rates.capture");
    visit(&mut sim, &Link::perfect().round_trip(SECOND / 10), "hello");
    assert_eq!(crate::summary(&path, "")["undecodable_packets"], 0);
    let state = lines(&path, "--only state --peer 1");
    assert!(state.len() > 5 && state.iter().all(|it| it["tick"].as_u64().unwrap() % 6 == 0));
}
