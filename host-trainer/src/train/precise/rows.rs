//! The rows of a problem as the solver takes them, split into fitted and held-out ones.

use foldhash::HashSet;
use itertools::Itertools;

use super::inputs::Input;
use crate::Result;
use crate::error::{ensure, invalid};
use crate::model::{Feature, Interval, MaxError};
use crate::train::engine::FitGrid;
use crate::train::job::Job;
use crate::train::problem::{Fold, HeldOut, Problem};
use crate::train::solver::{Goal, Points};
use crate::wording::brief_limit;

pub struct Division {
    /// Those that the final model is fitted to.
    pub all: Points,
    pub fitted: Points,
    pub held_out: Points,
    /// The examples of the problem's sample that are held out. If there are none, `held_out` has
    /// the fitted rows.
    pub examples: Vec<u32>,
}

impl Division {
    /// Under a tolerance, these are all the rows of a large table, and each one's error counts in
    /// units of what it allows.
    pub fn new(problem: &Problem) -> Result<Self> {
        let (split, Job { dataset, model, options, .. }) = (problem.split, problem.split.job);
        let (width, sampled) = (model.features.len(), split.sampled.len());
        let (validation, validation_rows) = &split.validation;
        let mut sample = Points::of(dataset, &split.sampled, width).join(&Points::of(
            validation,
            validation_rows,
            width,
        ));
        if let Some(tolerance) = options.tolerance() {
            sample = sample.join(&Points::of(dataset, &split.rows[sampled..], width));
            measure_in(&mut sample, tolerance, &split.job.task.target)?;
        }
        let select =
            |rows: &mut dyn Iterator<Item = usize>| sample.select(rows.map(|row| (row, 1.0)));
        let validation = sampled..sampled + validation_rows.len();
        let mut examples = problem.folds.first().map_or(Vec::new(), |fold| fold.held_out.clone());
        let without = |examples: &mut dyn Iterator<Item = &u32>| {
            let examples: HashSet<usize> = examples.map(|&row| row as usize).collect();
            select(&mut (0..sample.len()).filter(|row| !examples.contains(row)))
        };
        if split.job.validation.is_none() {
            // No model could know a category or a corner that it has never seen.
            let known = Known::new(&model.features, &without(&mut examples.iter()));
            examples.retain(|&row| known.covers(sample.row(row as usize)));
        }
        let fitted = without(&mut examples.iter());
        let all =
            without(&mut examples.iter().filter(|&&row| validation.contains(&(row as usize))));
        let held_out = select(&mut examples.iter().map(|&row| row as usize));
        Ok(Self {
            held_out: if examples.is_empty() { fitted.clone() } else { held_out },
            all,
            fitted,
            examples,
        })
    }
}

/// Refuses a tolerance if a held-out example's error is more than so many times what it allows.
pub fn check_spacing<'a>(
    problem: &Problem,
    errors: impl Iterator<Item = (u32, (&'a Goal, &'a f64))>,
    factor: f64,
) -> Result<()> {
    let misses = errors.map(|(example, (goal, error))| (example, error.abs(), goal.unit));
    let worst = misses.filter(|miss| miss.1 > factor).max_by(|a, b| a.1.total_cmp(&b.1));
    let Some((example, error, unit)) = worst else { return Ok(()) };
    let row = problem.split.sampled.iter().chain(&problem.split.validation.1).nth(example as usize);
    Err(invalid!(
        "`max-error` may be met on the rows, but not between them: while row {} was held out, \
         the best model missed it by {}; add rows near it, or allow a larger error",
        row.map_or(0, |row| row + 1),
        brief_limit(error * unit)
    ))
}

/// The scores that have these errors on some examples.
pub fn scored(
    problem: &Problem,
    examples: &[u32],
    points: &Points,
    errors: &[f64],
) -> Option<HeldOut> {
    let units = problem.sample.objective.units;
    let scores = points
        .goals
        .iter()
        .zip(errors)
        .map(|(goal, error)| units.standardise(goal.target + error * goal.unit));
    let fold = Fold { fitted: Vec::new(), held_out: examples.to_vec() };
    (!examples.is_empty()).then(|| problem.judge(&[fold], scores.collect()))
}

/// Each feature that varies, with the knots that the first grids say it must have.
pub fn inputs(problem: &Problem, points: &Points) -> Vec<Input> {
    let input = |grid: &FitGrid| {
        let jumps = &problem.jumps[grid.feature];
        let segments =
            grid.knots.iter().copied().tuple_windows().filter(|(low, _)| jumps.contains(low));
        let ends = grid.knots.first().into_iter().chain(grid.knots.last()).copied();
        let fixed = segments.flat_map(<[f32; 2]>::from).chain(ends).map_into().collect();
        Input::new(problem.split.job, grid.feature, points, fixed)
    };
    problem.sample.positions.grids.iter().map(input).collect()
}

fn measure_in(points: &mut Points, tolerance: MaxError, name: &str) -> Result<()> {
    let targets = Interval::around(points.goals.iter().map(|goal| goal.target));
    ensure!(
        matches!(tolerance, MaxError::Absolute(_)) || targets.low * targets.high > 0.0,
        "`max-error` is a share of the target, so `{name}` must keep clear of zero, but it runs \
         from {} to {}; give the error in its own units",
        targets.low as f32,
        targets.high as f32
    );
    for goal in &mut points.goals {
        (goal.unit, goal.weight) = (tolerance.allowed(goal.target), 1.0);
    }
    Ok(())
}

/// For each feature, the span of its ordinary numbers, and its other values.
struct Known<'a>(Vec<(&'a Feature, Interval, HashSet<u32>)>);

impl<'a> Known<'a> {
    fn new(features: &'a [Feature], points: &Points) -> Self {
        let known = features.iter().enumerate().map(|(index, feature)| {
            let is_ordered =
                |&value: &f32| feature.categories.is_none() && feature.is_ordinary(value.into());
            let (ordered, others): (Vec<_>, Vec<_>) = points.column(index).partition(is_ordered);
            (
                feature,
                Interval::around(ordered.into_iter().map_into()),
                others.into_iter().map(f32::to_bits).collect(),
            )
        });
        Self(known.collect())
    }

    fn covers(&self, row: &[f32]) -> bool {
        self.0.iter().zip(row).all(|((feature, span, others), &value)| {
            others.contains(&value.to_bits())
                || (feature.is_ordinary(value.into()) && span.including(value.into()) == *span)
        })
    }
}
