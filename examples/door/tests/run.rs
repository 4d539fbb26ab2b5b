//! The README's first example does what it says.

use std::process::Command;

#[test]
fn the_late_joiner_sees_the_open_door() {
    let output = Command::new(env!("CARGO_BIN_EXE_door")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let text = String::from_utf8(output.stdout).unwrap();
    assert_eq!(text.trim_end(), "The late joiner sees open = true");
}
