//! Measures a model on rows whose outcome is known.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::data::{FileRows, ReadOptions, Rows, Table, encode_table, read_rows_with};
use crate::error::{ensure, invalid};
use crate::file::ModelFile;
use crate::model::{Loss, Spec, Task};
use crate::task::{
    Metrics, Outcome, Outcomes, Weighting, at_each_level, classes, threshold_for, without_level,
};
use crate::{Result, feed, score};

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
        let Task { target, group, .. } = task(spec, self)?;
        // As numbers, long IDs of groups would merge.
        let (required, categorical) = (vec![target], Vec::from_iter(group));
        let mut read = ReadOptions { required, categorical, ..ReadOptions::default() };
        self.weighting(spec).add_to(&mut read);
        Ok(read)
    }

    fn weighting<'a>(&'a self, spec: &'a Spec) -> Weighting<'a> {
        Weighting { column: self.weight.as_deref(), is_off: self.no_weight, model: Some(spec) }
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
    let (columns, outcomes) = (without_level(file.spec()), options.read_options(file.spec())?);
    let FileRows { rows, extra, warnings } = read_rows_with(path, &columns, &outcomes)?;
    measure(file, (rows, warnings), &extra, options)
}

/// Evaluates a model on a table that holds its features and the outcomes.
pub fn evaluate(file: &ModelFile, table: &Table, options: &Options) -> Result<Evaluation> {
    measure(file, encode_table(table, &without_level(file.spec()))?, table, options)
}

fn task(spec: &Spec, options: &Options) -> Result<Task> {
    spec.check_task()?;
    let known = spec.task();
    let target = options.target.clone().or(known.as_ref().map(|task| task.target.clone()));
    let target = target
        .ok_or_else(|| invalid!("the model does not record its target; name it with `target`"))?;
    let known = known.unwrap_or_else(|| Task::new("", Loss::for_link(spec.output.link)));
    let group = options.group.clone().or(known.group.clone());
    let task = Task { target, group, ..known };
    let is_set = options.threshold.is_some()
        || options.positive_share.is_some()
        || options.positive.is_some();
    ensure!(
        task.loss == Loss::Logistic || !is_set,
        "labels and thresholds apply only to a model of probabilities"
    );
    for (name, value) in
        [("threshold", options.threshold), ("positive-share", options.positive_share)]
    {
        ensure!(
            value.is_none_or(|value| (0.0..=1.0).contains(&value)),
            "`{name}` must be from 0 to 1"
        );
    }
    ensure!(
        task.loss != Loss::Ranking || task.group.is_some(),
        "a ranking model needs a `group` column"
    );
    Ok(task)
}

fn measure(
    file: &ModelFile,
    (rows, mut warnings): (Rows, Vec<String>),
    table: &Table,
    options: &Options,
) -> Result<Evaluation> {
    let (spec, weighting) = (file.spec(), options.weighting(file.spec()));
    let mut task = Task { weight: weighting.find(table)?, ..task(spec, options)? };
    warnings.extend(feed::warnings(&without_level(spec), &rows));
    warnings.extend(weighting.warning(table));
    match (task.two_labels(), options.positive.as_deref()) {
        (Some(classes), Some(positive)) => classes::check_positive(classes, positive, "the model")?,
        (None, positive)
            if task.loss == Loss::Logistic && (positive.is_some() || spec.training.is_none()) =>
        {
            task.labels = classes::two(table.column(&task.target)?, positive)?;
        }
        _ => {}
    }
    let mut outcomes = Outcomes::read(table, &task)?;
    warnings.append(&mut outcomes.warnings);
    let (levels, rows) = (task.levels(), at_each_level(spec, rows));
    let scores = score::scores(file, &rows)?;

    let (mut scored, mut examples) = (Vec::new(), Vec::new());
    for row in outcomes.rows() {
        let outcome = outcomes.get(row);
        let (target, weight) = (outcome.target.into(), outcome.weight.into());
        for (index, &level) in (row as usize * levels.len()..).zip(levels) {
            scored.push((scores[index], Outcome { level, ..outcome }));
            examples.push(Example { index, score: scores[index], target, weight });
        }
    }
    let threshold = options.positive_share.map(|share| threshold_for(&mut scored, share));
    let metrics = Metrics::new(&task, scored, threshold.or(options.threshold));
    Ok(Evaluation { metrics, rows, examples, warnings })
}
