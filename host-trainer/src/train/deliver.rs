//! The last stage: from a fitted model to its file and its summary.

use super::balance::{Totals, balance, finish};
use super::dataset::Dataset;
use super::job::Job;
use super::options::SmoothingLevel;
use super::problem::{Fitted, HeldOut, Problem};
use super::refine::Coverage;
use super::solver::Points;
use super::summary::{self, CrossValidation, Refinement, Size, Summary};
use super::{advice, worst};
use crate::change::largest_change;
use crate::file::ModelFile;
use crate::model::{Constraint, Interval, Loss, Precision, Spec, Task, Training};
use crate::task::{Metrics, typical_row};
use crate::{Result, feed};

/// The rise in the loss past which rounding to 16 bits is said to cost accuracy.
const ROUNDING_TOLERANCE: f64 = 0.01;

/// The result of [`train`](crate::train::train).
#[derive(Clone, Debug)]
pub struct Trained {
    /// The model to save.
    pub file: ModelFile,
    /// The same before rounding, for [`fit_partition`](crate::train::fit_partition) to continue.
    pub spec: Spec,
    /// What to tell the user.
    pub summary: Summary,
}

pub fn deliver(problem: &Problem, fitted: Fitted, start: Option<&ModelFile>) -> Result<Trained> {
    let (split, Job { options, task, dataset, .. }) = (problem.split, problem.split.job);
    let mut warnings = advice::warnings(problem);
    let training = Some(record(problem, &fitted.spec, Some(fitted.level)));
    let precision = options.precision.or(fitted.spec.precision);
    let mut spec = Spec { training, precision, ..fitted.spec };
    spec.reference = reference(split.job).or(spec.reference);

    let typical_rows = &split.rows[..split.sampled.len()];
    if precision.is_none()
        && !options.budget().is_set()
        && needs_32_bits(problem, &spec, typical_rows)?
    {
        warnings.push("the model has precision 32, because 16 bits would cost accuracy".into());
        spec.precision = Some(Precision::Bits32);
    }
    let is_bounded =
        options.constraints.iter().any(|each| matches!(each, Constraint::Bounds { .. }));
    if start.is_none() && options.tolerance().is_none() && !(is_bounded && fitted.saw_bounds) {
        balance(&mut spec, options, |file| Totals::of(file, dataset))?;
    }
    let mut file = finish(spec.clone(), options)?;
    let tolerance = options.tolerance().map(|limit| worst::against(limit, &file, dataset));
    let tolerance = tolerance.transpose()?.flatten();
    if let (Some(tolerance), Some(training)) = (tolerance, &mut spec.training) {
        tolerance.check(options, &problem.split.job.warnings)?;
        check_validation(problem.split.job, &file)?;
        // The note changes no score, and is no part of the stripped file.
        training.margin = Some(tolerance.margin);
        file = finish(spec.clone(), options)?;
    }
    let on_training_rows = |file: &ModelFile| measure(file, task, dataset, typical_rows);
    let mut training = on_training_rows(&file)?;
    if task.loss.estimates_mean() && typical_rows.len() < dataset.outcomes.rows().count() {
        // A sample's totals would be off by chance.
        let Totals { predicted, actual, weight } = Totals::of(&file, dataset)?;
        training = training.with_means(predicted / weight, actual / weight);
    }
    let largest_error = worst::largest_error(task, &file, dataset)?;
    if let Some(worst) = largest_error {
        training = training.with_max_error(worst.error);
    }

    let (validation, rows) = &split.validation;
    let validation = (!rows.is_empty()).then(|| measure(&file, task, validation, rows));
    let cross_validation = fitted.held_out.filter(|_| validation.is_none()).map(|held_out| {
        let metrics = measure_folds(problem, held_out, spec.allowed_scores());
        CrossValidation { metrics, compression_cost: fitted.excess }
    });
    let refinement = start.map(|start| -> Result<_> {
        let largest_change = largest_change(start, &file)?;
        let cells =
            Coverage::of(file.spec(), || Points::of(dataset, &split.rows, spec.features.len()));
        Ok(Refinement { largest_change, before: on_training_rows(start)?, cells })
    });
    let refinement = refinement.transpose()?;
    // A fit to a tolerance gives up some of the mean error for the worst.
    if let Some(Refinement { before, .. }) = refinement.as_ref().filter(|_| tolerance.is_none()) {
        warnings.extend(advice::worse_than_start(before, &training));
    }
    let whole = file.clone().into();
    let summary = Summary {
        target: task.target.clone(),
        loss: task.loss.kind().name(),
        positive: task.two_labels().map(|[_, positive]| positive.clone()),
        classes: Vec::new(),
        rows: split.rows.len(),
        size: Size::of(&whole),
        choices: fitted.choices,
        constraints: summary::constraints(&whole),
        training,
        largest_error,
        max_error: tolerance,
        validation: validation.transpose()?,
        cross_validation,
        refinement,
        warnings,
    };
    Ok(Trained { file, spec, summary })
}

