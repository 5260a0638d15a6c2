//! Training across partitions, which may lie on many machines.

use super::balance::Totals;
use super::engine::{Progress, Settings};
use super::job::Job;
use super::loss::Objective;
use super::options::{Options, SmoothingLevel};
use super::random::Random;
use super::{refine, stream};
use crate::data::Table;
use crate::error::{ensure, invalid};
use crate::file::ModelFile;
use crate::model::edit::parameters;
use crate::model::{Loss, Spec};
use crate::{Result, enforce};

/// Which round of training across partitions a fit belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
pub struct Round {
    /// The round, from zero.
    pub index: usize,
    /// The number of rounds; the steps shrink towards the last.
    pub count: usize,
    /// The rows of all partitions together.
    pub total_rows: usize,
}

/// Continues a trained model on one partition, which must be a random share of all the rows.
///
/// Give every partition the same model, [`average`] the results, and repeat; then call
/// [`balance`](crate::train::balance) and [`finish`](crate::train::finish).
pub fn fit_partition(
    model: &Spec,
    table: &Table,
    options: &Options,
    round: Round,
    progress: &dyn Progress,
) -> Result<Spec> {
    ensure!(
        !options.calibrate && options.max_change.is_none(),
        "`calibrate` and `max-change` do not apply to training across partitions"
    );
    options.check()?;
    ensure!(round.index < round.count, "round {} is not among {} rounds", round.index, round.count);
    let job = Job::read(Some(model), table, None, options)?;
    job.check_one_output()?;
    let Job { task, model: mut spec, settings: features, dataset, .. } = job;
    let mut random = Random::new(options.seed.unwrap_or(0) ^ (round.index as u64 + 1) << 32);
    let rows = dataset.shuffled(task.loss == Loss::Ranking, &mut random);
    // Every partition keeps the parameters that the model was trained with.
    let trained = model.task().map(|own| own.loss).filter(|own| own.kind() == task.loss.kind());
    let outcomes = dataset.outcomes_of(&rows[..rows.len().min(1 << 16)]);
    let objective = Objective::new(&trained.unwrap_or(task.loss), &outcomes);
    let level = model.training.as_ref().and_then(|training| training.smoothing.as_ref());
    let level = level.and_then(|name| clap::ValueEnum::from_str(name, false).ok());
    let level = options.smoothing.or(level).unwrap_or(SmoothingLevel::Light);
    let examples = rows.len() * dataset.examples_per_row();
    let base = options.settings(examples, random.seed(), progress);
    let rate =
        |index: usize| base.rates[0] * 0.5 * (1.0 - 0.95 * index as f32 / round.count as f32);
    let regularisers: Vec<_> = features.iter().map(|each| each.regularisers(options)).collect();
    let settings = Settings {
        steps: (options.epochs.unwrap_or(1) * examples).div_ceil(base.batch),
        rates: [rate(round.index), rate(round.index + 1)],
        smoothing: level.for_continuing(),
        regularisers: &regularisers,
        held: &refine::held_calibrators(&spec, options),
        total_rows: Some(round.total_rows.max(rows.len()) * dataset.examples_per_row()),
        ..base
    };
    options.with_threads(|| stream::fit(&mut spec, &dataset, &rows, objective, &settings))?;
    Ok(spec)
}

/// A model's totals on one partition. Their sum over all partitions is what
/// [`balance`](crate::train::balance) asks for.
pub fn partition_totals(file: &ModelFile, table: &Table, options: &Options) -> Result<Totals> {
    let Job { dataset, .. } = Job::read(Some(file.spec()), table, None, options)?;
    let Totals { predicted, actual, weight } = Totals::of(file, &dataset)?;
    // Those weights have a mean of one, which would make a light partition count as a heavy one.
    let given: f64 = dataset.outcomes.rows().map(|row| dataset.outcomes.given_weight(row)).sum();
    let factor = given / weight;
    Ok(Totals { predicted: predicted * factor, actual: actual * factor, weight: given })
}

/// The weighted mean, table by table, of fits that [`fit_partition`] made from one model.
pub fn average(fits: &[(Spec, f64)]) -> Result<Spec> {
    let mut mean = fits.first().ok_or_else(|| invalid!("there are no fits to average"))?.0.clone();
    let total: f64 = fits.iter().map(|fit| fit.1).sum();
    ensure!(total > 0.0 && fits.iter().all(|fit| fit.1 >= 0.0), "weights must be positive");
    parameters(&mut mean).for_each(|value| *value = 0.0);
    let structure = mean.clone();
    for (fit, weight) in fits {
        let mut fit = fit.clone();
        // Every entry is summed in the same order, so an order that all fits keep is kept.
        for (sum, value) in parameters(&mut mean).zip(parameters(&mut fit)) {
            *sum += weight * std::mem::take(value);
        }
        ensure!(fit == structure, "only fits of one structure can be averaged; merge other models");
    }
    parameters(&mut mean).for_each(|value| *value /= total);
    enforce::restrict(&mut mean)?;
    Ok(mean)
}
