//! The second stage: which rows are fitted, which validate, and on which the choices are made.

use itertools::Itertools;

use super::dataset::Dataset;
use super::engine::{FitGrid, Sample};
use super::job::Job;
use super::loss::Objective;
use super::random::Random;
use crate::Result;
use crate::error::ensure;
use crate::model::{Loss, Task};
use crate::task::{Outcome, Outcomes};

/// Every choice is made on a sample of at most so many examples, and so many cells.
const SAMPLE_EXAMPLES: usize = 1 << 16;
const SAMPLE_CELLS: usize = 1 << 23;
/// Of a table larger than the sample, one row in so many is kept for validation, up to a limit.
const VALIDATION_STRIDE: usize = 25;
const VALIDATION_ROWS: usize = 1 << 14;

pub struct Split<'a> {
    pub job: &'a Job<'a>,
    /// The rows to fit, in random order.
    pub rows: Vec<u32>,
    /// Those on which the choices are made.
    pub sampled: Vec<u32>,
    /// The weight of a sampled row of each class; empty unless some class was favoured.
    class_weights: Vec<f32>,
    /// Rows of the validation table, or else rows of the training table that are not fitted.
    pub validation: (&'a Dataset<'a>, Vec<u32>),
}

impl<'a> Split<'a> {
    pub fn new(job: &'a Job, random: &mut Random) -> Result<Self> {
        let Job { task: task @ Task { target, loss, .. }, dataset, .. } = job;
        let capacity = capacity(job);
        let mut rows = dataset.shuffled(dataset.has_groups(), random);
        let validation = match &job.validation {
            Some(given) => {
                let rows = given.shuffled(*loss == Loss::Ranking, random);
                (given, rows.into_iter().take(capacity).collect())
            }
            None if rows.len() > capacity => (dataset, split_off(dataset, &mut rows)),
            None => (dataset, Vec::new()),
        };
        if *loss != Loss::Ranking && dataset.has_groups() {
            random.shuffle(&mut rows);
        }
        let (sampled, class_weights) = if rows.len() <= capacity || task.labels.is_empty() {
            (rows[..rows.len().min(capacity)].to_vec(), Vec::new())
        } else if loss.has_classes() {
            let (mut sampled, weights) =
                favour_rare_classes(&dataset.outcomes, &rows, task.labels.len(), capacity);
            // The common classes fill their quotas first.
            random.shuffle(&mut sampled);
            (sampled, weights)
        } else {
            favour_rare_class(&dataset.outcomes, &rows, capacity)
        };
        let is_varied = !sampled.iter().map(|&row| dataset.outcomes.get(row).target).all_equal();
        ensure!(
            is_varied
                || job.is_refit
                || !(matches!(loss, Loss::Logistic | Loss::Ranking) || loss.has_classes()),
            "target `{target}` has only one class, so there is nothing to learn"
        );
        Ok(Self { job, rows, sampled, class_weights, validation })
    }

    /// Whether there are more rows to fit than the sample holds.
    pub fn is_large(&self) -> bool {
        self.sampled.len() < self.rows.len()
    }

    /// Whether the sample's own folds must judge the choices, as the validation rows that were set
    /// aside hold far fewer of a rare class.
    pub fn judges_by_folds(&self) -> bool {
        !self.class_weights.is_empty() && self.job.validation.is_none()
    }

    /// Whether the rows outside the sample have much to add. They have not if the sample holds all
    /// of a rare class, and many times as many of the other.
    pub fn has_more_to_learn(&self) -> bool {
        let &[negative, _] = &self.class_weights[..] else { return self.is_large() };
        let rare = usize::from(negative != 1.0);
        let is_rare = |row: &&u32| class(&self.job.dataset.outcomes, **row) == rare;
        8 * self.sampled.iter().filter(is_rare).count() > self.sampled.len()
    }

    /// The outcomes of the sampled examples, in the user's units.
    pub fn sampled_outcomes(&self) -> Vec<Outcome> {
        let mut outcomes = self.job.dataset.outcomes_of(&self.sampled);
        self.weigh_classes(&mut outcomes);
        outcomes
    }

