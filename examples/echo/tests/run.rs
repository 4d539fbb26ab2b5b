//! The real program, over QUIC on loopback.

use std::process::Command;

#[test]
fn each_kind_of_message_comes_back_and_one_byte_too_many_is_refused() {
    let output = Command::new(env!("CARGO_BIN_EXE_echo")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let text = String::from_utf8(output.stdout).unwrap();
    assert_eq!(
        text.lines().collect::<Vec<_>>(),
        [
            "Unreliable: 100 bytes came back",
            "Reliable: 524288 bytes came back",
            "Bulk: 2097152 bytes came back",
            "Refused: the message is 524289 bytes, over the limit of 524288",
        ]
    );
}
