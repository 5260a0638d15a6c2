//! Whatever loads gives the same bits on every back end, for one row and in a batch, and
//! through a view. Its probabilities sum to one.
#![no_main]

use fastrand::Rng;
use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use monolattice::format::{Banks, InputType, OutputKind, checksum};
use monolattice::{Backend, Input, MISSING_INT, Model};
use monolattice_fuzz::{mutate_model, reframed, use_one_output};

/// Enough for two whole batches of the widest lanes, and a remainder.
const MOST_ROWS: usize = 140;

fuzz_mutator!(|file: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate_model(file, size, max_size, seed)
});

fuzz_target!(|input: &[u8]| {
    let file = reframed(input);
    let Ok(model) = Model::load(&file) else { return };
    let mut random = Rng::with_seed(checksum(input).into());
    let (count, width) = (random.usize(1..=MOST_ROWS), model.feature_count());
    let bits = row_bits(&model, count, &mut random);
    let (output, feature) = (random.usize(..model.output_count()), random.usize(..width));
    let view = model.output(output).unwrap();
    match model.input_type() {
        InputType::Float => {
            let rows: Vec<f32> = bits.into_iter().map(f32::from_bits).collect();
            compare_back_ends(model, &rows, output);
            use_one_output(&view, &rows[..width], feature);
            describe(&model, &rows[..width]);
        }
        InputType::Integer => {
            let rows: Vec<i32> = bits.into_iter().map(u32::cast_signed).collect();
            let mut scores = vec![0; model.output_count()];
            for row in rows.chunks(width) {
                model.score_outputs_int(row, &mut scores).unwrap();
                let alone = view.score_int(row).unwrap();
                assert!(is_ordered(&model) || alone == scores[output]);
                check_sum(
                    &model,
                    scores.iter().map(|&score| f64::from(score) / f64::from(1 << 30)),
                );
            }
            use_one_output(&view, &rows[..width], feature);
            describe(&model, &rows[..width]);
        }
    }
});

/// Rows of values at, beside and between the model's knots, category codes, and anything at all.
fn row_bits(model: &Model, count: usize, random: &mut Rng) -> Vec<u32> {
    let is_float = model.input_type() == InputType::Float;
    let mut keys = vec![Vec::new(); model.feature_count()];
    for grid in Banks(model.payload().unwrap().banks).flat_map(|bank| bank.grids()) {
        let listed = 0..grid.specials + grid.knots();
        keys[grid.feature].extend(listed.map(|index| match (grid.is_categorical, is_float) {
            (false, _) => u32::from_le_bytes(grid.key(index)),
            (true, true) => (index as f32).to_bits(),
            (true, false) => index as u32,
        }));
    }
    let extremes = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, 0.0].map(f32::to_bits);
    let value = |keys: &Vec<u32>| {
        let key = random.choice(keys).copied().unwrap_or(0);
        match random.u8(..8) {
            0 => random.u32(..),
            1 => random.choice(extremes).unwrap(),
            2 => MISSING_INT.cast_unsigned(),
            3 | 4 => key,
            _ => key.wrapping_add_signed(random.i32(..) >> random.u8(7..32)),
        }
    };
    keys.iter().cycle().take(count * keys.len()).map(value).collect()
}

fn is_ordered(model: &Model) -> bool {
    model.output_kind() == OutputKind::OrderedClasses
}

/// Ordered classes may pass one only if a raw score wraps around, as in no file of the trainer's.
fn check_sum(model: &Model, scores: impl Iterator<Item = f64> + Clone) {
    if model.output_kind() != OutputKind::Targets {
        let excess = scores.clone().sum::<f64>() - 1.0;
        assert!(excess >= -1e-6 && (excess <= 1e-6 || is_ordered(model)), "{excess}");
        assert!(scores.into_iter().all(|score| (0.0..=1.0).contains(&score)));
    }
}

fn compare_back_ends(model: Model, rows: &[f32], output: usize) {
    let (width, outputs) = (model.feature_count(), model.output_count());
    let bits = |scores: Vec<f32>| -> Vec<u32> { scores.into_iter().map(f32::to_bits).collect() };
    let singly = |model: Model| {
        let mut scores = vec![f32::NAN; rows.len() / width * outputs];
        for (row, scores) in rows.chunks(width).zip(scores.chunks_mut(outputs)) {
            model.score_outputs(row, scores).unwrap();
            assert!(scores.iter().all(|score| score.is_finite()));
            check_sum(&model, scores.iter().copied().map(f64::from));
        }
        bits(scores)
    };
    let expected = singly(model.with_backend(Backend::Scalar).unwrap());
    for model in Backend::ALL.into_iter().filter_map(|backend| model.with_backend(backend)) {
        if model.backend() != Backend::Scalar {
            assert_eq!(singly(model), expected, "one row, {model:?}");
        }
        let mut batch = vec![f32::NAN; expected.len()];
        model.score_outputs_batch(rows, &mut batch).unwrap();
        assert_eq!(bits(batch), expected, "a batch, {model:?}");
        let alone = model.output(output).unwrap().score(&rows[..width]).unwrap();
        assert!(is_ordered(&model) || alone.to_bits() == expected[output], "a view, {model:?}");
    }
}

/// Calls all that reads the optional sections.
fn describe<T: Input>(model: &Model, row: &[T]) {
    model.check_row(row, &mut vec![0_u8; row.len()]).unwrap();
    _ = model.output_name(model.output_count() - 1);
    _ = model.identity();
    for (feature, name) in model.feature_names().enumerate() {
        assert!(model.feature_index(name.to_bytes()).is_some_and(|first| first <= feature));
        if let Some(label) = model.category_names(feature).last() {
            assert!(model.category_code(feature, label.to_bytes()).is_some());
        }
    }
}
