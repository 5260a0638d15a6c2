//! Finds the rows that a saved regression misses by the most.

use std::fmt;
use std::iter::repeat_n;

use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use super::dataset::Dataset;
use super::options::Options;
use crate::Result;
use crate::error::ensure;
use crate::file::ModelFile;
use crate::model::{Loss, Margin, MaxError, Task};
use crate::wording::{brief, brief_limit, exact, shortest};

/// A row, and how far its score is from its target.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Miss {
    /// The row of the table, from 1.
    pub row: usize,
    /// Its target.
    pub target: f64,
    /// Its score.
    pub score: f64,
    /// The distance between the two.
    pub error: f64,
}

/// How a model stands against `max_error`.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Tolerance {
    /// What the rows leave of it.
    #[serde(flatten)]
    pub margin: Margin,
    /// The row that uses the most of it.
    pub worst: Miss,
}

impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (error, target) = (brief(self.error), exact(self.target));
        write!(f, "{error}, in row {}, whose target is {target}", self.row)
    }
}

impl Tolerance {
    /// Refuses a model that is not within it. The warnings about its columns may tell why.
    pub(super) fn check(&self, options: &Options, warnings: &[String]) -> Result<()> {
        let Self { margin: Margin { tolerance, used, .. }, worst } = *self;
        let reached = match tolerance {
            MaxError::Absolute(_) => String::new(),
            MaxError::Relative(share) => format!("{}%, or ", brief_limit(100.0 * share * used)),
        };
        let limit = match options.budget().names().map(|name| format!("`{name}`")).join(" or ") {
            names if !names.is_empty() => format!("either {names} is too small, or "),
            _ if !options.leaves_all_open() => "either the structure is too small, or ".into(),
            _ => String::new(),
        };
        let notes = warnings.iter().map(|warning| format!("\nnote: {warning}")).join("");
        ensure!(
            used <= 1.0,
            "`max-error` is {tolerance}, but the best model found is off by {reached}{worst}; \
             {limit}the rows may be too noisy or too far apart for that, or go against a constraint{notes}"
        );
        Ok(())
    }
}

/// The row with the largest error, unless the scores are probabilities or ranks.
pub fn largest_error(task: &Task, file: &ModelFile, dataset: &Dataset) -> Result<Option<Miss>> {
    if matches!(task.loss, Loss::Logistic | Loss::Ranking) {
        return Ok(None);
    }
    Ok(against(MaxError::Absolute(1.0), file, dataset)?.map(|each| each.worst))
}

/// Measures every row that counts. Of equally bad rows, the first is given.
pub fn against(
    tolerance: MaxError,
    file: &ModelFile,
    dataset: &Dataset,
) -> Result<Option<Tolerance>> {
    let of_row = |(&row, score): (&u32, f64)| {
        let target = f64::from(dataset.outcome(row).target);
        let (error, allowed) = ((score - target).abs(), tolerance.allowed(target));
        let used = if error == 0.0 { 0.0 } else { error / allowed };
        let [target, score] = [target, score].map(shortest);
        Tolerance {
            margin: Margin { tolerance, used, room: allowed - error },
            worst: Miss { row: row as usize + 1, target, score, error },
        }
    };
    let worse = |first: Tolerance, second: Tolerance| {
        let mut worse = if second.margin.used > first.margin.used { second } else { first };
        worse.margin.room = first.margin.room.min(second.margin.room);
        worse
    };
    let of_part = |rows: &[u32]| {
        let examples = rows.iter().flat_map(|row| repeat_n(row, dataset.examples_per_row()));
        Ok(examples.zip(dataset.scores(file, rows)?).map(of_row).reduce(worse))
    };
    let rows: Vec<u32> = dataset.outcomes.rows().collect();
    let parts: Result<Vec<_>> = rows.par_chunks(1 << 14).map(of_part).collect();
    Ok(parts?.into_iter().flatten().reduce(worse))
}
