//! Model files of every released format version keep their scores, on every CPU and back end.
//!
//! Each line of `models/NAME.txt` holds the bits of a row's values and then of its score.

use std::fs;
use std::path::Path;

use monolattice::format::InputType;
use monolattice::{Backend, Model};

fn check(name: &Path, model: Model, lines: &[Vec<u32>]) {
    let (expected, rows): (Vec<u32>, Vec<&[u32]>) = lines
        .iter()
        .map(|line| line.split_last().map(|(&score, row)| (score, row)).unwrap())
        .unzip();
    let (rows, width) = (rows.concat(), model.feature_count());
    if model.input_type() == InputType::Integer {
        let rows: Vec<i32> = rows.iter().map(|&bits| bits as i32).collect();
        let scores: Vec<u32> =
            rows.chunks(width).map(|row| model.score_int(row).unwrap() as u32).collect();
        return assert_eq!(scores, expected, "{name:?}");
    }
    let rows: Vec<f32> = rows.into_iter().map(f32::from_bits).collect();
    let singly: Vec<u32> =
        rows.chunks(width).map(|row| model.score(row).unwrap().to_bits()).collect();
    assert_eq!(singly, expected, "{name:?}, one row, {model:?}");
    let mut batch = vec![0.0; expected.len()];
    model.score_batch(&rows, &mut batch).unwrap();
    assert_eq!(
        batch.into_iter().map(f32::to_bits).collect::<Vec<_>>(),
        expected,
        "{name:?}, {model:?}"
    );
}

fn any_model() -> Model<'static> {
    Model::load(include_bytes!("models/v1-stripped-wide-simplex-16.mlat")).unwrap()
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
    assert!(paths.len() >= 36);
    for path in &paths {
        let text = fs::read_to_string(path.with_extension("txt")).unwrap();
        let words = |line: &str| {
            line.split(' ').map(|word| u32::from_str_radix(word, 16).unwrap()).collect()
        };
        // Three times over, so that there are enough rows for the batch kernels.
        let lines: Vec<Vec<u32>> = text.repeat(3).lines().map(words).collect();
        for offset in 0..4 {
            let bytes = [vec![0; offset], fs::read(path).unwrap()].concat();
            let model = Model::load(&bytes[offset..]).unwrap();
            assert_eq!(backends(model), backends(any_model()), "{path:?}");
            for model in Backend::ALL.into_iter().filter_map(|backend| model.with_backend(backend))
            {
                check(path, model, &lines);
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
