//! The third stage: where each feature's knots lie.

mod gaps;
mod sorted;

use itertools::Itertools;
use rayon::prelude::*;

use super::blueprint::Blueprint;
use super::engine::FitGrid;
use super::job::Job;
use super::loss::Residual;
use super::options::{FeatureOptions, Knots, SmoothingLevel};
use super::probe::Interactions;
use super::problem::{Jumps, Problem};
use super::random::Random;

use super::{limits, probe};
use crate::Result;
use crate::error::ensure;
use crate::model::{Feature, Loss};
use sorted::MOST_JUMPS;
pub use {gaps::Apart, sorted::Sorted};

const KNOTS: usize = 40;

/// The grids of a starting model, or else one for each feature that varies among some rows.
pub fn first_grids(job: &Job, rows: &[u32]) -> Result<(Vec<FitGrid>, Jumps)> {
    let Job { options, model, is_refit, settings, dataset, .. } = job;
    if *is_refit {
        return Ok((FitGrid::all(model), Jumps::new()));
    }
    let outcomes = dataset.outcomes_of(rows);
    let grid = |(index, (feature, settings)): (usize, (&Feature, &FeatureOptions))| {
        let on = |knots| Some(FitGrid::new(index, feature, knots));
        let count = match &settings.knots {
            Some(Knots::At(knots)) => {
                return (on(knots.iter().map(|&x| x as f32).collect()), vec![]);
            }
            _ if dataset.is_constant(rows, index) => return (None, vec![]),
            _ if feature.categories.is_some() => return (on(vec![]), vec![]),
            Some(Knots::Count(count)) => *count,
            None => options.knots.unwrap_or(KNOTS),
        };
        let sorted = Sorted::new(dataset.column(rows, index), feature);
        let (knots, jumps) = place(sorted, count, |example| outcomes[example].weight);
        (on(knots), jumps)
    };
    let (grids, jumps): (Vec<_>, _) =
        model.features.par_iter().zip(settings).enumerate().map(grid).unzip();
    let grids = grids.into_iter().flatten().collect_vec();
    ensure!(
        !grids.is_empty(),
        "no feature varies among the {} rows, so there is nothing to learn",
        rows.len()
    );
    Ok((grids, jumps))
}

/// A feature's knots and jumps. A value that stands apart gets a knot to itself, behind a jump, so
/// that it cannot bend the curve for the others.
fn place(mut sorted: Sorted, count: usize, weight: impl Fn(usize) -> f32) -> (Vec<f32>, Vec<f32>) {
    let mut apart = sorted.take_apart();
    apart.truncate(count - 2);
    let mut knots = sorted.knots(count - apart.len(), weight);
    knots.extend(apart.iter().map(|each| each.value));
    knots.sort_by(f32::total_cmp);
    // A lone value or a zero is usually part of the curve, and gets a jump only on evidence.
    apart.retain(|each| each.is_conventional || (each.is_repeated && each.value != 0.0));
    let is_free = |knot: f32| apart.iter().any(|each| each.value == knot);
    let segments = knots.iter().copied().tuple_windows();
    let jumps = segments.filter(|&(low, high)| is_free(low) || is_free(high));
    let jumps = jumps.map(|segment| segment.0).collect();
    // A column may say something only by being missing or special; a curve still has two knots.
    let knots = match knots[..] {
        [] => vec![0.0, 1.0],
        [only] if only > 0.0 => vec![only * (1.0 - f32::EPSILON), only],
        [only] => vec![only, only * (1.0 - f32::EPSILON) + 1e-30],
        _ => knots,
    };
    (knots, jumps)
}

/// Settles a new model's grids with the help of a quick additive fit, and returns each output's residuals too.
pub fn settle<'a>(
    mut problem: Problem<'a>,
    random: &mut Random,
) -> Result<(Problem<'a>, Blueprint, Vec<Vec<Residual>>)> {
    let (split, options) = (problem.split, problem.options);
    problem.progress.update("planning", 0.0);
    let mut blueprint = Blueprint::new(split.job, &problem.sample);
    let settings = problem.settings(SmoothingLevel::Heavy.smoothing(), random.seed());
    let mut spec = blueprint.additive();
    let scores = probe::fit(&mut spec, &problem.sample, &problem.rows, settings)?;
    let scores = &scores[..problem.rows.len() * problem.outputs()];
    if split.job.task.loss == (Loss::Huber { delta: None }) {
        problem.sample.tune_delta(scores);
        // What the features do together is no noise, and would leave the turning point too far out.
        let residuals = probe::residuals(&problem.sample, &problem.rows, scores, random);
        let groups = Interactions::measure(&problem.sample, &residuals).draw(8, 3, random);
        let mut spec = blueprint.for_probing().add_lattices(spec, &groups, random)?;
        let settings = problem.settings(SmoothingLevel::Heavy.smoothing(), random.seed());
        let scores = probe::fit(&mut spec, &problem.sample, &problem.rows, settings)?;
        problem.sample.tune_delta(&scores[..problem.rows.len()]);
    }
    let residuals = probe::all_residuals(&problem.sample, &problem.rows, scores, random);
    if options.is_auto() {
        add_jumps(&mut blueprint.grids, &mut problem.jumps, split.job, &split.sampled, &residuals);
        problem.sample = split.sample(blueprint.grids.clone(), problem.sample.objective);
    }
    Ok((problem, blueprint, residuals))
}

/// Adds knots on both sides of each jump that the residuals show, unless the user has set the knots.
fn add_jumps(
    grids: &mut [FitGrid],
    jumps: &mut Jumps,
    job: &Job,
    rows: &[u32],
    residuals: &[Vec<Residual>],
) {
    const _: () = assert!(KNOTS + 4 * MOST_JUMPS <= limits::KNOTS);
    let add = |grid: &mut FitGrid| {
        if job.has_set_knots(grid.feature) || grid.knots.len() <= 2 {
            return (grid.feature, vec![]);
        }
        let values = job.dataset.column(rows, grid.feature);
        let sorted = Sorted::new(values, &job.model.features[grid.feature]);
        // Each output's clearest jump comes before any output's second.
        let ranked = residuals.iter().flat_map(|own| sorted.jumps(own).into_iter().enumerate());
        let ranked = ranked.sorted_by_key(|entry| entry.0).map(|entry| entry.1);
        let found = ranked.unique_by(|jump| jump[0].to_bits()).take(2 * MOST_JUMPS).collect_vec();
        grid.knots.extend(found.as_flattened());
        grid.knots.sort_by(f32::total_cmp);
        grid.knots.dedup();
        (grid.feature, found)
    };
    for (feature, found) in grids.par_iter_mut().map(add).collect::<Vec<_>>() {
        jumps[feature].extend(found.iter().map(|jump| jump[0]));
    }
}
