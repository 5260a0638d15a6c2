//! Unordered classes: one raw score for each, fitted together under the softmax loss.

use itertools::Itertools;
use rayon::prelude::*;

use super::dataset::Dataset;
use super::engine::{self, FitGrid};
use super::job::Job;
use super::loss::Objective;
use super::problem::{Classified, Fitted, HeldOut, Problem};
use super::random::Random;
use super::softmax::{self, Tally};
use super::{fit, limits, range, refine};
use crate::Result;
use crate::error::ensure;
use crate::model::{Direction, Joint, NamedSpec, Spec};

/// Trains a new model, or refits `start`.
pub fn fit(problem: &Problem, start: Option<&Joint>, random: &mut Random) -> Result<Classified> {
    let job = problem.split.job;
    let Fitted { spec: specs, choices, held_out, excess, .. } = match start {
        Some(start) => {
            let specs = start.outputs.iter().zip(&job.directions);
            let specs: Vec<Spec> =
                specs.map(|(own, wanted)| continued(own, wanted, job)).try_collect()?;
            let problem = problem.on_grids(FitGrid::all(&specs));
            fit::to_all_rows(&problem, refine::descend(&problem, &specs, random)?, random)?
        }
        None => {
            check_size(problem)?;
            let problem = problem.on_grids(problem.sample.positions.grids.clone());
            let (problem, mut fitted) = fit::by_descent(problem, random)?;
            fitted = fit::complete(&problem, fitted, random)?;
            balance(&mut fitted.spec, &job.dataset, problem.sample.objective);
            fitted
        }
    };
    let held_out = held_out.map(|HeldOut { rows, scores, .. }| {
        (rows, softmax::chances(&scores, specs.len()).into_iter().map_into().collect())
    });
    Ok(Classified { joint: Joint::classes(&job.task.labels, specs), choices, held_out, excess })
}

/// Refuses a table whose classes could not each have a curve for every feature.
fn check_size(problem: &Problem) -> Result<()> {
    /// What the lattices may add, as a number of classes.
    const SPARE: usize = 8;
    let (classes, features) = (problem.outputs(), problem.sample.positions.grids.len());
    let most = limits::CALIBRATORS / (classes + SPARE);
    ensure!(
        features <= most,
        "a model of {classes} classes can read {most} features, but {features} vary; ignore some columns"
    );
    Ok(())
}

/// One class of a starting model, with any new directions and ranges.
fn continued(start: &NamedSpec, directions: &[Option<Direction>], job: &Job) -> Result<Spec> {
    let mut spec =
        Spec { scales: None, features: job.model.features.clone(), ..start.spec.clone() };
    for ((feature, own), wanted) in
        spec.features.iter_mut().zip(&start.spec.features).zip(directions)
    {
        feature.monotonic = wanted.or(own.monotonic);
        ensure!(
            own.monotonic.is_none() || own.monotonic == feature.monotonic,
            "the starting model has `{}` the other way for `{}`",
            feature.name,
            start.name
        );
    }
    range::reach_rows(&mut spec, &job.dataset, job.options)?;
    Ok(spec)
}

/// Moves the biases until each class's probabilities add up to its weight, over all rows that count.
fn balance(specs: &mut Vec<Spec>, dataset: &Dataset, objective: Objective) {
    const MOST_PASSES: usize = 12;
    const ROWS_AT_A_TIME: usize = 1 << 13;
    let (rows, grids) = (dataset.outcomes.rows().collect_vec(), FitGrid::all(specs));
    for _ in 0..MOST_PASSES {
        let part = |rows: &[u32]| {
            let sample = dataset.sample(rows, grids.clone(), objective);
            let scores = engine::predict(specs, sample.examples(), &sample.all_rows());
            Tally::new(&scores, &sample.outcomes)
        };
        let parts: Vec<Tally> = rows.par_chunks(ROWS_AT_A_TIME).map(part).collect();
        let Some(shifts) = parts.into_iter().reduce(Tally::join).and_then(Tally::shifts) else {
            return;
        };
        specs.iter_mut().zip(shifts).for_each(|(spec, shift)| spec.bias += shift);
    }
}
