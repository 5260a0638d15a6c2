//! A CSV file, read for training and for scoring.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| drop(monolattice_fuzz::readers::data(input)));