/// A tolerance is to hold on the user's validation rows too.
fn check_validation(Job { options, validation, .. }: &Job, file: &ModelFile) -> Result<()> {
    let Some((limit, rows)) = options.tolerance().zip(validation.as_ref()) else { return Ok(()) };
    let checked = worst::against(limit, file, rows)?.map_or(Ok(()), |it| it.check(options, &[]));
    checked.map_err(|error| error.within("validation data"))
}

/// The typical row, if the options ask for a reference.
pub fn reference(Job { options, dataset, model, .. }: &Job) -> Option<Vec<Option<f64>>> {
    options.reference.then(|| {
        let rows: Vec<u32> = dataset.outcomes.rows().collect();
        let weights = rows.iter().flat_map(|&row| {
            std::iter::repeat_n(dataset.outcomes.given_weight(row), dataset.examples_per_row())
        });
        let column = |feature| dataset.column(&rows, feature).map(f64::from).zip(weights.clone());
        typical_row(&model.features, column)
    })
}

pub fn record(problem: &Problem, spec: &Spec, level: Option<SmoothingLevel>) -> Training {
    let (Job { options, task, model, .. }, objective) =
        (problem.split.job, problem.sample.objective);
    let mut record = Training::new(task.clone());
    if let Loss::Huber { delta } = &mut record.task.loss {
        record.is_delta_fixed = delta.is_some();
        delta.get_or_insert(f64::from(objective.delta) * objective.units.scale);
    }
    // The starting model's column stays on record even if these rows lack it.
    let inherited = options.weighting(Some(model)).inherited().map(String::from);
    record.task.weight = task.weight.clone().or(inherited);
    (record.rows, record.smoothing) =
        (Some(problem.split.rows.len()), level.map(SmoothingLevel::name));
    record.seen = Some(feed::seen(spec, &advice::watched_rows(problem)));
    model.training.iter().fold(record, Training::after)
}

/// The figures of a saved model.
fn measure(file: &ModelFile, task: &Task, dataset: &Dataset, rows: &[u32]) -> Result<Metrics> {
    let scored = dataset.scores(file, rows)?.into_iter().zip(dataset.outcomes_of(rows));
    Ok(Metrics::new(task, scored.collect(), None))
}

/// Whether a model's loss on some rows is clearly higher at 16 bits than at 32.
fn needs_32_bits(problem: &Problem, spec: &Spec, rows: &[u32]) -> Result<bool> {
    let (Job { options, task, dataset, .. }, objective) =
        (problem.split.job, problem.sample.objective);
    let scores_at = |precision| {
        dataset.scores(&finish(Spec { precision: Some(precision), ..spec.clone() }, options)?, rows)
    };
    let (narrow, wide) = (scores_at(Precision::Bits16)?, scores_at(Precision::Bits32)?);
    let mut outcomes = dataset.outcomes_of(rows);
    if objective.is_robust() {
        let errors = outcomes.iter().zip(&wide).map(|(each, &y)| (each.target - y as f32).abs());
        let wild = objective.wild_from(errors);
        for (outcome, &score) in outcomes.iter_mut().zip(&wide) {
            outcome.target = outcome.target.clamp(score as f32 - wild, score as f32 + wild);
        }
    }
    let [narrow, wide] = [narrow, wide].map(|scores| {
        Metrics::new(task, scores.into_iter().zip(outcomes.clone()).collect(), None).loss()
    });
    Ok(narrow > wide * (1.0 + ROUNDING_TOLERANCE) && narrow > 1e-6 * objective.units.scale)
}

/// The figures of held-out scores, cut off as the model's bounds would.
fn measure_folds(problem: &Problem, held_out: HeldOut, allowed: Interval) -> Metrics {
    let Job { task, dataset, .. } = problem.split.job;
    let outcomes = dataset.outcomes_of(&problem.split.sampled);
    let mut scored: Vec<_> = held_out.rows.into_iter().zip(held_out.scores).collect();
    // Ranking lists a row once for each of its pairs.
    scored.sort_by_key(|entry| entry.0);
    scored.dedup_by_key(|entry| entry.0);
    let scored = scored.into_iter().map(|(row, score)| {
        let score = problem.sample.objective.finish(score);
        (score.max(allowed.low).min(allowed.high), outcomes[row as usize])
    });
    Metrics::new(task, scored.collect(), None)
}
