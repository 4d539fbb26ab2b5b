//! Fuzzes [`tickwire_fuzz::save`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| tickwire_fuzz::save::run(input));
