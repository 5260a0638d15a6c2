//! Fitting on more rows than one sample holds, a part at a time.

use itertools::Itertools;

use super::dataset::Dataset;
use super::engine::{self, CHUNK, Outputs, Settings};
use super::loss::Objective;
use super::options::Options;
use super::problem::REPLICAS;
use super::random::Random;
use crate::Result;
use crate::model::LossKind;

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
        if objective.loss == LossKind::Ranking {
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
    model: &mut dyn Outputs,
    dataset: &Dataset,
    rows: &[u32],
    objective: Objective,
    settings: &Settings,
) -> Result<()> {
    let examples = rows.len() * dataset.examples_per_row();
    let cells = examples * model.specs()[0].features.len().max(8);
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
    engine::fit_in_parts(model, objective, count, draw, settings)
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
