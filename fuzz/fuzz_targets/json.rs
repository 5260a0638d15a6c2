//! Importing the JSON form.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| drop(monolattice_fuzz::readers::json(input)));
