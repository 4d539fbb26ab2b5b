//! Writes a target's first inputs into a folder.

use std::{env, error::Error, fs, path::Path};

// It defines the hooks that the coverage flags call.
use libfuzzer_sys as _;
use tickwire::testing::Direction;
use tickwire_fuzz::{capture, lock, packets, relay, replay, save, schema, session_replay, text};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, target, folder] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: seed TARGET FOLDER".into());
    };
    let seeds = match target.as_str() {
        "to_server" | "bystander" => packets::seeds(Direction::Up),
        "to_client" => packets::seeds(Direction::Down),
        "relay" => relay::seeds(),
        "schema" => schema::seeds(),
        "lock" => lock::seeds(),
        "replay" => replay::seeds(),
        "save" => save::seeds(),
        "session_replay" => session_replay::seeds(),
        "capture" => capture::seeds(),
        "text" => text::seeds(),
        _ => return Err(format!("there is no target `{target}`").into()),
    };
    for (number, seed) in seeds.iter().enumerate() {
        fs::write(Path::new(folder).join(format!("seed-{number}")), seed)?;
    }
    Ok(())
}
