//! What every way of training shares: the sample, its folds, and the settings of one fit.

use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;

use super::engine::{
    self, CHUNK, FitGrid, Outputs, Progress, Regularisers, Sample, Settings, Smoothing,
};
use super::job::Job;
use super::loss::Objective;
use super::options::{Options, SmoothingLevel};
use super::random::Random;
use super::split::Split;
use crate::Result;
use crate::error::ensure;
use crate::model::{Joint, Link, Loss, Spec};
use crate::task::Outcome;

const FOLDS: usize = 5;
const RATE: f64 = 0.02;
/// Classes are often far apart, and their scores have a long way to go.
const CLASS_STRIDE: f32 = 2.0;
/// The steps of a fit to a few thousand rows.
pub const STEPS: usize = 2400;
/// The replicas of each fit to a table that is larger than the sample.
pub const REPLICAS: usize = 4;

/// For each feature, the knots after which its curves may jump.
pub type Jumps = Vec<Vec<f32>>;

pub struct Problem<'a> {
    pub split: &'a Split<'a>,
    pub options: &'a Options,
    pub progress: &'a dyn Progress,
    /// The training examples, then any that are only for validation.
    pub sample: Sample,
    /// The training examples.
    pub rows: Vec<u32>,
    pub folds: Vec<Fold>,
    pub jumps: Jumps,
    pub regularisers: Vec<Regularisers>,
}

#[derive(Clone)]
pub struct Fold {
    pub fitted: Vec<u32>,
    /// The examples that judge a fit; for ranking, pairs of rows.
    pub held_out: Vec<u32>,
}

/// Scores of held-out examples, row after row, from fits that did not see them.
#[derive(Clone)]
pub struct HeldOut {
    pub rows: Vec<u32>,
    pub scores: Vec<f32>,
    pub loss: f64,
}

/// A model that has been fitted, and how.
#[derive(Clone)]
pub struct Fitted<Model = Spec> {
    pub spec: Model,
    pub level: SmoothingLevel,
    pub choices: String,
    pub held_out: Option<HeldOut>,
    /// The share by which making the model small has raised its loss.
    pub excess: f64,
    /// Whether the fit knew that scores are cut off at the bounds, and so may lie anywhere beyond.
    pub saw_bounds: bool,
}

impl Fitted<Vec<Spec>> {
    /// For a model of one output.
    pub fn only(self) -> Fitted {
        let Self { mut spec, level, choices, held_out, excess, saw_bounds } = self;
        Fitted { spec: spec.swap_remove(0), level, choices, held_out, excess, saw_bounds }
    }
}

/// The same for a model with an output for each class.
pub struct Classified {
    pub joint: Joint,
    pub choices: String,
    /// Held-out examples of the sample, and their probabilities, row after row.
    pub held_out: Option<(Vec<u32>, Vec<f64>)>,
    pub excess: f64,
}

impl SmoothingLevel {
    pub(super) const CANDIDATES: [Self; 4] = [Self::Light, Self::Dropout, Self::Noisy, Self::Heavy];

    pub(super) fn smoothing(self) -> Smoothing {
        let (slope, bend, lattice, dropout, jitter) = match self {
            Self::None => return Smoothing::default(),
            Self::Light => (0.05, 0.1, 0.5, 0.0, 0.0),
            Self::Dropout => (0.05, 0.1, 2.0, 0.15, 0.0),
            Self::Noisy => (0.2, 0.1, 2.0, 0.1, 0.15),
            Self::Heavy => (1.0, 1.0, 10.0, 0.03, 0.0),
        };
        Smoothing { slope, bend, additive: 0.5, lattice, dropout, jitter }
    }

    /// The smoothing for fitting a finished model further. Its lattices have never had to stand in
    /// for each other, so there is no noise.
    pub(super) fn for_continuing(self) -> Smoothing {
        Smoothing { dropout: 0.0, jitter: 0.0, ..self.smoothing() }
    }

