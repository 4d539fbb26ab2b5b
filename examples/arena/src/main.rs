//! The arena as a program: a server and bots in real time, with or without a window.

mod client;
mod meter;
mod options;
mod report;
mod runner;
mod server;
mod window;

use std::{ffi::OsString, process::ExitCode};

use clap::Parser;

use crate::{
    options::Options,
    report::{Parting, Report},
    runner::Runner,
};

type Error = Box<dyn std::error::Error + Send + Sync>;

fn main() -> ExitCode {
    let (is_json, outcome) = match dedicated_flags().map(server::dedicated_settings) {
        Some(Ok(settings)) => {
            let outcome = Runner::dedicated(&settings).and_then(Runner::run);
            (settings.switch("json"), outcome)
        }
        Some(Err(error)) => return error.report(),
        None => {
            let options = Options::parse();
            if options.probe_display {
                window::Probe::answer();
                return ExitCode::SUCCESS;
            }
            (options.json, play(options))
        }
    };
    match outcome {
        Ok(report) => {
            print!("{report}");
            if is_json {
                println!("{}", report.to_json());
            }
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error}");
            if let Some(parting) = error.downcast_ref::<Parting>().filter(|_| is_json) {
                println!("{}", parting.to_json());
            }
            ExitCode::FAILURE
        }
    }
}

/// The other flags, if the role is `--server` and no other.
fn dedicated_flags() -> Option<Vec<OsString>> {
    let mut flags: Vec<_> = std::env::args_os().skip(1).collect();
    let has = |wanted: &str| flags.iter().any(|flag| flag == wanted);
    let is_dedicated = has("--server") && !has("--host") && !has("--join");
    flags.retain(|flag| flag != "--server" && flag != "--headless");
    is_dedicated.then_some(flags)
}

fn play(mut options: Options) -> Result<Report, Error> {
    if options.has_window() {
        if let Some(outcome) = window::play(&options) {
            return outcome;
        }
        eprintln!("There is no display that can open an OpenGL window, so this match is headless.");
        options.headless = true;
    }
    if options.join.is_some() && options.bots() == 0 {
        return Err("with no window and no bots, --join has nobody to play".into());
    }
    Runner::start(&options)?.run()
}
