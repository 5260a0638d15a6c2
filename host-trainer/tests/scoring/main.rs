//! The scorer's promises, on files that the quantiser writes.

mod damage;
mod exact;
mod inputs;
mod joint;
mod oracle;
mod promises;
mod repair;

use monolattice::{Backend, MISSING_INT, Model};
use monolattice_trainer::file::ModelFile;
use monolattice_trainer::model::{Precision, Spec};

const PRECISIONS: [Precision; 2] = [Precision::Bits16, Precision::Bits32];

fn build(spec: &Spec, precision: Precision) -> ModelFile {
    ModelFile::unproved(spec, precision).unwrap()
}

fn parse(body: &str) -> Spec {
    Spec::from_json(&format!(r#"{{"format": "monolattice-model", "version": 1, {body}}}"#)).unwrap()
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
