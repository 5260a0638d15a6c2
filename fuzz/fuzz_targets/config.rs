//! A config file, and training with it.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| drop(monolattice_fuzz::readers::config(input)));
