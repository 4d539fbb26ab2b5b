//! The arena as a program, on a desktop or in a page.

mod client;
#[cfg(not(target_family = "wasm"))]
mod native;
#[cfg(target_family = "wasm")]
mod page;
mod parting;
mod window;

#[cfg(not(target_family = "wasm"))]
use self::native::main as run;
#[cfg(target_family = "wasm")]
use self::page::main as run;

type Error = Box<dyn std::error::Error + Send + Sync>;

fn main() -> impl std::process::Termination {
    run()
}
