//! The survival game's dedicated server, which keeps its world in `island.save`. `--help` lists its settings.

use std::process::ExitCode;

use survival_game::Island;
use tickwire::{Config, headless::Options};

fn main() -> ExitCode {
    Options::new("survival-server", Config::default())
        .save("island.save")
        .run(Island::default())
}
