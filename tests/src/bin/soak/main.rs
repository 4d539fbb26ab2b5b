//! Plays whole sessions in virtual time, with actions and faults that a seed picks, and holds them
//! to Tickwire's promises. `docs/contributing/soak.md` describes it.

mod actions;
mod checks;
mod dice;
mod faults;
mod game;
mod machine;
mod model;
mod play;
mod quarry;
mod report;
mod restarts;
mod tally;
#[cfg(test)]
mod tests;
mod trace;

use std::{ops::Range, process::ExitCode};

use self::{play::play, report::Report, trace::Trace};

const USAGE: &str = "usage: soak [--seeds N] [--from SEED] [--json] [--log]";

#[derive(Debug, PartialEq)]
struct Options {
    seeds: Range<u64>,
    is_json: bool,
    is_logged: bool,
}

impl Options {
    fn parse(mut arguments: impl Iterator<Item = String>) -> Result<Self, String> {
        let (mut count, mut first, mut is_json, mut is_logged) = (100_u64, 0_u64, false, false);
        while let Some(flag) = arguments.next() {
            let mut number = || {
                let number = arguments.next().and_then(|it| it.parse().ok());
                number.ok_or_else(|| format!("{flag} takes a whole number"))
            };
            match flag.as_str() {
                "--seeds" => count = number()?,
                "--from" => first = number()?,
                "--json" => is_json = true,
                "--log" => is_logged = true,
                _ => return Err(format!("there is no option {flag}")),
            }
        }
        let end = first
            .checked_add(count)
            .ok_or("the last seed is too large")?;
        Ok(Self {
            seeds: first..end,
            is_json,
            is_logged,
        })
    }
}

fn main() -> ExitCode {
    let options = match Options::parse(std::env::args().skip(1)) {
        Ok(options) => options,
        Err(mistake) => {
            eprintln!("{mistake}\n{USAGE}");
            return ExitCode::from(2);
        }
    };
    let report = Report::of(options.seeds, |seed, tally| {
        play(seed, tally, Trace::new(options.is_logged))
    });
    if options.is_json {
        println!("{}", report.to_json());
    } else {
        println!("{report}");
    }
    ExitCode::from(u8::from(!report.failures.is_empty()))
}
