//! Fitting on more rows than one sample holds: a large table here, or partitions on many machines.

use super::dataset::Dataset;
use super::engine::{self, CHUNK, Settings, slots_mut};
use super::loss::{Loss, Objective};
use super::outcomes::Outcomes;
use super::random::Random;
use super::{Options, Progress, SmoothingLevel, refine, schema};
use crate::data::Table;
use crate::error::{ensure, invalid};
use crate::spec::Spec;
use crate::{Result, constraint};

/// The cells of the table that are copied at a time.
const CELLS_PER_PART: usize = 1 << 20;
/// A large table is passed over so often, or more if that makes too few steps.
const EPOCHS: usize = 3;
const LEAST_STEPS: usize = 6000;

const BATCH: usize = 8 * CHUNK;

/// Fits a model to rows of a table that are in random order, a part at a time.
pub fn fit(
    spec: &mut Spec,
    dataset: &Dataset,
    rows: &[u32],
    objective: Objective,
    settings: &Settings,
) -> Result<()> {
    let examples = rows.len() * dataset.examples_per_row();
    let parts = (examples * spec.features.len().max(8)).div_ceil(CELLS_PER_PART).min(rows.len());
    let count = parts * (settings.steps * settings.batch).div_ceil(examples).max(1);
    let count = if parts == 1 { 1 } else { count };
    let draw = |index: usize, grids| {
        settings.progress.update("fitting all rows", index as f64 / count as f64);
        let [start, end] = [index % parts, index % parts + 1]
            .map(|part| (part as u64 * rows.len() as u64 / parts as u64) as usize);
        // In order, the table is read faster; the engine shuffles a part itself.
        let mut part = rows[start..end].to_vec();
        part.sort_unstable();
        Ok(dataset.sample(&part, grids, objective))
    };
    engine::fit_in_parts(spec, objective, count, draw, settings)
}

/// The settings for going over a large table with a model that was fitted on a sample of it.
pub fn settings<'a>(options: &Options, base: Settings<'a>, examples: usize) -> Settings<'a> {
    let batch = options.batch.map_or(BATCH, |_| base.batch);
    let steps = match options.epochs {
        Some(epochs) => (epochs * examples).div_ceil(batch),
        None => (EPOCHS * examples / batch).max(LEAST_STEPS),
    };
    let rate = base.rates[0] / 2.0;
    Settings { steps, batch, rates: [rate, rate / 50.0], total_rows: Some(examples), ..base }
}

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
/// [`finish`](super::finish).
pub fn fit_partition(
    model: &Spec,
    table: &Table,
    options: &Options,
    round: Round,
    progress: &dyn Progress,
) -> Result<Spec> {
    options.check()?;
    ensure!(round.index < round.count, "round {} is not among {} rounds", round.index, round.count);
    let task = schema::task(table, options, Some(model))?;
    let (mut spec, features) = refine::prepare(model, &task, options)?;
    let dataset = Dataset::new(table, &spec.features, &task, Outcomes::read(table, &task)?)?;
    let mut random = Random::new(options.seed.unwrap_or(0) ^ (round.index as u64 + 1) << 32);
    let rows = dataset.shuffled(task.loss == Loss::Ranking, &mut random);
    let mut objective =
        Objective::new(task.loss, &dataset.labels(&rows[..rows.len().min(1 << 16)]));
    let note = |key: &str| model.training.as_ref()?.notes.get(key).cloned();
    if let Some(delta) = note("huber_delta").and_then(|delta| delta.as_f64()) {
        objective.delta = (delta / objective.units.scale) as f32;
    }
    let level = note("smoothing").and_then(|level| serde_json::from_value(level).ok());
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
    options.with_threads(|| fit(&mut spec, &dataset, &rows, objective, &settings))?;
    Ok(spec)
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
    constraint::restrict(&mut mean)?;
    Ok(mean)
}

pub fn parameters(spec: &mut Spec) -> impl Iterator<Item = &mut f64> {
    let vertices = spec.lattices.iter_mut().flat_map(|lattice| &mut lattice.values);
    let curve = spec.output.calibrator.iter_mut().flat_map(|curve| &mut curve.outputs);
    spec.calibrators
        .iter_mut()
        .flat_map(slots_mut)
        .chain(vertices)
        .chain(curve)
        .chain([&mut spec.bias])
}
