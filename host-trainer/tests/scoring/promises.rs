//! Property tests over random models: accuracy, equal bits and monotonicity.

use itertools::Itertools;
use monolattice::Backend;
use monolattice_trainer::enforce;
use monolattice_trainer::file::rounding_bound;
use monolattice_trainer::model::{Interpolation, Precision, Spec};
use simulate::Ensemble;

use crate::{PRECISIONS, back_ends, build, floats, integers, oracle, score_all};

fn assert_same_bits(spec: &Spec, row_count: usize, label: &str) {
    let rows = floats(&simulate::probes::values(spec, row_count, 1));
    for precision in PRECISIONS {
        let file = build(spec, precision);
        let bits = |scores: Vec<f32>| scores.into_iter().map(f32::to_bits).collect::<Vec<_>>();
        let expected = bits(score_all(&file.model().with_backend(Backend::Scalar).unwrap(), &rows));
        for model in back_ends(file.model()) {
            let singly =
                rows.chunks(spec.features.len()).map(|row| model.score(row).unwrap()).collect();
            assert_eq!(bits(singly), expected, "{label}, {precision:?}, one row, {model:?}");
            assert_eq!(
                bits(score_all(&model, &rows)),
                expected,
                "{label}, {precision:?}, batch, {model:?}"
            );
        }
    }
}

#[test]
fn every_back_end_gives_the_scalar_bits_at_every_batch_length() {
    for seed in 0..260 {
        assert_same_bits(&simulate::model(seed), seed as usize, &format!("seed {seed}"));
    }
}

/// The kernels are chosen by the axes, the terms in a block, the knots and the calibrators of a grid.
#[test]
fn each_choice_of_kernel_gives_the_scalar_bits() {
    let mut knots = [2, 4, 5, 9, 10, 16, 17, 18, 33, 34, 70].into_iter().cycle();
    let shapes = (1..=13).cartesian_product([1, 7, 19]).cartesian_product([2, 3]);
    for (seed, ((axes, lattices), first_size)) in (0..).zip(shapes) {
        for interpolation in [Interpolation::Multilinear, Interpolation::Simplex] {
            let shape = Ensemble {
                features: axes + if lattices == 1 { 0 } else { seed as usize % 5 },
                lattices: if axes > 9 { lattices.min(3) } else { lattices },
                sizes: [first_size].into_iter().chain([2; 12]).take(axes).collect(),
                knots: knots.next().unwrap(),
                shared_calibrators: seed % 4 == 0,
                interpolation,
            };
            let rows = if axes < 7 { 1100 + seed as usize } else { 100 + seed as usize };
            assert_same_bits(&shape.model(seed), rows, &format!("{shape:?}"));
        }
    }
}

#[test]
fn cubes_that_are_folded_into_spare_lanes_give_the_scalar_bits() {
    for (seed, (axes, lattices)) in (0..).zip((5..=9).cartesian_product(2..=17)) {
        let shape = Ensemble {
            features: 11,
            lattices,
            sizes: vec![2; axes],
            knots: 6,
            shared_calibrators: seed % 3 == 0,
            interpolation: Interpolation::Multilinear,
        };
        assert_same_bits(&shape.model(seed), 20, &format!("{shape:?}"));
    }
}

#[test]
fn large_models_give_the_scalar_bits() {
    let shapes: [(usize, usize, &[usize], usize, bool); 11] = [
        (2, 1, &[16, 12], 16, true),
        (3, 2, &[300, 200], 300, true),
        (20, 2, &[2; 16], 4, true),
        (4, 19, &[200, 180], 6, false),
        (18, 1, &[2; 17], 4, true),
        (12, 1, &[2; 10], 4, true),
        (1024, 40, &[2; 3], 255, true),
        (5, 100, &[2; 4], 33, false),
        (2, 600, &[2; 2], 70, false),
        (200, 4096, &[2; 4], 3, false),
        (6, 33, &[5, 4, 3, 2, 2], 2000, true),
    ];
    for (features, lattices, sizes, knots, shared_calibrators) in shapes {
        for interpolation in [Interpolation::Multilinear, Interpolation::Simplex] {
            let shape = Ensemble {
                features,
                lattices,
                sizes: sizes.to_vec(),
                knots,
                shared_calibrators,
                interpolation,
            };
            let rows = if lattices * sizes.iter().product::<usize>() > 10_000 { 117 } else { 600 };
            assert_same_bits(&shape.model(1), rows, &format!("{shape:?}"));
        }
    }
}

