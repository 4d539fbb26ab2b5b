//! Plays a range of seeds, and says what came of them.

use std::{
    fmt,
    ops::Range,
    panic::{AssertUnwindSafe, catch_unwind},
};

use serde_json::{Map, Value, json};

use crate::tally::Tally;

/// The most characters of a failure that are kept.
const MAX_MESSAGE: usize = 1500;

pub struct Report {
    pub seeds: Range<u64>,
    pub failures: Vec<(u64, String)>,
    pub tally: Tally,
    /// Follows from the trace of every seed that passed.
    pub trace: u64,
}

impl Report {
    /// A seed fails if `play` says so, or panics.
    pub fn of(seeds: Range<u64>, play: impl Fn(u64, &mut Tally) -> Result<u64, String>) -> Self {
        let (mut failures, mut tally, mut trace) = (Vec::new(), Tally::new(), 0_u64);
        for seed in seeds.clone() {
            let outcome = catch_unwind(AssertUnwindSafe(|| play(seed, &mut tally)));
            let outcome = outcome.unwrap_or_else(|panic| {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                let text = text.or(panic.downcast_ref::<&str>().copied());
                Err(format!("Panic: {}", text.unwrap_or("no message")))
            });
            match outcome {
                Ok(hash) => trace = trace.wrapping_add(hash),
                Err(message) => failures.push((seed, message.chars().take(MAX_MESSAGE).collect())),
            }
        }
        Self {
            seeds,
            failures,
            tally,
            trace,
        }
    }

    fn count(&self) -> u64 {
        self.seeds.end - self.seeds.start
    }

    pub fn to_json(&self) -> Value {
        let failed = self.failures.iter();
        let failed = failed.map(|(seed, message)| json!({ "seed": seed, "message": message }));
        let mut report = json!({
            "seeds": self.count(),
            "from": self.seeds.start,
            "failures": self.failures.len(),
            "failed": failed.collect::<Value>(),
            "trace": format!("{:016x}", self.trace),
        });
        for (title, counts) in self.tally.groups() {
            let counts = counts.into_iter().map(|(name, count)| (name, count.into()));
            report[title] = Map::from_iter(counts).into();
        }
        report
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (title, counts) in self.tally.groups() {
            writeln!(f, "{title}")?;
            for (name, count) in counts {
                writeln!(f, "  {name:16}{count:>12}")?;
            }
        }
        for (seed, message) in &self.failures {
            writeln!(f, "seed {seed}: {message}")?;
        }
        writeln!(f, "trace: {:016x}", self.trace)?;
        writeln!(f, "seeds: {}", self.count())?;
        write!(f, "failures: {}", self.failures.len())
    }
}
