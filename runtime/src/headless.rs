//! A dedicated server as a program: settings, logs, metrics, signals and Agones.
//!
//! [`run`] is a whole `main`. A game with settings or work of its own uses the parts:
//!
//! | Step | Call |
//! |---|---|
//! | declare settings | [`Options::new`], [`Options::with`] |
//! | read the file, the environment and the flags | [`Options::parse`] |
//! | open the ports | [`Server::start`] |
//! | tick until it is told to stop | [`Server::tick`] |
//! | learn whether the last save was written | [`Server::stop`] |

#![expect(
    clippy::disallowed_methods,
    reason = "this is a real-time program's main loop"
)]

mod admission;
mod agones;
mod file;
mod http;
mod layers;
mod link;
mod metrics;
mod options;
mod relay;
mod server;
mod service;
mod setting;
mod signals;
mod standard;
mod units;
#[cfg(web)]
mod web;

use std::{path::PathBuf, process::ExitCode};

use thiserror::Error;

#[doc(hidden)]
pub use self::relay::run_relay;
pub use self::{
    layers::Settings,
    options::Options,
    server::{Server, Ticks},
    setting::Setting,
};
use crate::{Config, Game, StartError, save::SaveError};

/// Serves `game` until the process is told to stop. `config` gives the settings their defaults.
pub fn run<G: Game>(game: G, config: Config) -> ExitCode {
    let program = std::env::args_os().next().map(PathBuf::from);
    let name = program.as_ref().and_then(|path| path.file_stem()?.to_str());
    Options::new(name.unwrap_or(G::NAME), config).run(game)
}

/// Why a program does not go on to serve.
#[derive(Debug, Error)]
#[non_exhaustive]
pub enum Error {
    /// The flags asked only for this text, as `--help` does.
    #[error("{0}")]
    Answered(String),
    /// Settings are wrong. Each mistake names its place.
    #[error("{}", .0.join("\n"))]
    Settings(Vec<String>),
    /// A port or a thread could not be had.
    #[error(transparent)]
    Start(#[from] StartError),
    /// The world could not be loaded or saved.
    #[error(transparent)]
    Save(#[from] SaveError),
}

impl Error {
    /// Prints it, and gives the code to exit with: 0 for an answer, 2 for wrong settings, or else 1.
    pub fn report(&self) -> ExitCode {
        match self {
            Self::Answered(text) => {
                service::announce(format_args!("{}", text.trim_end()));
                ExitCode::SUCCESS
            }
            Self::Settings(mistakes) => {
                mistakes.iter().for_each(|text| eprintln!("error: {text}"));
                ExitCode::from(2)
            }
            Self::Start(_) | Self::Save(_) => {
                eprintln!("error: {self}");
                ExitCode::FAILURE
            }
        }
    }
}
