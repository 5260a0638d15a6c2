//! Plans a new model from a sample of the rows, and has it trained.

use itertools::Itertools;
use rayon::prelude::*;

use super::dataset::{Dataset, Sample};
use super::engine::{Grid, slots_mut};
use super::knots::{MOST_JUMPS, Sorted};
use super::loss::{Label, Loss, Objective};
use super::options::{FeatureOptions, Knots, Structure};
use super::problem::Problem;
use super::random::Random;
use super::structure::{self, Blueprint};
use super::{Fitted, Options, auto};
use crate::Result;
use crate::constraint::{Constraint, feature_index};
use crate::error::ensure;
use crate::spec::{Curve, Feature, Spec};
use crate::train::limits;

const KNOTS: usize = 40;

/// The grid of each feature that varies among these rows.
pub fn grids(
    dataset: &Dataset,
    rows: &[u32],
    features: &[Feature],
    settings: &[FeatureOptions],
    options: &Options,
) -> Result<Vec<Grid>> {
    let labels = dataset.labels(rows);
    let grid = |(index, (feature, settings)): (usize, (&Feature, &FeatureOptions))| {
        let count = match &settings.knots {
            Some(Knots::At(knots)) => {
                return Some(Grid::new(
                    index,
                    feature,
                    knots.iter().map(|&knot| knot as f32).collect(),
                ));
            }
            _ if dataset.is_constant(rows, index) => {
                return None;
            }
            _ if feature.categories.is_some() => return Some(Grid::new(index, feature, vec![])),
            Some(Knots::Count(count)) => *count,
            None => options.knots.unwrap_or(KNOTS),
        };
        let knots = Sorted::new(dataset.column(rows, index), &feature.special)
            .knots(count, |example| labels[example].weight);
        // A column may say something only by being missing or special; a curve still has two knots.
        let knots = match knots[..] {
            [] => vec![0.0, 1.0],
            [only] if only > 0.0 => vec![only * (1.0 - f32::EPSILON), only],
            [only] => vec![only, only * (1.0 - f32::EPSILON) + 1e-30],
            _ => knots,
        };
        Some(Grid::new(index, feature, knots))
    };
    let grids: Vec<Grid> = features.par_iter().zip(settings).enumerate().filter_map(grid).collect();
    ensure!(
        !grids.is_empty(),
        "no feature varies among the {} rows, so there is nothing to learn",
        rows.len()
    );
    Ok(grids)
}

pub fn blueprint(
    mut blank: Spec,
    sample: &Sample,
    settings: &[FeatureOptions],
    options: &Options,
) -> Blueprint {
    let objective = sample.objective;
    blank.bias = objective.units.centre;
    blank.interpolation = options.interpolation.unwrap_or_default();
    blank.output.link = objective.loss.link();
    blank.output.calibrator =
        options.output_knots.map(|knots| identity(knots, objective, &sample.labels));
    Blueprint {
        blank,
        grids: sample.positions.grids.clone(),
        axis_sizes: settings
            .iter()
            .map(|each| each.axis_size.or(options.axis_size).unwrap_or(2))
            .collect(),
        sharing: options.calibrators.unwrap_or_default(),
    }
}

/// An output calibrator that changes nothing yet, over the range that scores are likely to take.
fn identity(knots: usize, objective: Objective, labels: &[Label]) -> Curve {
    let (low, high) = match objective.loss {
        Loss::Logistic | Loss::Poisson | Loss::Ranking => (-8.0, 8.0),
        _ => labels.iter().fold((-1.0, 1.0), |(low, high), label| {
            (label.target.min(low), label.target.max(high))
        }),
    };
    let at = |knot| objective.units.restore(low + (high - low) * knot as f32 / (knots - 1) as f32);
    let inputs: Vec<f64> = (0..knots).map(at).collect();
    Curve { outputs: inputs.clone(), inputs }
}

