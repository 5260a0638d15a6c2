//! The slopes of a score.

use itertools::Itertools;
use monolattice::{Model, RowError, Slope};
use monolattice_trainer::model::{Direction, Input, Interpolation, OutputKind, Precision, Spec};

use crate::tangents::Tangent;
use crate::{PRECISIONS, build, floats, integers, knot_range, parse, random_file, random_joint};

/// The change of the score for each unit of a row as the model takes it.
fn slopes(model: &Model, row: &[f64]) -> Vec<f64> {
    if Input::from(model.input_type()) == Input::Float {
        let mut slopes = vec![f32::NAN; row.len()];
        model.slopes(&floats(row), &mut slopes).unwrap();
        return slopes.into_iter().map_into().collect();
    }
    let mut slopes = vec![Slope { mantissa: 1, exponent: 0 }; row.len()];
    model.slopes_int(&integers(row), &mut slopes).unwrap();
    let real = |it: &Slope| libm::ldexp(it.mantissa.into(), it.exponent + model.score_exponent());
    slopes.iter().map(real).collect()
}

/// Which way each feature moves: up, unless it has no knot above.
fn ways(inputs: &Spec, row: &[f64]) -> Vec<f64> {
    let is_last = |at: usize| knot_range(inputs, at).is_some_and(|(_, last)| row[at] == last);
    (0..row.len()).map(|at| if is_last(at) { -1.0 } else { 1.0 }).collect()
}

/// Compares with an oracle that gives a slope and its scale, and returns whether that had any
/// weight. A row that is next to a bend, but not on it, may get either side's slope.
fn agrees(found: f64, oracle: impl Fn(f64) -> (f64, f64)) -> Result<bool, f64> {
    let [exact, near] = [1e-13, 1e-7].map(oracle);
    let tolerance = 2e-6 * exact.0.abs() + 2e-7 * exact.1 + 1e-37;
    let is_by_a_bend = (exact.0 - near.0).abs() > tolerance;
    if is_by_a_bend || (found - exact.0).abs() <= tolerance {
        Ok(!is_by_a_bend && exact.0.abs() > 100.0 * tolerance)
    } else {
        Err(exact.0)
    }
}

fn check_against_oracle(model: &Model, spec: &Spec, inputs: &Spec, seed: u64) -> usize {
    let mut weighty = 0;
    for row in simulate::probes::values(inputs, 8, seed).chunks(spec.features.len()) {
        let each = slopes(model, row).into_iter().zip(ways(inputs, row));
        for (feature, (found, way)) in each.enumerate().take(5) {
            let verdict = agrees(found, |slack| {
                let tangent = Tangent { spec, row, feature, way, slack };
                let (raw, reach) = tangent.raw();
                (way * raw.rate * tangent.gain(raw), reach * tangent.gain(raw))
            });
            weighty += usize::from(verdict.unwrap_or_else(|expected| {
                panic!("seed {seed}, feature {feature} of {row:?}: {found:e} for {expected:e}")
            }));
        }
    }
    weighty
}

#[test]
fn slopes_agree_with_the_oracle_at_both_precisions() {
    let check = |seed| {
        let file = random_file(seed);
        check_against_oracle(&file.model(), file.spec(), file.spec(), seed)
    };
    let weighty: usize = (0..120).map(check).sum();
    assert!(weighty > 600, "{weighty}");
}

#[test]
fn a_view_of_a_target_or_an_ordered_class_has_the_slopes_of_its_own_model() {
    for kind in [OutputKind::Targets, OutputKind::OrderedClasses] {
        let mut weighty = 0;
        for seed in 0..12 {
            let file = random_joint(seed, kind);
            for (index, own) in file.outputs().iter().enumerate().take(3) {
                let view = file.model().output(index).unwrap();
                weighty += check_against_oracle(&view, own.spec(), file.inputs(), seed);
            }
        }
        assert!(weighty > 100, "{kind:?}: {weighty}");
    }
    let (file, row) = (random_joint(0, OutputKind::Targets), [0.0]);
    assert_eq!(file.model().slopes(&row, &mut [0.0]), Err(RowError::SeveralOutputs));
}

