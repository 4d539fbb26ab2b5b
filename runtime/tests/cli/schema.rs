//! `tickwire schema`.

use tickwire::{prelude::*, testing::lock_file};

use crate::{Ran, game::Fair, recorded, stored, tickwire, written};

/// The lines of `show`, with single spaces.
fn show(path: &std::path::Path) -> Vec<String> {
    let ran = tickwire("schema show", &[path], "");
    assert_eq!(ran.code, 0, "{}", ran.errors);
    let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    ran.out.lines().map(words).collect()
}

#[test]
fn show_gives_each_fields_cost_in_bits() {
    let shown = show(&stored("net.lock"));
    assert!(shown[0].starts_with("fair \"ground\", fingerprint 0x"));
    for line in [
        "input 10 Controls",
        "angle 12 angle(12)",
        "is_lit 1 bool",
        "tilt 32 rotation(10)",
        "type 7 ranged(10..=20 step 0.1)",
        "position 30 vec3<ranged(-64..=64 step 0.25)>, predicted, interpolated",
        "to its owner 18-99 vec3<f32>",
        "coins 5-17 u16, to Owner",
        "name 3+ string, every 500 ms",
        "wheel 1-67 option<id<Wheel>>",
        "stub 0 Stub",
        "announce() 40 rpc to Observers, on Post",
        "throw() 8 rpc to Server, with input",
        "match Race",
        "type Prize::Toy = 2: { name: string, size: f64 }",
    ] {
        assert!(shown.iter().any(|it| it == line), "{line} in {shown:#?}");
    }
}

#[test]
fn a_capture_holds_the_same_protocol_as_the_lock() {
    let (sim, capture) = recorded(Fair::default(), Config::default(), "protocol.capture");
    drop(sim);
    assert_eq!(show(&capture), show(&stored("net.lock")));
    assert_eq!(
        tickwire("schema diff", &[&capture, &stored("net.lock")], "").code,
        0
    );
}

#[test]
fn a_lock_of_the_first_version_opens() {
    assert!(show(&stored("version_1.lock")).contains(&"angle 12 angle(12)".to_owned()));
}

fn diff(name: &str, edit: impl FnOnce(String) -> String) -> Ran {
    let new = written(name, edit(lock_file::<Fair>()));
    tickwire("schema diff", &[&stored("net.lock"), &new], "")
}

#[test]
fn diff_says_what_changed_and_exits_with_1() {
    let ran = diff("changed.lock", |text| {
        let text = text
            .replace("angle(12)", "angle(16)")
            .replace("tick_rate = 60", "tick_rate = 30");
        text.replace("field Wheel.is_lit = bool", "field Wheel.speed = f32")
    });
    assert_eq!(ran.code, 1);
    assert_eq!(
        ran.out,
        "changed protocol.tick_rate: was 60, now 30\n\
         changed field Wheel.angle: was angle(12), now angle(16)\n\
         removed field Wheel.is_lit: bool\n\
         added field Wheel.speed: f32\n\
         These builds cannot play together.\n"
    );
}

#[test]
fn a_new_entity_type_is_one_change_and_hides_no_other() {
    let ran = diff("grown.lock", |text| {
        let text = text.replace("Wheel = kind 3", "Wheel = kind 4, predicted");
        let text = text.replace("Visitor = kind 2", "Visitor = kind 3");
        text + "entity Tent = kind 2\nfield Tent.is_up = bool\n"
    });
    assert_eq!(
        ran.out,
        "added entity Tent: kind 2\n\
         changed entity Wheel: was kind 3, now kind 4, predicted\n\
         These builds cannot play together.\n"
    );
}

#[test]
fn another_wire_version_cannot_play() {
    let ran = diff("wire.lock", |text| text.replace("wire = 3", "wire = 4"));
    assert_eq!(ran.code, 1);
    assert!(
        ran.out
            .starts_with("changed Tickwire's wire version: was 3, now 4")
    );
}

#[test]
fn diff_exits_with_0_if_only_the_files_form_differs() {
    let ran = diff("same.lock", |text| {
        let mut lines: Vec<_> = text.lines().collect();
        lines[1..].reverse();
        format!("\u{FEFF}{}\r\n\r\n# a note", lines.join(" \t\r\n  "))
    });
    assert_eq!(ran.code, 0, "{ran:?}");
}

#[test]
fn a_lock_that_no_build_wrote_exits_with_2_and_says_where() {
    for (old, new, cause) in [
        ("lock 1", "lock 2", "a later version of Tickwire"),
        ("wire = 3", "", "gives `wire` a number"),
        (
            "wire = 3",
            "wire = 3\n<<<<<<< HEAD",
            "`<<<<<<< HEAD` is not a line",
        ),
        (
            "angle(12)",
            "angle(99)",
            "`field Wheel.angle = angle(99)` is not a line",
        ),
        (
            "wire = 3",
            "wire = 3\nfield Wheel.angle = u8",
            "`field Wheel.angle` is given twice",
        ),
        ("step 0.1", "step 0", "is not a line"),
        ("= Stub", "= Stump", "the type `Stump` is not defined"),
        ("on Post", "on Mail", "there is no channel `Mail`"),
        ("send_rate = 30", "send_rate = 0", "out of range"),
        (
            "Wheel = kind 3",
            "Wheel = kind 7",
            "does not add up at `entity Wheel",
        ),
        ("= Stub", "= [[[u8; 99999]; 99999]; 99999]", "too large"),
    ] {
        let ran = diff("broken.lock", |text| text.replace(old, new));
        assert!(
            ran.code == 2 && ran.errors.contains(cause),
            "{new}: {ran:?}"
        );
    }
}

#[test]
fn show_of_a_schema_file_says_how_to_make_a_lock() {
    let ran = tickwire("schema show", &[&stored("net.toml")], "");
    assert!(
        ran.code == 2 && ran.errors.contains("check_lock"),
        "{ran:?}"
    );
}

#[test]
fn check_gives_every_mistake_with_its_line_and_the_nearest_name() {
    assert_eq!(tickwire("schema check", &[&stored("net.toml")], "").code, 0);
    let text =
        "[protocol]\nname = \"a\"\ntick_rat = 60\n\n[channels.Maps]\ndelivery = \"reliabel\"\n";
    let ran = tickwire("schema check", &[&written("wrong.toml", text)], "");
    assert_eq!(ran.code, 1);
    for part in [
        "wrong.toml:3:1",
        "`tick_rate`",
        "wrong.toml:6:12",
        "reliable",
    ] {
        assert!(ran.errors.contains(part), "{part} in {}", ran.errors);
    }
    assert_eq!(
        tickwire("schema check", &[&stored("absent.toml")], "").code,
        2
    );
}

#[test]
fn a_schema_file_may_take_256_kib() {
    let check = |length: usize| {
        let text = "[protocol]\nname = 'a'\n".to_owned();
        let padding = "#".repeat(length - text.len());
        tickwire(
            "schema check",
            &[&written("large.toml", text + &padding)],
            "",
        )
    };
    assert_eq!(check(256 << 10).code, 0);
    let ran = check((256 << 10) + 1);
    assert!(
        ran.code == 2 && ran.errors.contains("over 256 KiB"),
        "{ran:?}"
    );
}
