//! Joins a client in each engine to one dedicated server. `tests/engines` builds what this finds beside itself.

#![expect(clippy::disallowed_methods, reason = "other programs run in real time")]

mod engines;
mod play;
mod tools;
#[path = "../../pages/src/harness/web_build.rs"]
mod web_build;

use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use page::Error;
use serde_json::json;

use self::{engines::Engine, play::Report};

/// Joins a client in each engine and language to one dedicated server, on loopback.
#[derive(Parser)]
#[command(name = "tests/engines")]
struct Options {
    /// Print each client as a line of JSON
    #[arg(long)]
    json: bool,
    /// First run each one's linters, and its tests of a game with every type
    #[arg(long)]
    check: bool,
    /// Run only these
    engines: Vec<Engine>,
}

fn main() -> ExitCode {
    match run(Options::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: Options) -> Result<bool, Error> {
    let is_wanted = |it: &Engine| options.engines.is_empty() || options.engines.contains(it);
    let engines = Vec::from_iter(Engine::value_variants().iter().copied().filter(is_wanted));
    let (mut built, mut has_passed) = (Vec::new(), true);
    for &engine in &engines {
        let mut complain = |error| {
            eprintln!("error: {engine}: {error}");
            has_passed = false;
        };
        match engine.build() {
            Ok(()) => built.push(engine),
            Err(error) => complain(error),
        }
        if options.check && built.contains(&engine) {
            engine.check().unwrap_or_else(complain);
        }
    }
    let reports = play::all(&built)?;
    for engine in engines {
        let report @ Report {
            joined,
            moved,
            saw_others,
            reply,
        } = reports.get(&engine).copied().unwrap_or_default();
        match options.json {
            true => println!(
                "{}",
                json!({ "engine": engine.to_string(), "joined": joined, "moved": moved, "saw_others": saw_others, "reply": reply })
            ),
            false => println!(
                "{engine}: joined {joined}, moved {moved}, saw others {saw_others}, reply {reply}"
            ),
        }
        has_passed &= report.is_complete();
    }
    Ok(has_passed)
}
