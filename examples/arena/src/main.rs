//! The arena as a program: a server and bots in real time, with or without a window.

mod client;
mod meter;
mod options;
mod report;
mod runner;
mod window;

use std::process::ExitCode;

use clap::Parser;

use crate::{options::Options, report::Report, runner::Runner};

type Error = Box<dyn std::error::Error + Send + Sync>;

fn main() -> ExitCode {
    let options = Options::parse();
    if options.probe_display {
        window::Probe::answer();
        return ExitCode::SUCCESS;
    }
    let is_json = options.json;
    match play(options) {
        Ok(report) => {
            print!("{report}");
            if is_json {
                println!("{}", report.to_json());
            }
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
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
