//! Trains a model with an output for each class, ordered or not, and delivers it.

use itertools::Itertools;

use super::budget::Cost;
use super::dataset::Dataset;
use super::job::Job;
use super::options::Options;
use super::problem::{Classified, Problem};
use super::run::Run;
use super::summary::{self, CrossValidation, Size, Summary};
use super::{advice, classes, deliver, ordered, target};
use crate::Result;
use crate::error::{ensure, invalid};
use crate::file::JointFile;
use crate::model::{Constraint, Joint, Loss, Precision, Spec, Task};
use crate::seal::seal_joint;
use crate::task::Metrics;

pub fn train(run: Run, task: &Task, start: Option<&JointFile>) -> Result<(JointFile, Summary)> {
    check(run.options, task)?;
    let start = start.map(JointFile::joint);
    if task.loss == Loss::Softmax {
        let with_link =
            |start: &Joint| Spec { output: start.outputs[0].spec.output.clone(), ..start.inputs() };
        let inputs = start.map(with_link);
        return run.on_problem(inputs.as_ref(), |problem, random| {
            deliver(&problem, classes::fit(&problem, start, random)?)
        });
    }
    let first = start.map(|start| &start.outputs[1].spec);
    run.on_problem(first, |problem, random| deliver(&problem, ordered::fit(&problem, random)?))
}

/// Refuses what has no meaning for classes.
fn check(options: &Options, task: &Task) -> Result<()> {
    let is_order = |claim: &&Constraint| target::as_order(claim, &task.target).is_some();
    let mut claims = options.constraints.iter().filter(|claim| !is_order(claim));
    let is_bounds = |claim: &Constraint| matches!(claim, Constraint::Bounds { .. });
    for (name, is_set) in [
        ("`min-score` or `max-score`", claims.clone().any(is_bounds)),
        ("`output-knots`", options.output_knots.is_some()),
        ("`calibrate`", options.calibrate),
        ("`max-change`", options.max_change.is_some()),
    ] {
        ensure!(!is_set, "{name} does not apply to the classes of `{}`", task.target);
    }
    match claims.next().filter(|_| task.loss == Loss::Softmax) {
        Some(claim) => Err(invalid!(
            "the classes of `{}` have no order, and so take only directions, not \"{claim}\"",
            task.target
        )),
        None => Ok(()),
    }
}

fn deliver(problem: &Problem, classified: Classified) -> Result<(JointFile, Summary)> {
    let (split, Job { options, task, dataset, model, .. }) = (problem.split, problem.split.job);
    let Classified { mut joint, choices, held_out, excess } = classified;
    let training = deliver::record(problem, &joint.inputs(), None);
    let reference = deliver::reference(split.job).or(model.reference.clone());
    for spec in joint.specs_mut() {
        (spec.training, spec.reference) = (Some(training.clone()), reference.clone());
        super::range::complete(spec, options)?;
    }
    let precision = options.precision.or(model.precision).unwrap_or(Precision::Bits16);
    let file = seal_joint(&joint, precision)?;
    options.budget().check(Cost::of_file(&file))?;

    let measure = |dataset: &Dataset, rows: &[u32]| -> Result<Metrics> {
        let chances = dataset.output_scores(&file, rows)?;
        Ok(Metrics::of_classes(task, &chances, &dataset.outcomes_of(rows)))
    };
    let (validation, rows) = &split.validation;
    let validation = (!rows.is_empty()).then(|| measure(validation, rows)).transpose()?;
    let cross_validation = held_out.filter(|_| validation.is_none()).map(|(rows, chances)| {
        let metrics = Metrics::of_classes(task, &chances, &problem.sample.outcomes_of(&rows));
        CrossValidation { metrics, compression_cost: excess }
    });
    let mut warnings = advice::warnings(problem);
    warnings.extend(empty_classes(task, dataset));
    let summary = Summary {
        target: task.target.clone(),
        loss: task.loss.kind().name(),
        positive: None,
        classes: task.labels.clone(),
        rows: split.rows.len(),
        size: Size::of(&file),
        choices,
        constraints: summary::constraints(&file),
        training: measure(dataset, &split.rows[..split.sampled.len()])?,
        largest_error: None,
        max_error: None,
        validation,
        cross_validation,
        refinement: None,
        warnings,
    };
    Ok((file, summary))
}

fn empty_classes(task: &Task, dataset: &Dataset) -> Option<String> {
    let mut is_empty = vec![true; task.labels.len()];
    dataset.outcomes.rows().for_each(|row| is_empty[dataset.outcome(row).target as usize] = false);
    let empty = task.labels.iter().zip(is_empty).filter(|class| class.1);
    let labels = empty.map(|(label, _)| format!("`{label}`")).join(", ");
    let counted = if task.weight.is_some() { " with a weight above zero" } else { "" };
    (!labels.is_empty()).then(|| format!("no row of `{}`{counted} is {labels}", task.target))
}
