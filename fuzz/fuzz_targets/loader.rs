//! Whatever loads gives the same bits on every back end, for one row and in a batch.
#![no_main]

use fastrand::Rng;
use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use monolattice::format::{Banks, InputType, checksum};
use monolattice::{Backend, Input, MISSING_INT, Model, Rank, Reason};
use monolattice_fuzz::{mutate_model, reframed};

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
    match model.input_type() {
        InputType::Float => {
            let rows: Vec<f32> = bits.into_iter().map(f32::from_bits).collect();
            compare_back_ends(model, &rows, count);
            describe(&model, &rows[..width]);
        }
        InputType::Integer => {
            let rows: Vec<i32> = bits.into_iter().map(u32::cast_signed).collect();
            (0..count).for_each(|row| _ = model.score_int(&rows[row * width..][..width]).unwrap());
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

fn compare_back_ends(model: Model, rows: &[f32], count: usize) {
    let width = model.feature_count();
    let singly = |model: Model| -> Vec<u32> {
        (0..count)
            .map(|row| model.score(&rows[row * width..][..width]).unwrap().to_bits())
            .collect()
    };
    let expected = singly(model.with_backend(Backend::Scalar).unwrap());
    assert!(expected.iter().all(|&bits| f32::from_bits(bits).is_finite()));
    for model in Backend::ALL.into_iter().filter_map(|backend| model.with_backend(backend)) {
        if model.backend() != Backend::Scalar {
            assert_eq!(singly(model), expected, "one row, {model:?}");
        }
        let mut batch = vec![f32::NAN; count];
        model.score_batch(rows, &mut batch).unwrap();
        let batch: Vec<u32> = batch.into_iter().map(f32::to_bits).collect();
        assert_eq!(batch, expected, "a batch, {model:?}");
    }
}

/// Calls all that reads the optional sections.
fn describe<T: Input>(model: &Model, row: &[T]) {
    model.check_row(row, &mut vec![0_u8; row.len()]).unwrap();
    _ = model.reasons(row, Rank::Largest, &mut [Reason::default(); 3]);
    _ = model.identity();
    for (feature, name) in model.feature_names().enumerate() {
        assert!(model.feature_index(name.to_bytes()).is_some_and(|first| first <= feature));
        if let Some(label) = model.category_names(feature).last() {
            assert!(model.category_code(feature, label.to_bytes()).is_some());
        }
    }
}
