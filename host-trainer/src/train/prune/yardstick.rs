//! The rows on which the harm of a cut is measured.

use itertools::Itertools;

use crate::train::engine::{self, Examples, Outputs, Positions, Sample};
use crate::train::random::Random;

/// Some rows to measure a removal from one output on, drawn by how much its scores matter to the loss.
pub struct Yardstick {
    pub(super) sample: Sample,
    /// How much that output matters, as a share of all.
    pub(super) weight: f64,
}

pub fn yardsticks(
    model: &dyn Outputs,
    examples: Examples,
    rows: &[u32],
    random: &mut Random,
) -> Vec<Yardstick> {
    const ROWS: usize = 4096;
    let (objective, outputs) = (examples.objective, model.specs().len());
    let pool: Vec<u32> = (0..8 * ROWS).map(|_| rows[random.below(rows.len())]).collect();
    let outcomes_of =
        |rows: &[u32]| rows.iter().map(|&row| examples.outcomes[row as usize]).collect_vec();
    let scores = engine::predict(model, examples, &pool);
    let residuals = objective.weighted_derivatives(&scores, &outcomes_of(&pool));
    let count = ROWS >> (outputs.ilog2() / 2);
    let yardstick = |output: usize| {
        let mut total = 0.0;
        let running = |residual: &(f32, f32)| {
            total += f64::from(residual.1) + 1e-12;
            total
        };
        // Rows are drawn in proportion to their curvature, so that a rare class is well seen.
        let totals = residuals[output..].iter().step_by(outputs).map(running).collect_vec();
        let pick =
            |index| pool[totals.partition_point(|&sum| sum < total * index as f64 / count as f64)];
        let rows = (0..count).map(pick).collect_vec();
        let cells =
            rows.iter().flat_map(|&row| examples.positions.row(row as usize)).copied().collect();
        let positions = Positions { grids: examples.positions.grids.clone(), cells };
        Yardstick { sample: Sample::new(positions, outcomes_of(&rows), objective), weight: total }
    };
    let mut all = (0..outputs).map(yardstick).collect_vec();
    let total: f64 = all.iter().map(|each| each.weight).sum();
    all.iter_mut().for_each(|each| each.weight /= total);
    all
}
