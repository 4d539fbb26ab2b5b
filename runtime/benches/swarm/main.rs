//! Times a server and its clients on worlds of moving entities, and counts the bits.

mod games;
mod run;
mod workload;

use std::{
    collections::BTreeMap,
    process::{Command, ExitCode, Stdio},
};

use clap::Parser;
use serde_json::{Value, json};

use crate::{
    run::{Links, Outcome},
    workload::{CASES, Case, GROWTH, Style},
};

/// Times a server and its clients on worlds of moving entities, and counts the bits.
#[derive(Parser)]
struct Arguments {
    /// A, B, C, D, A-f32, A-parts, A-rough or E; or, to show how cost grows, B-entities, B-movers,
    /// D-entities or A-clients. The default is the first eight.
    cases: Vec<String>,
    /// Prints a line of JSON for each case and link, in place of a table.
    #[arg(long)]
    json: bool,
    /// Builds and runs bevy_replicon on the same workloads too, which first takes some minutes.
    #[arg(long)]
    replicon: bool,
    /// How many runs to take the best of.
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Passed by `cargo bench`.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> ExitCode {
    match measure(&Arguments::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Returns whether every run was exact.
fn measure(arguments: &Arguments) -> Result<bool, String> {
    let cases = chosen(&arguments.cases)?;
    let mut peers = BTreeMap::new();
    for name in cases
        .iter()
        .filter_map(peer_case)
        .filter(|_| arguments.replicon)
    {
        if !peers.contains_key(name) {
            peers.insert(name, run_replicon(name, arguments.runs)?);
        }
    }
    if !arguments.json {
        let beside = if arguments.replicon {
            "  replicon: case, server µs, client µs, bits, times as long"
        } else {
            ""
        };
        println!("case        link   server µs  client µs  bits a mover  server MB  exact{beside}");
    }
    let mut are_exact = true;
    for case in cases {
        for (link, links) in [("clean", Links::Clean), ("mixed", Links::Mixed)] {
            let best = |a: Outcome, b: Outcome| Outcome {
                figures: a.figures.best(b.figures),
                ..a
            };
            let runs = (0..arguments.runs).map(|_| run::run(case, links));
            let outcome = runs.reduce(best).ok_or("there were no runs")?;
            are_exact &= outcome.figures.is_exact;
            let peer = peer_case(&case).and_then(|name| peers.get(name));
            let print = if arguments.json {
                print_json
            } else {
                print_row
            };
            print(case.name, link, outcome, peer);
        }
    }
    Ok(are_exact)
}

fn chosen(names: &[String]) -> Result<Vec<Case>, String> {
    let all = || CASES.into_iter().chain(GROWTH);
    let find = |name: &String| {
        all()
            .find(|case| case.name.eq_ignore_ascii_case(name))
            .ok_or_else(|| {
                let known: Vec<_> = all().map(|case| case.name).collect();
                format!(
                    "there is no case {name:?}; the cases are {}",
                    known.join(", ")
                )
            })
    };
    if names.is_empty() {
        Ok(CASES.to_vec())
    } else {
        names.iter().map(find).collect()
    }
}

/// The case of bevy_replicon's that one is compared with. It has no codecs and no radius.
fn peer_case(case: &Case) -> Option<&'static str> {
    match case.style {
        Style::Circles => CASES
            .iter()
            .any(|it| it.name == case.name)
            .then_some(case.name),
        Style::Lossless | Style::Parts | Style::Rough => Some("A"),
        Style::Open => Some("C"),
    }
}

fn run_replicon(case: &str, runs: u32) -> Result<Value, String> {
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/replicon/Cargo.toml");
    let output = Command::new(env!("CARGO"))
        .args([
            "run",
            "--release",
            "--quiet",
            "--manifest-path",
            manifest,
            "--",
            case,
            &runs.to_string(),
        ])
        .stderr(Stdio::inherit())
        .output()
        .map_err(|error| format!("cannot run cargo: {error}"))?;
    serde_json::from_slice(&output.stdout).map_err(|_| "bevy_replicon's run failed".to_owned())
}

fn print_json(case: &str, link: &str, outcome: Outcome, peer: Option<&Value>) {
    let mut line = json!({
        "case": case,
        "link": link,
        "server_us": outcome.figures.server_us,
        "client_us": outcome.figures.client_us,
        "bits_per_mover": outcome.figures.bits_per_mover,
        "exact": outcome.figures.is_exact,
        "server_bytes": outcome.server_bytes,
        "server_ticks_that_allocated": outcome.allocating_ticks[0],
        "client_ticks_that_allocated": outcome.allocating_ticks[1],
    });
    if let Some(peer) = peer {
        line["replicon"] = peer.clone();
    }
    println!("{line}");
}

fn print_row(
    case: &str,
    link: &str,
    Outcome {
        figures,
        server_bytes,
        ..
    }: Outcome,
    peer: Option<&Value>,
) {
    print!(
        "{case:<11} {link} {:>10.1} {:>10.1} {:>13.1} {:>10.1}  {:<5}",
        figures.server_us,
        figures.client_us,
        figures.bits_per_mover,
        server_bytes as f64 / 1e6,
        figures.is_exact
    );
    if let Some(peer) = peer {
        let [server, client, bits] = ["server_us", "client_us", "bits_per_mover"]
            .map(|key| peer[key].as_f64().unwrap_or(f64::NAN));
        let name = peer["case"].as_str().unwrap_or_default();
        print!(
            "  {name:>14} {server:>10.0} {client:>10.0} {bits:>5.0} {:>14.1}",
            server / figures.server_us
        );
    }
    println!();
}
