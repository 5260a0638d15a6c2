//! Makes the saved model's scores add up to the training targets.
//!
//! The best fit of a mean does so by itself. Noise, averaging, copying, pruning and rounding each
//! leave a little over, which the bias takes up here.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::budget::{Budget, Cost};
use super::dataset::Dataset;
use super::options::Options;
use super::range;
use crate::Result;
use crate::file::ModelFile;
use crate::model::{Constraint, Link, Precision, Spec};
use crate::seal::seal;

const MOST_PASSES: usize = 8;
/// How near the totals must come, as a share of them.
const TOLERANCE: f64 = 1e-5;
/// The least and the most that the mean score is taken to move with the bias, before the link.
const SLOPES: [f64; 2] = [0.02, 50.0];

/// Weighted sums over some rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    /// Of the scores.
    pub predicted: f64,
    /// Of the targets.
    pub actual: f64,
    /// Of the weights themselves.
    pub weight: f64,
}

impl Totals {
    /// Over all the rows that count.
    pub(super) fn of(file: &ModelFile, dataset: &Dataset) -> Result<Self> {
        let rows: Vec<u32> = dataset.outcomes.rows().collect();
        let part = |rows: &[u32]| {
            let scored = dataset.scores(file, rows)?.into_iter().zip(dataset.outcomes_of(rows));
            let each = scored.map(|(score, outcome)| {
                let weight = f64::from(outcome.weight);
                Self {
                    predicted: weight * score,
                    actual: weight * f64::from(outcome.target),
                    weight,
                }
            });
            Ok(each.sum())
        };
        let parts: Result<Vec<Self>> = rows.par_chunks(1 << 14).map(part).collect();
        Ok(parts?.into_iter().sum())
    }
}

impl std::iter::Sum for Totals {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            predicted: sum.predicted + part.predicted,
            actual: sum.actual + part.actual,
            weight: sum.weight + part.weight,
        })
    }
}

/// Makes a trained model keep its constraints and cover its ranges, and seals it within any budget.
pub fn finish(mut spec: Spec, options: &Options) -> Result<ModelFile> {
    range::complete(&mut spec, options)?;
    let file = match seal(&spec, options.precision.or(spec.precision).unwrap_or(Precision::Bits16))
    {
        Err(error) if !options.range.is_empty() => Err(error.within("`range` cannot be covered")),
        sealed => sealed,
    }?;
    options.budget().check(Cost::of_file(&file.clone().into()))?;
    Ok(file)
}

/// Moves the bias of a model of a mean until its file has the right `totals`. The user's own bounds
/// cut the result off afterwards, so that the rows within them do not pay for those beyond.
pub fn balance(
    spec: &mut Spec,
    options: &Options,
    totals: impl Fn(&ModelFile) -> Result<Totals>,
) -> Result<()> {
    if !spec.task().is_some_and(|task| task.loss.estimates_mean()) {
        return Ok(());
    }
    let (mut trial, link) = (spec.clone(), spec.output.link);
    let is_users = |claim: &Constraint| options.constraints.contains(claim);
    trial
        .constraints
        .retain(|claim| !(matches!(claim, Constraint::Bounds { .. }) && is_users(claim)));

    let mut last: Option<(f64, f64)> = None;
    let mut least_gap = f64::INFINITY;
    for _ in 0..MOST_PASSES {
        let file = finish(trial.clone(), &options.with_budget(Budget::default()))?;
        let Totals { predicted, actual, weight } = totals(&file)?;
        let [reached, wanted] = [predicted, actual].map(|total| link.invert(total / weight));
        let gap = wanted - reached;
        if gap.abs() < least_gap {
            (least_gap, spec.bias) = (gap.abs(), trial.bias);
        }
        let slope = last.map_or(1.0, |(step, before)| (reached - before) / step);
        let unit = file.stored().raw_unit();
        let step = (gap / slope.clamp(SLOPES[0], SLOPES[1]) / unit).round() * unit;
        let scale = if link == Link::Identity { wanted.abs() / 100.0 } else { 1.0 };
        if !step.is_normal() || gap.abs() <= TOLERANCE * scale {
            break;
        }
        (trial.bias, last) = (trial.bias + step, Some((step, reached)));
    }
    Ok(())
}
