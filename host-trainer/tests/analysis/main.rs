//! Merging, shape constraints, proofs, explanations and the report, against naive oracles.

mod chains;
mod change;
mod commands;
mod explain;
mod feed;
mod folder;
mod labels;
mod merge;
mod merge_outputs;
mod outputs;
mod probe;
mod ranges;
mod sheets;
mod tolerance;
mod training;
mod verify;

use fastrand::Rng;
use monolattice_trainer::data::Rows;
use monolattice_trainer::file::ModelFile;
use monolattice_trainer::model::{
    Calibrator, Direction, Feature, Interpolation, Lattice, LinearTerm, Precision, Shape, Spec,
};
use monolattice_trainer::score;

const RULES: [Interpolation; 2] = [Interpolation::Multilinear, Interpolation::Simplex];
const PRECISIONS: [Precision; 2] = [Precision::Bits16, Precision::Bits32];

fn raw_score(file: &ModelFile, row: &[f64]) -> f64 {
    score::raw_scores(file, &Rows::from_real(file.spec(), row)).unwrap()[0]
}

fn score(file: &ModelFile, row: &[f64]) -> f64 {
    score::scores(file, &Rows::from_real(file.spec(), row)).unwrap()[0]
}

/// `up` and `down` are monotone, `free` is not, and `kind` has categories. Knots span 0 to 10.
fn features() -> Vec<Feature> {
    let numeric =
        |name: &str, monotonic| Feature { name: name.into(), monotonic, ..Feature::default() };
    vec![
        numeric("up", Some(Direction::Increasing)),
        numeric("down", Some(Direction::Decreasing)),
        Feature { special: vec![-9.0], ..numeric("free", None) },
        Feature {
            categories: Some(["a", "b", "c", "d"].map(String::from).into()),
            ..numeric("kind", None)
        },
    ]
}

fn add_calibrator(spec: &mut Spec, feature: usize, rng: &mut Rng) -> usize {
    let Feature { monotonic, categories, special, .. } = &spec.features[feature];
    let inputs = if categories.is_some() { vec![] } else { vec![0.0, 0.5, 2.0, 5.0, 6.0, 10.0] };
    let count = categories.as_ref().map_or(inputs.len(), Vec::len);
    let mut outputs: Vec<f64> = (0..count).map(|_| rng.f64()).collect();
    if let Some(direction) = monotonic {
        outputs.sort_by(|a, b| (direction.sign() * a).total_cmp(&(direction.sign() * b)));
    }
    let special = special.iter().map(|_| rng.f64()).collect();
    spec.calibrators.push(Calibrator { feature, inputs, outputs, missing: rng.f64(), special });
    spec.calibrators.len() - 1
}

/// Random values that rise along the axes of monotone features.
fn add_lattice(spec: &mut Spec, calibrators: Vec<usize>, sizes: Vec<usize>, rng: &mut Rng) {
    let mut values: Vec<f64> = (0..sizes.iter().product()).map(|_| rng.f64()).collect();
    for (axis, &calibrator) in calibrators.iter().enumerate() {
        if spec.features[spec.calibrators[calibrator].feature].monotonic.is_some() {
            for (low, high) in Shape(&sizes).edges(axis) {
                values[high] = values[high].max(values[low]);
            }
        }
    }
    spec.lattices.push(Lattice { calibrators, sizes, values, weight: 0.1 + rng.f64() });
}

/// A model over [`features`] with separate calibrators. Some lattices read a feature twice.
fn ensemble(interpolation: Interpolation, rng: &mut Rng) -> Spec {
    let mut spec = Spec { features: features(), interpolation, bias: rng.f64(), ..Spec::default() };
    for feature in 0..4 {
        let calibrator = add_calibrator(&mut spec, feature, rng);
        spec.linear.push(LinearTerm { calibrator, weight: 1.0 });
    }
    for _ in 0..rng.usize(1..5) {
        let axes = rng.usize(1..=4);
        let calibrators =
            (0..axes).map(|_| add_calibrator(&mut spec, rng.usize(..4), rng)).collect();
        add_lattice(&mut spec, calibrators, (0..axes).map(|_| rng.usize(2..=4)).collect(), rng);
    }
    spec
}

/// A row for these features, now and then with a missing or special value.
fn random_row(features: &[Feature], rng: &mut Rng) -> Vec<f64> {
    let value = |feature: &Feature| match (rng.u8(..12), &feature.categories) {
        (0, _) => f64::NAN,
        (_, Some(labels)) => rng.usize(..labels.len()) as f64,
        (1, None) => -9.0,
        (2, None) => f64::from(rng.u8(..=10)),
        _ => f64::from(12.0 * rng.f32() - 1.0),
    };
    features.iter().map(value).collect()
}
