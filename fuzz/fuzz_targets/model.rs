//! The trainer's reading of a model file, with its names and notes.
#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use monolattice_fuzz::{mutate_model, readers, reframed};

fuzz_mutator!(|file: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate_model(file, size, max_size, seed)
});

fuzz_target!(|input: &[u8]| drop(readers::model(&reframed(input))));
