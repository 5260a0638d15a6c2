//! The fourth and fifth stages: choose a structure while fitting the sample, and then fit all rows.

use foldhash::HashMap;

use super::engine::{self, Outputs, Settings, slots_mut};
use super::job::Job;
use super::precise::{self, Grown};
use super::problem::{Fitted, Fold, Problem};
use super::random::Random;
use super::{auto, knots, refine, stream, structure};
use crate::Result;
use crate::model::Spec;

pub fn new_model<'a>(problem: Problem<'a>, random: &mut Random) -> Result<(Problem<'a>, Fitted)> {
    // What the solver draws is to change nothing for noisy rows.
    let own_random = &mut random.clone().fork();
    let doubtful = match precise::train(&problem, own_random)? {
        Some(Grown { mut fitted, is_sure: true }) => {
            fill_unseen(&mut fitted.spec, &problem);
            return Ok((problem, fitted));
        }
        grown => grown.map(|grown| grown.fitted),
    };
    let (problem, fitted) = by_descent(problem, random)?;
    let mut fitted = fitted.only();
    if let Some(mut grown) = doubtful.filter(|grown| is_better(&problem, grown, &fitted)) {
        fill_unseen(&mut grown.spec, &problem);
        return Ok((problem, grown));
    }
    fitted = complete(&problem, fitted, random)?;
    if !problem.options.leaves_all_open() {
        fitted = precise::polish(&problem, fitted, own_random)?;
    }
    Ok((problem, fitted))
}

/// Settles the knots, and has Adam fit the sample.
pub fn by_descent<'a>(
    problem: Problem<'a>,
    random: &mut Random,
) -> Result<(Problem<'a>, Fitted<Vec<Spec>>)> {
    let (problem, blueprint, residuals) = knots::settle(problem, random)?;
    let fitted = if problem.options.is_auto() {
        auto::train(&problem, &blueprint, &residuals, random)?
    } else {
        structure::train(&problem, &blueprint, random)?
    };
    Ok((problem, fitted))
}

/// Gives a new model what its sample could not.
pub fn complete<Model: Outputs + Clone>(
    problem: &Problem,
    mut fitted: Fitted<Model>,
    random: &mut Random,
) -> Result<Fitted<Model>> {
    fill_unseen(&mut fitted.spec, problem);
    to_all_rows(problem, fitted, random)
}

/// Compares two models on the rows that were held out of both.
fn is_better(problem: &Problem, first: &Fitted, second: &Fitted) -> bool {
    let (Some(own), Some(other)) = (&first.held_out, &second.held_out) else { return false };
    let others: HashMap<_, _> = other.rows.iter().zip(&other.scores).collect();
    let mut losses = [0.0; 2];
    for (row, score) in
        own.rows.iter().zip(&own.scores).filter(|entry| others.contains_key(entry.0))
    {
        let outcome = problem.sample.outcomes[*row as usize];
        for (loss, score) in losses.iter_mut().zip([score, others[row]]) {
            *loss += f64::from(outcome.weight * problem.sample.objective.value(*score, outcome));
        }
    }
    losses[0].sqrt() * (1.0 + first.excess) < losses[1].sqrt() * (1.0 + second.excess)
}

/// Gives `missing` and special values that no row had their calibrator's mean output. As a lattice
/// is linear along each axis of a cell, such a row scores about the mean over the feature's values.
fn fill_unseen(model: &mut dyn Outputs, problem: &Problem) {
    let positions = problem.sample.positions.for_model(model);
    for (column, grid) in positions.grids.iter().enumerate() {
        let weights = problem.rows.iter().map(|&row| problem.sample.outcomes[row as usize].weight);
        let mass = positions.mass(column, weights);
        let calibrators = model.specs_mut().iter_mut().flat_map(|spec| &mut spec.calibrators);
        for calibrator in calibrators.filter(|each| grid.serves(each)) {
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

/// Goes over the whole of a large table, and keeps the result unless validation finds it clearly worse.
pub fn to_all_rows<Model: Outputs + Clone>(
    problem: &Problem,
    fitted: Fitted<Model>,
    random: &mut Random,
) -> Result<Fitted<Model>> {
    let (split, Job { options, dataset, is_refit, .. }) = (problem.split, problem.split.job);
    if !split.has_more_to_learn() {
        return Ok(fitted);
    }
    let held = if *is_refit { refine::held_calibrators(&fitted.spec, options) } else { vec![] };
    let base = problem.settings(fitted.level.for_continuing(), random.seed());
    let base = Settings { held: &held, holds_head: *is_refit, ..base };
    let settings = stream::settings(options, base, split.rows.len() * dataset.examples_per_row());
    let mut spec = fitted.spec.clone();
    stream::fit(&mut spec, dataset, &split.rows, problem.sample.objective, &settings)?;

    let sample = &problem.sample;
    let validation = &sample.all_rows()[problem.rows.len()..];
    let held_out = sample.objective.examples(validation, &sample.outcomes, random);
    let fold = [Fold { fitted: vec![], held_out }];
    let judge =
        |spec| problem.judge(&fold, engine::predict(spec, sample.examples(), &fold[0].held_out));
    let (before, after) = (judge(&fitted.spec), judge(&spec));
    if after.loss > before.loss + problem.margin(&before, &after) {
        return Ok(fitted);
    }
    let choices =
        format!("{}, on {} rows; then fitted to all", fitted.choices, split.sampled.len());
    Ok(Fitted { spec, choices, ..fitted })
}
