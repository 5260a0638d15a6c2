//! Integer fractions, which vector lanes find with floats, against those of the scalar driver.

use monolattice::Backend;
use monolattice_trainer::model::Input;

use crate::{PRECISIONS, back_ends, build, parse};

#[test]
fn every_back_end_divides_a_segment_of_any_length_exactly() {
    let mut rng = fastrand::Rng::with_seed(1);
    let lengths =
        [1, 2, 3, 65_535, 65_536, 65_537, (1 << 24) + 1, (1 << 31) - 1, 1 << 31, 4_000_000_000];
    for length in lengths.into_iter().chain((0..20).map(|_| rng.i64(1..1 << 31))) {
        let (low, high) = (-length / 2, length - length / 2);
        // The second term keeps it from being a map, which has no lanes.
        let mut spec = parse(&format!(
            r#""features": [{{"name": "x"}}, {{"name": "y"}}],
               "calibrators": [{{"feature": 0, "inputs": [{low}, {high}], "outputs": [0, 1], "missing": 0.5}},
                               {{"feature": 1, "inputs": [0, 1], "outputs": [0, 0.001], "missing": 0}}],
               "linear": [{{"calibrator": 0, "weight": 1}}, {{"calibrator": 1, "weight": 1}}]"#
        ));
        spec.input = Input::Integer;
        spec.features.iter_mut().for_each(|feature| feature.scale = Some(1.0));
        for precision in PRECISIONS {
            let file = build(&spec, precision);
            let scalar = file.model().with_backend(Backend::Scalar).unwrap();
            // A quotient is hardest to tell just beside a whole number.
            let steps = (0..=1 << 15).step_by(101).map(|step| low + ((length * step) >> 15));
            let values = steps.chain([high, i32::MIN.into(), i32::MAX.into()]);
            for value in values.flat_map(|value| [value - 1, value, value + 1]) {
                let row = [value as i32, 0];
                for model in back_ends(file.model()) {
                    assert_eq!(
                        model.score_int(&row),
                        scalar.score_int(&row),
                        "{value} of {length}"
                    );
                }
            }
        }
    }
}
