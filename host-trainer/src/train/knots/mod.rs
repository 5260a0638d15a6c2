//! The third stage: which features a model reads, and where their knots lie.

mod sorted;

use itertools::Itertools;
use rayon::prelude::*;

use super::blueprint::Blueprint;
use super::engine::FitGrid;
use super::job::Job;
use super::loss::Residual;
use super::options::{FeatureOptions, Knots};
use super::problem::Problem;
use super::random::Random;
use super::split::Split;
use super::{limits, probe};
use crate::Result;
use crate::error::ensure;
use crate::model::{Constraint, Feature, feature_index};
use sorted::{MOST_JUMPS, Sorted};

const KNOTS: usize = 40;

/// The grids of a starting model, or else one for each feature that varies among the sampled rows.
pub fn first_grids(split: &Split) -> Result<Vec<FitGrid>> {
    let Job { options, model, is_refit, settings, dataset, .. } = split.job;
    if *is_refit {
        return Ok(FitGrid::all(model));
    }
    let (rows, features) = (&split.sampled, &model.features);
    let outcomes = dataset.outcomes_of(rows);
    let grid = |(index, (feature, settings)): (usize, (&Feature, &FeatureOptions))| {
        let count = match &settings.knots {
            Some(Knots::At(knots)) => {
                let knots = knots.iter().map(|&knot| knot as f32).collect();
                return Some(FitGrid::new(index, feature, knots));
            }
            _ if dataset.is_constant(rows, index) => return None,
            _ if feature.categories.is_some() => return Some(FitGrid::new(index, feature, vec![])),
            Some(Knots::Count(count)) => *count,
            None => options.knots.unwrap_or(KNOTS),
        };
        let knots = Sorted::new(dataset.column(rows, index), feature)
            .knots(count, |example| outcomes[example].weight);
        // A column may say something only by being missing or special; a curve still has two knots.
        let knots = match knots[..] {
            [] => vec![0.0, 1.0],
            [only] if only > 0.0 => vec![only * (1.0 - f32::EPSILON), only],
            [only] => vec![only, only * (1.0 - f32::EPSILON) + 1e-30],
            _ => knots,
        };
        Some(FitGrid::new(index, feature, knots))
    };
    let grids: Vec<FitGrid> =
        features.par_iter().zip(settings).enumerate().filter_map(grid).collect();
    ensure!(
        !grids.is_empty(),
        "no feature varies among the {} rows, so there is nothing to learn",
        rows.len()
    );
    Ok(grids)
}

/// Settles a new model's grids with the help of a quick additive fit, and returns its residuals too.
pub fn settle<'a>(
    mut problem: Problem<'a>,
    random: &mut Random,
) -> Result<(Problem<'a>, Blueprint, Vec<Residual>)> {
    let (split, options) = (problem.split, problem.options);
    problem.progress.update("planning", 0.0);
    let mut blueprint = Blueprint::new(split.job, &problem.sample);
    let scores = probe::additive_scores(&problem, &blueprint, random)?;
    if options.huber_delta.is_none() {
        problem.sample.tune_delta(&scores);
    }
    let residuals = probe::residuals(&problem.sample, &problem.rows, &scores, random);
    if options.is_auto() {
        let mut passes = probe::screen(&problem, &residuals, random).into_iter();
        let Blueprint { grids, blank, .. } = &mut blueprint;
        let named = blank.constraints.iter().flat_map(Constraint::features);
        let named: Vec<usize> =
            named.map(|name| feature_index(&blank.features, name)).try_collect()?;
        grids.retain(|grid| passes.next() == Some(true) || named.contains(&grid.feature));
        problem.jumps = add_jumps(grids, split, &residuals);
        problem.sample = split.sample(grids.clone(), problem.sample.objective);
    }
    Ok((problem, blueprint, residuals))
}

/// Adds knots on both sides of each jump that the residuals show, unless the user has set the
/// knots. Returns the lower knot of each jump, by feature.
fn add_jumps(grids: &mut [FitGrid], split: &Split, residuals: &[Residual]) -> Vec<Vec<f32>> {
    const _: () = assert!(KNOTS + 4 * MOST_JUMPS <= limits::KNOTS);
    let Job { options, model, settings, dataset, .. } = split.job;
    let (rows, features) = (&split.sampled, &model.features);
    let add = |grid: &mut FitGrid| {
        let are_set = options.knots.is_some() || settings[grid.feature].knots.is_some();
        if are_set || grid.knots.len() <= 2 {
            return (grid.feature, vec![]);
        }
        let sorted = Sorted::new(dataset.column(rows, grid.feature), &features[grid.feature]);
        let jumps = sorted.jumps(residuals);
        grid.knots.extend(jumps.as_flattened());
        grid.knots.sort_by(f32::total_cmp);
        grid.knots.dedup();
        (grid.feature, jumps.iter().map(|jump| jump[0]).collect())
    };
    let mut jumps = vec![Vec::new(); features.len()];
    for (feature, found) in grids.par_iter_mut().map(add).collect::<Vec<_>>() {
        jumps[feature] = found;
    }
    jumps
}
