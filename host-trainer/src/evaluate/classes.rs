//! Measures a model of classes: all of them together, or one against the others.

use itertools::Itertools;
use serde::Serialize;

use super::{Evaluation, Example, Fit, Options};
use crate::Result;
use crate::data::{Rows, Table, is_mark};
use crate::error::{ensure, invalid};
use crate::file::JointFile;
use crate::model::{Loss, OutputKind, Task};
use crate::score::{output_scores, view_scores};
use crate::task::classes::class_index;
use crate::task::outcomes::{as_labels, labels_of};
use crate::task::{Confusion, Metrics, Outcome, Outcomes};
use crate::wording::list;

/// The figures of a model of classes.
#[derive(Clone, Debug, Serialize)]
pub struct ClassEvaluation {
    /// Log-loss and accuracy.
    #[serde(flatten)]
    pub metrics: Metrics,
    /// Which classes it takes for which.
    pub confusion: Confusion,
    /// The probabilities of the rows that count, row after row.
    #[serde(skip)]
    chances: Vec<f64>,
    #[serde(skip)]
    outcomes: Vec<(usize, Outcome)>,
    #[serde(skip)]
    pub(super) warnings: Vec<String>,
}

impl ClassEvaluation {
    /// Each row's probability of the class that `pick` chooses from them, and whether it is of it.
    pub(crate) fn examples(&self, pick: impl Fn(&[f64]) -> usize) -> Vec<Example> {
        let example = |(chances, &(index, outcome)): (&[f64], &(usize, Outcome))| {
            let class = pick(chances);
            let target = f64::from(outcome.target as usize == class);
            Example { index, score: chances[class], target, weight: outcome.weight.into() }
        };
        self.chances.chunks(self.confusion.labels.len()).zip(&self.outcomes).map(example).collect()
    }
}

/// The labels are the outputs' names, which even a model with no record of its training has.
pub(super) fn task(file: &JointFile, class: Option<usize>, options: &Options) -> Result<Task> {
    ensure!(options.group.is_none(), "`group` applies only to a ranking model");
    ensure!(
        options.positive.is_none(),
        "a model of classes has no positive label; `for` sets one class against the others"
    );
    ensure!(
        class.is_some() || !options.has_threshold(),
        "a row is taken for its likeliest class, so a threshold applies only to one class, which \
         `for` names"
    );
    options.check_threshold()?;
    class.iter().try_for_each(|&class| file.check_varies(class))?;
    let loss = if file.kind() == OutputKind::Classes { Loss::Softmax } else { Loss::Ordinal };
    Ok(Task { labels: file.names().to_vec(), ..Task::new(options.target_of(file.inputs())?, loss) })
}

pub(super) fn measure(
    file: &JointFile,
    class: Option<usize>,
    mut task: Task,
    rows: &Rows,
    table: &Table,
    options: &Options,
) -> Result<Fit> {
    if file.is_stripped() {
        check_numbered(file, table, &task.target)?;
    }
    let weighting = options.weighting(file.inputs());
    task.weight = weighting.find(table)?;
    let read = Outcomes::read_held_out(table, &task)?;
    let outcomes = read.rows().map(|row| (row as usize, read.get(row))).collect_vec();
    let warnings = weighting.warning(table).into_iter().chain(read.warnings).collect();
    if let Some(class) = class {
        let last = if task.loss == Loss::Ordinal { task.labels.len() } else { class };
        let is_positive = |outcome: Outcome| (class..=last).contains(&(outcome.target as usize));
        let two_sided = outcomes.into_iter().map(|(row, outcome)| {
            (row, Outcome { target: is_positive(outcome).into(), ..outcome })
        });
        let scores = view_scores(file, class, rows)?;
        let task = Task::new(task.target, Loss::Logistic);
        let (metrics, examples) = options.judge(&task, &scores, two_sided);
        return Ok(Fit::One(Evaluation { metrics, rows: rows.clone(), examples, warnings }));
    }
    let (counted, truths): (Vec<_>, Vec<_>) = outcomes.iter().copied().unzip();
    let chances = output_scores(file, &rows.select(&counted))?;
    Ok(Fit::Classes(ClassEvaluation {
        metrics: Metrics::of_classes(&task, &chances, &truths),
        confusion: Confusion::new(&task.labels, &chances, &truths),
        chances,
        outcomes,
        warnings,
    }))
}

/// A stripped model knows its classes only by number, so any other label puts all of them in doubt.
fn check_numbered(file: &JointFile, table: &Table, target: &str) -> Result<()> {
    let values = as_labels(table.column(target)?)?;
    let labels = labels_of(&values).iter().map(String::as_str).filter(|label| !is_mark(label));
    let unknown = labels.filter(|label| class_index(file.names(), label).is_err()).collect_vec();
    if unknown.is_empty() {
        return Ok(());
    }
    Err(invalid!(
        "target `{target}` holds {}, but the model's classes are {}, as it is stripped of their \
         labels",
        list(unknown.into_iter()),
        list(file.names().iter().map(String::as_str))
    ))
}
