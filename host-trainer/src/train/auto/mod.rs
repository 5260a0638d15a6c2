//! The default way to train: a large, noisy teacher, and a small student that copies it.
//!
//! The teacher brings the accuracy of an ensemble. The student is exactly monotone, and can be
//! fitted on as many rows as the teacher cares to label.

mod student;
mod synthetic;
mod teacher;
mod trees;

use super::Fitted;
use super::problem::Problem;
use super::random::Random;
use super::structure::{Blueprint, Interactions};
use crate::Result;
use crate::spec::Spec;
use teacher::Teacher;

const AXES: usize = 6;

/// Draws lattices on the features that interact.
struct Planner<'a> {
    problem: &'a Problem<'a>,
    blueprint: &'a Blueprint,
    interactions: Interactions,
}

impl Planner<'_> {
    fn grow(&self, spec: Spec, lattices: usize, axes: usize, random: &mut Random) -> Result<Spec> {
        let mut groups = self.interactions.draw(lattices, axes, random);
        if self.problem.options.axes.is_none() {
            // Longer axes take the place of the last ones.
            for group in &mut groups {
                while group.len() > 2
                    && self.blueprint.sizes(group).iter().product::<usize>() > 4 << axes
                {
                    group.pop();
                }
            }
        }
        self.blueprint.add_lattices(spec, &groups, random)
    }
}

fn debug_loss(
    problem: &Problem,
    predict: impl Fn(super::engine::Examples, &[u32]) -> Vec<f32>,
) -> f64 {
    let rows: Vec<u32> = (problem.rows.len() as u32..problem.sample.labels.len() as u32).collect();
    let loss = problem
        .sample
        .objective
        .mean_loss(&predict(problem.sample.examples(), &rows), &problem.sample.labels_of(&rows));
    if problem.sample.objective.loss == super::Loss::Squared {
        (2.0 * loss).sqrt() * problem.sample.objective.units.scale
    } else {
        loss
    }
}

pub fn train(
    problem: &Problem,
    blueprint: &Blueprint,
    residuals: &[(f32, f32)],
    random: &mut Random,
) -> Result<Fitted> {
    let planner = Planner {
        problem,
        blueprint,
        interactions: Interactions::measure(&problem.sample, residuals),
    };
    let start = std::time::Instant::now();
    let teacher = Teacher::train(&planner, random)?;
    if super::knob::knob("LOG", 0.0) > 0.0 {
        eprintln!(
            "teacher {} {:.2}",
            debug_loss(problem, |e, r| teacher.predict(e, r)),
            start.elapsed().as_secs_f64()
        );
        if super::knob::knob("STOP", 0.0) > 0.0 {
            std::process::exit(0);
        }
    }
    if let Ok(list) = std::env::var("VARIANTS") {
        for v in list.split(';') {
            *super::knob::VARIANT.write().unwrap() = v.to_owned();
            let t = std::time::Instant::now();
            let s = student::train(&planner, &teacher, &mut random.clone())?;
            eprintln!("variant {} {} {}", debug_loss(problem, |e, r| super::engine::predict(&s.spec, e, r)), s.bytes, t.elapsed().as_secs_f64());
        }
        std::process::exit(0);
    }
    let student = student::train(&planner, &teacher, random)?;
    Ok(Fitted {
        spec: student.spec,
        level: teacher.level,
        choices: format!("copied from a teacher of {}", teacher.description),
        held_out: teacher.held_out,
        excess: student.excess,
    })
}
