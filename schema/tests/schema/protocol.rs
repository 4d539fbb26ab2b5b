//! The description and fingerprint of a protocol.

use tickwire_schema::*;

fn field(name: &str, audience: Audience, interval_ms: u32) -> Field {
    Field {
        name: name.into(),
        shape: Shape::Unsigned(16),
        audience,
        interval_ms,
        predicted: None,
        is_interpolated: false,
        is_position: false,
        is_owner_written: false,
    }
}

fn arena() -> Protocol {
    let mut types = Types::default();
    let input = types.define::<()>("Controls", &[], |_| {
        Definition::Struct(vec![TypeField::new("jump", Shape::Button)])
    });
    let player = EntityType {
        name: "Player".into(),
        fields: vec![
            field("health", Audience::Observers, 0),
            field("gold", Audience::Owner, 500),
        ],
        has_step: false,
        rpcs: vec![Rpc {
            id: 0x1234,
            name: "fire".into(),
            target: Target::Server,
            require_owner: true,
            exclude_owner: false,
            with_input: false,
            channel: "Reliable".into(),
            arguments: vec![("power".into(), Shape::F32)],
            reply: None,
        }],
    };
    Protocol {
        matches: Vec::new(),
        name: "arena".into(),
        tick_rate: 60,
        send_rate: 30,
        input,
        entities: vec![player],
        channels: vec![Channel {
            name: "Maps".into(),
            delivery: Delivery::Reliable,
        }],
        limits: Limits::default(),
        types,
    }
}

#[test]
fn the_description_has_a_sorted_line_for_everything() {
    let expected = "\
channel Maps = reliable
entity Player = kind 0
field Player.gold = u16, to Owner, every 500 ms
field Player.health = u16
limits.depth = 16
limits.field_bytes = 65536
limits.rpc_bytes = 65536
protocol.input = Controls
protocol.name = arena
protocol.send_rate = 30
protocol.tick_rate = 60
rpc Player.fire = (power: f32) to Server, require_owner, on Reliable, id 0x00001234
type Controls.jump = 0: button
";
    assert_eq!(arena().description(), expected);
}

#[test]
fn a_changed_field_changes_the_fingerprint_and_is_named() {
    let (ours, mut theirs) = (arena(), arena());
    assert_eq!(ours.fingerprint(), theirs.fingerprint());
    theirs.entities[0].fields[0].shape = Shape::Unsigned(32);
    assert_ne!(ours.fingerprint(), theirs.fingerprint());
    assert_eq!(
        diff(&ours.description(), &theirs.description()),
        ["field Player.health is u16 here and u32 on the server"]
    );
}

#[test]
fn an_rpc_id_covers_the_name_and_each_type() {
    let id = rpc_id("fire", ["u8", "u16"]);
    assert_ne!(id, rpc_id("fired", ["u8", "u16"]));
    assert_ne!(id, rpc_id("fire", ["u16", "u8"]));
    assert_ne!(id, rpc_id("fire", ["u8"]));
}

#[test]
fn a_mismatch_names_20_differences_in_200_characters_each() {
    let line = |number| format!("key{number} = {}\n", "x".repeat(1000));
    let [ours, theirs] = [0..30, 1..31].map(|it| it.map(line).collect::<String>());
    let sentences = diff(&ours, &theirs.replace('x', "y"));
    assert_eq!((sentences.len(), &*sentences[20]), (21, "and 11 more"));
    assert!(sentences.iter().all(|it| !it.contains(&"y".repeat(201))));
    assert!(sentences[1].contains(&"y".repeat(190)));
}

#[test]
fn a_description_that_is_too_deep_or_too_large_is_refused() {
    let parse = |shape: String| {
        let key = "protocol.input = ";
        let description = arena().description().replace("on Reliable", "on Maps");
        let line = description.lines().find(|it| it.starts_with(key)).unwrap();
        Protocol::parse(&description.replace(line, &format!("{key}{shape}"))).is_ok()
    };
    let nested = |depth| format!("{}u8{}", "list<".repeat(depth), ">".repeat(depth));
    assert_eq!([127, 129].map(nested).map(parse), [true, false]);
    let arrays = |length| format!("[[u8; 65536]; {length}]");
    assert_eq!([65_536, 65_537].map(arrays).map(parse), [true, false]);
    let wide = |parts| format!("({})", vec!["u8"; parts].join(", "));
    assert_eq!([1000, 1 << 20].map(wide).map(parse), [true, false]);
}

#[test]
fn a_range_is_read_with_its_integers_type_and_without() {
    let parse = |shape: &str| {
        let description = arena().description().replace("on Reliable", "on Maps");
        let protocol = Protocol::parse(&description.replace("0: button", &format!("0: {shape}")));
        protocol.map(|it| it.types.lines()[0].1 == format!("0: {shape}"))
    };
    assert_eq!(parse("ranged<i16>(-5..=9 step 1)"), Ok(true));
    assert_eq!(parse("ranged(-5..=9 step 1)"), Ok(true));
    assert!(parse("ranged<string>(-5..=9 step 1)").is_err());
}
