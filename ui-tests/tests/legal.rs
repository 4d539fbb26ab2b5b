//! Awkward but legal games. Each must compile with no warning, from the compiler or from clippy.

#![deny(warnings, clippy::pedantic)]
// An `#[allow]` of one of these in generated code would be an error.
#![forbid(dead_code, unreachable_patterns, unused_imports)]

pub mod clashing_names;
mod conditional;
pub mod documented;
mod every_option;
mod from_macro_rules;
mod generics;
mod no_prelude;
mod parts;
mod raw_identifiers;
mod signatures;
mod two_games;

use tickwire as runtime;
