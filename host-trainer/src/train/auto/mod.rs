//! The default way to train: a large, noisy teacher, and a small student that copies it.
//!
//! The teacher brings the accuracy of an ensemble. The student is exactly monotone, and can be
//! fitted on as many rows as the teacher cares to label.

mod student;
mod synthetic;
mod teacher;
mod trees;

use super::blueprint::{Blueprint, Group};
use super::loss::Residual;
use super::probe::Interactions;
use super::problem::{Fitted, Problem};
use super::random::Random;
use super::structure::single_if_better;
use crate::Result;
use crate::model::{Shape, Spec};
use student::Student;
use teacher::Blend;

const AXES: usize = 6;

/// Draws lattices on the features that interact.
struct Planner<'a> {
    problem: &'a Problem<'a>,
    blueprint: &'a Blueprint,
    interactions: Interactions,
}

impl Planner<'_> {
    /// Whether one small lattice can hold all features. On a sensor's smooth response, it has far
    /// less room to follow the noise than an ensemble has.
    fn may_be_single(&self) -> bool {
        let (options, features) = (self.problem.options, self.blueprint.grids.len());
        (options.lattices, options.axes) == (None, None)
            && !self.problem.split.is_large()
            && (1..=AXES).contains(&features)
            && self.is_small(&(0..features).collect(), AXES)
    }

    /// Whether a lattice has at most four times the vertices of a cube of so many axes.
    fn is_small(&self, group: &Group, axes: usize) -> bool {
        Shape(&self.blueprint.sizes(group)).vertex_count() <= 4 << axes
    }

    fn grow(&self, spec: Spec, lattices: usize, axes: usize, random: &mut Random) -> Result<Spec> {
        // With one feature, lattices add no shape, but a few help a fit to reach a steep curve.
        let is_single = self.blueprint.grids.len() == 1 && self.problem.options.lattices.is_none();
        let lattices = if is_single { lattices.min(8) } else { lattices };
        let mut groups = self.interactions.draw(lattices, axes, random);
        if self.problem.options.axes.is_none() {
            // Longer axes take the place of the last ones.
            for group in &mut groups {
                while group.len() > 2 && !self.is_small(group, axes) {
                    group.pop();
                }
            }
        }
        self.blueprint.add_lattices(spec, &groups, random)
    }
}

pub fn train(
    problem: &Problem,
    blueprint: &Blueprint,
    residuals: &[Residual],
    random: &mut Random,
) -> Result<Fitted> {
    if let Some(axes) = problem.options.axes {
        blueprint.check_request(problem.options.lattices.unwrap_or(1), axes)?;
    }
    let planner = Planner {
        problem,
        blueprint,
        interactions: Interactions::measure(&problem.sample, residuals),
    };
    let blend = Blend::choose(&planner, random)?;
    if let Some(held_out) = blend.held_out.as_ref().filter(|_| planner.may_be_single()) {
        let judge = (problem.folds_for(teacher::JUDGING_ROWS), held_out.loss);
        if let Some(single) = single_if_better(problem, blueprint, judge, random.clone().seed())? {
            return Ok(single);
        }
    }
    let teacher = blend.fit(&planner)?;
    let Student { spec, excess, .. } = student::train(&planner, teacher, random)?;
    let Blend { level, description, held_out, .. } = blend;
    let choices = format!("copied from a blend of {description}");
    Ok(Fitted { spec, level, choices, held_out, excess })
}
