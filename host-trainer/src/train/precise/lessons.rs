//! A teacher for a few rows, and the made-up rows from which a model copies it.

use itertools::{Itertools, izip};

use super::inputs::{FEW_VALUES, are_settings, distinct};
use super::rows::{self, Division};
use crate::Result;
use crate::model::{Feature, Interval};
use crate::train::problem::{HeldOut, Problem};
use crate::train::process::{self, Process, THOROUGH};
use crate::train::random::Random;
use crate::train::solver::{Goal, Points};

const MADE_UP_ROWS: usize = 12_000;
/// A made-up row lies around a real one, within the distance to the nearest of so many others.
const CANDIDATES: usize = 8;
/// Scattered rows fall short of the ends of their range, so a model reaches so many gaps further.
const GAPS_BEYOND: f64 = 3.0;
/// Leaving a row out doubles the gap around it, and so at least doubles the error there. Doubling
/// all gaps of a smooth function at least does so twice.
const GAP_FACTOR: f64 = 2.0;

pub struct Teacher {
    process: Process,
    /// Of each row, when it is left out.
    errors: Vec<f64>,
    /// The same for the held-out rows alone.
    held_out: Vec<f64>,
    pub loss: f64,
    /// The largest error to expect between the rows.
    reach: f64,
}

/// The different values of a feature, in rising order. There are none unless it can lie between them.
struct Levels(Vec<f64>);

impl Teacher {
    /// Leaving out one row at a time says nothing about a new group, and codes are not smooth.
    pub fn suits(problem: &Problem, rows: &Division) -> bool {
        rows.all.len() <= process::MOST_ROWS
            && !problem.split.job.dataset.has_groups()
            && problem.jumps.iter().all(Vec::is_empty)
    }

    pub fn fit(problem: &Problem, rows: &Division) -> Option<Self> {
        problem.progress.update("teacher", 0.0);
        let (features, goals) = (&problem.split.job.model.features, &rows.all.goals);
        let process = fit_process(features, &rows.all)?;
        let errors = process
            .held_out_errors()
            .iter()
            .zip(goals)
            .map(|(error, goal)| -error / goal.unit)
            .collect_vec();
        let error = |(&example, row, goal): (&u32, &[f32], &Goal)| {
            errors
                .get(example as usize)
                .copied()
                .unwrap_or_else(|| error_of(&process, features, row, goal))
        };
        let held_out = izip!(&rows.examples, rows.held_out.rows(), &rows.held_out.goals)
            .map(error)
            .collect_vec();

        // A row at the edge, when it is left out, lies beyond the others and not between them.
        let levels = Levels::of_each(features, &rows.all);
        let is_edge = |(&value, Levels(levels)): (&f32, &Levels)| {
            [levels.first(), levels.last()].contains(&Some(&value.into()))
        };
        let inner =
            rows.all.rows().zip(&errors).filter(|entry| !entry.0.iter().zip(&levels).any(is_edge));
        let reach = inner.fold(0.0, |reach, entry| entry.1.abs().max(reach)) / GAP_FACTOR;
        let loss = if held_out.is_empty() {
            rows.all.mean_square(&errors)
        } else {
            rows.held_out.mean_square(&held_out)
        };
        Some(Self { loss, process, errors, held_out, reach })
    }

    /// Refuses a tolerance that the rows of a grid are too far apart for. A row that is left out
    /// alone is given away by its neighbours, so every other line is left out instead.
    pub fn check_grid(problem: &Problem, rows: &Division) -> Result<()> {
        let (features, all) = (&problem.split.job.model.features, &rows.all);
        for (feature, Levels(levels)) in Levels::of_each(features, all).iter().enumerate() {
            if levels.is_empty() || 2 * levels.len() > all.len() {
                continue;
            }
            let skipped = levels[..levels.len() - 1].iter().skip(1).step_by(2).collect_vec();
            let (out, kept): (Vec<_>, Vec<_>) =
                (0..all.len()).partition(|&row| skipped.contains(&&all.row(row)[feature].into()));
            let Some(process) =
                fit_process(features, &all.select(kept.into_iter().map(|row| (row, 1.0))))
            else {
                continue;
            };
            let errors = out
                .iter()
                .map(|&row| error_of(&process, features, all.row(row), &all.goals[row]))
                .collect_vec();
            let errors =
                out.iter().zip(&errors).map(|(&row, error)| (row as u32, (&all.goals[row], error)));
            rows::check_spacing(problem, errors, GAP_FACTOR * GAP_FACTOR)?;
        }
        Ok(())
    }

    /// The other model was chosen on the held-out rows, which flatters its loss on them.
    pub fn beats(&self, other_loss: f64, has_tolerance: bool) -> bool {
        if has_tolerance { self.reach <= 1.0 } else { self.loss < 2.0 * other_loss }
    }

    /// The teacher's own loss against the true function. Exact rows leave only that between them.
    pub fn floor(&self) -> f64 {
        self.process.uncertainty().powi(2) + 0.01 * self.loss
    }

