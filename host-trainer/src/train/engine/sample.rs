//! Examples that are ready to fit.

use itertools::Itertools;

use super::{Examples, Positions};
use crate::task::Outcome;
use crate::train::loss::Objective;

/// Examples with their positions, and their outcomes in standard units.
pub struct Sample {
    pub positions: Positions,
    pub outcomes: Vec<Outcome>,
    pub objective: Objective,
}

impl Sample {
    pub fn examples(&self) -> Examples<'_> {
        Examples { positions: &self.positions, outcomes: &self.outcomes, objective: self.objective }
    }

    pub fn append(&mut self, more: Self) {
        self.positions.cells.extend(more.positions.cells);
        self.outcomes.extend(more.outcomes);
    }

    /// Puts the Huber loss's turning point where it is 95% efficient under normal noise, given
    /// scores of the first examples.
    pub fn tune_delta(&mut self, scores: &[f32]) {
        self.objective.delta = (2.0 * self.median_error(scores)).max(1e-3);
    }

    fn median_error(&self, scores: &[f32]) -> f32 {
        let errors = scores
            .iter()
            .zip(&self.outcomes)
            .map(|(score, outcome)| (score - outcome.target).abs());
        errors.sorted_by(f32::total_cmp).as_slice()[scores.len() / 2]
    }

    /// Widens the standard units to the typical error of these scores of the first examples, so that
    /// a model that starts far from its targets can reach them.
    pub fn widen_units(&mut self, scores: &[f32]) {
        let factor = self.median_error(scores);
        if factor > 1.0 && self.objective.scales_targets() {
            self.outcomes.iter_mut().for_each(|outcome| outcome.target /= factor);
            self.objective.units.scale *= f64::from(factor);
            self.objective.delta /= factor;
        }
    }

    pub fn outcomes_of(&self, rows: &[u32]) -> Vec<Outcome> {
        rows.iter().map(|&row| self.outcomes[row as usize]).collect()
    }

    pub fn all_rows(&self) -> Vec<u32> {
        (0..self.outcomes.len() as u32).collect()
    }
}
