//! The `tickwire` command, on what a game's tests and sessions write.

mod bindings;
mod costs;
mod damage;
mod game;
mod listing;
mod lock;
mod page;
mod parts;
mod recording;
mod saves;
mod schema;
mod services;

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use serde_json::Value;
use tickwire::{Game, prelude::*, testing::Sim};

const SECOND: Duration = Duration::from_secs(1);

/// A path for one test's file, which does not exist.
fn scratch(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cli");
    fs::create_dir_all(&folder).unwrap();
    let _ = fs::remove_file(folder.join(name));
    folder.join(name)
}

fn written(name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    let path = scratch(name);
    fs::write(&path, bytes).unwrap();
    path
}

/// A file beside this one.
fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/cli")
        .join(name)
}

/// A dedicated server that records to a file of this name.
fn recorded<G: Game>(game: G, config: Config, name: &str) -> (Sim<G>, PathBuf) {
    let (mut sim, path) = (Sim::dedicated(game, config), scratch(name));
    sim.server.capture(File::create(&path).unwrap());
    (sim, path)
}

#[derive(Debug)]
struct Ran {
    code: i32,
    out: String,
    errors: String,
}

fn tickwire(command: &str, files: &[&Path], flags: &str) -> Ran {
    let mut process = Command::new(env!("CARGO_BIN_EXE_tickwire"));
    process.args(command.split(' ')).args(files);
    let output = process.args(flags.split_whitespace()).output().unwrap();
    Ran {
        code: output.status.code().unwrap(),
        out: String::from_utf8(output.stdout).unwrap(),
        errors: String::from_utf8(output.stderr).unwrap(),
    }
}

#[track_caller]
fn lines(capture: &Path, flags: &str) -> Vec<Value> {
    let ran = tickwire("inspect --json", &[capture], flags);
    assert_eq!(ran.code, 0, "{}", ran.errors);
    ran.out
        .lines()
        .map(|it| serde_json::from_str(it).unwrap())
        .collect()
}

#[track_caller]
fn summary(capture: &Path, flags: &str) -> Value {
    lines(capture, &format!("--summary {flags}")).remove(0)
}
