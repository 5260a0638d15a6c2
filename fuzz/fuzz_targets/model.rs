//! The trainer's reading of a model file, with its names and notes.
#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use monolattice::Model;
use monolattice::format::InputType;
use monolattice_fuzz::{mutate_model, readers, reframed, use_one_output};

fuzz_mutator!(|file: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate_model(file, size, max_size, seed)
});

fuzz_target!(|input: &[u8]| {
    let file = reframed(input);
    if readers::model(&file).is_err() {
        return;
    }
    let model = Model::load(&file).unwrap();
    let (view, width) =
        (model.output(input.len() % model.output_count()).unwrap(), model.feature_count());
    match model.input_type() {
        InputType::Float => use_one_output(&view, &vec![0.5; width], input.len() % width),
        InputType::Integer => use_one_output(&view, &vec![1; width], input.len() % width),
    }
});
