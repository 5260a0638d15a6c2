//! Training for rows with little noise, such as those of a simulator or a test bench.
//!
//! A model grows from nothing, and the solver fits it after each move. That also shows how precise
//! the rows are: on noisy ones the error soon stops falling. Few rows go through a teacher first.

mod adopt;
mod fitter;
mod growth;
mod inputs;
mod lessons;
mod lineage;
mod moves;
mod outline;
mod polish;
mod product;
mod rows;
mod smoothness;
mod survey;
mod trial;

use super::options::SmoothingLevel;
use super::problem::{Fitted, Problem};
use super::process::MOST_FEATURES;
use super::random::Random;
use super::solver;
use crate::Result;
use crate::model::{Interval, Loss, Precision, Spec};
pub use adopt::adopt;
use fitter::Fitter;
use growth::Aim;
use lessons::Teacher;
pub use polish::polish;
use rows::Division;
use trial::Trial;

/// The rows for each feature, and for two more, that can show how precise they are.
const LEAST_ROWS: usize = 5;
/// Held-out errors, as shares of the targets' deviation. Up to the first two, no other way is tried.
/// Growth may stall on what it cannot see, whereas a teacher's error is known to be noise.
const SURE: f64 = 0.01;
const SURE_WITH_TEACHER: f64 = 0.05;
/// Rows may be precise up to this error, and are worth a teacher's try up to the next.
const DOUBTFUL: f64 = 0.12;
const HOPEFUL: f64 = 0.2;
/// So few rows are always worth that try, which is then quick.
const QUICK_ROWS: usize = 400;
/// The work of a run, in about nanoseconds. Few rows get shares of it without and with a teacher,
/// and another goes to held-out rows that are still beyond a tolerance.
const WORK: f64 = 5.2e9;
const UNTAUGHT_SHARE: f64 = 0.2;
const TAUGHT_SHARE: f64 = 0.7;
const LAST_SHARE: f64 = 0.2;
/// Measuring the margin of a tolerance takes the rest.
const TOLERANCE_SHARE: f64 = 0.8;
/// Rounding to 16 bits normally stays within this share of the targets' range.
const FINEST: f64 = 1e-4;
/// The factor on the loss from which rounding counts as what holds a model back.
const NOTABLE_ROUNDING: f64 = 1.3;

/// A model for rows that seem precise.
pub struct Grown {
    pub fitted: Fitted,
    /// Whether they are so precise that no other way is worth trying.
    pub is_sure: bool,
}

/// `None` for noisy rows, or if the options say how to train.
pub fn train(problem: &Problem, random: &mut Random) -> Result<Option<Grown>> {
    let (&Problem { options, split, .. }, scale) = (problem, problem.sample.objective.units.scale);
    let (features, has_tolerance) =
        (problem.sample.positions.grids.len(), options.tolerance().is_some());
    let has_evidence =
        !problem.folds.is_empty() && problem.rows.len() >= LEAST_ROWS * (2 + features);
    let is_promising = has_evidence && features <= MOST_FEATURES;
    if split.job.task.loss != Loss::Squared
        || !options.leaves_all_open()
        || !(is_promising || has_tolerance)
    {
        return Ok(None);
    }
    let loss_at = |share: f64| if has_tolerance { f64::INFINITY } else { (share * scale).powi(2) };
    let rows = Division::new(problem)?;
    let is_small = features <= MOST_FEATURES && problem.rows.len() > 2 * features + 2;
    let has_teacher = is_small && Teacher::suits(problem, &rows);
    let (share, work) =
        if has_teacher { (HOPEFUL, UNTAUGHT_SHARE * WORK) } else { (DOUBTFUL, WORK) };
    let work = if has_tolerance { TOLERANCE_SHARE * work } else { work };
    let inputs = rows::inputs(problem, &rows.fitted);
    let fitter = Fitter::new(problem, &inputs, &rows.fitted, &rows.held_out);
    let (fitter, direct) =
        grow(problem, fitter, Aim { floor: 0.0, noisy: loss_at(share), work }, random)?;

    let direct_loss = rows.held_out.mean_square(&direct.held_out);
    let is_hopeful = direct_loss <= loss_at(HOPEFUL) || rows.all.len() <= QUICK_ROWS;
    let teacher = (has_teacher && is_hopeful).then(|| Teacher::fit(problem, &rows)).flatten();
    if has_teacher && has_tolerance {
        Teacher::check_grid(problem, &rows)?;
    }
    let teacher = teacher.filter(|teacher| teacher.beats(direct_loss, has_tolerance));
    let loss = teacher.as_ref().map_or(direct_loss, |teacher| teacher.loss);
    let (fitted, share) = match teacher {
        _ if loss > loss_at(DOUBTFUL) => return Ok(None),
        Some(teacher) => (copy(problem, &rows, &teacher, random)?, SURE_WITH_TEACHER),
        None => (conclude(problem, &rows, fitter, direct, random)?, SURE),
    };
    let is_sure = has_tolerance || loss * (1.0 + fitted.excess).powi(2) <= loss_at(share);
    Ok(Some(Grown { fitted, is_sure }))
}

