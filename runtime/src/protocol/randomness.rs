//! Where a session's seeds and secrets come from.

use std::{fmt, sync::Arc};

type Source = dyn Fn(&mut [u8]) + Send + Sync;

/// By default, the system.
#[derive(Clone, Default)]
pub(crate) struct Randomness(pub(crate) Option<Arc<Source>>);

impl Randomness {
    pub(crate) fn bytes<const N: usize>(&self) -> [u8; N] {
        let mut bytes = [0; N];
        match &self.0 {
            Some(source) => source(&mut bytes),
            None => getrandom::fill(&mut bytes).expect("the system gives random numbers"),
        }
        bytes
    }
}

impl fmt::Debug for Randomness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Randomness(..)")
    }
}
