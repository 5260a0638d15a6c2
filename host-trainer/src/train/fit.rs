//! The fourth and fifth stages: choose a structure while fitting the sample, and then fit all rows.

use super::blueprint::Blueprint;
use super::engine::{self, Settings, slots_mut};
use super::job::Job;
use super::loss::Residual;
use super::problem::{Fitted, Problem};
use super::random::Random;
use super::{auto, refine, stream, structure};
use crate::Result;
use crate::model::Spec;

pub fn new_model(
    problem: &Problem,
    blueprint: &Blueprint,
    residuals: &[Residual],
    random: &mut Random,
) -> Result<Fitted> {
    let mut fitted = if problem.options.is_auto() {
        auto::train(problem, blueprint, residuals, random)?
    } else {
        structure::train(problem, blueprint, random)?
    };
    fill_unseen(&mut fitted.spec, problem);
    Ok(fitted)
}

/// Gives `missing` and special values that no row had their calibrator's mean output. As a lattice
/// is linear along each axis of a cell, such a row scores about the mean over the feature's values.
fn fill_unseen(spec: &mut Spec, problem: &Problem) {
    let positions = problem.sample.positions.for_model(spec);
    for (column, grid) in positions.grids.iter().enumerate() {
        let weights = problem.rows.iter().map(|&row| problem.sample.outcomes[row as usize].weight);
        let mass = positions.mass(column, weights);
        for calibrator in spec.calibrators.iter_mut().filter(|each| grid.serves(each)) {
            let (mut mean, mut least, mut most) = (0.0, f64::MAX, f64::MIN);
            for (output, share) in slots_mut(calibrator).zip(&mass) {
                (mean, least, most) = (mean + *output * share, output.min(least), output.max(most));
            }
            let unordered = slots_mut(calibrator).zip(&mass).skip(grid.missing_slot());
            unordered
                .filter(|entry| *entry.1 == 0.0)
                .for_each(|entry| *entry.0 = mean.clamp(least, most));
        }
    }
}

/// Goes over the whole of a large table, and keeps the result unless validation finds it worse.
pub fn to_all_rows(problem: &Problem, fitted: Fitted, random: &mut Random) -> Result<Fitted> {
    let (split, Job { options, dataset, is_refit, .. }) = (problem.split, problem.split.job);
    if !split.is_large() {
        return Ok(fitted);
    }
    let held = if *is_refit { refine::held_calibrators(&fitted.spec, options) } else { vec![] };
    let base = problem.settings(fitted.level.for_continuing(), random.seed());
    let base = Settings { held: &held, holds_head: *is_refit, ..base };
    let settings = stream::settings(options, base, split.rows.len() * dataset.examples_per_row());
    let mut spec = fitted.spec.clone();
    stream::fit(&mut spec, dataset, &split.rows, problem.sample.objective, &settings)?;

    let (folds, examples) = (problem.folds_for(1), problem.sample.examples());
    let loss = |spec: &Spec| {
        let scores = folds.iter().flat_map(|fold| engine::predict(spec, examples, &fold.held_out));
        problem.judge(folds, scores.collect()).loss
    };
    let choices =
        format!("{}, on {} rows; then fitted to all", fitted.choices, split.sampled.len());
    Ok(if loss(&spec) <= loss(&fitted.spec) { Fitted { spec, choices, ..fitted } } else { fitted })
}
