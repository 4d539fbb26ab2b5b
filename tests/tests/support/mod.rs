//! Games and helpers that the tests of several features share.

#[cfg(feature = "headless")]
pub mod camp;
pub mod farm;
pub mod market;
pub mod seats;
pub mod seeded;
pub mod square;
pub mod traffic;
