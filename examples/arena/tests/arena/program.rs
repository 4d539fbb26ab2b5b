//! The real program, over QUIC on loopback.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Command, Output, Stdio},
};

use serde_json::Value;
use tickwire::{
    __private::decode::Capture,
    relay::{Relay, RelayConfig},
};

fn arena(flags: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_arena"));
    command.args(flags.split(' '));
    command.env_remove("AGONES_SDK_HTTP_PORT");
    command
}

/// A program that is running, until this is dropped.
struct Running(Child, BufReader<ChildStdout>);

impl Running {
    fn start(mut command: Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let printed = BufReader::new(child.stdout.take().unwrap());
        Self(child, printed)
    }

    /// The rest of the next line, which must start with `prefix`.
    #[track_caller]
    fn line(&mut self, prefix: &str) -> String {
        let mut line = String::new();
        self.1.read_line(&mut line).unwrap();
        line.trim().strip_prefix(prefix).expect(&line).to_owned()
    }

    /// Waits for a clean exit, and gives what else was printed.
    #[track_caller]
    fn finish(&mut self) -> Vec<u8> {
        let mut rest = Vec::new();
        self.1.read_to_end(&mut rest).unwrap();
        assert!(self.0.wait().unwrap().success());
        rest
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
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

fn capture_path(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("arena_{name}.capture"));
    // One from an earlier run would be kept, and this run's get another name.
    let _ = std::fs::remove_file(&path);
    path
}

/// How many connections a whole capture has, and the bits of each item.
fn decode(path: &Path) -> (u64, BTreeMap<String, usize>) {
    let mut capture = Capture::open(BufReader::new(File::open(path).unwrap())).unwrap();
    let (protocol, mut connections, mut bits) = (capture.protocol().clone(), 0, BTreeMap::new());
    for packet in capture.by_ref() {
        assert!(
            packet.fault.is_none() || packet.peer.is_none(),
            "{packet:?}"
        );
        connections = packet.connection.max(connections);
        for (item, count) in packet.bits {
            *bits.entry(item.name(&protocol)).or_default() += count;
        }
    }
    assert!(capture.cut().is_none());
    (connections, bits)
}

#[test]
fn the_lock_is_current() {
    tickwire::testing::check_lock::<arena::game::Arena>("net.lock");
}

#[test]
fn a_capture_of_a_match_decodes_whole() {
    let path = capture_path("match");
    let mut command = arena("--headless --bots 3 --seconds 2 --loss 5 --json --capture");
    report(&command.arg(&path).output().unwrap());
    let (connections, bits) = decode(&path);
    assert_eq!(connections, 3);
    assert!(bits["Player.position"] > 0 && bits["input"] > 0, "{bits:?}");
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
    let [served, joined] = ["served", "joined"].map(capture_path);
    let mut server = arena("--server --listen 127.0.0.1:0 --seconds 6 --json --capture");
    server.arg(&served);
    let mut server = Running::start(server);
    let address = server.line("Listening on ");

    let flags = format!("--headless --join {address} --bots 2 --seconds 1 --json --capture");
    let bots = arena(&flags).arg(&joined).output().unwrap();
    let rest = server.finish();

    assert!(last_line(&rest)["tick_ms_p99"].as_f64() > Some(0.0));
    assert_eq!([served, joined].map(|it| decode(&it).0), [2, 1]);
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
        ("--server --max-client 4", "--max-clients"),
        ("--server --loss 101", "the nearest is 100"),
        ("--host --relay 127.0.0.1:0", "cannot open a lobby"),
        ("--capture absent/file", "cannot write absent/file"),
        (
            "--server --listen 127.0.0.1:0 --capture absent/file",
            "cannot write absent/file",
        ),
        ("--link-trace absent", "absent."),
    ] {
        let output = arena(&format!("--headless {flags}")).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success(), "{flags}");
        assert!(
            said.lines().any(|line| line.starts_with("error: ")),
            "{flags}: {said}"
        );
        assert!(said.contains(expected), "{flags}: {said}");
    }
}

#[test]
fn a_friend_joins_through_a_relay_and_a_wrong_code_is_refused() {
    let relay = Relay::start(RelayConfig::default().listen("127.0.0.1:0")).unwrap();
    let address = relay.local_address();
    let mut host = Running::start(arena(&format!(
        "--headless --host --relay {address} --bots 1"
    )));
    let code = host.line("lobby code: ");
    let join = |code: &str| {
        let flags = format!("--headless --join relay://{address}/{code} --seconds 1 --json");
        arena(&flags).output().unwrap()
    };

    let played = report(&join(&code.to_lowercase()));
    assert_eq!(played["joined"], true);
    assert!(played["bytes_per_client_per_second"].as_f64() > Some(0.0));

    let refused = join("AAAAA");
    assert!(!refused.status.success());
    let said = last_line(&refused.stdout);
    assert_eq!(said["joined"], false);
    assert!(
        said["reason"]
            .as_str()
            .unwrap()
            .contains("no lobby has this code")
    );
}

