//! Plays the pitch in a window, or measures it with bots.

mod window;

use std::{error::Error, process::ExitCode, time::Duration};

use clap::{Parser, value_parser};
use pitch::{
    bot::Bot,
    game::{self, MAX_PLAYERS, Pitch},
    measure,
};
use tickwire::prelude::*;

/// A ball game with a buggy and a moving platform. It hosts, unless it is told to join.
#[derive(Parser)]
struct Options {
    /// Join a game, by its HOST:PORT or its invite
    #[arg(long, value_name = "ADDRESS", conflicts_with_all = ["headless", "solo", "listen", "interpolate"])]
    join: Option<String>,
    /// Where to host
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:0")]
    listen: String,
    /// Open no window: let bots play in virtual time, and print what their clients drew
    #[arg(long)]
    headless: bool,
    /// Print that as JSON
    #[arg(long, requires = "headless")]
    json: bool,
    /// One player and the ball
    #[arg(long, conflicts_with = "bots")]
    solo: bool,
    /// Let each client predict only its own player, to compare with
    #[arg(long)]
    interpolate: bool,
    /// How many bots play [default: 8 if headless, 0 when joining, and otherwise 4]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(..=MAX_PLAYERS as i64))]
    bots: Option<u8>,
    /// How long headless bots play
    #[arg(long, value_name = "S", default_value_t = 60, value_parser = value_parser!(u16).range(1..))]
    seconds: u16,
    /// The seed of the headless link
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The simulated round trip
    #[arg(long, value_name = "MS", default_value_t = 100, value_parser = value_parser!(u16).range(..=2000))]
    rtt: u16,
    /// The simulated jitter, each way
    #[arg(long, value_name = "MS", default_value_t = 0, value_parser = value_parser!(u16).range(..=500))]
    jitter: u16,
    /// The share of packets lost, each way
    #[arg(long, value_name = "PERCENT", default_value_t = 0.0, value_parser = percent)]
    loss: f64,
    /// Delay each player's input by half the round trip, up to this
    #[arg(long, value_name = "MS", default_value_t = 0, value_parser = value_parser!(u16).range(..=500))]
    input_delay: u16,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let share = text.parse().ok().filter(|it| (0.0..=50.0).contains(it));
    share.ok_or("give a number from 0 to 50")
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<(), Box<dyn Error>> {
    let ms = |count: u16| Duration::from_millis(count.into());
    let link = Link::perfect()
        .round_trip(ms(options.rtt))
        .jitter(ms(options.jitter));
    let config = (game::config().link(link.loss(options.loss / 100.0)))
        .adaptive_input_delay(ms(options.input_delay));
    let pitch = Pitch {
        is_bare: options.solo,
        is_interpolated: options.interpolate,
        ..Pitch::default()
    };
    let bots = options.bots.map(usize::from);
    if options.headless {
        let players = if options.solo {
            1
        } else {
            bots.unwrap_or(MAX_PLAYERS).max(1)
        };
        let report = measure::play(
            pitch,
            players,
            &config,
            Duration::from_secs(options.seconds.into()),
            options.seed,
        );
        match options.json {
            true => println!("{}", serde_json::to_string(&report)?),
            false => println!("{report:#?}"),
        }
        return Ok(());
    }
    if !window::has_display() {
        return Err("there is no display; pass --headless to let bots play".into());
    }
    let (net, address) = match &options.join {
        Some(address) => (Session::join(address, config.clone())?, address.clone()),
        None => {
            let net = Session::host(pitch, config.clone().listen(&options.listen))?;
            let address = net
                .local_address()
                .ok_or("the host has no address")?
                .to_string();
            println!("Others can play with --join {address}");
            (net, address)
        }
    };
    let count = bots.unwrap_or(if options.solo || options.join.is_some() {
        0
    } else {
        4
    });
    let join = |number| Session::join(&address, config.clone()).map(|net| (Bot::new(number), net));
    window::play(
        net,
        (0..count.min(MAX_PLAYERS - 1))
            .map(join)
            .collect::<Result<_, _>>()?,
    )
}
