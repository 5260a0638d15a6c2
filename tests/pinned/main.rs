//! Model files of every released format version keep their scores, on every CPU and back end.
//!
//! Each line of `models/NAME.txt` holds the bits of a row's values and then of its scores.
//! `models/NAME.slopes` holds the [`words::slopes`] of the first rows.

mod words;

use std::fs;
use std::path::Path;

use monolattice::format::InputType;
use monolattice::{Backend, Model};

fn read_lines(path: &Path) -> Vec<Vec<u32>> {
    let words =
        |line: &str| line.split(' ').map(|word| u32::from_str_radix(word, 16).unwrap()).collect();
    fs::read_to_string(path).unwrap().lines().map(words).collect()
}

fn check(path: &Path, model: Model) {
    let lines = read_lines(&path.with_extension("txt"));
    let (rows, expected): (Vec<_>, Vec<_>) =
        lines.iter().map(|line| line.split_at(model.feature_count())).unzip();
    for (row, expected) in rows.iter().zip(&expected) {
        assert_eq!(words::scores(&model, row), *expected, "{path:?}, one row, {model:?}");
    }
    if model.input_type() == InputType::Float {
        // Three times over, so that there are enough rows for the batch kernels.
        let (rows, expected) = (rows.concat().repeat(3), expected.concat().repeat(3));
        let mut batch = vec![0.0; expected.len()];
        model.score_outputs_batch(&words::floats(&rows), &mut batch).unwrap();
        let batch: Vec<u32> = batch.into_iter().map(f32::to_bits).collect();
        assert_eq!(batch, expected, "{path:?}, {model:?}");
    }
    if model.output_count() > 1 {
        for (line, expected) in read_lines(&path.with_extension("slopes")).iter().enumerate() {
            assert_eq!(words::slopes(&model, line, rows[line]), *expected, "{path:?}, {model:?}");
        }
    }
}

fn any_model() -> Model<'static> {
    Model::load(include_bytes!("../models/v1-stripped-wide-simplex-16.mlat")).unwrap()
}

/// A back end is missing if the CPU lacks it, or if its driver could not carry out the plan.
fn backends(model: Model) -> [bool; Backend::ALL.len()] {
    Backend::ALL.map(|backend| model.with_backend(backend).is_some())
}

#[test]
fn pinned_files_keep_their_scores_at_every_alignment() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/models");
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|kind| kind == "mlat")).collect();
    assert!(paths.len() >= 49);
    for path in &paths {
        for offset in 0..4 {
            let bytes = [vec![0; offset], fs::read(path).unwrap()].concat();
            let model = Model::load(&bytes[offset..]).unwrap();
            assert_eq!(backends(model), backends(any_model()), "{path:?}");
            for model in Backend::ALL.into_iter().filter_map(|backend| model.with_backend(backend))
            {
                check(path, model);
            }
        }
    }
}

#[test]
fn the_lanes_of_this_cpu_are_chosen() {
    let model = any_model();
    #[cfg(target_arch = "x86_64")]
    let has_lanes = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2");
    #[cfg(not(target_arch = "x86_64"))]
    let has_lanes = cfg!(target_arch = "aarch64");
    assert_eq!(model.backend() != Backend::Scalar, has_lanes && cfg!(feature = "simd"));
}
