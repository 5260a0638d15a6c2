//! No driver hides a failure, and batches do go through the batch driver.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::vec;

use crate::model::Contents;
use crate::{Backend, Model, Slots};

const ROWS: usize = 1024;
const FILES: [&[u8]; 4] = [
    include_bytes!("../../tests/models/v1-stripped-map-multilinear-16.mlat"),
    include_bytes!("../../tests/models/v1-stripped-cube-simplex-32.mlat"),
    include_bytes!("../../tests/models/v1-stripped-wide-multilinear-32.mlat"),
    include_bytes!("../../tests/models/v1-float-simplex-logistic-16.mlat"),
];

fn models() -> impl Iterator<Item = Model<'static>> {
    let models = FILES.into_iter().map(|file| Model::load(file).unwrap());
    models.flat_map(|model| Backend::ALL.into_iter().filter_map(move |it| model.with_backend(it)))
}

fn panics<R>(job: impl FnOnce() -> R) -> bool {
    catch_unwind(AssertUnwindSafe(job)).is_err()
}

/// How many rows of a batch the batch driver scores.
fn tiled_rows(model: &Model, contents: &Contents) -> usize {
    let rows = vec![0.5; ROWS * model.feature_count()];
    model.kernels.score_batch(contents, &rows, &mut Slots::from(&mut [0.0; ROWS][..]))
}

#[test]
fn the_lanes_score_all_of_a_long_batch() {
    for model in models() {
        let expected = if model.backend() == Backend::Scalar { 0 } else { ROWS };
        assert_eq!(tiled_rows(&model, &model.contents), expected, "{model:?}");
    }
}

#[test]
fn the_lanes_score_all_of_a_long_batch_of_several_outputs() {
    let maps = Model::load(include_bytes!("../../tests/models/v2-stripped-maps-16.mlat")).unwrap();
    for model in Backend::ALL.into_iter().filter_map(|backend| maps.with_backend(backend)) {
        let (rows, mut scores) = ([0.5; 2 * ROWS], [0.0; 3 * ROWS]);
        let (joint, scores) = (model.joint().unwrap(), &mut Slots::from(&mut scores[..]));
        let done = model.kernels.score_outputs_batch(&model.contents, joint, &rows, scores);
        assert_eq!(done, if model.backend() == Backend::Scalar { 0 } else { ROWS }, "{model:?}");
    }
}

#[test]
fn a_batch_kernel_that_gives_up_is_loud() {
    for model in models().filter(|model| model.backend() != Backend::Scalar) {
        let contents = Contents { outputs: &[], ..model.contents };
        assert!(panics(|| tiled_rows(&model, &contents)), "{model:?}");
    }
}

#[test]
fn a_model_that_has_lost_its_outputs_is_loud() {
    for mut model in models() {
        let (backend, row) = (model.backend(), vec![0.5; model.feature_count()]);
        let score = |model: Model| model.with_backend(backend).map(|model| model.score(&row));
        assert!(!panics(|| score(model)));
        model.contents.outputs = &[];
        assert!(panics(|| score(model)), "{model:?}");
    }
}

#[test]
fn a_row_kernel_that_gives_up_is_loud() {
    let map = Model::load(FILES[0]).unwrap();
    for model in Backend::ALL.into_iter().filter_map(|backend| map.with_backend(backend)) {
        assert!(panics(|| model.kernels.raw_units::<f32>(&model.contents, &[])), "{model:?}");
    }
}