fn copy(
    problem: &Problem,
    rows: &Division,
    teacher: &Teacher,
    random: &mut Random,
) -> Result<Fitted> {
    let (fitted, held_out) = teacher.lessons(problem, rows, random);
    let inputs = rows::inputs(problem, &fitted);
    let fitter = Fitter::new(problem, &inputs, &fitted, &held_out);
    let floor = if fitter.has_tolerance() { 0.0 } else { teacher.floor() };
    let aim = Aim { floor, noisy: f64::INFINITY, work: TAUGHT_SHARE * WORK };
    let (fitter, student) = grow(problem, fitter, aim, random)?;
    let student = fitter.conclude(student, &fitted.clone().join(&held_out), random)?;
    let gap = held_out.mean_square(&student.held_out);
    Ok(Fitted {
        held_out: teacher.held_out(problem, rows),
        excess: (1.0 + gap / teacher.loss.max(f64::MIN_POSITIVE)).sqrt() - 1.0,
        ..finished(&fitter, &student, "grown to copy a Gaussian process")
    })
}

/// Takes in the rows that were held out of a growth.
fn conclude(
    problem: &Problem,
    rows: &Division,
    fitter: Fitter,
    grown: Trial,
    random: &mut Random,
) -> Result<Fitted> {
    let mut last = fitter.conclude(grown.clone(), &rows.all, random)?;
    match (fitter.is_within(&grown), last.worst() <= 1.0) {
        (true, false) => {
            let whole = Fitter { fitted: &rows.fitted.clone().join(&rows.held_out), ..fitter };
            let aim = Aim { floor: 0.0, noisy: f64::INFINITY, work: LAST_SHARE * WORK };
            last = growth::grow(&whole, last.spec, aim, random)?;
        }
        (false, true) if fitter.has_tolerance() => {
            let errors = rows.held_out.goals.iter().zip(&grown.held_out);
            rows::check_spacing(problem, rows.examples.iter().copied().zip(errors), 1.0)?;
        }
        _ => {}
    }
    let held_out = rows::scored(problem, &rows.examples, &rows.held_out, &grown.held_out);
    Ok(Fitted { held_out, ..finished(&fitter, &last, "grown for precise rows") })
}

/// Grows at 16 bits, unless the user asks for 32, or a tolerance or a wide range needs them.
fn grow<'a>(
    problem: &Problem,
    fitter: Fitter<'a>,
    aim: Aim,
    random: &mut Random,
) -> Result<(Fitter<'a>, Trial)> {
    let options = problem.options;
    let spread = fitter.fitted.spread();
    let finest = Interval::around(fitter.fitted.goals.iter().map(|goal| goal.unit)).low / spread;
    let may_widen =
        options.precision.is_none() && (fitter.has_tolerance() || !options.budget().is_set());
    if !(may_widen && fitter.has_tolerance() && finest < FINEST) {
        let trial = growth::grow(&fitter, blank(problem), aim, random)?;
        let is_short = match fitter.has_tolerance() {
            true => !fitter.is_within(&trial),
            false => trial.loss.sqrt() > 2.0 * FINEST * spread,
        };
        if !(may_widen && is_short && rounding_cost(&fitter, &trial) > NOTABLE_ROUNDING) {
            return Ok((fitter, trial));
        }
    }
    let fitter = Fitter { precision: Precision::Bits32, ..fitter };
    Ok((fitter, growth::grow(&fitter, blank(problem), aim, random)?))
}

fn blank(problem: &Problem) -> Spec {
    let interpolation = problem.options.interpolation.unwrap_or_default();
    Spec {
        bias: problem.sample.objective.units.centre,
        interpolation,
        ..problem.split.job.model.clone()
    }
}

/// The factor by which rounding raises a trial's squared errors.
fn rounding_cost(fitter: &Fitter, trial: &Trial) -> f64 {
    let unrounded = solver::errors(&trial.spec, fitter.held_out);
    fitter.held_out.mean_square(&trial.held_out) / fitter.held_out.mean_square(&unrounded)
}

fn finished(fitter: &Fitter, trial: &Trial, way: &str) -> Fitted {
    let (cost, options) = (rounding_cost(fitter, trial), fitter.options);
    // Growth stops where rounding takes over, so wider words help only a model that is exact.
    let is_exact = cost > 100.0 && !fitter.has_tolerance();
    let is_limited = cost > NOTABLE_ROUNDING
        && !fitter.has_tolerance()
        && options.precision.is_none()
        && fitter.precision == Precision::Bits16;
    let hint = if is_limited && !is_exact { "; `precision` 32 would allow less error" } else { "" };
    let spec =
        Spec { precision: (!is_exact).then_some(fitter.precision), ..moves::tidy(&trial.spec) };
    Fitted {
        spec,
        level: SmoothingLevel::None,
        choices: format!("{way}{hint}"),
        held_out: None,
        excess: 0.0,
        saw_bounds: true,
    }
}