#[test]
fn a_view_of_a_class_has_the_slopes_of_its_probability() {
    let mut weighty = 0;
    for seed in 0..32 {
        let file = random_joint(seed, OutputKind::Classes);
        let (inputs, class) = (file.inputs(), seed as usize / 4 % file.outputs().len());
        let view = file.model().output(class).unwrap();
        for row in simulate::probes::values(inputs, 8, seed).chunks(inputs.features.len()) {
            let each = slopes(&view, row).into_iter().zip(ways(inputs, row));
            for (feature, (found, way)) in each.enumerate().take(3) {
                let verdict = agrees(found, |slack| {
                    let tangent = |spec| Tangent { spec, row, feature, way, slack }.raw();
                    let raws = file.joint().specs().map(tangent).collect_vec();
                    let total: f64 = raws.iter().map(|(raw, _)| raw.value.exp()).sum();
                    let (own, own_reach) = raws[class];
                    raws.iter().fold((0.0, 0.0), |(slope, scale), (raw, reach)| {
                        let both = (own.value + raw.value).exp() / (total * total);
                        // No probability goes below 2^-100, so slopes need not either.
                        let weight = both.max(1e-25) * (own_reach + reach);
                        (slope + way * both * (own.rate - raw.rate), scale + weight)
                    })
                });
                assert!(verdict.is_ok(), "seed {seed}, {row:?}: {found:e} for {verdict:?}");
                weighty += usize::from(verdict == Ok(true));
            }
        }
    }
    assert!(weighty > 100, "{weighty}");
}

#[test]
fn no_slope_opposes_a_declared_direction() {
    let mut moving = 0;
    for seed in 0..120 {
        let file = random_file(seed);
        let features = &file.spec().features;
        for row in simulate::probes::values(file.spec(), 30, seed).chunks(features.len()) {
            for (slope, feature) in slopes(&file.model(), row).into_iter().zip(features) {
                let Some(direction) = feature.monotonic else { continue };
                let onward = if direction == Direction::Increasing { slope } else { -slope };
                assert!(onward >= 0.0, "seed {seed}: {row:?}");
                moving += usize::from(onward > 0.0);
            }
        }
    }
    assert!(moving > 1000, "{moving}");
}

#[test]
fn a_knot_has_the_slope_above_it_and_the_last_has_the_one_below() {
    let spec = parse(
        r#""features": [{"name": "x", "special": [1]}, {"name": "job", "categories": ["a", "b"]}, {"name": "idle"}],
           "calibrators": [{"feature": 0, "inputs": [0, 2, 4], "outputs": [0, 1, 7], "missing": 2, "special": [3]},
                           {"feature": 0, "inputs": [4, 6], "outputs": [0, -2], "missing": 0, "special": [0]},
                           {"feature": 1, "outputs": [0, 4], "missing": 0}],
           "linear": [{"calibrator": 0, "weight": 1}, {"calibrator": 1, "weight": 1}, {"calibrator": 2, "weight": 1}]"#,
    );
    let below = |x: f32| f64::from(x.next_down());
    let cases = [
        (below(0.0), 0.0),
        (-0.0, 0.5),
        (1.0, 0.0),
        (below(2.0), 0.5),
        (2.0, 3.0),
        (4.0, -1.0),
        (6.0, -1.0),
        (6.001, 0.0),
        (f64::INFINITY, 0.0),
        (f64::NAN, 0.0),
    ];
    for (precision, (x, slope)) in PRECISIONS.into_iter().cartesian_product(cases) {
        let found = slopes(&build(&spec, precision).model(), &[x, 0.0, 5.0]);
        assert_eq!(found, [slope, 0.0, 0.0], "{x}");
    }
}

