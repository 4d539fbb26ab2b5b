//! `tickwire relay`.

use std::{ffi::OsString, process::ExitCode};

/// The relay reads its own flags, since they are also its file's keys.
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    /// See `tickwire relay --help`
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    flags: Vec<OsString>,
}

impl Args {
    pub fn run(self) -> ExitCode {
        tickwire::headless::run_relay(self.flags)
    }
}