    pub(super) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl Options {
    /// The settings of a fit to so many examples.
    pub(super) fn settings<'a>(
        &self,
        examples: usize,
        seed: u64,
        progress: &'a dyn Progress,
    ) -> Settings<'a> {
        let batch = self.batch.unwrap_or(CHUNK).next_multiple_of(CHUNK);
        let count = examples as f64;
        let length = (count / 8000.0).sqrt().clamp(1.0, 2.0).min(count / 600.0);
        let rate = self.rate.unwrap_or(RATE) as f32;
        Settings {
            steps: match self.epochs {
                Some(epochs) => (epochs * examples).div_ceil(batch),
                None => (STEPS as f64 * length).max(1000.0) as usize,
            },
            batch,
            replicas: 1,
            rates: [rate, rate / 10.0],
            stride: 1.0,
            smoothing: Smoothing::default(),
            jumps: &[],
            regularisers: &[],
            pull: 0.0,
            held: &[],
            holds_head: false,
            total_rows: None,
            seed,
            progress,
        }
    }
}

impl<'a> Problem<'a> {
    pub fn new(
        split: &'a Split,
        (grids, jumps): (Vec<FitGrid>, Jumps),
        progress: &'a dyn Progress,
        random: &mut Random,
    ) -> Result<Self> {
        let Job { options, task, settings, .. } = split.job;
        let outcomes = split.sampled_outcomes();
        let outputs = if task.loss == Loss::Softmax { task.labels.len() } else { 1 };
        let objective = Objective { outputs, ..Objective::new(&task.loss, &outcomes) };
        let sample = split.sample(grids, objective);
        let rows: Vec<u32> = (0..outcomes.len() as u32).collect();
        ensure!(
            !sample.objective.examples(&rows, &outcomes, random).is_empty(),
            "no group has two different values of `{}`, so there is nothing to rank",
            task.target
        );
        let judged = if split.judges_by_folds() { rows.len() } else { sample.outcomes.len() };
        let folds = folds(&sample.outcomes[..judged], sample.objective, rows.len(), random);
        let regularisers = settings.iter().map(|each| each.regularisers(options)).collect();
        Ok(Self { split, options, progress, sample, rows, folds, jumps, regularisers })
    }

    /// The same problem, with its sample on other grids.
    pub fn on_grids(&self, grids: Vec<FitGrid>) -> Self {
        Self {
            sample: self.split.sample(grids, self.sample.objective),
            rows: self.rows.clone(),
            folds: self.folds.clone(),
            jumps: self.jumps.clone(),
            regularisers: self.regularisers.clone(),
            ..*self
        }
    }

    /// The raw scores of a row.
    pub fn outputs(&self) -> usize {
        self.sample.objective.outputs
    }

    /// See [`Settings::stride`].
    pub fn stride(&self) -> f32 {
        if self.outputs() > 1 { CLASS_STRIDE } else { 1.0 }
    }

