//! The hideout as a program: one round against bots, with or without a window.

mod window;

use std::{process::ExitCode, time::Duration};

use clap::{Parser, value_parser};
use hideout::{game::Secrecy, round::Round};
use tickwire::Link;

/// A small hidden-role game. The server and every client run in this process, on a simulated link.
#[derive(Debug, Parser)]
struct Options {
    /// Open no window, and play as fast as the machine can
    #[arg(long)]
    headless: bool,
    /// How many play
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = value_parser!(u8).range(2..=32))]
    players: u8,
    /// The longest that a headless round lasts, in the game's time
    #[arg(long, value_name = "S", default_value_t = 60, value_parser = value_parser!(u32).range(1..))]
    seconds: u32,
    /// The simulated round trip, in milliseconds
    #[arg(long, value_name = "MS", default_value_t = 80, value_parser = value_parser!(u16).range(..=2000))]
    rtt: u16,
    /// The share of packets lost, each way
    #[arg(long, value_name = "PERCENT", default_value_t = 2, value_parser = value_parser!(u8).range(..=50))]
    loss: u8,
    /// Picks the sides, the bots' choices and the lost packets
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Have the server hide nothing, to see the audit fail
    #[arg(long)]
    no_secrets: bool,
    /// End the report with a line of JSON
    #[arg(long)]
    json: bool,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let link = Link::perfect()
        .round_trip(Duration::from_millis(options.rtt.into()))
        .loss(f64::from(options.loss) / 100.0);
    let secrecy = if options.no_secrets {
        Secrecy::NONE
    } else {
        Secrecy::FULL
    };
    let mut round = Round::new(options.players.into(), secrecy, &link, options.seed);

    let report = if !options.headless && window::has_display() {
        window::play(round)
    } else {
        if !options.headless {
            eprintln!("There is no display, so this round is headless.");
        }
        round.play(Duration::from_secs(options.seconds.into()));
        round.report
    };
    print!("{report}");
    if options.json {
        println!("{}", report.to_json());
    }
    if report.leaks() == 0 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
