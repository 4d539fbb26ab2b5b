//! Plays one game between a real browser and native programs. `tests/browser` runs it.

mod game;
#[cfg(not(target_family = "wasm"))]
mod harness;
#[cfg(target_family = "wasm")]
mod in_page;
mod side;

#[cfg(not(target_family = "wasm"))]
use self::harness::main as run;
#[cfg(target_family = "wasm")]
use self::in_page::main as run;

fn main() -> impl std::process::Termination {
    run()
}
