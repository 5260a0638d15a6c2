//! The scorer's promises, on files that the quantiser writes.

mod damage;
mod exact;
mod heads;
mod inputs;
mod joint;
mod oracle;
mod outputs;
mod promises;
mod quotients;
mod repair;
mod slopes;
mod solve;
mod tangents;

use itertools::Itertools;
use monolattice::{Backend, MISSING_INT, Model};
use monolattice_trainer::file::{JointFile, ModelFile};
use monolattice_trainer::model::{Feature, OutputKind, Precision, Spec};

const PRECISIONS: [Precision; 2] = [Precision::Bits16, Precision::Bits32];

fn build(spec: &Spec, precision: Precision) -> ModelFile {
    ModelFile::unproved(spec, precision).unwrap()
}

/// Every four seeds give both input types at both precisions.
fn random_file(seed: u64) -> ModelFile {
    let spec = if seed % 4 < 2 { simulate::model(seed) } else { simulate::integer_model(seed) };
    build(&spec, PRECISIONS[seed as usize % 2])
}

/// The same, of several outputs.
fn random_joint(seed: u64, kind: OutputKind) -> JointFile {
    let make = if seed % 4 < 2 { simulate::joint } else { simulate::integer_joint };
    JointFile::unproved(&make(seed, kind), PRECISIONS[seed as usize % 2]).unwrap()
}

/// A number as a row holds it.
fn key(feature: &Feature, value: f64) -> f64 {
    feature.scale.map_or(f64::from(value as f32), |scale| (value * scale).round())
}

/// A feature's first and last knots, as a row holds them.
fn knot_range(spec: &Spec, feature: usize) -> Option<(f64, f64)> {
    let own = spec.calibrators.iter().filter(|each| each.feature == feature);
    let knots = own.flat_map(|each| &each.inputs).map(|&knot| key(&spec.features[feature], knot));
    knots.minmax().into_option()
}

fn parse(body: &str) -> Spec {
    Spec::from_json(&format!(r#"{{"format": "monolattice-model", "version": 1, {body}}}"#)).unwrap()
}

/// The bytes of one of the examples in `docs/format.md`.
fn listing(number: usize) -> Vec<u8> {
    let listing =
        include_str!("../../../docs/format.md").split("```hex\n").nth(number + 1).unwrap();
    let lines = listing.lines().take_while(|line| *line != "```");
    let digits = lines.flat_map(|line| line.split('#').next().unwrap().split_whitespace());
    digits.map(|byte| u8::from_str_radix(byte, 16).unwrap()).collect()
}

fn back_ends<'a>(model: Model<'a>) -> impl Iterator<Item = Model<'a>> {
    Backend::ALL.into_iter().filter_map(move |backend| model.with_backend(backend))
}

fn floats(values: &[f64]) -> Vec<f32> {
    values.iter().map(|&value| value as f32).collect()
}

fn integers(values: &[f64]) -> Vec<i32> {
    values.iter().map(|&value| if value.is_nan() { MISSING_INT } else { value as i32 }).collect()
}

fn score_all(model: &Model, rows: &[f32]) -> Vec<f32> {
    let mut scores = vec![f32::NAN; rows.len() / model.feature_count()];
    model.score_batch(rows, &mut scores).unwrap();
    scores
}