#[test]
#[expect(clippy::disallowed_methods, reason = "the players are real processes")]
fn two_guests_play_on_when_the_host_is_killed_and_a_third_joins_by_the_same_code() {
    let relay = Relay::start(RelayConfig::default().listen("127.0.0.1:0")).unwrap();
    let address = relay.local_address();
    let mut host = Running::start(arena(&format!(
        "--headless --host --migrate --relay {address} --bots 0"
    )));
    let code = host.line("lobby code: ");
    let guest = |seconds| {
        arena(&format!(
            "--headless --migrate --join relay://{address}/{code} --seconds {seconds} --json"
        ))
    };
    let mut guests = [14, 14].map(|it| Running::start(guest(it)));
    while relay.stats().guests < 2 || relay.stats().packets < 1500 {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    drop(host);

    // It waits in the lobby until that has a host again.
    assert_eq!(report(&guest(1).output().unwrap())["joined"], true);
    for guest in &mut guests {
        let played = last_line(&guest.finish());
        assert!(
            played["joined"] == true && played["migrations"].as_u64() >= Some(1),
            "{played}"
        );
        assert!(played["migration_ms"].as_u64() > Some(2000), "{played}");
    }
}

#[cfg(unix)]
#[test]
#[expect(clippy::disallowed_methods, reason = "the server is a real process")]
fn sigterm_tells_the_clients_why_and_both_servers_exit_cleanly() {
    use arena::game::{self, Arena};
    use tickwire::prelude::*;

    let mut alone = Command::new(env!("CARGO_BIN_EXE_arena-server"));
    alone.args(["--listen", "127.0.0.1:0"]);
    alone.env_remove("AGONES_SDK_HTTP_PORT");
    for command in [alone, arena("--server --listen 127.0.0.1:0")] {
        let mut server = Running::start(command);
        let address = server.line("Listening on ");
        let mut client = Session::<Arena>::join(address, game::config()).unwrap();
        let mut wait_while = |status: Status| {
            while client.status() == status {
                client.update();
                std::thread::sleep(std::time::Duration::from_millis(2));
            }
            client.status()
        };
        assert_eq!(wait_while(Status::Connecting), Status::Joined);

        let kill = format!("kill -TERM {}", server.0.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
        let reason = Reason::Shutdown("it was told to stop (SIGTERM)".to_owned());
        assert_eq!(wait_while(Status::Joined), Status::Disconnected(reason));
        server.finish();
    }
}

#[test]
fn the_sample_settings_and_the_fleet_name_real_settings() {
    let mut server = Command::new(env!("CARGO_BIN_EXE_arena-server"));
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/server.toml");
    let output = server
        .args(["--print-settings", "--config", file])
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains("link_rtt = 40\n"), "{printed}");

    let shipped = concat!(
        include_str!("../../fleet.yaml"),
        include_str!("../../Dockerfile")
    );
    for variable in shipped.split("TICKWIRE_").skip(1) {
        let name = variable.split([' ', ',', '=', '\n']).next().unwrap();
        assert!(
            printed.contains(&format!("\n{} = ", name.to_lowercase())),
            "{name}"
        );
    }
}

/// An empty folder.
fn folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("arena_{name}"));
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder).unwrap();
    folder
}

#[test]
fn a_server_keeps_its_world_through_kills_and_leaves_a_damaged_file_alone() {
    let path = folder("save").join("match.save");
    let server = |flags: &str| {
        let mut command = arena(&format!(
            "--server --listen 127.0.0.1:0 --log-level off {flags} --save"
        ));
        command.arg(&path);
        command
    };
    let loaded =
        || report(&server("--seconds 0.1 --json").output().unwrap())["entities_loaded"].clone();
    assert_eq!(loaded(), 0);
    let entities = loaded();
    assert!(entities.as_u64().unwrap() > 50);
    for _ in 0..10 {
        let before = std::fs::read(&path).unwrap();
        let mut running = Running::start(server("--autosave 0.001"));
        running.line("Listening on");
        // It is killed once it has saved, while it is staging a later save.
        while std::fs::read(&path).unwrap() == before
            || !path.with_added_extension("writing").exists()
        {
            assert!(running.0.try_wait().unwrap().is_none());
        }
        drop(running);
        assert_eq!(loaded(), entities);
    }

    let mut bytes = std::fs::read(&path).unwrap();
    bytes[900] ^= 1;
    std::fs::write(&path, &bytes).unwrap();
    let output = server("--seconds 0.1").output().unwrap();
    assert!(
        !output.status.success()
            && String::from_utf8_lossy(&output.stderr).contains("fails its checksum"),
        "{output:?}"
    );
    assert_eq!(std::fs::read(&path).unwrap(), bytes);
}

#[test]
fn a_recorded_match_is_watched_whole_or_up_to_a_cut() {
    let path = folder("replay").join("match.replay");
    report(
        &arena("--headless --bots 3 --seconds 2 --json --record")
            .arg(&path)
            .output()
            .unwrap(),
    );
    let watch = || {
        report(
            &arena("--headless --json --watch")
                .arg(&path)
                .output()
                .unwrap(),
        )
    };
    let whole = watch();
    assert_eq!(
        (&whole["clients"], &whole["cut_short"]),
        (&3.into(), &false.into())
    );
    assert!(whole["seconds"].as_f64().unwrap() > 2.0 && whole["entities"].as_u64().unwrap() > 50);

    let bytes = std::fs::read(&path).unwrap();
    std::fs::write(&path, &bytes[..bytes.len() / 2]).unwrap();
    let half = watch();
    assert!(half["cut_short"] == true && half["seconds"].as_f64() < whole["seconds"].as_f64());
}
