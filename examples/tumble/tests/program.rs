//! The real program.

use std::process::Command;

#[test]
fn both_players_roll_back_and_end_on_one_hash() {
    let output = Command::new(env!("CARGO_BIN_EXE_tumble")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let text = String::from_utf8(output.stdout).unwrap();
    let ends = text
        .lines()
        .filter_map(|line| line.split_once(" rollbacks; "));
    let [first, second] = Vec::from_iter(ends)[..] else {
        panic!("{text}");
    };
    assert!(first.0 != "0" && second.0 != "0", "{text}");
    assert_eq!(first.1, second.1);
}
