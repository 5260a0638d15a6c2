//! Makes a model smaller, by removing whatever costs the least accuracy per byte.

mod knots;
mod terms;

use itertools::Itertools;

use super::engine::{self, Examples, Outputs, Positions, Sample, Settings};
use super::options::Options;
use super::problem::Problem;
use super::random::Random;
use super::range;
use crate::cost::{Rounded, joint_bytes};
use crate::model::{Joint, Precision};
use crate::{Result, enforce};
use knots::{Bearing, KnotCuts};
use terms::TermCuts;

/// Some rows to measure a removal from one output on, drawn by how much its scores matter to the loss.
pub struct Yardstick {
    sample: Sample,
    /// How much that output matters, as a share of all.
    weight: f64,
}

pub fn yardsticks(
    model: &dyn Outputs,
    examples: Examples,
    rows: &[u32],
    random: &mut Random,
) -> Vec<Yardstick> {
    const ROWS: usize = 4096;
    let (objective, outputs) = (examples.objective, model.specs().len());
    let pool: Vec<u32> = (0..8 * ROWS).map(|_| rows[random.below(rows.len())]).collect();
    let outcomes_of =
        |rows: &[u32]| rows.iter().map(|&row| examples.outcomes[row as usize]).collect_vec();
    let scores = engine::predict(model, examples, &pool);
    let residuals = objective.weighted_derivatives(&scores, &outcomes_of(&pool));
    let count = ROWS >> (outputs.ilog2() / 2);
    let yardstick = |output: usize| {
        let mut total = 0.0;
        let running = |residual: &(f32, f32)| {
            total += f64::from(residual.1) + 1e-12;
            total
        };
        // Rows are drawn in proportion to their curvature, so that a rare class is well seen.
        let totals = residuals[output..].iter().step_by(outputs).map(running).collect_vec();
        let pick =
            |index| pool[totals.partition_point(|&sum| sum < total * index as f64 / count as f64)];
        let rows = (0..count).map(pick).collect_vec();
        let cells =
            rows.iter().flat_map(|&row| examples.positions.row(row as usize)).copied().collect();
        let positions = Positions { grids: examples.positions.grids.clone(), cells };
        Yardstick { sample: Sample::new(positions, outcomes_of(&rows), objective), weight: total }
    };
    let mut all = (0..outputs).map(yardstick).collect_vec();
    let total: f64 = all.iter().map(|each| each.weight).sum();
    all.iter_mut().for_each(|each| each.weight /= total);
    all
}

/// The size of the file that `max_bytes` limits.
pub fn stripped_bytes(model: &dyn Outputs, options: &Options) -> Result<usize> {
    let (mut specs, precision) =
        (model.specs().to_vec(), options.precision.unwrap_or(Precision::Bits16));
    specs.iter_mut().try_for_each(|spec| range::complete(spec, options))?;
    if let [only] = &specs[..] {
        return Ok(Rounded::new(only, precision)?.stripped_bytes());
    }
    for spec in specs.iter_mut().filter(|_| options.reference) {
        spec.reference = Some(vec![None; spec.features.len()]);
    }
    joint_bytes(&Joint::classes((0..specs.len()).map(|class| class.to_string()), specs), precision)
}

/// Removes terms and knots until the file has at most `goal` bytes, or nothing more can go.
/// Says whether it is any smaller.
pub fn shrink(
    model: &mut dyn Outputs,
    yardsticks: &[Yardstick],
    goal: usize,
    options: &Options,
) -> Result<bool> {
    let first = stripped_bytes(model, options)?;
    let mut bytes = first;
    let mut patience = 8;
    while bytes > goal && patience > 0 {
        cut(model, yardsticks, bytes - goal, options);
        model.specs_mut().iter_mut().try_for_each(enforce::restrict)?;
        let smaller = stripped_bytes(model, options)?;
        // Padding can swallow a saving, and a constraint can put back what was cut.
        patience = if smaller < bytes { 8 } else { patience - 1 };
        bytes = smaller;
    }
    Ok(bytes < first)
}

fn cut(model: &mut dyn Outputs, yardsticks: &[Yardstick], bytes: usize, options: &Options) {
    let value_bytes = usize::from(u8::from(options.precision.unwrap_or(Precision::Bits16)) / 8);
    let (mut terms, mut bearings) = (Vec::new(), Vec::new());
    for (spec, Yardstick { sample, weight }) in model.specs().iter().zip(yardsticks) {
        let positions = &*sample.positions.for_model(spec);
        let examples = Examples { positions, ..sample.examples() };
        let anatomy = engine::dissect(spec, examples, &sample.all_rows());
        terms.push(TermCuts::new(spec, &anatomy, *weight, bearings.len(), value_bytes));
        bearings.extend(Bearing::of_each(spec, positions, &anatomy.leverage, *weight));
    }
    let grids = &yardsticks[0].sample.positions.for_model(model).grids;
    let mut knots = KnotCuts::new(model, grids, bearings, value_bytes, options);
    let mut saved = 0;
    while saved < bytes {
        let cuts = terms.iter_mut().filter_map(|own| Some((own.cheapest(&knots)?, own)));
        saved += match (cuts.min_by(|a, b| a.0.price().total_cmp(&b.0.price())), knots.cheapest()) {
            (Some((term, own)), knot) if knot.is_none_or(|knot| term.price() <= knot.price()) => {
                own.remove(term.index, &mut knots);
                term.bytes
            }
            (_, Some(knot)) => {
                knots.remove(knot.index);
                knot.bytes
            }
            _ => break,
        };
    }
    let kept = knots.kept();
    knots::apply(model.specs_mut(), &kept);
    model.specs_mut().iter_mut().zip(&terms).for_each(|(spec, own)| own.apply(spec));
}

/// Something that could be removed.
#[derive(Clone, Copy)]
struct Cut {
    index: usize,
    /// The mean squared change of the score.
    harm: f64,
    bytes: usize,
}

impl Cut {
    fn price(self) -> f64 {
        self.harm / self.bytes as f64
    }

    fn cheapest(cuts: impl Iterator<Item = Self>) -> Option<Self> {
        cuts.min_by(|a, b| a.price().total_cmp(&b.price()))
    }
}

/// Shrinks and refits in rounds until the model meets any budget. Returns the share by which that
/// raised the training loss.
pub fn to_budget(model: &mut dyn Outputs, problem: &Problem, settings: &Settings) -> Result<f64> {
    let Some(budget) = problem.options.max_bytes else { return Ok(0.0) };
    let (examples, rows) = (problem.sample.examples(), &problem.rows);
    let mut random = Random::new(settings.seed);
    let judged = examples.objective.examples(rows, examples.outcomes, &mut random);
    let outcomes = problem.sample.outcomes_of(&judged);
    let objective = examples.objective;
    let loss = |model: &dyn Outputs| {
        objective.mean_loss(&engine::predict(model, examples, &judged), &outcomes)
    };
    let first_loss = loss(model);
    let typical = objective.typical_loss(&engine::predict(model, examples, &judged), &outcomes);
    let yardsticks = yardsticks(model, examples, rows, &mut random);
    let settings = Settings { steps: settings.steps / 2, ..*settings };
    loop {
        let bytes = stripped_bytes(model, problem.options)?;
        if bytes <= budget
            || !shrink(model, &yardsticks, budget.max(bytes / 4 * 3), problem.options)?
        {
            return Ok(objective.share(loss(model) - first_loss, typical).max(0.0));
        }
        engine::fit(model, examples, rows, &settings)?;
    }
}
