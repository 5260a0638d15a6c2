//! Refits with the solver, so that the change is smooth and no larger than the rows support.

use itertools::{Itertools, izip};

use super::cells::bearing_rows;
use super::readings::{self, JUDGING_ROWS, Readings};
use super::strengths::Strengths;
use crate::model::edit::{parameter_values, parameters};
use crate::model::{Combination, Constraint, Interval, Loss, Spec};
use crate::train::job::Job;
use crate::train::options::SmoothingLevel;
use crate::train::problem::{Fitted, Problem};
use crate::train::solver::{self, Network, Norm, Points, Settings};
use crate::wording::brief;
use crate::{Result, enforce};

/// The most multiplications for one factor of the matrix, and for building it.
const MOST_FACTORING: f64 = 3e9;
const MOST_BUILDING: f64 = 1.5e10;
/// Finding a row's slope in one value costs as much as so many of those.
const SLOPE_COST: f64 = 250.0;
/// The likelihood takes each row's noise to be its own. Held-out groups can ask for more caution.
const CAUTIONS: [f64; 3] = [1.0, 10.0, 100.0];
/// Under a tolerance, the shares of it from which errors count steeply, until all are well within.
const PEAKS: [f64; 4] = [0.7, 0.4, 0.2, 0.1];
const PEAK_POWER: u32 = 8;
const WELL_WITHIN: f64 = 0.9;

/// Whether the solver can do this refit, and in a few seconds.
pub fn suits(problem: &Problem, start: &Spec) -> bool {
    let Job { options, task, model, .. } = problem.split.job;
    let (factoring, depth) = readings::matrix_cost(problem);
    let reach = problem.split.rows.len() as f64 * Network::new(model).reach() as f64;
    // Values cannot both stay where no row lies and take on a shape that they lack.
    let is_kept =
        |claim: &Constraint| claim.features().is_empty() || start.constraints.contains(claim);
    matches!(task.loss, Loss::Squared | Loss::Huber { .. })
        && model.output.calibrator.is_none()
        && options.suits_solver()
        && options.smoothing.is_none()
        && (1.0..=MOST_FACTORING).contains(&factoring)
        && reach * (depth + SLOPE_COST) <= MOST_BUILDING
        && model.constraints.iter().all(is_kept)
        && enforce::repair(&mut model.clone()).is_ok()
}

pub fn correct(problem: &Problem) -> Result<Fitted> {
    let (readings, job) = (&Readings::new(problem), problem.split.job);
    let round = |index: usize, latest: &Spec| -> Result<_> {
        problem.progress.update("refitting", index as f64 / readings.rounds() as f64);
        let errors = solver::errors(latest, &readings.points);
        let (strengths, per_row) = Strengths::choose(readings, &errors);
        let norm = readings.norm(&errors);
        Ok((fit(readings, &readings.points, &strengths, norm)?, strengths, per_row, norm))
    };
    let (mut spec, strengths, per_row, norm) = (1..readings.rounds())
        .try_fold(round(0, &job.model)?, |latest, index| round(index, &latest.0))?;

    let is_doubted = job.dataset.has_groups() || job.validation.is_some();
    let cautions = if is_doubted { &CAUTIONS[..] } else { &CAUTIONS[..1] };
    let candidates = cautions.iter().map(|&caution| strengths.times(caution)).collect_vec();
    let is_judged = job.options.pull.is_none() && (is_doubted || !problem.split.is_large());
    let folds = if is_judged { problem.folds_for(JUDGING_ROWS) } else { &[] };
    let trial = |each: &Strengths, rows: &[u32]| fit(readings, &readings.select(rows), each, norm);
    let (best, held_out) = problem.choose("cross-validation", &candidates, folds, trial)?;
    if best > 0 {
        spec = fit(readings, &readings.points, &candidates[best], norm)?;
    }
    let pull = brief(job.options.pull.unwrap_or(candidates[best].pull * per_row));
    let choices = format!("refitted smoothly, with a pull of {pull}");
    Ok(Fitted {
        spec,
        level: SmoothingLevel::None,
        choices,
        held_out,
        excess: 0.0,
        saw_bounds: true,
    })
}

/// What makes the solver's change from `origins` small and smooth.
pub fn penalties(
    readings: &Readings,
    points: &Points,
    strengths: &Strengths,
    origins: &[f64],
) -> Vec<Combination> {
    let pull = strengths.pull * points.sensitivity() / points.len() as f64;
    let mut penalties = readings.roughness.penalties(pull, &strengths.stiffnesses);
    penalties.iter_mut().for_each(|sum| sum.constant = -sum.at(origins));
    penalties
}

/// Fits some rows, and leaves every value as it is that none of them bears on.
fn fit(readings: &Readings, points: &Points, strengths: &Strengths, norm: Norm) -> Result<Spec> {
    let has_tolerance = readings.problem.options.tolerance().is_some();
    let worst = |spec: &Spec| Interval::around(solver::errors(spec, points)).magnitude();
    let solve = |mut spec: Spec, origins: &[f64], held: &[bool]| -> Result<_> {
        let penalties = &penalties(readings, points, strengths, origins);
        let settings = Settings { norm, penalties, held, ..readings.settings() };
        solver::solve(&mut spec, points, &settings)?;
        for from in PEAKS {
            if has_tolerance && worst(&spec) > WELL_WITHIN {
                let settings =
                    Settings { norm: Norm::Peaks { from, power: PEAK_POWER }, ..settings };
                solver::solve(&mut spec, points, &settings)?;
            }
        }
        Ok(spec)
    };
    // Values without rows move at first, and are then put back. Held from the outset, they would
    // drag their neighbours back through the penalties.
    let firsts = parameter_values(readings.start);
    let free = solve(readings.start.clone(), &firsts, &readings.held)?;
    let counts = bearing_rows(&free, points);
    let held = izip!(&readings.held, counts).map(|(&it, rows)| it || rows == 0).collect_vec();
    let put_back = |mut spec: Spec| {
        let all = izip!(parameters(&mut spec), &firsts, &held);
        all.filter(|entry| *entry.2).for_each(|(value, first, _)| *value = *first);
        enforce::mend_around(&mut spec, &held).map(|()| spec)
    };
    let loss = |spec: &Spec| match has_tolerance {
        true => worst(spec),
        false => points.loss(&solver::errors(spec, points), norm),
    };
    let mended = put_back(free.clone())?;
    if loss(&mended) <= loss(&free) * (1.0 + readings.settings().patience) {
        return Ok(mended);
    }
    // They have held others back through a claim. The rest may be able to make up for that.
    let origins = izip!(&firsts, parameter_values(&free), &held)
        .map(|(first, moved, &is_held)| if is_held { first - (moved - first) } else { *first });
    let again = put_back(solve(mended.clone(), &origins.collect_vec(), &held)?)?;
    Ok(if loss(&again) < loss(&mended) { again } else { mended })
}
