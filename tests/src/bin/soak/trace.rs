//! The record of one seed: a hash that shows a replay to be exact, and a log for finding a fault.

use std::{
    fmt::Debug,
    hash::{DefaultHasher, Hash, Hasher},
    time::Duration,
};

pub struct Trace {
    pub now: Duration,
    hasher: DefaultHasher,
    is_logged: bool,
}

impl Trace {
    pub fn new(is_logged: bool) -> Self {
        Self {
            now: Duration::ZERO,
            hasher: DefaultHasher::new(),
            is_logged,
        }
    }

    pub fn note(&mut self, machine: usize, note: &(impl Debug + Hash)) {
        (machine, note).hash(&mut self.hasher);
        self.log(machine, note);
    }

    pub fn log(&self, machine: usize, what: &dyn Debug) {
        if self.is_logged {
            eprintln!("{:.3} [{machine}] {what:?}", self.now.as_secs_f64());
        }
    }

    pub fn absorb(&mut self, other: &DefaultHasher) {
        self.hasher.write_u64(other.finish());
    }

    pub fn finish(&self) -> u64 {
        self.hasher.finish()
    }
}