    /// The sampled rows, then those for validation.
    pub fn sample(&self, grids: Vec<FitGrid>, objective: Objective) -> Sample {
        let (validation, validation_rows) = &self.validation;
        let mut sample = self.job.dataset.sample(&self.sampled, grids.clone(), objective);
        self.weigh_classes(&mut sample.outcomes);
        sample.append(validation.sample(validation_rows, grids, objective));
        sample
    }

    fn weigh_classes(&self, outcomes: &mut [Outcome]) {
        for outcome in outcomes {
            outcome.weight *= self.class_weights.get(outcome.target as usize).unwrap_or(&1.0);
        }
    }
}

/// The most rows of a sample.
pub fn capacity(job: &Job) -> usize {
    SAMPLE_EXAMPLES.min(SAMPLE_CELLS / job.model.features.len()) / job.dataset.examples_per_row()
}

/// Takes the validation rows off the end, but only whole groups, and never all rows.
fn split_off(dataset: &Dataset, rows: &mut Vec<u32>) -> Vec<u32> {
    let count = |rows: usize| (rows / VALIDATION_STRIDE).min(VALIDATION_ROWS);
    let group = |index: usize| dataset.outcome(rows[index]).group;
    let wanted = rows.len() - count(rows.len()).max(1);
    let start = (1..=wanted).rev().find(|&index| group(index) != group(index - 1));
    let mut taken =
        rows.split_off(start.filter(|&start| start >= wanted / 2).unwrap_or(rows.len()));
    taken.truncate(4 * count(rows.len()));
    taken
}

/// `count` of some shuffled rows, with as many of the rarer class as make up a quarter, and the
/// weights of the negative and positive class that undo this.
fn favour_rare_class(outcomes: &Outcomes, rows: &[u32], count: usize) -> (Vec<u32>, Vec<f32>) {
    let class = |row: u32| class(outcomes, row);
    let mut totals = [0usize; 2];
    outcomes.rows().for_each(|row| totals[class(row)] += 1);
    let rare = usize::from(totals[1] < totals[0]);
    if 4 * totals[rare] >= totals[0] + totals[1] || totals[rare] == 0 {
        return (rows[..count].to_vec(), Vec::new());
    }
    let mut sampled: Vec<u32> =
        rows.iter().copied().filter(|&row| class(row) == rare).take(count / 4).collect();
    let taken = sampled.len();
    sampled.extend(rows.iter().filter(|&&row| class(row) != rare).take(count - taken));
    // Where the rare class ran out, `rows` holds no more of it, and its share there is exact.
    let odds = match taken < count / 4 {
        true => (rows.len() - taken) as f64 / taken.max(1) as f64,
        false => totals[1 - rare] as f64 / totals[rare] as f64,
    };
    let mut weights = vec![1.0; 2];
    weights[1 - rare] = (odds * taken.max(1) as f64 / (count - taken) as f64) as f32;
    (sampled, weights)
}

/// The same among more classes: each has its share of `count`, but at least half of an even share.
fn favour_rare_classes(
    outcomes: &Outcomes,
    rows: &[u32],
    classes: usize,
    count: usize,
) -> (Vec<u32>, Vec<f32>) {
    let mut totals = vec![0; classes];
    rows.iter().for_each(|&row| totals[class(outcomes, row)] += 1);
    let least = count.div_ceil(2 * classes);
    if totals.iter().all(|&total| total == 0 || total * count >= least * rows.len()) {
        return (rows[..count].to_vec(), Vec::new());
    }
    let assured: usize = totals.iter().map(|&total| total.min(least)).sum();
    let share = count.saturating_sub(assured) as f64 / (rows.len() - assured) as f64;
    let quota =
        |&total: &usize| total.min(least) + (share * total.saturating_sub(least) as f64) as usize;
    let mut quotas = totals.iter().map(quota).collect_vec();
    let scale = quotas.iter().sum::<usize>() as f64 / rows.len() as f64;
    let weight = |(&total, &quota): (&usize, &usize)| scale * total as f64 / quota.max(1) as f64;
    let weights = totals.iter().zip(&quotas).map(|class| weight(class) as f32).collect();
    let has_room = |row: &u32| {
        let quota = &mut quotas[class(outcomes, *row)];
        quota.checked_sub(1).map(|left| *quota = left).is_some()
    };
    (rows.iter().copied().filter(has_room).collect(), weights)
}

fn class(outcomes: &Outcomes, row: u32) -> usize {
    outcomes.get(row).target as usize
}