/// A lattice on two calibrators, each a line over `0..=ends[k]` of some feature.
fn lattice(features: [usize; 2], ends: [f64; 2], sizes: [usize; 2], values: &[f64]) -> Spec {
    let line = |k: usize| {
        let (feature, end) = (features[k], ends[k]);
        format!(
            r#"{{"feature": {feature}, "inputs": [0, {end:e}], "outputs": [0, 1], "missing": 0}}"#
        )
    };
    parse(&format!(
        r#""features": [{{"name": "a"}}, {{"name": "b"}}], "calibrators": [{}, {}],
           "lattices": [{{"calibrators": [0, 1], "sizes": {sizes:?}, "values": {values:?}, "weight": 1}}]"#,
        line(0),
        line(1)
    ))
}

#[test]
fn cell_edges_and_simplex_ties_go_the_way_that_the_feature_moves() {
    for precision in PRECISIONS {
        let at = |spec: &Spec, row: [f64; 2]| slopes(&build(spec, precision).model(), &row);
        let steps = lattice([0, 1], [3.0, 1.0], [4, 2], &[0., 0., 1., 1., 3., 3., 7., 7.]);
        let rises = [0.0, 0.99999, 1.0, 1.99999, 2.0, 3.0].map(|a| at(&steps, [a, 0.5])[0]);
        assert_eq!(rises, [1.0, 1.0, 2.0, 2.0, 4.0, 4.0]);

        let simplex = |spec| Spec { interpolation: Interpolation::Simplex, ..spec };
        let greater = simplex(lattice([0, 1], [3.0, 12.0], [2, 2], &[0., 12., 12., 12.]));
        assert_eq!(at(&greater, [1.0, 4.0]), [4.0, 1.0]);
        assert_eq!(at(&greater, [1.0, 4.00001]), [0.0, 1.0]);
        assert_eq!(at(&greater, [3.0, 12.0]), [0.0, 0.0]);
        for ends in [[3.0, 12.0], [12.0, 3.0]] {
            let twice = simplex(lattice([0, 0], ends, [2, 2], &[0., 12., 12., 12.]));
            assert_eq!(at(&twice, [0.0, 0.0]), [4.0, 0.0]);
        }
    }
}

#[test]
fn a_slope_past_the_floats_is_their_largest_or_zero() {
    let slope = |end: f64, rise: f64| {
        let spec = lattice([0, 1], [end, 1.0], [2, 2], &[0.0, 0.0, rise, rise]);
        slopes(&build(&spec, Precision::Bits32).model(), &[0.0, 0.0])[0]
    };
    assert_eq!(slope(1e-44, -1e20), f64::from(f32::MIN));
    assert_eq!(slope(1e37, 1e-20), 0.0);
    assert_eq!(slope(2f64.powi(-140), 2f64.powi(-20)), 2f64.powi(120));
}

#[test]
fn a_slope_times_a_step_is_rounded_and_limited() {
    let times = |mantissa, exponent, step| Slope { mantissa, exponent }.times(step);
    assert_eq!([1, 2, -2, 1 << 16].map(|step| times(3 << 28, -30, step)), [1, 2, -2, 49152]);
    assert_eq!([times(1, -31, i32::MIN), times(1 << 29, 1, 1), times(0, 99, 5)], [-1, 1 << 30, 0]);
    assert_eq!([times(1, i32::MAX, -1), times(i32::MIN, i32::MIN, 9)], [-i32::MAX, 0]);
}

#[test]
fn slopes_refuse_the_wrong_length_or_type_and_write_nothing() {
    let file = build(&lattice([0, 1], [1.0; 2], [2, 2], &[0., 1., 2., 3.]), Precision::Bits16);
    let (model, mut room) = (file.model(), [7.0; 3]);
    let length = |found| Err(RowError::Length { expected: 2, found });
    assert_eq!(model.slopes(&[0.0; 2], &mut room), length(3));
    assert_eq!(model.slopes(&[0.0], &mut room[..2]), length(1));
    assert_eq!(model.slopes_int(&[0; 2], &mut [Slope::default(); 2]), Err(RowError::InputType));
    assert_eq!(room, [7.0; 3]);
}