#[test]
fn scores_lie_within_the_stated_bound_of_the_oracle() {
    for seed in 0..200 {
        let spec = simulate::model(seed);
        let rows = simulate::probes::values(&spec, 20, seed);
        for (precision, tolerance) in [(Precision::Bits16, 1e-2), (Precision::Bits32, 2e-6)] {
            let (file, bound) =
                (build(&spec, precision), rounding_bound(&spec, precision).unwrap());
            for row in rows.chunks(spec.features.len()) {
                let (raw, score) = oracle::score(&spec, row);
                let raw_error =
                    (f64::from(file.model().raw_score(&floats(row)).unwrap()) - raw).abs();
                let error = (f64::from(file.model().score(&floats(row)).unwrap()) - score).abs();
                assert!(
                    raw_error <= bound.raw.min(tolerance * raw.abs().max(1.0)),
                    "seed {seed}: {raw_error}, {bound:?}"
                );
                assert!(error <= bound.score, "seed {seed}: {error}, {bound:?}");
                assert!(
                    (spec.score(row) - score).abs() <= 1e-9 * score.abs().max(1.0),
                    "seed {seed}"
                );
            }
        }
    }
}

#[test]
fn integer_scores_lie_within_the_stated_bound_of_the_oracle() {
    for seed in 0..100 {
        let spec = simulate::integer_model(seed);
        for precision in PRECISIONS {
            let (file, bound) =
                (build(&spec, precision), rounding_bound(&spec, precision).unwrap());
            let unit = 2f64.powi(file.model().score_exponent());
            for row in simulate::probes::values(&spec, 20, seed).chunks(spec.features.len()) {
                let score = f64::from(file.model().score_int(&integers(row)).unwrap()) * unit;
                let error = (score - oracle::score(&spec, row).1).abs();
                assert!(error <= bound.score + unit, "seed {seed}: {error}, {bound:?}");
            }
        }
    }
}

/// The values of one feature at which its calibrators meet a knot, a cell border or a tie.
fn landmarks(spec: &Spec, feature: usize, row: &[f64]) -> Vec<f64> {
    let calibrated = spec.calibrate(row);
    let mut found = Vec::new();
    for lattice in spec.lattices.iter().take(3) {
        let cells = |axis: usize| (lattice.sizes[axis] - 1) as f64;
        for (axis, &index) in lattice.calibrators.iter().enumerate() {
            let calibrator = &spec.calibrators[index];
            let ties = lattice
                .calibrators
                .iter()
                .enumerate()
                .map(|(other, &c)| (calibrated[c] * cells(other)).fract());
            let levels = ties.chain((1..lattice.sizes[axis] - 1).map(|border| border as f64));
            for level in
                levels.map(|level| level / cells(axis)).filter(|_| calibrator.feature == feature)
            {
                let segments = calibrator.inputs.windows(2).zip(calibrator.outputs.windows(2));
                let crossings = segments.map(|(x, y)| ((level - y[0]) / (y[1] - y[0]), x));
                found.extend(
                    crossings
                        .filter(|(t, _)| (0.0..1.0).contains(t))
                        .map(|(t, x)| x[0] + t * (x[1] - x[0])),
                );
            }
        }
    }
    let own = spec.calibrators.iter().find(|each| each.feature == feature);
    found.extend(own.iter().flat_map(|each| each.inputs.iter().take(20)));
    found
}

