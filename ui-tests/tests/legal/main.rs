//! Awkward but legal games. Each must compile with no warning and register its types.

#![deny(warnings, clippy::pedantic)]

mod clashing_names;
mod conditional;
mod every_option;
mod from_macro_rules;
