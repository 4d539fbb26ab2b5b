//! The survival game's client: a player in a window, bots, or both.

mod net;
mod window;

use std::{process::ExitCode, time::Duration};

use clap::{Parser, value_parser};
use tickwire::{Config, Link};

use crate::net::{Bots, Error, Player};

/// Joins a survival-server, to gather, craft and trade.
#[derive(Parser)]
struct Options {
    /// The server's HOST:PORT, or its invite
    #[arg(default_value = "127.0.0.1:7777")]
    address: String,
    /// Present this token, and get your survivor back from a server that checks it
    #[arg(long, value_name = "JWT", conflicts_with = "headless")]
    token: Option<String>,
    /// Open no window, and let the bots play
    #[arg(long)]
    headless: bool,
    /// How many bots join too [default: 0; 4 if headless]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=64))]
    bots: Option<u8>,
    /// How long headless bots play
    #[arg(long, value_name = "S", default_value_t = 20, requires = "headless")]
    seconds: u16,
    /// The simulated round trip, in milliseconds
    #[arg(long, value_name = "MS", default_value_t = 0, value_parser = value_parser!(u16).range(..=2000))]
    rtt: u16,
    /// The share of packets lost, each way
    #[arg(long, value_name = "PERCENT", default_value_t = 0, value_parser = value_parser!(u8).range(..=50))]
    loss: u8,
}

fn main() -> ExitCode {
    match play(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn play(options: &Options) -> Result<(), Error> {
    if !options.headless && !window::has_display() {
        return Err("there is no display; pass --headless to let bots play".into());
    }
    let link = Link::perfect()
        .round_trip(Duration::from_millis(options.rtt.into()))
        .loss(f64::from(options.loss) / 100.0);
    let config = Config::default().link(link);
    let count = options.bots.unwrap_or(if options.headless { 4 } else { 0 });
    let bots = Bots::join(&options.address, &config, count)?;
    if options.headless {
        bots.play_for(Duration::from_secs(options.seconds.into()))
    } else {
        let config = options.token.iter().fold(config, Config::token);
        window::play(Player::join(&options.address, config)?, bots)
    }
}
