//! Fitting on more rows than one sample holds: a large table here, or partitions on many machines.

use itertools::Itertools;

use super::dataset::Dataset;
use super::engine::{self, CHUNK, Settings, slots_mut};
use super::loss::{Loss, Objective};
use super::outcomes::Outcomes;
use super::problem::REPLICAS;
use super::random::Random;
use super::{Options, Progress, SmoothingLevel, refine, schema};
use crate::data::Table;
use crate::error::{ensure, invalid};
use crate::spec::Spec;
use crate::{Result, constraint};

/// The cells of the table that the replicas hold copies of at a time.
const CELLS_AT_A_TIME: usize = 1 << 20;
/// Rows are dealt to the parts in runs. One by one, each cell would miss the cache.
const RUN: usize = u128::BITS as usize;
/// A large table is passed over so often, or more if that makes too few steps.
const EPOCHS: usize = 3;
const LEAST_STEPS: usize = 6000;

const BATCH: usize = 2 * CHUNK;

/// Some rows of a table, cut into parts that each look like the whole.
enum Parts<'a> {
    /// Rows in random order, but with each group together.
    Groups(&'a [u32], usize),
    /// The first row of each run, and a bit for each of its rows that counts. Every stretch of the
    /// table gives one run to each part, so its order does no harm.
    Runs(Vec<(u32, u128)>, usize),
}

impl<'a> Parts<'a> {
    fn new(rows: &'a [u32], count: usize, objective: Objective, seed: u64) -> Self {
        if objective.loss == Loss::Ranking {
            return Self::Groups(rows, count);
        }
        let end = rows.iter().max().map_or(0, |last| last + 1);
        let mut runs = (0..end).step_by(RUN).map(|first| (first, 0)).collect_vec();
        rows.iter().for_each(|&row| runs[row as usize / RUN].1 |= 1 << (row as usize % RUN));
        runs.retain(|run| run.1 != 0);
        let (count, mut random) = (count.min(runs.len()), Random::new(seed));
        runs.chunks_mut(count).for_each(|stretch| random.shuffle(stretch));
        Self::Runs(runs, count)
    }

    /// The rows of a part in rising order, which reads faster. The engine shuffles them itself.
    fn get(&self, index: usize) -> Vec<u32> {
        let members = |&(first, bits): &(u32, u128)| {
            (0..u128::BITS).filter(move |bit| bits >> bit & 1 == 1).map(move |bit| first + bit)
        };
        match *self {
            Self::Groups(rows, count) => {
                let [start, end] = [index % count, index % count + 1]
                    .map(|part| (part as u64 * rows.len() as u64 / count as u64) as usize);
                rows[start..end].iter().copied().sorted_unstable().collect()
            }
            Self::Runs(ref runs, count) => {
                runs[index % count..].iter().step_by(count).flat_map(members).collect()
            }
        }
    }
}

/// Fits a model to rows of a table that are in random order, a part at a time.
pub fn fit(
    spec: &mut Spec,
    dataset: &Dataset,
    rows: &[u32],
    objective: Objective,
    settings: &Settings,
) -> Result<()> {
    let examples = rows.len() * dataset.examples_per_row();
    let cells = examples * spec.features.len().max(8);
    let parts = (cells * settings.replicas).div_ceil(CELLS_AT_A_TIME).min(rows.len());
    let epochs = (settings.steps * settings.batch * settings.replicas).div_ceil(examples);
    let count = if parts == 1 { 1 } else { parts * epochs.max(1) };
    let parts = Parts::new(rows, parts, objective, settings.seed);
    let draw = |index: usize, grids| {
        if index.is_multiple_of(settings.replicas) {
            settings.progress.update("fitting all rows", index as f64 / count as f64);
        }
        dataset.sample(&parts.get(index), grids, objective)
    };
    engine::fit_in_parts(spec, objective, count, draw, settings)
}

/// The settings for going over a large table with a model that was fitted on a sample of it.
pub fn settings<'a>(options: &Options, base: Settings<'a>, examples: usize) -> Settings<'a> {
    let batch = options.batch.map_or(BATCH, |_| base.batch);
    let steps = match options.epochs {
        Some(epochs) => (epochs * examples).div_ceil(REPLICAS * batch),
        None => (EPOCHS * examples / (REPLICAS * batch)).max(LEAST_STEPS),
    };
    let rate = base.rates[0] / 2.0;
    let (rates, total_rows) = ([rate, rate / 50.0], Some(examples));
    Settings { steps, batch, replicas: REPLICAS, rates, total_rows, ..base }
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
