//! A fighting game on rollback. `lobby` has the networking, and `duel` the rules.

mod bot;
mod draw;
mod duel;
mod fighter;
mod headless;
mod lobby;
mod window;

use std::{path::PathBuf, process::ExitCode, time::Duration};

use clap::{Parser, value_parser};
use tickwire::Link;

type Error = Box<dyn std::error::Error>;

/// A fighting game on rollback. With no options, you play a bot.
#[derive(Clone, Debug, Parser)]
struct Options {
    /// Wait for a friend, on this address
    #[arg(long, group = "role", value_name = "ADDRESS", num_args = 0..=1, default_missing_value = "[::]:7777")]
    host: Option<String>,
    /// Join a friend at HOST:PORT
    #[arg(long, group = "role", value_name = "ADDRESS")]
    join: Option<String>,
    /// Watch a recording; with --headless, print its last hash
    #[arg(long, group = "role", value_name = "FILE")]
    replay: Option<PathBuf>,
    /// Record each match to this file, in place of the one before
    #[arg(long, value_name = "FILE", conflicts_with_all = ["replay", "offline"])]
    record: Option<PathBuf>,
    /// The simulated round trip, in milliseconds
    #[arg(long, value_name = "MS", default_value_t = 0, value_parser = value_parser!(u64).range(..=2000))]
    rtt: u64,
    /// The share of packets lost, each way
    #[arg(long, value_name = "PERCENT", default_value_t = 0.0, value_parser = percent)]
    loss: f64,
    /// Open no window: let bots fight in virtual time, as a host and its joiners
    #[arg(long, conflicts_with_all = ["host", "join"])]
    headless: bool,
    /// How many bots fight
    #[arg(long, requires = "headless", value_name = "N", default_value_t = 2, value_parser = value_parser!(u8).range(1..=8))]
    players: u8,
    /// How long they fight
    #[arg(long, requires = "headless", value_name = "F", default_value_t = 3600, value_parser = value_parser!(u64).range(1..))]
    frames: u64,
    /// Seeds the bots, the match and the link
    #[arg(long, requires = "headless", default_value_t = 0)]
    seed: u64,
    /// Play the same inputs with no network
    #[arg(long, requires = "headless")]
    offline: bool,
    /// Print the report as JSON
    #[arg(long, requires = "headless")]
    json: bool,
}

impl Options {
    fn link(&self) -> Link {
        let round_trip = Duration::from_millis(self.rtt);
        Link::perfect()
            .round_trip(round_trip)
            .loss(self.loss / 100.0)
    }
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|it| (0.0..=100.0).contains(it));
    number.ok_or("expected a number from 0 to 100")
}

fn main() -> ExitCode {
    let options = Options::parse();
    let result = match options.headless {
        true => headless::run(&options).map(|report| report.print(options.json)),
        false => window::run(options),
    };
    if let Err(error) = result {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