/// Adds knots on both sides of each jump that the residuals show, unless the user has set the
/// knots. Returns the lower knot of each jump, by feature.
pub fn add_jumps(
    blueprint: &mut Blueprint,
    dataset: &Dataset,
    rows: &[u32],
    residuals: &[(f32, f32)],
    is_free: impl Fn(usize) -> bool + Sync,
) -> Vec<Vec<f32>> {
    const _: () = assert!(KNOTS + 4 * MOST_JUMPS <= limits::KNOTS);
    let features = &blueprint.blank.features;
    let add = |grid: &mut Grid| {
        if grid.knots.len() <= 2 || !is_free(grid.feature) {
            return (grid.feature, vec![]);
        }
        let sorted =
            Sorted::new(dataset.column(rows, grid.feature), &features[grid.feature].special);
        let jumps = sorted.jumps(residuals);
        grid.knots.extend(jumps.as_flattened());
        grid.knots.sort_by(f32::total_cmp);
        grid.knots.dedup();
        (grid.feature, jumps.iter().map(|jump| jump[0]).collect())
    };
    let mut jumps = vec![Vec::new(); features.len()];
    for (feature, found) in blueprint.grids.par_iter_mut().map(add).collect::<Vec<_>>() {
        jumps[feature] = found;
    }
    jumps
}

/// Chooses the lattices, and fits the model. `add_jumps` refines the knots from residuals.
pub fn train(
    problem: &mut Problem,
    mut blueprint: Blueprint,
    add_jumps: impl FnOnce(&mut Blueprint, &mut Problem, &[(f32, f32)]),
    random: &mut Random,
) -> Result<Fitted> {
    let options = problem.options;
    problem.progress.update("planning", 0.0);
    let residuals = structure::probe(problem, &blueprint, random)?;
    let mut fitted =
        if options.structure.unwrap_or_default() == Structure::Auto && options.lattice.is_empty() {
            let mut passes = structure::screen(problem, &residuals, random).into_iter();
            let Blueprint { grids, blank, .. } = &mut blueprint;
            let named = blank.constraints.iter().flat_map(Constraint::features);
            let named: Vec<usize> =
                named.map(|name| feature_index(&blank.features, name)).try_collect()?;
            grids.retain(|grid| passes.next() == Some(true) || named.contains(&grid.feature));
            if let Some(axes) = options.axes {
                blueprint.check_request(options.lattices.unwrap_or(1), axes)?;
            }
            add_jumps(&mut blueprint, problem, &residuals);
            auto::train(problem, &blueprint, &residuals, random)?
        } else {
            structure::train_fixed(problem, &blueprint, random)?
        };
    fill_unseen(&mut fitted.spec, problem);
    Ok(fitted)
}

/// Gives `missing` and special values that no row had their calibrator's mean output. As a lattice
/// is linear along each axis of a cell, such a row scores about the mean over the feature's values.
fn fill_unseen(spec: &mut Spec, problem: &Problem) {
    let positions = problem.sample.positions.for_model(spec);
    for (column, grid) in positions.grids.iter().enumerate() {
        let weights = problem.rows.iter().map(|&row| problem.sample.labels[row as usize].weight);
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

/// Each numeric feature's median and each categorical one's mode.
pub fn reference(dataset: &Dataset, rows: &[u32], features: &[Feature]) -> Vec<Option<f64>> {
    let typical = |(index, feature): (usize, &Feature)| {
        let is_ordinary =
            |value: &f32| value.is_finite() && !feature.special.contains(&f64::from(*value));
        let sorted = dataset.column(rows, index).filter(is_ordinary).sorted_by(f32::total_cmp);
        let sorted = sorted.as_slice();
        match feature.categories {
            Some(_) => sorted.chunk_by(|a, b| a == b).max_by_key(|run| run.len()).map(|run| run[0]),
            None => sorted.get(sorted.len() / 2).copied(),
        }
    };
    features.iter().enumerate().map(typical).map(|value| value.map(f64::from)).collect()
}
