//! Refits with Adam, which takes any model and any loss.

use super::cells::held_calibrators;
use super::readings::JUDGING_ROWS;
use crate::model::edit::parameters;
use crate::model::{Interval, Loss, Spec};
use crate::train::engine::{self, Outputs, Settings};
use crate::train::job::Job;
use crate::train::options::SmoothingLevel;
use crate::train::problem::{Fitted, Problem};
use crate::train::prune;
use crate::train::random::Random;
use crate::{Result, enforce};

const PULLS: [f64; 4] = [3.0, 0.1, 30.0, 300.0];

/// Sets the loss's scales from the errors of the starting model, and tells it of that model's bounds.
pub fn adapt_loss(mut problem: Problem) -> Problem {
    let (Job { model, task, .. }, sample) = (problem.split.job, &mut problem.sample);
    let scores = engine::predict(model, sample.examples(), &problem.rows);
    if task.loss == (Loss::Huber { delta: None }) {
        sample.tune_delta(&scores);
    }
    sample.widen_units(&scores);
    // A refit does not balance its totals, which a fit that is blind to the cut would inflate.
    if matches!(task.loss, Loss::Squared | Loss::Huber { .. }) && model.output.calibrator.is_none()
    {
        let Interval { low, high } = model.allowed_scores();
        sample.objective.cut = [low, high].map(|bound| sample.objective.units.standardise(bound));
    }
    problem
}

/// Fits the sample, with each value pulled towards its start.
pub fn descend<Model: Outputs + Clone>(
    problem: &Problem,
    start: &Model,
    random: &mut Random,
) -> Result<Fitted<Model>> {
    let options = problem.options;
    let (held, seed) = (held_calibrators(start, options), random.seed());
    // Smoothing would also move the values that no row bears on.
    let level = options.smoothing.unwrap_or(SmoothingLevel::None);
    let fit = |&pull: &f64, rows: &[u32]| {
        let mut spec = start.clone();
        let settings = Settings { held: &held, ..settings(problem, level, pull, seed) };
        engine::fit(&mut spec, problem.sample.examples(), rows, &settings)?;
        Ok(spec)
    };
    let (pulls, folds) = match options.pull {
        Some(pull) => (vec![pull], &[][..]),
        None => (PULLS.to_vec(), problem.folds_for(JUDGING_ROWS)),
    };
    let (best, held_out) = problem.choose("cross-validation", &pulls, folds, fit)?;
    let mut spec = fit(&pulls[best], &problem.rows)?;
    for (spec, start) in spec.specs_mut().iter_mut().zip(start.specs()) {
        restore_untouched(spec, start.clone())?;
    }
    let choices = format!("refitted with a pull of {}", pulls[best]);
    let mut fitted = Fitted { spec, level, choices, held_out, excess: 0.0, saw_bounds: true };
    prune(problem, &mut fitted, pulls[best], seed)?;
    Ok(fitted)
}

/// Meets any budget. That no longer leaves the start's structure, so no calibrator is held.
pub fn prune(
    problem: &Problem,
    fitted: &mut Fitted<impl Outputs>,
    pull: f64,
    seed: u64,
) -> Result<()> {
    let settings = settings(problem, fitted.level, pull, seed);
    fitted.excess = prune::to_budget(&mut fitted.spec, problem, &settings)?;
    Ok(())
}

fn settings<'a>(problem: &'a Problem, level: SmoothingLevel, pull: f64, seed: u64) -> Settings<'a> {
    let base = problem.settings(level.for_continuing(), seed);
    let rates = [base.rates[0], base.rates[0] / 100.0];
    Settings { pull: pull as f32, holds_head: true, rates, ..base }
}

/// Undoes the engine's rounding to 32 bits in the entries that the fit did not move.
fn restore_untouched(spec: &mut Spec, mut start: Spec) -> Result<()> {
    (spec.bias, spec.output) = (start.bias, start.output.clone());
    for (value, first) in parameters(spec).zip(parameters(&mut start)) {
        if (*value - *first).abs() <= f64::from(f32::EPSILON) * first.abs() + 1e-12 {
            *value = *first;
        }
    }
    enforce::repair(spec).map(drop)
}
