//! The arena's dedicated server, with no window or audio in it.

use std::process::ExitCode;

use arena::game::{self, Arena};

fn main() -> ExitCode {
    tickwire::headless::run(Arena::new(true), game::config())
}
