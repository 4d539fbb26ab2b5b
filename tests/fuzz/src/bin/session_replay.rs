//! Fuzzes [`tickwire_fuzz::session_replay`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| tickwire_fuzz::session_replay::run(input));
