//! The default way to train: a large, noisy teacher, and a small student that copies it.
//!
//! The teacher brings the accuracy of an ensemble. The student is exactly monotone, and can be
//! fitted on as many rows as the teacher cares to label.

mod network;
mod prices;
mod rivals;
mod sparse;
mod student;
mod synthetic;
mod teacher;
mod trees;

use itertools::Itertools;

use super::blueprint::{Blueprint, Group};
use super::loss::Residual;
use super::probe::{self, Interactions};
use super::problem::{Fitted, Problem};
use super::random::Random;
use crate::Result;
use crate::model::Spec;
use rivals::{Doubt, Rival};
use sparse::Terms;
use student::Student;
use teacher::Blend;

const AXES: usize = 6;
/// Past so many features, the teacher does without those that show no effect.
const WIDE: usize = 64;

/// Draws lattices on the features that interact.
struct Planner<'a> {
    problem: &'a Problem<'a>,
    blueprint: &'a Blueprint,
    /// For each output.
    interactions: Vec<Interactions>,
}

impl<'a> Planner<'a> {
    fn new(problem: &'a Problem, blueprint: &'a Blueprint, residuals: &[Vec<Residual>]) -> Self {
        let measure = |own: &Vec<Residual>| Interactions::measure(&problem.sample, own);
        Self { problem, blueprint, interactions: residuals.iter().map(measure).collect() }
    }

    /// How many times less work each output gets than a lone one, so that many classes stay affordable.
    fn crowding(&self) -> f32 {
        const FEW_CLASSES: f32 = 4.0;
        (self.problem.outputs() as f32 / FEW_CLASSES).max(1.0).sqrt()
    }

    /// Each output's part of what would be so many lattices for a lone one.
    fn share(&self, lattices: usize) -> usize {
        (lattices as f32 / self.crowding()).ceil() as usize
    }

    /// An untrained model of a curve for each feature, and so many lattices for each output.
    fn grow(
        &self,
        blueprint: &Blueprint,
        lattices: usize,
        axes: usize,
        random: &mut Random,
    ) -> Result<Vec<Spec>> {
        // With one feature, lattices add no shape, but a few help a fit to reach a steep curve.
        let is_single = self.blueprint.grids.len() == 1 && self.problem.options.lattices.is_none();
        let lattices = if is_single { lattices.min(8) } else { lattices };
        let mut groups: Vec<Vec<Group>> =
            self.interactions.iter().map(|own| own.draw(lattices, axes, random)).collect();
        if self.problem.options.axes.is_none() {
            // Longer axes take the place of the last ones.
            for group in groups.iter_mut().flatten() {
                while group.len() > 2 && !self.blueprint.is_small(group, axes) {
                    group.pop();
                }
            }
        }
        blueprint.add_own_lattices(blueprint.additive(), &groups, random)
    }
}

pub fn train(
    problem: &Problem,
    blueprint: &Blueprint,
    residuals: &[Vec<Residual>],
    random: &mut Random,
) -> Result<Fitted<Vec<Spec>>> {
    if let Some(axes) = problem.options.axes {
        blueprint.check_request(problem.options.lattices.unwrap_or(1), axes)?;
    }
    let narrowed = narrow(problem, blueprint, residuals, random)?;
    let planner = match &narrowed {
        Some((problem, blueprint)) => Planner::new(problem, blueprint, residuals),
        None => Planner::new(problem, blueprint, residuals),
    };
    let blend = Blend::choose(&planner, random)?;

    let doubt = if problem.split.has_more_to_learn() {
        Doubt::ForTeacher
    } else if narrowed.is_some() {
        Doubt::ForRival
    } else {
        Doubt::None
    };
    let seed = random.clone().seed();
    let challenge = |teacher| Rival::best(problem, blueprint, teacher, doubt, seed).transpose();
    let rival = blend.held_out.as_ref().and_then(challenge).transpose()?;
    let rival_within =
        |lag| rival.as_ref().map_or(Ok(None), |rival| rival.finish_within(lag, problem, blueprint));
    if let Some(fitted) = rival_within(0.0)? {
        return Ok(fitted);
    }

    let Student { spec, excess, .. } = student::train(&planner, blend.fit(&planner)?, random)?;
    if let Some(fitted) = rival_within(excess)? {
        return Ok(fitted);
    }
    let Blend { level, description, held_out, .. } = blend;
    let choices = format!("copied from a blend of {description}");
    Ok(Fitted { spec, level, choices, held_out, excess, saw_bounds: false })
}

/// For a wide table, the problem without the features that show no effect: alone, in a pair, or
/// beside all the others.
fn narrow<'a>(
    problem: &Problem<'a>,
    blueprint: &Blueprint,
    residuals: &[Vec<Residual>],
    random: &mut Random,
) -> Result<Option<(Problem<'a>, Blueprint)>> {
    let Problem { sample, rows, .. } = problem;
    if blueprint.grids.len() <= WIDE {
        return Ok(None);
    }
    let mut columns = probe::clear_columns(sample, rows, WIDE / 2, random);
    columns.extend(probe::clear_pairs(sample, residuals).as_flattened());
    columns.extend(Terms::lines(problem, blueprint, rows, random.seed())?.grown()?.columns());
    let grids = columns.into_iter().sorted().dedup().map(|at| blueprint.grids[at].clone());
    let grids = grids.collect_vec();
    Ok(Some((problem.on_grids(grids.clone()), blueprint.on_grids(grids))))
}