    pub fn held_out(&self, problem: &Problem, rows: &Division) -> Option<HeldOut> {
        match problem.split.job.validation {
            Some(_) => rows::scored(problem, &rows.examples, &rows.held_out, &self.held_out),
            None => rows::scored(problem, &problem.rows, &rows.all, &self.errors),
        }
    }

    /// Rows to fit and rows to hold out. Under a tolerance, the real rows keep their own targets,
    /// and the others leave room for the teacher's error.
    pub fn lessons(
        &self,
        problem: &Problem,
        rows: &Division,
        random: &mut Random,
    ) -> (Points, Points) {
        let (features, real, tolerance) =
            (&problem.split.job.model.features, &rows.all, problem.options.tolerance());
        let levels = Levels::of_each(features, real);
        let label = |row: &[f32], goal: Goal| {
            let target = self.process.predict(&plain(features, row));
            let room = |allowed: f64| allowed * (1.0 - self.reach).max(0.5);
            Goal {
                target,
                unit: tolerance
                    .map_or(1.0, |each| room(each.allowed(target).max(goal.unit / 100.0))),
                ..goal
            }
        };
        let mut make = |count: usize| {
            let mut points = Points::default();
            for _ in 0..count {
                let source = random.below(real.len());
                let row = around(real, source, features, &levels, random);
                points.goals.push(label(&row, real.goals[source]));
                points.values.extend(row);
            }
            points
        };
        let mut own = real.clone();
        if tolerance.is_none() {
            own.goals.iter_mut().zip(real.rows()).for_each(|(goal, row)| *goal = label(row, *goal));
        }
        (own.join(&make(MADE_UP_ROWS * 4 / 5)), make(MADE_UP_ROWS / 5))
    }
}

fn fit_process(features: &[Feature], points: &Points) -> Option<Process> {
    let is_categorical = features.iter().map(|feature| feature.categories.is_some()).collect_vec();
    let (targets, weights): (Vec<_>, Vec<_>) =
        points.goals.iter().map(|goal| (goal.target, goal.weight)).unzip();
    let values = points.rows().flat_map(|row| plain(features, row)).collect_vec();
    Process::fit(&values, &is_categorical, &targets, &weights, THOROUGH)
}

fn error_of(process: &Process, features: &[Feature], row: &[f32], goal: &Goal) -> f64 {
    (process.predict(&plain(features, row)) - goal.target) / goal.unit
}

/// A row in which special values are missing.
fn plain(features: &[Feature], row: &[f32]) -> Vec<f32> {
    let plain = |(feature, &value): (&Feature, &f32)| {
        if feature.is_ordinary(value.into()) { value } else { f32::NAN }
    };
    features.iter().zip(row).map(plain).collect()
}

/// A new row near a real one. It has the same categories, settings and gaps.
fn around(
    real: &Points,
    source: usize,
    features: &[Feature],
    levels: &[Levels],
    random: &mut Random,
) -> Vec<f32> {
    let own = real.row(source);
    let offsets = |other: usize| {
        izip!(own, real.row(other), features, levels).map(|(&from, &to, feature, levels)| {
            let moves =
                !levels.0.is_empty() && [from, to].iter().all(|&x| feature.is_ordinary(x.into()));
            if moves { (f64::from(to) - f64::from(from)) / levels.span().width() } else { 0.0 }
        })
    };
    let distance = |other: &usize| offsets(*other).map(|offset| offset * offset).sum::<f64>();
    let others = (0..CANDIDATES).map(|_| random.below(real.len())).collect_vec();
    let nearest = others.into_iter().min_by(|a, b| distance(a).total_cmp(&distance(b)));
    let moved =
        izip!(own, offsets(nearest.unwrap_or(source)), levels).map(|(&value, offset, levels)| {
            let step = f64::from(random.between(-1.0, 1.0)) * offset;
            if offset == 0.0 { value } else { levels.moved(value.into(), step) as f32 }
        });
    moved.collect()
}

impl Levels {
    fn of_each(features: &[Feature], points: &Points) -> Vec<Self> {
        let values =
            features.iter().enumerate().map(|(at, each)| distinct(each, points.column(at)));
        values.map(|values| Self(if are_settings(&values) { Vec::new() } else { values })).collect()
    }

    fn span(&self) -> Interval {
        Interval { low: self.0[0], high: self.0[self.0.len() - 1] }
    }

    /// A value after a step, which is a share of the span. It keeps any sign that all rows have.
    fn moved(&self, value: f64, step: f64) -> f64 {
        let (Interval { low, high }, count) = (self.span(), self.0.len());
        let beyond =
            if count > FEW_VALUES { GAPS_BEYOND * (high - low) / count as f64 } else { 0.0 };
        let least = if low >= 0.0 { (low - beyond).max(0.0) } else { low - beyond };
        let most = if high <= 0.0 { (high + beyond).min(0.0) } else { high + beyond };
        (value + step * (high - low)).clamp(least, most)
    }
}
