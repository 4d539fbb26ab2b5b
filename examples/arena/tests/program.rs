//! The real program, over QUIC on loopback.

use std::{
    io::{BufRead, BufReader, Read},
    process::{Command, Output, Stdio},
};

use serde_json::Value;

fn arena(flags: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_arena"));
    command.args(flags.split(' '));
    command
}

fn last_line(text: &[u8]) -> Value {
    let text = String::from_utf8_lossy(text);
    serde_json::from_str(text.lines().last().unwrap()).unwrap()
}

#[track_caller]
fn report(output: &Output) -> Value {
    assert!(output.status.success(), "{output:?}");
    last_line(&output.stdout)
}

#[test]
fn the_last_line_is_json_with_every_figure() {
    let flags = "--headless --bots 2 --seconds 2 --rtt 60 --no-contact --json";
    let report = report(&arena(flags).output().unwrap());

    assert_eq!(report["clients"], 2);
    assert_eq!(report["converged"], 2);
    assert!(report["bytes_per_client_per_second"].as_f64() > Some(0.0));
    // Nothing can arrive sooner than the link lets it.
    assert!(report["state_transit_ms_p99"].as_f64() >= Some(30.0));
    for name in [
        "corrections",
        "shots_seen_to_hit",
        "shots_confirmed",
        "late_inputs_percent",
    ] {
        assert!(report[name].is_number(), "{name} in {report}");
    }
}

#[test]
fn bots_join_a_server_in_another_process() {
    let mut server = arena("--server --listen 127.0.0.1:0 --seconds 6 --json");
    let mut server = server.stdout(Stdio::piped()).spawn().unwrap();
    let mut printed = BufReader::new(server.stdout.take().unwrap());
    let mut first = String::new();
    printed.read_line(&mut first).unwrap();
    let address = first.trim().strip_prefix("Listening on ").unwrap();

    let flags = format!("--headless --join {address} --bots 2 --seconds 1 --json");
    let bots = arena(&flags).output().unwrap();
    let mut rest = Vec::new();
    printed.read_to_end(&mut rest).unwrap();

    assert!(server.wait().unwrap().success());
    assert_eq!(last_line(&rest)["clients"], 2);
    assert_eq!(report(&bots)["clients"], 2);
    assert_eq!(report(&bots)["converged"], Value::Null);
}

#[cfg(target_os = "linux")]
#[test]
fn with_no_display_it_says_so_and_plays_headless() {
    let mut command = arena("--bots 1 --seconds 0.5 --json");
    let output = command.env_remove("DISPLAY").output().unwrap();

    assert_eq!(report(&output)["clients"], 1);
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(said.contains("no display"), "{said}");
    assert!(!said.contains("panicked"), "{said}");
}

#[test]
fn a_bad_flag_is_an_error_that_names_it() {
    for (flags, expected) in [
        ("--loss 101", "from 0 to 100"),
        ("--loss nan", "from 0 to 100"),
        ("--rtt -1", "from 0 to 5000"),
        ("--seconds 0", "seconds above 0"),
        ("--bots many", "--bots"),
        ("--host --server", "cannot be used with"),
        ("--join nowhere --no-contact", "cannot be used with"),
        ("--join nowhere --bots 0", "nobody to play"),
        ("--join no-port", "cannot join no-port"),
        ("--listen no-port", "no-port"),
        ("--link-trace absent", "absent."),
    ] {
        let output = arena(&format!("--headless {flags}")).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success(), "{flags}");
        assert!(said.starts_with("error: "), "{flags}: {said}");
        assert!(said.contains(expected), "{flags}: {said}");
    }
}
