//! Measures a model on rows whose outcome is known.

mod classes;
mod joint;

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::data::{ReadOptions, Rows, Table};
use crate::error::{ensure, invalid};
use crate::file::ModelFile;
use crate::model::{Loss, Spec, Task};
use crate::task::classes::{check_positive, two};
use crate::task::{Metrics, Outcome, Outcomes, Weighting, at_each_level, threshold_for};
use crate::{Result, score};
pub use classes::ClassEvaluation;
pub use joint::{Evaluator, Fit, JointEvaluation};

/// What to measure against. A trained model already knows its target.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The column of targets [default: the one that the model was trained on]
    #[arg(long, value_name = "COLUMN")]
    pub target: Option<String>,
    /// The label whose probability is the score, if the model does not record it
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    pub positive: Option<String>,
    /// The column of row weights [default: the one that the model was trained with]
    #[arg(long, value_name = "COLUMN")]
    pub weight: Option<String>,
    /// Count the rows equally, though the model was trained with weights
    #[arg(long, conflicts_with = "weight")]
    pub no_weight: bool,
    /// The column of groups, for a ranking model [default: the one that it was trained on]
    #[arg(long, value_name = "COLUMN")]
    pub group: Option<String>,
    /// Call a row positive from this score on [default: 0.5]
    #[arg(long, value_name = "SCORE", conflicts_with = "positive_share")]
    pub threshold: Option<f64>,
    /// Choose the threshold that calls about this share of the rows positive
    #[arg(long, value_name = "SHARE")]
    pub positive_share: Option<f64>,
}

impl Options {
    /// How to read the columns of outcomes that these options need beside a model's features.
    pub fn read_options(&self, spec: &Spec) -> Result<ReadOptions> {
        let task = task(spec, self)?;
        let mut read = ReadOptions { required: vec![task.target], ..ReadOptions::default() };
        self.add_to(&mut read, spec, task.group);
        Ok(read)
    }

    fn add_to(&self, read: &mut ReadOptions, spec: &Spec, group: Option<String>) {
        // As numbers, long IDs of groups would merge.
        read.categorical.extend(group);
        self.weighting(spec).add_to(read);
    }

    fn weighting<'a>(&'a self, spec: &'a Spec) -> Weighting<'a> {
        Weighting { column: self.weight.as_deref(), is_off: self.no_weight, model: Some(spec) }
    }

    fn target_of(&self, spec: &Spec) -> Result<String> {
        let target = self.target.clone().or_else(|| spec.task().map(|task| task.target));
        target
            .ok_or_else(|| invalid!("the model does not record its target; name it with `target`"))
    }

    fn has_threshold(&self) -> bool {
        self.threshold.is_some() || self.positive_share.is_some()
    }

    fn check_threshold(&self) -> Result<()> {
        for (name, value) in
            [("threshold", self.threshold), ("positive-share", self.positive_share)]
        {
            ensure!(
                value.is_none_or(|value| (0.0..=1.0).contains(&value)),
                "`{name}` must be from 0 to 1"
            );
        }
        Ok(())
    }

    /// The figures of some outcomes, each of which comes with the index of its score.
    fn judge(
        &self,
        task: &Task,
        scores: &[f64],
        outcomes: impl Iterator<Item = (usize, Outcome)>,
    ) -> (Metrics, Vec<Example>) {
        let beside_score = |(index, outcome): (usize, Outcome)| {
            let (score, target, weight) =
                (scores[index], outcome.target.into(), outcome.weight.into());
            ((score, outcome), Example { index, score, target, weight })
        };
        let (mut scored, examples): (Vec<_>, _) = outcomes.map(beside_score).unzip();
        let threshold = self.positive_share.map(|share| threshold_for(&mut scored, share));
        (Metrics::new(task, scored, threshold.or(self.threshold)), examples)
    }
}

/// A model's figures on some rows.
#[derive(Clone, Debug)]
pub struct Evaluation {
    /// The figures that suit the model's loss.
    pub metrics: Metrics,
    /// The model's input for each example. With several quantiles, a row is one example per level.
    pub rows: Rows,
    /// The score and outcome of each example that counts.
    pub examples: Vec<Example>,
    /// What the user should know.
    pub warnings: Vec<String>,
}

/// One score beside its outcome.
#[derive(Clone, Copy, Debug)]
pub struct Example {
    /// Its place among the [`rows`](Evaluation::rows).
    pub index: usize,
    /// The score.
    pub score: f64,
    /// The outcome; 1 for the positive label and 0 for the other.
    pub target: f64,
    /// The row's weight; the mean is 1.
    pub weight: f64,
}

/// Evaluates a model on a CSV file.
pub fn evaluate_csv(file: &ModelFile, path: &Path, options: &Options) -> Result<Evaluation> {
    Ok(Evaluator::new(&file.clone().into(), None, options).on_csv(path)?.into_only())
}

/// Evaluates a model on a table that holds its features and the outcomes.
pub fn evaluate(file: &ModelFile, table: &Table, options: &Options) -> Result<Evaluation> {
    Ok(Evaluator::new(&file.clone().into(), None, options).on_table(table)?.into_only())
}

fn task(spec: &Spec, options: &Options) -> Result<Task> {
    spec.check_task()?;
    let known = spec.task().unwrap_or_else(|| Task::new("", Loss::for_link(spec.output.link)));
    ensure!(
        !known.loss.has_classes(),
        "this is one class out of a model of classes; measure it in the whole model, with `for`"
    );
    let group = options.group.clone().or(known.group.clone());
    let task = Task { target: options.target_of(spec)?, group, ..known };
    ensure!(
        task.loss == Loss::Logistic || !(options.has_threshold() || options.positive.is_some()),
        "labels and thresholds apply only to a model of probabilities"
    );
    options.check_threshold()?;
    ensure!(
        task.loss != Loss::Ranking || task.group.is_some(),
        "a ranking model needs a `group` column"
    );
    Ok(task)
}

fn measure(
    file: &ModelFile,
    mut task: Task,
    rows: Rows,
    table: &Table,
    options: &Options,
) -> Result<Evaluation> {
    let (spec, weighting) = (file.spec(), options.weighting(file.spec()));
    task.weight = weighting.find(table)?;
    match (task.two_labels(), options.positive.as_deref()) {
        (Some(classes), Some(positive)) => check_positive(classes, positive, "the model")?,
        (None, positive)
            if task.loss == Loss::Logistic && (positive.is_some() || spec.training.is_none()) =>
        {
            task.labels = two(table.column(&task.target)?, positive)?;
        }
        _ => {}
    }
    let outcomes = Outcomes::read_held_out(table, &task)?;
    let (levels, rows) = (task.levels(), at_each_level(spec, rows));
    let at_levels = outcomes.rows().flat_map(|row| {
        let outcome = outcomes.get(row);
        let each = levels.iter().map(move |&level| Outcome { level, ..outcome });
        (row as usize * levels.len()..).zip(each)
    });
    let (metrics, examples) = options.judge(&task, &score::scores(file, &rows)?, at_levels);
    let warnings = weighting.warning(table).into_iter().chain(outcomes.warnings).collect();
    Ok(Evaluation { metrics, rows, examples, warnings })
}
