//! Makes a model smaller and quicker, by removing whatever costs the least accuracy for what it saves.

mod curves;
mod goal;
mod knots;
mod tariff;
mod terms;
mod yardstick;

use super::budget::Cost;
use super::engine::{self, Examples, Outputs, Settings};
use super::job::Job;
use super::options::Options;
use super::problem::Problem;
use super::random::Random;
use crate::model::Precision;
use crate::{Result, enforce};
use curves::{CurveCuts, Freedom, Swap};
pub use goal::Goal;
use knots::KnotCuts;
use tariff::Tariff;
use terms::TermCuts;
pub use yardstick::{Yardstick, yardsticks};

/// Cuts a model of this cost until it meets the goal, or nothing more can go. Says whether it
/// is any cheaper.
pub fn shrink(
    model: &mut dyn Outputs,
    cost: Cost,
    Goal { rates, worth: goal, enough, least_axes }: Goal,
    yardsticks: &[Yardstick],
    job: &Job,
) -> Result<bool> {
    // Padding can swallow a saving, and a constraint can put back what was cut.
    const PATIENCE: usize = 8;
    let options = job.options;
    let precision = options.precision.unwrap_or(Precision::Bits16);
    let tariff = Tariff::new(rates, precision, model.specs()[0].interpolation);
    // Only a limit on instructions overrules the axes that the user has chosen.
    let are_axes_open =
        options.max_instructions.is_some() || (options.is_auto() && options.axes.is_none());
    let freedom = Freedom {
        least_axes: if are_axes_open { least_axes } else { usize::MAX },
        shares: options.calibrators.is_none(),
    };
    // The tariff knows instructions only roughly, so a limit on them is approached in halves.
    let stride = if options.max_instructions.is_some() { 0.5 } else { 1.0 };
    let first = rates.worth(cost);
    let (mut worth, mut patience) = (first, PATIENCE);
    while worth > goal && patience > 0 {
        cut(model, stride * (worth - goal), worth - enough, tariff, freedom, yardsticks, options);
        model.specs_mut().iter_mut().try_for_each(enforce::restrict)?;
        let lower = rates.worth(Cost::of(model, job)?);
        patience = if lower < worth { PATIENCE } else { patience - 1 };
        worth = lower;
    }
    Ok(worth < first)
}

/// Makes the cheapest cuts, until they seem to be worth what is `wanted` now, of all that is `needed`.
fn cut(
    model: &mut dyn Outputs,
    wanted: f64,
    needed: f64,
    tariff: Tariff,
    freedom: Freedom,
    yardsticks: &[Yardstick],
    options: &Options,
) {
    let (mut outputs, mut leverage) = (Vec::new(), Vec::new());
    for (spec, Yardstick { sample, weight }) in model.specs().iter().zip(yardsticks) {
        let positions = &*sample.positions.for_model(spec);
        let examples = Examples { positions, ..sample.examples() };
        let mut anatomy = engine::dissect(spec, examples, &sample.all_rows());
        anatomy.leverage.iter_mut().flatten().for_each(|each| *each *= weight);
        let terms = TermCuts::new(spec, &anatomy, *weight, leverage.len(), tariff);
        outputs.push((terms, CurveCuts::new(spec, &anatomy.leverage, freedom)));
        leverage.extend(anatomy.leverage);
    }
    let grids = &yardsticks[0].sample.positions.for_model(model).grids;
    let mut knots = KnotCuts::new(model, grids, leverage, tariff, options);
    let mut saved = 0.0;
    while saved < wanted {
        let needed = needed - saved;
        let own = outputs.iter().enumerate().flat_map(|(output, (terms, curves))| {
            let term =
                terms.cheapest(&knots, needed).map(|cut| cut.map(|it| Part::Term(output, it)));
            let curve = curves
                .cheapest(terms, &knots, needed)
                .map(|cut| cut.map(|it| Part::Curve(output, it)));
            [term, curve]
        });
        let knot = knots.cheapest(needed).map(|cut| cut.map(Part::Knot));
        let Some(Cut { part, worth, .. }) = Cut::cheapest(needed, own.chain([knot]).flatten())
        else {
            break;
        };
        match part {
            Part::Term(output, term) => outputs[output].0.remove(term, &mut knots),
            Part::Curve(output, curve) => {
                let (terms, curves) = &mut outputs[output];
                curves.remove(curve, terms, &mut knots);
            }
            Part::Knot(grid) => knots.remove(grid),
        }
        saved += worth;
    }
    let kept = knots.kept();
    let outputs: Vec<_> =
        outputs.into_iter().map(|(terms, curves)| (terms, curves.finish())).collect();
    knots::apply(model.specs_mut(), &kept);
    for (spec, (terms, gone)) in model.specs_mut().iter_mut().zip(outputs) {
        curves::apply(spec, &gone);
        terms.apply(spec);
    }
}

/// A part of any kind, after its output's index if it has one.
enum Part {
    Term(usize, usize),
    Curve(usize, Swap),
    Knot(usize),
}

/// Something that could be removed.
struct Cut<T> {
    part: T,
    /// The mean squared change of the score.
    harm: f64,
    /// What it saves.
    worth: f64,
}

impl<T> Cut<T> {
    fn map<U>(self, wrap: impl FnOnce(T) -> U) -> Cut<U> {
        Cut { part: wrap(self.part), harm: self.harm, worth: self.worth }
    }

    /// A large cut gets no credit for what it saves beyond the need.
    fn cheapest(needed: f64, cuts: impl Iterator<Item = Self>) -> Option<Self> {
        let price = |cut: &Self| cut.harm / cut.worth.min(needed);
        cuts.min_by(|a, b| price(a).total_cmp(&price(b)))
    }
}

/// Shrinks and refits in rounds until the model meets any budget. Returns the share by which that
/// raised the training loss.
pub fn to_budget(model: &mut dyn Outputs, problem: &Problem, settings: &Settings) -> Result<f64> {
    const KEPT_PER_ROUND: f64 = 0.75;
    let (job, budget) = (problem.split.job, problem.options.budget());
    if !budget.is_set() {
        return Ok(0.0);
    }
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
    let mut cost = Cost::of(model, job)?;
    while let Some(goal) = Goal::towards(budget, cost, KEPT_PER_ROUND)
        && shrink(model, cost, goal, &yardsticks, job)?
    {
        engine::fit(model, examples, rows, &settings)?;
        cost = Cost::of(model, job)?;
    }
    Ok(objective.share(loss(model) - first_loss, typical).max(0.0))
}
