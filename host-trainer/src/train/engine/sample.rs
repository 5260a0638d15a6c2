//! Examples that are ready to fit.

use itertools::Itertools;

use super::Positions;
use super::pass::{CHUNK, Scores};
use crate::task::Outcome;
use crate::train::loss::{Objective, weighted_mean};
use crate::train::softmax;

/// Examples with their positions, and their outcomes in standard units.
pub struct Sample {
    pub positions: Positions,
    pub outcomes: Vec<Outcome>,
    /// Row after row, each class's chance, if these stand in for the targets.
    pub chances: Vec<f32>,
    pub objective: Objective,
}

/// A view of a [`Sample`].
#[derive(Clone, Copy)]
pub struct Examples<'a> {
    pub positions: &'a Positions,
    pub outcomes: &'a [Outcome],
    pub chances: &'a [f32],
    pub objective: Objective,
}

impl Examples<'_> {
    /// Replaces each output's scores of some rows by the slope of their weighted loss, and returns
    /// the sum of their dispersion.
    pub(super) fn differentiate(&self, scores: &mut [Scores], rows: &[u32; CHUNK]) -> f32 {
        if let [only] = scores {
            return self
                .objective
                .differentiate(only, &rows.map(|row| self.outcomes[row as usize]));
        }
        let mut slopes = vec![0.0; scores.len()];
        for (index, &row) in rows.iter().enumerate() {
            slopes.iter_mut().zip(&*scores).for_each(|(slope, own)| *slope = own[index]);
            self.differentiate_classes(&mut slopes, row);
            scores.iter_mut().zip(&slopes).for_each(|(own, slope)| own[index] = *slope);
        }
        CHUNK as f32
    }

    /// Replaces one row's score for each class by the slope of its weighted loss.
    #[inline]
    pub fn differentiate_classes(&self, scores: &mut [f32], row: u32) {
        let Outcome { target, weight, .. } = self.outcomes[row as usize];
        softmax::to_chances(scores);
        if self.chances.is_empty() {
            scores[target as usize] -= 1.0;
        } else {
            scores.iter_mut().zip(self.chances_of(row)).for_each(|(own, wanted)| *own -= wanted);
        }
        scores.iter_mut().for_each(|slope| *slope *= weight);
    }

    /// The weighted mean loss of the scores of some rows.
    pub fn mean_loss(&self, scores: &[f32], rows: &[u32]) -> f64 {
        let outcomes = rows.iter().map(|&row| self.outcomes[row as usize]);
        if self.chances.is_empty() {
            return self.objective.mean_loss(scores, &outcomes.collect_vec());
        }
        let losses = scores.chunks(self.objective.outputs).zip(rows).map(|(scores, &row)| {
            softmax::losses(scores).zip(self.chances_of(row)).map(|(loss, p)| loss * p).sum::<f32>()
        });
        weighted_mean(losses.zip(outcomes.map(|outcome| outcome.weight)))
    }

    fn chances_of(&self, row: u32) -> &[f32] {
        &self.chances[row as usize * self.objective.outputs..][..self.objective.outputs]
    }
}

impl Sample {
    pub fn new(positions: Positions, outcomes: Vec<Outcome>, objective: Objective) -> Self {
        Self { positions, outcomes, chances: Vec::new(), objective }
    }

    pub fn examples(&self) -> Examples<'_> {
        let Self { positions, outcomes, chances, objective } = self;
        Examples { positions, outcomes, chances, objective: *objective }
    }

    /// Replaces every target by what these scores expect.
    pub fn relabel(&mut self, scores: &[f32]) {
        if self.objective.outputs > 1 {
            self.chances = softmax::chances(scores, self.objective.outputs);
            return;
        }
        for (outcome, &score) in self.outcomes.iter_mut().zip(scores) {
            outcome.target = self.objective.expectation(score);
        }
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