    pub fn settings(&self, smoothing: Smoothing, seed: u64) -> Settings<'_> {
        let settings = self.options.settings(self.rows.len(), seed, self.progress);
        let (jumps, regularisers) = (&self.jumps, &self.regularisers);
        Settings { stride: self.stride(), smoothing, jumps, regularisers, ..settings }
    }

    /// The levels of smoothing to choose among.
    pub fn smoothing_levels(&self) -> Vec<SmoothingLevel> {
        self.options.smoothing.map_or(SmoothingLevel::CANDIDATES.to_vec(), |level| vec![level])
    }

    /// The first folds that hold out about so many rows between them.
    pub fn folds_for(&self, rows: usize) -> &[Fold] {
        &self.folds[..(rows * FOLDS).div_ceil(self.rows.len()).min(self.folds.len())]
    }

    pub fn judge(&self, folds: &[Fold], scores: Vec<f32>) -> HeldOut {
        let rows: Vec<u32> = folds.iter().flat_map(|fold| &fold.held_out).copied().collect();
        let loss = self.sample.objective.mean_loss(&scores, &self.sample.outcomes_of(&rows));
        HeldOut { rows, scores, loss }
    }

    /// The held-out loss, as a scale for differences in it.
    pub fn typical_loss(&self, held_out: &HeldOut) -> f64 {
        let outcomes = self.sample.outcomes_of(&held_out.rows);
        self.sample.objective.typical_loss(&held_out.scores, &outcomes)
    }

    /// By how much chance could set two losses on the same held-out rows apart: two standard errors.
    pub fn margin(&self, first: &HeldOut, second: &HeldOut) -> f64 {
        let outcomes = self.sample.outcomes_of(&first.rows);
        let losses =
            |each: &HeldOut| self.sample.objective.losses(&each.scores, &outcomes).collect_vec();
        let (mut squares, mut total_weight) = (0.0, f64::MIN_POSITIVE);
        for ((a, weight), (b, _)) in losses(first).into_iter().zip(losses(second)) {
            squares +=
                (f64::from(weight) * (f64::from(a - b) - (first.loss - second.loss))).powi(2);
            total_weight += f64::from(weight);
        }
        2.0 * squares.sqrt() / total_weight
    }

    /// The candidate whose fits do best on the held-out rows; the first, if there are none.
    pub fn choose<T: Sync, Model: Outputs>(
        &self,
        stage: &str,
        candidates: &[T],
        folds: &[Fold],
        fit: impl Fn(&T, &[u32]) -> Result<Model> + Sync,
    ) -> Result<(usize, Option<HeldOut>)> {
        if folds.is_empty() {
            return Ok((0, None));
        }
        let tasks: Vec<_> = candidates.iter().cartesian_product(folds).collect();
        let scores = self.run_all(stage, &tasks, |(candidate, fold)| {
            let spec = fit(candidate, &fold.fitted)?;
            Ok(engine::predict(&spec, self.sample.examples(), &fold.held_out))
        })?;
        let trials = scores.chunks(folds.len()).map(|scores| self.judge(folds, scores.concat()));
        let best = trials.enumerate().min_by(|a, b| a.1.loss.total_cmp(&b.1.loss));
        Ok(best.map_or((0, None), |(index, held_out)| (index, Some(held_out))))
    }

    /// Runs independent tasks on all threads, from the last, and reports each as it ends.
    pub fn run_all<T: Sync, U: Send>(
        &self,
        stage: &str,
        tasks: &[T],
        run: impl Fn(&T) -> Result<U> + Sync,
    ) -> Result<Vec<U>> {
        let done = std::sync::atomic::AtomicUsize::new(0);
        self.progress.update(stage, 0.0);
        let report = |_: &U| {
            let done = done.fetch_add(1, std::sync::atomic::Ordering::Relaxed) + 1;
            self.progress.update(stage, done as f64 / tasks.len() as f64);
        };
        let queue = tasks.iter().enumerate().rev().par_bridge();
        let mut results: Vec<_> =
            queue.map(|(index, task)| (index, run(task).inspect(report))).collect();
        results.sort_by_key(|entry| entry.0);
        results.into_iter().map(|entry| entry.1).collect()
    }
}

/// Splits a sample's examples so that each group stays whole, and each fold gets its share of a
/// rare class. Examples from `training` on are validation rows, and then make the only fold.
fn folds(
    outcomes: &[Outcome],
    objective: Objective,
    training: usize,
    random: &mut Random,
) -> Vec<Fold> {
    let splits: Vec<(Vec<u32>, Vec<u32>)> = if training < outcomes.len() {
        vec![(0..outcomes.len() as u32).partition(|&row| (row as usize) < training)]
    } else {
        let mut groups: Vec<&Outcome> =
            outcomes.iter().unique_by(|outcome| outcome.group).collect();
        random.shuffle(&mut groups);
        if objective.loss.link() == Link::Logistic {
            groups.sort_by(|a, b| a.target.total_cmp(&b.target));
        }
        let fold_of: HashMap<u32, usize> =
            groups.iter().map(|outcome| outcome.group).zip((0..FOLDS).cycle()).collect();
        let assigned: Vec<usize> = outcomes.iter().map(|outcome| fold_of[&outcome.group]).collect();
        let split = |fold| (0..training as u32).partition(|&row| assigned[row as usize] != fold);
        (0..FOLDS).map(split).collect()
    };
    let fold = |(fitted, held_out): (Vec<u32>, Vec<u32>)| Fold {
        fitted,
        held_out: objective.examples(&held_out, outcomes, random),
    };
    let has_both = |fold: &Fold| !fold.fitted.is_empty() && !fold.held_out.is_empty();
    splits.into_iter().map(fold).filter(has_both).collect()
}
