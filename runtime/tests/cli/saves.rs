//! `tickwire inspect` on a save.

use super::*;

/// It is of a game that this program does not have.
const SAVE: &[u8] = include_bytes!("../../../tests/tests/features/save/version_1.save");

#[test]
fn a_save_is_printed_with_no_game_code() {
    let path = written("farm.save", SAVE);
    let ran = tickwire("inspect", &[&path], "");
    for line in [
        "  game = \"farm\"",
        "Cow#0",
        "  name = \"Zoë\"",
        "  purse.coins = ",
    ] {
        assert!(ran.out.contains(line), "{line} {ran:?}");
    }
    assert!(!ran.out.contains("private_seed"));

    let (overview, all) = (summary(&path, ""), lines(&path, ""));
    let counts = overview["entities"].as_object().unwrap().values();
    assert_eq!(
        all.len() as u64 - 1,
        counts.map(|it| it.as_u64().unwrap()).sum::<u64>()
    );
    assert!(overview["resources"].get("Weather").is_some(), "{overview}");
}

#[test]
fn a_damaged_save_and_a_flag_for_captures_are_refused() {
    let ran = tickwire("inspect", &[&written("cut.save", &SAVE[..900])], "");
    assert!(
        ran.code != 0 && ran.errors.contains("cut short, at 900 of"),
        "{ran:?}"
    );
    let ran = tickwire("inspect", &[&written("whole.save", SAVE)], "--peer 1");
    assert!(ran.code != 0 && ran.errors.contains("save"), "{ran:?}");
}
