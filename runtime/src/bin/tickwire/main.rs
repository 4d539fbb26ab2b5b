//! The `tickwire` command. Each subcommand has a file.

mod bindings;
mod inspect;
mod relay;
mod schema;
mod table;
mod token;

use std::{io, process::ExitCode};

use clap::Parser;

type Error = Box<dyn std::error::Error>;

/// Tools for games that are built on Tickwire.
#[derive(Parser)]
#[command(name = "tickwire", version)]
enum Command {
    /// Show, compare or check a game's protocol
    #[command(subcommand)]
    Schema(schema::Command),
    /// Write typed bindings for C, C# or TypeScript, from a lock file
    Bindings(bindings::Args),
    /// Decode a capture, and show where its bytes went
    Inspect(inspect::Args),
    /// Run a relay, through which friends join by a lobby code
    Relay(relay::Args),
    /// Make keys and players' tokens, for development
    #[command(subcommand)]
    Token(token::Command),
}

fn main() -> ExitCode {
    // For `schema`, 1 is an answer, as it is for `diff`.
    let (outcome, failure) = match Command::parse() {
        Command::Schema(command) => (command.run(), ExitCode::from(2)),
        Command::Bindings(args) => (args.run(), ExitCode::FAILURE),
        Command::Inspect(args) => (args.run(), ExitCode::FAILURE),
        Command::Relay(args) => (Ok(args.run()), ExitCode::FAILURE),
        Command::Token(command) => (command.run(), ExitCode::FAILURE),
    };
    outcome.unwrap_or_else(|error| {
        // Whatever reads the output, such as `head`, has had enough.
        if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        eprintln!("error: {error}");
        failure
    })
}
