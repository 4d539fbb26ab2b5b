//! Proximity chat, tried alone: a WAV file speaks, and what a listener hears is written to another.

mod delay;
mod game;
mod options;
mod stage;

use std::process::ExitCode;

use clap::Parser;
use serde_json::{Value, json};
use tickwire::voice::Clip;

use crate::options::Options;

fn main() -> ExitCode {
    let options = Options::parse();
    match run(&options) {
        Ok(report) if options.json => println!("{report}"),
        Ok(report) => {
            for (name, value) in report.as_object().into_iter().flatten() {
                println!("{name:22}{value}");
            }
        }
        Err(error) => {
            eprintln!("error: {error}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

fn run(options: &Options) -> Result<Value, String> {
    let (input, output) = (&options.wav, &options.out);
    let speech = Clip::read_wav(input)
        .map_err(|error| format!("cannot read {}: {error}", input.display()))?;
    let heard = stage::record(&speech, options);
    (heard.sound.write_wav(output))
        .map_err(|error| format!("cannot write {}: {error}", output.display()))?;

    let longest = (heard.sound.duration() - speech.duration()).as_millis() as usize;
    Ok(json!({
        "voice_bytes_received": heard.connection.voice_bytes_received,
        "mouth_to_ear_ms": delay::between(&speech, &heard.sound, longest),
        "link_delay_ms": options.rtt,
        "cushion_ms": heard.playback.cushion.as_millis() as u64,
        "frames_played": heard.playback.played,
        "frames_recovered": heard.playback.recovered,
        "frames_concealed": heard.playback.concealed,
        "frames_late": heard.playback.late,
    }))
}
