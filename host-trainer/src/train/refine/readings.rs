//! A refit as the solver takes it: the rows, what their errors cost, and what may change.

use itertools::Itertools;

use super::cells::held_calibrators;
use super::roughness::Roughness;
use crate::model::{Loss, Places, Spec};
use crate::train::job::Job;
use crate::train::problem::Problem;
use crate::train::solver::{self, Goal, Norm, Points, Settings};

/// About so many held-out rows judge a refit.
pub const JUDGING_ROWS: usize = 2000;

pub struct Readings<'a> {
    pub problem: &'a Problem<'a>,
    pub start: &'a Spec,
    /// Every row that is fitted, with the sample first.
    pub points: Points,
    /// About the deviation of the targets, or the start's error if that is more.
    pub scale: f64,
    /// Whether each parameter stays as it is whatever the rows say.
    pub held: Vec<bool>,
    /// That of a change in the others.
    pub roughness: Roughness,
}

impl<'a> Readings<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        let (Job { model: start, options, dataset, .. }, rows) =
            (problem.split.job, &problem.split.rows);
        let scale = problem.sample.objective.units.scale;
        let mut points = Points::of(dataset, rows, start.features.len());
        if let Some(limit) = options.tolerance() {
            let unit = |goal: &Goal| limit.allowed(goal.target).max(1e-9 * scale);
            points.goals.iter_mut().for_each(|goal| goal.unit = unit(goal));
        }
        let roughness = Roughness::new(start, &held_calibrators(start, options), scale);
        Self { problem, start, points, scale, held: held(problem), roughness }
    }

    /// Some rows of the sample.
    pub fn select(&self, rows: &[u32]) -> Points {
        self.points.select(rows.iter().map(|&row| (row as usize, 1.0)))
    }

    /// The loss, for a model that has these errors.
    pub fn norm(&self, errors: &[f64]) -> Norm {
        let Loss::Huber { delta } = self.problem.split.job.task.loss else { return Norm::Squares };
        let sizes = errors.iter().map(|error| error.abs()).sorted_by(f64::total_cmp);
        let median = sizes.as_slice()[errors.len() / 2];
        Norm::Huber(delta.unwrap_or((2.0 * median).max(1e-6 * self.scale)))
    }

    /// How many fits it takes to tell the wild rows from the start's own errors.
    pub fn rounds(&self) -> usize {
        if self.problem.sample.objective.is_robust() { 3 } else { 1 }
    }

    /// The weight of each row's squared error in the target's units, relative to a typical row's.
    /// A wild row weighs so little that it adds no more to the noise than one at the loss's turn.
    pub fn weights(&self, points: &Points, errors: &[f64]) -> Vec<f64> {
        let (norm, bounds) = (self.norm(errors), self.start.allowed_scores());
        let typical = points.sensitivity() * points.weight() / points.len() as f64;
        let weight = |(goal, &error): (&Goal, &f64)| {
            let is_cut = goal.is_cut(error, bounds);
            let share = if is_cut { 0.0 } else { norm.derivatives(error).1 / goal.unit };
            goal.weight * share * share / typical
        };
        points.goals.iter().zip(errors).map(weight).collect()
    }

    pub fn settings(&self) -> Settings<'_> {
        Settings {
            norm: Norm::Squares,
            spread: 4.0 * self.scale,
            penalties: &[],
            held: &self.held,
            sliding: &[],
            steps: 25,
            patience: 1e-4,
            progress: self.problem.progress,
        }
    }
}

/// The bias, which would move every cell, and the held calibrators.
fn held(problem: &Problem) -> Vec<bool> {
    let start = &problem.split.job.model;
    let places = Places::new(start);
    let mut held = vec![false; places.bias];
    for index in held_calibrators(start, problem.options) {
        held[places.calibrators[index]..][..start.calibrators[index].all_outputs().count()]
            .fill(true);
    }
    held.push(true);
    held
}

/// About the multiplications that it takes to factor the solver's matrix, and its depth.
pub fn matrix_cost(problem: &Problem) -> (f64, f64) {
    let unknowns = held(problem).iter().filter(|&&is_held| !is_held).count();
    let depth = solver::depth(&problem.split.job.model, unknowns);
    (unknowns as f64 * depth * depth / 2.0, depth)
}
