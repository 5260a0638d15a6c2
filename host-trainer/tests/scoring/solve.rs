//! The inverse of a score, against its definition.

use itertools::Itertools;
use monolattice::{MISSING_INT, Model, RowError, SolveError};
use monolattice_trainer::model::{Input, OutputKind, Precision, Spec};

use crate::{build, floats, integers, key, knot_range, parse, random_file, random_joint};

fn score(model: &Model, row: &[f64]) -> f64 {
    match model.input_type().into() {
        Input::Float => model.score(&floats(row)).unwrap().into(),
        Input::Integer => model.score_int(&integers(row)).unwrap().into(),
    }
}

fn solve(model: &Model, row: &[f64], feature: usize, wanted: f64) -> Result<f64, SolveError> {
    match model.input_type().into() {
        Input::Float => model.solve(&floats(row), feature, wanted as f32).map(f64::from),
        Input::Integer => model.solve_int(&integers(row), feature, wanted as i32).map(f64::from),
    }
}

/// The next value that a row can hold, upwards or downwards.
fn next(input: Input, value: f64, rises: bool) -> f64 {
    match (input, rises) {
        (Input::Float, true) => (value as f32).next_up().into(),
        (Input::Float, false) => (value as f32).next_down().into(),
        (Input::Integer, _) => value + if rises { 1.0 } else { -1.0 },
    }
}

/// Solves for every monotone feature. Counts the results that lay above the first knot, and those
/// that were out of reach.
fn check_definition(model: &Model, spec: &Spec, seed: u64) -> [usize; 2] {
    let rows = simulate::probes::values(spec, 4, seed);
    let rows = rows.chunks(spec.features.len()).collect_vec();
    let mut counts = [0; 2];
    for (index, feature) in spec.features.iter().enumerate().take(4) {
        let (Some(_), Some((low, high))) = (feature.monotonic, knot_range(spec, index)) else {
            continue;
        };
        let ordinary = |mut value: f64, rises| {
            while feature.special.iter().any(|&special| key(feature, special) == value) {
                value = next(spec.input, value, rises);
            }
            value
        };
        let (first, last) = (ordinary(low, true), ordinary(high, false));
        for (row, other) in rows.iter().tuple_windows() {
            let at = |value| score(model, &[&row[..index], &[value], &row[index + 1..]].concat());
            let rises = at(last) > at(first);
            let inside = at(other[index]);
            let beyond = next(spec.input, at(last), rises);
            for wanted in [inside, next(spec.input, inside, rises), at(first), at(last), beyond] {
                let reaches = |value| if rises { at(value) >= wanted } else { at(value) <= wanted };
                let found = solve(model, row, index, wanted);
                let is_right = found.map_or_else(
                    |error| error == SolveError::OutOfReach && !reaches(last),
                    |value| {
                        let below = ordinary(next(spec.input, value, false), false);
                        (first..=last).contains(&value)
                            && ordinary(value, true) == value
                            && reaches(value)
                            && (value == first || !reaches(below))
                    },
                );
                assert!(is_right, "seed {seed}, feature {index}, {wanted} at {row:?}: {found:?}");
                counts[0] += usize::from(found.is_ok_and(|value| value > first));
                counts[1] += usize::from(found.is_err());
            }
        }
    }
    counts
}

#[test]
fn the_solved_value_reaches_the_score_and_the_one_below_does_not() {
    let counts = (0..120).map(|seed| {
        let file = random_file(seed);
        check_definition(&file.model(), file.spec(), seed)
    });
    let [inside, beyond] = counts.fold([0; 2], |[a, b], [c, d]| [a + c, b + d]);
    assert!(inside > 500 && beyond > 200, "{inside} {beyond}");
}

#[test]
fn a_view_is_solved_within_its_own_knots_unless_it_is_of_an_unordered_class() {
    for kind in [OutputKind::Targets, OutputKind::OrderedClasses] {
        let mut inside = 0;
        for seed in 0..24 {
            let file = random_joint(seed, kind);
            for (index, own) in file.outputs().iter().enumerate().take(3) {
                inside +=
                    check_definition(&file.model().output(index).unwrap(), own.spec(), seed)[0];
            }
        }
        assert!(inside > 100, "{kind:?}: {inside}");
    }
    let file = random_joint(0, OutputKind::Classes);
    let (model, row) = (file.model(), vec![0.0; file.model().feature_count()]);
    assert_eq!(model.solve(&row, 0, 0.5), Err(RowError::SeveralOutputs.into()));
    assert_eq!(model.output(1).unwrap().solve(&row, 0, 0.5), Err(SolveError::ClassProbability));
}

/// A line from 0 to 16 over `-8..=8`, whose special values score above and below it.
fn line(input: Input) -> Spec {
    let mut spec = parse(
        r#""features": [{"name": "x", "special": [-8, 0, 1, 8]}, {"name": "job", "categories": ["a"]}, {"name": "idle"}],
           "calibrators": [{"feature": 0, "inputs": [-8, 8], "outputs": [0, 16], "missing": 0, "special": [20, 20, -4, -4]},
                           {"feature": 1, "outputs": [0], "missing": 1}],
           "linear": [{"calibrator": 0, "weight": 1}, {"calibrator": 1, "weight": 1}]"#,
    );
    if input == Input::Integer {
        (spec.input, spec.features[0].scale, spec.features[2].scale) =
            (input, Some(1.0), Some(1.0));
    }
    spec
}

#[test]
fn special_values_are_skipped_even_at_the_ends() {
    let file = build(&line(Input::Integer), Precision::Bits16);
    let one = 1 << -file.model().score_exponent();
    let solve = |wanted| file.model().solve_int(&[0; 3], 0, wanted * one).ok();
    let expected = [Some(-7), Some(-1), Some(2), Some(2), Some(2), Some(3), Some(7), None];
    assert_eq!([-9, 7, 8, 9, 10, 11, 15, 16].map(solve), expected);
    assert_eq!(file.model().solve_int(&[0; 3], 0, MISSING_INT), Err(SolveError::WantedIsMissing));
}

#[test]
fn what_has_no_inverse_is_refused() {
    let file = build(&line(Input::Float), Precision::Bits32);
    let refusal =
        |row: &[f32], feature, wanted| file.model().solve(row, feature, wanted).unwrap_err();
    assert_eq!(refusal(&[0.0; 3], 0, f32::NAN), SolveError::WantedIsMissing);
    assert_eq!(refusal(&[0.0; 3], 0, f32::INFINITY), SolveError::OutOfReach);
    assert_eq!(refusal(&[0.0; 3], 1, 1.0), SolveError::Categorical);
    assert_eq!(refusal(&[0.0; 3], 2, 1.0), SolveError::Unread);
    assert_eq!(refusal(&[0.0; 3], 3, 1.0), SolveError::NoSuchFeature);
    assert_eq!(refusal(&[0.0], 0, 1.0), RowError::Length { expected: 3, found: 1 }.into());
    assert_eq!(file.model().solve_int(&[0; 3], 0, 1), Err(RowError::InputType.into()));
}
