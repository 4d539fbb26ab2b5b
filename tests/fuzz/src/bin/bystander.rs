//! Fuzzes the packets to a server, whose other client must play on.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| tickwire_fuzz::packets::run_with_bystander(input));
