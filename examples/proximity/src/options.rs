//! The command line.

use std::path::PathBuf;

use clap::Parser;

/// Plays a WAV file as a remote player, and writes what a listener hears.
///
/// The voice goes through a real server, codec and jitter buffer, over a simulated link and in
/// virtual time.
#[derive(Debug, Parser)]
#[command(allow_negative_numbers = true)]
pub struct Options {
    /// What the speaker says: 8 to 96 kHz, mono or stereo, 16 or 24 bit or float
    #[arg(long, value_name = "IN")]
    pub wav: PathBuf,
    /// Where to write what the listener hears, as 16-bit stereo
    #[arg(long, value_name = "OUT")]
    pub out: PathBuf,
    /// How far apart they stand. The level falls from 2 m, and earshot is 22 m
    #[arg(long, value_name = "METRES", default_value_t = 2.0, value_parser = between(0.0, 1e6))]
    pub distance: f64,
    /// Where the speaker is: 0 is ahead, 90 to the right and -90 to the left
    #[arg(long, value_name = "DEGREES", default_value_t = 0.0, value_parser = between(-360.0, 360.0))]
    pub angle: f64,
    /// The loss on each player's link, each way
    #[arg(long, value_name = "PERCENT", default_value_t = 0.0, value_parser = between(0.0, 100.0))]
    pub loss: f64,
    /// Each player's round trip to the server
    #[arg(long, value_name = "MS", default_value_t = 0.0, value_parser = between(0.0, 4000.0))]
    pub rtt: f64,
    /// The jitter on each player's link, each way
    #[arg(long, value_name = "MS", default_value_t = 0.0, value_parser = between(0.0, 1000.0))]
    pub jitter: f64,
    /// How many times a second each player's game updates its session
    #[arg(long, default_value_t = 120, value_parser = clap::value_parser!(u32).range(10..=1000))]
    pub fps: u32,
    /// The same for the server. The default is a dedicated server's; a host's is its frame rate
    #[arg(long, value_name = "FPS", default_value_t = 250, value_parser = clap::value_parser!(u32).range(10..=1000))]
    pub server_fps: u32,
    /// Play the voice through this mixer track
    #[arg(long, value_parser = ["monster"])]
    pub track: Option<String>,
    /// Leave the speaker's level as it is in the file
    #[arg(long)]
    pub no_auto_gain: bool,
    /// Picks the packets that are lost and delayed
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// Print the report as one line of JSON
    #[arg(long)]
    pub json: bool,
}

fn between(least: f64, most: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.parse().ok();
        (number.filter(|number| (least..=most).contains(number)))
            .ok_or_else(|| format!("it must be a number from {least} to {most}"))
    }
}
