//! The `tickwire` command. Each subcommand has a file.

mod relay;
mod token;

use std::process::ExitCode;

use clap::Parser;

type Error = Box<dyn std::error::Error>;

/// Tools for games that are built on Tickwire.
#[derive(Parser)]
#[command(name = "tickwire", version)]
enum Command {
    /// Run a relay, through which friends join by a lobby code
    Relay(relay::Args),
    /// Make keys and players' tokens, for development
    #[command(subcommand)]
    Token(token::Command),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Relay(args) => Ok(args.run()),
        Command::Token(command) => command.run(),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}
