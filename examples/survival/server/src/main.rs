//! The survival game's dedicated server. `--help` lists its settings.

use std::process::ExitCode;

use survival_game::Island;
use tickwire::Config;

fn main() -> ExitCode {
    tickwire::headless::run(Island::default(), Config::default())
}
