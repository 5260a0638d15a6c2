//! Model files of every released format version keep their scores, on every CPU and back end.
//!
//! Each line of `models/NAME.txt` holds the bits of a row's values and then of its scores.

use std::fs;
use std::path::Path;

use bytemuck::cast_slice;
use monolattice::format::{InputType, OutputKind};
use monolattice::{Backend, Model};

fn check(name: &Path, model: Model, lines: &[Vec<u32>]) {
    let (width, outputs) = (model.feature_count(), model.output_count());
    let (rows, expected): (Vec<_>, Vec<_>) = lines.iter().map(|line| line.split_at(width)).unzip();
    let (rows, expected) = (rows.concat(), expected.concat());
    let has_same_views = outputs == 1 || model.output_kind() != OutputKind::OrderedClasses;
    let views = (0..outputs).filter(|_| has_same_views).map(|output| {
        let column = expected.iter().copied().skip(output).step_by(outputs);
        (model.output(output).unwrap(), column.collect::<Vec<_>>())
    });
    if model.input_type() == InputType::Integer {
        let (rows, mut scores) = (cast_slice::<_, i32>(&rows), vec![0; expected.len()]);
        for (row, scores) in rows.chunks(width).zip(scores.chunks_mut(outputs)) {
            model.score_outputs_int(row, scores).unwrap();
        }
        assert_eq!(cast_slice::<_, u32>(&scores), expected, "{name:?}");
        for (view, expected) in views {
            let scores = rows.chunks(width).map(|row| view.score_int(row).unwrap() as u32);
            assert_eq!(scores.collect::<Vec<_>>(), expected, "{name:?}, one output");
        }
        return;
    }
    let (rows, mut scores) = (cast_slice::<_, f32>(&rows), vec![0.0; expected.len()]);
    for (row, scores) in rows.chunks(width).zip(scores.chunks_mut(outputs)) {
        model.score_outputs(row, scores).unwrap();
    }
    assert_eq!(cast_slice::<_, u32>(&scores), expected, "{name:?}, one row, {model:?}");
    scores.fill(f32::NAN);
    model.score_outputs_batch(rows, &mut scores).unwrap();
    assert_eq!(cast_slice::<_, u32>(&scores), expected, "{name:?}, {model:?}");
    for (view, expected) in views {
        let scores = rows.chunks(width).map(|row| view.score(row).unwrap().to_bits());
        assert_eq!(scores.collect::<Vec<_>>(), expected, "{name:?}, one output, {view:?}");
    }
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
    assert!(paths.len() >= 49);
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