/// Rows that differ in one monotone feature, in the order in which the score may not fall.
fn sweeps(spec: &Spec, seed: u64, around: impl Fn(f64, f64) -> Vec<f64>) -> Vec<Vec<f64>> {
    let row = simulate::probes::values(spec, 1, seed);
    let real: Vec<f64> =
        row.iter().zip(&spec.features).map(|(x, each)| x / each.scale.unwrap_or(1.0)).collect();
    let monotone = spec
        .features
        .iter()
        .enumerate()
        .filter_map(|(index, each)| Some((index, each, each.monotonic?)));
    let sweep = monotone.take(3).map(|(index, feature, direction)| {
        let scale = feature.scale.unwrap_or(1.0);
        let mut values: Vec<f64> =
            landmarks(spec, index, &real).into_iter().flat_map(|x| around(x, scale)).collect();
        values.extend([-2e9, 2e9]);
        values.retain(|&value| {
            feature.special.iter().all(|special| (special * scale).round() != value)
        });
        values.sort_by(|a, b| (a * direction.sign()).total_cmp(&(b * direction.sign())));
        values
            .iter()
            .flat_map(|value| [&row[..index], &[*value], &row[index + 1..]].concat())
            .collect()
    });
    sweep.collect()
}

#[test]
fn no_step_between_adjacent_floats_goes_the_wrong_way() {
    // Adjacent floats, and then steps about as fine as a 16-bit fraction.
    let around = |x: f64, _| {
        let (x, step) = (x as f32, x.abs() as f32 * 2e-5);
        let near =
            [x.next_down().next_down(), x.next_down(), x, x.next_up(), x.next_up().next_up()];
        near.into_iter().chain((-3..4).map(|n| x + n as f32 * step)).map(f64::from).collect()
    };
    let mut rises = 0;
    for seed in 0..150 {
        let spec = simulate::model(seed);
        let files = PRECISIONS.map(|precision| build(&spec, precision));
        for rows in sweeps(&spec, seed, around) {
            for model in files.iter().flat_map(|file| back_ends(file.model())) {
                let scores = score_all(&model, &floats(&rows));
                assert!(scores.is_sorted(), "seed {seed}, {model:?}");
                rises += scores.windows(2).filter(|pair| pair[0] < pair[1]).count();
            }
        }
    }
    assert!(rises > 10_000, "the sweeps hardly moved the score");
}

#[test]
fn no_step_between_adjacent_integers_goes_the_wrong_way() {
    let around =
        |x: f64, scale: f64| (-3..4).map(|step| (x * scale).round() + f64::from(step)).collect();
    for seed in 0..100 {
        let spec = simulate::integer_model(seed);
        for precision in PRECISIONS {
            let file = build(&spec, precision);
            for rows in sweeps(&spec, seed, around) {
                let rows = integers(&rows);
                let scores = rows
                    .chunks(spec.features.len())
                    .map(|row| file.model().score_int(row).unwrap());
                assert!(scores.is_sorted(), "seed {seed}, {precision:?}");
            }
        }
    }
}

#[test]
fn the_json_form_rebuilds_the_same_tables() {
    for seed in 0..100 {
        let spec =
            if seed % 3 == 0 { simulate::integer_model(seed) } else { simulate::model(seed) };
        for precision in PRECISIONS {
            let file = build(&spec, precision);
            let mut read = Spec::from_json(&file.spec().to_json()).unwrap();
            assert_eq!(enforce::repair(&mut read).unwrap(), [], "seed {seed}");
            assert!(build(&read, precision).bytes() == file.bytes(), "seed {seed}, {precision:?}");
            assert_eq!(file.stripped().stored(), file.stored());
            assert_eq!(file.stripped().model().identity(), file.model().identity());
        }
    }
}
