//! Claims and limits of the JSON form.

use monolattice_trainer::enforce;
use monolattice_trainer::model::{Curve, Spec};

use crate::parse;

fn rising() -> Spec {
    parse(
        r#""features": [{"name": "x", "monotonic": "increasing"}],
           "calibrators": [{"feature": 0, "inputs": [0, 1, 2], "outputs": [0, 0.5, 1], "missing": 0}],
           "lattices": [{"calibrators": [0], "sizes": [3], "values": [0, 1, 2]}]"#,
    )
}

fn refusal(change: impl Fn(&mut Spec)) -> String {
    let mut spec = rising();
    change(&mut spec);
    enforce::repair(&mut spec).unwrap_err().to_string()
}

#[test]
fn the_directions_of_a_term_must_multiply_to_the_claim() {
    for flips in 0..16u32 {
        let mut spec = rising();
        let sign = |bit: u32| if flips >> bit & 1 == 1 { -1.0 } else { 1.0 };
        spec.calibrators[0]
            .outputs
            .iter_mut()
            .for_each(|output| *output = 0.5 + sign(0) * (*output - 0.5));
        spec.lattices[0].values.iter_mut().for_each(|value| *value *= sign(1));
        spec.lattices[0].weight = sign(2);
        spec.output.calibrator =
            Some(Curve { inputs: vec![-2.0, 2.0], outputs: vec![0.0, sign(3)] });
        assert_eq!(
            enforce::repair(&mut spec).is_ok(),
            flips.count_ones() % 2 == 0,
            "flips {flips:04b}"
        );
    }
}

#[test]
fn a_violation_of_float_rounding_is_mended_and_reported() {
    let mut spec = rising();
    spec.calibrators[0].outputs = vec![0.5, 0.5 - 1e-7, 1.0 + 1e-7];
    assert_eq!(enforce::repair(&mut spec).unwrap().len(), 2);
    assert_eq!(spec.calibrators[0].outputs, [0.5, 0.5, 1.0]);
}

#[test]
fn a_real_violation_is_refused_with_its_place_and_amount() {
    assert_eq!(
        refusal(|spec| spec.lattices[0].values[2] = 0.75),
        "\"x\" is declared increasing, but axis 0 of lattice 0 goes the wrong way by 2.500e-1"
    );
    assert_eq!(
        refusal(|spec| spec.calibrators[0].missing = 1.5),
        "calibrator 0 (of \"x\") feeds a lattice, but leaves [0, 1] by 5.000e-1"
    );
}

#[test]
fn too_many_vertices_are_refused_with_the_count_and_the_limit() {
    let message = refusal(|spec| {
        (spec.lattices[0].calibrators, spec.lattices[0].sizes) = (vec![0; 16], vec![4; 16])
    });
    assert_eq!(
        message,
        "lattice 0: 4294967296 vertices in one lattice are more than the limit of 16777216"
    );
}

#[test]
fn an_unknown_key_is_named() {
    let text = rising().to_json().replace("\"missing\"", "\"mising\"");
    let message = Spec::from_json(&text).unwrap_err().to_string();
    assert!(message.starts_with("calibrators[0].mising: unknown field"), "{message}");
}

#[test]
fn a_repeated_key_is_refused_with_its_line() {
    for (key, value) in [("version", "1"), ("bias", "9"), ("missing", "0")] {
        let once = format!("\"{key}\"");
        let text = rising().to_json().replace(&once, &format!("{once}: {value}, {once}"));
        let message = Spec::from_json(&text).unwrap_err().to_string();
        assert!(message.contains(&format!("duplicate field `{key}` at line")), "{message}");
    }
}
