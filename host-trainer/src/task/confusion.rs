//! Which classes a model takes for which.

use serde::Serialize;

use super::Outcome;

/// The rows of each class, by the class that the model finds likeliest for them.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Confusion {
    /// The classes.
    pub labels: Vec<String>,
    /// For each true class, its rows that were taken for each class. Weights have a mean of one.
    pub rows: Vec<Vec<f64>>,
}

impl Confusion {
    /// Counts rows whose probabilities come row after row.
    pub(crate) fn new(labels: &[String], chances: &[f64], outcomes: &[Outcome]) -> Self {
        let mut rows = vec![vec![0.0; labels.len()]; labels.len()];
        for (chances, outcome) in chances.chunks(labels.len()).zip(outcomes) {
            rows[outcome.target as usize][likeliest(chances)] += f64::from(outcome.weight);
        }
        Self { labels: labels.to_vec(), rows }
    }
}

/// A tie goes to the earlier class.
pub(super) fn likeliest(chances: &[f64]) -> usize {
    (0..chances.len()).min_by(|&a, &b| chances[b].total_cmp(&chances[a])).unwrap_or(0)
}
