//! Results that are known exactly.

use monolattice_trainer::model::{Interpolation, Link, Precision, Spec};

use crate::{PRECISIONS, back_ends, build, listing, parse, score_all};

/// The example of `docs/format.md`.
const EXAMPLE: &str = r#"
    "features": [{"name": "x"}, {"name": "kind", "categories": ["a", "b"]}],
    "calibrators": [{"feature": 0, "inputs": [0, 10], "outputs": [0, 1], "missing": 0.5},
                    {"feature": 1, "outputs": [0, 1], "missing": 0.25}],
    "lattices": [{"calibrators": [0, 1], "sizes": [2, 2], "values": [1, 2, 3, 4]}]"#;

fn assert_scores(spec: &Spec, rows: &[f32], expected: &[f32]) {
    for precision in PRECISIONS {
        let file = build(spec, precision);
        for model in back_ends(file.model()) {
            let singly: Vec<f32> =
                rows.chunks(spec.features.len()).map(|row| model.score(row).unwrap()).collect();
            assert_eq!(singly, expected, "{precision:?}, {model:?}");
            assert_eq!(
                score_all(&model, &rows.repeat(32)),
                expected.repeat(32),
                "{precision:?}, {model:?}"
            );
        }
    }
}

fn curve(inputs: &str, outputs: &str) -> Spec {
    parse(&format!(
        r#""features": [{{"name": "x"}}], "linear": [{{"calibrator": 0, "weight": 1}}],
           "calibrators": [{{"feature": 0, "inputs": {inputs}, "outputs": {outputs}, "missing": 0}}]"#
    ))
}

#[test]
fn the_bytes_of_the_specifications_example_are_pinned() {
    let file = build(&parse(EXAMPLE), Precision::Bits16).stripped();
    assert!(file.bytes() == listing(0), "{:02x?}", file.bytes());
    assert_eq!(file.model().score(&[2.5, 1.0]), Ok(2.5));
}

#[test]
fn both_interpolations_give_the_textbook_values() {
    let mut spec = parse(
        r#""features": [{"name": "a"}, {"name": "b"}, {"name": "c"}],
           "calibrators": [{"feature": 0, "inputs": [0, 1], "outputs": [0, 1], "missing": 0},
                           {"feature": 1, "inputs": [0, 1], "outputs": [0, 1], "missing": 0},
                           {"feature": 2, "inputs": [0, 1], "outputs": [0, 1], "missing": 0}],
           "lattices": [{"calibrators": [0, 1, 2], "sizes": [2, 2, 2], "values": [0, 1, 2, 4, 3, 5, 6, 10]}]"#,
    );
    assert_scores(&spec, &[0.5, 0.25, 0.75], &[3.53125]);
    spec.interpolation = Interpolation::Simplex;
    assert_scores(&spec, &[0.5, 0.25, 0.75], &[4.0]);
}

#[test]
fn a_curve_gives_its_end_outputs_at_and_beyond_its_end_knots() {
    let (low, high) = (0.1f32, 0.7f32);
    let rows = [f32::NEG_INFINITY, low.next_down(), low, high, high.next_up(), f32::INFINITY];
    assert_scores(
        &curve("[0.1, 0.3, 0.7]", "[-7, 2, 900]"),
        &rows,
        &[-7.0, -7.0, -7.0, 900.0, 900.0, 900.0],
    );
}

#[test]
fn knots_closer_than_floats_stay_a_step() {
    assert_scores(
        &curve("[0, 1, 1.000000001, 2]", "[0, 0, 5, 5]"),
        &[1.0, 1f32.next_up()],
        &[0.0, 5.0],
    );
}

#[test]
fn a_segment_too_short_to_scale_is_still_blended() {
    let short = 2f32.powi(-120);
    let spec = curve(&format!("[0, {:e}, 1]", f64::from(short)), "[0, 0.5, 1]");
    assert_scores(&spec, &[0.0, short / 2.0, short, 1.0], &[0.0, 0.25, 0.5, 1.0]);
}

#[test]
fn a_flat_stretch_gives_one_value() {
    let rows: Vec<f32> = (0..1000).map(|step| step as f32 / 999.0).collect();
    for precision in PRECISIONS {
        let scores = score_all(&build(&curve("[0, 1]", "[0.1, 0.1]"), precision).model(), &rows);
        assert!(scores.iter().all(|&score| score == scores[0] && (score - 0.1).abs() < 1e-5));
    }
}

#[test]
fn missing_and_invalid_codes_are_not_category_zero() {
    let spec = parse(
        r#""features": [{"name": "tree", "categories": ["ash", "elm", "oak"]}],
           "calibrators": [{"feature": 0, "outputs": [1, 5, 7], "missing": 9}],
           "linear": [{"calibrator": 0, "weight": 1}]"#,
    );
    let rows = [0.0, -0.0, 2.0, f32::NAN, 3.0, -1.0, 1.5, -0.5, 1e9, 4294967296.0, f32::INFINITY];
    assert_scores(&spec, &rows, &[1.0, 1.0, 7.0, 9.0, 9.0, 9.0, 9.0, 9.0, 9.0, 9.0, 9.0]);
}

#[test]
fn the_links_are_monotone_and_keep_their_relative_accuracy_in_the_tails() {
    for link in [Link::Logistic, Link::Exponential] {
        let mut spec = curve("[-80, 80]", "[-80, 80]");
        spec.output.link = link;
        let file = build(&spec, Precision::Bits32);
        let (model, unit) = (file.model(), file.stored().raw_unit());
        let octave = 1 << -file.stored().settings.raw_exponent;
        for start in
            (-110..110).map(|whole| whole * octave).flat_map(|at| [at - 20, at + octave / 3])
        {
            assert!(
                (start..start + 40).map(|raw| model.finish(raw)).is_sorted(),
                "{link:?} at {start}"
            );
            let error = f64::from(model.finish(start)) / link.apply(f64::from(start) * unit) - 1.0;
            assert!(error.abs() < 4e-7, "{link:?} at {start}: {error}");
        }
    }
}
